"""`cascade`: what depends on an element ends, or is retracted, with it."""

import pytest

import ontopin
from support.family import element, family_store, faults, marriage, relator, year

STORY = [
    element("House", "h", 1990, value=1),
    relator("Mortgage", "first", 2000, collateral="h"),
    relator("Lien", "lien", 2001, secured="Mortgage/first"),
    relator("Mortgage", "paid", 1991, 1999, collateral="h"),
    relator("Mortgage", "later", 2020, collateral="h"),
    element("Headache", "damp", 1995, inheres_in="House/h"),
]


def lifetimes(store):
    found = store.snapshot(all_time=True)
    return {
        e.object_id: (e.believed_from.year, e.believed_to and e.believed_to.year) for e in found
    }


def listed(result):
    return {dependent.name: dependent.operation for dependent in result.dependents}


def test_dependents_end_in_the_same_commit_transitively(new_backend):
    with family_store(backend=new_backend(), strict=True) as store:
        store.pin_graph(STORY)
        with pytest.raises(ontopin.RefusedError, match="--cascade"):
            store.end("House/h", year(2010))
        result = store.end("House/h", year(2010), cascade=True)
        assert (result.commit, result.updated, result.unchanged) == (2, 5, 0)
        assert lifetimes(store) == {
            "h": (1990, 2010),
            "first": (2000, 2010),
            "lien": (2001, 2010),
            "paid": (1991, 1999),
            "damp": (1995, 2010),
        }
        assert store.verify().ok


def test_a_dry_run_lists_the_dependents():
    store = family_store()
    store.pin_graph(STORY)
    result = store.end("House/h", year(2010), cascade=True, dry_run=True)
    assert listed(result) == {
        "mortgage/first": "end",
        "lien/lien": "end",
        "headache/damp": "end",
        "mortgage/later": "retract",
    }
    assert (result.commit, len(list(store.log()))) == (None, 1)


def test_a_retraction_takes_them_all_and_a_revert_brings_them_back():
    store = family_store(strict=True)
    store.pin_graph(STORY)
    before = lifetimes(store)
    result = store.retract("House/h", cascade=True)
    assert (set(listed(result).values()), lifetimes(store)) == ({"retract"}, {})
    store.revert(result.commit)
    assert lifetimes(store) == before


def test_it_mends_an_earlier_end_and_then_has_nothing_to_do():
    store = family_store()
    store.pin_graph(STORY)
    assert len(store.end("House/h", year(2010), strict=False).warnings) == 3
    assert store.end("House/h", year(2010), cascade=True).updated == 4
    assert faults(store) == []
    assert store.end("House/h", year(2010), cascade=True).commit is None


def test_a_life_that_begins_again_keeps_its_later_dependents():
    store = family_store()
    people = [element("Adult", "ann", 1980), element("Adult", "ann", 2020, age=40)]
    store.pin_graph([*people, element("Adult", "bob"), marriage("m", "ann", "bob", 2000)])
    store.end("Person/ann", year(2010), cascade=True)
    assert [s.believed_from.year for s in store.timeline("Marriage/m")] == [2000, 2020]


def test_an_aspect_that_its_bearer_lists_goes_with_it():
    store = family_store(":bears owl:inverseOf gufo:inheresIn ; a owl:ObjectProperty .")
    store.pin_graph(
        [element("Headache", "a", 2000), element("Adult", "ann", 2000, bears="Headache/a")]
    )
    assert listed(store.end("Person/ann", year(2010), cascade=True)) == {"headache/a": "end"}
    assert faults(store) == []

"""What is said by hand outlasts all that is not news from a feed."""

import pytest

import ontopin
from support import catalog_from
from support.drinks import date_of, new_store, row, timeline

SCHOOL = """
:Person a gufo:Kind .
:Student a gufo:Role ; rdfs:subClassOf :Person .
:Child a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Adult .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
"""


@pytest.fixture
def store():
    return new_store()


def sync(store, feed, year, *rows):
    return store.sync(feed, rows, as_of=date_of(year), max_ended=1)


def test_a_whole_record_stays_when_its_feed_is_withdrawn(store):
    sync(store, "hr", 2001, row("tea", email="e"))
    store.pin_object(row("cola", 2002, email="e"))
    store.revert(feed="hr")
    assert timeline(store) == [("cola e", 2002, None)]


def test_a_patch_by_hand_keeps_nothing_of_a_feed_that_is_withdrawn(store):
    store.pin_object(row("milk", 2000))
    sync(store, "hr", 2001, row("tea", email="e"))
    store.pin_graph([row("cola", 2002)], patch=True)
    store.revert(feed="hr")
    assert timeline(store) == [("milk", 2000, 2002), ("cola", 2002, None)]
    assert store.get("Person/dana").properties == {"drink": "cola"}


def test_an_end_stays_when_the_extract_under_it_is_reverted(store):
    store.pin_object(row("milk", 2000))
    extract = sync(store, "hr", 2001, row("tea"))
    store.end("Person/dana", "2002-01-01")
    store.revert(extract.commit)
    assert timeline(store) == [("milk", 2000, 2002)]


@pytest.mark.parametrize("change", [lambda s: s.prefer("b", "a"), lambda s: s.revert(feed="a")])
def test_a_value_that_had_lost_is_no_news_when_it_comes_to_the_top(store, change):
    store.prefer("a", "b")
    sync(store, "a", 2001, row("tea"))
    sync(store, "b", 2001, row("cola"))
    store.pin_object(row("milk", 2002))
    change(store)
    assert timeline(store) == [("cola", 2001, 2002), ("milk", 2002, None)]


def test_a_record_with_an_end_holds_until_then_though_the_feed_drops_the_row(store):
    sync(store, "hr", 2001, row("tea"))
    store.pin_object(row("cola", 2002, 2008))
    sync(store, "hr", 2005)
    assert timeline(store)[0] == ("tea", 2001, 2002)
    assert store.timeline("Person/dana")[-1].believed_to.year == 2008


@pytest.mark.parametrize(
    ("said", "corrected", "news", "believed"),
    [
        ("Person", "Student", "Adult", {"Student", "Adult"}),
        ("Person", "Child", "Adult", {"Adult"}),
        ("Child", "Adult", "Student", {"Student"}),
    ],
)
def test_a_class_given_by_hand_stays_unless_the_news_is_against_it(said, corrected, news, believed):
    store = ontopin.PinStore(catalog_from(SCHOOL))
    sync(store, "a", 2001, {"type": said, "id": "dana"})
    store.pin_object({"type": corrected, "id": "dana", "valid_from": "2002-01-01"})
    sync(store, "a", 2003, {"type": news, "id": "dana"})
    types = store.get("Person/dana").types
    assert {iri.rpartition("#")[2] for iri in types} == {"Person", *believed}


def test_a_pin_from_before_the_feed_is_not_reverted_from_under_a_later_one(store):
    first = store.pin_graph([row("tea", 2000)])
    store.pin_graph([row("cola", 2002)])
    sync(store, "hr", 2005, row("milk"))
    with pytest.raises(ontopin.RefusedError, match="commit 2 has since said"):
        store.revert(first.commit)

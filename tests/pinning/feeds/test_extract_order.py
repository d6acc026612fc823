"""`sync`: extracts in any order, replaced and reverted, against a brute-force model."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.ontology.names import local_name
from support import catalog_from
from support.drinks import codes, date_of, merged, new_store, row, timeline
from support.speed import examples

YEARS = range(2000, 2016)
A, B = {"drink": "A"}, {"drink": "B"}


def by_brute_force(extracts, base=None, patch=False):
    """The properties in each year, from the extracts taken in order of time. An extract is a list
    of rows, and a row is its properties, its start and its end."""
    years, was_held = dict.fromkeys(YEARS, base), False
    given = {year: {} for year in YEARS}
    for as_of, rows in sorted(extracts.items()):
        is_dated = any(start for _, start, _ in rows)
        for year in YEARS if is_dated else range(as_of, YEARS.stop):
            covering = [said for said, start, end in rows if (start or 0) <= year < (end or 9999)]
            said = covering[-1] if covering else None
            if patch and (said or years[year]):
                laid = (years[year] or {}) | dict.fromkeys(given[year]) | (said or {})
                years[year] = {name: value for name, value in laid.items() if value}
                given[year] = said or {}
            elif not patch and (rows or was_held):
                years[year] = said
        was_held = bool(rows)
    return years


def by_year(store):
    stretches = store.timeline("Person/dana") if store.get_history("Person/dana") else []
    return dict.fromkeys(YEARS) | {
        year: s.properties
        for s in stretches
        for year in YEARS
        if s.believed_from.year <= year < (s.believed_to.year if s.believed_to else 9999)
    }


def record(properties, start=None, end=None):
    return row(None, start, end) | {"properties": properties}


def store_with(base):
    store = new_store()
    if base:
        store.pin_object(record(base, 2000))
    return store


def load(store, as_of, rows, feed="hr", **options):
    records = [record(*cells) for cells in rows]
    return store.sync(feed, records, as_of=date_of(as_of), max_ended=1, **options)


def asked_for(result):
    hints = (warning.hint for warning in result.warnings if warning.code == "extract-needed")
    return [int(year) for hint in hints for year in re.findall(r"(\d{4})-01-01", hint)]


def follow(steps, base=None, patch=False):
    """Loads each in turn, and any that a warning asks for. Returns the years of those."""
    store, extracts, asked = store_with(base), {}, []
    for as_of, rows, *is_reverted in steps:
        result = load(store, as_of, rows, patch=patch)
        if any(is_reverted) and result.commit:
            store.revert(result.commit)
        else:
            extracts[as_of] = rows
            for year in asked_for(result):
                asked.append(year)
                load(store, year, extracts[year], patch=patch)
        assert by_year(store) == by_brute_force(extracts, base, patch)
    assert all(load(store, *each, patch=patch).commit is None for each in extracts.items())
    return asked


@st.composite
def rows_of(draw, *columns):
    """No row, an undated one, or some with dates. A column in capitals is null."""
    names = draw(st.sampled_from(columns)).split()

    def said():
        return {n.lower(): None if n.isupper() else draw(st.sampled_from("AB")) for n in names}

    kind = draw(st.sampled_from(["none", "undated", "dated"]))
    if kind != "dated":
        return [(said(), None, None)] if kind == "undated" else []
    years = sorted(draw(st.sets(st.sampled_from([2001, 2007, 2012]), min_size=1)))
    ends = [*years[1:], 2015]
    return [(said(), y, draw(st.sampled_from([None, e]))) for y, e in zip(years, ends, strict=True)]


def steps_of(rows):
    times, is_reverted = st.sampled_from([2003, 2006, 2008, 2011]), st.integers(0, 6).map(bool)
    step = st.tuples(times, rows, is_reverted.map(lambda is_kept: not is_kept))
    return st.lists(step, min_size=3, max_size=8)


def extracts_of(rows):
    return st.dictionaries(st.integers(2002, 2012), rows | st.just([]), min_size=1, max_size=5)


BASES = st.sampled_from([None, {"email": "e"}, {"email": "e", "drink": "base"}])


@settings(max_examples=examples(70))
@given(steps_of(rows_of("drink")), BASES)
def test_a_whole_feed_agrees_with_the_extracts_that_stand(steps, base):
    follow(steps, base)


@settings(max_examples=examples(70))
@given(steps_of(rows_of("drink", "phone", "drink phone", "DRINK phone")), BASES)
def test_a_patch_feed_agrees_with_the_extracts_that_stand(steps, base):
    follow(steps, base, patch=True)


@settings(max_examples=examples(50))
@given(extracts_of(st.sampled_from([[(A, None, None)], [(B, None, None)]])), st.data())
def test_undated_extracts_give_the_same_stretches_in_any_order(extracts, data):
    store = new_store()
    for as_of in data.draw(st.permutations(list(extracts))):
        load(store, as_of, extracts[as_of])
    assert timeline(store) == merged(timeline(store))


@settings(max_examples=examples(50))
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(2002, 2007), st.booleans()), max_size=9)
)
def test_what_two_feeds_hold_is_there_while_either_holds_it(steps):
    store, feeds = new_store(), {"a": {}, "b": {}}
    for feed, as_of, has_row in steps:
        feeds[feed][as_of] = [(A, None, None)] if has_row else []
        load(store, as_of, feeds[feed][as_of], feed)
    first, second = map(by_brute_force, feeds.values())
    assert by_year(store) == {year: first[year] or second[year] for year in YEARS}


@pytest.mark.parametrize("patch", [False, True])
@pytest.mark.parametrize(
    ("steps", "asked"),
    [
        pytest.param(
            [
                (2003, [(A, 2005, None)]),
                (2008, [(A, 2003, 2006), (B, 2006, 2011), (A, 2011, 2015)]),
                (2006, []),
                (2008, []),
                (2008, [(B, None, None)]),
            ],
            [],
            id="an overruled drop, and two replacements",
        ),
        pytest.param(
            [
                (2006, [(A, None, None)]),
                (2011, [(B, 2003, 2010), (B, 2010, 2015)]),
                (2006, [(B, None, None)]),
                (2011, [(A, None, None)]),
            ],
            [2006],
            id="an overruled replacement",
        ),
        pytest.param(
            [
                (2006, [(A, None, None)]),
                (2011, [(B, 2003, None)]),
                (2006, [(A, None, None)]),
                (2011, []),
            ],
            [],
            id="an overruled repeat",
        ),
        pytest.param(
            [(2011, [(B, 2003, None)]), (2006, [(A, 2001, None)]), (2011, [(B, None, None)])],
            [2006],
            id="an overruled late extract",
        ),
        pytest.param(
            [(2011, [(B, 2001, None)]), (2006, [(A, 2001, None)]), (2011, [])],
            [2006],
            id="overruled by rows with the same dates",
        ),
        pytest.param(
            [
                (2006, [(A, 2001, None)]),
                (2011, [(A, 2001, None)]),
                (2006, [(B, 2001, None)]),
                (2011, []),
            ],
            [2006],
            id="a replacement overruled by rows with the same dates",
        ),
        pytest.param(
            [(2006, [(A, None, None)]), (2008, []), (2006, [])], [], id="never held after all"
        ),
    ],
)
def test_a_replacement_asks_for_just_the_extracts_whose_rows_were_never_stored(steps, asked, patch):
    assert follow(steps, {"email": "e"}, patch) == asked


def test_a_replacement_keeps_what_others_said_since_but_not_what_they_only_carried_over():
    store = new_store()
    load(store, 2003, [(A, None, None)])
    load(store, 2008, [(B, 2001, None)])
    load(store, 2002, [({"email": "e"}, None, None)], "it", patch=True)
    store.pin_graph([record({"phone": "1"}, 2005, 2006)], patch=True)
    assert codes(load(store, 2008, [])) == set()
    assert timeline(store) == [("A e", 2003, 2005), ("A e 1", 2005, 2006), ("A e", 2006, 2008)]


def test_a_replaced_patch_is_taken_out_of_the_versions_of_a_whole_feed():
    store = new_store()
    load(store, 2000, [(A, None, None)])
    load(store, 2002, [({"email": "e"}, None, None)], "it", patch=True)
    load(store, 2008, [({"email": "wrong"}, 2001, None)], "it", patch=True)
    load(store, 2005, [(B, None, None)])
    load(store, 2008, [], "it", patch=True)
    assert merged(timeline(store)) == [
        ("A", 2000, 2002),
        ("A e", 2002, 2005),
        ("B e", 2005, 2008),
        ("B", 2008, None),
    ]


def test_a_replaced_patch_that_made_the_element_is_taken_out_of_those_versions_too():
    store = new_store()
    wrong = record({"email": "wrong"}) | {"type": "Child"}
    store.sync("it", [wrong], as_of=date_of(2003), patch=True)
    load(store, 2006, [(A, None, None)])
    load(store, 2003, [], "it", patch=True)
    assert timeline(store) == [("A", 2006, None)]
    assert [*map(local_name, store.get("Person/dana").types)] == ["Person"]


@pytest.mark.parametrize("base", [None, {"email": "e"}])
@pytest.mark.parametrize(
    ("steps", "classes"),
    [
        ([(2003, "Adult"), (2003, "Person")], ["Person", "Person"]),
        ([(2003, "Adult"), (2003, "Child")], ["Child Person", "Child Person"]),
        ([(2003, "Adult"), (2008, "Adult"), (2003, "Person")], ["Person", "Adult Person"]),
    ],
)
def test_a_class_goes_with_the_replaced_patch_that_gave_it(steps, classes, base):
    store = store_with(base)
    for as_of, type in steps:
        store.sync("hr", [record(A) | {"type": type}], as_of=date_of(as_of), patch=True)
    found = (store.get("Person/dana", valid_at=date_of(year)).types for year in (2004, 2009))
    assert [" ".join(map(local_name, types)) for types in found] == classes


def test_a_state_goes_with_the_replaced_patch_that_gave_it():
    tickets = """:Ticket a gufo:Kind ; pin:initialState "open" ;
        pin:transition [ pin:trigger "close" ; pin:fromState "open" ; pin:toState "closed" ] ."""
    store = ontopin.PinStore(catalog_from(tickets), agent="tester")
    ticket = {"type": "Ticket", "id": "1"}
    for said in ticket | {"state": "closed"}, ticket:
        store.sync("desk", [said], as_of="2003-01-01", patch=True)
    assert store.get("Ticket/1").state == "open"


@pytest.mark.parametrize("replacement", [[(B, None, None)], []])
def test_a_replacement_says_when_it_cannot_bring_back_an_erased_version(replacement):
    store = new_store()
    load(store, 2002, [(A, None, None)])
    load(store, 2005, [(B, 2000, None)])
    store.erase("Person/dana", "asked", version=1)
    (warning,) = (w for w in load(store, 2005, replacement).warnings if w.code == "erased-version")
    assert "person/dana is left absent" in warning.message
    assert timeline(store) == [("B", 2005, None)] * len(replacement)


def test_a_replacement_that_needs_no_erased_version_back_does_not_speak_of_one():
    store = new_store()
    load(store, 2002, [(A, None, None)])
    load(store, 2005, [(B, 2000, None)])
    store.erase("Person/dana", "asked", version=1)
    assert "erased-version" not in codes(load(store, 2005, [(B, 2001, None)]))
    assert timeline(store) == [("B", 2001, None)]


def test_a_leaving_date_binds_late_extracts_and_goes_with_the_extract_that_gave_it():
    store = new_store()
    load(store, 2002, [(A, None, None)])
    load(store, 2008, [(A, None, 2006)])
    load(store, 2004, [(B, None, None)])
    assert timeline(store) == [("A", 2002, 2004), ("B", 2004, 2006)]
    assert asked_for(load(store, 2008, [(A, None, None)])) == [2004]
    load(store, 2004, [(B, None, None)])
    assert merged(timeline(store)) == [("A", 2002, 2004), ("B", 2004, 2008), ("A", 2008, None)]


def test_a_replacement_that_had_rejected_rows_is_completed_by_the_mended_one():
    store = new_store()
    load(store, 2003, [(A, None, None)])
    load(store, 2008, [(B, 2001, None)])
    rows = [record(B), {"type": "Person"}]
    store.sync("hr", rows, as_of=date_of(2008), on_reject=lambda _: None)
    load(store, 2008, [(B, None, None)])
    assert timeline(store) == [("A", 2003, 2008), ("B", 2008, None)]


def test_a_replacement_that_brings_an_element_back_says_which_patches_it_may_lack():
    store = new_store()
    load(store, 2000, [(A, None, None)])
    load(store, 2008, [(A, 2008, None)])
    load(store, 2003, [({"email": "e"}, None, None)], "it", patch=True)
    assert codes(load(store, 2008, [])) == {"patch-missing"}
    load(store, 2003, [({"email": "e"}, None, None)], "it", patch=True)
    assert timeline(store) == [("A", 2000, 2003), ("A e", 2003, 2008)]

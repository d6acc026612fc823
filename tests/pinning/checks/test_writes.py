"""What a write is blamed for, and that no strict write leaves a store that `validate` faults."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import refusal
from support.family import element, family_store, faults, marriage, relator, year
from support.runs import after_commits, rival
from support.speed import examples

ADULTS = [element("Adult", id, 1980) for id in ("ann", "bob", "cy", "dee")]
SHAPES = """
:PetShape sh:targetClass :Husky ; sh:property [ sh:path :keeper ; sh:class :Spouse ] .
:ParentShape sh:targetClass :Child ; sh:property [ sh:path ( :parent :ssn ) ; sh:maxCount 0 ] ,
    [ sh:path [ sh:inversePath :keeper ] ; sh:maxCount 1 ] .
:bears owl:inverseOf gufo:inheresIn ; a owl:ObjectProperty .
"""


def test_a_write_is_not_blamed_for_what_was_there():
    store = family_store()
    store.pin_graph(
        [*ADULTS, marriage("m", "ann", "bob", 2000), marriage("n", "ann", "cy", 2000)], strict=False
    )
    assert store.pin_graph([element("Adult", "ann", 2005, age=25)], strict=True).warnings == ()
    assert "it has 3" in refusal(store, marriage("o", "ann", "dee", 2010), strict=True)


def test_to_lessen_a_violation_is_no_new_one():
    store = family_store()
    store.pin_graph(
        [*ADULTS, *(marriage(id, "ann", id, 2000) for id in ("bob", "cy", "dee"))], strict=False
    )
    assert store.end("Marriage/dee", year(2010), strict=True).warnings == ()


def test_the_record_that_causes_a_violation_is_the_one_turned_away():
    store = family_store()
    store.pin_graph([*ADULTS, marriage("m", "ann", "bob", 2000)])
    records = [
        element("Adult", "ann", 2001, age=21),
        marriage("n", "ann", "cy", 2005),
        element("Adult", "bob", 1980, 2020),
        marriage("m", "ann", "bob", 2000) | {"properties": {"urn:note": "civil"}},
    ]
    rejected = []
    result = store.pin_graph(records, strict=True, on_reject=rejected.append)
    assert [rejection.record for rejection in rejected] == records[1:3]
    assert (result.updated, faults(store)) == (2, [])


def test_no_commit_number_shows_a_part_of_a_strict_run():
    store = family_store()
    store.pin_graph([element("Adult", "x", 2000, ssn="1"), element("Adult", "y", 2000, ssn="2")])
    records = [
        element("Adult", "x", 2010, ssn="2"),
        element("Dog", ":rex", 2010, keeper="dee"),
        *(element("Spouse", id, 2000) for id in ("ann", "bob")),
        *(element("Adult", id, 2000) for id in ("cy", "dee", "eve")),
        element("Adult", "y", 2010, ssn="1"),
        marriage("m", "ann", "bob", 2000),
    ]
    result = store.pin_graph(records, strict=True, batch_size=1)
    assert (result.created, result.updated) == (7, 2)
    assert result.commit > 3
    assert [faults(store, known_at=commit.commit) for commit in store.log()] == [[]] * result.commit
    assert store.verify().ok


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (marriage("m", "ann", "bob", 2000), marriage("n", "ann", "cy", 2005)),
        (element("Adult", "x", 2000, ssn="1"), element("Adult", "y", 2005, ssn="1")),
        (marriage("m", "ann", "bob", 2000), element("Adult", "bob", 1980, 1990)),
    ],
)
def test_two_strict_writers_cannot_break_a_constraint_between_them(new_backend, ours, theirs):
    backend = new_backend()
    with family_store(backend=backend) as store:
        store.pin_graph(ADULTS)
        other = family_store(backend=backend)
        with rival(lambda: other.pin_object(theirs, strict=True)) as start, after_commits(1, start):
            store.pin_graph([element("Adult", "first", ssn="0"), ours], strict=True, batch_size=1)
        with pytest.raises(ontopin.RefusedError):
            start.result()
        assert faults(store) == []


people = st.sampled_from(["ann", "bob", "cy"])
to_people = people.map("Person/{}".format)
years = st.sampled_from([1990, 2000, 2010])
intervals = st.sampled_from(
    [(None, None), (1990, None), (2000, None), (2010, None), (1990, 2000), (2000, 2010)]
)


def elements(types, ids, **properties):
    some = st.fixed_dictionaries({}, optional=properties)
    return st.builds(
        lambda type, id, when, values: element(type, id, *when, **values),
        st.sampled_from(types),
        st.sampled_from(ids),
        intervals,
        some,
    )


records = st.one_of(
    elements(["Adult", "Child"], ["ann", "bob", "cy"], ssn=st.sampled_from("12")),
    elements(["Adult", "Child"], ["ann", "bob", "cy"], parent=to_people, twin=to_people),
    elements(
        ["Adult"], ["ann", "cy"], bears=st.just("Headache/a"), participated_in=st.just("Activity/e")
    ),
    elements(["Poodle", "Husky"], [":rex", ":fifi"], chip=st.just("1"), keeper=people),
    elements(
        ["House"],
        ["h", "i"],
        value=st.just(1),
        is_component_of=st.sampled_from(["House/h", "House/i"]),
    ),
    elements(["Headache"], ["a"], inheres_in=to_people),
    elements(["Sampling", "Duel"], ["e"], witness=people),
    st.builds(
        lambda a, b, when: marriage(min(a, b) + max(a, b), a, b, *when), people, people, intervals
    ),
    intervals.map(lambda when: relator("Mortgage", "m", *when, collateral="h")),
)
references = to_people | st.sampled_from(["House/h", "Marriage/annbob", "Headache/a", "Activity/e"])
runs = st.lists(records, min_size=1, max_size=3)
steps = st.one_of(
    st.tuples(st.sampled_from(["pin", "pin", "patch", "sync"]), runs, years),
    st.tuples(st.sampled_from(["end", "retract"]), references, years, st.booleans()),
    st.tuples(st.just("revert"), st.integers(0, 2)),
    st.tuples(st.just("repair"), st.sampled_from(["Text", "text"])),
)


def take(store, verb, *arguments):
    lenient = {"on_reject": bool, "revive": True, "batch_size": 1}
    match verb, arguments:
        case "pin" | "patch", (run, _):
            store.pin_graph(run, patch=verb == "patch", **lenient)
        case "sync", (run, as_of):
            store.sync("feed", run, as_of=year(as_of), max_ended=9, **lenient)
        case "end", (reference, at, cascade):
            store.end(reference, year(at), cascade=cascade)
        case "retract", (reference, _, cascade):
            store.retract(reference, cascade=cascade)
        case "repair", (text,):
            store.repair.pin_text(text)
        case "revert", (back,):
            store.revert(max(len(list(store.log())) - back, 1), force=True)


@settings(max_examples=examples(100))
@given(st.lists(steps, min_size=4, max_size=10))
def test_no_sequence_of_strict_writes_leaves_a_store_that_validate_faults(steps):
    store = family_store(SHAPES, strict=True)
    store.pin_graph(
        [
            *(element("Adult", id, 1990) for id in ("ann", "bob", "cy")),
            *(element("House", id, 1990, value=1) for id in "hi"),
            element("Headache", "a", 2000, 2010, inheres_in="Person/ann"),
            element("Sampling", "e", 2000),
            marriage("annbob", "ann", "bob", 2000),
        ]
    )
    for step in steps:
        with suppress(ontopin.RefusedError, ontopin.NotFoundError):
            take(store, *step)
    for commit in store.log():
        assert faults(store, known_at=commit.commit) == []


def test_a_merge_into_a_strict_store_reports_what_it_breaks(tmp_path):
    ours, theirs = family_store(strict=True), family_store()
    ours.pin_object(element("Adult", "ann", 2000, ssn="1"))
    theirs.pin_object(element("Adult", "bob", 2005, ssn="1"))
    theirs.export_bundle(tmp_path / "theirs.jsonl")
    result = ours.import_bundle(tmp_path / "theirs.jsonl")
    assert (result.added, [warning.code for warning in result.warnings]) == (1, ["uniqueness"])


def test_what_binds_a_faulty_record_is_not_faulted_for_that():
    records = [ADULTS[0], element("Adult", "bob", agee=1), marriage("m", "ann", "bob", 2000)]
    (line,) = refusal(family_store(), *records, strict=True).splitlines()
    assert line.startswith("record 2")


def test_a_link_to_nothing_is_warned_of_once_and_refused_under_strict():
    store, dog = family_store(), element("Dog", ":rex", keeper="nobody")
    assert "person/nobody is not pinned" in refusal(store, dog, strict=True)
    assert [warning.code for warning in store.pin_graph([dog]).warnings] == ["dangling-link"]

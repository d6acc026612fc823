"""Stores with different histories that exchange their entries."""

from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import (
    STAFF,
    Clock,
    catalog_from,
    day,
    person,
    report,
)
from support.exchange import DANA, Ticking, World, everything, names


def reasons(result):
    return [conflict.reason for conflict in result.conflicts]


def test_merge_adds_entries_under_new_commits_with_their_origin(full, store, world):
    store.pin_object(person("lee"))
    result = world.send(full, store)
    assert (result.mode, result.added, result.commit, result.conflicts) == ("merge", 8, 6, ())
    assert names(store) == names(full)
    theirs, ours = full.get(DANA), store.get(DANA)
    assert (ours.commit, ours.provenance.agent, ours.provenance.activity) == (4, "tester", "import")
    assert ours.origin.store == next(full.log()).commit_hash
    assert (ours.origin.commit, ours.origin.version) == (3, 2)
    assert ours.origin.recorded_at == theirs.recorded_at
    assert ours.origin.provenance == theirs.provenance
    assert store.verify().problems == ()


def test_first_origin_is_kept_through_re_exports(world, ann, bob):
    ann.pin_object(person())
    world.send(ann, bob)
    world.send(bob, third := world.store("cy"))
    assert third.get(DANA).origin == bob.get(DANA).origin
    assert third.get(DANA).origin.provenance.agent == "ann"
    assert world.send(ann, third).added == 0


def test_our_own_entries_coming_back_add_nothing(full, world, bob):
    world.send(full, bob)
    before = full.history(DANA)
    assert world.send(bob, full).added == 1  # Bob's own organization.
    assert full.history(DANA) == before


def test_old_bundle_undoes_no_correction_and_revives_nothing(full, world, bob):
    world.send(full, bob)
    for store in full, bob:
        store.pin_object(person(name="Corrected", valid_from="2020-01-01"))
        store.retract("Report/r1")
        before = everything(store)
        assert store.import_bundle(world.file).conflicts == ()
        assert everything(store) == before


def test_earlier_entry_gets_only_the_time_that_a_later_one_leaves(world, ann, bob):
    ann.pin_object(person(name="Old"))
    bob.pin_object(person(name="New", valid_from="2020-01-01", valid_to="2021-01-01"))
    result = world.send(ann, bob)
    start, end = day("2020-01-01"), day("2021-01-01")
    assert names(bob) == [(None, start, "Old"), (start, end, "New"), (end, None, "Old")]
    assert [(c.element, c.reason, c.version) for c in result.conflicts] == [(DANA, "later", 1)]


def test_later_entry_overrides_an_unseen_one_and_says_so(world, ann, bob):
    bob.pin_object(person(name="Old"))
    ann.pin_object(person(name="New"))
    assert reasons(world.send(ann, bob)) == ["overridden"]
    assert names(bob) == [(None, None, "New")]


def test_agreeing_entries_are_no_conflict(world, ann, bob):
    ann.pin_object(person())
    bob.pin_object(person())
    assert world.send(ann, bob).conflicts == world.send(bob, ann).conflicts == ()


def test_correction_by_one_who_saw_the_entry_holds_though_their_clock_is_behind(world, ann):
    slow = Clock()
    slow.advance(days=-400)
    ann.pin_object(person(name="Typo"))
    world.send(ann, bob := world.store("bob", clock=slow))
    bob.pin_object(person(name="Right", valid_from="2020-01-01"))
    assert world.send(bob, ann).conflicts == ()
    assert ann.get(DANA).properties == {"name": "Right"}


def test_even_a_later_entry_revives_nothing(world, ann, bob):
    ann.pin_object(person())
    world.send(ann, bob)
    bob.retract(DANA)
    ann.pin_object(person(name="Later"))
    assert reasons(world.send(ann, bob)) == ["retracted"]
    assert names(bob) == []


def test_only_we_can_undo_our_retraction_and_others_then_follow(world, ann, bob):
    ann.pin_object(person())
    ann.retract(DANA)
    world.send(ann, bob)
    world.send(ann, third := world.store("cy"))
    bob.pin_object(person(name="Bob's"), revive=True)
    assert reasons(world.send(bob, ann)) == ["retracted"]
    ann.pin_object(person(name="Ann's"), revive=True)
    assert world.send(ann, third).conflicts == ()
    assert names(third) == [(None, None, "Ann's")]


def test_retraction_gives_way_to_a_later_entry_and_brings_nothing_that_it_withdrew(world, ann, bob):
    ann.pin_object(person(name="Wrong"))
    ann.retract(DANA)
    bob.pin_object(person(name="Right", valid_from="2020-01-01"))
    assert reasons(world.send(ann, bob)) == ["later"]
    assert names(bob) == [(day("2020-01-01"), None, "Right")]


def test_element_keeps_its_kind(world, ann, bob):
    bob.pin_object({"@id": "urn:x:1", "type": "Person", "properties": {"name": "X"}})
    ann.pin_object({"@id": "urn:x:1", "type": "Organization", "properties": {"name": "X"}})
    assert reasons(world.send(ann, bob)) == ["kind"]
    assert bob.get("urn:x:1").object_type == "person"


def test_derivation_points_at_our_copy_of_the_version_used(world, ann, bob):
    bob.pin_object(person(name="Bob's"))
    ann.pin_graph([person(name="Ann's"), report() | {"derived_from": ["Person/dana", "urn:doc"]}])
    world.send(ann, bob)
    assert bob.get("Report/r1").derived_from == ("urn:doc", bob.history(DANA)[1].iri)


def test_derivation_from_a_version_that_lost_points_at_its_element(world, ann, bob):
    ann.pin_graph([person(name="Ann's"), report() | {"derived_from": ["Person/dana"]}])
    bob.pin_object(person(name="Bob's"))
    world.send(ann, bob)
    assert bob.get("Report/r1").derived_from == (DANA,)


def test_restored_copy_that_went_its_own_way_merges_an_incremental_bundle(full, world):
    world.send(full, fork := world.empty("bob"))
    fork.pin_object(person("lee"))
    full.pin_object(person(name="Dana C", valid_from="2020-01-01"))
    result = world.send(full, fork, since=5)
    assert (result.mode, result.added, result.conflicts) == ("merge", 1, ())
    assert names(fork) == names(full)


NOTE = ":Note a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object . "
TAG = ":Tag a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object . "
RENAMED_TAG = TAG + ':Tag pin:objectType "label" . '


def holding(world, model, type):
    store = world.store(type, catalog_from(model))
    store.pin_object({"type": type, "id": "1"})
    return store


def test_other_namespace_is_refused(full, world):
    other = world.empty(catalog=ontopin.load_catalog(STAFF / "staff.ttl", namespace="urn:other"))
    with pytest.raises(ontopin.ModelError, match="urn:test and this project's is urn:other"):
        world.send(full, other)
    assert list(other.log()) == []


@pytest.mark.parametrize(
    ("theirs", "ours", "holder"), [("Tag", "Note", "the bundle"), ("Note", "Tag", "this store")]
)
def test_model_that_identifies_a_held_class_otherwise_is_refused(world, theirs, ours, holder):
    target = holding(world, NOTE + TAG, ours)
    with pytest.raises(ontopin.ModelError, match=f"{holder} holds a Tag"):
        world.send(holding(world, NOTE + RENAMED_TAG, theirs), target)
    assert len(list(target.log())) == 1


def test_merged_entry_keeps_its_catalog_and_ours_still_guards_identity(world):
    source, target = holding(world, NOTE, "Note"), holding(world, NOTE + TAG, "Tag")
    world.send(source, target)
    assert target.get("Note/1").schema_version == source.catalog.schema_version
    assert world.send(source, target).commit is None
    world.send(target, copy := world.empty(catalog=target.catalog))
    assert everything(copy) == everything(target)
    changed = world.empty(catalog=catalog_from(NOTE + RENAMED_TAG), backend=target._backend)
    with pytest.raises(ontopin.ModelError, match="the store holds tag/1"):
        changed.pin_object({"type": "Note", "id": "2"})


YEARS = [f"{year}-01-01" for year in range(2020, 2025)]
_stores = st.integers(0, 2)
_spans = st.tuples(st.integers(0, 3), st.integers(1, 5)).filter(lambda span: span[0] < span[1])
_changes = st.one_of(
    st.tuples(st.just("pin"), _stores, st.tuples(st.sampled_from("ABC"), _spans)),
    st.tuples(st.just("end"), _stores, st.sampled_from(YEARS)),
    st.tuples(st.just("send"), _stores, _stores),
    st.tuples(st.just("send"), _stores, _stores),
)
_retractions = st.tuples(st.just("retract"), _stores, st.none())


def birth(version):
    return (version.origin or version).recorded_at


def holder(store, year):
    covering = [
        version
        for version in store.get_history(DANA)
        if (version.valid_from or day(year)) <= day(year) < (version.valid_to or day("9999-01-01"))
    ]
    return covering[-1] if covering else None


def play(world, stores, steps, send):
    for verb, who, what in steps:
        store = stores[who]
        try:
            if verb == "pin":
                name, (start, end) = what
                dates = {"valid_from": YEARS[start], "valid_to": [*YEARS, None][end]}
                store.pin_object(person(name=name, **dates), revive=True)
            elif verb == "end":
                store.end(DANA, what)
            elif verb == "retract":
                store.retract(DANA)
        except (ontopin.RefusedError, ontopin.NotFoundError):
            continue
        if verb == "send":
            send(store, stores[what])


@settings(max_examples=30)
@given(st.lists(_changes | _retractions, min_size=8, max_size=20), st.booleans())
def test_no_import_undoes_a_later_entry_and_a_second_changes_nothing(steps, clocks_agree):
    def send(source, target):
        history = target.get_history(DANA)
        before = [holder(target, year) for year in YEARS]
        first = world.send(source, target)
        second = target.import_bundle(world.file)
        assert (second.added, second.commit, second.conflicts) == (0, None, first.conflicts)
        if history and history[-1].operation == "retract" and history[-1].origin is None:
            assert names(target) == []
        for year, was in zip(YEARS, before, strict=True):
            assert not (was and clocks_agree) or birth(holder(target, year)) >= birth(was)

    with TemporaryDirectory() as folder:
        world = World(folder)
        clocks = [world.clock if clocks_agree else Ticking() for _ in "abc"]
        stores = [world.store(n, clock=clock) for n, clock in zip("abc", clocks, strict=True)]
        play(world, stores, steps, send)
    assert [store.verify().problems for store in stores] == [()] * 3


@settings(max_examples=20)
@given(st.lists(_changes, min_size=8, max_size=16))
def test_stores_that_exchange_everything_believe_what_was_recorded_last(steps):
    with TemporaryDirectory() as folder:
        world = World(folder)
        stores = a, b, c = [world.store(name) for name in "abc"]
        play(world, stores, steps, world.send)
        own = sorted((v for s in stores for v in s.get_history(DANA) if not v.origin), key=birth)
        for source, target in (a, b), (b, c), (c, a), (a, b):
            world.send(source, target)
    for year in YEARS:
        covering = [v for v in own if v.valid_from <= day(year) < (v.valid_to or day("9999-01-01"))]
        expected = covering and (birth(covering[-1]), covering[-1].canonical_payload)
        for store in stores:
            found = holder(store, year)
            assert (found and (birth(found), found.canonical_payload)) == (expected or None)

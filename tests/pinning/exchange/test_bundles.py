"""Bundles: backup and restore, damaged files, and stores that exchange their entries."""

import gzip
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.adapters.formats.bundle import reading as bundle_reading
from ontopin.adapters.formats.bundle.lines import CommitLine, EntryLine
from ontopin.pinning.model.commits import entries_hash
from ontopin.pinning.model.entries import content_hash
from support import (
    ROOT,
    STAFF,
    Clock,
    catalog_from,
    day,
    employment,
    organization,
    person,
    report,
    staff_catalog,
)

DANA = "urn:test:Person/person/dana"


class Ticking(Clock):
    def __call__(self):
        self.advance(seconds=1)
        return self.now


class World:
    """Stores in memory that share a clock and a folder."""

    def __init__(self, folder):
        self.file = Path(folder, "bundle.jsonl")
        self.clock = Ticking()

    def store(self, agent, catalog=None, **options):
        """With a first commit of its own, so that it merges what it is sent."""
        made = self.empty(agent, catalog, **options)
        if catalog is None:
            made.pin_object(organization(agent))
        return made

    def empty(self, agent="anyone", catalog=None, **options):
        options = {"clock": self.clock, "agent": agent} | options
        return ontopin.PinStore(catalog or staff_catalog(), **options)

    def send(self, source, target, since=0):
        source.export_bundle(self.file, since)
        return target.import_bundle(self.file)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def ann(world):
    return world.store("ann")


@pytest.fixture
def bob(world):
    return world.store("bob")


@pytest.fixture
def full(world):
    store = world.empty("ann")
    store.pin_graph([person(name="Dana\u2028\n\x00é😀"), organization(), person("gone")])
    store.pin_graph([employment(salary="10.50"), report() | {"derived_from": ["Person/dana"]}])
    store.pin_object(person(name="Dana B", valid_from="2020-01-01"), sources=["urn:hr"])
    store.retract("Person/gone")
    store.end("Organization/globex", "2025-01-01")
    return store


def everything(store):
    return [(commit, store.changes(commit.commit)) for commit in store.log()]


def names(store, reference=DANA):
    stretches = store.timeline(reference) if store.get_history(reference) else []
    return [(e.believed_from, e.believed_to, e.properties["name"]) for e in stretches]


def reasons(result):
    return [conflict.reason for conflict in result.conflicts]


def test_restore_gives_the_same_history_and_the_same_bundle(full, store, world, tmp_path):
    first, second = tmp_path / "first.jsonl.gz", tmp_path / "second.jsonl.gz"
    exported = full.export_bundle(first)
    result = store.import_bundle(first)
    assert (result.mode, result.added, result.head_hash) == ("restore", 8, exported.head_hash)
    assert everything(store) == everything(full)
    assert store.verify(exported.head_hash).problems == ()
    store.export_bundle(second)
    assert gzip.decompress(second.read_bytes()) == gzip.decompress(first.read_bytes())


def test_empty_store_makes_a_bundle_that_adds_nothing(world, ann):
    result = world.send(world.empty(), ann)
    assert (result.added, result.commit) == (0, None)


def test_incremental_bundles_restore_in_turn(full, store, world):
    world.send(full, store)
    full.pin_object(person(name="Dana C", valid_from="2023-01-01"))
    result = world.send(full, store, since=5)
    assert (result.mode, result.added, result.commit) == ("restore", 1, 6)
    assert everything(store) == everything(full)


def test_incremental_bundle_is_refused_without_its_past(full, world, ann):
    with pytest.raises(ontopin.InputError, match=r"from commit 1 .* ends at commit 0"):
        world.send(full, world.empty(), since=1)
    with pytest.raises(ontopin.InputError, match=r"has another history\. Export a whole bundle"):
        world.send(full, ann, since=1)


def test_export_since_a_commit_that_is_not_there_is_refused(full, world):
    with pytest.raises(ontopin.NotFoundError, match=r"no commit 6\. The last is 5"):
        full.export_bundle(world.file, since=6)


def test_restore_that_was_cut_short_resumes(full, store, world, monkeypatch):
    append = store._backend.appender

    def append_two(change):
        if change.commit.commit == 3:
            raise KeyboardInterrupt
        return append(change)

    with monkeypatch.context() as patch:
        patch.setattr(store._backend, "appender", append_two)
        with pytest.raises(KeyboardInterrupt):
            world.send(full, store)
    assert world.send(full, store).skipped == 5
    assert everything(store) == everything(full)


def test_export_leaves_out_what_is_committed_meanwhile(full, world, monkeypatch):
    before, entries = everything(full), full._backend.ledger.entries

    def write_then_read(commit):
        full.pin_object(person(f"late{commit}"))
        return entries(commit)

    monkeypatch.setattr(full._backend.ledger, "entries", write_then_read)
    world.send(full, copy := world.empty())
    assert [commit for commit, _ in everything(copy)] == [commit for commit, _ in before]
    assert full.verify().head == 10


def test_file_that_changes_after_its_check_does_not_reach_the_store(full, world, monkeypatch):
    copy = world.empty()
    append = copy._backend.appender
    monkeypatch.setattr(
        copy._backend,
        "appender",
        lambda change: (world.file.write_text(""), append(change))[1],
    )
    world.send(full, copy)
    assert everything(copy) == everything(full)


@pytest.fixture
def lines(full, world):
    full.export_bundle(world.file)
    return world.file.read_bytes().splitlines(keepends=True)


def refusal(world, lines):
    world.file.write_bytes(b"".join(lines))
    store = world.empty()
    with pytest.raises(ontopin.InputError) as refused:
        store.import_bundle(world.file)
    assert list(store.log()) == []
    return str(refused.value)


def test_bundle_cut_short_anywhere_is_refused(lines, world):
    for at in range(1, len(lines)):
        assert "cut short" in refusal(world, lines[:at])
        assert "cut short" in refusal(world, [*lines[:at], lines[at][:-5]])


def test_any_line_lost_doubled_or_moved_is_refused(lines, world):
    for at in range(2, len(lines)):
        before, after = lines[: at - 1], lines[at + 1 :]
        for middle in [at], [at - 1, at, at], [at, at - 1]:
            assert str(world.file) in refusal(world, [*before, *(lines[n] for n in middle), *after])


def test_any_field_edited_is_refused(lines, world):
    def others(value):
        if isinstance(value, str):
            return [value[:-1] + "01"[value.endswith("0")], None]
        return [value + 1, 2**70] if isinstance(value, int) else ["urn:x", ["urn:x"]]

    for at in 0, 1, 6, 7, 8, len(lines) - 1:
        fields = json.loads(lines[at])
        for name, value in fields.items():
            for other in others(value):
                edited = json.dumps(fields | {name: other}).encode() + b"\n"
                assert str(world.file) in refusal(world, [*lines[:at], edited, *lines[at + 1 :]])


def test_edited_payload_is_named_by_line_commit_and_element(lines, world):
    said = refusal(world, [line.replace(b"Dana B", b"Dana X") for line in lines])
    assert f"bundle.jsonl:11: commit 3: {DANA}: the payload" in said


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"canonical_payload": "[]"}, "cannot be read"),
        ({"canonical_payload": '{"name":1.5}'}, "cannot be read"),
        ({"canonical_payload": '{"name":{"@id":7}}'}, "cannot be read"),
        ({"canonical_payload": '{"name": "Dana"}'}, "not canonical"),
        ({"types": []}, "no types"),
        ({"version": 2}, "version 1 belongs here"),
        ({"origin": "{}"}, "origin"),
        ({"operation": "retract"}, "has a payload"),
        ({"valid_from": "2021-01-01T00:00:00Z", "valid_to": "2020-01-01T00:00:00Z"}, "empty"),
    ],
)
def test_malformed_entry_is_refused_though_its_hashes_hold(world, changes, said):
    source = world.empty()
    source.pin_object(person())
    source.export_bundle(world.file)
    header, catalog, commit, line, trailer = world.file.read_bytes().splitlines()
    commit = CommitLine.model_validate_json(commit)
    entry = EntryLine.model_validate(json.loads(line) | changes).as_entry(commit)
    entry = entry._replace(content_hash=content_hash(entry[0], *entry[5:8], entry.content))
    commit = commit.model_copy(update={"entries_hash": entries_hash([entry])}).sealed()
    header = json.dumps(json.loads(header) | {"head_hash": commit.commit_hash}).encode()
    forged = [model.model_dump_json().encode() for model in (commit, EntryLine.of(entry))]
    assert said in refusal(world, [b"\n".join([header, catalog, *forged, trailer])])


def test_newer_format_is_refused_by_name(lines, world):
    header = lines[0].replace(b'"format_version":1', b'"format_version":2,"new":true')
    assert "bundle format 2," in refusal(world, [header, *lines[1:]])


@pytest.mark.parametrize("content", [b"", b"[1]", b"\x1f\x8b\x08", json.dumps(person()).encode()])
def test_other_file_is_told_from_a_damaged_bundle(world, content):
    assert "does not start as a bundle" in refusal(world, [content])


def test_overlong_line_is_refused(lines, world, monkeypatch):
    monkeypatch.setattr(bundle_reading, "MAX_LINE_BYTES", 2**20)
    assert "past the limit of 1 MiB" in refusal(world, [lines[0], b" " * 2**21])


def test_cut_gzip_file_is_refused(lines, world):
    world.file = world.file.with_suffix(".gz")
    assert "cannot read" in refusal(world, [gzip.compress(b"".join(lines))[:-4]])


def test_bundle_saved_by_a_windows_editor_is_the_same(lines, full, world):
    world.file.write_bytes(b"\xef\xbb\xbf" + b"".join(lines).replace(b"\n", b"\r\n") + b"\r\n")
    (copy := world.empty()).import_bundle(world.file)
    assert everything(copy) == everything(full)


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


def test_commands_restore_merge_and_report_conflicts(project, cli, full, world, bob):
    head = full.export_bundle(world.file).head_hash
    assert cli.json("import", world.file)["head_hash"] == head
    assert cli.json("export", "backup.jsonl.gz")["head_hash"] == head
    assert "Exported 1 commit and 1 entry" in cli("export", "last.jsonl", "--since", 4).stdout
    bob.pin_object(person("gone"))
    bob.export_bundle(world.file)
    printed = cli("import", world.file, "--agent", "me").stdout
    assert "gone: what bob recorded at 2026" in printed
    assert "Merged 1 entry; 1 skipped, 1 conflict." in printed
    assert cli.json("import", world.file)["conflicts"][0]["reason"] == "retracted"
    assert "cannot read" in cli("import", "nowhere.jsonl", status=1).stderr
    assert "cannot write" in cli("export", "nowhere/backup.jsonl", status=1).stderr
    assert "not a plain file" in cli("export", ".", status=1).stderr


def test_examples_in_the_manual_run(project, cli):
    page = (ROOT / "docs" / "trust.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    with ontopin.open() as store:
        store.pin_object(person())
    exec(example, {})
    printed = [cli(*line.split()) for line in re.findall(r"^\$ ontopin (.*)", page, re.MULTILINE)]
    assert json.loads(printed[-1].stdout)["skipped"] == 1

"""Backup and restore."""

import gzip

import pytest

import ontopin
from support import (
    person,
)
from support.exchange import everything
from support.runs import stopped_after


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


def test_restore_that_was_cut_short_leaves_nothing(full, store, world):
    with stopped_after(2):
        world.send(full, store)
    assert everything(store) == []
    assert world.send(full, store).skipped == 0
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
        lambda *arguments: (world.file.write_text(""), append(*arguments))[1],
    )
    world.send(full, copy)
    assert everything(copy) == everything(full)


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

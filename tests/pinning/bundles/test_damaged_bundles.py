"""A bundle that was cut, edited or saved again."""

import gzip
import json

import pytest

import ontopin
from ontopin.adapters.files.bundle import reading as bundle_reading
from ontopin.adapters.files.bundle.lines import CommitLine, EntryLine
from ontopin.pinning.ledger.commits import entries_hash
from ontopin.pinning.ledger.entries import content_hash
from support import (
    person,
)
from support.exchange import DANA, everything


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

    for at in 0, 1, 8, 9, 10, len(lines) - 1:
        fields = json.loads(lines[at])
        for name, value in fields.items():
            for other in others(value):
                edited = json.dumps(fields | {name: other}).encode() + b"\n"
                assert str(world.file) in refusal(world, [*lines[:at], edited, *lines[at + 1 :]])


def test_edited_payload_is_named_by_line_commit_and_element(lines, world):
    said = refusal(world, [line.replace(b"Dana B", b"Dana X") for line in lines])
    assert f"bundle.jsonl:13: commit 3: {DANA}: the payload" in said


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
    header, catalog, commit, line, *rest = world.file.read_bytes().splitlines()
    commit = CommitLine.model_validate_json(commit)
    entry = EntryLine.model_validate(json.loads(line) | changes).as_entry(commit)
    entry = entry._replace(content_hash=content_hash(entry[0], *entry[5:8], entry.content))
    commit = commit.model_copy(update={"entries_hash": entries_hash([entry])}).sealed()
    header = json.dumps(json.loads(header) | {"head_hash": commit.commit_hash}).encode()
    forged = [model.model_dump_json().encode() for model in (commit, EntryLine.of(entry))]
    assert said in refusal(world, [b"\n".join([header, catalog, *forged, *rest])])


def test_newer_format_is_refused_by_name(lines, world):
    header = lines[0].replace(b'"format_version":3', b'"format_version":4,"new":true')
    assert "bundle format 4," in refusal(world, [header, *lines[1:]])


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

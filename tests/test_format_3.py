"""A database, a bundle, a checkpoint and a proof that 0.3.0 wrote, and what was read then.

Never regenerate them. format-3/freeze.py is the script that made them, and tells their story.
"""

import json
from typing import get_args

import pytest

import ontopin
from ontopin.adapters.files.bundle.lines import FORMAT_VERSION, CommitLine, EntryLine, MarkLine
from ontopin.pinning.feeds.corrections import Correction, Lasting
from ontopin.pinning.ledger import marks
from ontopin.pinning.ledger.entries import Operation
from support import ROOT
from support.frozen import assert_reads_as_frozen, frozen_store

FROZEN = ROOT / "tests" / "format-3"
PUBLIC_KEY = FROZEN / "audit.key.pub"


def person(id, **properties):
    return {"type": "Person", "id": id, "properties": properties}


def names(store, id):
    return [stretch.properties["name"] for stretch in store.timeline(f"Person/{id}")]


@pytest.fixture(params=["database", "bundle"])
def store(request, tmp_path):
    with frozen_store(tmp_path, 3, request.param) as store:
        yield store


def test_a_format_3_store_reads_as_it_did_and_its_marks_still_hold(store, tmp_path):
    assert_reads_as_frozen(store, 3, tmp_path)
    versions = "SELECT ?version { GRAPH pin:model { ?model owl:versionIRI ?version } }"
    assert "example.org/test/1" in str(store.sparql(versions, known_at=1).rows)

    # The row that lost comes back as the script rewrote it, and the correction stays.
    store.prefer("crm", "members", property="name")
    assert names(store, "ann") == ["Annie", "Anna Berg", "Ann Lee"]
    assert store.get("crm:c1").object_id == "ann"

    # The patch that waited now applies, and the loan that was suspended follows cy back.
    rows = [person("ann", name="Ann"), person("cy", name="Cy"), person("late", name="Late")]
    store.sync("members", rows, as_of="2024-06-01", max_ended=2)
    assert store.get("Person/late").properties == {"address": "late@example.org", "name": "Late"}
    assert [loan.object_id for loan in store.snapshot("Loan")] == ["second"]

    for id, name in ("gone", "Back"), ("kim", "hunter2"), ("hal", "swordfish"):
        with pytest.raises(ontopin.RefusedError, match="erased"):
            store.pin_object(person(id, name=name) | {"valid_from": "2022-01-01"})
    (script := tmp_path / "tidy.py").write_text("def migrate(record): pass")
    with pytest.raises(ontopin.RefusedError, match="tidy"):
        store.migrate(script)

    store.revert(feed="crm")
    assert names(store, "dana") == ["Dana"]
    assert store.verify(checkpoint=FROZEN / "checkpoint.json", public_key=PUBLIC_KEY).problems == ()


def test_a_proof_of_format_3_is_accepted():
    result = ontopin.verify_proof(FROZEN / "proof.json", public_key=PUBLIC_KEY)
    assert (result.problem, result.proof.properties["name"]) == (None, "Ann Lee")


def test_the_newest_frozen_store_has_every_kind_of_mark_entry_and_commit():
    """If this fails after a release, the source stores something new, which needs a new format."""
    bundle = ROOT / "tests" / f"format-{FORMAT_VERSION}" / "bundle.jsonl"
    lines = [json.loads(line) for line in bundle.read_bytes().splitlines()]
    of = {kind: [line for line in lines if line["record"] == kind] for kind in ("mark", "entry")}

    def used(objects):
        return {name for each in objects for name, value in each.items() if value is not None}

    topics = {value for name, value in vars(marks).items() if name.isupper()}
    assert topics - {"".join(mark["topic"].partition(":")[:2]) for mark in of["mark"]} == set()
    assert {entry["operation"] for entry in of["entry"]} == set(get_args(Operation))
    for line in CommitLine, EntryLine, MarkLine:
        kind = line.model_fields["record"].default
        assert used(each for each in lines if each["record"] == kind) == set(line.model_fields)
    stamps = (line["provenance"] for line in lines if line["record"] == "commit")
    assert used(stamps) == set(ontopin.ProvenanceStamp.model_fields)

    standing = (m for m in of["mark"] if m["topic"].startswith(marks.CORRECTION) and m["value"])
    corrections = [json.loads(mark["value"]) for mark in standing]
    assert {each["lasting"] for each in corrections} == set(get_args(Lasting))
    assert used(corrections) == set(Correction._fields) - {"start"}

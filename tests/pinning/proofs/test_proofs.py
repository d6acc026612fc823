"""A proof shows one version to an outsider, and nothing else of the store."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest

import ontopin
from ontopin.adapters.proofs.keys import private_key
from support import outsider
from support.drinks import new_store, row, seat


def verdicts(proof):
    """Ours, and that of a checker that was written from the manual."""
    Path("proof.json").write_text(json.dumps(proof))
    ours = ontopin.verify_proof("proof.json", public_key="k.pub").ok
    return ours, outsider.accepts(proof, Path("k.pub").read_bytes())


def proved(store, reference="Person/dana", **options):
    proof = store.prove(reference, key="k", **options)
    assert verdicts(proof.model_dump(mode="json")) == (True, True)
    return proof


def pin_file(store, name, text, **options):
    Path(name).write_text(text, encoding="utf-8")
    store.pin(name, type="Person", **options)


def single_changes(value):
    """Each value that differs in one field or item: changed, emptied, left out or added."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from (value | {name: other} for other in single_changes(item))
            yield {other: kept for other, kept in value.items() if other != name}
        yield value | {"added": 1}
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in single_changes(item))
            yield value[:at] + value[at + 1 :]
        yield [*value, *(value[-1:] or ["urn:x"])]
    elif isinstance(value, str):
        yield value[:-1] + ("1" if value[-1] == "0" else "0")
    elif isinstance(value, int):
        yield from (value + 1, str(value), float(value))
    else:
        yield from ("2020-01-01T00:00:00Z", 1)
    if value is not None:
        yield None


@pytest.fixture
def staffed():
    store = new_store()
    pin_file(store, "a.csv", "id,drink\nkim,cola\ndana,thé\nlee,milk\n", sources=["urn:hr"])
    pin_file(store, "b.csv", "id,email\ndana,d@x\n", patch=True, agent="it")
    store.pin_graph([{"type": "Club", "id": "c"}, seat("dana", 2020)])
    return store


@pytest.mark.parametrize("reference", ["Person/dana", "Seat/1", "erased"])
def test_every_change_to_a_single_field_is_refused(staffed, reference):
    if reference == "erased":
        reference = staffed.get("Person/lee").iri
        staffed.erase("Person/lee", "asked")
    changed = list(single_changes(proved(staffed, reference).model_dump(mode="json")))
    assert len(changed) > 150
    assert [each for each in changed if any(verdicts(each))] == []


def test_the_keys_owner_cannot_prove_what_its_checkpoint_does_not_hold(staffed):
    proof, key = proved(staffed).model_dump(mode="json"), private_key(Path("k"))
    del proof["signature"]

    def signed(fields):
        return fields | {"signature": key.sign(outsider.canonical(fields)).hex()}

    assert verdicts(signed(proof)) == (True, True)
    for name in "version", "payload", "values_salt", "erased_at", "index", "path", "checkpoint":
        forged = (signed(proof | {name: other}) for other in single_changes(proof[name]))
        assert [each for each in forged if any(verdicts(each))] == []


def test_it_has_the_values_and_who_said_each_in_which_row(staffed):
    Path("new_ids.py").write_text("def migrate(r):\n  r['id'] = r['id'].replace('dana', 'd2')")

    def said(rows):
        return [(r.agent, Path(r.file).name, r.line, r.file_sha256, r.properties) for r in rows]

    a, b = (sha256(Path(name).read_bytes()).hexdigest() for name in ("a.csv", "b.csv"))
    drink, email = (f"https://example.org/test#{name}" for name in ("drink", "email"))
    first, patched = proved(staffed, known_at=1), proved(staffed)
    assert (first.properties, first.earlier_rows) == ({"drink": "thé"}, ())
    assert said(first.version.rows) == [("tester", "a.csv", 3, a, None)]
    assert first.version.rows[0].sources == ("urn:hr",)
    rows = [("it", "b.csv", 2, b, (email,)), ("tester", "a.csv", 3, a, (drink,))]
    assert said([*patched.version.rows, *patched.earlier_rows]) == rows

    staffed.migrate("new_ids.py")
    assert sorted(said(proved(staffed, "Person/d2").earlier_rows)) == rows


def test_a_folded_version_names_each_feeds_row():
    store = new_store()
    store.sync("hr", [row("tea")], as_of="2020-01-01", agent="payroll")
    store.sync("it", [row(None, phone="1")], as_of="2020-01-01", patch=True, agent="helpdesk")
    rows = proved(store).version.rows
    assert sorted((r.feed, r.agent) for r in rows) == [("hr", "payroll"), ("it", "helpdesk")]


def test_it_has_no_name_and_no_unsalted_hash_of_anything_else():
    store = new_store()
    source = store.pin_object(row("cola", id="informant"))
    for id in "dana", "neighbour":
        record = row("tea", id=id) | {"derived_from": [source.iri]}
        Path(f"{id}.jsonl").write_text(json.dumps(record))
    store.pin("dana.jsonl", "neighbour.jsonl", sources=[source.iri, "file:///neighbour.txt"])
    store.pin_object(row("milk", id="later"))
    store.export_bundle("all.jsonl")

    proof = proved(store)

    text = proof.model_dump_json()
    assert not re.search("informant|neighbour|later", text.replace(str(Path.cwd()), ""))
    hashes = [set(re.findall("[0-9a-f]{64}", t)) for t in (text, Path("all.jsonl").read_text())]
    version = proof.version
    shown = {proof.checkpoint.head_hash, version.schema_version, version.rows[0].file_sha256}
    assert hashes[0] & hashes[1] == shown


def test_the_path_does_not_confirm_a_guess_at_a_neighbour():
    """The guesser knows all of the neighbour's commit, and lacks one earlier value."""

    def sibling(earlier):
        store = new_store()
        store.pin_graph([row(earlier, id="a"), row("tea", id="b")])
        store.pin_graph([row("tea"), row("milk", id="lee")])
        return proved(store).path[0]

    assert sibling("cola") == sibling("cola") != sibling("juice")


def test_an_erased_version_has_the_same_leaf_and_nothing_of_its_values(staffed):
    before = proved(staffed, known_at=1)
    staffed.erase("Person/dana", "asked")
    after = proved(staffed, known_at=1)
    assert (after.version, after.payload, after.values_salt) == (before.version, None, None)
    assert after.erased_at.startswith("2026-01-01")
    assert sha256(before.payload.encode()).hexdigest() not in after.model_dump_json()
    with pytest.raises(ontopin.NotFoundError, match="its values are erased"):
        staffed.prove("Person/dana", key="k")
    assert proved(staffed, staffed.history("Person/dana")[-1].iri).version.operation == "retract"


def test_it_takes_the_version_that_holds_at_a_valid_time():
    store = new_store()
    store.pin_graph([row("tea", 2020, 2021), row("milk", 2021)])
    assert proved(store, valid_at="2020-06-01").properties == {"drink": "tea"}
    with pytest.raises(ontopin.NotFoundError, match="no version"):
        store.prove(store.get("Person/dana").iri[:-1] + "3", key="k")

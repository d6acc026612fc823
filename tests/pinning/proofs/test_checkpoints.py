"""A checkpoint's root follows from the ledger, and `verify` finds any later change to its past."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from pymerkle import InmemoryTree

import ontopin
from ontopin.adapters.proofs.keys import private_key
from ontopin.pinning.proofs import merkle
from support import Clock, outsider
from support.drinks import new_store, row, seat
from support.frozen import frozen_store
from support.runs import after_commits

ROOTS = {
    1: "8db6b35e5c24e58360eb0062410bb409f45066a3f5ff5ebc163d10678db1431a",
    2: "6cb092bc86fa54ca580d8957e66ba8a27a06db072097f58aa04d4b876c4c54e7",
}
"""Of the frozen stores. Checkpoints that have been handed out rest on the same rules."""


def independent_root(store):
    store.export_bundle("all.jsonl")
    tree = InmemoryTree()
    for leaf in outsider.leaves_of(Path("all.jsonl"), store.catalog.namespace):
        tree.append_entry(leaf)
    return tree.get_size(), tree.get_root().hex()


def signed_root(store):
    checkpoint = store.checkpoint(key="k")
    return checkpoint.tree_size, checkpoint.root_hash


def faults(store, checkpoint, public_key="k.pub"):
    problems = store.verify(checkpoint=checkpoint, public_key=public_key).problems
    return " ".join(str(problem) for problem in problems if problem.check == "checkpoint")


def test_roots_and_paths_are_those_of_an_independent_library():
    theirs, hashes = InmemoryTree(), []
    for size in range(1, 35):
        theirs.append_entry(b"%d" % size)
        hashes.append(merkle.leaf_hash(b"%d" % size))
        root = merkle.Frontier(hashes).root()
        assert root == theirs.get_root()
        for index in range(size):
            path = merkle.inclusion_path(hashes, index)
            assert {*path} == {*theirs.prove_inclusion(index + 1).path} - {hashes[index]}
            assert merkle.root_by_path(hashes[index], index, size, path) == root
            for wrong in [*path, root], path[:-1] if path else [root]:
                assert merkle.root_by_path(hashes[index], index, size, wrong) is None


def test_every_checkpoint_has_the_root_that_the_manual_gives_and_holds_for_ever(new_backend):
    Path("a.csv").write_text("id,drink\ndana,tea\nlee,milk\n")
    Path("script.py").write_text("def migrate(r):\n  r['id'] = r['id'].replace('lee', 'leo')")
    other = new_store()
    other.pin("a.csv", type="Person", agent="Zoë", sources=["urn:hr"])
    other.pin_object(row("cola", id="kim"))
    other.export_bundle("other.jsonl")
    with new_store(new_backend()) as store:
        steps = [
            lambda: None,
            lambda: store.sync("hr", "a.csv", type="Person", as_of="2020-01-01"),
            lambda: store.sync("it", [row(None, phone="1")], as_of="2021-01-01", patch=True),
            lambda: store.pin_graph([{"type": "Club", "id": "c"}, seat("lee")]),
            lambda: store.import_bundle("other.jsonl"),
            lambda: store.migrate("script.py"),
            lambda: store.erase("Person/dana", "asked"),
        ]
        checkpoints = []
        for step in steps:
            step()
            checkpoints.append(signed := store.checkpoint(key="k"))
            assert (signed.tree_size, signed.root_hash) == independent_root(store)
        assert [faults(store, each) for each in checkpoints] == [""] * len(steps)


@pytest.mark.parametrize(
    ("format", "form"),
    [(1, "bundle"), (2, "bundle"), pytest.param(2, "database", marks=pytest.mark.slow)],
)
def test_a_released_store_has_a_tree_and_proofs(tmp_path, format, form):
    with frozen_store(tmp_path / "library", format, form) as store:
        proof = store.prove(next(iter(store.snapshot())).ontology_iri, key="k")
        assert outsider.accepts(proof.model_dump(mode="json"), Path("k.pub").read_bytes())
        assert signed_root(store) == independent_root(store)
        assert proof.checkpoint.root_hash == ROOTS[format]
        assert faults(store, proof.checkpoint) == ""


def store_with(*drinks, clock=None, **options):
    store = new_store(clock=clock, **options)
    for drink in drinks:
        store.pin_object(row(drink))
    return store


@pytest.mark.parametrize(
    ("drinks", "fault"),
    [
        (["tea"], "history was cut short"),
        (["cola", "milk"], "commit 2 is not the checkpoint's"),
        (["tea", "cola", "milk"], "commit 2 is not the checkpoint's"),
    ],
)
def test_another_history_is_found_though_its_own_hashes_hold(drinks, fault):
    other = store_with(*drinks)
    assert other.verify().ok
    assert fault in faults(other, store_with("tea", "milk").checkpoint(key="k"))


def test_a_later_commit_may_not_claim_an_earlier_time():
    clock, early_clock = Clock(), Clock()
    store = store_with("tea", clock=clock)
    clock.advance(days=400)
    checkpoint = store.checkpoint(key="k")
    early_clock.advance(days=10)
    backdated = store_with("tea")
    backdated.export_bundle("first.jsonl")
    with new_store(clock=early_clock) as copy:
        copy.import_bundle("first.jsonl")
        copy.pin_object(row("cola"))
        copy.export_bundle("second.jsonl")
    assert store.import_bundle("second.jsonl").mode == "restore"
    store.pin_object(row("milk"))

    assert store.verify(checkpoint.head_hash).ok
    assert faults(store, checkpoint) == (
        "commit 2: it claims to have been recorded at 2026-01-11T00:00:00Z, but the checkpoint of "
        "2027-02-05T00:00:00Z does not have it"
    )


def test_a_run_that_is_being_written_does_not_seem_backdated():
    clock, signing = Clock(), []
    store = store_with("tea", clock=clock)
    with ThreadPoolExecutor(1) as auditor:

        def sign_meanwhile():
            clock.advance(hours=1)
            signing.append(auditor.submit(store.checkpoint, key="k"))
            with pytest.raises(TimeoutError):
                signing[0].result(0.3)

        with after_commits(1, sign_meanwhile):
            store.pin_graph([row("tea", id=str(n)) for n in range(3)], batch_size=1)
    assert (signing[0].result().head, faults(store, signing[0].result())) == (4, "")


def test_a_checkpoint_of_another_key_or_with_a_false_root_is_refused():
    store = store_with("tea")
    checkpoint = store.checkpoint(key="other")
    assert "signed with another key" in faults(store, checkpoint)
    assert "changed after" in faults(store, checkpoint.model_copy(update={"head": 0}), "other.pub")
    fields = checkpoint.model_dump(exclude={"signature"}) | {"root_hash": "0" * 64}
    false = ontopin.Checkpoint.signed(private_key(Path("k")), **fields)
    assert "not those that were signed" in faults(store, false)
    assert "not a checkpoint" in faults(store, store.prove("Person/dana", key="k"))


def test_a_damaged_ledger_is_not_signed():
    store = store_with("tea")
    store.checkpoint(key="k")
    store.pin_object(row("milk"))
    history = store._backend.ledger._histories[store.get("Person/dana").identity_hash]
    history[1] = history[1]._replace(valid_from=5)
    for sign in lambda: store.checkpoint(key="k"), lambda: store.prove("Person/dana", key="k"):
        with pytest.raises(ontopin.InputError, match="damaged, so nothing was signed: commit 2"):
            sign()


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr("ontopin.pinning.proofs.tree.TILE", 4)


def test_the_cache_is_kept_and_only_new_commits_are_read(small_tiles, monkeypatch):
    first = new_store(cache_folder="cache")
    read = []
    for count in 3, 1, 9, 2:
        first.pin_graph([row("tea", id=f"{count}-{n}") for n in range(count)])
        store = new_store(first._backend, cache_folder="cache")
        inspector = first._backend.inspector()
        with monkeypatch.context() as patch:
            entries = type(inspector).entries
            patch.setattr(type(inspector), "entries", lambda i, n: read.append(n) or entries(i, n))  # noqa: B023
            proofs = [store.prove(each.ontology_iri, key="k") for each in store.snapshot()]
        assert all(ontopin.verify_proof(each, public_key="k.pub").ok for each in proofs)
        assert proofs[0].checkpoint.root_hash == independent_root(store)[1]
    assert read == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE tree SET data = zeroblob(length(data)) WHERE name LIKE 'tile%'",
        "UPDATE tree SET data = zeroblob(length(data)) WHERE name LIKE 'root%'",
        "UPDATE tree SET data = 'x' WHERE name LIKE 'commit%'",
        "DELETE FROM tree WHERE name LIKE 'root%'",
        "DELETE FROM tree WHERE name = 'commit 1'",
        None,
    ],
)
def test_a_cache_that_is_damaged_or_of_another_history_is_made_again(small_tiles, damage):
    store = store_with("a", "b", "c", "d", "e", cache_folder="cache")
    store.checkpoint(key="k")
    if damage:
        file = next(Path("cache").rglob("tree.sqlite"))
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(damage)
        os.utime(file, (0, 0))  # As with a fault of the disk, the file is still sealed.
    else:
        store = store_with("x", "y", cache_folder="cache")
    assert signed_root(store) == independent_root(store)
    assert ontopin.verify_proof(
        store.prove("Person/dana", key="k", known_at=1), public_key="k.pub"
    ).ok

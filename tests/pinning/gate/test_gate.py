"""What holds for every write: how it is planned, and that it follows the stored history."""

import pytest

import ontopin
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.pinning.feeds import pinning
from support import catalog_from, person, staff_catalog


def test_each_element_is_planned_once(memory_store, monkeypatch):
    memory_store.pin_graph([person(n) for n in range(5)])
    planned, plan = [], pinning.plan_pins
    monkeypatch.setattr(pinning, "plan_pins", lambda *a, **k: planned.append(plan(*a, **k)))
    memory_store.pin_graph([person(n, "New") for n in range(5)], batch_size=2)
    assert len(planned) == 5


def test_commits_are_filled_with_what_changes(store):
    store.pin_graph([person(n) for n in range(9)])
    result = store.pin_graph(
        [person(n, "New" if n % 4 == 0 else "Dana") for n in range(9)], batch_size=3
    )
    assert (result.updated, result.unchanged, result.commit) == (3, 6, 2)


def test_an_open_store_notices_that_its_history_was_replaced(new_backend, clock, tmp_path):
    class Swappable:
        def __init__(self):
            self.backend = new_backend()
            self.ledger = self

        def __getattr__(self, name):
            return getattr(self.backend, name, None) or getattr(self.backend.ledger, name)

    swappable = Swappable()
    store = ontopin.PinStore(staff_catalog(), backend=swappable, clock=clock)
    store.pin_object(person(), agent="kept")
    store.export_bundle(tmp_path / "backup.jsonl")
    assert store.pin_object(person("lee"), agent="discarded", sources=["urn:old"]).commit == 2

    swappable.backend = new_backend()
    other = ontopin.PinStore(staff_catalog(), backend=swappable.backend, clock=clock)
    other.import_bundle(tmp_path / "backup.jsonl")
    other.pin_object(person("kim"), agent="new")
    assert store.get("Person/kim").provenance == ontopin.ProvenanceStamp(
        agent="new", activity="pin"
    )
    assert store.changes(2)[0].provenance.agent == "new"


def test_a_merge_passes_the_gate_and_reports_what_it_breaks(tmp_path):
    model = ":Person a gufo:Kind . :age rdfs:domain :Person ; rdfs:range xsd:integer ."
    shape = ":S sh:targetClass :Person ; sh:property [ sh:path :age ; sh:maxInclusive 120 ] ."
    theirs = ontopin.PinStore(catalog_from(model))
    theirs.pin_object({"type": "Person", "id": "old", "properties": {"age": 969}})
    theirs.export_bundle(tmp_path / "theirs.jsonl")
    ours = ontopin.PinStore(catalog_from(model + shape), backend=MemoryBackend())
    ours.pin_object({"type": "Person", "id": "young"})

    result = ours.import_bundle(tmp_path / "theirs.jsonl")
    assert (result.mode, result.added) == ("merge", 1)
    assert [(w.code, w.field) for w in result.warnings] == [("shape", "age")]
    assert result.warnings[0].message.startswith("person/old: ")


@pytest.mark.parametrize("claim", [{"activity": "migrate"}, {"sources": "urn:ontopin:bundle:1"}])
def test_no_other_write_can_pass_for_a_migration_or_a_merge(memory_store, claim):
    memory_store.pin_object(person())
    for write in (
        lambda: memory_store.pin_object(person("lee"), **claim),
        lambda: memory_store.sync("hr", [person()], dry_run=True, **claim),
        lambda: memory_store.revert(1, **claim),
        lambda: memory_store.erase("Person/dana", "asked", **claim),
        lambda: memory_store.repair.adopt([], **claim),
    ):
        with pytest.raises(ontopin.InputError, match=r"is for `\w+` alone"):
            write()
    assert len(list(memory_store.log())) == 1

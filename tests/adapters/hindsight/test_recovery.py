"""Syncing through outages, refusals and lost state."""

import sqlite3
from contextlib import closing, suppress

import pytest
from filelock import FileLock
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from ontopin import hindsight
from ontopin.adapters.memory.backend import MemoryBackend
from support import Clock
from support.agent_memory import DRAFTS, RETAIN, bundled, counts, statuses
from support.hindsight_server import DROP, DROP_AFTER, decision, serving
from support.replaceable import Replaceable
from support.speed import examples


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (RETAIN, DROP),
        (RETAIN, DROP_AFTER),
        (RETAIN, (503, {"detail": "busy"})),
        ("operations", DROP),
        ("operations", DROP_AFTER),
        ("memories/list", DROP),
        ("DELETE", DROP),
        ("DELETE", DROP_AFTER),
    ],
)
def test_outage_at_any_step_loses_and_repeats_nothing(configured, pins, server, step, fault):
    pins.pin_graph([decision("a", "A1"), decision("b", "B")])
    configured().sync()
    pins.pin_graph([decision("a", "A2"), decision("c", "C")])
    pins.retract("DecisionRecord/b")
    server.fail(step, fault, times=3)
    with pytest.raises(hindsight.UnavailableError):
        configured().sync()
    configured().sync()
    assert server.texts() == ["A2", "C"]
    assert len(server.operations) == 2


def test_queued_retain_cannot_bring_a_retracted_element_back(memory, pins, server):
    pins.pin_object(decision())
    server.is_working = False
    with pytest.raises(hindsight.UnavailableError, match="not finished"):
        memory.sync(timeout=0)
    pins.retract(DRAFTS)
    with pytest.raises(hindsight.UnavailableError, match="not finished"):
        memory.sync(timeout=0)
    server.is_working = True
    memory.sync()
    assert server.texts() == []


@pytest.mark.parametrize(
    ("habit", "reason"), [("rejects", "not allowed"), ("fails_on", "the LLM declined")]
)
def test_refused_text_holds_nothing_up_and_is_tried_again(memory, pins, server, habit, reason):
    pins.pin_graph(decision(text, text) for text in ("a", "b", "poison", "c"))
    setattr(server, habit, "poison")
    for sent in 3, 0:
        result = memory.sync()
        assert counts(result) == (sent, 0, 1)
        assert result.refused[0].ontology_iri.endswith("/poison")
        assert reason in result.refused[0].reason
    assert server.texts() == ["a", "b", "c"]
    setattr(server, habit, None)
    assert counts(memory.sync()) == (1, 0, 0)


def test_server_that_fails_as_a_whole_is_not_blamed_on_the_text(memory, pins, server):
    pins.pin_object(decision())
    server.fail(f"{RETAIN}|operations", (500, {"detail": "database is down"}), times=2)
    with pytest.raises(ontopin.BackendError, match="database is down"):
        memory.sync()
    assert counts(memory.sync()) == (1, 0, 0)


def test_lost_journal_still_deletes_what_was_retracted(memory, pins, server, tmp_path):
    pins.pin_graph([decision(), decision("other", "Stays")])
    memory.sync()
    pins.retract(DRAFTS)
    next(tmp_path.glob("*.sqlite")).unlink()
    assert counts(memory.sync()) == (1, 1, 0)
    assert server.texts() == ["Stays"]


def test_damaged_journal_is_named(memory, tmp_path):
    memory.sync()
    next(tmp_path.glob("*.sqlite")).write_text("not a database " * 20)
    with pytest.raises(ontopin.BackendError, match=r"\.sqlite: .* delete it"):
        memory.sync()


def test_journal_of_a_later_release_is_left_alone(memory, tmp_path):
    memory.sync()
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite")))) as journal:
        journal.execute("PRAGMA user_version = 2")
    with pytest.raises(ontopin.BackendError, match="later ontopin"):
        memory.sync()


def test_each_server_has_its_own_cursor(memory, pins, tmp_path):
    pins.pin_object(decision())
    memory.sync()
    with serving() as other, hindsight.Client(other.url, "test", tmp_path / "token") as client:
        hindsight.AgentMemory(pins, client, tmp_path).sync()
    assert other.texts() == ["Keep drafts for 30 days"]


@pytest.mark.parametrize("texts", [[], ["New"]], ids=["shorter", "different"])
def test_another_ledger_is_followed_only_when_asked(configured, pins, server, texts):
    pins.pin_object(decision(text="Old"))
    configured().sync()
    restored = ontopin.PinStore(bundled())
    restored.pin_graph(decision("other", text) for text in texts)
    with pytest.raises(ontopin.ConflictError, match="--full"):
        configured(restored).sync()
    assert statuses(configured(restored)) == [("Old", "unknown")]
    configured(restored).sync(full=True)
    assert server.texts() == texts


def test_emptied_bank_is_filled_again(memory, pins, server):
    pins.pin_object(decision())
    memory.sync()
    server.documents.clear()
    assert counts(memory.sync()) == (1, 0, 0)


def test_missing_documents_are_put_back(memory, pins, server):
    pins.pin_graph([decision("a", "A"), decision("b", "B")])
    memory.sync()
    server.documents.popitem()
    memory.sync()
    assert server.texts() == ["A", "B"]
    assert counts(memory.sync()) == (0, 0, 0)


def test_one_sync_runs_at_a_time(memory, tmp_path):
    with (
        FileLock(tmp_path / "hindsight.lock"),
        pytest.raises(ontopin.ConflictError, match="already"),
    ):
        memory.sync()


_IDS = st.sampled_from("ab")
_DAYS = st.sampled_from([f"2026-01-0{n}" for n in range(1, 5)])
_STEPS = st.one_of(
    st.tuples(st.just("pin"), _IDS, st.sampled_from(["x", "y", " "]), _DAYS),
    st.tuples(st.just("end"), _IDS, _DAYS),
    st.tuples(st.just("retract"), _IDS),
    st.tuples(st.just("wait")),
    st.tuples(
        st.just("sync"),
        st.sampled_from(["never", RETAIN, "operations", "list", "DELETE"]),
        st.sampled_from([DROP, DROP_AFTER]),
    ),
)


@settings(max_examples=examples(40))
@given(steps=st.lists(_STEPS, min_size=8, max_size=25))
def test_after_any_changes_and_outages_a_sync_leaves_what_is_live(tmp_path_factory, steps):
    clock = Clock()
    pins = ontopin.PinStore(bundled(), clock=clock)
    with serving() as server, hindsight.Client(server.url, "test", on_warning=len) as client:
        server.token = None
        memory = hindsight.AgentMemory(pins, client, tmp_path_factory.mktemp("state"))
        for step in steps:
            with suppress(ontopin.NotFoundError, ontopin.RefusedError, hindsight.UnavailableError):
                match step:
                    case "pin", name, text, start:
                        pins.pin_object(decision(name, text, valid_from=start), revive=True)
                    case "end", name, at:
                        pins.end(f"DecisionRecord/{name}", at)
                    case "retract", name:
                        pins.retract(f"DecisionRecord/{name}")
                    case ["wait"]:
                        clock.advance(days=1)
                    case "sync", route, fault:
                        server.fail(route, fault, times=3)
                        memory.sync()
            server.recover()
        memory.sync()
        server.work()
    assert {
        (d["metadata"]["version_iri"], d["content"], d["timestamp"][:10])
        for d in server.documents.values()
    } == {
        (e.iri, e.properties["decision"], str(e.valid_from.date()))
        for e in pins.snapshot()
        if e.properties["decision"].strip()
    }


def test_text_with_extraction_errors_is_not_done_until_it_has_none(memory, pins, server):
    pins.pin_graph([decision("good", "Plain"), decision("bad", "Garbled")])
    server.stumbles_on = "Garbled"
    for sent in 1, 0:
        result = memory.sync()
        (refusal,) = result.refused
        assert (result.sent, refusal.code) == (sent, "extraction-errors")
        assert refusal.ontology_iri.endswith("/bad")
        assert memory.receipt("DecisionRecord/bad") is None
    server.stumbles_on = None
    assert counts(memory.sync()) == (1, 0, 0)
    assert len(memory.receipt("DecisionRecord/bad").memory_ids) == 1


def test_extraction_errors_are_noticed_after_an_interruption(memory, pins, server):
    pins.pin_object(decision(text="Garbled"))
    server.stumbles_on, server.is_working = "Garbled", False
    with pytest.raises(hindsight.UnavailableError):
        memory.sync(timeout=0)
    server.is_working = True
    assert counts(memory.sync()) == (0, 0, 1)


def test_history_that_is_replaced_during_a_sync_deletes_nothing(configured, clock, server):
    backend = Replaceable(MemoryBackend())
    store = ontopin.PinStore(bundled(), backend=backend, clock=clock)
    memory = configured(store)
    for text in "Old", "New":
        store.pin_graph([decision(f"d{number}", text) for number in range(60)])
        if text == "Old":
            memory.sync()

    def replace(_):
        backend.current = MemoryBackend()
        ontopin.PinStore(bundled(), backend=backend.current).pin_object(decision("d0", "Other"))

    with pytest.raises(ontopin.ConflictError, match="--full"):
        memory.sync(on_progress=replace)
    assert len(server.texts()) == 60
    assert memory.receipt("DecisionRecord/d0") is None
    memory.sync(full=True)
    assert server.texts() == ["Other"]

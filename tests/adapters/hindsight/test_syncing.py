"""A sync leaves the bank with the live text of each element."""

import pytest

import ontopin
from ontopin import hindsight
from ontopin.adapters.demo.knowledge_drop import knowledge_drop
from support.agent_memory import DRAFTS, RETAIN, bundled, counts, only_document, statuses
from support.hindsight_server import decision
from support.runs import dying_after


def test_live_version_becomes_a_document(new_backend, clock, configured, server):
    with ontopin.PinStore(bundled(), backend=new_backend(), clock=clock) as store:
        store.pin_object(decision(text="Keep nothing", valid_from="2024-01-01"))
        live = store.pin_object(decision(rationale="Audits are monthly.", valid_from="2024-03-04"))
        assert configured(store).sync() == hindsight.SyncResult(
            sent=1, deleted=0, refused=(), commit=2
        )
        assert statuses(configured(store))[0][1] == "current"
    assert server.asked(RETAIN)[0].json["items"] == [
        {
            "content": "Keep drafts for 30 days\n\nAudits are monthly.",
            "timestamp": "2024-03-04T00:00:00Z",
            "context": "Decision record",
            "document_id": f"life-event:{live.identity_hash}",
            "update_mode": "replace",
            "metadata": {
                "collection_id": "decision-record",
                "uid": "drafts",
                "source_event_id": live.identity_hash,
                "version_iri": live.iri,
                "content_hash": live.content_hash,
            },
            "tags": [hindsight.item_tag("decision-record", "drafts")],
            "observation_scopes": "combined",
        }
    ]


def test_nothing_is_sent_of_a_run_that_died(memory, pins, server):
    with dying_after(1):
        pins.pin_object(decision(text="Never published"))
    assert (memory.sync().sent, server.texts()) == (0, [])
    pins.pin_object(decision(text="Published under the same number"))
    assert (memory.sync().commit, server.texts()) == (1, ["Published under the same number"])


def test_chunks_are_about_their_source_and_other_types_stay_home(memory, pins, server):
    source = pins.get(knowledge_drop(pins, "One.\n\nTwo.").source)
    memory.sync()
    assert server.texts() == ["One.", "Two."]
    tag = hindsight.item_tag("knowledge-source", source.object_id)
    assert [document["tags"] for document in server.documents.values()] == [[tag], [tag]]


def test_second_sync_reads_no_commit_again_and_sends_nothing(configured, pins, server, monkeypatch):
    pins.pin_object(decision())
    configured().sync()
    monkeypatch.delattr(type(pins._backend.ledger), "entries")
    assert counts(configured().sync()) == (0, 0, 0)
    assert len(server.asked(RETAIN)) == 1


def test_new_version_replaces_the_document(memory, pins, server):
    for text in "A", "B", "A":
        pins.pin_object(decision(text=text))
        assert counts(memory.sync()) == (1, 0, 0)
        assert server.texts() == [text]
    assert not server.asked("DELETE")


def test_correcting_the_past_sends_nothing(memory, pins):
    pins.pin_object(decision(valid_from="2024-01-01"))
    memory.sync()
    pins.pin_object(decision(text="Older", valid_from="2020-01-01", valid_to="2021-01-01"))
    assert counts(memory.sync()) == (0, 0, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda pins: pins.retract(DRAFTS),
        lambda pins: pins.end(DRAFTS, "2025-01-01"),
        lambda pins: pins.pin_object(decision(text=" \n")),
    ],
    ids=["retracted", "ended", "blank"],
)
def test_document_goes_when_no_text_is_live(memory, pins, server, change):
    pins.pin_object(decision())
    memory.sync()
    change(pins)
    assert counts(memory.sync()) == (0, 1, 0)
    assert (server.texts(), memory.receipt(DRAFTS)) == ([], None)


def test_dated_changes_come_due_with_no_new_commit(memory, pins, server, clock):
    pins.pin_object(decision(text="First", valid_from="2026-01-02"))
    pins.pin_object(decision(text="Second", valid_from="2026-01-03", valid_to="2026-01-04"))
    pins.end(DRAFTS, "2026-01-04")
    held = []
    for _ in range(4):
        memory.sync()
        held.append(server.texts())
        clock.advance(days=1)
    assert held == [[], ["First"], ["Second"], []]


def test_new_date_on_the_same_text_reaches_the_bank(memory, pins, server):
    pins.pin_object(decision(valid_from="2024-01-01"))
    memory.sync()
    pins.pin_object(decision(text="Other", valid_from="2024-06-01"))
    pins.pin_object(decision(valid_from="2025-01-01"))
    memory.sync()
    assert only_document(server)["timestamp"] == "2025-01-01T00:00:00Z"


def test_year_one_is_sent_as_no_date(memory, pins, server):
    pins.pin_object(decision(valid_from="0001-01-01"))
    memory.sync()
    assert only_document(server)["timestamp"] == "unset"


def test_hindsights_ids_are_kept_apart_from_the_ledger(memory, pins, server):
    pinned = pins.pin_object(decision())
    memory.sync()
    receipt = memory.receipt(DRAFTS)
    assert receipt.version_iri == pinned.iri
    assert [receipt.operation_id] == list(server.operations)
    assert list(receipt.memory_ids) == server.documents[receipt.document_id]["memory_ids"]
    assert pins.history(DRAFTS) == [pinned]


def test_large_sync_goes_in_bounded_batches(memory, pins, server):
    pins.pin_graph(decision(f"d{n}", "x" * (150_000 if n < 3 else 1)) for n in range(120))
    assert counts(memory.sync()) == (120, 0, 0)
    batches = [request.json["items"] for request in server.asked(RETAIN)]
    assert max(map(len, batches)) <= 50
    assert max(sum(len(item["content"]) for item in batch) for batch in batches) <= 200_000

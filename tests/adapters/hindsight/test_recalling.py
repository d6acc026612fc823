"""Recalled memories are held against the ledger."""

import pytest

import ontopin
from ontopin import hindsight
from ontopin.adapters.demo.knowledge_drop import knowledge_drop
from support import person, report
from support.agent_memory import DRAFTS, statuses
from support.hindsight_server import decision


def test_recall_is_scoped_to_the_item_and_leads_back_to_elements(memory, pins):
    drop = knowledge_drop(pins, "One.\n\nTwo.")
    pins.pin_object(decision())
    memory.sync()
    found = memory.recall("numbers", about=drop.source).memories
    assert {(m.text, pins.get(*m.elements).properties["text"], m.status) for m in found} == {
        ("One.", "One.", "current"),
        ("Two.", "Two.", "current"),
    }


def test_recall_about_a_chunk_leaves_out_the_rest_of_its_source(memory, pins):
    knowledge_drop(pins, "One.\n\nTwo.")
    memory.sync()
    chunk = next(pins.snapshot("KnowledgeChunk"))
    assert statuses(memory, about=chunk.ontology_iri) == [(chunk.properties["text"], "current")]


def test_recall_with_no_item_covers_only_what_was_synced(memory, pins):
    foreign = hindsight.RetainItem(content="Another's", document_id="x", tags=["theirs"])
    memory.client.retain([foreign])
    with pytest.raises(ontopin.NotFoundError, match="hindsight sync"):
        memory.recall("drafts")
    pins.pin_object(decision(text="Ours"))
    memory.sync()
    assert statuses(memory) == [("Ours", "current")]
    assert statuses(memory, tags="theirs") == [("Another's", "unpinned")]


def test_recall_from_a_missing_bank_says_to_sync(memory, pins):
    pins.pin_object(decision())
    with pytest.raises(ontopin.NotFoundError, match="sync first"):
        memory.recall("drafts", about=DRAFTS)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda pins: pins.pin_object(decision(text="New")), "superseded"),
        (lambda pins: pins.end(DRAFTS, "2025-01-01"), "ended"),
        (lambda pins: pins.retract(DRAFTS), "retracted"),
    ],
)
def test_overtaken_memory_is_dropped_or_marked(memory, pins, change, status):
    pins.pin_object(decision(text="Old"))
    memory.sync()
    change(pins)
    assert memory.recall("drafts", about=DRAFTS) == hindsight.RecallResult(memories=(), dropped=1)
    assert statuses(memory, about=DRAFTS) == [("Old", status)]


def test_limit_counts_what_is_left_after_dropping(memory, pins, server):
    pins.pin_graph(decision(name, name) for name in "abcd")
    memory.sync()
    first, *others = (document["content"] for document in server.documents.values())
    pins.retract(f"DecisionRecord/{first}")
    assert [m.text for m in memory.recall("drafts", limit=2).memories] == others[:2]


@pytest.mark.parametrize("limit", [0, 101])
def test_limit_is_bounded(memory, limit):
    with pytest.raises(ontopin.InputError, match="1 to 100"):
        memory.recall("drafts", tags="a", limit=limit)


def test_occurrence_is_picked_out_of_a_series_by_metadata(configured, memory_store):
    drafts = report("r1", title="Q1"), report("r2", title="Q2", size=4)
    memory_store.pin_graph([person(), *drafts])
    rule = {"text": "title", "about": "owner", "metadata": ["size"]}
    memory = configured(memory_store, types={"Report": rule})
    memory.sync()
    assert len(statuses(memory, about="Person/dana")) == 2
    assert statuses(memory, about="Person/dana", where={"size": "4"}) == [("Q2", "current")]


def test_observation_is_as_good_as_the_worst_of_its_sources(memory, pins, server):
    iris = [pins.pin_object(decision(name, name)).ontology_iri for name in "ab"]
    memory.sync()
    a, b = (memory.receipt(iri).memory_ids[0] for iri in iris)
    for name, sources in {"of a": [a], "of both": [a, b], "cut off": [a, "?"], "bare": []}.items():
        observed = {"id": name, "text": name, "type": "observation", "source_fact_ids": sources}
        server.observations.append(observed | {"tags": ["seen"], "metadata": {}})
    pins.retract(iris[1])
    found = memory.recall("drafts", tags="seen", stale=True).memories
    assert [(m.text, m.status, list(m.elements), m.metadata.get("uid")) for m in found] == [
        ("of a", "current", iris[:1], "a"),
        ("of both", "retracted", iris, None),
        ("cut off", "unknown", iris[:1], None),
        ("bare", "unknown", [], None),
    ]

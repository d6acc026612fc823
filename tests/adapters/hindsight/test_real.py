"""Against a real Hindsight: `bash .ci/hindsight pytest -m hindsight`. Each test has a new bank."""

import os
from uuid import uuid4

import pytest

import ontopin
from ontopin import hindsight
from ontopin.adapters.demo.knowledge_drop import knowledge_drop
from support.hindsight_server import decision

pytestmark = pytest.mark.hindsight


@pytest.fixture
def client(monkeypatch):
    if not os.environ.get("HINDSIGHT_URL"):
        pytest.fail("There is no server. Run: bash .ci/hindsight uv run pytest -m hindsight")
    monkeypatch.setenv("HINDSIGHT_BANK", f"{os.environ['HINDSIGHT_BANK']}-{uuid4().hex[:8]}")
    with hindsight.Client.from_environment(on_warning=pytest.fail) as made:
        yield made


def test_event_retained_twice_is_one_document_with_the_new_text(client):
    name, tag = hindsight.document_id("evt_demo"), hindsight.item_tag("personal", "demo-uid")
    for text in "Chose an outline first.", "Chose a rough draft first.":
        client.retain([hindsight.RetainItem(content=text, document_id=name, tags=[tag])])
    assert client.count_documents() == 1
    assert client.document(name).original_text == "Chose a rough draft first."
    (fact,) = client.recall("What was chosen first?", [tag]).results
    assert (fact.text, [fact.id]) == ("Chose a rough draft first.", client.memory_ids(name))


def test_knowledge_drop_is_synced_and_recalled(
    client, cli, outside_database, tmp_path, monkeypatch
):
    cli("init", tmp_path)
    monkeypatch.chdir(tmp_path)
    with ontopin.open() as store:
        source = knowledge_drop(store).source
        knowledge_drop(store, "Drafts of contracts are kept for ten years, then deleted.")
        chunks = list(store.snapshot("KnowledgeChunk"))
    assert cli.json("hindsight", "sync")["sent"] == client.count_documents() == len(chunks)
    assert cli.json("hindsight", "sync")["sent"] == 0

    def recall(*options):
        question = "How many days are drafts kept before they are deleted?"
        return cli.lines("hindsight", "recall", question, "--about", source, *options)

    (answer,) = (chunk for chunk in chunks if "90 days" in chunk.properties["text"])
    found = recall()
    assert (found[0]["elements"], found[0]["status"]) == ([answer.ontology_iri], "current")
    assert not any("contracts" in memory["text"] for memory in found)

    cli("retract", answer.ontology_iri, "--no-strict")
    assert recall("--stale")[0]["status"] == "retracted"
    assert cli.json("hindsight", "sync")["deleted"] == 1
    assert not any("90 days" in memory["text"] for memory in recall("--stale"))


def test_new_version_leaves_every_memory_of_a_long_text_current(client, tmp_path):
    store = ontopin.PinStore()
    memory = hindsight.AgentMemory(store, client, tmp_path)
    unchanged = "Drafts are kept in the archive. " * 200
    for ending in "Delete them in May.", "Delete them in June.":
        store.pin_object(decision(text=unchanged, rationale=ending))
        memory.sync()
    found = memory.recall("When are drafts in the archive deleted?", stale=True).memories
    assert len(found) > 1
    assert {each.status for each in found} == {"current"}
    assert not any("May" in each.text for each in found)


def test_changed_context_reaches_memories_whose_text_is_the_same(client, tmp_path):
    store = ontopin.PinStore()
    store.pin_object(decision())
    for context in "Rule", "Policy":
        config = {"types": {"DecisionRecord": {"text": "decision", "context": context}}}
        hindsight.AgentMemory(store, client, tmp_path, config).sync()
    (fact,) = client.recall("drafts", [hindsight.item_tag("decision-record", "drafts")]).results
    assert fact.context == "Policy"


def test_finished_operation_counts_its_extraction_errors(client):
    item = hindsight.RetainItem(content="Chose an outline.", document_id="d", tags=["t"])
    operation = client.wait(client.retain_async([item]))
    assert (operation.status, operation.extraction_errors_count) == ("completed", 0)


def test_wrong_token_is_turned_down(client, tmp_path):
    (tmp_path / "token").write_text("not-the-token")
    with (
        hindsight.Client(client.url, client.bank, tmp_path / "token") as stranger,
        pytest.raises(hindsight.UnauthorizedError),
    ):
        stranger.check()

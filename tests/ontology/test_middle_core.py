"""The bundled model, its lifecycles, and the knowledge-drop scenario."""

import pytest

import ontopin
from ontopin.adapters.demo.knowledge_drop import chunks, knowledge_drop
from support import refusal

OBJECT_TYPES = {
    "knowledge-source": "SemanticAsset",
    "knowledge-chunk": "SemanticAsset",
    "knowledge-graph-snapshot": "SemanticAsset",
    "capability-exercise": "CapabilityObservation",
    "evidence-pack": "EvidenceBundle",
    "work-packet": "ActorIntent",
    "decision-record": "GovernedDecision",
    "scenario-template": "ScenarioContract",
    "tool-offering": "ToolCandidate",
}


@pytest.fixture
def store():
    return ontopin.PinStore()


def source(state=None, **more):
    return {
        "type": "knowledge-source",
        "id": "s",
        "state": state,
        "properties": {"title": "S"},
        **more,
    }


def transition(**properties):
    return {"type": "StateTransition", "properties": {"subject": "KnowledgeSource/s", **properties}}


def test_each_object_type_is_under_its_kind(store):
    concepts = store.catalog.concepts
    annotated = {
        c.object_type: concepts[c.parents[0]]
        for c in concepts.values()
        if c.object_type and not c.built_in
    }
    assert {object_type: kind.name for object_type, kind in annotated.items()} == OBJECT_TYPES
    assert {(kind.stereotype, concepts[kind.parents[0]].name) for kind in annotated.values()} == {
        ("Kind", "BusinessObjectKind")
    }


def test_a_new_element_starts_in_the_initial_state(store):
    pinned = store.pin_object(source())
    assert (pinned.ontology_iri, pinned.state) == (
        "urn:agentarmy:mc:SemanticAsset/knowledge-source/s",
        "landed",
    )


@pytest.mark.parametrize(
    "path", [("ingesting", "indexed", "searchable", "archived"), ("ingesting", "failed")]
)
def test_declared_transitions_are_taken(store, path):
    for state in None, *path:
        store.pin_object(source(state))
    assert [stretch.state for stretch in store.timeline("knowledge-source/s")] == ["landed", *path]


def test_an_undeclared_state_is_refused(store):
    assert 'has no state "indexd". Did you mean "indexed"?' in refusal(store, source("indexd"))


def test_an_undeclared_transition_is_refused(store):
    store.pin_object(source())
    assert 'from "landed" to "searchable"' in refusal(store, source("searchable"))


def test_every_undeclared_transition_is_listed(store):
    states = enumerate(["ingesting", "landed", "ingesting", "landed"])
    refused = refusal(store, *(source(state, valid_from=f"202{n}-01-01") for n, state in states))
    assert [line.partition(":")[0] for line in refused.splitlines()] == ["record 2", "record 4"]


def test_a_backfill_must_fit_the_state_after_it(store):
    store.pin_object(source("searchable", valid_from="2024-01-01"))
    assert 'from "landed" to "searchable"' in refusal(
        store, source("landed", valid_from="2023-01-01")
    )


def test_a_transition_is_an_event_named_after_its_subject_and_trigger(store):
    store.pin_object(source())
    once = store.pin_object(transition(trigger="ingest"))
    again = store.pin_object(transition(trigger="ingest") | {"id": "2"})
    assert (once.ontology_iri, once.kind) == (
        "urn:agentarmy:mc:event:knowledge-source/s/ingest",
        "perdurant",
    )
    assert again.ontology_iri == f"{once.ontology_iri}/2"


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"trigger": "ingst"}, 'Did you mean "ingest"?'),
        ({"trigger": "ingest", "to_state": "indexed"}, "goes only from landed to ingesting"),
        (
            {"trigger": "ingest", "subject": "KnowledgeSource/none"},
            "neither pinned nor in this run",
        ),
        ({"trigger": "ingest", "subject": None}, 'needs a "subject"'),
    ],
)
def test_an_undeclared_transition_event_is_refused(store, properties, message):
    assert message in refusal(store, source(), transition(**properties))


def test_knowledge_drop_pins_its_graph_once(new_backend, clock):
    with ontopin.PinStore(backend=new_backend(), clock=clock) as store:
        drop = knowledge_drop(
            store, "Rules\n\ngit branch -d\n\ngit branch -D\n\nRules\n", agent="job"
        )
        relator = store.get(drop.relator)
        passages = [
            store.get(role.participant) for role in relator.roles if role.role_name == "chunks"
        ]
        assert [chunk.properties["text"] for chunk in passages] == [
            "Rules",
            "git branch -d",
            "git branch -D",
            "Rules",
        ]
        assert {role.role_name for role in relator.roles} == {
            "source",
            "chunks",
            "exercise",
            "evidence",
        }
        assert (relator.kind, relator.provenance.agent) == ("relator", "job")
        assert [v.state for v in store.history(drop.source)] == [
            "landed",
            "ingesting",
            "indexed",
            "searchable",
        ]
        assert passages[0].derived_from == (store.get(drop.source).iri,)
        assert store.get(store.get(drop.evidence).properties["proves"]).state == "passed"
        assert len(list(store.snapshot("gufo:Event"))) == 7

        clock.advance(days=1)
        again = knowledge_drop(store, "Rules\n\ngit branch -d\n\ngit branch -D\n\nRules\n")
        assert (again.result.commit, again.relator) == (None, drop.relator)


def test_chunks_keep_their_indentation_and_all_of_a_long_paragraph():
    assert chunks("  a\n b\r\n\r\n\r\n" + "x" * 2_001) == ["  a\n b", "x" * 2_000, "x"]

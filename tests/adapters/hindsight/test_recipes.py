"""The `[hindsight]` table decides what is sent."""

import pytest

import ontopin
from ontopin import hindsight
from support import catalog_from, employment, organization, person
from support.agent_memory import DRAFTS, counts, only_document, statuses
from support.hindsight_server import decision


def test_changed_types_add_and_remove_documents(configured, pins, server):
    pins.pin_graph([decision(), {"type": "WorkPacket", "id": "w", "properties": {"goal": "Ship"}}])
    configured().sync()
    assert counts(configured(types={"WorkPacket": {"text": "goal"}}).sync()) == (1, 1, 0)
    assert server.texts() == ["Ship"]


def test_changed_configuration_resends_only_what_it_changes(configured, pins):
    pins.pin_graph([decision("a"), decision("b", rationale="Because.")])
    configured().sync()
    assert counts(configured(types={"DecisionRecord": {"text": "decision"}}).sync()) == (1, 0, 0)


def test_changed_prefix_leaves_no_old_document(configured, pins, server):
    pinned = pins.pin_object(decision())
    configured().sync()
    configured(prefix="work").sync()
    assert list(server.documents) == [f"work-event:{pinned.identity_hash}"]
    assert statuses(configured(prefix="work"), about=DRAFTS)[0][1] == "current"


def test_changed_context_reaches_the_bank_though_the_text_is_the_same(configured, pins, server):
    pins.pin_object(decision())
    configured().sync()
    configured(types={"DecisionRecord": {"text": "decision", "context": "Policy"}}).sync()
    assert only_document(server)["context"] == "Policy"


def test_most_specific_type_gives_the_rule(configured, pins, server):
    pins.pin_object(decision())
    pins.pin_object({"type": "WorkPacket", "id": "w", "properties": {"goal": "G", "title": "T"}})
    types = {"BusinessObjectKind": {"text": "title"}, "DecisionRecord": {"text": "decision"}}
    configured(types=types).sync()
    assert server.texts() == ["Keep drafts for 30 days", "T"]


def test_element_that_leaves_a_configured_role_loses_its_document(configured, memory_store, server):
    memory = configured(memory_store, types={"Employee": {"text": "name"}})
    memory_store.pin_object(person(type="Employee"))
    assert counts(memory.sync()) == (1, 0, 0)
    memory_store.pin_object(person())
    assert counts(memory.sync()) == (0, 1, 0)


def test_relator_may_be_about_a_participant(configured, memory_store, server):
    memory_store.pin_graph([person(), organization(), employment(salary="52000.5")])
    configured(memory_store, types={"Employment": {"text": "salary", "about": "employee"}}).sync()
    assert only_document(server)["tags"] == [hindsight.item_tag("person", "dana")]


def test_context_about_no_item_has_no_uid(configured, pins, server):
    pinned = pins.pin_object(decision())
    configured(types={"DecisionRecord": {"text": "decision", "about": False}}).sync()
    document = only_document(server)
    assert document["tags"] == ["life-context"]
    assert document["metadata"].keys() == {"source_event_id", "version_iri", "content_hash"}
    assert document["metadata"]["source_event_id"] == pinned.identity_hash


def test_context_joins_its_item_once_that_is_pinned(configured, server):
    store = ontopin.PinStore(
        catalog_from("""
        :Note a owl:Class, gufo:Kind ; rdfs:subClassOf gufo:Object .
        :on a owl:ObjectProperty . :body a owl:DatatypeProperty .
        """)
    )
    memory = configured(store, types={"Note": {"text": "body", "about": "on"}})
    body = {"@value": "Bonjour", "@language": "fr"}
    store.pin_object({"type": "Note", "id": "n", "properties": {"body": body, "on": "urn:x:far"}})
    memory.sync()
    assert (server.texts(), only_document(server)["tags"]) == (["Bonjour"], ["life-context"])
    store.pin_object({"type": "Note", "@id": "urn:x:far"})
    memory.sync()
    assert only_document(server)["tags"] == [hindsight.item_tag("note", "urn:x:far")]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "say what to send"),
        ({"prefx": "a"}, 'Did you mean "prefix"'),
        ({"prefix": "a/b"}, "prefix must be"),
        ({"types": ["Report"]}, r"\[hindsight\]: types must be a table"),
        ({"types": {"Reprot": {"text": "title"}}}, 'Did you mean "Report"'),
        ({"types": {"Report": {}}}, "text is missing"),
        ({"types": {"Report": {"text": "titel"}}}, r'types.Report\]: .* Did you mean "title"'),
        ({"types": {"Report": {"text": [1]}}}, "list of property names"),
        ({"types": {"Report": {"text": "owner"}}}, "links, not text"),
        ({"types": {"Report": {"text": "title", "about": "code"}}}, "not a link"),
        ({"types": {"Report": {"text": "title", "about": ["owner"]}}}, "one property"),
        ({"types": {"Report": {"text": "title"}, "report": {"text": "code"}}}, "two names"),
    ],
)
def test_bad_configuration_says_where_and_what(configured, memory_store, config, message):
    with pytest.raises(ontopin.ModelError, match=f"ontopin.toml: .*{message}"):
        configured(memory_store, **config)

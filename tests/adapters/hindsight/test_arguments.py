"""Every public function of `ontopin.hindsight` honours or refuses each argument."""

import inspect
from uuid import uuid4

import pytest

import ontopin
from ontopin import hindsight
from support import STAFF
from support.agent_memory import DRAFTS

ITEM = hindsight.RetainItem(content="Text", document_id="d", tags=["t"])


@pytest.fixture
def calls(memory, tmp_path):
    """Each function that takes arguments, with sound values for those that it requires."""
    sound = {
        "url": memory.client.url,
        "bank": "test",
        "store": memory.store,
        "client": memory.client,
        "state_folder": tmp_path,
        "query": "drafts",
        "reference": DRAFTS,
        "items": [ITEM],
        "tags": ["t"],
        **dict.fromkeys(["operation_id", "document_id", "event_id", "collection_id", "uid"], "x"),
    }
    functions = [hindsight.Client, hindsight.AgentMemory, hindsight.open]
    functions += hindsight.document_id, hindsight.item_tag, hindsight.context_tag
    for owner in memory, memory.client:
        methods = inspect.getmembers(owner, inspect.ismethod)
        functions += (method for name, method in methods if not name.startswith("_"))
    return [
        (function, parameters, {n: sound[n] for n, p in parameters.items() if p.default is p.empty})
        for function in functions
        if (parameters := inspect.signature(function).parameters)
    ]


def test_a_value_of_the_wrong_kind_is_refused_by_name(calls, server):
    for function, parameters, required in calls:
        for name in parameters:
            with pytest.raises(ontopin.InputError, match=f"^{name} cannot be"):
                function(**required | {name: object()})
    assert server.requests == []


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda memory: memory.sync(ful=True), 'Did you mean "full"'),
        (lambda memory: memory.sync(full="no"), "True or False"),
        (lambda memory: memory.sync(timeout=-1), "0 or more"),
        (lambda memory: memory.recall("x", where={"size": 3}), "a dict of texts"),
        (lambda memory: memory.recall("x", about=[7]), "about cannot hold"),
        (lambda memory: memory.recall("x", tags=iter([None])), "tags cannot hold"),
        (lambda memory: memory.client.retain(ITEM), "a list of hindsight.RetainItem"),
        (lambda _: ontopin.load_catalog([STAFF / "staff.ttl"]), "files cannot be"),
        (lambda _: ontopin.load_catalog(STAFF / "staff.ttl", namespace=7), "namespace cannot be"),
        (lambda _: ontopin.load_catalog(STAFF / "staff.ttl", namspace="urn:x"), "Did you mean"),
    ],
)
def test_the_refusal_says_what_to_give(memory, call, said):
    with pytest.raises(ontopin.InputError, match=said) as refused:
        call(memory)
    assert refused.value.code == "bad-argument"


def test_an_operation_may_be_named_by_its_uuid(memory):
    operation_id = uuid4()
    memory.client.retain_async([ITEM], operation_id)
    assert memory.client.wait(operation_id).status == "completed"

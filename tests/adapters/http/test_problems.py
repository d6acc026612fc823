"""Every refusal has a code and a hint, and no answer comes from a history that is gone."""

import pytest

import ontopin
from ontopin.adapters.memory.backend import MemoryBackend
from support import person, staff_catalog
from support.replaceable import Replaceable
from support.serving import DANA


@pytest.mark.parametrize(
    ("path", "headers", "code", "hint"),
    [
        ("/pins?type=Persn", {}, "unknown-type", 'Did you mean "Person"?'),
        ("/pins?vaild_at=2024-01-01", {}, "bad-parameter", "/openapi.json describes"),
        ("/pins?valid_at=soon", {}, "bad-time", "Write 2024-03-01"),
        ("/pins", {"Sec-Fetch-Site": "cross-site"}, "forbidden", "Send the request from"),
    ],
)
def test_a_problem_has_a_code_and_a_hint(serve, memory_store, path, headers, code, hint):
    problem = serve(memory_store).get(path, headers=headers).json()
    assert problem["code"] == code
    assert problem["hint"].startswith(hint)
    assert problem["detail"].endswith(problem["hint"])


def test_so_has_each_fault_of_a_record(serve, memory_store):
    misspelt = person() | {"type": "Persn"}
    problem = serve(memory_store).post("/pins", json=[misspelt]).json()
    (fault,) = problem["faults"]
    assert (problem["code"], fault["code"]) == ("refused", "unknown-type")
    assert fault["hint"] == 'Did you mean "Person"?'


@pytest.mark.parametrize(
    "path",
    [
        "/pins",
        f"/pins/{DANA}",
        f"/pins/{DANA}/history",
        f"/pins/{DANA}/timeline",
        f"/pins/{DANA}/lineage",
        "/commits",
        "/commits/1/changes",
        "/diff?from=0&to=1",
        "/sparql?query=SELECT ?name { ?who :name ?name }",
        "/explore/commits",
        "/explore/elements",
        f"/explore/elements/{DANA}",
    ],
)
def test_a_running_service_notices_another_history(serve, clock, path):
    def backend_of(word):
        backend = MemoryBackend()
        store = ontopin.PinStore(staff_catalog(), backend=backend, clock=clock)
        store.pin_object(person(name=word), agent=word)
        return backend

    backend = Replaceable(backend_of("discarded"))
    with ontopin.PinStore(staff_catalog(), backend=backend, clock=clock) as store:
        api = serve(store)
        assert "discarded" in api.get(path).text
        backend.current = backend_of("restored")
        text = api.get(path).text
    assert ("restored" in text, "discarded" in text) == (True, False)

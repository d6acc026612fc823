"""Conformance over HTTP: `validate`, `strict` and `cascade`."""

import pytest
import rdflib
from rdflib import SH

from support import employment, organization, person


@pytest.fixture
def client(memory_store, serve):
    memory_store.pin_graph([person(), organization(), employment(id="job")])
    return serve(memory_store)


@pytest.fixture
def retract_dana(memory_store, client):
    address = f"/pins/{memory_store.get('Person/dana').identity_hash}/retract"
    return lambda **parameters: client.post(address, params=parameters)


def test_strict_refuses_and_cascade_mends(client, retract_dana):
    assert retract_dana().status_code == retract_dana(strict=True).status_code == 422
    answer = retract_dana(strict=True, cascade=True).json()
    assert [dependent["name"] for dependent in answer["dependents"]] == ["employment/job"]
    assert client.get("/validate").json() == []


def test_violations_come_in_pages_or_as_a_report(client, retract_dana):
    retract_dana(strict=False)
    first = client.get("/validate?limit=1")
    second = client.get(first.links["next"]["url"])
    assert [v["rule"] for v in first.json() + second.json()] == ["dependence", "shape"]
    report = rdflib.Graph().parse(data=client.get("/validate/report").text)
    assert len(list(report.objects(None, SH.result))) == 2

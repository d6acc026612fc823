"""What tests share: the example models, a clock that they control, and small records."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
STAFF = ROOT / "examples" / "staff"
NAMESPACE = "urn:test"
PREFIXES = """
@prefix : <https://example.org/test#> .
@prefix gufo: <http://purl.org/nemo/gufo#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix pin: <urn:ontopin:vocabulary#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")


class Clock:
    """Stands still until it is moved."""

    def __init__(self):
        self.now = datetime(2026, 1, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)


@cache
def staff_catalog():
    return ontopin.load_catalog(
        STAFF / "staff.ttl", STAFF / "staff.shapes.ttl", namespace=NAMESPACE
    )


@cache
def catalog_from(turtle):
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.ttl")
        path.write_text(PREFIXES + turtle, encoding="utf-8")
        return ontopin.load_catalog(path, namespace=NAMESPACE)


def day(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def person(id="dana", name="Dana", **more):
    return {"type": "Person", "id": id, "properties": {"name": name}, **more}


def organization(id="globex", name="Globex", **more):
    return {"type": "Organization", "id": id, "properties": {"name": name}, **more}


def employment(employee="dana", employer="globex", salary=None, **more):
    roles = {"employee": employee, "employer": employer}
    return {"type": "Employment", "roles": roles, "properties": {"salary": salary}, **more}


def report(id="r1", **changes):
    properties = {
        "title": "First quarter",
        "code": "REP-000001",
        "status": "draft",
        "size": 3,
        "score": "1.5",
        "created": "2024-01-01T00:00:00Z",
        "public": True,
        "owner": "dana",
    }
    return {"type": "Report", "id": id, "properties": properties | changes}


def refusal(store, *records, **options):
    """The message with which the records are refused. Nothing may be stored."""
    before = list(store.log())
    with pytest.raises(ontopin.RefusedError) as refused:
        store.pin_graph(records, **options)
    assert list(store.log()) == before
    return str(refused.value)


def live_graph(store):
    """Each live vertex, with the edges that leave it."""
    inspector = store._backend.inspector()
    return list(inspector.vertices(dict.fromkeys(inspector.vertex_iris(), ())).values())


def empty_database(endpoint):
    backend = ArcadeBackend(endpoint)
    backend.graph.clear(backend.graph.position())
    backend.client.command(
        "sqlscript",
        """DELETE FROM PinLedgerEntry; DELETE FROM PinLedgerMark;
        DELETE FROM ProvenanceVertex; DELETE FROM PinCatalog;
        UPDATE PinLiveGraph SET commit_number = 0;
        UPDATE PinRun SET published = 0, erasing_after = null, token = null;
        UPDATE PinLease SET token = null, next_token = null""",
    )
    backend.close()


def files_with(folder, *texts):
    """The names of the files, at any depth, that hold any of these texts."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return sorted(
        path.name for path in files if any(text.encode() in path.read_bytes() for text in texts)
    )


def ontopin_process(*arguments, **options):
    """The real command in a process of its own. The `cli` fixture is far quicker."""
    command = [sys.executable, "-m", "ontopin", *map(os.fspath, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

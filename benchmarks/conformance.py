"""What conformance costs, on a local ArcadeDB: python benchmarks/conformance.py [RECORDS]"""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ontopin
from ontopin.adapters.project.scaffold import create_project

sys.path.insert(0, str(Path(__file__).with_name("store")))
from workload import ONTOLOGY, REVIEWS, SHAPES, Record, expect, mixed, people

PREFIXES = """
@prefix : <https://example.org/staff#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
"""
UNIQUE = {
    "sh:sparql": """:Unique sh:targetClass :Person ; sh:sparql [ sh:select
        "SELECT $this { $this :name ?n . ?other a :Person ; :name ?n FILTER (?other != $this) }" ] .
    """,
    "inverse-functional": ":name a owl:InverseFunctionalProperty .",
}
AT_LEAST_ONE = """:Employer rdfs:subClassOf
    [ owl:onProperty [ owl:inverseOf :employer ] ; owl:someValuesFrom :Employment ] ."""
AT_MOST = """:Employer rdfs:subClassOf
    [ owl:onProperty [ owl:inverseOf :employer ] ; owl:maxCardinality 20000 ] ."""
HUB_SIZE = 10_000


@contextmanager
def fresh_store(axioms: str = "") -> Generator[ontopin.PinStore]:
    with TemporaryDirectory() as folder:
        more = Path(folder, "more.ttl")
        more.write_text(PREFIXES + axioms, encoding="utf-8")
        project = create_project(Path(folder, "project"), [ONTOLOGY, REVIEWS, more], [SHAPES])
        try:
            with project.open() as store:
                store.pin_graph(people())
                yield store
        finally:
            project.local_server().stop()


def timed(what: str, work: Callable[[], Any], wanted: object) -> None:
    start = time.perf_counter()
    expect(work(), wanted)
    print(f"{what:<64}{time.perf_counter() - start:8.2f} s", flush=True)


def dated_person(number: int, name: str) -> Record:
    since = date(1990, 1, 1) + timedelta(days=number)
    return {"type": "Person", "id": f"u{number}", "valid_from": since, "properties": {"name": name}}


def employment(number: int) -> Record:
    roles = {"employee": f"p{number % 100}", "employer": "hub"}
    return {"type": "Employment", "id": f"e{number}", "roles": roles}


def whole_store(size: int, strict: bool) -> None:
    records = mixed(size)
    with fresh_store() as store:
        what = f"pin {size:,} reports and reviews{', strict' if strict else ''}"
        timed(what, lambda: store.pin_graph(records, strict=strict or None).created, size)
        if not strict:
            timed("verify them", lambda: store.verify().ok, True)
            timed("validate them", lambda: list(store.validate()), [])


def uniqueness(kind: str, size: int) -> None:
    records = [dated_person(number, f"Name {number}") for number in range(size)]
    with fresh_store(UNIQUE[kind]) as store:
        what = f"pin {size:,} dated people, unique by {kind}"
        timed(what, lambda: store.pin_graph(records).created, size)
        twin = [dated_person(size, "Name 0")]
        timed(
            "  refuse a twin",
            lambda: store.pin_graph(twin, strict=True, on_reject=bool).rejected,
            1,
        )


def hub(what: str, axioms: str) -> None:
    with fresh_store(axioms) as store:
        store.pin_object({"type": "Organization", "id": "hub", "properties": {"name": "Hub"}})
        store.pin_graph(map(employment, range(HUB_SIZE)))
        timed(
            f"add a relator to a participant of {HUB_SIZE:,}, {what}",
            lambda: store.pin_graph([employment(HUB_SIZE)], strict=True).created,
            1,
        )


if __name__ == "__main__":
    for is_strict in False, True:
        whole_store(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000, is_strict)
    for name in UNIQUE:
        for count in 1_000, 10_000:
            uniqueness(name, count)
    hub("with a minimum", AT_LEAST_ONE)
    hub("with a maximum", AT_MOST)

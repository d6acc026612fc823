"""The same work in Fluree's embedded engine, and in rdflib, pySHACL and prov glued together."""

import os
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import fluree
import pyshacl
import rdflib
from prov.model import ProvDocument

from workload import (
    REVIEWS,
    SHAPES,
    Figures,
    bytes_in,
    changed,
    expect,
    mixed,
    people,
    report,
    sampled,
    turtle_batches,
)

_STAFF = "https://example.org/staff#"
_PREFIXES = f"PREFIX : <{_STAFF}> PREFIX prov: <http://www.w3.org/ns/prov#> "
_TURN_ON_SHACL = """PREFIX f: <https://ns.flur.ee/db#>
INSERT DATA { GRAPH <urn:fluree:staff:main#config> {
    <urn:config> a f:LedgerConfig ; f:shaclDefaults <urn:shacl> .
    <urn:shacl> f:shaclEnabled true } }"""


@contextmanager
def _fresh_ledger(*classes: str) -> Generator[tuple[Path, Any]]:
    """With the shapes of only these classes: each further shape or axiom slows Fluree's writes."""
    model = rdflib.Graph().parse(SHAPES).parse(REVIEWS)
    shapes = [model.cbd(rdflib.URIRef(f"{_STAFF}{name}Shape")).serialize() for name in classes]
    with TemporaryDirectory() as folder, fluree.connect(folder) as connection:
        ledger = connection.create("staff")
        owners = "".join(f"<{_STAFF}{person['id']}> a <{_STAFF}Person> . " for person in people())
        ledger.insert(owners + "\n".join(shapes), format="turtle")
        ledger.update(_TURN_ON_SHACL)
        yield Path(folder), ledger
        try:
            ledger.insert(turtle_batches([report(-1, "unknown")], "bad")[0], format="turtle")
        except fluree.ShaclViolationError:
            return
        raise SystemExit("Fluree took an invalid report, so its SHACL was off")


def run_fluree(size: int) -> Figures:
    figures = Figures()
    drafts = turtle_batches([report(n) for n in range(size)], "create")
    changes = turtle_batches([report(n, "active") for n in changed(size)], "change")
    with _fresh_ledger("Report") as (folder, ledger):
        with figures.timing("record", size):
            recorded = [ledger.insert(text, format="turtle").t for text in drafts][-1]
        with figures.timing("change", len(changed(size))):
            for text in changes:
                ledger.upsert(text, format="turtle")
        # Fluree indexes in the background. It gets to finish, off the clock.
        ledger.index()
        expect(_statuses(ledger)["active"], len(changed(size)))

        past = ledger.at(t=recorded)
        with figures.timing("past graph"):
            expect(_statuses(past), {"draft": size})
        with figures.timing("past element", len(sampled(size))):
            for number in sampled(size):
                rows = past.select(f"{_PREFIXES} SELECT ?p ?o {{ :d{number} ?p ?o }}")
                expect("draft" in [row["o"] for row in rows], True)
        figures.disk = bytes_in(folder)

    batches = turtle_batches(mixed(size), "mixed")
    with _fresh_ledger("Report", "Review") as (_, ledger):
        with figures.timing("mixed", size):
            for text in batches:
                ledger.insert(text, format="turtle")
        expect(len(ledger.select(f"{_PREFIXES} SELECT ?review {{ ?review a :Review }}")), size // 5)
    return figures


def _statuses(view: Any) -> Counter[str]:
    pattern = "?report :status ?status ; prov:wasGeneratedBy/prov:wasAssociatedWith ?agent"
    rows = view.select(f"{_PREFIXES} SELECT ?report ?status ?agent {{ {pattern} }}")
    return Counter(row["status"] for row in rows)


def run_glue(size: int) -> Figures:
    """Each batch is parsed, validated as one graph, described in PROV, and appended to a file."""
    figures = Figures()
    shapes = rdflib.Graph().parse(SHAPES)
    owners = rdflib.Graph().parse(data=turtle_batches(people(), "hire")[0])
    batches = turtle_batches([report(n) for n in range(size)], "create")
    count = 0
    with TemporaryFile("w") as store, figures.timing("record", size):
        for number, text in enumerate(batches):
            graph = rdflib.Graph().parse(data=text)
            expect(pyshacl.validate(graph + owners, shacl_graph=shapes)[0], True)
            provenance = ProvDocument()
            provenance.add_namespace("staff", _STAFF)
            activity, agent = (
                provenance.activity(f"staff:run{number}"),
                provenance.agent("staff:loader"),
            )
            for subject in graph.subjects(rdflib.RDF.type, rdflib.URIRef(f"{_STAFF}Report")):
                entity = provenance.entity(f"staff:{str(subject).removeprefix(_STAFF)}")
                entity.wasGeneratedBy(activity).wasAttributedTo(agent)
                count += 1
            store.write(graph.serialize(format="nt") + provenance.serialize(format="json"))
            store.flush()
            os.fsync(store.fileno())
    expect(count, size)
    return figures

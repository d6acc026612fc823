"""The same work in Fluree's embedded engine, at its best.

Once Fluree has an index, each commit that it validates costs more than the last. So it writes with
indexing off, and builds its index afterwards.
"""

import json
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fluree
import rdflib

from figures import Figures, Measure
from measuring import bytes_in, run
from workload import (
    NAMESPACE,
    SHAPES,
    STATE_QUERY,
    Record,
    changed,
    expect,
    people,
    report,
    sampled,
    state_answer,
)

_BATCH = 1_000
_POINT_READS = 50
_LEDGER = "staff"
_PREFIXES = f"""PREFIX : <{NAMESPACE}>
PREFIX prov: <http://www.w3.org/ns/prov#>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
"""
_TURN_ON_SHACL = f"""PREFIX f: <https://ns.flur.ee/db#>
INSERT DATA {{ GRAPH <urn:fluree:{_LEDGER}:main#config> {{
    <urn:config> a f:LedgerConfig ; f:shaclDefaults <urn:shacl> .
    <urn:shacl> f:shaclEnabled true }} }}"""
_STATUSES = f"""{_PREFIXES} SELECT ?report ?status ?agent
WHERE {{ ?report :status ?status ; prov:wasGeneratedBy/prov:wasAssociatedWith ?agent }}"""


def figures(size: int) -> Figures:
    """Each step has a process of its own, so that its memory can be measured as ontopin's is."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        active = [report(number, "active") for number in changed(size)]
        _write_batches(folder / "record", [report(number) for number in range(size)])
        _write_batches(folder / "change", active)

        writing = run([sys.executable, __file__, "write"], folder)
        written = json.loads(writing.output)
        read = json.loads(
            run([sys.executable, __file__, "read", size, written["t"]], folder).output
        )

        # The index covers the changes too, so the records bear only their share of it.
        indexing = written["index"] * size / (size + len(active))
        yield Measure.RECORD, size / (written["record"] + indexing)
        yield Measure.RECORD_DEFERRED, size / written["record"]
        yield Measure.CATCH_UP, indexing
        yield Measure.CHANGE, len(active) / written["change"]
        yield Measure.WRITE_MEMORY, writing.memory
        yield Measure.FIRST_QUERY, read["query"]
        yield Measure.POINT_READ, read["point"]
        yield Measure.PAST_SNAPSHOT, read["snapshot"]
        yield Measure.DISK, bytes_in(folder / "database")


def _write() -> dict[str, float]:
    seconds = {}
    with fluree.connect("database", indexing=False) as connection:
        ledger = connection.create(_LEDGER)
        _set_up(ledger)
        start = time.perf_counter()
        for batch in sorted(Path("record").iterdir()):
            recorded = ledger.insert(batch.read_text(), format="turtle")
        seconds["record"] = time.perf_counter() - start

        start = time.perf_counter()
        for batch in sorted(Path("change").iterdir()):
            ledger.upsert(batch.read_text(), format="turtle")
        seconds["change"] = time.perf_counter() - start
    with fluree.connect("database") as connection:
        ledger = connection.ledger(_LEDGER)
        start = time.perf_counter()
        ledger.index()
        seconds["index"] = time.perf_counter() - start
    return seconds | {"t": recorded.t}


def _set_up(ledger: Any) -> None:
    """It gets only the shape of reports, since each further shape or axiom slows its writes."""
    shape = rdflib.Graph().parse(SHAPES).cbd(rdflib.URIRef(f"{NAMESPACE}ReportShape"))
    ledger.insert(_turtle(people(), ":hiring") + shape.serialize(), format="turtle")
    ledger.update(_TURN_ON_SHACL)
    try:
        ledger.insert(_turtle([report(0, "unknown")], ":mistake"), format="turtle")
    except fluree.ShaclViolationError:
        return
    raise SystemExit("Fluree took an invalid report, so its SHACL is off")


def _read(size: int, before_change: int) -> dict[str, float]:
    seconds = {}
    with fluree.connect("database") as connection:
        ledger = connection.ledger(_LEDGER)
        start = time.perf_counter()
        rows = ledger.select(STATE_QUERY)
        seconds["query"] = time.perf_counter() - start
        expect({(row["name"], row["status"]): row["reports"] for row in rows}, state_answer(size))

        past = ledger.at(t=before_change)
        start = time.perf_counter()
        statuses = Counter(row["status"] for row in past.select(_STATUSES))
        seconds["snapshot"] = time.perf_counter() - start
        expect(statuses, {"draft": size})

        times = []
        for number in sampled(size, _POINT_READS):
            start = time.perf_counter()
            rows = past.select(f"{_PREFIXES} SELECT ?p ?o {{ :d{number} ?p ?o }}")
            times.append(time.perf_counter() - start)
            values = {str(row["p"]).removeprefix(NAMESPACE): row["o"] for row in rows}
            expect((values["size"], values["status"]), (number, "draft"))
    return seconds | {"point": statistics.median(times)}


def _write_batches(folder: Path, records: Sequence[Record]) -> None:
    folder.mkdir()
    for start in range(0, len(records), _BATCH):
        text = _turtle(records[start : start + _BATCH], f":{folder.name}{start}")
        (folder / f"{start:09}.ttl").write_text(text)


def _turtle(records: Sequence[Record], activity: str) -> str:
    """Each record names the activity that generated it, and its agent."""
    lines = [_PREFIXES, f"{activity} a prov:Activity ; prov:wasAssociatedWith :loader ."]
    provenance = f"prov:wasGeneratedBy {activity} ; prov:wasAttributedTo :loader"
    for record in records:
        said = " ; ".join(_statements(record))
        lines.append(f":{record['id']} a :{record['type']} ; {said} ; {provenance} .")
    return "\n".join(lines) + "\n"


def _statements(record: Record) -> Iterator[str]:
    for name, value in record["properties"].items():
        if name == "owner":
            yield f":{name} :{value}"
        elif name == "created":
            yield f':{name} "{value}"^^xsd:dateTime'
        elif name == "score":
            yield f":{name} {value}"
        else:
            yield f":{name} {json.dumps(value)}"


if __name__ == "__main__":
    _, step, *numbers = sys.argv
    print(json.dumps(_write() if step == "write" else _read(*map(int, numbers))))

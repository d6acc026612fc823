"""The work that every contender does, and the stopwatch."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STAFF = Path(__file__).parents[2] / "examples" / "staff"
ONTOLOGY, SHAPES = STAFF / "staff.ttl", STAFF / "staff.shapes.ttl"
REVIEWS = Path(__file__).with_name("review.ttl")
BATCH = 1_000
OWNERS = 100
SAMPLE = 200

Record = dict[str, Any]


@dataclass
class Figures:
    """Seconds for each item of each measure, and the bytes on disk."""

    seconds: dict[str, float] = field(default_factory=dict)
    disk: int = 0

    @contextmanager
    def timing(self, measure: str, items: int = 1) -> Generator[None]:
        start = time.perf_counter()
        yield
        self.seconds[measure] = (time.perf_counter() - start) / items


def expect(found: object, wanted: object) -> None:
    """A figure counts only if its answer is right, even under `python -O`."""
    if found != wanted:
        raise SystemExit(f"wrong answer: {found!r}, where {wanted!r} was expected")


def changed(size: int) -> range:
    return range(0, size, 10)


def sampled(size: int) -> Sequence[int]:
    """Changed reports from all over the store."""
    return changed(size)[:: max(1, size // 10 // SAMPLE)][:SAMPLE]


def people() -> list[Record]:
    return [
        {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n}"}}
        for n in range(OWNERS)
    ]


def report(number: int, status: str = "draft") -> Record:
    properties = {
        "title": f"Report {number}",
        "code": f"DOC-{number:06}",
        "status": status,
        "size": number,
        "score": f"{number % 100}.5",
        "created": "2024-01-01T00:00:00Z",
        "public": number % 2 == 1,
        "owner": f"p{number % OWNERS}",
    }
    return {"type": "Report", "id": f"d{number}", "properties": properties}


def mixed(size: int) -> list[Record]:
    """Every fifth record is a relator of four roles, over the two reports before it."""
    return [_review(n) if n % 5 == 4 else report(n) for n in range(size)]


def _review(number: int) -> Record:
    roles = {
        "subject": f"d{number - 1}",
        "baseline": f"d{number - 2}",
        "author": f"p{number % OWNERS}",
        "reviewer": f"p{(number + 1) % OWNERS}",
    }
    return {"type": "Review", "id": f"v{number}", "roles": roles}


def turtle_batches(records: Sequence[Record], run: str) -> list[str]:
    """The same records for the RDF contenders, each with the activity that generated it."""
    starts = range(0, len(records), BATCH)
    return ["\n".join(_turtle(records[at : at + BATCH], f":{run}{at}")) for at in starts]


def _turtle(records: Sequence[Record], activity: str) -> Iterator[str]:
    yield "@prefix : <https://example.org/staff#> . @prefix prov: <http://www.w3.org/ns/prov#> ."
    yield "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> ."
    yield f"{activity} a prov:Activity ; prov:wasAssociatedWith :loader ."
    for record in records:
        values = record.get("properties") or record["roles"]
        said = "".join(f":{name} {_term(name, value, record)} ; " for name, value in values.items())
        provenance = f"prov:wasGeneratedBy {activity} ; prov:wasAttributedTo :loader"
        yield f":{record['id']} a :{record['type']} ; {said}{provenance} ."


def _term(name: str, value: object, record: Record) -> str:
    if name == "owner" or "roles" in record:
        return f":{value}"
    if name in ("size", "score", "public"):
        return str(value).lower()
    return f'"{value}"' + "^^xsd:dateTime" * (name == "created")


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

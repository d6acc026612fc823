"""The records that every contender writes, and the answers that it must give.

The release's Python imports this too, so it needs only the standard library.
"""

import json
import random
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[2]
STAFF = CHECKOUT / "examples" / "staff"
ONTOLOGY, SHAPES = STAFF / "staff.ttl", STAFF / "staff.shapes.ttl"
REVIEWS = Path(__file__).with_name("review.ttl")
NAMESPACE = "https://example.org/staff#"
OWNERS = 100

STATE_QUERY = f"""PREFIX : <{NAMESPACE}>
SELECT ?name ?status (COUNT(*) AS ?reports)
WHERE {{ ?report :status ?status ; :owner ?owner . ?owner :name ?name }}
GROUP BY ?name ?status"""
PROVENANCE_QUERY = f"""PREFIX : <{NAMESPACE}>
SELECT ?status ?agent (COUNT(*) AS ?reports)
WHERE {{ ?report :status ?status ; pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }}
GROUP BY ?status ?agent"""
SELECTIVE_QUERY = f"""PREFIX : <{NAMESPACE}>
SELECT ?size ?status ?agent
WHERE {{ %s :size ?size ; :status ?status ;
    pin:believedVersion/prov:wasAttributedTo/rdfs:label ?agent }}"""
STATUS_QUERY = f"""PREFIX : <{NAMESPACE}>
SELECT ?status (COUNT(*) AS ?reports) WHERE {{ ?report :status ?status }} GROUP BY ?status"""

Record = dict[str, Any]


def expect(found: object, wanted: object) -> None:
    """A figure counts only if its answer is right, even under `python -O`."""
    if found != wanted:
        raise SystemExit(f"wrong answer: {found!r}, where {wanted!r} was expected")


def people() -> list[Record]:
    return [
        {"type": "Person", "id": f"p{n}", "properties": {"name": f"Person {n}"}}
        for n in range(OWNERS)
    ]


def report(number: int, status: str = "draft") -> Record:
    properties = {
        "title": f"Report {number}",
        "code": f"DOC-{number % 1_000_000:06}",
        "status": status,
        "size": number,
        "score": f"{number % 100}.5",
        "created": "2024-01-01T00:00:00Z",
        "public": number % 2 == 1,
        "owner": f"p{number % OWNERS}",
    }
    return {"type": "Report", "id": f"d{number}", "properties": properties}


def changed(size: int) -> range:
    """The tenth of the reports that go from draft to active."""
    return range(0, size, 10)


def sampled(size: int, count: int, seed: int = 0) -> list[int]:
    """Changed reports from all over the store."""
    numbers = changed(size)
    return random.Random(seed).sample(numbers, min(count, len(numbers)))


def state_answer(size: int, is_changed: bool = True) -> Counter[tuple[str, str]]:
    """The answer to STATE_QUERY before or after a tenth has changed."""
    active = changed(size) if is_changed else ()
    return Counter(
        (f"Person {n % OWNERS}", "active" if n in active else "draft") for n in range(size)
    )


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


def write_lines(path: Path, records: Iterable[Record]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return path

"""The steps of `ontopin demo`: a firm's list of audits and an inspector's disagree.

Each step can be run again, and then writes nothing.
"""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ...ontology.errors import Fault, RefusedError
from ...ontology.terms import Term
from ...pinning.gate.results import FeedResult
from ...pinning.ledger.elements import PinnedElement
from ...pinning.read.blame import Blame
from ..api import PinStore
from ..sparql.results import plain
from .knowledge_drop import Drop, knowledge_drop

DECISION = "DecisionRecord/keep-drafts"
DISPUTED = "EvidencePack/fire-drill"
SOURCES = Path(__file__).with_name("sources")
"""The files of the extracts. The demo reads copies of them in its project."""
EXTRACTS = {"audits-march.csv": "2024-03-01", "audits-june.csv": "2024-06-01"}
"""The firm's own lists, each with its date."""
INSPECTION = "inspector.csv"
QUERY = "SELECT ?audit ?result { [] :title ?audit ; :summary ?result }"


class AuditResult(NamedTuple):
    audit: str
    result: str
    valid_from: datetime | None
    valid_to: datetime | None


def pin_document(store: PinStore) -> Drop:
    return knowledge_drop(store, at=datetime(2024, 3, 1, 9, tzinfo=UTC), agent="ingest-job")


def record_and_correct_decision(store: PinStore, drop: Drop) -> tuple[PinnedElement, PinnedElement]:
    """The version with the mistake, and the one that corrects it."""
    if not store.get_history(DECISION):
        for agent, days in ("minutes-bot", 30), ("auditor", 90):
            record = {
                "type": "DecisionRecord",
                "id": "keep-drafts",
                "valid_from": "2024-03-04",
                "properties": {
                    "decision": f"Keep drafts for {days} days",
                    "rests_on": drop.evidence,
                },
                "derived_from": drop.source,
            }
            store.pin_object(record, agent=agent)
    mistake, correction, *_ = store.history(DECISION)
    return mistake, correction


def load_extract(store: PinStore, file: Path) -> FeedResult:
    as_of = EXTRACTS[file.name]
    return store.sync("audits", file, type="EvidencePack", as_of=as_of, agent="audit-export")


def load_inspection(store: PinStore, file: Path) -> FeedResult:
    """The inspector has ids of its own, so its rows are matched to the audits by their titles."""
    return store.sync(
        "inspector", file, type="EvidencePack", match="title", as_of="2024-06-01", agent="mail-job"
    )


def prefer_the_inspector(store: PinStore) -> None:
    store.prefer("inspector", "audits", agent="auditor")


def disputed_results(store: PinStore) -> list[Blame]:
    return [line for line in store.blame(DISPUTED, all=True) if line.name == "summary"]


def correct_by_hand(store: PinStore) -> None:
    """Both feeds say that the backup drill passed, which is not the whole truth."""
    record = {
        "type": "EvidencePack",
        "id": "backup-drill",
        "valid_from": "2024-06-01",
        "properties": {"title": "backup-drill", "summary": "passed late"},
    }
    store.pin_object(record, agent="auditor")


def try_unfounded_decision(store: PinStore) -> tuple[Fault, ...]:
    """Why the store refuses a decision that outlasts its evidence. Nothing is stored."""
    record = {
        "type": "DecisionRecord",
        "id": "open-the-api",
        "valid_from": "2024-05-01",
        "valid_to": "2024-09-01",
        "properties": {"decision": "Open the API to partners", "rests_on": "pen-test"},
    }
    try:
        store.pin_graph([record], dry_run=True)
    except RefusedError as error:
        return error.faults
    return ()


def results_over_time(store: PinStore) -> list[AuditResult]:
    rows = store.sparql(f"{QUERY} ORDER BY ?audit", all_time=True).rows
    return [
        AuditResult(
            plain(row["audit"]),
            plain(row["result"]),
            _time(row.get("valid_from")),
            _time(row.get("valid_to")),
        )
        for row in rows
    ]


def _time(term: Term | None) -> datetime | None:
    return None if term is None else datetime.fromisoformat(plain(term))

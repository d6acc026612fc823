"""Checks what Hindsight recalled against the ledger."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias, get_args

from ...pinning.ledger.commits import Frozen
from ...pinning.ledger.entries import History
from ...pinning.ledger.identity import HASH
from ...pinning.ledger.timeline import believed, is_retracted, known_by
from ...pinning.read.ledger import Ledger, Point
from .identity import event_id_in
from .wire import Fact, Recalled

Status: TypeAlias = Literal["current", "unpinned", "unknown", "superseded", "ended", "retracted"]
"""From best to worst. A memory with several sources takes the worst of their statuses."""


class Recollection(Frozen):
    """One memory, and what the ledger now says of the elements that it came from."""

    text: str
    status: Status
    elements: tuple[str, ...]
    """The elements' IRIs. An observation may come from several."""
    memory_id: str
    type: str | None
    tags: tuple[str, ...]
    metadata: dict[str, str]
    """For an observation, what all of its sources agree on."""

    @property
    def is_stale(self) -> bool:
        return self.status not in ("current", "unpinned")


class RecallResult(Frozen):
    """The memories, best first, and how many stale ones were left out."""

    memories: tuple[Recollection, ...]
    dropped: int


class _SourceStanding(NamedTuple):
    status: Status
    metadata: dict[str, str]
    element: str | None = None
    is_erased: bool = False


def recollections(reply: Recalled, ledger: Ledger, prefix: str) -> Iterator[Recollection]:
    source_facts = reply.source_facts or {}
    event_ids = {
        fact.id: event_id_in(fact.document_id or "", prefix) or ""
        for fact in (*reply.results, *source_facts.values())
    }
    now = ledger.point()
    histories = ledger.histories(set(filter(HASH.fullmatch, event_ids.values())))
    for result in reply.results:
        facts = [source_facts.get(name) for name in result.source_fact_ids or ()] or [result]
        sources = [
            _source(fact, histories.get(event_ids[fact.id], []), now)
            if fact and fact.type != "observation"
            else _SourceStanding("unknown", {})
            for fact in facts
        ]
        if any(source.is_erased for source in sources):
            continue  # The bank keeps it until the next sync, but even `stale` must not show it.
        worst = max(sources, key=lambda source: get_args(Status).index(source.status))
        yield Recollection(
            text=result.text,
            status=worst.status,
            elements=tuple(dict.fromkeys(s.element for s in sources if s.element)),
            memory_id=result.id,
            type=result.type,
            tags=result.tags or (),
            metadata=_shared(source.metadata for source in sources),
        )


def _source(fact: Fact, history: History, now: Point) -> _SourceStanding:
    metadata = fact.metadata or {}
    if not history:
        return _SourceStanding("unknown" if "version_iri" in metadata else "unpinned", metadata)
    status: Status
    if live := believed(history, *now):
        is_live = live.entry.content_hash == metadata.get("content_hash")
        status = "current" if is_live else "superseded"
    else:
        status = "retracted" if is_retracted(known_by(history, now.known)) else "ended"
    erased = {entry.content_hash for entry in history if entry.content.payload.is_erased}
    is_erased = metadata.get("content_hash") in erased
    return _SourceStanding(status, metadata, history[-1].element.ontology_iri, is_erased)


def _shared(mappings: Iterable[dict[str, str]]) -> dict[str, str]:
    first, *others = mappings
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}

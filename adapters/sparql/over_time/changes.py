"""The quads that a query can see, as a sequence of changes in valid time."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from ....ontology.terms import Triple
from ....pinning.ledger.batching import batches
from ....pinning.ledger.entries import FUTURE, History
from ....pinning.ledger.timeline import known_by
from ....pinning.read.entailment import Entailment
from ....pinning.read.ledger import Ledger
from ..loading import engine_lines, model_lines
from ..progress import ElementCounter, OnProgress
from ..prov import Provenance
from ..sight import Parts, Sight
from ..span import FIRST_DAY, Span

_HELD_AT = "SELECT DISTINCT line FROM quad WHERE start <= :start AND :start < end"
# For each line and time: the change in how many elements state it, and the new total.
_COUNTS = """
    SELECT time, line, step, count FROM (
        SELECT time, line, SUM(step) AS step,
            SUM(SUM(step)) OVER (PARTITION BY line ORDER BY time) AS count
        FROM (SELECT start AS time, line, 1 AS step FROM quad
            UNION ALL SELECT end, line, -1 FROM quad)
        GROUP BY line, time)
    WHERE time > :start AND time < :end ORDER BY time"""


class QuadChange(NamedTuple):
    """N-Quads to take out of the store at a valid time, and then to put in."""

    time: int
    removed: str
    added: str


class QuadChanges:
    """Collects changes in a temporary SQLite database, which sorts them outside memory."""

    def __init__(self, ledger: Ledger, sight: Sight, span: Span, known: int) -> None:
        self.earliest = FUTURE
        """The first valid time that any version names."""
        self._ledger = ledger
        self._sight = sight
        self._span = span
        self._known = known
        self._entailment = Entailment(ledger, known)
        self._provenance = Provenance(ledger)
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE quad (start INTEGER, end INTEGER, line TEXT)")

    def close(self) -> None:
        self._database.close()

    def gather(
        self, commit: int, stop_if_cancelled: Callable[[], None], on_progress: OnProgress
    ) -> Iterator[str]:
        """Read the ledger, up to a commit. Yields the lines that hold at every valid time."""
        span, parts, elements = self._span, self._sight.parts, ElementCounter(on_progress)
        yield from model_lines(self._ledger.catalog)
        for number in range(1, commit + 1) if Parts.PROVENANCE in parts else ():
            yield from self._seen(self._provenance.of_commit(number))
        if Parts.PROVENANCE in parts:
            yield from self._seen(self._provenance.source_ids(0, commit)[1])
        for batch in batches(self._ledger.scan() if commit else (), 1_000):
            stop_if_cancelled()
            for history in batch:
                elements.add(history)
                yield from self._versions(known_by(history, self._known), parts)
            rows: list[tuple[int, int, str]] = []
            for period in self._entailment.periods(batch, span.start, span.end):
                start, end = span.next_asked(period.start), span.next_asked(period.end)
                if start < end:
                    lines = list(self._seen(period.triples))
                    if period.source and self._sight.sees_named_graphs:
                        lines += engine_lines(period.triples, period.source)
                    rows += ((start, end, line) for line in lines)
            self._database.executemany("INSERT INTO quad VALUES (?, ?, ?)", rows)
        yield from self._seen(self._provenance.of_agents_named())

    def held_at(self, start: int) -> Iterator[str]:
        return (line for (line,) in self._database.execute(_HELD_AT, {"start": start}))

    def between(self, start: int, end: int) -> Iterator[QuadChange]:
        """The changes after `start` and before `end`. They are sorted before this returns."""
        return _changes(self._database.execute(_COUNTS, {"start": start, "end": end}))

    def _versions(self, history: History, parts: Parts) -> Iterator[str]:
        for entry in history:
            named = (time for time in (entry.valid_from, entry.valid_to) if time > FIRST_DAY)
            self.earliest = min(self.earliest, *named, FUTURE)
            if Parts.PROVENANCE in parts:
                yield from self._seen(self._provenance.of_version(entry))
            if Parts.VERSION_GRAPHS in parts and entry.operation == "assert":
                graph = self._provenance.version_iri(entry)
                yield from engine_lines(self._entailment.said(entry), graph)
        if Parts.PROVENANCE in parts:
            yield from self._seen(self._provenance.supersessions(history))

    def _seen(self, triples: Iterable[Triple]) -> Iterator[str]:
        return engine_lines(filter(self._sight.sees, triples))


def _changes(counts: Iterable[tuple[int, str, int, int]]) -> Iterator[QuadChange]:
    for time, rows in groupby(counts, itemgetter(0)):
        removed: list[str] = []
        added: list[str] = []
        kept: list[str] = []
        for _, line, step, count in rows:
            (removed if count == 0 else added if count == step else kept).append(line)
        if removed:
            # The store takes "1"^^xsd:int and 1 for one value, so removing one removes both.
            added += kept
        if removed or added:
            yield QuadChange(time, "".join(removed), "".join(added))

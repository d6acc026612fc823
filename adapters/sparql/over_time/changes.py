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
from ..plain import PlainElements, lines_in
from ..progress import ElementCounter, OnProgress
from ..prov import Provenance
from ..reach import Reached
from ..scope import Scope
from ..sight import Sight
from ..span import FIRST_DAY, Span

# A line may be given by several elements at once, so lines are counted. A block, which is all the
# lines of a plain element, need not be, unless some other element gives a line about that one.
_SCHEMA = """
    CREATE TABLE quad (start INTEGER, end INTEGER, line TEXT);
    CREATE TABLE block (start INTEGER, end INTEGER, lines TEXT, subject TEXT);
    CREATE TABLE spoken_of (subject TEXT PRIMARY KEY) WITHOUT ROWID;"""
_SHARED = "FROM block WHERE subject IN spoken_of"
_HELD_AT = """SELECT DISTINCT line FROM quad WHERE start <= :start AND :start < end
    UNION ALL SELECT lines FROM block WHERE start <= :start AND :start < end"""
# For each line and time: the change in how many elements state it, and the new total.
_COUNTS = """
    SELECT time, line, step, count FROM (
        SELECT time, line, SUM(step) AS step,
            SUM(SUM(step)) OVER (PARTITION BY line ORDER BY time) AS count
        FROM (SELECT start AS time, line, 1 AS step FROM quad
            UNION ALL SELECT end, line, -1 FROM quad)
        GROUP BY line, time
        UNION ALL SELECT start, lines, 1, 1 FROM block
        UNION ALL SELECT end, lines, -1, 0 FROM block)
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
        self._sees_model = sight.sees_model
        self._scope = Scope.needed_by(sight)
        self._has_provenance, self._has_graphs = self._scope.has_provenance, self._scope.has_graphs
        self._span = span
        self._known = known
        self._entailment = Entailment(ledger, known)
        self._provenance = Provenance(ledger, self._scope)
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def gather(
        self,
        reached: Reached | None,
        stop_if_cancelled: Callable[[], None],
        on_progress: OnProgress,
    ) -> Iterator[str]:
        """Take in what was reached, or else all. Yields the lines that hold at every valid time."""
        plain, elements = (
            PlainElements(self._ledger, self._scope),
            ElementCounter(None if reached else on_progress),
        )
        span, database = self._span, self._database
        if self._sees_model:
            yield from model_lines(self._ledger.catalog)
        yield from self._seen(self._of_commits(reached))
        for batch in batches(reached.histories if reached else self._ledger.scan(), 1_000):
            stop_if_cancelled()
            blocks: list[tuple[int, int, str, str]] = []
            others: list[History] = []
            for history in batch:
                elements.add(history)
                yield from self._versions(known_by(history, self._known))
                if (periods := plain.periods(history, span.start, span.end, self._known)) is None:
                    others.append(history)
                for first, last, lines in periods or ():
                    if lines and (asked := self._asked(first, last)):
                        blocks.append((*asked, lines, history[0].element.ontology_iri))
            database.executemany("INSERT INTO block VALUES (?, ?, ?, ?)", blocks)
            self._add_entailed(others)
        shared = database.execute(f"SELECT start, end, lines {_SHARED}")
        rows = ((start, end, line) for start, end, lines in shared for line in lines_in(lines))
        database.executemany("INSERT INTO quad VALUES (?, ?, ?)", rows)
        database.execute(f"DELETE {_SHARED}")
        yield from self._seen(self._provenance.of_agents_named())

    def held_at(self, start: int) -> Iterator[str]:
        return (line for (line,) in self._database.execute(_HELD_AT, {"start": start}))

    def between(self, start: int, end: int) -> Iterator[QuadChange]:
        """The changes after `start` and before `end`. They are sorted before this returns."""
        return _changes(self._database.execute(_COUNTS, {"start": start, "end": end}))

    def _of_commits(self, reached: Reached | None) -> Iterator[Triple]:
        if self._has_provenance and (head := self._ledger.head_at(self._known)):
            for number in reached.commits if reached else range(1, head.commit + 1):
                yield from self._provenance.of_commit(number)
            if not reached:
                yield from self._provenance.source_ids(0, head.commit)[1]

    def _add_entailed(self, histories: list[History]) -> None:
        rows: list[tuple[int, int, str]] = []
        subjects: set[str] = set()
        for period in self._entailment.periods(histories, self._span.start, self._span.end):
            if asked := self._asked(period.start, period.end):
                held = list(self._scope.held(period.triples))
                lines = list(engine_lines(held))
                if period.source:
                    subjects.update(subject for subject, _, _ in held)
                    if self._scope.has_graphs:
                        lines += engine_lines(period.triples, period.source)
                rows += ((*asked, line) for line in lines)
        self._database.executemany("INSERT INTO quad VALUES (?, ?, ?)", rows)
        self._database.executemany("INSERT OR IGNORE INTO spoken_of VALUES (?)", zip(subjects))

    def _asked(self, start: int, end: int) -> tuple[int, int] | None:
        """The interval, moved on to times at which the query is asked, unless it has none."""
        span = self._span
        start, end = span.next_asked(max(start, span.start)), span.next_asked(end)
        return (start, end) if start < end else None

    def _versions(self, history: History) -> Iterator[str]:
        for entry in history:
            for time in entry.valid_from, entry.valid_to:
                if FIRST_DAY < time < self.earliest:
                    self.earliest = time
            if self._has_graphs and entry.operation == "assert":
                graph = self._provenance.version_iri(entry)
                yield from engine_lines(self._entailment.said(entry), graph)
        if self._has_provenance:
            yield from self._seen(self._provenance.of_history(history))

    def _seen(self, triples: Iterable[Triple]) -> Iterator[str]:
        return engine_lines(self._scope.held(triples))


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

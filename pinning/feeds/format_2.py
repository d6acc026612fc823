"""The feeds of a format-2 store, which marked when a feed held an element but not what it said.

What is believed of such an element becomes its earlier pins and its feeds' statements. Rows that
lost to another source were never stored, so they cannot be recovered.
"""

import shlex
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import orjson

from ...ontology.catalog import Catalog
from ...ontology.errors import RefusedError, fault_of
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, PAST, Entry
from ..ledger.marks import FEED, Mark, Marks
from ..ledger.records import STATE
from ..ledger.spans import Interval, outside, union
from ..ledger.timeline import Timeline
from ..pins.element import believed_timeline, within
from ..read.ledger import Ledger
from ..read.migrations import before_migrations
from .extracts import Extracts
from .facts import ROLE, TYPES, content_of, required_of
from .rows import Json, Row, read_time
from .sources import Sources
from .statements import DROPPED, NO_ROWS, Statement, Statements


class Holding(NamedTuple):
    """How a feed held an element, from its extract as of `start` until that as of `end`."""

    feed: str
    start: int
    end: int
    dated: list[Interval]
    """If its rows had dates, the intervals that they covered."""
    patched: frozenset[str] | None
    """For a patch, the IRIs of the properties and classes that it gave, and perhaps `STATE`."""
    leaves_at: int
    """The end of a row that had no dates, and gained only this."""

    @property
    def reach(self) -> list[Interval]:
        return self.dated or [(self.start, self.leaves_at)]

    def speaks_of(self, time: int) -> bool:
        return time < self.end and any(start <= time < end for start, end in self.reach)


def _holdings_of(sources: Sources) -> list[Holding]:
    """The feeds' marks that say "dropped" are the same in both formats, and are read already."""
    changes: dict[str, list[int]] = {feed: [*dict(s)] for feed, s in sources.statements.items()}
    for mark in sources.holdings:
        changes.setdefault(mark.topic.removeprefix(FEED), []).append(mark.at)
    return [_holding(mark, changes, sources.catalog) for mark in sources.holdings]


def adopt_holdings(
    sources: Sources, marks: Marks, extracts: Callable[[str], Extracts], ledger: Ledger
) -> None:
    """What was pinned by hand while a feed held the element is left out, to become corrections."""
    held_since = min(mark.commit for mark in marks if mark.topic.startswith(FEED))

    def is_by_hand(entry: Entry) -> bool:
        commit = ledger.commit(before_migrations(ledger, entry, sources.history).commit)
        return commit.commit > held_since and not (commit.extract or commit.reverts)

    said = [entry for entry in sources.history if not is_by_hand(entry)]
    _Adoption(sources, believed_timeline(said), extracts).run()


def feeds_of(marks: Marks) -> set[str]:
    return {mark.topic.removeprefix(FEED) for mark in marks if mark.topic.startswith(FEED)}


def cannot_be_exact(feeds: Iterable[str], reason: str) -> RefusedError:
    commands = (f"`ontopin revert --feed {shlex.quote(feed)}`" for feed in sorted(feeds))
    problem = (
        "this goes back to before the store's upgrade, when the rows that lost or were overruled "
        f"were not kept, and {reason}. Nothing was written."
    )
    hint = f"Run {' and '.join(commands)}, and sync the extracts again."
    return RefusedError([fault_of(problem, hint, "before-upgrade")])


def refuse_inexact_replacement(
    sources: Sources,
    marks: Marks,
    feed: str,
    replaced: Statement,
    statement: Statement,
    extracts: Extracts,
) -> None:
    """A replacement that gives less uncovers what the replaced extract hid, which was not kept."""
    if _gives_as_much(statement, replaced, sources):
        return
    holdings = [m for m in marks if m.topic.startswith(FEED) and "patched" in _fields(m)]
    had_dates = any(_fields(mark)["dated"] for mark in holdings)
    start = statement.rows[0].start if statement.rows else None
    is_whole_timeline = start is not None and start < extracts.times[0]
    needs_earlier_rows = had_dates and len(extracts.times) > 1 and not is_whole_timeline
    if needs_earlier_rows or feeds_of(holdings) - {feed}:
        name = display_name(sources.history[0], sources.catalog.namespace)
        raise cannot_be_exact(feeds_of(holdings) | {feed}, f"{name} may need those")


def _gives_as_much(statement: Statement, replaced: Statement, sources: Sources) -> bool:
    names = {name for row in statement.rows for name in sources.facts(row)}
    times = union(row.interval for row in statement.rows)
    return all(
        sources.facts(row).keys() <= names and not outside(times, *row.interval)
        for row in replaced.rows
    )


def _fields(mark: Mark) -> Json:
    return {} if mark.value in (None, DROPPED) else orjson.loads(mark.value)


def _holding(mark: Mark, changes: dict[str, list[int]], catalog: Catalog) -> Holding:
    feed, fields = mark.topic.removeprefix(FEED), _fields(mark)
    patched = fields["patched"]
    return Holding(
        feed,
        mark.at,
        min((time for time in changes[feed] if time > mark.at), default=FUTURE),
        [(read_time(start, PAST), read_time(end, FUTURE)) for start, end in fields["dated"]],
        None if patched is None else frozenset(map(catalog.renames.current, patched)),
        read_time(fields.get("leaves_at"), FUTURE),
    )


class _Adoption:
    def __init__(
        self, sources: Sources, believed: Timeline[Entry], extracts: Callable[[str], Extracts]
    ) -> None:
        self._sources = sources
        self._catalog = sources.catalog
        self._believed = believed
        self._holdings = _holdings_of(sources)
        feeds = {holding.feed for holding in self._holdings}
        self._extract_times = sorted({time for f in feeds for time in extracts(f).of_format_2})

    def run(self) -> None:
        sources = self._sources
        for feed in {holding.feed for holding in self._holdings}:
            changes = dict(sources.statements[feed])
            for holding in self._holdings:
                if holding.feed == feed:
                    changes.update(self._statements(holding))
            in_order = pairwise([(PAST, NO_ROWS), *sorted(changes.items())])
            sources.statements[feed] = Statements(
                change for (_, before), change in in_order if not change[1].says_the_same_as(before)
            )
        whole = (holding for holding in self._holdings if holding.patched is None)
        first_whole = min((holding.reach[0][0] for holding in whole), default=FUTURE)
        sources.pinned = self._rows(None, PAST, first_whole)

    def _statements(self, holding: Holding) -> Iterator[tuple[int, Statement]]:
        is_patch = holding.patched is not None
        if holding.dated:
            rows = [row for dates in holding.dated for row in self._rows(holding.patched, *dates)]
            yield holding.start, Statement(tuple(rows), is_patch and bool(rows))
            return
        end = None if holding.leaves_at == FUTURE else holding.leaves_at
        for as_of in self._times_of_change(holding):
            time = min(as_of, holding.leaves_at - 1)
            rows = [
                r._replace(start=None, end=end) for r in self._rows(holding.patched, time, time + 1)
            ]
            yield as_of, Statement(tuple(rows), is_patch and bool(rows))

    def _times_of_change(self, holding: Holding) -> list[int]:
        """A row with no dates can have changed only at an extract."""
        times = self._extract_times
        indexes = (bisect_left(times, start) for start, _, _ in self._believed.pieces())
        found = {times[index] for index in indexes if index < len(times)}
        return sorted({holding.start, *(t for t in found if holding.start < t < holding.end)})

    def _rows(self, patched: frozenset[str] | None, start: int, end: int) -> list[Row]:
        """The part of what is believed in an interval that a patch gave, or that no patch gave."""
        rows: list[Row] = []
        for held in within(self._believed, start, end):
            row = self._part(held.entry, held.start, patched)._replace(start=held.start)
            if rows and (rows[-1].end, rows[-1].content) == (row.start, row.content):
                row = rows.pop()
            rows.append(row._replace(end=None if held.end == FUTURE else held.end))
        return rows

    def _part(self, entry: Entry, time: int, patched: frozenset[str] | None) -> Row:
        row = self._sources.row_of(entry)
        patches = (h.patched for h in self._holdings if h.patched and h.speaks_of(time))
        if not (theirs := {name for names in patches for name in names}) and patched is None:
            return row
        facts = self._sources.facts(row)
        layout = self._catalog.layout(*facts[TYPES])
        if patched is not None:
            kept = {n: value for n, value in facts.items() if n in patched or n.startswith(ROLE)}
            kept[TYPES] = tuple(iri for iri in layout.types if iri in patched) or layout.types
            return row._replace(
                content=content_of(kept, self._catalog), derived_from=(), written_in=0
            )
        if entry.content.payload.is_erased:
            return row
        # A whole row had at least what the model requires.
        hidden = theirs - required_of(layout)
        kept = {name: value for name, value in facts.items() if name not in hidden}
        kinds = (iri for iri in layout.types if iri not in theirs or iri == layout.home.owner)
        kept[TYPES] = tuple(kinds) or layout.types
        if layout.lifecycle:
            kept.setdefault(STATE, layout.lifecycle.initial)
        return row._replace(content=content_of(kept, self._catalog), written_in=0)

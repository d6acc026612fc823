"""Reading an element's rows as migrations have left them. Every fold and every revert does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from ..ledger.marks import Marks
from .facts import Erased, Facts, differing, erased_in
from .rewrites import Rewrite, RowKey, key_of
from .rows import Row
from .sources import Sources

_Changes: TypeAlias = Mapping[str, Any]
"""The facts that take the place of a row's own. `None` takes one away."""


class Migrated:
    """A row from before a migration is read as the migration rewrote it.

    A later row is read as it is, unless its feed has not caught up. If the payroll's 5 became
    NEW-5, then a 5 from the payroll means NEW-5, until the payroll first says NEW-5 itself.
    """

    def __init__(self, sources: Sources, marks: Marks | None = None) -> None:
        """With the element's `marks`, it also reads the rows that have been withdrawn."""
        self._sources = sources
        self._rewrites = {key_of(rewrite.said): rewrite for rewrite in sources.rewrites}
        self._later_rows: dict[RowKey, _Changes] = {}
        ever = [*sources.rows_ever(marks)] if marks and sources.rewrites else []
        for feed in {rewrite.feed for rewrite in sources.rewrites if rewrite.feed}:
            rows = [row for row, said_by, _ in ever if said_by == feed]
            self._later_rows.update(self._in_old_terms(feed, rows))

    def facts(self, row: Row) -> dict[str, Any]:
        return self._changed(row, self._sources.facts(row))

    def facts_of_whole_row(self, row: Row) -> Facts:
        return self._changed(row, self._sources.facts_of_whole_row(row))

    def changes(self, row: Row) -> _Changes:
        if not self._rewrites:
            return {}
        rewrite = self._rewrites.get(key_of(row))
        return self._changes_by(rewrite) if rewrite else self._later_rows.get(key_of(row), {})

    def failed_in(self, row: Row) -> int | None:
        """The commit of the migration that could not convert the row, if there is one."""
        rewrite = self._rewrites.get(key_of(row)) if self._rewrites else None
        return rewrite.said.citation.commit if rewrite and rewrite.result is None else None

    def _changed(self, row: Row, facts: Facts) -> dict[str, Any]:
        changed = {**facts, **self.changes(row)}
        return {name: value for name, value in changed.items() if value is not None}

    def _changes_by(self, rewrite: Rewrite) -> _Changes:
        said = self._sources.facts(rewrite.said)
        result = self._sources.facts(rewrite.result or rewrite.said)
        result |= dict.fromkeys(erased_in(said), Erased.VALUE)
        return {name: result.get(name) for name in differing(said, result)}

    def _in_old_terms(self, feed: str, ever: list[Row]) -> Iterator[tuple[RowKey, _Changes]]:
        """The feed's later rows, each with the changes to the old values that it repeats."""
        rewrites = [each for each in self._rewrites.values() if each.feed == feed and each.result]
        pairs = [(self._sources.facts(each.said), self._changes_by(each)) for each in rewrites]
        conversions: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for name in {name for _, changes in pairs for name in changes}:
            for said, changes in pairs:
                conversions[name][repr(said.get(name))] = changes.get(name, said.get(name))
        new_values = {(name, repr(new)) for _, changes in pairs for name, new in changes.items()}
        rows = [row for _, said in self._sources.statements.get(feed, ()) for row in said.rows]
        known = {*map(key_of, rows), *self._rewrites}
        rows += (row for row in ever if key_of(row) not in known)
        listed = [row for row in rows if key_of(row) in self._rewrites]
        # The feed may have caught up with one script before another listed its rows.
        for row in *listed[-1:], *(row for row in rows if key_of(row) not in self._rewrites):
            facts, rewrite = self._sources.facts(row), self._rewrites.get(key_of(row))
            changed = self._changes_by(rewrite) if rewrite else ()
            given = {name: repr(facts.get(name)) for name in conversions if name not in changed}
            for name, _ in new_values.intersection(given.items()):
                del conversions[name], given[name]
            repeated = (name for name, value in given.items() if value in conversions[name])
            yield key_of(row), {name: conversions[name][given[name]] for name in repeated}

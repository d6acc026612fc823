"""Reverting a run that a migration has followed. What comes back must come back migrated."""

from collections.abc import Collection, Sequence
from functools import cached_property

from ...ontology.catalog import Catalog
from ...ontology.errors import RefusedError, fault_of
from ..feeds.facts import content_of
from ..feeds.migrated import Migrated
from ..feeds.rewrites import UNMIGRATED, cannot_return
from ..feeds.sources import Sources
from ..ledger.commits import MIGRATE, Commit
from ..ledger.display import display_name
from ..ledger.entries import Content, Entry, History
from ..ledger.marks import REWRITES
from ..ledger.timeline import Cover, Timeline
from ..pins.element import ElementPlan
from ..read.ledger import Ledger
from ..read.migrations import (
    before_migrations,
    chain_of_reverts,
    is_moved_by_migration,
    script_of,
    scripts_key,
    standing_migrations,
)


class LaterMigrations:
    """The migrations that came after a run, and still stand."""

    def __init__(self, ledger: Ledger, run: Sequence[Commit]) -> None:
        self._ledger = ledger
        *reverts, first = chain_of_reverts(ledger, run[0])
        self._first = first
        self.is_undoing = len(reverts) % 2 == 0
        """Whether to revert the run is to undo `_first`, and not to do it again."""
        self.is_of_migration = first.provenance.activity == MIGRATE
        """True if the run is a migration, or a revert of one, however often that is reverted."""

    @cached_property
    def _standing(self) -> list[Commit]:
        return standing_migrations(self._ledger.commits(self._first.commit - 1))

    @cached_property
    def _later(self) -> list[Commit]:
        return [commit for commit in self._standing if commit.run > self._first.run]

    @property
    def changes_what_is_applied(self) -> bool:
        """True if the revert makes a script count as applied, or as not applied."""
        if not (self.is_of_migration and script_of(self._first)):
            return False
        return (self._first in self._standing) == self.is_undoing

    def refuse_out_of_order(self) -> None:
        """A later migration has built on what this one made of every row."""
        if not self.is_of_migration:
            return
        if later := [commit for commit in self._later if script_of(commit) or commit.mark_count]:
            problem = f"the migration of commit {later[-1].run} came after it, and still stands."
            raise _revert_first(problem, later[-1].run)

    def refuse_if_moved(self, history: History) -> None:
        if is_moved_by_migration(self._ledger, history) and history[-1].commit > self._first.commit:
            name, commit = (
                display_name(history[0], self._ledger.catalog.namespace),
                history[-1].commit,
            )
            raise _revert_first(f"{name}: commit {commit} has since moved it.", commit)

    @cached_property
    def without_rewrites(self) -> list[Commit]:
        """The last commit of each script that an earlier release ran, on believed values only."""
        key = scripts_key(self._ledger.catalog.namespace)
        marked = {mark.commit for mark in self._ledger.marks_as_written([key]).get(key, [])}
        scripted = (commit for commit in self._later if script_of(commit) and commit.finishes_run)
        return [commit for commit in scripted if commit.run not in marked]


class MigratedVersions:
    """One element's versions, as the migrations since have left them."""

    def __init__(self, ledger: Ledger, plan: ElementPlan, later: LaterMigrations) -> None:
        self._ledger = ledger
        self._history = plan.history
        self._later = later
        marks = plan.marks if any(mark.topic == REWRITES for mark in plan.marks) else []
        self._sources = Sources(ledger, ledger.catalog, plan.identity_hash, plan.history, marks)
        self._migrated = Migrated(self._sources)

    def content(self, entry: Entry) -> Content | None:
        """`None` if no migration has changed it."""
        if not self._sources.rewrites or entry.content.payload.is_erased:
            return None
        row = self._sources.row_of(entry)
        is_changed = self._migrated.changes(row)
        return content_of(self._migrated.facts(row), self._ledger.catalog) if is_changed else None

    def derivation(self, entry: Entry) -> tuple[str, ...]:
        """A version that a migration rewrote in place derives from what its original did."""
        first = before_migrations(self._ledger, entry, self._history)
        return (first if first.identity_hash == entry.identity_hash else entry).derived_from

    def is_by_revert(self, entry: Entry) -> bool:
        return self._ledger.commit(entry.commit).reverts is not None

    def revert_that_used_rewrites(self, migration: Collection[int]) -> int | None:
        """A later revert that brought back values which these commits had converted, for a time
        at which they had written nothing. Restoring their versions would not take those back."""
        rows = (rewrite.result for rewrite in self._sources.rewrites)
        results = {row.content for row in rows if row and row.written_in in migration}
        own = (entry for entry in self._history if entry.commit in migration)
        written = Cover((entry.valid_from, entry.valid_to) for entry in own)
        for start, end, entry in Timeline(self._history).stretches():
            is_converted = entry.content in results and not written.covers(start, end)
            if is_converted and self.is_by_revert(entry):
                return entry.commit
        return None

    def refuse_unless_migrated(self, entry: Entry) -> None:
        """A version that a script saw and left alone was still believed after it."""
        migration = self._migrated.failed_in(self._sources.row_of(entry))
        for commit in self._later.without_rewrites:
            after = Timeline(each for each in self._history if each.commit <= commit.commit)
            if entry.commit < commit.run and all(s.entry != entry for s in after.stretches()):
                migration = commit.run
        if migration:
            raise cannot_return(display_name(entry, self._ledger.catalog.namespace), migration)


def _revert_first(problem: str, migration: int) -> RefusedError:
    hint = f"Run `ontopin revert {migration}` first, and migrate again afterwards."
    return RefusedError([fault_of(problem, hint, UNMIGRATED)])


def catalog_before_migration(ledger: Ledger, migration: Sequence[Commit]) -> Catalog:
    """The latest that a replaced version was written under, so that it reads as it did."""
    latest = 0
    for commit in migration:
        for history in ledger.histories(ledger.touched_by(commit)).values():
            earlier = Timeline(entry for entry in history if entry.commit < commit.commit)
            for entry in (entry for entry in history if entry.commit == commit.commit):
                replaced = earlier.stretches(entry.valid_from, entry.valid_to)
                latest = max([latest, *(stretch.entry.commit for stretch in replaced)])
    if not latest:
        return ledger.catalog
    return ledger.catalog_version(ledger.commit(latest).schema_version)

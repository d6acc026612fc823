"""`revert`: a new run that restores what was believed before an earlier one."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from ...ontology.catalog import Catalog
from ...ontology.errors import fault_of
from ...ontology.instants import instant_text, to_micros
from ..checks.objections import Objection
from ..gate.request import Request
from ..gate.results import PinResult
from ..ledger.batching import batches
from ..ledger.commits import MIGRATE, Commit
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, Revision
from ..ledger.holdings import Holdings
from ..ledger.identity import feed_iri, identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import EXTRACT, standing
from ..ledger.timeline import Timeline
from ..pins.element import Catalogs, ElementPlan
from ..read.ledger import Ledger
from .reversal import Reversal


class Revert(Request):
    def __init__(self, ledger: Ledger, number: int, *, force: bool, strict: bool | None) -> None:
        super().__init__(ledger.catalog)
        self.strict = strict
        ledger.head()
        self._ledger = ledger
        self._force = force
        self._commits = ledger.run_of(ledger.commit(number))
        self._numbers = {commit.commit for commit in self._commits}
        self.changes_model = self._commits[0].provenance.activity == MIGRATE
        if self.changes_model:
            self.catalog, self.strict = self._catalog_before_migration(), False
        self._catalogs = Catalogs(self.catalog, ledger.catalog_of)
        self.reverts = self._commits[0].run
        self._extract = self._commits[0].extract
        self._next_extract = FUTURE
        """The time of the feed's next extract, if that was synced after this one."""
        self._element_count = 0
        self._updated_count = 0
        self._warn_of_format_1_neighbours()

    def plan(self, now: int) -> Iterator[list[Revision]]:
        self._element_count = 0
        self._place_among_extracts()
        for commit in self._commits:
            for keys in batches(self._in_order(commit), BATCH_ELEMENTS):
                revisions = self._revisions(keys)
                self._element_count += sum(bool(revision.history) for revision in revisions)
                yield revisions

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """What a migration replaced is put back, though today's model may no longer allow it."""
        if self.changes_model:
            objections = [objection._replace(blocks=False) for objection in objections]
        super().checked(revisions, objections)

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        self._updated_count += sum(bool(revision.writes) for revision in revisions)

    def result(self) -> PinResult:
        return PinResult(
            updated=self._updated_count,
            unchanged=self._element_count - self._updated_count,
            commit=self.last_commit and self.last_commit.commit,
            warnings=self.warnings,
        )

    def _catalog_before_migration(self) -> Catalog:
        """The latest that a replaced version was written under, so that it reads as it did."""
        ledger, latest = self._ledger, 0
        for commit in self._commits:
            for history in ledger.histories(ledger.touched_by(commit)).values():
                earlier = Timeline(entry for entry in history if entry.commit < commit.commit)
                for entry in (entry for entry in history if entry.commit == commit.commit):
                    replaced = earlier.stretches(entry.valid_from, entry.valid_to)
                    latest = max([latest, *(stretch.entry.commit for stretch in replaced)])
        if not latest:
            return ledger.catalog
        return ledger.catalog_version(ledger.commit(latest).schema_version)

    def _in_order(self, commit: Commit) -> list[str]:
        """A feed's own mark goes first, since it is what leads a later sync to the others."""
        marked = [
            mark.identity_hash for mark in self._ledger.marks_in([commit]) if mark.topic == EXTRACT
        ]
        return [*marked, *sorted(self._ledger.touched_by(commit).difference(marked))]

    def _revisions(self, keys: Collection[str]) -> list[Revision]:
        histories, marks = self._ledger.histories(keys), self._ledger.marks_as_written(keys)
        plans = [ElementPlan(key, histories.get(key, []), marks.get(key, [])) for key in keys]
        for plan in plans:
            reversal = Reversal(plan, self._numbers, self._catalogs, self.changes_model)
            if not self._force and (later := reversal.later_commit_in_the_way()):
                self._refuse_for(plan, later)
            else:
                reversal.run()
                self._keep_later_holding(plan)
                self._warn_if_erased(plan)
        return [plan.revision() for plan in plans]

    def _refuse_for(self, plan: ElementPlan, later: int) -> None:
        name = display_name(plan.history[0], self.catalog.namespace)
        problem = f"{name}: commit {later} has since said something about the same time."
        hint = "Revert that commit first, or add --force to restore over it."
        self.refuse([fault_of(problem, hint, "changed-since")])

    def _warn_if_erased(self, plan: ElementPlan) -> None:
        if any(entry.content.payload.is_erased for entry in plan.history):
            name = display_name(plan.history[0], self.catalog.namespace)
            problem = f"{name}: its erased values cannot be restored."
            self.warn(fault_of(problem, "`ontopin timeline` shows what is left.", "erased"))

    def _place_among_extracts(self) -> None:
        if (extract := self._extract) is None:
            return
        key = identity_hash(feed_iri(self.catalog.namespace, extract.feed))
        extracts = standing(self._ledger.marks_of([key]).get(key, []))
        if since := [mark for mark in extracts if mark.commit > self._commits[0].commit]:
            later = (mark.at for mark in since if mark.at > to_micros(extract.as_of))
            self._next_extract = next(later, FUTURE)
            newest = self._ledger.commit(since[-1].commit).extract or extract
            problem = (
                f"the feed {extract.feed} has had other extracts since, which may say what is "
                f"now taken back. Its latest is as of {instant_text(newest.as_of)}."
            )
            self.warn(fault_of(problem, "Sync those again.", "extracts-since"))

    def _keep_later_holding(self, plan: ElementPlan) -> None:
        """A later extract that has the element left no mark of its own, if this one had it too."""
        if self._extract is None or self._next_extract == FUTURE:
            return
        feed, restored = self._extract.feed, [*plan.marks, *plan.revision().marks]
        if holding := Holdings(plan.identity_hash, feed, plan.marks).at(self._next_extract):
            holdings = Holdings(plan.identity_hash, feed, restored)
            for mark in holdings.marks_for(holding, self._next_extract, FUTURE):
                plan.mark(mark)

    def _warn_of_format_1_neighbours(self) -> None:
        """Format 1 did not record runs, so each of its commits stands alone."""
        commit, ledger = self._commits[0], self._ledger
        for other in (
            islice(ledger.commits(max(commit.commit - 2, 0)), 3) if commit.is_plain else ()
        ):
            earlier = min(commit, other, key=lambda each: each.commit)
            has_file = any(source.sha256 for source in commit.provenance.sources)
            is_like = other.is_plain and other != commit and other.provenance == commit.provenance
            if (
                is_like
                and abs(other.commit - commit.commit) == 1
                and (has_file or earlier.entry_count >= BATCH_ELEMENTS)
            ):
                problem = f"commit {other.commit} looks like a part of the same load."
                self.warn(fault_of(problem, "If it is, revert it too.", "unrecorded-run"))

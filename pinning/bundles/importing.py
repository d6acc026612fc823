"""`import`: restores a bundle's commits if they continue ours, and otherwise merges its entries."""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from typing import Literal

from pydantic import Field

from ...ontology.errors import Fault, InputError, ModelError, RefusedError
from ...ontology.names import local_name
from ..checks.model_changes import differences
from ..checks.model_guard import refuse_broken_identity
from ..erasure.spreading import spread_erasures
from ..ledger.commits import Commit, Frozen, ProvenanceStamp, next_number
from ..ledger.entries import Revision
from ..ledger.limits import MAX_LISTED_WARNINGS
from ..ledger.marks import erasures
from ..live_graph.catching_up import catch_up
from ..live_graph.pasts import LONG_HISTORY
from ..pinner import Pinner
from .bundles import Bundle
from .feed_marks import FeedMarks
from .feeds import FeedMerging
from .merge_plans import CommitPlan, ImportConflict, MergePlanner, erased_elements
from .merging import MergeRequest
from .restoring import Restorer
from .scripts import datatype_faults, script_faults
from .their_ledger import TheirLedger


class ImportResult(Frozen):
    """`added` and `skipped` count the bundle's entries. `commit` is the last one written."""

    mode: Literal["restore", "merge"]
    added: int
    skipped: int
    erased: int = Field(default=0, exclude_if=lambda count: not count)
    """How many versions the import marked as erased, whether or not this store had their values."""
    commit: int | None
    head_hash: str | None
    conflict_count: int
    conflicts: tuple[ImportConflict, ...]
    """The first thousand conflicts."""
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)
    """The first thousand ways in which merged entries break this project's model."""


class Import:
    def __init__(self, pinner: Pinner, bundle: Bundle, name: str) -> None:
        self._ledger = pinner.ledger
        self._gate = pinner.gate
        self._open_members = pinner.open_members
        self._bundle = bundle
        self._name = name
        self._numbers = range(bundle.extent.since + 1, bundle.extent.head + 1)
        self._added = self._erased = 0
        self._has_more = False
        """Whether another commit must follow the one that is being merged."""
        self._must_fold = False
        """Whether their feeds have news, or versions of their feeds' elements have been added."""
        self._conflicts: list[ImportConflict] = []
        self._conflict_count = 0
        self._warnings: list[Fault] = []

    def run(self, provenance: ProvenanceStamp) -> ImportResult:
        """`provenance` is for the commits of a merge. A restored commit keeps its own."""
        self._refuse_other_models()
        if not self._bundle.extent.since:
            self._gate.ensure_store()
        with self._gate.one_run(
            provenance, lambda: self._has_more or self._must_fold, is_import=True
        ) as self._gate:
            self._ledger = self._gate.ledger
            self._theirs = TheirLedger(self._ledger, self._bundle)
            self._planner = MergePlanner(self._ledger, self._theirs, self._bundle, self._numbers)
            is_merge = self._take_in(provenance)
        head, last = self._gate.open_run.head, self._gate.open_run.last_commit
        return ImportResult(
            mode="merge" if is_merge else "restore",
            added=self._added,
            skipped=sum(self._their_commit(n).entry_count for n in self._numbers) - self._added,
            erased=self._erased,
            commit=last and last.commit,
            head_hash=head and head.commit_hash,
            conflict_count=self._conflict_count,
            conflicts=tuple(self._conflicts),
            warnings=tuple(self._warnings),
        )

    def _take_in(self, provenance: ProvenanceStamp) -> bool:
        """Returns whether the histories have diverged, so that the bundle had to be merged."""
        self._refuse_missing_past()
        head = self._ledger.head()
        shared = bisect_left(
            self._numbers, True, key=lambda n: not self._has(self._their_commit(n))
        )
        new = self._numbers[shared:]
        if new and self._their_commit(new[0]).previous_hash != (head and head.commit_hash):
            self._merge_all(new, provenance)
            return True
        run = self._gate.open_run
        restorer = Restorer(run)
        for number in new:
            self._restore(self._their_commit(number), restorer)
        if not new:
            catch_up(run.ledger, run.graph)
        return False

    def _their_commit(self, number: int) -> Commit:
        return self._bundle.commit(number)

    def _has(self, commit: Commit) -> bool:
        return self._ledger.has(commit.commit, commit.commit_hash)

    @cached_property
    def _identity_breaks(self) -> dict[str, dict[str, str]]:
        """For each catalog in the bundle, the classes that ours identifies differently, and how."""
        return {
            version: {
                difference.subject: difference.message
                for difference in differences(self._bundle.catalog(version), self._ledger.catalog)
                if difference.impact == "identity-breaking"
            }
            for version in self._bundle.types_by_catalog
        }

    def _refuse_other_models(self) -> None:
        ours = self._ledger.catalog.namespace
        for version, types in self._bundle.types_by_catalog.items():
            if (theirs := self._bundle.catalog(version).namespace) != ours:
                raise ModelError(
                    f"{self._name}: its namespace is {theirs} and this project's is {ours}. The "
                    "namespace is a part of every identity.",
                    hint=f'Import it into a project whose ontopin.toml has namespace = "{theirs}".',
                )
            # A restored commit brings its model, so it may have classes that this project lacks.
            self._refuse_broken(version, self._ledger.catalog.concepts.keys() & types, "the bundle")

    def _refuse_breaking_our_elements(self, numbers: range) -> None:
        """A merged commit carries the bundle's catalog, which must fit our elements too."""
        if not any(self._identity_breaks.values()):
            return
        held = {iri for history in self._ledger.scan() for e in history for iri in e.content.types}
        for commit in map(self._their_commit, numbers):
            is_affected = not held.isdisjoint(self._identity_breaks[commit.schema_version])
            if is_affected and self._planner.plan(commit).added:
                self._refuse_broken(commit.schema_version, held, "this store")

    def _refuse_broken(self, version: str, types: Collection[str], holder: str) -> None:
        if broken := sorted(self._identity_breaks[version].keys() & types):
            raise ModelError(
                f"{self._name}: {holder} holds a {local_name(broken[0])}, which this project "
                "identifies otherwise than the bundle's model: "
                f"{self._identity_breaks[version][broken[0]]}.",
                hint="Make the two models agree on that class. Nothing was imported.",
            )

    def _refuse_missing_past(self) -> None:
        extent = self._bundle.extent
        if not extent.since:
            return
        found = list(islice(self._ledger.commits(extent.since - 1), 1))
        if not found or found[0].commit_hash != extent.since_hash:
            last = next_number(self._ledger.head()) - 1
            lack = "has another history" if found else f"ends at commit {last}"
            remedy = "Export" if found else "Import the bundles before it first, or export"
            raise InputError(
                f"{self._name}: it goes on from commit {extent.since} of its store, and this "
                f"store {lack}.",
                hint=f"{remedy} a whole bundle, without --since.",
            )
        if (
            self._numbers
            and self._their_commit(self._numbers[0]).recorded_at <= found[0].recorded_at
        ):
            raise InputError(f"{self._name}: it is dated before the commit that it goes on from.")
        # Only long histories are remembered, since a short one is cheap to read again.
        checked: set[str] = set()
        for number in self._numbers:
            keys = {entry.identity_hash for entry in self._bundle.entries(number)} - checked
            for key, history in self._theirs.histories(keys).items():
                if len(history) >= LONG_HISTORY:
                    checked.add(key)
                if history[-1].version != len(history):
                    raise InputError(
                        f"{self._name}: its versions of {history[-1].element.ontology_iri} do "
                        f"not go on from those of commit {extent.since}.",
                        hint="Export it again.",
                    )

    def _restore(self, commit: Commit, restorer: Restorer) -> None:
        entries = self._bundle.entries(commit.commit)
        marks = self._bundle.marks(commit.commit)
        restorer.restore(commit, entries, marks, self._bundle.catalog(commit.schema_version))
        self._erased += erased_elements(marks).total()
        self._added += len(entries)

    def _merge_all(self, numbers: range, provenance: ProvenanceStamp) -> None:
        """The run ends on our own catalog, since the next change of model is compared with the
        head's. If their last commit has another, the gate finishes the run with an empty commit."""
        if head := self._ledger.head():
            refuse_broken_identity(self._ledger, head)
        for version, types in self._bundle.types_by_catalog.items():
            self._refuse_broken(version, types, "the bundle")
        before = next_number(self._ledger.head()) - 1
        feed_marks = FeedMarks(self._ledger, self._theirs, self._bundle, numbers)
        self._must_fold = feed_marks.has_news
        self._refuse_breaking_our_elements(numbers)
        self._refuse_other_scripts(numbers)
        for commit in map(self._their_commit, numbers):
            is_ours = commit.schema_version == self._ledger.catalog.schema_version
            self._has_more = commit.commit < numbers[-1] or not is_ours
            self._merge(commit, provenance)
        if self._must_fold:
            self._merge_feeds(feed_marks, before, provenance)
        if self._bundle.types_by_catalog.keys() - {self._ledger.catalog.schema_version} and (
            faults := datatype_faults(self._ledger, self._bundle.subjects(), before, self._name)
        ):
            raise RefusedError(faults)
        rows = (r for n in numbers for r in (*self._bundle.entries(n), *self._bundle.marks(n)))
        spread_erasures(self._gate, rows, provenance)

    def _refuse_other_scripts(self, numbers: range) -> None:
        if faults := script_faults(self._ledger, self._theirs, self._name):
            plans = (self._planner.plan(self._their_commit(number)) for number in numbers)
            if self._must_fold or any(plan.added for plan in plans):
                raise RefusedError(faults)

    def _merge_feeds(self, marks: FeedMarks, before: int, provenance: ProvenanceStamp) -> None:
        self._has_more = self._must_fold = False
        with self._open_members() as members:
            members.catch_up()
            stores = self._ledger, self._theirs, self._bundle
            request = FeedMerging(*stores, marks, members, self._planner.our_iri, before)
            self._gate.write(request, provenance)
        self._warnings += request.warnings[: MAX_LISTED_WARNINGS - len(self._warnings)]

    def _merge(self, commit: Commit, provenance: ProvenanceStamp) -> None:
        plans: list[CommitPlan] = []

        def plan(_now: int) -> list[Revision]:
            plans.append(self._planner.plan(commit))
            self._must_fold |= self._planner.has_added_to_fed
            return plans[-1].revisions

        request = MergeRequest(self._bundle.catalog(commit.schema_version), plan)
        self._gate.write(request, provenance)
        self._warnings += request.warnings[: MAX_LISTED_WARNINGS - len(self._warnings)]
        revisions, added, conflicts = plans[-1]
        self._erased += sum(len(erasures(revision.marks)) for revision in revisions)
        self._added += added
        self._conflict_count += len(conflicts)
        self._conflicts += conflicts[: MAX_LISTED_WARNINGS - len(self._conflicts)]

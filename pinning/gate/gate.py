"""The one way in. Every write is planned, checked whole, and then committed a batch at a time."""

import sys
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from typing import NamedTuple

from ...ontology.errors import ConflictError, Fault, RefusedError
from ..checks.checking import Checker
from ..checks.content import Validators
from ..checks.findings import Finding
from ..checks.model_guard import Adoption, refuse_broken_identity
from ..checks.rulebook import Rulebook
from ..checks.value_index import ValueIndex
from ..checks.world import Overlay
from ..ledger.batching import batches
from ..ledger.commits import (
    Commit,
    Heading,
    ProvenanceStamp,
    clock_warning,
    is_ahead,
    next_number,
    next_time,
)
from ..ledger.entries import Revision, Write
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ledger.payload import links
from ..live_graph.catching_up import OnProgress, catch_up
from ..ports.backend import Backend, Change, NoStoreError
from ..ports.index import Index
from ..ports.plans import Plans
from ..ports.retrying import attempts
from ..read.ledger import Ledger
from .committing import Committer
from .derivation import at_versions
from .interruption import interrupt_put_off
from .request import Request, SingleCommit
from .sound_commits import sound_commit

RACES_LOST_BEFORE_GIVING_UP = 100
_FRESH_PLAN_MICROS = 2 * 10**6


class Gate:
    def __init__(
        self,
        ledger: Ledger,
        backend: Backend,
        new_plans: Callable[[], AbstractContextManager[Plans]],
        new_index: Callable[[], AbstractContextManager[Index]],
        *,
        is_strict: bool,
    ) -> None:
        self.ledger = ledger
        self.validators = Validators(ledger.catalog)
        self.rules = Rulebook(self.validators)
        self.adoption = Adoption(ledger)
        self.committer = Committer(ledger, backend)
        self.new_plans = new_plans
        self.new_index = new_index
        self.is_strict = is_strict
        self._backend = backend

    def ensure_store(self) -> None:
        """For the verbs that can make a store's first commit."""
        try:
            self.ledger.head()
        except NoStoreError:
            self._backend.create()

    def head(self) -> Commit | None:
        """The commit to build on, once this catalog is known to keep the stored identities.

        That depends on what is stored, so the answer is not kept for the next call.
        """
        if head := self.ledger.head():
            refuse_broken_identity(self.ledger, head)
        return head

    def level_graph(self, on_progress: OnProgress | None = None) -> None:
        """A write that is not deferred leaves the live graph level, even if it commits nothing."""
        catch_up(self.ledger, self._backend, on_progress)

    def write(self, request: Request, provenance: ProvenanceStamp, dry_run: bool = False) -> None:
        with self.new_plans() as plans, ValueIndex(self.ledger, self.new_index, plans) as holders:
            passage = _Passage(self, request, plans, holders, provenance)
            passage.plan_and_check()
            if dry_run:
                passage.rehearse()
            else:
                passage.commit()

    def commit(
        self, plan: Callable[[int], Sequence[Revision]], provenance: ProvenanceStamp
    ) -> Commit | None:
        """`write`, for what one function plans. It is called again if another writer wins."""
        request = SingleCommit(self.ledger.catalog, plan)
        self.write(request, provenance)
        return request.last_commit


class LostRaceError(ConflictError):
    """Another writer took the commit's number, or changed the live graph."""

    def __init__(self) -> None:
        super().__init__("other writers kept getting in first.", hint="Run this again.")


class _Prepared(NamedTuple):
    """A commit that needs only to be sent."""

    revisions: list[Revision]
    change: Change
    land: Callable[[], bool]


class _Passage:
    """One request on its way through the gate."""

    def __init__(
        self,
        gate: Gate,
        request: Request,
        plans: Plans,
        holders: ValueIndex,
        provenance: ProvenanceStamp,
    ) -> None:
        self._gate = gate
        self._ledger = gate.ledger
        self._request = request
        self._plans = plans
        self._holders = holders
        self._provenance = provenance
        self._is_strict = gate.is_strict if request.strict is None else request.strict
        self._has_rival = False
        self._build_on(self._head_for_model())

    def plan_and_check(self) -> None:
        self._plan_all()
        has_withdrawn = True
        while has_withdrawn:
            checker = self._checker()
            for revisions in self._plans.batches(BATCH_ELEMENTS, MAX_COMMIT_BYTES):
                self._request.checked(revisions, checker.check(revisions))
            has_withdrawn = self._withdraw_faulty()
        self._request.conclude()

    def rehearse(self) -> None:
        while revisions := self._next_batch():
            self._plans.pop([revision.identity_hash for revision in revisions])
            self._request.committed(revisions, None, len(self._plans))

    def commit(self) -> None:
        prepared: _Prepared | None = None
        with ThreadPoolExecutor(1, "ontopin-commit") as courier:
            while self._has_work():
                with self._gate.committer.turn():
                    for attempt in attempts(RACES_LOST_BEFORE_GIVING_UP, LostRaceError):
                        with attempt:
                            current, prepared = prepared, None
                            prepared = self._commit_next(current, courier)
        if self._request.last_commit is None and not self._request.defers_graph:
            self._gate.level_graph(self._request.catching_up)

    def _commit_next(
        self, current: _Prepared | None, courier: ThreadPoolExecutor
    ) -> _Prepared | None:
        """Returns the commit after this one, if it could be prepared while this one was stored."""
        if self._ledger.head() != self._head:
            self._follow_rival()
            current = None
        if self._has_rival:
            self._check_next_batch()
        if not self._has_work():
            return None
        current = current or self._prepare(None)
        # The caller must learn whether the commit landed.
        with interrupt_put_off():
            return self._land(current, courier)

    def _land(self, current: _Prepared, courier: ThreadPoolExecutor) -> _Prepared | None:
        landing = courier.submit(current.land)
        try:
            has_more = len(self._plans) > len(current.revisions)
            can_look_ahead = not (self._has_rival or self._is_strict)
            following = self._prepare(current) if has_more and can_look_ahead else None
            wait([landing])
        finally:
            if landing.result():
                self._head = current.change.commit
                self._holders.committed(self._head)
                self._plans.pop([revision.identity_hash for revision in current.revisions])
                self._request.committed(current.revisions, self._head, len(self._plans))
        if not landing.result():
            raise LostRaceError
        return following

    def _prepare(self, in_flight: _Prepared | None) -> _Prepared:
        earlier = in_flight.revisions if in_flight else []
        head = in_flight.change.commit if in_flight else self._head
        revisions = self._next_batch(skip=len(earlier)) if in_flight else self._next_commit()
        if self._request.names_versions:
            revisions = at_versions(revisions, earlier, self._ledger, self._now)
        committer, graph = self._gate.committer, None
        if not self._request.defers_graph:
            unlanded = in_flight and in_flight.change.graph
            graph = committer.graph_after(head, self._now, unlanded, self._request.catching_up)
        clock_time = self._ledger.clock_time()
        # So that a small write's undated records start at the very time of its commit.
        if 0 <= clock_time - self._now < _FRESH_PLAN_MICROS:
            clock_time = self._now
        before = in_flight.change.commit if in_flight else self._request.last_commit
        heading = Heading(
            next_time(head, clock_time),
            self._provenance,
            run=before and before.run,
            finishes_run=len(self._plans) == len(earlier) + len(revisions),
            extract=self._request.extract,
            reverts=self._request.reverts,
        )
        opening = [] if before else [Revision([], [], marks=self._request.opening_marks)]
        change = committer.change_after(
            head, heading, self._request.catalog, opening + revisions, graph
        )
        return _Prepared(revisions, change, committer.lander(change))

    def _head_for_model(self) -> Commit | None:
        """The commit to build on, once the writer has been told if its model is not the store's."""
        if self._request.changes_model:
            return self._ledger.head()
        head = self._ledger.head()
        doubts = list(self._gate.adoption.doubts(head)) if head else []
        if doubts and self._is_strict:
            raise RefusedError(doubts)
        for doubt in doubts:
            self._request.warn(doubt)
        if head:
            refuse_broken_identity(self._ledger, head)
        return head

    def _build_on(self, head: Commit | None) -> None:
        self._head = head
        clock_time = self._ledger.clock_time()
        if head and is_ahead(head, clock_time):
            self._request.warn(Fault(clock_warning(head), code="clock"))
            self._now = clock_time
        else:
            self._now = next_time(head, clock_time)

    def _follow_rival(self) -> None:
        """Another writer has committed. Plan again what it touched, and from now on check each
        batch again in our turn, since its neighbours may have changed."""
        before = self._head
        self._has_rival = True
        self._build_on(self._head_for_model())
        if before and not self._ledger.has(before.commit, before.commit_hash):
            raise ConflictError(
                "the store was replaced by another history during this write.",
                hint="Run this again.",
                code="other-history",
            )
        numbers = range(next_number(before), next_number(self._head))
        for commit in map(self._ledger.commit, numbers):
            if not self._replan(self._ledger.touched_by(commit)):
                break

    def _check_next_batch(self) -> None:
        has_withdrawn = True
        while has_withdrawn:
            revisions = self._next_commit()
            self._request.checked(revisions, self._checker().check(revisions))
            has_withdrawn = self._withdraw_faulty()
        self._request.conclude()

    def _withdraw_faulty(self) -> bool:
        """Without the faulty records, those that depend on them may be faulty in turn."""
        has_withdrawn = False
        while affected := self._request.withdraw_faulty():
            has_withdrawn = True
            for keys in batches(affected, BATCH_ELEMENTS):
                self._replan(keys)
                revisions = list(self._plans.get(keys).values())
                self._request.checked(revisions, self._checker().check(revisions))
        return has_withdrawn

    def _plan_all(self) -> None:
        self._plans.clear()
        for revisions in self._request.plan(self._now):
            self._keep(revisions)

    def _replan(self, identity_hashes: Collection[str]) -> bool:
        """Returns whether it was enough to plan these elements."""
        revisions = self._request.replan(identity_hashes, self._now)
        if revisions is None:
            self._plan_all()
        else:
            self._keep(revisions)
        return revisions is not None

    def _keep(self, revisions: Sequence[Revision]) -> None:
        self._plans.put([self._with_links(revision) for revision in revisions])

    def _with_links(self, revision: Revision) -> Revision:
        if None not in [write.links for write in revision.writes]:
            return revision
        return revision._replace(writes=[self._linked(write) for write in revision.writes])

    def _linked(self, write: Write) -> Write:
        if write.links is not None:
            return write
        found = links(write.content.payload.values(), write.content.types, self._request.catalog)
        return write._replace(links=tuple(found))

    def _next_batch(self, skip: int = 0) -> list[Revision]:
        request = self._request
        most_bytes = sys.maxsize if request.is_atomic else MAX_COMMIT_BYTES
        return next(self._plans.batches(request.batch_size, most_bytes, skip), list[Revision]())

    def _next_commit(self) -> list[Revision]:
        if not self._is_strict:
            return self._next_batch()
        return sound_commit(self._next_batch(), self._plans, self._broken_by)

    def _broken_by(self, plans: Overlay, revisions: Sequence[Revision]) -> list[Finding]:
        blames = self._checker(plans).blames(
            [revision for revision in revisions if revision.writes]
        )
        return [finding for finding, _ in blames if finding.severity == "violation"]

    def _has_work(self) -> bool:
        # If a rival has done the rest of our work, an empty commit still has to finish the run.
        last = self._request.last_commit
        owes_a_commit = (
            not last.finishes_run if last else self._request.needs_commit(self._provenance)
        )
        return len(self._plans) > 0 or owes_a_commit

    def _checker(self, plans: Overlay | None = None) -> Checker:
        return Checker(
            self._ledger,
            self._gate.rules,
            plans or self._plans,
            self._holders,
            self._now,
            written_under=self._request.catalog,
            sightings=self._request.sightings,
            is_strict=self._is_strict,
        )

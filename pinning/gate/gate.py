"""The one way into the ledger. A write waits for its turn, is planned and checked, and is then
stored whole or not at all."""

from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import partial

from ...ontology.errors import Fault, InputError
from ..checks.checking import Checker
from ..checks.content import Validators
from ..checks.model_guard import Adoption, refuse_missing_model
from ..checks.rulebook import Rulebook
from ..checks.strictness import Strictness
from ..checks.value_index import OpenIndex, ValueIndex
from ..ledger.batching import batches
from ..ledger.commits import (
    BUNDLE_SOURCE,
    MIGRATE,
    Commit,
    ProvenanceStamp,
    clock_warning,
    is_ahead,
    next_time,
)
from ..ledger.entries import FUTURE, Revision, Write
from ..ledger.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..ledger.payload import links
from ..live_graph.catching_up import CatchUpResult, OnProgress, catch_up
from ..ports.backend import Backend, NoStoreError
from ..ports.plans import Plans
from ..read.ledger import Ledger
from .guarded_graph import GuardedGraph
from .interruption import interrupt_put_off
from .open_run import Offer, OpenRun, opened_run
from .request import FunctionRequest, Request
from .storing import Storing
from .turns import TurnQueue


class Gate:
    """Most verbs are one request, which `write` plans, checks and stores as one run.

    A verb whose later steps must read what its earlier steps wrote makes them one run like this:

        with gate.one_run(provenance, has_more=lambda: bool(steps)) as inside:
            while steps:
                inside.write(Step(inside.ledger, steps.pop()), provenance)
    """

    def __init__(
        self,
        ledger: Ledger,
        backend: Backend,
        new_plans: Callable[[], AbstractContextManager[Plans]],
        new_index: OpenIndex,
        *,
        strictness: Strictness,
        wait_seconds: float,
        offer: Offer = None,
    ) -> None:
        self.ledger = ledger
        self.validators = Validators(ledger.catalog)
        self.rules = Rulebook(self.validators)
        self.adoption = Adoption(ledger)
        self.published = ledger
        """The same as `ledger`, unless that shows an unfinished run."""
        self.new_plans = new_plans
        self.new_index = new_index
        self.strictness = strictness
        self._backend = backend
        self._offer = offer
        self._queue = TurnQueue(backend.turns, wait_seconds)
        self._run: OpenRun | None = None
        """This and `_has_more` are set only in the gate that `one_run` gives."""
        self._has_more: Callable[[], bool] = lambda: False

    def ensure_store(self) -> None:
        """Make the store if there is none, for a verb that can write its first commit."""
        try:
            self.ledger.head()
        except NoStoreError:
            self._backend.create()

    def turn(self, provenance: ProvenanceStamp) -> AbstractContextManager[OpenRun]:
        """Keep other writers out, for work that is no request, such as rebuilding the graph."""
        return opened_run(self._queue, self.ledger, self._backend, provenance, self._offer)

    def catch_up(
        self, provenance: ProvenanceStamp, on_progress: OnProgress | None
    ) -> CatchUpResult:
        """It takes the turn for each step, so that a long catch-up keeps no writer waiting."""
        turn = partial(self.turn, provenance)
        return catch_up(self.ledger, GuardedGraph(self._backend.graph, turn, turn), on_progress)

    def write(self, request: Request, provenance: ProvenanceStamp, dry_run: bool = False) -> None:
        """Nobody else commits between the request's `plan` and its last commit."""
        if not self._run:
            _refuse_false_provenance(provenance, is_migration=request.is_migration)
        if dry_run:
            with self._checked(request, self.ledger) as passage:
                passage.rehearse()
        elif self._run:
            with self._checked(request, self.ledger) as passage:
                passage.commit(self._run, provenance, self._has_more(), publishes=False)
        else:
            with self.turn(provenance) as run, self._checked(request, run.ledger) as passage:
                passage.commit(run, provenance, has_more=False, publishes=True)

    def commit(
        self, plan: Callable[[int], Sequence[Revision]], provenance: ProvenanceStamp
    ) -> Commit | None:
        """`write`, for what one function plans. Returns the last commit, if any was needed."""
        request = FunctionRequest(self.ledger.catalog, plan)
        self.write(request, provenance)
        return request.last_commit

    @contextmanager
    def one_run(
        self, provenance: ProvenanceStamp, has_more: Callable[[], bool], *, is_import: bool = False
    ) -> Generator["Gate"]:
        """Gives a gate whose writes are all one run, and whose `ledger` shows the run so far.

        Unlike a single request, such a run may write an element in several of its commits.

        `has_more` is asked after each request is planned, and says whether another may follow.
        If it says yes and no other request commits, an empty commit finishes the run.
        """
        _refuse_false_provenance(provenance, is_import=is_import)
        with self.turn(provenance) as run:
            inside = copy(self)
            inside.ledger, inside._run, inside._has_more = run.ledger, run, has_more
            yield inside
            if last := run.unfinished:
                inside._has_more = lambda: False
                inside.write(_Finish(self.ledger.catalog, lambda _now: []), last.provenance)

    @property
    def open_run(self) -> OpenRun:
        """The run of the gate that `one_run` gives."""
        assert self._run
        return self._run

    @contextmanager
    def _checked(self, request: Request, ledger: Ledger) -> Generator["_Passage"]:
        with self.new_plans() as plans, ValueIndex(ledger, self.new_index, plans) as values:
            passage = _Passage(self, ledger, request, plans, values)
            passage.plan_and_check()
            yield passage


def _refuse_false_provenance(
    provenance: ProvenanceStamp, *, is_migration: bool = False, is_import: bool = False
) -> None:
    """The ledger tells a migration and a merge by their provenance, and reads them differently."""
    if provenance.activity == MIGRATE and not is_migration:
        problem = f'the activity "{MIGRATE}" is for `migrate` alone.'
    elif any(each.iri.startswith(BUNDLE_SOURCE) for each in provenance.sources) and not is_import:
        problem = f"a source that starts with {BUNDLE_SOURCE} is for `import` alone."
    else:
        return
    raise InputError(problem, hint="Give another.", code="bad-argument")


class _Finish(FunctionRequest):
    """The empty commit that finishes a run whose last request wrote nothing."""

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        return True


class _Passage:
    """One request on its way through the gate."""

    def __init__(
        self, gate: Gate, ledger: Ledger, request: Request, plans: Plans, values: ValueIndex
    ) -> None:
        self._gate = gate
        self._ledger = ledger
        self._request = request
        self._plans = plans
        self._values = values
        self._strictness = gate.strictness.unless_given(request.strict)
        head = ledger.head()
        request.prepare()
        self._judge_model()
        self._now = self._time_after(head)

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
        left = len(self._plans)
        for revisions in self._plans.batches(self._request.batch_size, MAX_COMMIT_BYTES):
            left -= len(revisions)
            self._request.committed(revisions, None, left)

    def commit(
        self, run: OpenRun, provenance: ProvenanceStamp, has_more: bool, *, publishes: bool
    ) -> None:
        request = self._request
        if not (self._plans or request.needs_commit(provenance)):
            # A write that is not deferred leaves the live graph level, even if it commits nothing.
            if not request.defers_graph:
                catch_up(run.ledger, run.graph, request.catching_up)
            return
        storing = Storing(run, request, self._plans, request.stamp(provenance), self._now)
        last_revisions = storing.store(finishes_run=not has_more)
        # Once the run is published, the caller must learn of it.
        with interrupt_put_off():
            if publishes:
                run.publish()
            request.committed(last_revisions, storing.commits[-1], 0)
        for commit in storing.commits:
            self._values.committed(commit)

    def _judge_model(self) -> None:
        """Refuse a writer whose model is not the one that the published runs left in force."""
        head = self._gate.published.head_at(FUTURE)
        if head:
            refuse_missing_model(self._ledger, head)
        if head and not self._request.changes_model:
            self._gate.adoption.refuse_unless_in_force(head)

    def _time_after(self, head: Commit | None) -> int:
        """The time that the request takes as now."""
        clock_time = self._ledger.clock_time()
        if head and is_ahead(head, clock_time):
            self._request.warn(Fault(clock_warning(head), code="clock"))
            return clock_time
        return next_time(head, clock_time)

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

    def _replan(self, identity_hashes: Collection[str]) -> None:
        revisions = self._request.replan(identity_hashes, self._now)
        if revisions is None:
            self._plan_all()
        else:
            self._keep(revisions)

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

    def _checker(self) -> Checker:
        return Checker(
            self._ledger,
            self._gate.rules,
            self._plans,
            self._values,
            self._now,
            written_under=self._request.catalog,
            sightings=self._request.sightings,
            strictness=self._strictness,
            follows_moves=self._request.changes_model,
        )

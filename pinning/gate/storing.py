"""Storing the checked plans of one request, a commit at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from ...ontology.errors import ConflictError
from ..ledger.commits import Commit, Heading, ProvenanceStamp, next_time
from ..ledger.entries import Revision
from ..ledger.limits import MAX_COMMIT_BYTES
from ..ledger.marks import Mark
from ..ports.backend import CommitRows, TooLargeError
from ..ports.plans import Plans
from ..read.ledger import Ledger
from ..read.models import ModelHistory
from .committing import Committer
from .derivation import at_versions
from .open_run import OpenRun
from .request import Request

_FRESH_PLAN_MICROS = 2 * 10**6


class _Prepared(NamedTuple):
    """A commit that needs only to be sent."""

    revisions: list[Revision]
    rows: CommitRows
    land: Callable[[], None]


class Storing:
    """Each commit is prepared while the one before it is on its way to the database."""

    def __init__(
        self, run: OpenRun, request: Request, plans: Plans, provenance: ProvenanceStamp, now: int
    ) -> None:
        """`now` is the time at which the request was planned."""
        self.commits: list[Commit] = []
        self._run = run
        self._committer = Committer(run.ledger, run.graph)
        self._request = request
        self._plans = plans
        self._provenance = provenance
        self._now = now
        self._opening_marks = [*request.opening_marks, *_marks_of_model(run.ledger, request)]
        self._most_bytes = MAX_COMMIT_BYTES
        self._prepared: _Prepared | None = None

    def store(self, *, finishes_run: bool) -> list[Revision]:
        """Make at least one commit. The request is told of each but the last, whose revisions are
        returned, because the caller may first have to publish the run."""
        with ThreadPoolExecutor(1, "ontopin-commit") as courier:
            while True:
                revisions = self._run.retried(lambda: self._commit_next(courier, finishes_run))
                if revisions is None:
                    continue
                if not self._plans:
                    return revisions
                self._request.committed(revisions, self.commits[-1], len(self._plans))

    def _commit_next(
        self, courier: ThreadPoolExecutor, finishes_run: bool
    ) -> list[Revision] | None:
        """Returns what was committed, or `None` if it was too large and must be cut smaller."""
        current = self._prepared or self._prepare(None, finishes_run)
        self._prepared = following = None
        landing = courier.submit(current.land)
        if len(self._plans) > len(current.revisions):
            with suppress(ConflictError):  # It is prepared again, once it is due.
                following = self._prepare(current, finishes_run)
        try:
            landing.result()
        except TooLargeError:
            if len(current.revisions) < 2:
                raise
            self._most_bytes = sum(revision.size for revision in current.revisions) // 2
            return None
        self._run.landed(current.rows)
        self.commits.append(commit := current.rows.commit)
        self._run.unfinished = None if commit.finishes_run else commit
        self._plans.pop(len(current.revisions))
        self._prepared = following
        return current.revisions

    def _prepare(self, in_flight: _Prepared | None, finishes_run: bool) -> _Prepared:
        request, ledger = self._request, self._run.ledger
        earlier = in_flight.revisions if in_flight else []
        head = in_flight.rows.commit if in_flight else self._run.head
        marks = [] if in_flight or self.commits else self._opening_marks
        most_bytes = self._most_bytes - sum(len(mark.value or "") for mark in marks)
        batches = self._plans.batches(request.batch_size, most_bytes, skip=len(earlier))
        revisions = next(batches, list[Revision]())
        if request.names_versions:
            revisions = at_versions(revisions, earlier, ledger, self._now)
        graph = None
        if not request.defers_graph:
            unlanded = in_flight and in_flight.rows.graph
            graph = self._committer.graph_after(head, self._now, unlanded, request.catching_up)
        clock_time = ledger.clock_time()
        # So that a small write's undated records start at the very time of its commit.
        if 0 <= clock_time - self._now < _FRESH_PLAN_MICROS:
            clock_time = self._now
        before = in_flight.rows.commit if in_flight else self._run.unfinished
        heading = Heading(
            next_time(head, clock_time),
            self._provenance,
            run=before and before.run,
            finishes_run=finishes_run and len(self._plans) == len(earlier) + len(revisions),
            extract=request.extract,
            reverts=request.reverts,
        )
        opening = [Revision([], [], marks=marks)] if marks else []
        rows = self._committer.rows_after(
            head, heading, request.catalog, opening + revisions, graph
        )
        return _Prepared(revisions, rows, self._run.lander(rows))


def _marks_of_model(ledger: Ledger, request: Request) -> list[Mark]:
    """A merge or a revert may write under a stored catalog, which keeps the source that it had."""
    is_ours = request.catalog.schema_version == ledger.catalog.schema_version
    return ModelHistory(ledger).missing_marks() if is_ours else []

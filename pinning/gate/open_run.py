"""A run between taking the turn and publishing. Its commits are stored, and no reader sees them."""

import logging
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeAlias, TypeVar

from ...ontology.errors import BackendError, ConflictError, OntopinError
from ...ontology.names import counted
from ..ledger.commits import Commit, ProvenanceStamp, next_number
from ..ledger.erased_text import ErasedText
from ..ports.backend import Backend, CommitRows, Horizon, LiveGraph, NoAnswerError, ReplyLostError
from ..ports.retrying import retried
from ..read.ledger import Ledger
from ..read.visible import InsideRun, Published
from .guarded_graph import GuardedGraph
from .interruption import interrupt_put_off
from .landing import land
from .removal import Removal
from .turns import Turn, TurnQueue

Offer: TypeAlias = Callable[[CommitRows], None] | None
"""Shows the read model each commit that is about to be stored, and that may never be."""

_Result = TypeVar("_Result")

_ATTEMPTS = 8
_COMMITS_REMOVED_IN_SILENCE = 10

_log = logging.getLogger("ontopin")


class TurnLostError(BackendError):
    code = "turn-lost"

    def __init__(self) -> None:
        super().__init__(
            "this run lost its turn, and nothing of it was stored. Either it stood still past its "
            "lease and another writer took its turn, or the store was replaced.",
            hint="Run this again.",
        )


@contextmanager
def opened_run(
    queue: TurnQueue, ledger: Ledger, backend: Backend, provenance: ProvenanceStamp, offer: Offer
) -> Generator["OpenRun"]:
    """Wait for the turn. The run is published at the end, or removed if anything is raised."""
    with queue.turn(provenance) as turn:
        run = OpenRun(ledger, backend, turn, offer)
        run.clear_up_after_dead_run()
        try:
            yield run
        except NoAnswerError:
            raise  # The next writer removes the run.
        except BaseException as error:
            try:
                run.take_back()
            except TurnLostError:
                # Its commits were removed under it, which explains whatever went wrong.
                if isinstance(error, OntopinError):
                    raise
            except OntopinError:
                pass  # The next writer removes the run.
            raise
        run.publish()


class OpenRun:
    def __init__(self, ledger: Ledger, backend: Backend, turn: Turn, offer: Offer) -> None:
        assert isinstance(ledger.viewpoint, Published)
        self._published = ledger.viewpoint
        self._before, self._left_erasing_after = self._published.look().horizon
        self._erased = ErasedText([])
        self._viewpoint = InsideRun(self._published, Horizon(self._before), self._erased)
        self._backend = backend
        self._turn = turn
        self._offer = offer
        self._is_over = False
        self.unfinished: Commit | None = None
        """The last commit that a request made, unless it finished the run. Restored commits belong
        to the runs of their bundle, and do not count."""
        self.ledger = ledger.seen_from(self._viewpoint)
        """It shows the run's own commits too."""
        self.graph: LiveGraph = GuardedGraph(backend.graph, self._still_in_turn)
        self._removal = Removal(self.ledger, backend, self.graph, turn.token, self.retried)

    @property
    def head(self) -> Commit | None:
        """The commit that the next one follows."""
        return self._viewpoint.visible.horizon.head

    @property
    def last_commit(self) -> Commit | None:
        """The last one that was stored in this turn, if any was."""
        return None if self.head == self._before else self.head

    def clear_up_after_dead_run(self) -> None:
        """It may have left unpublished commits, or published an erasure and left its text."""
        if numbers := range(next_number(self._before), self._turn.last_commit + 1):
            _log.warning(
                "removing %s of a run that did not finish.", counted(len(numbers), "commit")
            )
            self._removal.remove_commits(numbers)
        if self._left_erasing_after is not None:
            self._removal.remove_erased_text(self._left_erasing_after)

    def lander(self, rows: CommitRows) -> Callable[[], None]:
        """Do all but the writing now. The function that is returned stores the commit, and may be
        called from another thread. After it, tell `landed`."""
        append = self._backend.appender(rows, self._turn.token)
        if self._offer:
            self._offer(rows)
        return partial(land, self._backend.ledger, rows.commit, append)

    def landed(self, rows: CommitRows) -> None:
        self._erased.add(rows.marks)
        erasing_after = self._viewpoint.visible.horizon.erasing_after
        if erasing_after is None and self._erased:
            erasing_after = rows.commit.commit - 1
        self._viewpoint.move_to(Horizon(rows.commit, erasing_after))

    def retried(self, action: Callable[[], _Result]) -> _Result:
        """While this run has the turn, a conflict has a passing cause, such as a restart."""

        def attempt() -> _Result:
            try:
                return action()
            except ConflictError:
                self._require_turn()
                raise

        return retried(attempt, _ATTEMPTS, ConflictError)

    def publish(self) -> None:
        """Let readers see all of the run, and end the turn."""
        if self._is_over:
            return
        with interrupt_put_off():
            self._is_over = True
            horizon = self._viewpoint.visible.horizon
            self._show(horizon)
            if horizon.erasing_after is not None:
                self._finish_erasure(horizon, horizon.erasing_after)

    def take_back(self) -> None:
        """Remove the run's commits. The next writer looks again, in case one arrives late."""
        if self._is_over:
            return
        self._is_over = True
        if self.last_commit:
            self._require_turn()
        # One more commit may have landed than the run has heard of.
        numbers = range(next_number(self._before), next_number(self.head) + 1)
        if len(numbers) > _COMMITS_REMOVED_IN_SILENCE:
            _log.warning("taking this run back. With Ctrl-C, the next writer does that instead.")
        self._removal.remove_commits(numbers)

    def _show(self, horizon: Horizon) -> None:
        last = self.last_commit
        turns, token = self._backend.turns, self._turn.token
        try:
            had_turn = turns.publish(token, horizon.last_commit, horizon.erasing_after)
            # The request may have been sent twice, and then the first one ended the turn.
            if (
                last
                and not had_turn
                and self._published.look().commits(last.commit - 1, 1) != [last]
            ):
                raise TurnLostError
        except NoAnswerError as error:
            if last is None:
                raise
            raise ReplyLostError(
                f"this run is stored either whole or not at all: {error.problem}",
                hint="Run this again, or see whether `ontopin log` has it.",
                code=error.code,
            ) from error
        self._published.move_to(horizon)

    def _finish_erasure(self, horizon: Horizon, erasing_after: int) -> None:
        with suppress(TurnLostError):  # The writer that took the turn does this.
            self._removal.remove_erased_text(erasing_after)
            self._backend.turns.publish(self._turn.token, horizon.last_commit, None)

    @contextmanager
    def _still_in_turn(self) -> Generator[None]:
        self._require_turn()
        yield

    def _require_turn(self) -> None:
        if not self._backend.turns.renew(self._turn.token):
            raise TurnLostError

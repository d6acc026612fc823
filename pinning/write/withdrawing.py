"""`end` and `retract` of one element, as a request to the gate."""

from collections.abc import Callable, Iterable, Sequence

from ...ontology.errors import Fault, RefusedError, fault_of
from ..model.display import display_name
from ..model.entries import History, Revision, Write, time_text
from ..model.timeline import timeline_after
from ..read.ledger import Ledger
from .planning import PlanError, plan_end, plan_retraction
from .request import Request
from .results import PinResult


class Withdrawing(Request):
    def __init__(
        self,
        ledger: Ledger,
        reference: str,
        at: int | None,
        consequences: Callable[[Ledger, History, Sequence[Write]], list[Revision]],
    ) -> None:
        """With no time it is a retraction. `consequences` gives what else goes with it."""
        super().__init__(ledger.catalog)
        self._ledger = ledger
        self._reference = reference
        self._at = at
        self._consequences = consequences
        self._revision = Revision([], [])

    def plan(self, now: int) -> Iterable[Sequence[Revision]]:
        history = self._ledger.find(self._reference)
        try:
            writes = plan_retraction(history) if self._at is None else plan_end(history, self._at)
        except PlanError as error:
            name = display_name(history[0], self.catalog.namespace)
            fault = fault_of(f"{name}: {error.problem}", error.hint, error.code)
            raise RefusedError([fault]) from error
        self._revision = Revision(history, writes)
        return [[self._revision, *self._consequences(self._ledger, history, writes)]]

    def result(self) -> PinResult:
        timeline = timeline_after(self._revision)
        if self._at is not None and (later := next(timeline.stretches(self._at), None)):
            again = f"{self._reference} holds again from {time_text(later.start)}."
            self.warn(Fault(f"{again} End that too if it should not."))
        return PinResult(
            updated=int(bool(self._revision.writes)),
            unchanged=int(not self._revision.writes),
            commit=self.last_commit and self.last_commit.commit,
            warnings=self.warnings,
        )

"""Folding elements again in a run that changes matches."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence

from ...ontology.errors import Fault
from ..feeds.fold import Fold
from ..feeds.folding import Folder
from ..feeds.refolding import Refolder
from ..feeds.requests import Refolding
from ..feeds.sources import Sources
from ..ledger.records import Claim
from ..pins.element import ElementPlan
from ..pins.withdrawals import retraction
from .moves import Moves


class MovingRefolder(Refolder):
    """It gives each element's sources as they are after the moves."""

    def __init__(
        self, before: Folder, after: Folder, warn: Callable[[Fault], object], moves: Moves
    ) -> None:
        super().__init__(before, after, warn)
        self._moves = moves

    def load(self, keys: Collection[str]) -> None:
        self._moves.load(keys)

    def sources(self, plan: ElementPlan) -> Sources:
        sources = super().sources(plan)
        self._moves.apply(sources)
        if match := self._moves.matches.get(plan.identity_hash):
            plan.mark(match.mark())
        return sources

    def refold(
        self,
        plan: ElementPlan,
        sources: Sources,
        claims: Sequence[Claim] = (),
        revive: bool = False,
    ) -> Fold:
        """An element that the moves leave with no source is retracted, and names its successor."""
        folded = super().refold(plan, sources, claims, revive)
        successor = self._moves.successors.get(plan.identity_hash)
        if successor and plan.history and not (sources.is_held or sources.pinned):
            plan.drop_writes()
            for write in retraction(plan.history):
                plan.force(write._replace(derived_from=(successor.iri,)))
        return folded


class Rematching(Refolding):
    """A request with no records that may change matches. A subclass adds them in `_rematch`."""

    def _new_refolder(self, before: Folder, after: Folder) -> Refolder:
        self._moves = Moves(before, self._members)
        self._rematch(self._moves)
        self._moves.settle()
        return MovingRefolder(before, after, self.warn, self._moves)

    @abstractmethod
    def _rematch(self, moves: Moves) -> None: ...

    def _elements(self) -> Iterable[str]:
        return sorted(self._moves.affected)

    def _plan_element(self, plan: ElementPlan) -> None:
        sources = self._refolder.sources(plan)
        if sources.was_held or sources.is_held:
            self._refold(plan, sources)

"""`pin`, `end` and `retract`. On an element that a feed holds, a pin or an end is a correction."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from ..ledger.entries import FUTURE, Write
from ..ledger.erasures import erasure_against
from ..ledger.marks import CONFIRMED
from ..ledger.records import Claim
from ..pins.element import ElementPlan
from ..pins.planning import plan_pins, remark_on_pins
from ..pins.run import Run
from .correcting import Edit, add_corrections
from .facts import EXISTS
from .folding import Folder
from .refolding import Refolder
from .rows import Row
from .sources import Sources, has_sources
from .suspension import suspend, suspended


class Pinning(Run):
    """A record is planned as on any element. If a feed holds the element, what that plan would
    change is stored as corrections instead, and the element is folded again."""

    @cached_property
    def _refolder(self) -> Refolder:
        folder = Folder(self._ledger)
        return Refolder(folder, folder, self.warn)

    def _plan_element(
        self, plan: ElementPlan, claims: list[Claim], now: int, has_rejected: bool
    ) -> None:
        plan_pins(plan, claims, now, self._catalogs, self._settings)
        if self._cascade:
            self._cascade.end_dependent(plan)
        # What brings back erased values is left as it is planned, for the gate to refuse.
        erased = [entry for entry in plan.history if entry.content.payload.is_erased]
        is_erased = any(erasure_against(erased, write) for write in plan.writes)
        may_correct = plan.writes and plan.writes[-1].operation != "retract" and not is_erased
        sources = self._refolder.sources(plan) if may_correct and has_sources(plan.marks) else None
        if sources and sources.is_held:
            self._correct(plan, sources, claims)
        else:
            self._cite(plan, claims)
        if not plan.writes and has_sources(plan.marks):
            self._end_suspended(plan, claims)
        remark_on_pins(plan, claims, self._catalogs)

    def _correct(self, plan: ElementPlan, sources: Sources, claims: list[Claim]) -> None:
        folder = self._refolder.before
        edits = list(self._edits(plan, sources, claims))
        add_corrections(sources, folder.fold(sources), edits, self.catalog)
        plan.drop_writes()
        self._refolder.refold(plan, sources, claims, revive=True)
        for mark in sources.marks(plan.writes):
            plan.mark(mark)

    def _end_suspended(self, plan: ElementPlan, claims: list[Claim]) -> None:
        """An end changes nothing while its element is suspended, but must hold when it is back."""
        ends = sorted(c.valid_from for c in claims if c.operation == "end" and c.valid_from)
        sources = self._refolder.sources(plan) if ends else None
        if sources and (spans := suspended(sources)):
            suspend(sources, [])
            count, row = len(sources.corrections), Row(plan.history[-1].content)
            edits = [Edit(at, FUTURE, row, None, open_until=FUTURE) for at in ends]
            add_corrections(sources, self._refolder.before.fold(sources), edits, self.catalog)
            if len(sources.corrections) > count:
                suspend(sources, spans)
                plan.remarks.clear()
                for mark in sources.marks(()):
                    plan.mark(mark)

    def _edits(
        self, plan: ElementPlan, sources: Sources, claims: Sequence[Claim]
    ) -> Iterator[Edit]:
        """The plan stops a record with no end at the feeds' next change, which may be of another
        value. Its correction goes on until the run's next record, unless the fold ends it."""
        by_position = {claim.position: claim for claim in claims}
        pieces = [(s, e, w) for s, e, w in plan.timeline.pieces() if isinstance(w, Write)]
        starts = sorted([FUTURE, *(c.valid_from for c in claims if c.valid_from is not None)])
        begun: set[tuple[int, str]] = set()
        for start, end, write in pieces:
            claim = by_position.get(write.position or 0)
            row = Row(write.content, position=write.position)
            if claim:
                derived_from = write.derived_from if claim.derived_from else ()
                row = row._replace(derived_from=derived_from, citation=self._citation(claim))
            is_assertion = write.operation == "assert"
            facts = sources.facts(row) | {EXISTS: True} if is_assertion else None
            is_whole = is_assertion and claim is not None and claim.patched is None
            if claim is None:
                yield Edit(start, end, row, facts)
            elif is_assertion and claim.valid_to is not None:
                yield Edit(start, end, row, facts, "throughout", is_whole=is_whole)
            elif (claim.position, write.operation) not in begun:
                begun.add((claim.position, write.operation))
                next_record = starts[bisect_right(starts, start)]
                stop = min(plan.next_confirmation(CONFIRMED, start), next_record)
                yield Edit(start, end, row, facts, open_until=stop, is_whole=is_whole)

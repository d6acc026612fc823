"""`sh:minCount` and `sh:maxCount` on an `sh:inversePath`, counted in one sweep of a life."""

from collections.abc import Iterator
from functools import cache

from ....ontology.layout import Layout
from ....shapes.compiled import count_complaint, with_message
from ....shapes.inverse_counts import InverseCount
from ...ledger.spans import Interval, sweep, union
from ..content import Validators
from ..findings import Finding, latest_arrivals
from ..lives import Form, Life
from ..world import Referral, World
from .rule import Rule, name_in, periods


class ReferrerCounts(Rule):
    def __init__(self, validators: Validators, counts: list[InverseCount]) -> None:
        super().__init__(validators)
        self._counts = counts
        self._counts_of = cache(self._find_counts)

    def watched(self) -> set[str]:
        """The properties that are counted at their targets."""
        return {count.property for count in self._counts}

    def bears_on(self, form: Form) -> bool:
        return bool(self._counts_of(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for form, when in periods(life, world, window):
            for count in self._counts_of(form):
                seen = sweep(_counted(world.witnessed_referrals(life.iri), count), *when)
                if count.max_count is not None or any(len(p) < count.min_count for *_, p in seen):
                    yield from self._miscounts(life, form.layout, count, world, when)

    def _miscounts(
        self, life: Life, layout: Layout, count: InverseCount, world: World, when: Interval
    ) -> Iterator[Finding]:
        name = f"inverse of {name_in(layout, count.property)}"
        least, most = count.min_count, count.max_count
        for start, end, present in sweep(_counted(world.referrals(life.iri), count), *when):
            if problem := count_complaint(layout.name, name, len(present), least, most):
                is_short = len(present) < least
                spans = (s for iri in count.classes for s in world.in_class(life, iri, start, end))
                for span in union(spans):
                    yield Finding(
                        "shape",
                        life.iri,
                        *span,
                        with_message(problem, count.message),
                        others=latest_arrivals(present),
                        severity=count.severity,
                        component="MinCount" if is_short else "MaxCount",
                        about=(count.shape, is_short),
                        excess=abs(len(present) - (least if is_short else most or 0)),
                    )

    def _find_counts(self, form: Form) -> list[InverseCount]:
        if not self._counts:
            return []
        classes = form.possible_classes(self.catalog)
        return [count for count in self._counts if not classes.isdisjoint(count.classes)]


def _counted(referrals: list[Referral], count: InverseCount) -> Iterator[tuple[int, int, str]]:
    return ((r.start, r.end, r.source) for r in referrals if r.tie.is_stated_as(count.property))

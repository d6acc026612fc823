"""What `sync --cascade` ends is only suspended: it is back wherever all that it depends on is.

If Tuesday's payroll drops Emil, his badge is suspended from Tuesday. If that extract is replaced
or withdrawn, or any later extract has him again, the badge is back for as long as he is. So the
badge's timeline does not depend on the order in which the extracts came.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from ..ledger.batching import batches
from ..ledger.entries import FUTURE, PAST, Content, History, Revision
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.spans import Spans, outside, union, within
from ..ledger.timeline import Timeline
from ..pins.cascade import Dependence
from ..pins.element import ElementPlan, Span
from ..read.ledger import Ledger
from .corrections import Correction
from .facts import EXISTS
from .rows import Row
from .sources import Sources

Planner = Callable[[Collection[str]], list[Revision]]
"""Plans these elements again, as the run would leave them."""


def suspended(sources: Sources) -> Spans:
    corrections = sources.corrections.values()
    return union((each.start, each.end) for each in corrections if each.is_suspension)


def suspend(sources: Sources, spans: Spans) -> None:
    """Make these the times at which the element is suspended."""
    if spans == suspended(sources):
        return
    sources.corrections = {n: c for n, c in sources.corrections.items() if not c.is_suspension}
    said = Row(Content(sources.history[-1].content.types))
    for start, end in spans:
        sources.correct(Correction(start, end, said, (EXISTS,), "suspended", is_end=True))


class Returns:
    """The elements that a run brings back, and the suspended dependents that follow them."""

    def __init__(self, ledger: Ledger) -> None:
        self.still_suspended: dict[str, Spans] = {}
        """For each dependent that follows, when something that it depends on is still absent."""
        self._ledger = ledger
        self._dependence = Dependence(ledger)
        self._returning: set[str] = set()

    def note(self, plan: ElementPlan) -> None:
        if plan.history and plan.writes:
            had = _presence(plan.stored)
            if any(outside(had, *span) for span in _presence(plan.timeline)):
                self._returning.add(plan.identity_hash)

    def follow(
        self, sources_of: Callable[[Collection[str]], Iterator[Sources]], plan: Planner
    ) -> Iterator[list[Revision]]:
        """Plan the dependents again, a level at a time. Planning them notes the next level."""
        while returning := sorted(self._returning):
            self._returning.clear()
            for keys in batches(returning, BATCH_ELEMENTS):
                dependents = self._dependence.dependents(self._ledger.histories(keys).values())
                waiting = [each for each in sources_of(dependents) if suspended(each)]
                if lifted := self._lift(waiting, dependents, plan):
                    yield plan(lifted)

    def _lift(
        self, waiting: Sequence[Sources], causes: dict[str, set[str]], plan: Planner
    ) -> list[str]:
        """Work out what stays suspended, and return the elements for which that has changed."""
        noted = set(self._returning)
        wanted = {identity_hash(iri) for each in waiting for iri in causes[each.key]}
        planned = {revision.identity_hash: revision for revision in plan(wanted)} if wanted else {}
        self._returning = noted  # The causes were planned only to be read.
        lifted: list[str] = []
        for sources in waiting:
            revisions = (planned[identity_hash(iri)] for iri in causes[sources.key])
            gaps = union(gap for each in revisions for gap in _gaps(each.history, each.writes))
            stored = suspended(sources)
            left = union(part for span in stored for part in within(gaps, *span))
            if left != self.still_suspended.get(sources.key, stored):
                self.still_suspended[sources.key] = left
                lifted.append(sources.key)
        return lifted


def _presence(timeline: Timeline[Span]) -> Spans:
    return union(stretch[:2] for stretch in timeline.stretches())


def _gaps(history: History, writes: Sequence[Span]) -> Spans:
    return outside(_presence(Timeline([*history, *writes])), PAST, FUTURE)

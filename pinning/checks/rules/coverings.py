"""Complete sets of subclasses, which `owl:unionOf` and `owl:disjointUnionOf` state."""

from collections.abc import Iterator
from functools import cache

from ....ontology.names import local_name, with_article
from ...ledger.spans import Interval, outside, union
from ..content import Validators
from ..findings import Finding
from ..lives import Life, StateForm
from ..world import World
from .rule import GraphRule, Reads, any_of, periods


class Coverings(GraphRule):
    """If a Person is a Child or an Adult, each must be one of them at every time. A Role that it
    plays counts, and so does a class that a situation gives it."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        concepts = self.catalog.domain_concepts
        self._all = [
            (concept.iri, members) for concept in concepts for members in concept.coverings
        ]
        self._in_doubt = cache(self._find_in_doubt)

    def reads(self) -> Reads:
        return Reads(own_classes={iri for whole, members in self._all for iri in (whole, *members)})

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._in_doubt(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for form, when in periods(life, world, window):
            for whole, members in self._in_doubt(form):
                problem = f"{with_article(local_name(whole))} must be {any_of(members)}"
                finding = Finding("covering", life.iri, *when, f"{problem}, and it is not.")
                may_fit = self.could_be_any(form.layout, members)
                for span in world.in_class(life, whole, *when):
                    covered = union(s for iri in members for s in world.in_class(life, iri, *span))
                    for start, end in outside(covered, *span):
                        yield finding._replace(start=start, end=end, is_incomplete=may_fit)

    def _find_in_doubt(self, form: StateForm) -> list[tuple[str, tuple[str, ...]]]:
        possible = form.possible_classes(self.catalog)
        return [
            (whole, members)
            for whole, members in self._all
            if whole in possible and form.layout.classes.isdisjoint(members)
        ]

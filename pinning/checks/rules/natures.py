"""What UFO says of a whole life: rigid classes are kept, and an aspect needs its bearer."""

from collections.abc import Iterator
from functools import cache

from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.names import local_name, with_article
from ....ontology.vocabulary import ANTI_RIGID, GUFO, RIGID, is_built_in
from ...ledger.entries import PAST
from ...ledger.spans import Interval, outside, union
from ..content import Validators
from ..findings import Finding
from ..lives import Life, StateForm
from ..world import World, stated_as
from .rule import GraphRule, Reads

_INHERES_IN = Direction(GUFO.inheresIn)
_MEDIATES = Direction(GUFO.mediates)


class Rigidity(GraphRule):
    """More may be learnt later, so a Dog may come to be called a Poodle. It then stays one."""

    can_fault_a_new_version = False

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._rigid = cache(self._rigid_classes)

    def reads(self) -> Reads:
        return Reads()

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._rigid(form.layout))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        if len(life.states) == 1:
            return
        held: set[str] = set()
        for state in life.states:
            for iri in self.taxonomy.most_specific(held - state.layout.classes):
                was, now = with_article(local_name(iri)), with_article(state.layout.name)
                problem = f"it was {was}, which nothing stops being, and is then {now}."
                hint = "Mend its type over its whole life, or give the other its own id."
                yield Finding(
                    "rigidity", life.iri, state.start, state.end, problem, hint=hint, about=iri
                )
            held |= self._rigid(state.layout)

    def _rigid_classes(self, layout: Layout) -> set[str]:
        """What has happened does not change, so an event's classes are rigid by default."""
        stereotype = self.taxonomy.stereotype
        classes = self.catalog.concepts.keys() & layout.classes
        if layout.kind == "perdurant":
            return {c for c in classes if not is_built_in(c) and stereotype(c) not in ANTI_RIGID}
        return {iri for iri in classes if stereotype(iri) in RIGID}


class Bearers(GraphRule):
    """An aspect has one bearer for life. `Links` checks the presence of a bearer that it names."""

    def reads(self) -> Reads:
        _, bears = stated_as(self.catalog, _INHERES_IN)
        return Reads(targets=True, referrers=bears, referrer_lives=bears)

    def applies_to(self, form: StateForm) -> bool:
        own, theirs = stated_as(self.catalog, _INHERES_IN)
        may_be_borne = bool(theirs) and self.taxonomy.could_be(form.layout.ancestry, GUFO.Aspect)
        return may_be_borne or not own.isdisjoint(form.properties)

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        related = world.related(life, _INHERES_IN)
        bearings = sorted((s, e, bearer) for s, e, bearer in related if isinstance(bearer, str))
        if not bearings:
            return
        since, _, first = bearings[0]
        for start, end, bearer in bearings:
            if bearer != first and start > since:
                problem = f"its bearer changes from {world.name(first)} to {world.name(bearer)}."
                hint = "An aspect has one bearer for life, so give the other its own id."
                others = (first, bearer)
                yield Finding("bearer", life.iri, start, end, problem, GUFO.inheresIn, others, hint)
        bearer = world.life(first)
        if bearer.states:
            allowed = union([*bearer.presence, *self._named_by_itself(life)])
            problem = f"it depends on {world.name(first)}, which does not exist."
            for begins, ends in life.presence:
                known_from = bearer.presence[0][0] if begins == PAST else begins
                for start, end in outside(allowed, known_from, ends):
                    yield Finding(
                        "dependence", life.iri, start, end, problem, GUFO.inheresIn, (first,)
                    )

    def _named_by_itself(self, life: Life) -> list[Interval]:
        own, _ = stated_as(self.catalog, _INHERES_IN)
        return [(s.start, s.end) for s in life.states if not own.isdisjoint(s.form.properties)]


class Mediation(GraphRule):
    """A relator has at least one participant."""

    def reads(self) -> Reads:
        return Reads(referrers=stated_as(self.catalog, _MEDIATES)[1])

    def applies_to(self, form: StateForm) -> bool:
        return form.layout.kind == "relator" and GUFO.mediates not in form.properties

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        binding = union((start, end) for start, end, _ in world.related(life, _MEDIATES))
        for state in life.states:
            problem = f"{state.layout.name} is a relator, and binds nobody."
            hint = 'Give its participants under "roles".'
            for start, end in outside(binding, state.start, state.end):
                finding = Finding("unbound", life.iri, start, end, problem, GUFO.mediates)
                yield finding._replace(hint=hint, is_incomplete=True)

"""What UFO says of a whole life: rigid classes are kept, and an aspect needs its bearer."""

from collections.abc import Iterator
from functools import cache
from itertools import product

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
from .rule import GraphRule, Reads, any_of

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


class BearerClasses(GraphRule):
    """A quality or a mode has a bearer. It has only one, so that must be in the class of every
    restriction that asks for some bearer."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        properties = self.catalog.properties
        self._wanted = [
            (concept.iri, restriction)
            for concept in self.catalog.domain_concepts
            for restriction in concept.restrictions
            if restriction.min_count and not restriction.inverse
            if (prop := properties.get(restriction.property)) and prop.is_under(GUFO.inheresIn)
        ]

    def reads(self) -> Reads:
        _, bears = stated_as(self.catalog, _INHERES_IN)
        classes = {iri for _, restriction in self._wanted for iri in restriction.classes}
        return Reads(targets=True, referrers=bears, referrer_lives=bears, neighbour_classes=classes)

    def applies_to(self, form: StateForm) -> bool:
        inhering = (GUFO.IntrinsicAspect, GUFO.ExtrinsicMode, *(iri for iri, _ in self._wanted))
        return not form.layout.classes.isdisjoint(inhering)

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        related = world.related(life, _INHERES_IN)
        borne = union((start, end) for start, end, _ in related)
        for state in life.during(*window):
            if not self.applies_to(state.form):
                continue
            problem = f"{state.layout.name} is an aspect, and has no bearer."
            hint = 'Give it one, as "inheres_in".'
            known_from = borne[0][0] if borne and state.start == PAST else state.start
            for span in outside(borne, known_from, state.end):
                finding = Finding("bearer", life.iri, *span, problem, GUFO.inheresIn, hint=hint)
                yield finding._replace(is_incomplete=True)
            for start, end, bearer in related:
                if isinstance(bearer, str):
                    when = max(start, state.start), min(end, state.end)
                    yield from self._misfits(life, state.form, world.life(bearer), world, when)

    def _misfits(
        self, life: Life, form: StateForm, bearer: Life, world: World, when: Interval
    ) -> Iterator[Finding]:
        # `Links` judges the range of the property that names the bearer.
        stated = filter(None, map(self.catalog.properties.get, form.properties))
        judged = {prop.ranges for prop in stated if prop.is_under(GUFO.inheresIn)}
        wanted = {r.classes for owner, r in self._wanted if owner in form.layout.classes}
        for classes, theirs in product(sorted(wanted - judged - {()}), bearer.during(*when)):
            if any(self.leaves_open(theirs.layout, iri) for iri in classes):
                continue
            span = max(when[0], theirs.start), min(when[1], theirs.end)
            fitting = union(s for iri in classes for s in world.in_class(bearer, iri, *span))
            problem = (
                f"{with_article(form.layout.name)} must inhere in {any_of(classes)}, and "
                f"{world.name(bearer.iri)} is {with_article(theirs.layout.name)}."
            )
            may_fit = self.could_be_any(theirs.layout, classes)
            for gap in outside(fitting, *span):
                finding = Finding("bearer", life.iri, *gap, problem, GUFO.inheresIn, (bearer.iri,))
                yield finding._replace(about=(bearer.iri, classes), is_incomplete=may_fit)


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

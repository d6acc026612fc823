"""What is bound or linked to must be there, and of the right class, at the time in question."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from ....ontology.constraints import PropertyShape
from ....ontology.layout import Layout
from ....ontology.names import quoted, with_article
from ....ontology.vocabulary import GUFO, XSD
from ....shapes.compiled import with_message
from ....shapes.value_tests import class_requirement
from ...ledger.entries import FUTURE, PAST
from ...ledger.spans import ALWAYS, Interval, Spans, outside, union, within
from ..binding import fits
from ..content import Validators
from ..findings import Finding, period
from ..lives import Form, Life, State, Tie
from ..world import World
from .rule import Rule, any_of, name_in

DEPENDENCE = (GUFO.mediates, GUFO.inheresIn, GUFO.externallyDependsOn)
_PARTICIPATION = (GUFO.participatedIn, GUFO.manifestedIn, GUFO.wasCreatedIn, GUFO.wasTerminatedIn)


class _Demands(NamedTuple):
    """What the model asks of the target of one property or role, for one layout."""

    start: str
    """Of each message."""
    ranges: list[tuple[str, ...]]
    """It is in one class of each."""
    shapes: list[tuple[PropertyShape, str]]
    """Each `sh:class`."""
    is_dependence: bool
    is_historical: bool
    event_end: str | None
    """For a participation, which end is the event: "target" or "source"."""


class Links(Rule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._demands = cache(self._find_demands)
        self._meets = cache(self._meets_all)

    def bears_on(self, form: Form) -> bool:
        return form.may_link

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            for tie in state.ties:
                demands = self._demands(tie.layout, tie.property, tie.role)
                target = world.life(tie.target)
                if not self._is_plainly_sound(state, tie, demands, target):
                    yield from _Link(self, world, life, state, tie, demands, target).findings()

    def is_fit(self, layout: Layout, classes: tuple[str, ...]) -> bool:
        is_in_one = fits(classes, layout.ancestry, self.taxonomy)
        return is_in_one or any(self.leaves_open(layout, iri) for iri in classes)

    def _is_plainly_sound(self, state: State, tie: Tie, demands: _Demands, target: Life) -> bool:
        """The common case, told quickly: one state of the target spans ours, and is fit."""
        if len(target.states) != 1 or demands.event_end:
            return False
        (theirs,) = target.states
        is_there = theirs.start <= state.start and state.end <= theirs.end
        return is_there and self._meets(tie.layout, tie.property, tie.role, theirs.layout)

    def _meets_all(self, layout: Layout, iri: str, role: str | None, theirs: Layout) -> bool:
        demands = self._demands(layout, iri, role)
        return all(self.is_fit(theirs, classes) for classes in demands.ranges) and all(
            self.is_instance(theirs, wanted, is_bound=role is not None)
            for _, wanted in demands.shapes
        )

    def is_instance(self, layout: Layout, iri: str, *, is_bound: bool) -> bool:
        return iri in layout.classes or (is_bound and self.taxonomy.can_play(layout.ancestry, iri))

    def _find_demands(self, layout: Layout, iri: str, role_name: str | None) -> _Demands:
        catalog = self.catalog
        consequences = catalog.entailment.consequences(iri)
        forward = {c.property for c in consequences if not c.inverse}
        backward = {c.property for c in consequences if c.inverse}
        role = layout.roles.get(role_name) if role_name else None
        paths = {iri, GUFO.mediates} if role_name else {iri}
        ranges = [role.ranges] if role else []
        for consequence in sorted(consequences, key=lambda c: c.property != iri):
            if prop := catalog.properties.get(consequence.property):
                ranges.append(prop.domains if consequence.inverse else prop.ranges)
        ranges += (
            restriction.classes
            for concept in filter(None, map(catalog.concepts.get, sorted(layout.classes)))
            for restriction in concept.restrictions
            if restriction.only
            and restriction.property in (backward if restriction.inverse else forward)
        )
        is_participant = not forward.isdisjoint(_PARTICIPATION)
        is_event = not backward.isdisjoint(_PARTICIPATION)
        return _Demands(
            start=f'{layout.name} "{role_name or name_in(layout, iri)}": ',
            ranges=[r for r in dict.fromkeys(ranges) if r and not any(c in XSD for c in r)],
            shapes=[
                (shape, wanted)
                for node_shape in layout.shapes
                for shape in node_shape.properties
                if shape.path in paths
                for wanted in shape.classes
            ],
            is_dependence=not forward.isdisjoint(DEPENDENCE),
            is_historical=GUFO.historicallyDependsOn in forward | backward,
            event_end="target" if is_participant else "source" if is_event else None,
        )


@dataclass
class _Link:
    """One tie of one state, judged in full."""

    _rule: Links
    _world: World
    _life: Life
    _state: State
    _tie: Tie
    _demands: _Demands
    _target: Life

    def __post_init__(self) -> None:
        self._name = self._world.name(self._target.iri)
        self._when = self._world.known_from(self._state), self._state.end

    def findings(self) -> Iterator[Finding]:
        target, demands = self._target, self._demands
        if not target.states:
            yield from self._never_there()
            return
        yield from self._participation()
        is_timeless = self._life.stays_true or target.stays_true or demands.is_historical
        if demands.is_dependence or (demands.ranges and not is_timeless):
            yield from self._absent(outside(target.presence, *self._when), "does not exist")
        yield from self._out_of_range(is_timeless)
        for shape, wanted in demands.shapes:
            yield from self._breaking(shape, wanted, self._outside_class(wanted))

    def _never_there(self) -> Iterator[Finding]:
        catalog, target, demands = self._world.catalog, self._target, self._demands
        concept = catalog.concepts.get(target.iri)
        types = concept.metatypes if concept else catalog.individuals.get(target.iri, ())
        declared, throughout = catalog.layout(*types), union([self._when])
        if types:
            for classes in demands.ranges:
                if not any(catalog.taxonomy.could_be(declared.ancestry, c) for c in classes):
                    yield from self._unfit(declared, classes, throughout)
                    break
        elif self._world.is_ours(target) and (demands.ranges or demands.is_dependence):
            how = "is not pinned"
            if target.is_pinned:
                is_retracted = self._world.was_retracted(target.iri)
                how = "was retracted" if is_retracted else "holds at no time"
            yield from self._absent(throughout, how)
        for shape, wanted in demands.shapes:
            if wanted not in declared.classes:
                yield from self._breaking(shape, wanted, throughout)

    def _participation(self) -> Iterator[Finding]:
        """To be there at the very moment at which one ends counts: that may be what happened."""
        ends = {"target": (self._target, self._life), "source": (self._life, self._target)}
        if self._demands.event_end is None:
            return
        event, participant = ends[self._demands.event_end]
        first, last = event.occurrence
        if not any(start <= last and first <= end for start, end in participant.presence):
            who, what = self._world.name(participant.iri), self._world.name(event.iri)
            lifetime = period(participant.presence[0][0], participant.presence[-1][1])
            problem = f"{who} did not exist when {what} took place; it exists {lifetime}."
            when = [(self._state.start, self._state.end)]
            yield from self._over(when, "participation", problem, about=self._target.iri)

    def _absent(self, spans: Spans, how: str) -> Iterator[Finding]:
        if self._demands.is_dependence:
            problem = f"it depends on {self._name}, which {how}."
            hint = "Mend the dates, or take both away, as `end` and `retract` do with --cascade."
            return self._over(spans, "dependence", problem, hint, self._target.iri)
        # A shape says the same of an absent target, so it is not said twice.
        if any(shape.severity == "violation" for shape, _ in self._demands.shapes):
            spans = []
        return self._over(spans, "range", f"{self._name} {how}.", about=self._target.iri)

    def _out_of_range(self, is_timeless: bool) -> Iterator[Finding]:
        def unmet(state: State, start: int, end: int) -> Iterator[tuple[tuple[str, ...], Spans]]:
            """Each range that the state is not in, and when."""
            for classes in self._demands.ranges:
                if not self._rule.is_fit(state.layout, classes):
                    situated = union(s for iri in classes for s in self._situated(iri))
                    if spans := outside(situated, max(start, state.start), min(end, state.end)):
                        yield classes, spans

        if is_timeless:
            start, end = self._time_in_question()
            states = self._target.during(start, end)
            firsts = [next(unmet(state, start, end), None) for state in states]
            is_ever_fit = any(
                first is None or first[1] != [(max(start, state.start), min(end, state.end))]
                for state, first in zip(states, firsts, strict=True)
            )
            if not is_ever_fit and (first := firsts[0]):
                yield from self._unfit(states[0].layout, first[0], union([self._when]))
            return
        for state in self._target.during(*self._when):
            for classes, spans in islice(unmet(state, *self._when), 1):
                yield from self._unfit(state.layout, classes, spans)

    def _situated(self, iri: str) -> Spans:
        return self._world.situated(self._target, iri)

    def _unfit(self, layout: Layout, classes: tuple[str, ...], spans: Spans) -> Iterator[Finding]:
        shaped = {wanted for shape, wanted in self._demands.shapes if shape.severity == "violation"}
        if len(classes) == 1 and classes[0] in shaped:
            spans = []
        problem = f"{self._name} is {with_article(layout.name)}, and not {any_of(classes)}."
        return self._over(spans, "range", problem, about=(self._target.iri, classes))

    def _outside_class(self, wanted: str) -> Spans:
        if self._life.stays_true:
            was_in_it = self._in_class(wanted, *self._time_in_question())
            return [] if was_in_it else union([self._when])
        return outside(self._in_class(wanted, *self._when), *self._when)

    def _in_class(self, wanted: str, start: int, end: int) -> Spans:
        if self._tie.role is None:
            return self._world.in_class(self._target, wanted, start, end)
        by_types = (
            (state.start, state.end)
            for state in self._target.during(start, end)
            if self._rule.is_instance(state.layout, wanted, is_bound=True)
        )
        return union([*by_types, *within(self._situated(wanted), start, end)])

    def _time_in_question(self) -> Interval:
        """An event refers to things as they were when it took place, if they were there then."""
        if self._life.stays_true:
            first, last = self._life.occurrence
            then = max(first - 1, PAST), min(last + 1, FUTURE)
            if self._target.during(*then):
                return then
        return ALWAYS

    def _breaking(self, shape: PropertyShape, wanted: str, spans: Spans) -> Iterator[Finding]:
        problem = f"{quoted(self._name, 200)} must {class_requirement(wanted)}."
        for finding in self._over(spans, "shape", with_message(problem, shape.message)):
            yield finding._replace(severity=shape.severity, component="Class")

    def _over(
        self, spans: Spans, rule: str, problem: str, hint: str | None = None, about: object = None
    ) -> Iterator[Finding]:
        for start, end in spans:
            yield Finding(
                rule,
                self._life.iri,
                start,
                end,
                self._demands.start + problem,
                self._tie.property,
                (self._target.iri,),
                hint,
                about=about,
            )

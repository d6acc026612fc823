"""What is bound or linked to must be there, and of the right class, at the time in question."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

from ....ontology.constraints import PropertyShape
from ....ontology.layout import Layout
from ....ontology.names import local_name, quoted, with_article
from ....ontology.vocabulary import GUFO, XSD
from ....shapes.compiled import with_message
from ....shapes.value_tests import class_requirement
from ...ledger.entries import FUTURE, PAST
from ...ledger.spans import ALWAYS, Interval, Spans, outside, union, within
from ..content import Validators, fits
from ..directory import complaint_about_absent
from ..findings import Finding, period
from ..lives import Life, State, StateForm, Tie
from ..objections import ERASED_TARGET, Objection
from ..world import World
from .rule import GraphRule, Reads, any_of, classes_asked_of_links, name_in

DEPENDENCE = (GUFO.mediates, GUFO.inheresIn, GUFO.externallyDependsOn)
_PARTICIPATION = (GUFO.participatedIn, GUFO.manifestedIn, GUFO.wasCreatedIn, GUFO.wasTerminatedIn)
_ABSENT = {"retracted": "was retracted", "erased": "was retracted", "undone": "holds at no time"}


class _Demands(NamedTuple):
    """What the model asks of the target of one property or role, for one layout."""

    name: str
    """The property or role, as records write it."""
    ranges: list[tuple[str, ...]]
    """The target must be in one class of each."""
    own_ranges: list[tuple[str, ...]]
    """The ranges of the field itself. A record whose target cannot meet them is refused."""
    shapes: list[tuple[PropertyShape, str]]
    """Each `sh:class`."""
    is_dependence: bool
    is_historical: bool
    event_end: str | None
    """For a participation, which end is the event: "target" or "source"."""

    @property
    def required_classes(self) -> set[str]:
        return {wanted for shape, wanted in self.shapes if shape.severity == "violation"}


class Links(GraphRule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._demands = cache(self._find_demands)
        self._meets = cache(self._meets_all)

    def reads(self) -> Reads:
        return Reads(targets=True, target_classes=classes_asked_of_links(self.catalog))

    def applies_to(self, form: StateForm) -> bool:
        return form.may_link

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            for tie in state.ties:
                demands = self._demands(tie.layout, tie.property, tie.role)
                target = world.life(tie.target)
                if not self._is_plainly_sound(state, tie, demands, target):
                    yield from _LinkCheck(self, world, life, state, tie, demands, target).findings()

    def is_in_range(
        self, layout: Layout, classes: tuple[str, ...], demands: _Demands, *, is_bound: bool
    ) -> bool:
        """A participant must fit its role. For other ranges, `leaves_open` is enough."""
        if fits(classes, layout.ancestry, self.taxonomy):
            return True
        is_of_role = is_bound and classes in demands.own_ranges
        return not is_of_role and any(self.leaves_open(layout, iri) for iri in classes)

    def _is_plainly_sound(self, state: State, tie: Tie, demands: _Demands, target: Life) -> bool:
        """A shortcut for the common case: the target's only state spans this one, and fits."""
        if len(target.states) != 1 or demands.event_end:
            return False
        (theirs,) = target.states
        is_there = theirs.start <= state.start and state.end <= theirs.end
        return is_there and self._meets(tie.layout, tie.property, tie.role, theirs.layout)

    def _meets_all(self, layout: Layout, iri: str, role: str | None, theirs: Layout) -> bool:
        demands = self._demands(layout, iri, role)
        is_bound = role is not None
        return all(
            self.is_in_range(theirs, classes, demands, is_bound=is_bound)
            for classes in demands.ranges
        ) and all(self.is_instance(theirs, iri, is_bound=is_bound) for _, iri in demands.shapes)

    def is_instance(self, layout: Layout, iri: str, *, is_bound: bool) -> bool:
        return iri in layout.classes or (is_bound and self.taxonomy.can_play(layout.ancestry, iri))

    def _find_demands(self, layout: Layout, iri: str, role_name: str | None) -> _Demands:
        catalog = self.catalog
        consequences = catalog.entailment.consequences(iri)
        forward = {c.property for c in consequences if not c.inverse}
        backward = {c.property for c in consequences if c.inverse}
        role = layout.roles.get(role_name) if role_name else None
        paths = {iri, GUFO.mediates} if role_name else {iri}
        field = role or layout.by_iri.get(iri)
        own = [field.ranges, *(r.classes for r in field.qualified if r.only)] if field else []
        ranges = [*own] if role else []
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
            name=role_name or name_in(layout, iri),
            ranges=[r for r in dict.fromkeys(ranges) if r and not any(c in XSD for c in r)],
            own_ranges=[classes for classes in own if classes],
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
class _LinkCheck:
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
        self._prefix = f'{self._tie.layout.name} "{self._demands.name}": '

    def findings(self) -> list[Finding]:
        """A record is refused for a range only if no other fault of this link refuses it."""
        found = list(self._ever_there() if self._target.states else self._never_there())
        is_refused = any(f.objection and f.objection.blocks for f in found)
        if is_refused or not (refusal := self._range_refusal()):
            return found
        found = [f._replace(objection=refusal) if f.rule == "range" else f for f in found]
        if all(f.objection is None for f in found):
            found += self._over([], "range", refusal.problem, refusal)
        return found

    def _ever_there(self) -> Iterator[Finding]:
        target, demands = self._target, self._demands
        yield from self._participation()
        is_timeless = self._life.stays_true or target.stays_true or demands.is_historical
        if demands.is_dependence or (demands.ranges and not is_timeless):
            yield from self._absent(outside(target.presence, *self._when), "does not exist")
        yield from self._out_of_range(is_timeless)
        for shape, wanted in demands.shapes:
            yield from self._unmet_shape(shape, wanted, self._outside_class(wanted))

    @cached_property
    def _declared(self) -> Layout:
        """The classes of a target that is not pinned, but that the ontology names."""
        catalog, iri = self._world.catalog, self._target.iri
        concept = catalog.concepts.get(iri)
        return catalog.layout(*(concept.metatypes if concept else catalog.individuals.get(iri, ())))

    def _never_there(self) -> Iterator[Finding]:
        target, demands, declared = self._target, self._demands, self._declared
        spans, how = union([self._when]), _ABSENT.get(target.absence, "is not pinned")
        namespace = self._world.catalog.namespace
        is_needed = self._tie.role or target.absence == "rejected"
        problem, hint = complaint_about_absent(self._name, target.absence)
        cannot_do_without = is_needed or demands.is_dependence or demands.required_classes
        if self._state.planned and target.absence == "erased" and cannot_do_without:
            refusal = self._objection(ERASED_TARGET, problem, hint)
            yield from self._over(spans, ERASED_TARGET, problem, refusal)
            return
        if is_needed:
            refusal = self._objection("not-pinned", problem, hint)
            yield from self._absent(spans, how, refusal)
        elif declared.types:
            unmet = (r for r in demands.ranges if not self._rule.could_be_any(declared, r))
            for classes in islice(unmet, 1):
                yield from self._unfit(declared, classes, spans)
        elif target.absence != "unpinned" or target.iri.startswith(f"{namespace}:"):
            problem = f"{self._name} {how}, so it gets no edge yet."
            notice = self._objection("dangling-link", problem, blocks=False)
            if demands.ranges or demands.is_dependence:
                # Only a retraction says that the target never existed. Otherwise it may yet come.
                may_come = target.absence != "retracted"
                found = self._absent(spans, how, None if demands.is_dependence else notice)
                yield from (finding._replace(is_incomplete=may_come) for finding in found)
            elif notice and not demands.shapes:
                found = self._over(spans, notice.code, problem, notice)
                yield from (finding._replace(severity="warning") for finding in found)
        for shape, wanted in demands.shapes:
            if wanted not in declared.classes:
                yield from self._unmet_shape(shape, wanted, spans, may_refuse=not is_needed)

    def _participation(self) -> Iterator[Finding]:
        """A participant may end at the very moment of the event, as in a death."""
        ends = {"target": (self._target, self._life), "source": (self._life, self._target)}
        if self._demands.event_end is None:
            return
        event, participant = ends[self._demands.event_end]
        first, last = event.occurrence.earliest, event.occurrence.last
        if not any(start <= last and first <= end for start, end in participant.presence):
            who, what = self._world.name(participant.iri), self._world.name(event.iri)
            lifetime = period(participant.presence[0][0], participant.presence[-1][1])
            problem = f"{who} did not exist when {what} took place; it exists {lifetime}."
            when = [(self._state.start, self._state.end)]
            yield from self._over(when, "participation", problem, about=self._target.iri)

    def _absent(
        self, spans: Spans, how: str, objection: Objection | None = None
    ) -> Iterator[Finding]:
        target = self._target.iri
        if self._demands.is_dependence:
            problem = f"it depends on {self._name}, which {how}."
            hint = "Mend the dates, or take the dependent away too."
            return self._over(spans, "dependence", problem, objection, hint, target)
        # An absent target fails its `sh:class` too, and one finding is enough.
        if self._demands.required_classes:
            spans = []
        return self._over(spans, "range", f"{self._name} {how}.", objection, about=target)

    def _out_of_range(self, is_timeless: bool) -> Iterator[Finding]:
        is_in_range = partial(self._rule.is_in_range, is_bound=self._tie.role is not None)

        def unmet(state: State, start: int, end: int) -> Iterator[tuple[tuple[str, ...], Spans]]:
            """Each range that the state is not in, and when."""
            for classes in self._demands.ranges:
                if not is_in_range(state.layout, classes, self._demands):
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
        if len(classes) == 1 and classes[0] in self._demands.required_classes:
            spans = []
        problem = f"{self._name} is {with_article(layout.name)}, and not {any_of(classes)}."
        may_fit = self._tie.role is None and self._rule.could_be_any(layout, classes)
        found = self._over(spans, "range", problem, about=(self._target.iri, classes))
        return (finding._replace(is_incomplete=may_fit) for finding in found)

    def _range_refusal(self) -> Objection | None:
        taxonomy, is_bound = self._rule.taxonomy, self._tie.role is not None

        def may_meet(classes: tuple[str, ...], ancestry: frozenset[str]) -> bool:
            if is_bound:
                return fits(classes, ancestry, taxonomy)
            return any(taxonomy.could_be(ancestry, iri) for iri in classes)

        for index, classes in enumerate(self._demands.own_ranges):
            if standing := self._ruled_out(partial(may_meet, classes)):
                demand = "every participant must be" if index else "cannot be"
                problem = f"{self._name} {standing}, and {demand} {any_of(classes)}."
                return self._objection("range", problem, self._what_it_lacks(classes))
        return None

    def _what_it_lacks(self, roles: tuple[str, ...]) -> str | None:
        """Such as "it must also be an Adult", if the Role is under that Phase."""
        for state in self._target.during(*self._when) or self._target.states:
            if lacking := self._rule.taxonomy.lacking_to_play(state.layout.ancestry, roles):
                wanted = " and ".join(with_article(local_name(iri)) for iri in lacking)
                return f"For that, it must also be {wanted}."
        return None

    def _ruled_out(self, may_meet: Callable[[frozenset[str]], bool]) -> str | None:
        """What the target is, such as "is a Firm", if that makes a new record wrong in itself.

        The record is spared if the target's classes of all times together could meet the demand.
        Otherwise the target is judged by its classes in the record's own time.
        """
        target, write = self._target, self._state.planned
        if write is None:
            return None
        if not target.states:
            how = _ABSENT.get(target.absence, "is not pinned")
            return None if may_meet(self._declared.ancestry) else how
        if may_meet(target.ancestry) or may_meet(
            target.ancestry
            | self._rule.taxonomy.entailed(str(f.value) for f in self._world.standings(target))
        ):
            return None
        then = target.during(write.valid_from, write.valid_to) or target.states
        failing = [each.layout for each in then if not may_meet(each.layout.ancestry)]
        # An event is present for ever, so it is enough that its target fits at some time.
        if not failing or (self._life.stays_true and len(failing) < len(then)):
            return None
        if failing[0].ancestry != target.ancestry:
            return f"is then {with_article(failing[0].name)}"
        return f"is {with_article(' and '.join(map(local_name, failing[0].types)))}"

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
            first, last = self._life.occurrence.first, self._life.occurrence.last
            then = max(first - 1, PAST), min(last + 1, FUTURE)
            if self._target.during(*then):
                return then
        return ALWAYS

    def _unmet_shape(
        self, shape: PropertyShape, wanted: str, spans: Spans, may_refuse: bool = True
    ) -> Iterator[Finding]:
        taxonomy = self._rule.taxonomy

        def may_meet(ancestry: frozenset[str]) -> bool:
            if wanted in taxonomy.entailed(ancestry):
                return True
            if not (ancestry and taxonomy.can_play(ancestry, wanted)):
                return False
            return self._tie.role is not None or self._world.may_ever_play(self._target.iri, wanted)

        problem = f"{quoted(self._name, 200)} must {class_requirement(wanted)}."
        problem, refusal = with_message(problem, shape.message), None
        is_in_doubt = spans or not self._target.during(*self._when)
        if may_refuse and is_in_doubt and (standing := self._ruled_out(may_meet)):
            blocks = shape.severity == "violation"
            hint = self._what_it_lacks((wanted,))
            refusal = self._objection("shape", f"{problem} It {standing}.", hint, blocks)
        for finding in self._over(spans, "shape", problem, refusal):
            yield finding._replace(severity=shape.severity, component="Class")

    def _objection(
        self, code: str, problem: str, hint: str | None = None, blocks: bool = True
    ) -> Objection | None:
        """`None` if the link is stored already."""
        write, field = self._state.planned, self._demands.name
        return write and Objection(write, code, self._prefix + problem, hint, field, blocks)

    def _over(
        self,
        spans: Spans,
        rule: str,
        problem: str,
        objection: Objection | None = None,
        hint: str | None = None,
        about: object = None,
    ) -> Iterator[Finding]:
        """A record that is wrong in itself is refused even if the fault holds at no known time."""
        if objection and objection.blocks and not spans:
            spans = [(self._state.start, self._state.end)]
        told = self._prefix + problem, self._tie.property, (self._target.iri,), hint
        for span in spans:
            yield Finding(rule, self._life.iri, *span, *told, about=about, objection=objection)

"""Cardinalities at either end of a relation, with what is entailed, and at each time."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ....ontology.concepts import Restriction, ValueSet
from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.names import local_name, with_article
from ....ontology.terms import Literal, Value
from ....ontology.vocabulary import GUFO, is_built_in
from ....shapes.ranges import range_complaint
from ...model.spans import ALWAYS, Interval, Spans, sweep, within
from ..binding import fits
from ..content import Validators
from ..findings import Finding, latest_arrivals
from ..lives import Form, Life, State
from ..world import World, playable_roles, stated_as
from .rule import Rule, any_of, name_in, periods


class _Bound(NamedTuple):
    owner: str | None
    """The class whose instances it holds for. With none, it holds for everything."""
    restriction: Restriction
    is_minimum: bool

    @property
    def direction(self) -> Direction:
        return Direction(self.restriction.property, self.restriction.inverse)

    def excess(self, count: int) -> int:
        """By how many the count is out. What may be nothing but some classes counts strangers."""
        if self.is_minimum:
            return self.restriction.min_count - count
        return count - (self.restriction.max_count or 0)


class Counts(Rule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._bounds = cache(self._find_bounds)
        properties = self.catalog.properties.values()
        self._single_valued = [
            *(Restriction(property=p.iri, max_count=1) for p in properties if p.functional),
            # Where only the holders state it, that is a matter of uniqueness.
            *(
                Restriction(property=p.iri, inverse=True, max_count=1)
                for p in properties
                if p.inverse_functional and stated_as(self.catalog, Direction(p.iri))[1]
            ),
        ]

    def watched(self) -> set[str]:
        """The properties that are counted at their targets."""
        stated = (r for concept in self.catalog.domain_concepts for r in concept.restrictions)
        directions = {Direction(r.property, r.inverse) for r in (*stated, *self._single_valued)}
        return {iri for direction in directions for iri in stated_as(self.catalog, direction)[1]}

    def bears_on(self, form: Form) -> bool:
        return bool(self._bounds(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for form, when in periods(life, world, window):
            for bound in self._bounds(form):
                yield from self._unmet(life, form.layout, bound, world, when)

    def _unmet(
        self, life: Life, layout: Layout, bound: _Bound, world: World, when: Interval
    ) -> Iterator[Finding]:
        if bound.is_minimum:
            # One new relator is enough to show that its participant has at least one.
            seen = world.related(life, bound.direction, only_witnessed=True)
            pieces = sweep(self._counted(seen, life, bound, world), *when)
            if all(bound.excess(len(present)) <= 0 for _, _, present in pieces):
                return
        pieces = sweep(
            self._counted(world.related(life, bound.direction), life, bound, world), *when
        )
        for start, end, present in pieces:
            if (excess := bound.excess(len(present))) > 0:
                spans = [(start, end)]
                if bound.owner:
                    spans = world.in_class(life, bound.owner, start, end)
                others = latest_arrivals(present)
                for first, last in spans:
                    yield Finding(
                        "cardinality",
                        life.iri,
                        first,
                        last,
                        _problem(layout, bound, len(present), [*map(world.name, others)]),
                        bound.restriction.property,
                        others,
                        about=bound,
                        excess=excess,
                    )

    def _counted(
        self, related: list[tuple[int, int, Value]], life: Life, bound: _Bound, world: World
    ) -> Iterator[tuple[int, int, Hashable]]:
        restriction = bound.restriction
        sets = restriction.value_sets or [ValueSet(iri=iri) for iri in restriction.classes]
        world.load(value for _, _, value in related if isinstance(value, str))
        for start, end, value in related:
            if isinstance(value, str):
                spans = self._while_counted(life, world.life(value), bound, (start, end))
                yield from ((first, last, value) for first, last in spans)
            elif (range_complaint(value, sets, lambda _: True) is None) != restriction.only:
                yield start, end, value if isinstance(value, Literal) else (repr(value),)

    def _while_counted(self, life: Life, other: Life, bound: _Bound, when: Interval) -> Spans:
        """What could be in the class meets a minimum. Only what is in it breaks a maximum.

        That a value is not there at all is for `Links` to say.
        """
        classes, only = bound.restriction.classes, bound.restriction.only

        def counts(state: State) -> bool:
            if bound.is_minimum or only:
                return fits(classes, state.layout.ancestry, self.taxonomy) == bound.is_minimum
            return not state.layout.classes.isdisjoint(classes)

        if bound.is_minimum and (life.stays_true or other.stays_true):
            # An event keeps its participants after they have ended.
            return [ALWAYS] if not other.states or any(map(counts, other.states)) else []
        if not classes or (bound.is_minimum and not other.states):
            return [when]
        return within([(s.start, s.end) for s in other.during(*when) if counts(s)], *when)

    def _find_bounds(self, form: Form) -> list[_Bound]:
        layout, concepts = form.layout, self.catalog.concepts
        classes = layout.classes | self.taxonomy.entailed(playable_roles(self.catalog, layout))
        stated: list[tuple[str | None, Restriction]] = [
            (iri, restriction)
            for iri in sorted(concepts.keys() & classes)
            if not is_built_in(iri)
            for restriction in concepts[iri].restrictions
        ]
        stated += ((None, restriction) for restriction in self._single_valued)
        bounds: list[_Bound] = []
        for owner, restriction in stated:
            own, theirs = stated_as(
                self.catalog, Direction(restriction.property, restriction.inverse)
            )
            may_have = bool(theirs) or not own.isdisjoint(form.properties)
            if restriction.only and theirs and restriction.classes:
                bounds.append(_Bound(owner, replace(restriction, max_count=0), is_minimum=False))
            restriction = replace(restriction, only=False)
            if restriction.min_count and (theirs or self._is_role(restriction)):
                bounds.append(_Bound(owner, restriction, is_minimum=True))
            if restriction.max_count is not None and may_have:
                bounds.append(_Bound(owner, restriction, is_minimum=False))
        return [bound for bound in bounds if not self._is_held_elsewhere(form, bound)]

    def _is_role(self, restriction: Restriction) -> bool:
        """Of an element's own values only participants are required. Others may be unknown."""
        prop = self.catalog.properties.get(restriction.property)
        return prop is not None and prop.is_under(GUFO.mediates)

    def _is_held_elsewhere(self, form: Form, bound: _Bound) -> bool:
        """Whether `OwnShapes` says the same."""
        layout, restriction = form.layout, bound.restriction
        own, theirs = stated_as(self.catalog, bound.direction)
        if theirs or restriction.inverse or (bound.owner and bound.owner not in layout.ancestry):
            return False
        field = layout.by_iri.get(restriction.property)
        if layout.roles and field and field.property.is_under(GUFO.mediates):
            return not any(restriction in role.qualified for role in layout.roles.values())
        if bound.is_minimum or field is None or layout.fields.get(field.name) is not field:
            return False
        is_alone = own & form.properties <= {restriction.property}
        return is_alone and field.max_count is not None and bound.excess(field.max_count) <= 0


def _problem(layout: Layout, bound: _Bound, count: int, names: list[str]) -> str:
    restriction = bound.restriction
    owner = local_name(bound.owner) if bound.owner else layout.name
    name = name_in(layout, restriction.property)
    listed = f": {', '.join(names)}{', ...' if count > len(names) else ''}" if names else ""
    if restriction.only:
        wanted = any_of(restriction.classes)
        return f'{with_article(owner)} may be related by "{name}" only to {wanted}{listed}.'
    amount = restriction.min_count if bound.is_minimum else restriction.max_count
    limit = f"{'at least' if bound.is_minimum else 'at most'} {amount}"
    what = " or ".join(map(local_name, restriction.classes))
    if restriction.inverse:
        asked = f'be the "{name}" of {limit} {what or "element"}'
        if restriction.property == GUFO.mediates:
            asked = f"be bound by {limit} {what or 'relator'}"
        elif is_built_in(restriction.property):
            asked = f'have {limit} {what or "element"} that is related to it by "{name}"'
    else:
        asked = f'have {limit} {what or "value"} for "{name}"'
    return f"{with_article(owner)} must {asked}, and it has {count or 'none'}{listed}."

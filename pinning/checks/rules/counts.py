"""Cardinalities at either end of a relation, with what is entailed, and at each time."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ....ontology.concepts import Restriction, ValueSet
from ....ontology.derivations import comes_from_others, derivations, is_ambiguous
from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.literals import INTEGER_RANGES
from ....ontology.names import local_name, with_article
from ....ontology.terms import Literal
from ....ontology.vocabulary import GUFO, XSD, is_built_in
from ....shapes.ranges import range_complaint
from ...ledger.spans import ALWAYS, Interval, Spans, outside, sweep, union, within
from ..content import Validators, fits
from ..findings import Finding, latest_arrivals
from ..implied import partners, situated_values
from ..lives import Life, State, StateForm
from ..objections import Objection
from ..situated import may_be_implied
from ..world import World, stated_as
from .rule import GraphRule, Reads, any_of, name_in, periods


class _CountLimit(NamedTuple):
    owner: str | None
    """The class whose instances are limited, or `None` for all elements."""
    restriction: Restriction
    is_minimum: bool

    @property
    def direction(self) -> Direction:
        return Direction(self.restriction.property, self.restriction.inverse)

    @property
    def limit(self) -> str:
        least, most = self.restriction.min_count, self.restriction.max_count
        return f"at least {least}" if self.is_minimum else f"at most {most}"

    def excess(self, count: int) -> int:
        """By how many the count is out. `owl:allValuesFrom` allows 0 values of other classes."""
        if self.is_minimum:
            return self.restriction.min_count - count
        return count - (self.restriction.max_count or 0)


class Cardinalities(GraphRule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._bounds = cache(self._find_bounds)
        properties = self.catalog.properties.values()
        self._single_valued = [
            *(Restriction(property=p.iri, max_count=1) for p in properties if p.functional),
            # `Uniqueness` checks those that only their subjects state.
            *(
                Restriction(property=p.iri, inverse=True, max_count=1)
                for p in properties
                if p.inverse_functional and comes_from_others(self.catalog, Direction(p.iri))
            ),
        ]

    def reads(self) -> Reads:
        catalog = self.catalog
        stated = (r for concept in catalog.domain_concepts for r in concept.restrictions)
        restrictions = [*stated, *self._single_valued]
        directions = {Direction(r.property, r.inverse) for r in restrictions}
        return Reads(
            targets=True,
            values=directions,
            own_classes={c.iri for c in catalog.concepts.values() if c.restrictions},
            neighbour_classes={
                iri
                for restriction in restrictions
                if restriction.max_count is not None and not self._is_role(restriction)
                if not derivations(catalog, Direction(restriction.property))
                for iri in restriction.classes
            },
        )

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._bounds(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for form, when in periods(life, world, window):
            for bound in self._bounds(form):
                yield from self._unmet(life, form.layout, bound, world, when)

    def _unmet(
        self, life: Life, layout: Layout, bound: _CountLimit, world: World, when: Interval
    ) -> Iterator[Finding]:
        if bound.is_minimum:
            # One new relator is enough to show that its participant has at least one.
            pieces = sweep(self._counted(life, bound, world, only_witnessed=True), *when)
            if all(bound.excess(len(present)) <= 0 for _, _, present in pieces):
                return
        pieces = sweep(self._counted(life, bound, world, only_witnessed=False), *when)
        for start, end, present in pieces:
            if (excess := bound.excess(len(present))) > 0:
                spans = [(start, end)]
                if bound.owner:
                    spans = world.in_class(life, bound.owner, start, end)
                others = latest_arrivals(present)
                is_incomplete = bound.is_minimum or (
                    bound.restriction.only
                    and all(self._may_fit(value, bound, world, (start, end)) for value in present)
                )
                for first, last in spans:
                    yield Finding(
                        "range" if bound.restriction.only else "cardinality",
                        life.iri,
                        first,
                        last,
                        _problem(layout, bound, len(present), [*map(world.name, others)]),
                        bound.restriction.property,
                        others,
                        about=bound,
                        excess=excess,
                        is_incomplete=is_incomplete,
                        objection=self._misfilled_role(life.at(first)[0], bound, world),
                    )

    def _may_fit(self, value: object, bound: _CountLimit, world: World, when: Interval) -> bool:
        """True if the value is an element that may yet turn out to be of an allowed class."""
        states = world.life(value).during(*when) if isinstance(value, str) else []
        classes = bound.restriction.classes
        return bool(states) and all(self.could_be_any(state.layout, classes) for state in states)

    def _misfilled_role(
        self, state: State | None, bound: _CountLimit, world: World
    ) -> Objection | None:
        """A new relator is wrong in itself if the count is out whenever its participants exist."""
        if not (state and state.planned):
            return None
        wanted, roles = bound.restriction, state.layout.roles.values()
        role = next((role for role in roles if wanted in role.qualified), None)
        lives = {world.life(tie.target) for tie in state.ties if role and tie.role == role.name}
        if role is None or not all(life.states for life in lives):
            return None

        def is_out(ancestries: list[frozenset[str]]) -> bool:
            fitting = sum(fits(wanted.classes, each, self.taxonomy) for each in ancestries)
            stated = sum(not each.isdisjoint(wanted.classes) for each in ancestries)
            return bound.excess(fitting if bound.is_minimum else stated) > 0

        then = [(life.during(state.start, state.end) or life.states)[-1] for life in lives]
        if is_out([life.ancestry for life in lives]) and is_out([s.layout.ancestry for s in then]):
            verb = "must" if bound.is_minimum else "may"
            problem = f"{bound.limit} {verb} be {any_of(wanted.classes)}."
            problem = f'{state.layout.name} "{role.name}": {problem}'
            return Objection(state.planned, "cardinality", problem, None, role.name)
        return None

    def _counted(
        self, life: Life, bound: _CountLimit, world: World, *, only_witnessed: bool
    ) -> Iterator[tuple[int, int, Hashable]]:
        restriction = bound.restriction
        sets = restriction.value_sets or [ValueSet(iri=iri) for iri in restriction.classes]
        related = world.related(life, bound.direction, only_witnessed=only_witnessed)
        if not only_witnessed:
            related += situated_values(world, life, bound.direction)
        world.load(value for _, _, value in related if isinstance(value, str))
        for start, end, value in related:
            if isinstance(value, str) and not restriction.value_sets:
                spans = self._while_counted(life, world.life(value), bound, world, (start, end))
                yield from ((first, last, value) for first, last in spans)
            elif (range_complaint(value, sets, lambda _: True) is None) != restriction.only:
                if isinstance(value, Literal):
                    yield start, end, _as_value(value)
                else:
                    yield start, end, value if isinstance(value, str) else (repr(value),)
        yield from self._derived(life, bound, world, only_witnessed=only_witnessed)

    def _derived(
        self, life: Life, bound: _CountLimit, world: World, *, only_witnessed: bool
    ) -> Iterator[tuple[int, int, str]]:
        """A partner that the relator puts in the class is counted without reading its referrers."""
        wanted = bound.restriction.classes
        for derivation in derivations(self.catalog, bound.direction):
            classes = [self.taxonomy.entailed([iri]) for iri in derivation.value_classes]
            is_in_class = bool(classes) and not any(c.isdisjoint(wanted) for c in classes)
            values = partners(world, life, derivation, only_witnessed=only_witnessed)
            for start, end, iri in values:
                partner = world.life(iri)
                if is_in_class and not bound.restriction.only:
                    spans = within(partner.presence, start, end)
                else:
                    spans = self._while_counted(life, partner, bound, world, (start, end))
                if bound.is_minimum:
                    spans = union([*spans, *outside(partner.presence, start, end)])
                yield from ((first, last, iri) for first, last in spans)

    def _while_counted(
        self, life: Life, other: Life, bound: _CountLimit, world: World, when: Interval
    ) -> Spans:
        """When the other element counts. To meet a minimum, it is enough that it could be in the
        class. To break a maximum, it must be in it. `Links` reports one that never exists.
        """
        classes, only = bound.restriction.classes, bound.restriction.only

        def counts(state: State) -> bool:
            layout = state.layout
            if bound.is_minimum:
                return fits(classes, layout.ancestry, self.taxonomy)
            if only:
                is_open = any(self.leaves_open(layout, iri) for iri in classes)
                return not (is_open or fits(classes, layout.ancestry, self.taxonomy))
            return not layout.classes.isdisjoint(classes)

        if bound.is_minimum and (life.stays_true or other.stays_true):
            # An event keeps its participants after they have ended.
            return [ALWAYS] if not other.states or any(map(counts, other.states)) else []
        if not classes or (bound.is_minimum and not other.states):
            return [when]
        if not (bound.is_minimum or only or self._is_role(bound.restriction)):
            return union(span for iri in classes for span in world.in_class(other, iri, *when))
        return within([(s.start, s.end) for s in other.during(*when) if counts(s)], *when)

    def _find_bounds(self, form: StateForm) -> list[_CountLimit]:
        layout, concepts = form.layout, self.catalog.concepts
        classes = form.possible_classes(self.catalog)
        stated: list[tuple[str | None, Restriction]] = [
            (iri, restriction)
            for iri in sorted(concepts.keys() & classes)
            if not is_built_in(iri)
            for restriction in concepts[iri].restrictions
        ]
        stated += ((None, restriction) for restriction in self._single_valued)
        bounds: list[_CountLimit] = []
        for owner, restriction in stated:
            direction = Direction(restriction.property, restriction.inverse)
            own, theirs = stated_as(self.catalog, direction)
            may_have = self._may_be_given(form, direction) or not own.isdisjoint(form.properties)
            # `Links` and `Properties` judge its own values, by the classes that it is pinned in.
            is_by_role = may_have and owner not in layout.classes
            if restriction.only and (
                is_by_role or (self._may_be_given(form, direction) and restriction.classes)
            ):
                bounds.append(
                    _CountLimit(owner, replace(restriction, max_count=0), is_minimum=False)
                )
            restriction = replace(restriction, only=False)
            prop = self.catalog.properties.get(restriction.property)
            is_known = theirs or (prop and prop.has_enforced_minimums)
            if (
                restriction.min_count
                and is_known
                and not is_ambiguous(self.catalog, direction.property)
            ):
                bounds.append(_CountLimit(owner, restriction, is_minimum=True))
            if restriction.max_count is not None and may_have:
                bounds.append(_CountLimit(owner, restriction, is_minimum=False))
        return [bound for bound in bounds if not self._is_checked_by_own_shapes(form, bound)]

    def _may_be_given(self, form: StateForm, direction: Direction) -> bool:
        """Whether a referrer, a relator or a situation can give the element such a value."""
        return comes_from_others(self.catalog, direction) or (
            form.may_stand_for_values
            and may_be_implied(self.catalog, direction.property, form.layout, form.properties)
        )

    def _is_role(self, restriction: Restriction) -> bool:
        prop = self.catalog.properties.get(restriction.property)
        return prop is not None and prop.is_under(GUFO.mediates)

    def _is_checked_by_own_shapes(self, form: StateForm, bound: _CountLimit) -> bool:
        layout, restriction = form.layout, bound.restriction
        own, _ = stated_as(self.catalog, bound.direction)
        is_inherited = bound.owner is None or bound.owner in layout.ancestry
        if self._may_be_given(form, bound.direction) or restriction.inverse or not is_inherited:
            return False
        field = layout.by_iri.get(restriction.property)
        if layout.roles and field and field.property.is_under(GUFO.mediates):
            return not any(restriction in role.qualified for role in layout.roles.values())
        if bound.is_minimum or field is None or layout.fields.get(field.name) is not field:
            return False
        is_alone = own & form.properties <= {restriction.property}
        return is_alone and field.max_count is not None and bound.excess(field.max_count) <= 0


def _as_value(literal: Literal) -> Literal:
    """5 is one value, whether it is an xsd:int, an xsd:integer or an xsd:decimal."""
    if literal.datatype in INTEGER_RANGES or literal.datatype == XSD.decimal:
        return Literal(literal.lexical.removesuffix(".0"), XSD.decimal)
    return literal


def _problem(layout: Layout, bound: _CountLimit, count: int, names: list[str]) -> str:
    restriction = bound.restriction
    owner = local_name(bound.owner) if bound.owner else layout.name
    name = name_in(layout, restriction.property)
    listed = f": {', '.join(names)}{', ...' if count > len(names) else ''}" if names else ""
    if restriction.only:
        if not restriction.classes or any(iri in XSD for iri in restriction.classes):
            return f'it has a value for "{name}" that {with_article(owner)} may not have{listed}.'
        wanted = any_of(restriction.classes)
        return f'{with_article(owner)} may be related by "{name}" only to {wanted}{listed}.'
    limit = bound.limit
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

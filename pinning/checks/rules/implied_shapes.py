"""The compiled shapes on a property whose values an element need not state itself."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ....ontology.constraints import CompiledShape, PropertyShape
from ....ontology.derivations import is_ambiguous
from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.names import local_name
from ....ontology.terms import Node, Value
from ....shapes.compiled import CompiledValidator
from ...ledger.spans import Interval, outside, sweep, union
from ..content import MISSING_VALUE, Validators
from ..findings import Finding, latest_arrivals, shape_finding
from ..implied import values_of
from ..lives import Life, State, StateForm
from ..situated import may_be_implied
from ..world import World, stated_as
from .rule import GraphRule, Reads, classes_asked_of_links


class _Demand(NamedTuple):
    classes: tuple[str, ...]
    """The shape's targets."""
    shape: PropertyShape
    validator: CompiledValidator
    """It checks this one property shape."""


class ImpliedShapes(GraphRule):
    """`sh:minCount 1` on `reportsTo` is met by a Supervision, and `sh:maxCount 1` is broken by two.

    What a record's own values break by themselves is left to the rules on records.
    """

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._demands = cache(self._find_demands)

    def reads(self) -> Reads:
        shapes = self.catalog.shapes
        implied = [
            each
            for shape in shapes
            for each in shape.properties
            if may_be_implied(self.catalog, each.path, self.catalog.layout(), ())
        ]
        return Reads(
            targets=True,
            values={Direction(each.path) for each in implied},
            own_classes={iri for shape in shapes for iri in shape.classes},
            neighbour_classes={
                iri
                for each in implied
                if stated_as(self.catalog, Direction(each.path))[1]
                for iri in each.classes
            },
            target_classes=classes_asked_of_links(self.catalog),
        )

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._demands(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            when = max(window[0], world.known_from(state)), min(window[1], state.end)
            for demand in self._demands(state.form):
                targeted = (world.in_class(life, iri, *when) for iri in demand.classes)
                for span in union(span for spans in targeted for span in spans):
                    yield from self._unmet(life, state, demand, world, span, is_lack=True)
                    yield from self._unmet(life, state, demand, world, span, is_lack=False)
                    yield from self._out_of_class(life, state, demand, world, span)

    def _unmet(
        self, life: Life, state: State, demand: _Demand, world: World, when: Interval, is_lack: bool
    ) -> Iterator[Finding]:
        """With `is_lack`, only what is missing is reported. Without it, only the rest is."""
        shape, path = demand.shape, demand.shape.path
        may_lack = (shape.min_count or shape.has_values) and not is_ambiguous(self.catalog, path)
        if is_lack and not may_lack:
            return
        values = values_of(world, life, Direction(path), with_absent=is_lack)
        by_key = {_key(value): value for _, _, value in values}
        stated = Node(state.node.types, {path: state.node.values.get(path, [])})
        told = [] if is_lack else demand.validator.check(stated)
        for start, end, present in sweep(((s, e, _key(v)) for s, e, v in values), *when):
            node = Node(stated.types, {path: [by_key[key] for key in present]})
            for found in demand.validator.check(node):
                if (found.component in MISSING_VALUE) == is_lack and found not in told:
                    finding = shape_finding(
                        found, life.iri, (start, end), *latest_arrivals(present)
                    )
                    if found.component in ("MinCount", "MaxCount"):
                        limit = shape.min_count if is_lack else shape.max_count
                        excess = abs(len(present) - (limit or 0))
                        finding = finding._replace(about=(shape, is_lack), excess=excess)
                    yield finding

    def _out_of_class(
        self, life: Life, state: State, demand: _Demand, world: World, when: Interval
    ) -> Iterator[Finding]:
        path = demand.shape.path
        stated = state.node.values.get(path, [])
        for wanted in demand.shape.classes:
            for start, end, value in values_of(world, life, Direction(path)):
                if isinstance(value, str) and value not in stated:
                    span = max(start, when[0]), min(end, when[1])
                    gaps = outside(world.in_class(world.life(value), wanted, *span), *span)
                    for each in demand.validator.check_link(path, world.name(value), wanted.__ne__):
                        yield from (shape_finding(each, life.iri, gap, value) for gap in gaps)

    def _find_demands(self, form: StateForm) -> list[_Demand]:
        classes = form.possible_classes(self.catalog)
        return [
            _Demand(shape.classes, each, self._validator(form.layout, shape, each))
            for shape in self.catalog.shapes
            if not classes.isdisjoint(shape.classes)
            for each in shape.properties
            if may_be_implied(self.catalog, each.path, form.layout, form.properties)
        ]

    def _validator(
        self, layout: Layout, shape: CompiledShape, member: PropertyShape
    ) -> CompiledValidator:
        if shape not in layout.shapes:
            target = shape.classes[0]
            layout = replace(self.catalog.layout(*layout.types, target), name=local_name(target))
        alone = replace(shape, properties=(member,), closed_to=None)
        return CompiledValidator(replace(layout, shapes=(alone,)), self.taxonomy, only_shapes=True)


def _key(value: Value) -> Hashable:
    return value if isinstance(value, str) else (repr(value),)

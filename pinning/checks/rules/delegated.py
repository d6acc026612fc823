"""The shapes that pySHACL checks, run at every time at which their verdict can change."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ....ontology.terms import Node, is_blank
from ....shapes.compiled import ShapeViolation
from ...ledger.spans import Interval
from ..content import Validators
from ..findings import MOST_OTHERS, Finding
from ..lives import Form, Life, State
from ..neighbours import Absent, Neighbours, contingent_classes
from ..world import World
from .rule import Rule

if TYPE_CHECKING:
    from ....shapes.view import LazyGraph


class _View(NamedTuple):
    neighbours: Neighbours
    graph: "LazyGraph"


class DelegatedShapes(Rule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        shapes = self.catalog.delegated_shapes
        self._classes = {iri for shape in shapes for iri in shape.classes}
        self._properties = {iri for shape in shapes for iri in shape.subjects_of}
        self._may_target_any = any(s.nodes or s.objects_of or s.has_query_target for s in shapes)
        self._targeted_roles = cache(self._find_targeted_roles)

    def bears_on(self, form: Form) -> bool:
        return bool(self.catalog.delegated_shapes) and (
            self._may_target_any
            or not form.is_flat
            or not self._classes.isdisjoint(form.layout.classes)
            or not self._properties.isdisjoint(form.properties)
            or bool(self._targeted_roles(form))
        )

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            time, end = max(window[0], world.known_from(state)), min(window[1], state.end)
            while time < end and self.bears_on(state.form):
                view = self.view(world, time, "ended" if life.stays_true else "unseen")
                violations = self._violations(life, state, view)
                until = min(end, view.neighbours.until)
                if not (violations or view.neighbours.has_met_absence):
                    life.known_sound.append((time, until))
                for violation in violations:
                    if not self._is_anothers(violation, life, world, time):
                        yield _finding(life, violation, view.neighbours, (time, until))
                time = until

    def view(self, world: World, time: int, absent: Absent) -> _View:
        """One that has read the whole store is kept for as long as it holds."""
        kept = world.remembered(("view", absent), list[_View])
        if kept and kept[0].neighbours.is_whole:
            neighbours = kept[0].neighbours
            if neighbours.since <= time < neighbours.until:
                return kept[0]
        classes = self.validators.reach.classes
        neighbours = Neighbours(world, time, classes, absent)
        kept[:] = [_View(neighbours, self.validators.delegated.view(neighbours))]
        return kept[0]

    def _violations(self, life: Life, state: State, view: _View) -> list[ShapeViolation]:
        targeted = self._targeted_roles(state.form)
        roles = [role for role in targeted if view.neighbours.plays(life, state, role)]
        node = Node((*state.node.types, *roles), state.node.values)
        return self.validators.delegated.check(life.iri, node, view.graph)

    def _is_anothers(self, violation: ShapeViolation, life: Life, world: World, time: int) -> bool:
        """The target of a link may be a focus node. If it is an element, it answers for itself."""
        focus = violation.focus
        if not isinstance(focus, str) or focus == life.iri or is_blank(focus):
            return False
        return world.life(focus).at(time)[0] is not None

    def _find_targeted_roles(self, form: Form) -> list[str]:
        return [
            role
            for role in contingent_classes(self.catalog, form)
            if not self._classes.isdisjoint(self.taxonomy.entailed([role]) - form.layout.classes)
        ]


def _finding(
    life: Life, violation: ShapeViolation, neighbours: Neighbours, when: Interval
) -> Finding:
    others = () if neighbours.is_whole else (iri for iri in neighbours.read if iri != life.iri)
    return Finding(
        "shape",
        life.iri,
        *when,
        violation.message,
        violation.path,
        tuple(others)[:MOST_OTHERS],
        severity=violation.severity,
        component=violation.component,
        about=(violation.source, violation.component, violation.focus)
        if violation.excess
        else None,
        excess=violation.excess,
    )

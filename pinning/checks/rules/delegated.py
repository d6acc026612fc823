"""The shapes that pySHACL checks, run at every time at which their verdict can change."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ....ontology.derivations import comes_from_others
from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.terms import Node, is_blank
from ....shapes.compiled import ShapeViolation, count_complaint, with_message
from ....shapes.inverse_counts import InverseCount
from ...ledger.payload import describe
from ...ledger.spans import Interval, sweep, union
from ...ledger.timeline import timeline_after
from ..content import Validators
from ..findings import Finding, latest_arrivals, shape_finding
from ..implied import values_of
from ..lives import Life, State, StateForm
from ..objections import Objection
from ..shape_view import Absent, Neighbours, contingent_classes, implied_properties
from ..world import Referral, World
from .rule import GraphRule, Proposal, Reads, WriteRule, name_in, periods

if TYPE_CHECKING:
    from ....shapes.view import LazyGraph


class _ShapeView(NamedTuple):
    neighbours: Neighbours
    graph: "LazyGraph"


class DelegatedShapes(GraphRule):
    def __init__(self, validators: Validators) -> None:
        _, without_inverse_counts = validators.split_inverse_counts
        super().__init__(without_inverse_counts)
        shapes = self.catalog.delegated_shapes
        self._classes = {iri for shape in shapes for iri in shape.classes}
        self._properties = frozenset(iri for shape in shapes for iri in shape.subjects_of)
        self._may_target_any = any(s.nodes or s.objects_of or s.has_query_target for s in shapes)
        self._targeted_roles = cache(self._find_targeted_roles)

    def reads(self) -> Reads:
        reach = self.validators.reach if self.catalog.delegated_shapes else None
        properties = map(Direction, self.validators.delegated_properties)
        given = [each for each in properties if comes_from_others(self.catalog, each)]
        return Reads(targets=True, own_classes=self._classes, values=given, shape_paths=reach)

    def applies_to(self, form: StateForm) -> bool:
        return bool(self.catalog.delegated_shapes) and (
            self._may_target_any
            or not form.is_flat
            or not self._classes.isdisjoint(form.layout.classes)
            or not self._properties.isdisjoint(form.properties)
            or bool(implied_properties(self.catalog, form, self._properties))
            or bool(self._targeted_roles(form))
        )

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            time, end = max(window[0], world.known_from(state)), min(window[1], state.end)
            while time < end and self.applies_to(state.form):
                view = _view(self.validators, world, time, "ended" if life.stays_true else "unseen")
                violations = self._violations(life, state, view)
                until = min(end, view.neighbours.until)
                if not (violations or view.neighbours.has_met_absence):
                    life.passed_by_pyshacl.append((time, until))
                for violation in violations:
                    if not self._is_about_another_element(violation, life, world, time):
                        yield _finding(life, violation, view.neighbours, (time, until))
                time = until

    def _violations(self, life: Life, state: State, view: _ShapeView) -> list[ShapeViolation]:
        targeted = self._targeted_roles(state.form)
        roles = [role for role in targeted if view.neighbours.plays(life, state, role)]
        node = Node((*state.node.types, *roles), view.neighbours.with_implied(life, state).values)
        return self.validators.delegated.check(life.iri, node, view.graph)

    def _is_about_another_element(
        self, violation: ShapeViolation, life: Life, world: World, time: int
    ) -> bool:
        """A link's target can be a focus node. If it is present, it gets its own finding."""
        focus = violation.focus
        if not isinstance(focus, str) or focus == life.iri or is_blank(focus):
            return False
        return world.life(focus).at(time)[0] is not None

    def _find_targeted_roles(self, form: StateForm) -> list[str]:
        return [
            role
            for role in contingent_classes(self.catalog, form)
            if not self._classes.isdisjoint(self.taxonomy.entailed([role]) - form.layout.classes)
        ]


class DelegatedShapesOfRecords(WriteRule):
    """Each new version must meet its shapes among the elements of its own time, or of now if it
    holds now. A violation at any other time is left to `DelegatedShapes`, and one that the
    stored version has too is excused."""

    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        world = proposal.world
        inverse_counts, _ = self.validators.split_inverse_counts
        for revision in proposal.revisions if self.catalog.delegated_shapes else ():
            timeline = timeline_after(revision)
            for write in revision.writes:
                iri, node = write.element.ontology_iri, describe(write.content, world.written_under)
                stretch = timeline.at(write.valid_from)
                if not (stretch and self.validators.delegated.may_apply(iri, node)):
                    continue
                time = max(stretch.start, min(proposal.now, stretch.end - 1))
                passed = () if inverse_counts else world.life(iri).passed_by_pyshacl
                if not any(start <= time < end for start, end in passed):
                    layout = self.catalog.layout(*node.types)
                    found = self._violations(iri, node, world, time)
                    if found and revision.history:
                        found = self._not_yet_stored(found, iri, proposal.before, time)
                    for violation in found:
                        field = violation.path and layout.name_of(violation.path)
                        yield Objection(write, "shape", violation.message, None, field)

    def _not_yet_stored(
        self, found: list[ShapeViolation], iri: str, before: World, time: int
    ) -> list[ShapeViolation]:
        state, _ = before.life(iri).at(time)
        stored = self._violations(iri, state.node, before, time) if state else []
        return [new for new in found if not any(_is_as_bad(old, new) for old in stored)]

    def _violations(self, iri: str, node: Node, world: World, time: int) -> list[ShapeViolation]:
        validator, view = self.validators.delegated, _view(self.validators, world, time, "nearest")
        life = world.life(iri)
        if (state := life.at(time)[0]) and state.node == node:
            node = view.neighbours.with_implied(life, state)
        found = [v for v in validator.check(iri, node, view.graph) if v.severity == "violation"]
        if not found or (plain := self.validators.without_equivalence.delegated) is validator:
            return found
        confirmed = plain.check(iri, node, plain.view(view.neighbours))
        sources = {(v.source, v.component, v.path) for v in confirmed}
        return [v for v in found if (v.source, v.component, v.path) in sources]


def _is_as_bad(old: ShapeViolation, new: ShapeViolation) -> bool:
    is_same_constraint = (old.source, old.component) == (new.source, new.component)
    return is_same_constraint and (old.message == new.message or 0 < new.excess <= old.excess)


def _view(validators: Validators, world: World, time: int, absent: Absent) -> _ShapeView:
    """A view that has read the whole store is reused for as long as it holds."""
    kept = world.remembered(("view", absent), list[_ShapeView])
    if kept and kept[0].neighbours.is_whole:
        neighbours = kept[0].neighbours
        if neighbours.since <= time < neighbours.until:
            return kept[0]
    neighbours = Neighbours(
        world, time, validators.reach.classes, validators.delegated_properties, absent
    )
    kept[:] = [_ShapeView(neighbours, validators.delegated.view(neighbours))]
    return kept[0]


def _finding(
    life: Life, violation: ShapeViolation, neighbours: Neighbours, when: Interval
) -> Finding:
    others = () if neighbours.is_whole else (iri for iri in neighbours.read if iri != life.iri)
    about = (violation.source, violation.component, violation.focus) if violation.excess else None
    finding = shape_finding(violation, life.iri, when, *others)
    return finding._replace(about=about, excess=violation.excess)


class InverseCounts(GraphRule):
    """`sh:minCount` and `sh:maxCount` on an `sh:inversePath`, counted in one sweep of a life."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._counts, _ = validators.split_inverse_counts
        self._counts_of = cache(self._find_counts)

    def reads(self) -> Reads:
        return Reads(
            targets=True,
            referrers={count.property for count in self._counts},
            values={Direction(count.property, inverse=True) for count in self._counts},
            own_classes={iri for count in self._counts for iri in count.classes},
        )

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._counts_of(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for form, when in periods(life, world, window):
            for count in self._counts_of(form):
                seen = sweep(_counted(world.witnessed_referrals(life.iri), count), *when)
                if count.max_count is not None or any(len(p) < count.min_count for *_, p in seen):
                    yield from self._miscounts(life, form.layout, count, world, when)

    def _miscounts(
        self, life: Life, layout: Layout, count: InverseCount, world: World, when: Interval
    ) -> Iterator[Finding]:
        name = f"inverse of {name_in(layout, count.property)}"
        least, most = count.min_count, count.max_count
        implied = values_of(world, life, Direction(count.property, inverse=True))
        counted = [
            *_counted(world.referrals(life.iri), count),
            *(each for each in implied if isinstance(each[2], str)),
        ]
        for start, end, present in sweep(counted, *when):
            if problem := count_complaint(layout.name, name, len(present), least, most):
                is_short = len(present) < least
                spans = (s for iri in count.classes for s in world.in_class(life, iri, start, end))
                for span in union(spans):
                    yield Finding(
                        "shape",
                        life.iri,
                        *span,
                        with_message(problem, count.message),
                        others=latest_arrivals(present),
                        severity=count.severity,
                        component="MinCount" if is_short else "MaxCount",
                        about=(count.shape, is_short),
                        excess=abs(len(present) - (least if is_short else most or 0)),
                    )

    def _find_counts(self, form: StateForm) -> list[InverseCount]:
        if not self._counts:
            return []
        classes = form.possible_classes(self.catalog)
        return [count for count in self._counts if not classes.isdisjoint(count.classes)]


def _counted(referrals: list[Referral], count: InverseCount) -> Iterator[tuple[int, int, str]]:
    return ((r.start, r.end, r.source) for r in referrals if r.tie.is_stated_as(count.property))

"""An element that is bound in a Role must meet that class's shapes and disjointness. So must one
that is in a class by a situation or by equivalence."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations

from ....ontology.layout import Layout
from ....ontology.names import local_name, with_article
from ....ontology.terms import Node
from ....shapes.compiled import CompiledValidator
from ...ledger.spans import Interval, outside, within
from ..content import Validators, may_be_made_up, nested_in
from ..findings import MOST_OTHERS, Finding, shape_finding
from ..lives import Life, State, StateForm, Tie
from ..world import World, roles_under
from .rule import GraphRule, Reads, classes_asked_of_links


class PlayedRoles(GraphRule):
    """It first asks whether the element would fail in a Role, since that needs no referrers."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._possible_shapes = cache(self._find_possible_shapes)
        self._disjoint_pairs = cache(self._find_disjoint_pairs)
        self._gained_shapes = cache(self._find_gained_shapes)
        self._has_equivalents = any(c.equivalents for c in self.catalog.concepts.values())

    def reads(self) -> Reads:
        shaped = (iri for shape in self.catalog.shapes for iri in shape.classes)
        disjoint = (c.iri for c in self.catalog.concepts.values() if c.disjoint_sets)
        return Reads(
            targets=True,
            own_classes={*shaped, *disjoint},
            target_classes=classes_asked_of_links(self.catalog),
        )

    def applies_to(self, form: StateForm) -> bool:
        may_nest = self._has_equivalents and not form.is_flat
        return may_nest or bool(self._possible_shapes(form) or self._disjoint_pairs(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            when = max(window[0], state.start), min(window[1], state.end)
            for iri, validator in self._possible_shapes(state.form).items():
                node = Node((*state.node.types, iri), state.node.values)
                ties = [tie for tie in state.ties if not tie.is_nested]
                for finding in self._unmet(life, state, node, ties, validator, world, when):
                    for start, end in world.in_class(life, iri, finding.start, finding.end):
                        binders = self._binders(life, state, iri, world, (start, end))
                        others = (*finding.others, *binders)[:MOST_OTHERS]
                        yield finding._replace(start=start, end=end, others=others)
            if self._has_equivalents and not state.form.is_flat:
                yield from self._of_nested_values(life, state, world, when)
            for one, other in self._disjoint_pairs(state.form):
                both = " and ".join(with_article(local_name(iri)) for iri in (one, other))
                for first, last in world.in_class(life, one, *when):
                    for span in world.in_class(life, other, first, last):
                        binders = [
                            b
                            for r in (one, other)
                            for b in self._binders(life, state, r, world, span)
                        ]
                        is_situated = any(
                            within(world.situated(life, iri), *span) for iri in (one, other)
                        )
                        cause = "a situation" if is_situated else "being bound"
                        problem = f"{cause} makes it both {both}, which nothing is at one time."
                        yield Finding("disjoint", life.iri, *span, problem, None, tuple(binders))

    def _of_nested_values(
        self, life: Life, state: State, world: World, when: Interval
    ) -> Iterator[Finding]:
        for node in nested_in(state.node):
            layout = self.catalog.layout(*node.types)
            ties = [
                Tie(iri, value, layout)
                for iri, values in node.values.items()
                for value in values
                if isinstance(value, str)
            ]
            for iri, validator in self._gained_shapes(layout, layout.classes).items():
                typed = Node((*node.types, iri), node.values)
                yield from self._unmet(
                    life, state, typed, ties, validator, world, when, is_nested=True
                )

    def _unmet(
        self,
        life: Life,
        state: State,
        node: Node,
        ties: list[Tie],
        validator: CompiledValidator,
        world: World,
        when: Interval,
        is_nested: bool = False,
    ) -> Iterator[Finding]:
        for each in validator.check(node):
            if is_nested or not may_be_made_up(self.catalog, each, state.layout, node):
                yield shape_finding(each, life.iri, when)
        known = max(when[0], world.known_from(state)), when[1]
        for tie in ties:
            target, name = world.life(tie.target), world.name(tie.target)
            declared = self.taxonomy.entailed(self.catalog.individuals.get(tie.target, ()))
            for wanted in sorted(validator.classes_wanted(tie.property) - declared):
                for violation in validator.check_link(tie.property, name, wanted.__ne__):
                    for span in outside(world.in_class(target, wanted, *known), *known):
                        yield shape_finding(violation, life.iri, span, tie.target)

    def _binders(
        self, life: Life, state: State, iri: str, world: World, when: Interval
    ) -> list[str]:
        roles = roles_under(self.catalog, state.layout, iri)
        referrals = world.referrals(life.iri) if roles else []
        found = {
            referral.source
            for referral in world.bindings(referrals, state.layout, roles)
            if referral.start < when[1] and when[0] < referral.end
        }
        if iri in state.form.situational:
            found.update(
                each.situation
                for each in world.standings(life)
                if each.situation and each.value in self.taxonomy.entailing(iri)
                if each.start < when[1] and when[0] < each.end
            )
        return sorted(found)[:MOST_OTHERS]

    def _find_possible_shapes(self, form: StateForm) -> dict[str, CompiledValidator]:
        return self._gained_shapes(form.layout, form.possible_classes(self.catalog))

    def _find_gained_shapes(
        self, layout: Layout, classes: frozenset[str]
    ) -> dict[str, CompiledValidator]:
        """For each of the classes, the shapes that such an element would gain by being in it."""
        gained = classes - layout.ancestry
        found: dict[str, CompiledValidator] = {}
        for iri in sorted(gained):
            shapes = [s for s in self.catalog.shapes if iri in s.classes and s not in layout.shapes]
            if shapes:
                in_class = self.catalog.layout(*layout.types, iri)
                only_these = replace(in_class, name=local_name(iri), shapes=tuple(shapes))
                found[iri] = CompiledValidator(only_these, self.taxonomy, only_shapes=True)
        return found

    def _find_disjoint_pairs(self, form: StateForm) -> list[tuple[str, str]]:
        layout = form.layout
        gained = form.possible_classes(self.catalog) - layout.classes
        classes = sorted(self.catalog.concepts.keys() & (gained | layout.classes))
        return [
            (one, other)
            for one, other in combinations(classes, 2)
            if (one in gained or other in gained) and other in self.taxonomy.disjoint_with(one)
        ]

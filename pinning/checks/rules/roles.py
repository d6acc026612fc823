"""To be bound in a Role is to be in that class, with its shapes and what it is disjoint with.

The same goes for the classes that an element is in by a situation, and for those that it or a
nested value is in by equivalence.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations

from ....ontology.layout import Layout
from ....ontology.names import local_name, with_article
from ....ontology.terms import Node
from ....shapes.compiled import CompiledValidator, ShapeViolation
from ...ledger.spans import Interval, outside, within
from ..content import Validators, nested_in
from ..findings import MOST_OTHERS, Finding
from ..lives import Form, Life, State, Tie
from ..world import World, roles_under
from .rule import Rule


class PlayedRoles(Rule):
    """Whether an element would be at fault in a Role is asked first, since that reads nothing."""

    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        self._shaped = cache(self._find_shaped)
        self._rivals = cache(self._find_rivals)
        self._gained = cache(self._find_gained)
        self._has_equivalents = any(c.equivalents for c in self.catalog.concepts.values())

    def bears_on(self, form: Form) -> bool:
        may_nest = self._has_equivalents and not form.is_flat
        return may_nest or bool(self._shaped(form) or self._rivals(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        for state in life.during(*window):
            when = max(window[0], state.start), min(window[1], state.end)
            for iri, validator in self._shaped(state.form).items():
                node = Node((*state.node.types, iri), state.node.values)
                ties = [tie for tie in state.ties if not tie.is_nested]
                for finding in self._unmet(life, state, node, ties, validator, world, when):
                    for start, end in world.in_class(life, iri, finding.start, finding.end):
                        binders = self._binders(life, state, iri, world, (start, end))
                        others = (*finding.others, *binders)[:MOST_OTHERS]
                        yield finding._replace(start=start, end=end, others=others)
            if self._has_equivalents and not state.form.is_flat:
                yield from self._of_nested_values(life, state, world, when)
            for one, other in self._rivals(state.form):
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
            for iri, validator in self._gained(layout, layout.classes).items():
                typed = Node((*node.types, iri), node.values)
                yield from self._unmet(life, state, typed, ties, validator, world, when)

    def _unmet(
        self,
        life: Life,
        state: State,
        node: Node,
        ties: list[Tie],
        validator: CompiledValidator,
        world: World,
        when: Interval,
    ) -> Iterator[Finding]:
        def finding(violation: ShapeViolation, start: int, end: int, *others: str) -> Finding:
            return Finding(
                "shape",
                life.iri,
                start,
                end,
                violation.message,
                violation.path,
                others,
                severity=violation.severity,
                component=violation.component,
            )

        yield from (finding(violation, *when) for violation in validator.check(node))
        known = max(when[0], world.known_from(state)), when[1]
        for tie in ties:
            target, name = world.life(tie.target), world.name(tie.target)
            declared = self.taxonomy.entailed(self.catalog.individuals.get(tie.target, ()))
            for wanted in sorted(validator.classes_wanted(tie.property) - declared):
                for violation in validator.check_link(tie.property, name, wanted.__ne__):
                    for span in outside(world.in_class(target, wanted, *known), *known):
                        yield finding(violation, *span, tie.target)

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
                if each.situation and iri in each.classes
                if each.start < when[1] and when[0] < each.end
            )
        return sorted(found)[:MOST_OTHERS]

    def _find_shaped(self, form: Form) -> dict[str, CompiledValidator]:
        return self._gained(form.layout, form.possible_classes(self.catalog))

    def _find_gained(self, layout: Layout, classes: frozenset[str]) -> dict[str, CompiledValidator]:
        """By class, the shapes that are gained by being in these as well."""
        gained = classes - layout.ancestry
        found: dict[str, CompiledValidator] = {}
        for iri in sorted(gained):
            shapes = [s for s in self.catalog.shapes if iri in s.classes and s not in layout.shapes]
            if shapes:
                in_class = self.catalog.layout(*layout.types, iri)
                only_these = replace(in_class, name=local_name(iri), shapes=tuple(shapes))
                found[iri] = CompiledValidator(only_these, self.taxonomy, only_shapes=True)
        return found

    def _find_rivals(self, form: Form) -> list[tuple[str, str]]:
        layout = form.layout
        gained = form.possible_classes(self.catalog) - layout.classes
        classes = sorted(self.catalog.concepts.keys() & (gained | layout.classes))
        return [
            (one, other)
            for one, other in combinations(classes, 2)
            if (one in gained or other in gained) and other in self.taxonomy.disjoint_with(one)
        ]

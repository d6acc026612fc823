"""Relations that may not return to their start: at once, in two steps, or in any number."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ....ontology.concepts import Property
from ....ontology.derivations import comes_from_others, derivations
from ....ontology.entailment import Direction
from ....ontology.vocabulary import GUFO
from ...ledger.entries import FUTURE, PAST
from ...ledger.spans import Interval, Spans, outside, union
from ..content import Validators
from ..findings import MOST_OTHERS, Finding
from ..implied import values_of
from ..lives import Life, StateForm
from ..situated import may_be_implied
from ..world import World, stated_as
from .rule import GraphRule, Reads, name_in


class _Relation(NamedTuple):
    property: str
    rule: str
    longest_loop: int | None
    """The most steps in a forbidden loop, or `None` if all loops are forbidden."""


class _WalkStep(NamedTuple):
    iri: str
    start: int
    end: int
    length: int
    previous: "_WalkStep | None"


class _Ring(NamedTuple):
    following: dict[str, str]
    closed: Spans
    """When all its steps hold."""


class Cycles(GraphRule):
    def __init__(self, validators: Validators) -> None:
        super().__init__(validators)
        stated = list(filter(None, map(_relation, self.catalog.properties.values())))
        rules = {relation.property: relation.rule for relation in stated}
        ancestors = {iri: prop.ancestors for iri, prop in self.catalog.properties.items()}
        # A loop of a property is one of its super-property too, and is reported once.
        self._relations = [
            relation
            for relation in stated
            if not any(
                rules.get(above) == relation.rule and relation.property not in ancestors[above]
                for above in ancestors[relation.property]
            )
        ]
        self._relations_of = cache(self._find_relations)

    def reads(self) -> Reads:
        """A step that closes a loop puts its own element at fault, so the rest is not declared."""
        return Reads(targets=True, values=[Direction(each.property) for each in self._relations])

    def applies_to(self, form: StateForm) -> bool:
        return bool(self._relations_of(form))

    def findings(self, life: Life, world: World, window: Interval) -> Iterator[Finding]:
        relations = {r: None for state in life.states for r in self._relations_of(state.form)}
        for relation in relations:
            if relation.longest_loop:
                yield from self._loops(life, relation, world)
            else:
                yield from self._loops_of_any_length(life, relation, world)

    def _find_relations(self, form: StateForm) -> list[_Relation]:
        """It is enough to check the elements that state a step of a loop, or are given one."""
        return [
            relation
            for relation in self._relations
            if (relation.property != GUFO.mediates or self._may_bind_a_relator(form))
            and self._may_have_step(form, relation.property)
        ]

    def _may_have_step(self, form: StateForm, iri: str) -> bool:
        catalog, direction = self.catalog, Direction(iri)
        if any(
            not stating.isdisjoint(form.properties) for stating in stated_as(catalog, direction)
        ):
            return True
        if form.may_stand_for_values and may_be_implied(catalog, iri, form.layout, form.properties):
            return True
        domains = (each.relation.domains for each in derivations(catalog, direction))
        return any(not classes or self.could_be_any(form.layout, classes) for classes in domains)

    def _may_bind_a_relator(self, form: StateForm) -> bool:
        roles = form.layout.roles.values()
        ranges = [self.taxonomy.ancestry(iri) for role in roles for iri in role.ranges]
        is_open = not roles or not all(role.ranges for role in roles)
        return is_open or any(self.taxonomy.could_be(r, GUFO.Relator) for r in ranges)

    def _steps(self, iri: str, relation: _Relation, world: World) -> list[tuple[int, int, str]]:
        life, direction = world.life(iri), Direction(relation.property)
        own, _ = stated_as(self.catalog, direction)
        if comes_from_others(self.catalog, direction) or world.facts(life):
            values = values_of(world, life, direction)
            return [(start, end, to) for start, end, to in values if isinstance(to, str)]
        return [
            (state.start, state.end, tie.target)
            for state in life.states
            for tie in state.ties
            if tie.property in own and not tie.is_nested
        ]

    def _loops_of_any_length(
        self, life: Life, relation: _Relation, world: World
    ) -> Iterator[Finding]:
        """What is found is kept, so that a long chain or ring is walked once."""

        def successors(iri: str) -> list[str]:
            return [to for _, _, to in self._steps(iri, relation, world)]

        members = world.remembered(relation, lambda: _Components(successors)).of(life.iri)
        if len(members) == 1 and life.iri not in successors(life.iri):
            return
        ring = world.remembered((relation, members), lambda: self._ring(members, relation, world))
        if ring is None:
            yield from self._loops(life, relation, world, members)
            return
        through = [ring.following[life.iri]]
        while len(through) < MOST_OTHERS and through[-1] != life.iri:
            through.append(ring.following[through[-1]])
        others = [iri for iri in through if iri != life.iri]
        yield from (_finding(life, relation, others, when, world) for when in ring.closed)

    def _ring(self, members: frozenset[str], relation: _Relation, world: World) -> _Ring | None:
        """The members as a ring, if each leads to exactly one of the others."""
        following: dict[str, str] = {}
        broken: Spans = []
        for iri in members:
            steps = [(s, e, to) for s, e, to in self._steps(iri, relation, world) if to in members]
            if len({to for _, _, to in steps}) > 1:
                return None
            _, _, following[iri] = steps[0]
            broken += outside(union((start, end) for start, end, _ in steps), PAST, FUTURE)
        return _Ring(following, outside(union(broken), PAST, FUTURE))

    def _loops(
        self, life: Life, relation: _Relation, world: World, among: frozenset[str] | None = None
    ) -> Iterator[Finding]:
        """Breadth first. Each step narrows the time to when all the steps so far hold."""
        reached: dict[str, Spans] = {}
        pending = deque([_WalkStep(life.iri, PAST, FUTURE, 0, None)])
        while pending:
            step = pending.popleft()
            for first, last, iri in self._steps(step.iri, relation, world):
                start, end = max(first, step.start), min(last, step.end)
                if iri != life.iri and step.length + 1 == relation.longest_loop:
                    continue
                if among is not None and iri not in among:
                    continue
                if fresh := outside(reached.get(iri, []), start, end):
                    reached[iri] = union([*reached.get(iri, []), *fresh])
                    if iri == life.iri:
                        way = _way_to(step)
                        yield from (_finding(life, relation, way, when, world) for when in fresh)
                    else:
                        pending += (_WalkStep(iri, *when, step.length + 1, step) for when in fresh)


class _Components:
    """The strongly connected components of a graph. Each node is walked only once."""

    def __init__(self, successors: Callable[[str], Iterable[str]]) -> None:
        self._successors = successors
        self._found: dict[str, frozenset[str]] = {}

    def of(self, node: str) -> frozenset[str]:
        """The nodes that it leads to and that lead back to it, and itself."""
        if node not in self._found:
            self._walk(node)
        return self._found[node]

    def _walk(self, start: str) -> None:
        """Depth first. A step back to an open node joins all that were opened since."""
        opened: list[str] = []
        places: dict[str, int] = {}
        component_starts: list[int] = []
        path: list[tuple[str, Iterator[str]]] = []

        def enter(node: str) -> None:
            places[node] = len(opened)
            opened.append(node)
            component_starts.append(places[node])
            path.append((node, iter(self._successors(node))))

        enter(start)
        while path:
            node, successors = path[-1]
            following = next((other for other in successors if other not in self._found), None)
            if following is None:
                path.pop()
                if component_starts[-1] == places[node]:
                    members = frozenset(opened[component_starts.pop() :])
                    del opened[places[node] :]
                    self._found |= dict.fromkeys(members, members)
            elif following in places:
                while component_starts[-1] > places[following]:
                    component_starts.pop()
            else:
                enter(following)


def _relation(prop: Property) -> _Relation | None:
    if prop.acyclic:
        return _Relation(prop.iri, "cycle", None)
    if prop.asymmetric:
        return _Relation(prop.iri, "asymmetric", 2)
    return _Relation(prop.iri, "irreflexive", 1) if prop.irreflexive else None


def _way_to(last: _WalkStep) -> list[str]:
    through: list[str] = []
    while last.previous:
        through.append(last.iri)
        last = last.previous
    return through[::-1]


def _finding(
    life: Life, relation: _Relation, through: list[str], when: Interval, world: World
) -> Finding:
    others = tuple(through[:MOST_OTHERS])
    way = f", through {', '.join(map(world.name, others))}" if others else ""
    if relation.property == GUFO.isProperPartOf:
        problem = f"it is a part of itself{way}."
    else:
        name = name_in(life.states[-1].layout, relation.property)
        kind = "irreflexive and transitive" if relation.rule == "cycle" else relation.rule
        problem = f'"{name}" is {kind}, and leads back to this element{way}.'
    return Finding(
        relation.rule, life.iri, *when, problem, relation.property, others, about=relation
    )

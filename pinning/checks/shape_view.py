"""The graph at one valid time, as pySHACL reads it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal as OneOf
from typing import TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.entailment import Direction
from ...ontology.playing import playable_roles
from ...ontology.sparql.literals import match_key
from ...ontology.terms import Literal, Node, Term, Value, triples_of
from ...ontology.vocabulary import RDF
from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import Interval
from .implied import values_of
from .lives import Life, State, StateForm
from .situated import may_be_implied
from .value_index import Marking
from .world import World, stated_as

Absent: TypeAlias = OneOf["unseen", "ended", "nearest"]
"""How an element that is not present is seen: not at all, as it last was, or else as it will be."""


class Neighbours:
    """A `Neighbourhood` that narrows `since` and `until` to when all its answers hold. A shape is
    then run once for each change in what it reads, and not for each change in the store."""

    def __init__(
        self,
        world: World,
        valid_at: int,
        classes: set[str] | None,
        properties: frozenset[str],
        absent: Absent,
    ) -> None:
        """Only Roles that bear on `classes` are looked for; with `None`, all are. An element is
        given its implied values for `properties`."""
        self.since, self.until = PAST, FUTURE
        self.read: dict[str, None] = {}
        """The elements that were asked about."""
        self.has_met_absence = False
        self.is_whole = False
        self._world = world
        self._valid_at = valid_at
        self._classes = classes
        self._properties = properties
        self._absent = absent
        self._present: dict[str, tuple[Life, State]] = {}

    def describe(self, iri: str) -> Node | None:
        if present := self._present.get(iri):
            return self.with_implied(*present)
        life = self._world.life(iri)
        state = self._state_of(life)
        if life.states:
            self.read[iri] = None
            self.has_met_absence |= state is None
        if state:
            return self.with_implied(life, state)
        if self._absent != "unseen":
            state = next(reversed(life.during(PAST, self._valid_at)), None)
        if state is None and self._absent == "nearest":
            state = next(iter(life.states), None)
        return state and state.node

    def with_implied(self, life: Life, state: State) -> Node:
        """The state's node, with the values that queries would find beside the stated ones."""
        values = state.node.values
        for iri in implied_properties(self._world.catalog, state.form, self._properties):
            if held := self._held(values_of(self._world, life, Direction(iri))):
                values = values | {iri: list({repr(value): value for value in held}.values())}
        return Node(state.node.types, values)

    def _held(self, values: Iterable[tuple[int, int, Value]]) -> list[Value]:
        held: list[Value] = []
        for start, end, value in values:
            if start <= self._valid_at < end:
                held.append(value)
                self._narrow((start, end))
            else:
                self._narrow((end, FUTURE) if end <= self._valid_at else (PAST, start))
        return held

    def roles(self, iri: str) -> list[str]:
        world = self._world
        life = world.life(iri)
        state = self._state_of(life)
        if state is None:
            return []
        return [
            role
            for role in contingent_classes(world.catalog, state.form)
            if is_asked_about(world.catalog, role, state, self._classes)
            if self.plays(life, state, role)
        ]

    def plays(self, life: Life, state: State, role: str) -> bool:
        is_playing, interval = self._world.plays_at(life, state, role, self._valid_at)
        self._narrow(interval)
        return is_playing

    def holders(self, predicate: str | None, value: Term | None) -> Iterable[str]:
        world = self._world
        if value is None or predicate is None or predicate == RDF.type:
            return self._everything()
        if isinstance(value, Literal):
            candidates = sorted(holders_of(world, predicate, value))
            return [iri for iri in candidates if self._state_of(world.life(iri))]
        referrals = world.referrals(value)
        sources = [r[:3] for r in referrals if r.tie.is_nested or r.tie.is_stated_as(predicate)]
        implied = values_of(world, world.life(value), Direction(predicate, inverse=True))
        found = {iri: None for iri in self._held([*sources, *implied]) if isinstance(iri, str)}
        world.load(found)
        return found

    def _everything(self) -> Iterable[str]:
        if not self.is_whole:
            self.is_whole = True
            world = self._world
            for life in world.remembered("everything", lambda: list(world.everything())):
                if state := self._state_of(life):
                    self._present[life.iri] = life, state
        return self._present

    def _state_of(self, life: Life) -> State | None:
        state, interval = life.at(self._valid_at)
        self._narrow(interval)
        return state

    def _narrow(self, interval: Interval) -> None:
        self.since, self.until = max(self.since, interval[0]), min(self.until, interval[1])


@lru_cache(maxsize=4096)
def implied_properties(catalog: Catalog, form: StateForm, among: frozenset[str]) -> list[str]:
    """The properties for which such an element may have values that it does not state."""

    def may_have(iri: str) -> bool:
        domains = catalog.properties[iri].domains
        return not domains or any(
            catalog.taxonomy.could_be(form.layout.ancestry, d) for d in domains
        )

    implied = (iri for iri in among if may_be_implied(catalog, iri, form.layout, form.properties))
    return sorted(filter(may_have, implied))


def contingent_classes(catalog: Catalog, form: StateForm) -> list[str]:
    """The classes that being bound, or a situation, could put such an element in."""
    return sorted({*playable_roles(catalog, form.layout), *form.situational})


def is_asked_about(catalog: Catalog, role: str, state: State, classes: set[str] | None) -> bool:
    gained = catalog.taxonomy.entailed([role]) - state.layout.classes
    return classes is None or not gained.isdisjoint(classes)


def holders_of(world: World, predicate: str, value: Literal) -> set[str]:
    """The elements that have ever had this value, and perhaps others."""
    spellings, _ = stated_as(world.catalog, Direction(predicate))

    def marks(state: State) -> Iterator[str]:
        if not spellings.isdisjoint(state.form.properties) or not state.form.is_flat:
            for _, stated, held in triples_of("", state.node):
                if stated in spellings and isinstance(held, Literal):
                    yield repr(match_key(held))

    found = world.values.of(Marking(f"matching {predicate}", marks), [repr(match_key(value))])
    world.load(found)
    return found

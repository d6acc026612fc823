"""The graph at one valid time, as pySHACL reads it."""

from collections.abc import Iterable, Iterator
from typing import Literal as OneOf
from typing import TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.playing import playable_roles
from ...ontology.sparql.literals import match_key
from ...ontology.terms import Literal, Node, Term, triples_of
from ...ontology.vocabulary import RDF
from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import Interval
from .lives import Life, State, StateForm
from .value_index import Marking
from .world import World

Absent: TypeAlias = OneOf["unseen", "ended", "nearest"]
"""How an element that is not present is seen: not at all, as it last was, or else as it will be."""


class Neighbours:
    """A `Neighbourhood` that narrows `since` and `until` to when all its answers hold. A shape is
    then run once for each change in what it reads, and not for each change in the store."""

    def __init__(
        self, world: World, valid_at: int, classes: set[str] | None, absent: Absent
    ) -> None:
        """Only Roles that bear on `classes` are looked for; with `None`, all are."""
        self.since, self.until = PAST, FUTURE
        self.read: dict[str, None] = {}
        """The elements that were asked about."""
        self.has_met_absence = False
        self.is_whole = False
        self._world = world
        self._valid_at = valid_at
        self._classes = classes
        self._absent = absent
        self._present: dict[str, State] = {}

    def describe(self, iri: str) -> Node | None:
        if state := self._present.get(iri):
            return state.node
        life = self._world.life(iri)
        state = self._state_of(life)
        if life.states:
            self.read[iri] = None
            self.has_met_absence |= state is None
        if state is None and self._absent != "unseen":
            state = next(reversed(life.during(PAST, self._valid_at)), None)
        if state is None and self._absent == "nearest":
            state = next(iter(life.states), None)
        return state and state.node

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
        if value is None or predicate in (None, RDF.type):
            return self._everything()
        if isinstance(value, Literal):
            candidates = sorted(holders_of(world, str(predicate), value))
            return [iri for iri in candidates if self._state_of(world.life(iri))]
        found: dict[str, None] = {}
        for start, end, source, tie in world.referrals(value):
            if tie.is_nested or tie.is_stated_as(str(predicate)):
                if start <= self._valid_at < end:
                    found[source] = None
                else:
                    self._narrow((end, FUTURE) if end <= self._valid_at else (PAST, start))
        world.load(found)
        return found

    def _everything(self) -> Iterable[str]:
        if not self.is_whole:
            self.is_whole = True
            world = self._world
            for life in world.remembered("everything", lambda: list(world.everything())):
                if state := self._state_of(life):
                    self._present[life.iri] = state
        return self._present

    def _state_of(self, life: Life) -> State | None:
        state, interval = life.at(self._valid_at)
        self._narrow(interval)
        return state

    def _narrow(self, interval: Interval) -> None:
        self.since, self.until = max(self.since, interval[0]), min(self.until, interval[1])


def contingent_classes(catalog: Catalog, form: StateForm) -> list[str]:
    """The classes that being bound, or a situation, could put such an element in."""
    return sorted({*playable_roles(catalog, form.layout), *form.situational})


def is_asked_about(catalog: Catalog, role: str, state: State, classes: set[str] | None) -> bool:
    gained = catalog.taxonomy.entailed([role]) - state.layout.classes
    return classes is None or not gained.isdisjoint(classes)


def holders_of(world: World, predicate: str, value: Literal) -> set[str]:
    """The elements that have ever had this value, and perhaps others."""

    def marks(state: State) -> Iterator[str]:
        if predicate in state.form.properties or not state.form.is_flat:
            for _, stated, held in triples_of("", state.node):
                if stated == predicate and isinstance(held, Literal):
                    yield repr(match_key(held))

    found = world.values.of(Marking(f"matching {predicate}", marks), [repr(match_key(value))])
    world.load(found)
    return found

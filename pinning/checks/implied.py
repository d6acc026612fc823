"""An element's values as queries see them: stated, entailed, or given by a relator or situation."""

from collections.abc import Iterator
from itertools import pairwise

from ...ontology.derivations import Derivation, derivations
from ...ontology.entailment import Direction
from ...ontology.layout import Layout
from ...ontology.terms import Value
from ..ledger.identity import Binding
from ..ledger.spans import within
from ..read.material import sides
from .lives import Life, State
from .situated import OF_VALUES, spellings
from .world import World, stated_as


def values_of(
    world: World, life: Life, direction: Direction, *, with_absent: bool = False
) -> list[tuple[int, int, Value]]:
    """The values of a property, or of its inverse, and when.

    A relator links only participants that exist. `with_absent` takes in the others too, which is
    fair to a minimum, since `Links` reports their absence.
    """

    def find() -> list[tuple[int, int, Value]]:
        found = [*world.related(life, direction), *situated_values(world, life, direction)]
        for derivation in derivations(world.catalog, direction):
            for start, end, iri in partners(world, life, derivation):
                presence = [(start, end)] if with_absent else world.life(iri).presence
                found += ((first, last, iri) for first, last in within(presence, start, end))
        return found

    return world.remembered(("values", life, direction, with_absent), find)


def situated_values(
    world: World, life: Life, direction: Direction
) -> Iterator[tuple[int, int, Value]]:
    """The values that situations stand for, whichever of the two ends stands in them."""
    own, theirs = stated_as(world.catalog, direction)
    yield from ((f.start, f.end, f.value) for f in world.facts(life) if f.property in own)
    if not theirs:
        return
    concerns = spellings(world.catalog, OF_VALUES).concerns
    holders = {r.source: None for r in world.referrals(life.iri) if r.tie.property in concerns}
    for endurant in {iri: None for holder in holders for iri in standing_in(world, holder)}:
        for fact in world.facts(world.life(endurant)):
            if fact.property in theirs and fact.value == life.iri:
                yield fact.start, fact.end, endurant


def standing_in(world: World, iri: str) -> Iterator[str]:
    """Whoever ever stands in this situation. An element may also hold one as a nested value."""
    of_endurant, of_situation, _ = spellings(world.catalog, OF_VALUES)
    yield iri
    ties = (tie for state in world.life(iri).states for tie in state.ties)
    yield from (tie.target for tie in ties if tie.property in of_situation)
    yield from (r.source for r in world.referrals(iri) if r.tie.property in of_endurant)


def partners(
    world: World, life: Life, derivation: Derivation, *, only_witnessed: bool = False
) -> Iterator[tuple[int, int, str]]:
    """Each participant that a relator links the element to, and when, even if it is absent."""
    read = world.witnessed_referrals if only_witnessed else world.referrals
    relators = {
        (referral.source, referral.start): None
        for referral in read(life.iri)
        if not referral.tie.layout.classes.isdisjoint(derivation.relation.derived_from)
    }
    world.load(iri for iri, _ in relators)
    states = [state for iri, start in relators if (state := world.life(iri).at(start)[0])]
    world.load(tie.target for state in states for tie in state.ties)
    for state in states:
        yield from _partners_in(world, life.iri, state, derivation)


def _partners_in(
    world: World, iri: str, relator: State, derivation: Derivation
) -> Iterator[tuple[int, int, str]]:
    lives = {binding: world.life(binding.participant) for binding in relator.entry.content.roles}
    changes = {
        state.start
        for life in lives.values()
        for state in life.during(relator.start, relator.end)
        if state.start > relator.start
    }
    for start, end in pairwise([relator.start, *sorted(changes), relator.end]):
        layouts: dict[Binding, Layout] = {
            binding: (life.at(start)[0] or life.states[0]).layout
            for binding, life in lives.items()
            if life.states
        }
        found = sides(world.catalog, derivation.relation, relator.layout, layouts)
        for own in (binding for binding in layouts if binding.participant == iri):
            for other in layouts:
                pair = (own, other) if derivation.is_subject else (other, own)
                if found and found.are_linked(*pair):
                    yield start, end, other.participant

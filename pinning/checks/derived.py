"""The values that an element has for a material relation, through the relators that bind it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.entailment import Direction
from ...ontology.layout import Layout
from ..ledger.identity import Binding
from ..read.material import sides
from .lives import Life, State
from .world import World


class Derivation(NamedTuple):
    relation: Property
    is_subject: bool
    """Whether the element is at the relation's domain, and its value at the range."""

    @property
    def value_classes(self) -> tuple[str, ...]:
        """Each value that it gives is in one of these."""
        return self.relation.ranges if self.is_subject else self.relation.domains


@lru_cache(maxsize=4096)
def derivations(catalog: Catalog, direction: Direction) -> list[Derivation]:
    """The material relations that give an element such a value."""
    return [
        Derivation(relation, ground.inverse == direction.inverse)
        for ground in catalog.entailment.grounds(direction.property)
        if (relation := catalog.properties.get(ground.property)) and relation.derived_from
    ]


def derived_values(
    world: World, life: Life, derivation: Derivation, *, only_witnessed: bool
) -> Iterator[tuple[int, int, str]]:
    """Each, and when. A partner that is absent is included, since that is a fault of its own."""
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
        yield from _partners(world, life.iri, state, derivation)


def _partners(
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
                if found.are_linked(*pair):
                    yield start, end, other.participant

"""Which participants of a relator a material relation links. Queries and checks share this rule."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.derivations import ends_of
from ...ontology.layout import Layout
from ...ontology.playing import roles_played
from ..ledger.identity import Binding


class Sides(NamedTuple):
    """The bindings at a relation's domain, and those at its range."""

    subjects: set[Binding]
    objects: set[Binding]

    def are_linked(self, one: Binding, other: Binding) -> bool:
        """A participant is linked to itself only if it has two roles, as its own boss does."""
        is_same = (one.participant, one.role_name) == (other.participant, other.role_name)
        return one in self.subjects and other in self.objects and not is_same


def sides(
    catalog: Catalog, relation: Property, relator: Layout, participants: Mapping[Binding, Layout]
) -> Sides | None:
    """`None` if the model leaves the relation's roles in doubt."""

    def side(roles: frozenset[str], wanted: tuple[str, ...]) -> set[Binding]:
        return {
            binding
            for binding, layout in participants.items()
            if binding.role_name in roles
            and _is_in_any(catalog, relator, binding.role_name, layout, wanted)
        }

    ends = ends_of(catalog, relation, relator)
    if ends.doubts:
        return None
    return Sides(side(ends.subjects, relation.domains), side(ends.objects, relation.ranges))


@lru_cache(maxsize=16_384)
def _is_in_any(
    catalog: Catalog, relator: Layout, role_name: str, participant: Layout, wanted: tuple[str, ...]
) -> bool:
    played = roles_played(catalog, relator, role_name, participant.ancestry)
    classes = participant.classes | catalog.taxonomy.entailed(played)
    return not wanted or not classes.isdisjoint(wanted)

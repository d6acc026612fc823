"""Which participants of a relator a material relation links. Queries and checks share this rule."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.layout import Layout
from ..ledger.identity import Binding
from .playing import roles_offered, roles_played


class Sides(NamedTuple):
    """The bindings that fit a relation's domain, and those that fit its range."""

    subjects: set[Binding]
    objects: set[Binding]

    def are_linked(self, one: Binding, other: Binding) -> bool:
        """Two roles that each fit both ends are not linked, as the direction would be a guess."""
        is_guess = (
            one.role_name != other.role_name and one in self.objects and other in self.subjects
        )
        is_fit = one in self.subjects and other in self.objects
        return is_fit and one.participant != other.participant and not is_guess


def sides(
    catalog: Catalog, relation: Property, relator: Layout, participants: Mapping[Binding, Layout]
) -> Sides:
    def side(wanted: tuple[str, ...]) -> set[Binding]:
        return {
            binding
            for binding, layout in participants.items()
            if _fits(catalog, relator, binding.role_name, layout, wanted)
        }

    return Sides(side(relation.domains), side(relation.ranges))


@lru_cache(maxsize=16_384)
def _fits(
    catalog: Catalog, relator: Layout, role_name: str, participant: Layout, wanted: tuple[str, ...]
) -> bool:
    """True if a participant fits one end of a relation.

    One person may be both a Buyer and a Seller, so the role decides if any role's range is
    `wanted`.
    """
    entailed = catalog.taxonomy.entailed
    matching_roles = {
        name
        for name, role in relator.roles.items()
        if not entailed([*role.ranges, *roles_offered(catalog, relator, name)]).isdisjoint(wanted)
    }
    played = roles_played(catalog, relator, role_name, participant.ancestry)
    is_in_class = not wanted or not (participant.classes | entailed(played)).isdisjoint(wanted)
    return is_in_class and (not matching_roles or role_name in matching_roles)

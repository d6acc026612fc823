"""Which Roles an element plays by being bound in a relator. Queries and checks share this rule."""

from functools import lru_cache

from .catalog import Catalog
from .layout import Layout
from .vocabulary import GUFO, ROLES


@lru_cache(maxsize=16_384)
def roles_played(
    catalog: Catalog, relator: Layout, role_name: str, ancestry: frozenset[str]
) -> frozenset[str]:
    """The Roles that a participant with this ancestry plays by being bound in this role.

    If the range is "Buyer or Seller" and the participant could be either, it plays only what both
    imply.
    """
    taxonomy = catalog.taxonomy
    played: set[str] = set()
    for alternatives in _required_classes(catalog, relator, role_name):
        possible = [iri for iri in alternatives if taxonomy.can_play(ancestry, iri)]
        if len(possible) > 1:
            implied = (taxonomy.entailed([iri]) for iri in possible)
            possible = taxonomy.most_specific(frozenset[str].intersection(*implied))
        played.update(iri for iri in possible if taxonomy.stereotype(iri) in ROLES)
    return frozenset(played - taxonomy.entailed(ancestry))


@lru_cache(maxsize=4096)
def roles_offered(catalog: Catalog, relator: Layout, role_name: str) -> frozenset[str]:
    """The Roles that the model names for this role. A participant plays these or superclasses."""
    named = (
        iri
        for alternatives in _required_classes(catalog, relator, role_name)
        for iri in alternatives
    )
    return frozenset(iri for iri in named if catalog.taxonomy.stereotype(iri) in ROLES)


@lru_cache(maxsize=4096)
def playable_roles(catalog: Catalog, layout: Layout) -> tuple[str, ...]:
    """The Roles that such an element is not in, and that being bound could put it in."""
    played = (roles_played(catalog, *role, layout.ancestry) for role in _roles_on_offer(catalog))
    return tuple(sorted(frozenset[str]().union(*played)))


def possible_classes(catalog: Catalog, layout: Layout) -> frozenset[str]:
    """The classes that such an element is in, and those that being bound could put it in."""
    return layout.classes | catalog.taxonomy.entailed(playable_roles(catalog, layout))


@lru_cache(maxsize=16)
def _roles_on_offer(catalog: Catalog) -> list[tuple[Layout, str]]:
    relators = (
        catalog.layout(concept.iri)
        for concept in catalog.domain_concepts
        if GUFO.Relator in catalog.taxonomy.ancestry(concept.iri)
    )
    return [(r, name) for r in relators for name in r.roles if roles_offered(catalog, r, name)]


@lru_cache(maxsize=4096)
def _required_classes(catalog: Catalog, relator: Layout, role_name: str) -> set[tuple[str, ...]]:
    """Groups of classes, from ranges, shapes and restrictions. A participant is in one of each.

    A restriction on *some* participant counts only if the role can have no more than one.
    """
    role = relator.roles.get(role_name)
    if role is None:
        return set()
    shaped = {iri for s in role.shapes if s.severity == "violation" for iri in s.classes}
    above = catalog.entailment.consequences(role.property.iri)
    return {
        *([(iri,) for iri in shaped] or [role.ranges]),
        *(r.classes for r in role.qualified if r.only or (r.min_count and role.max_count == 1)),
        *(
            prop.domains if direction.inverse else prop.ranges
            for direction in above
            if (prop := catalog.properties.get(direction.property))
        ),
    }

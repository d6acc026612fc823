"""Material relations: which roles of a relator they link, and which properties they give values."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from .catalog import Catalog
from .concepts import Property
from .entailment import Direction
from .fields import Field
from .layout import Layout
from .names import local_name
from .playing import roles_offered
from .vocabulary import GUFO


class Ends(NamedTuple):
    """The names of the roles at each end. `motherOf` runs from {"mother"} to {"child"}."""

    subjects: frozenset[str]
    objects: frozenset[str]
    doubts: tuple[str, ...]
    """Why the model leaves the roles in doubt. If it does, the relation links nobody."""


@lru_cache(maxsize=4096)
def ends_of(catalog: Catalog, relation: Property, relator: Layout) -> Ends:
    """The roles that the model names for each end, or else those that fit its classes."""
    subjects = _roles_at(catalog, relator, relation.from_roles, relation.domains)
    objects = _roles_at(catalog, relator, relation.to_roles, relation.ranges)
    # A role that has one participant cannot be at both ends.
    pairs = [
        (one.name, other.name)
        for one, other in product(_widest(subjects), _widest(objects))
        if one is not other or one.max_count != 1
    ]
    doubts: list[str] = []
    for end, term, named, fitting, choices in (
        ("domain", "pin:fromRole", relation.from_roles, subjects, {one for one, _ in pairs}),
        ("range", "pin:toRole", relation.to_roles, objects, {other for _, other in pairs}),
    ):
        if named and not fitting:
            doubts.append(f"its {term} names no role of {relator.name} that fits its {end}")
        elif not named and len(choices) > 1:
            doubts.append(
                f"its {end} fits the roles {', '.join(sorted(choices))} of {relator.name}"
            )
    names = (frozenset(role.name for role in roles) for roles in (subjects, objects))
    return Ends(*names, doubts=tuple(doubts))


@lru_cache(maxsize=16)
def ambiguous_relations(catalog: Catalog) -> dict[str, str]:
    """For each relation whose roles are in doubt, a message that says why, and how to mend it."""
    found: dict[str, str] = {}
    for relation in catalog.properties.values():
        doubts = (ends_of(catalog, relation, each).doubts for each in _relators(catalog, relation))
        if reasons := next(filter(None, doubts), None):
            found[relation.iri] = (
                f"The model does not say whom {local_name(relation.iri)} links: "
                f"{', and '.join(reasons)}. Name its roles with pin:fromRole and pin:toRole."
            )
    return found


def is_ambiguous(catalog: Catalog, iri: str) -> bool:
    """True if this property would have values from a relation whose roles are in doubt."""
    ambiguous = ambiguous_relations(catalog)
    return any(ground.property in ambiguous for ground in catalog.entailment.grounds(iri))


class Derivation(NamedTuple):
    """Such as `worksAt`, which a person has to a firm because a Job binds them both."""

    relation: Property
    is_subject: bool
    """Whether the element is at the relation's domain, and its value at the range."""

    @property
    def value_classes(self) -> tuple[str, ...]:
        """Each partner is in one of these."""
        return self.relation.ranges if self.is_subject else self.relation.domains


@lru_cache(maxsize=4096)
def derivations(catalog: Catalog, direction: Direction) -> list[Derivation]:
    """The material relations that give an element such a value."""
    return [
        Derivation(relation, ground.inverse == direction.inverse)
        for ground in catalog.entailment.grounds(direction.property)
        if (relation := catalog.properties.get(ground.property)) and relation.derived_from
    ]


def comes_from_others(catalog: Catalog, direction: Direction) -> bool:
    """True if an element that links to another, or a relator, can give it such a value."""
    grounds = catalog.entailment.grounds(direction.property)
    is_turned = any(ground.inverse != direction.inverse for ground in grounds)
    return is_turned or bool(derivations(catalog, direction))


def _relators(catalog: Catalog, relation: Property) -> Iterator[Layout]:
    """The most general first, so that a message names the class that has the roles."""
    taxonomy = catalog.taxonomy
    classes = {iri for ground in relation.derived_from for iri in taxonomy.entailing(ground)}
    for iri in sorted(classes, key=lambda iri: (len(taxonomy.ancestry(iri)), iri)):
        if iri in catalog.concepts and catalog.layout(iri).kind == "relator":
            yield catalog.layout(iri)


def _roles_at(
    catalog: Catalog, relator: Layout, named: tuple[str, ...], classes: tuple[str, ...]
) -> list[Field]:
    taxonomy = catalog.taxonomy

    def surely_fits(role: Field) -> bool:
        offered = roles_offered(catalog, relator, role.name)
        return not taxonomy.entailed([*role.ranges, *offered]).isdisjoint(classes)

    def may_fit(role: Field) -> bool:
        pairs = list(product(role.ranges, classes))
        return not pairs or any(taxonomy.could_be(taxonomy.ancestry(r), iri) for r, iri in pairs)

    possible = [role for role in relator.roles.values() if surely_fits(role) or may_fit(role)]
    if named:
        return [role for role in possible if any(_is_named_by(role, iri) for iri in named)]
    return list(filter(surely_fits, possible)) or possible


def _is_named_by(role: Field, iri: str) -> bool:
    """A role that a restriction on gufo:mediates makes has no property, so its class names it."""
    return role.property.is_under(iri) or iri in role.ranges


def _widest(roles: list[Field]) -> list[Field]:
    """A role and its sub-properties are one choice."""
    iris = {role.property.iri for role in roles} - {GUFO.mediates}
    return [role for role in roles if iris.isdisjoint(role.property.ancestors)] or roles

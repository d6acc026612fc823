"""Facts: what a row or a version says, taken apart so that sources can be compared.

Facts are in the terms of today's model, whichever model the row was written under.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any, TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.layout import Layout
from ...ontology.terms import Node
from ..ledger.contents import values_now, with_values
from ..ledger.conversion import Conversion
from ..ledger.entries import NO_VALUES, Content
from ..ledger.identity import Binding
from ..ledger.records import ROLE, STATE

Facts: TypeAlias = Mapping[str, Any]
"""A property's values under its IRI, and all else under `STATE`, `ROLE` or a name below, as in
`{EXISTS: True, TYPES: (Person,), name: [Literal("Oak")]}`. What is not given has no key."""

EXISTS = "@exists"
TYPES = "@types"
DERIVED_FROM = "@derived_from"


class Erased(Enum):
    """A source gave a value, which has since been erased."""

    VALUE = "erased"


def facts_in(content: Content, written_under: Catalog, catalog: Catalog) -> dict[str, Any]:
    values = values_now(content, written_under, catalog)
    if written_under is not catalog:
        content = with_values(content, {}, catalog)
        values = Conversion(catalog).of(Node(content.types, dict(values))).values
    facts: dict[str, Any] = {TYPES: content.types, **values}
    if content.state is not None:
        facts[STATE] = content.state
    for binding in content.roles:
        name = ROLE + binding.role_name
        facts[name] = (*facts.get(name, ()), binding)
    return facts


def content_of(facts: Facts, catalog: Catalog) -> Content:
    """Erased values are left out."""
    roles: list[Binding] = [b for name in facts if name.startswith(ROLE) for b in facts[name]]
    content = Content(facts[TYPES], facts.get(STATE), tuple(sorted(roles)), NO_VALUES)
    values = {name: facts[name] for name in properties_in(facts) if not is_erased(facts[name])}
    return with_values(content, values, catalog)


def properties_in(facts: Facts) -> list[str]:
    return [name for name in facts if not name.startswith("@")]


def required_of(layout: Layout) -> set[str]:
    """The IRIs of the properties that an element of these classes cannot be without."""
    return {*layout.key, *(iri for iri, field in layout.by_iri.items() if field.min_count)}


def erased_in(facts: Facts) -> list[str]:
    return sorted(name for name, value in facts.items() if is_erased(value))


def is_erased(value: object) -> bool:
    return value is Erased.VALUE


def differing(one: Facts, other: Facts) -> set[str]:
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def are_disjoint(types: tuple[str, ...], others: tuple[str, ...], catalog: Catalog) -> bool:
    both = catalog.layout(*sorted({*types, *others}))
    return catalog.taxonomy.disjoint_pair(both.ancestry) is not None

"""Reads and rewrites an entry's content, which may have been stored under an older model."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from ...ontology.catalog import Catalog
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.renames import Renames
from ...ontology.terms import Node, Value
from ...ontology.vocabulary import XSD
from .canonical import canonical_json
from .conversion import Conversion
from .entries import Content, Payload
from .identity import Binding, bind
from .payload import decode, encode, links


def values_of(content: Content, catalog: Catalog) -> Mapping[str, list[Value]]:
    """The content's values by property IRI. `catalog` is the one that it was pinned with."""
    return decode(content.payload.values(), content.types, catalog).values


def values_now(
    content: Content, written_under: Catalog, catalog: Catalog
) -> Mapping[str, list[Value]]:
    """The content's values, under the IRIs that their properties have in `catalog`."""
    node = decode(content.payload.values(), content.types, written_under)
    return node.values if written_under is catalog else catalog.renames.node(node).values


def is_read_otherwise(content: Content, written_under: Catalog, catalog: Catalog) -> bool:
    """True if the same payload would mean something else under `catalog`, as after a rename."""
    if written_under is catalog:
        return False
    keys = _keys_read_otherwise(content.types, written_under, catalog)
    return bool(keys) and not keys.isdisjoint(content.payload.values())


@lru_cache(maxsize=4096)
def _keys_read_otherwise(types: tuple[str, ...], old: Catalog, new: Catalog) -> frozenset[str]:
    def meaning(field: Field) -> object:
        return new.renames.current(field.property.iri), field.datatype or XSD.string, field.is_link

    layout, fields = new.layout(*types), old.layout(*types).fields
    return frozenset(key for key in fields if meaning(fields[key]) != meaning(layout.field(key)))


def in_names_of(catalog: Catalog, content: Content, written_under: Catalog) -> Content:
    """Rewrite the content with the names that `catalog` uses. No value is converted."""
    renamed = with_values(content, values_now(content, written_under, catalog), catalog)
    return renamed._replace(payload=content.payload) if content.payload.is_erased else renamed


def as_once_written(content: Content, catalog: Catalog, earlier: Catalog) -> Content:
    """Rewrite content of `catalog` with the names and datatypes of an earlier catalog."""
    known = {*earlier.concepts, *earlier.properties, *earlier.individuals}
    former = catalog.renames.current_iris
    backwards = Renames({iri: (former[iri],) for iri in known & former.keys()}, {})
    node = backwards.node(decode(content.payload.values(), content.types, catalog))
    return with_values(Content(node.types), Conversion(earlier).of(node).values, earlier)


def converted(content: Content, catalog: Catalog) -> Content:
    """Convert each of the content's values to the datatype that `catalog` declares for it."""
    if '"@value"' not in content.payload.text:
        return content
    node = decode(content.payload.values(), content.types, catalog)
    return with_values(content, Conversion(catalog).of(node).values, catalog)


def with_values(
    content: Content, values: Mapping[str, list[Value]], catalog: Catalog, *more_types: str
) -> Content:
    """The content with these properties in place of its own, as `catalog` writes them."""
    layout = catalog.layout(*sorted({*content.types, *more_types}))
    encoded = encode(Node(layout.types, dict(values)), layout, catalog)
    payload = Payload.of(canonical_json(encoded).decode())
    return Content(layout.types, content.state, _roles_in(catalog, layout, content.roles), payload)


def targets_of(content: Content, catalog: Catalog) -> list[str]:
    """The IRIs that it binds or links to."""
    linked = links(content.payload.values(), content.types, catalog)
    return [*(binding.participant for binding in content.roles), *(link.target for link in linked)]


def repointed(content: Content, new_iris: Mapping[str, str], catalog: Catalog) -> Content:
    """The content with other elements in place of some that it binds or links to."""
    formerly: dict[str, tuple[str, ...]] = {}
    for old, new in new_iris.items():
        formerly[new] = (*formerly.get(new, ()), old)
    node = Renames(formerly, {}).node(Node(content.types, {**values_of(content, catalog)}))
    linked = with_values(content, Conversion(catalog).of(node).values, catalog)  # Two may be one.
    participants: dict[str, list[str]] = {}
    for role, _, iri in linked.roles:
        participants.setdefault(role, []).append(new_iris.get(iri, iri))
    fields = catalog.layout(*content.types).roles
    bindings = (
        binding
        for role, iris in sorted(participants.items())
        for binding in bind(role, iris, ordered=role in fields and fields[role].property.ordered)
    )
    payload = content.payload if content.payload.is_erased else linked.payload
    return linked._replace(roles=tuple(bindings), payload=payload)


def _roles_in(catalog: Catalog, layout: Layout, roles: tuple[Binding, ...]) -> tuple[Binding, ...]:
    if all(binding.role_name in layout.roles for binding in roles):
        return roles
    current = {old: n for n, role in layout.roles.items() for old in catalog.renames.names(role)}
    return tuple(sorted(b._replace(role_name=current.get(b.role_name, b.role_name)) for b in roles))


def without(values: Mapping[str, list[Value]], iris: Collection[str]) -> dict[str, list[Value]]:
    return {iri: found for iri, found in values.items() if iri not in iris}

"""New contents made from stored ones, whose values may have been written under an older model."""

from collections.abc import Collection, Mapping

from ...ontology.catalog import Catalog
from ...ontology.terms import Node, Value
from .canonical import canonical_json
from .entries import Content, Payload
from .payload import decode, encode


def values_of(content: Content, catalog: Catalog) -> Mapping[str, list[Value]]:
    """Its properties by IRI. `catalog` is the one that it was pinned with."""
    return decode(content.payload.values(), content.types, catalog).values


def with_values(
    content: Content, values: Mapping[str, list[Value]], catalog: Catalog, *more_types: str
) -> Content:
    """The content with these properties in place of its own, as `catalog` writes them."""
    layout = catalog.layout(*sorted({*content.types, *more_types}))
    encoded = encode(Node(layout.types, dict(values)), layout, catalog)
    return content._replace(
        types=layout.types, payload=Payload.of(canonical_json(encoded).decode())
    )


def without(values: Mapping[str, list[Value]], iris: Collection[str]) -> dict[str, list[Value]]:
    return {iri: found for iri, found in values.items() if iri not in iris}

"""Converts between RDF values and the JSON of a payload."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from ...ontology.catalog import Catalog
from ...ontology.fields import Field, undeclared_field
from ...ontology.layout import Layout
from ...ontology.literals import INTEGER_RANGES
from ...ontology.terms import Literal, Node, OrderedList, Value
from ...ontology.vocabulary import GUFO, RDF, XSD
from .canonical import MAX_SAFE_INTEGER, canonical_json
from .entries import Content, Link
from .identity import Binding

LIST_ITEM = undeclared_field(RDF.first)
"""The items of an RDF list carry their own datatypes."""

_NATIVE = (XSD.string, XSD.boolean, XSD.integer)
_COMPOUND = (dict, list)


def encode(node: Node, layout: Layout, catalog: Catalog) -> dict[str, object]:
    """Write a node as a payload. A single value is written bare, and several as a sorted list."""
    payload: dict[str, object] = {}
    for iri, values in node.values.items():
        field = stored_field(layout, iri)
        if len(values) == 1:
            payload[field.name] = encoded_value(values[0], field, catalog)
        else:
            payload[field.name] = sorted(
                (encoded_value(v, field, catalog) for v in values), key=canonical_json
            )
    return payload


def stored_field(layout: Layout, iri: str) -> Field:
    """The field by which a payload holds a property's values."""
    return layout.by_iri.get(iri) or undeclared_field(iri)


def decode(payload: dict[str, Any], types: tuple[str, ...], catalog: Catalog) -> Node:
    layout = catalog.layout(*types)
    values: dict[str, list[Value]] = {}
    for key, encoded in payload.items():
        if key != "@type":
            field = layout.field(key)
            values[field.property.iri] = [decoded(item, field, catalog) for item in each(encoded)]
    return Node(types, values)


def describe(content: Content, catalog: Catalog) -> Node:
    """The content as an RDF node, with its roles. `catalog` is the one that it was pinned with."""
    node = decode(content.payload.values(), content.types, catalog)
    return with_roles(node, content.roles, catalog.layout(*content.types))


def with_roles(node: Node, bindings: Iterable[Binding], layout: Layout) -> Node:
    """Add each participant to the node, under its role's property and under gufo:mediates."""
    bound: dict[str, dict[Value, None]] = {}
    for binding in bindings:
        role = layout.roles.get(binding.role_name)
        for iri in role.property.iri if role else GUFO.mediates, GUFO.mediates:
            bound.setdefault(iri, {})[binding.participant] = None
    if not bound:
        return node
    return Node(node.types, node.values | {iri: list(found) for iri, found in bound.items()})


def links(payload: dict[str, Any], types: tuple[str, ...], catalog: Catalog) -> list[Link]:
    """Every IRI that the payload points at, from nested values too."""
    link_keys = catalog.layout(*types).link_keys
    found: list[Link] = []
    for key, encoded in payload.items():
        if type(encoded) is str:
            if key in link_keys:
                found.append(Link(types, key, encoded))
        elif type(encoded) in _COMPOUND and key != "@type":
            found += _links_in(encoded, types, key, key in link_keys, catalog)
    return found


def each(encoded: Any) -> list[Any]:
    return cast(list[Any], encoded) if type(encoded) is list else [encoded]


def _links_in(
    encoded: Any, types: tuple[str, ...], key: str, text_is_link: bool, catalog: Catalog
) -> Iterator[Link]:
    for item in each(encoded):
        if not isinstance(item, dict):
            if text_is_link:
                yield Link(types, key, item)
            continue
        nested = cast(dict[str, Any], item)
        if "@id" in nested:
            yield Link(types, key, nested["@id"])
        elif "@list" in nested:
            yield from _links_in(nested["@list"], (), key, False, catalog)
        elif "@value" not in nested:
            yield from links(nested, tuple(nested.get("@type", ())), catalog)


def encoded_value(value: Value, field: Field, catalog: Catalog) -> object:
    if isinstance(value, Literal):
        lexical, datatype, language = value
        if language:
            return {"@value": lexical, "@language": language}
        is_declared = datatype == field.datatype
        if is_declared or (field.datatype is None and datatype in _NATIVE and not field.is_link):
            if datatype == XSD.boolean:
                return lexical == "true"
            if datatype not in INTEGER_RANGES:
                return lexical
            if abs(number := int(lexical)) <= MAX_SAFE_INTEGER:
                return number
        return lexical if is_declared else {"@value": lexical, "@type": datatype}
    if isinstance(value, str):
        return value if field.is_link else {"@id": value}
    if isinstance(value, OrderedList):
        return {"@list": [encoded_value(item, LIST_ITEM, catalog) for item in value.items]}
    nested = encode(value, catalog.layout(*value.types), catalog)
    return nested | {"@type": value.types} if value.types else nested


def decoded(item: Any, field: Field, catalog: Catalog) -> Value:
    if isinstance(item, str):
        return item if field.is_link else Literal(item, field.datatype or XSD.string)
    if isinstance(item, bool):
        return Literal("true" if item else "false", XSD.boolean)
    if isinstance(item, int):
        return Literal(str(item), field.datatype or XSD.integer)
    if "@value" in item:
        return Literal(item["@value"], item.get("@type", RDF.langString), item.get("@language"))
    if "@id" in item:
        return item["@id"]
    if "@list" in item:
        return OrderedList(tuple(decoded(member, LIST_ITEM, catalog) for member in item["@list"]))
    return decode(item, tuple(item.get("@type", ())), catalog)


def plain_text(item: Any) -> str:
    """One encoded value, for comparing. A change of datatype may have turned "7" into 7."""
    is_typed = type(item) is dict and "@value" in item
    return str(cast(Any, item)["@value"] if is_typed else cast(object, item))

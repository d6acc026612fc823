"""RDF terms as plain values. An IRI is a `str`, and so is a blank node's `_:label`."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .vocabulary import RDF, XSD


class Literal(NamedTuple):
    lexical: str
    datatype: str = XSD.string
    language: str | None = None


Term: TypeAlias = str | Literal
Triple: TypeAlias = tuple[str, str, Term]


@dataclass(frozen=True, slots=True)
class Node:
    """An element's classes, and its values by property IRI. A nested `Node` is a blank node."""

    types: tuple[str, ...]
    values: "dict[str, list[Value]]"


@dataclass(frozen=True, slots=True)
class OrderedList:
    """An RDF list."""

    items: "tuple[Value, ...]"


Value: TypeAlias = str | Literal | Node | OrderedList


def is_blank(term: Term) -> bool:
    return isinstance(term, str) and term.startswith("_:")


def triples_of(subject: str, node: Node) -> Iterator[Triple]:
    """A node as triples. A nested node's blank label is derived from its position."""
    for iri in node.types:
        yield subject, RDF.type, iri
    for predicate, values in node.values.items():
        for position, value in enumerate(values):
            yield from _value_triples(subject, predicate, position, value)


def _value_triples(subject: str, predicate: str, position: int, value: Value) -> Iterator[Triple]:
    if isinstance(value, str | Literal):
        yield subject, predicate, value
        return
    label = "_:n" + hashlib.sha256(f"{subject} {predicate} {position}".encode()).hexdigest()[:32]
    if isinstance(value, Node):
        yield subject, predicate, label
        yield from triples_of(label, value)
        return
    for index, item in enumerate(value.items):
        cell = f"{label}x{index}"
        yield subject, predicate, cell
        yield from _value_triples(cell, RDF.first, 0, item)
        subject, predicate = cell, RDF.rest
    yield subject, predicate, RDF.nil

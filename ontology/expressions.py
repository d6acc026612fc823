"""OWL's anonymous expressions: unions, enumerations, restricted datatypes and restrictions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from .concepts import Facet, Restriction, ValueSet
from .graph import Graph
from .literals import canonical
from .names import local_name
from .taxonomy import reachable
from .terms import Literal, Term, is_blank
from .vocabulary import OWL, RDF, RDFS, XSD

_EVERYTHING = frozenset({OWL.Thing, RDFS.Resource, RDFS.Literal})


def alternatives(graph: Graph, nodes: list[str]) -> tuple[str, ...]:
    """The named classes or datatypes that the nodes stand for, with unions flattened."""

    def options(node: str) -> Iterator[str]:
        if is_blank(node):
            yield from (m for members in graph.lists(node, OWL.unionOf) for m in members)
            yield from graph.iris(node, OWL.onDatatype)

    found = {iri for node in nodes for iri in reachable(node, options) if not is_blank(iri)}
    return tuple(sorted(found - _EVERYTHING))


def coverings(graph: Graph, nodes: list[str]) -> tuple[tuple[str, ...], ...]:
    """The members of each union that these nodes state, unless one of them has no name."""
    unions = (
        members
        for node in nodes
        for predicate in (OWL.unionOf, OWL.disjointUnionOf)
        for members in graph.lists(node, predicate)
    )
    named = (m for m in unions if m and _EVERYTHING.isdisjoint(m) and not any(map(is_blank, m)))
    return tuple(sorted({tuple(sorted(set(members))) for members in named}))


def value_sets(graph: Graph, nodes: list[str]) -> tuple[ValueSet, ...]:
    """The nodes' alternatives with facets and members, or none if the names alone suffice."""
    found = {value_set for node in nodes for value_set in _value_sets(graph, node, frozenset())}
    if ValueSet() in found or found == {ValueSet(iri=iri) for iri in alternatives(graph, nodes)}:
        return ()
    return tuple(sorted(found, key=repr))


def enumeration(graph: Graph, node: str) -> tuple[Term, ...] | None:
    """The members of the node's `owl:oneOf`, if it has one."""
    for head in graph.nodes(node, OWL.oneOf):
        if members := graph.members(head):
            return tuple(sorted({_canonical(m) for m in members if not is_blank(m)}, key=repr))
    return None


def restriction(graph: Graph, node: str) -> Restriction | None:
    on = graph.nodes(node, OWL.onProperty)
    if not on:
        return None
    inverse = is_blank(on[0])
    properties = graph.iris(on[0], OWL.inverseOf) if inverse else on
    if not properties:
        return None

    def count(*names: str) -> int | None:
        texts = (graph.text(node, OWL[name]) or "" for name in names)
        return next((int(text) for text in texts if text.isdecimal()), None)

    some = graph.nodes(node, OWL.someValuesFrom)
    fillers = some + graph.nodes(node, OWL.onClass) + graph.nodes(node, OWL.onDataRange)
    fillers += graph.nodes(node, OWL.allValuesFrom)
    classes = alternatives(graph, fillers)
    exact = ("cardinality", "qualifiedCardinality")
    least = count("minCardinality", "minQualifiedCardinality", *exact)
    most = count("maxCardinality", "maxQualifiedCardinality", *exact)
    return Restriction(
        property=properties[0],
        inverse=inverse,
        classes=classes,
        value_sets=value_sets(graph, fillers),
        only=OWL.allValuesFrom in graph.about(node),
        min_count=least or (1 if some else 0),
        # A maximum on an anonymous class counts only some values, so it is dropped.
        max_count=most if classes or not any(map(is_blank, fillers)) else None,
    )


def _value_sets(graph: Graph, node: str, within: frozenset[str]) -> Iterator[ValueSet]:
    """An expression that ontopin does not understand gives `ValueSet()`, which allows anything."""
    if node in within or node in _EVERYTHING:
        yield ValueSet()
        return
    within |= {node}
    if not is_blank(node) and not _is_own_datatype(graph, node):
        yield ValueSet(iri=node)
    elif (members := enumeration(graph, node)) is not None:
        yield ValueSet(one_of=members)
    elif bases := graph.nodes(node, OWL.onDatatype):
        added = facets(graph, node)
        for base in _value_sets(graph, bases[0], within):
            yield replace(base, facets=(*base.facets, *added))
    elif parts := next(
        iter(graph.lists(node, OWL.unionOf)), graph.nodes(node, OWL.equivalentClass)
    ):
        for part in parts:
            yield from _value_sets(graph, part, within)
    else:
        yield ValueSet() if is_blank(node) else ValueSet(iri=node)


def _is_own_datatype(graph: Graph, iri: str) -> bool:
    return iri not in XSD and RDFS.Datatype in graph.iris(iri, RDF.type)


def facets(graph: Graph, node: str) -> list[Facet]:
    return sorted(
        Facet(local_name(predicate), value)
        for members in graph.lists(node, OWL.withRestrictions)
        for member in members
        for predicate in graph.about(member)
        if predicate in XSD
        for value in graph.literals(member, predicate)
    )


def _canonical(term: Term) -> Term:
    if isinstance(term, Literal):
        with suppress(ValueError):
            return canonical(term)
    return term

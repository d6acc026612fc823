"""An rdflib graph that reads elements only when a shape asks about them."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Protocol

import rdflib

from ..ontology.catalog import Catalog
from ..ontology.sparql.literals import match_key
from ..ontology.terms import Literal, Node, Term, Triple, is_blank, triples_of
from ..ontology.vocabulary import RDF, RDFS, XSD


class Neighbourhood(Protocol):
    """The elements around a focus node, at one point in valid time."""

    def describe(self, iri: str) -> Node | None: ...

    def roles(self, iri: str) -> Iterable[str]:
        """The role classes that the element is in only because a relator binds it."""
        ...

    def holders(self, predicate: str | None, value: Term | None) -> Iterable[str]:
        """Every element that has such a triple, and perhaps others.

        `None` matches anything, and a literal matches those with the same `match_key`.
        """
        ...


@lru_cache(maxsize=4096, typed=True)
def to_rdflib(term: Term) -> rdflib.URIRef | rdflib.BNode | rdflib.Literal:
    if not isinstance(term, Literal):
        return rdflib.BNode(term[2:]) if is_blank(term) else rdflib.URIRef(term)
    if term.language or term.datatype == XSD.string:
        return rdflib.Literal(term.lexical, lang=term.language)
    return rdflib.Literal(term.lexical, datatype=rdflib.URIRef(term.datatype), normalize=False)


def from_rdflib(term: object) -> Term:
    if isinstance(term, rdflib.Literal):
        datatype = RDF.langString if term.language else str(term.datatype or XSD.string)
        return Literal(str(term), datatype, term.language)
    return f"_:{term}" if isinstance(term, rdflib.BNode) else str(term)


def rdflib_graph(triples: Iterable[Triple]) -> rdflib.Graph:
    graph = rdflib.Graph(bind_namespaces="core")
    for subject, predicate, value in triples:
        graph.add((to_rdflib(subject), to_rdflib(predicate), to_rdflib(value)))
    return graph


def model_triples(catalog: Catalog) -> Iterator[Triple]:
    """The class hierarchy as triples, since pySHACL sees only what its data graph holds."""
    for concept in catalog.concepts.values():
        yield from ((concept.iri, RDFS.subClassOf, parent) for parent in concept.parents)
        for other in concept.equivalents:
            yield from (
                (concept.iri, RDFS.subClassOf, other),
                (other, RDFS.subClassOf, concept.iri),
            )
        yield from ((concept.iri, RDF.type, metatype) for metatype in concept.metatypes)


class LazyGraph(rdflib.Graph):
    """Loads a triple pattern's subject or, if it has none, the elements that may have its value.

    A new graph is made for each element checked, so it keeps its triples in plain lists, which are
    far cheaper to set up than rdflib's own store.
    """

    def __init__(self, model: rdflib.Graph, around: Neighbourhood) -> None:
        super().__init__(model.store, model.identifier, model.namespace_manager)
        self._model = model
        self._around = around
        self._described: dict[str, list[Any]] = {}
        self._by_subject: dict[object, list[Any]] = {}
        self.targets: dict[str, set[Term | None]] = {}
        """The focus nodes of each shape whose sh:target has been asked of this graph."""

    def matches(
        self, subject: str | None, predicate: str | None, value: Term | None
    ) -> list[Triple]:
        """At least the triples that match in SPARQL, where 1.50 is 1.5. `None` is any term."""
        pattern: Any = [term and to_rdflib(term) for term in (subject, predicate, value)]
        if not isinstance(value, Literal):
            return list(map(_plain, self.triples(pattern)))
        found = *self._candidates(*pattern), *self._model.triples((pattern[0], pattern[1], None))
        key = match_key(value)
        return [
            (s, p, o)
            for s, p, o in (_plain(triple) for triple in found if pattern[1] in (None, triple[1]))
            if isinstance(o, Literal) and match_key(o) == key
        ]

    def own_triples(self, iri: str) -> list[Triple]:
        return [] if is_blank(iri) else list(map(_plain, self.describe(iri)))

    def triples(self, triple: Any) -> Iterator[Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        subject, predicate, value = triple
        candidates = [] if predicate == rdflib.RDFS.subClassOf else self._candidates(*triple)
        matches = {
            found: None
            for found in candidates
            if (predicate is None or found[1] == predicate) and (value is None or found[2] == value)
        }
        return iter(matches | dict.fromkeys(self._model.triples((subject, predicate, value))))

    def describe(self, iri: str) -> list[Any]:
        """The triples of an element, and of the values nested in it."""
        if iri not in self._described:
            node = self._around.describe(iri)
            triples = [tuple(map(to_rdflib, t)) for t in (triples_of(iri, node) if node else ())]
            self._described[iri] = triples
            for triple in triples:
                self._by_subject.setdefault(triple[0], []).append(triple)
        return self._described[iri]

    def _candidates(self, subject: Any, predicate: Any, value: Any) -> list[Any]:
        is_about_types = predicate in (None, rdflib.RDF.type)
        if isinstance(subject, rdflib.URIRef):
            self.describe(str(subject))
            roles = self._roles(str(subject)) if is_about_types else []
            return self._by_subject.get(subject, []) + roles
        if subject is not None:
            return self._by_subject.get(subject, [])
        if isinstance(value, rdflib.BNode):
            return [triple for triples in self._described.values() for triple in triples]
        wanted = None if value is None else from_rdflib(value)
        iris = list(self._around.holders(predicate and str(predicate), wanted))
        found = [triple for iri in iris for triple in self.describe(iri)]
        return found + [triple for iri in iris if is_about_types for triple in self._roles(iri)]

    def _roles(self, iri: str) -> list[Any]:
        subject = rdflib.URIRef(iri)
        return [(subject, rdflib.RDF.type, rdflib.URIRef(r)) for r in self._around.roles(iri)]


def _plain(triple: Any) -> Triple:
    subject, predicate, value = map(from_rdflib, triple)
    return str(subject), str(predicate), value

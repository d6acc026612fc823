"""An rdflib graph that reads elements only when pySHACL asks about them."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Protocol

import rdflib
import rdflib.paths
import rdflib.query
from rdflib.plugins.sparql import CUSTOM_EVALS, prepareQuery
from rdflib.plugins.sparql.evaluate import evalBGP
from rdflib.plugins.sparql.parserutils import CompValue
from rdflib.plugins.sparql.sparql import QueryContext

from ..ontology.catalog import Catalog
from ..ontology.errors import BadValueError
from ..ontology.terms import Literal, Node, Term, Triple, is_blank, triples_of
from ..ontology.vocabulary import RDF, RDFS, XSD


class Neighbourhood(Protocol):
    """The elements around a focus node, at one point in valid time."""

    def describe(self, iri: str) -> Node | None: ...

    def roles(self, iri: str) -> Iterable[str]:
        """The role classes that the element is in only because a relator binds it."""
        ...

    def holders(self, predicate: str | None, value: Term | None) -> Iterable[str]:
        """Every element that has such a triple, and perhaps others. `None` matches anything."""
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
        self._targets: dict[object, set[object]] = {}

    def targets(self, shape: Any) -> set[object]:
        """The focus nodes that a pySHACL shape's own query finds."""
        if shape not in self._targets:
            self._targets[shape] = shape.focus_nodes(self)
        return self._targets[shape]

    def triples(self, triple: Any) -> Iterator[Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        subject, predicate, value = triple
        if isinstance(predicate, rdflib.paths.Path):
            return super().triples(triple)
        candidates = [] if predicate == rdflib.RDFS.subClassOf else self._candidates(*triple)
        matches = {
            found: None
            for found in candidates
            if (predicate is None or found[1] == predicate) and (value is None or found[2] == value)
        }
        return iter(matches | dict.fromkeys(self._model.triples((subject, predicate, value))))

    def query(self, query_object: Any, **options: Any) -> rdflib.query.Result:  # pyright: ignore[reportIncompatibleMethodOverride]
        return super().query(prepared_query(query_object), **options)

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


@lru_cache(maxsize=1024)
def prepared_query(query: str) -> Any:
    prepared = prepareQuery(query, initNs=dict(rdflib.Graph(bind_namespaces="core").namespaces()))
    if prepared.algebra.datasetClause:
        raise BadValueError("a shape's query cannot use FROM")
    return prepared


def _outwards_from_the_focus(context: QueryContext, part: CompValue) -> Any:
    """Join patterns by what is already bound. rdflib's own order starts from whole classes."""
    if not isinstance(context.graph, LazyGraph) or part.name not in ("BGP", "ServiceGraphPattern"):
        raise NotImplementedError  # rdflib's signal to evaluate the part itself.
    if part.name != "BGP":
        raise BadValueError("a shape's query cannot use SERVICE")
    pending: list[Any] = list(part["triples"])
    bound = {term for pattern in pending for term in pattern if context[term] is not None}

    def cost(pattern: Any) -> int:
        subject, predicate, value = pattern
        if subject in bound:
            return 0
        return 1 if value in bound and predicate != rdflib.RDF.type else 2

    ordered: list[Any] = []
    while pending:
        ordered.append(min(pending, key=cost))
        pending.remove(ordered[-1])
        bound.update(ordered[-1])
    return evalBGP(context, ordered)


CUSTOM_EVALS["ontopin"] = _outwards_from_the_focus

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
    """The elements around a record, at one point in valid time."""

    def describe(self, iri: str) -> Node | None: ...

    def referrers(self, iri: str) -> Iterable[str]:
        """The elements that link to this one or bind it."""
        ...

    def everything(self) -> Iterable[str]: ...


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
    """What a constraint may ask of the ontology. pySHACL sees no hierarchy that is not given."""
    for concept in catalog.concepts.values():
        yield from ((concept.iri, RDFS.subClassOf, parent) for parent in concept.parents)
        for other in concept.equivalents:
            yield from (
                (concept.iri, RDFS.subClassOf, other),
                (other, RDFS.subClassOf, concept.iri),
            )
        yield from ((concept.iri, RDF.type, metatype) for metatype in concept.metatypes)


class LazyGraph(rdflib.Graph):
    """A pattern loads its subject, else what refers to its object, else every element."""

    def __init__(self, catalog: Catalog, model: rdflib.Graph, around: Neighbourhood) -> None:
        super().__init__(bind_namespaces="core")
        for prefix, namespace in catalog.prefixes.items():
            self.bind(prefix, namespace)
        self.is_whole = False
        self.described: set[str] = set()
        self._model = model
        self._around = around
        self._referred_to: set[str] = set()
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
        if predicate != rdflib.RDFS.subClassOf:
            self._load_for(subject, predicate, value)
        # A list, because matching the next pattern may load more.
        return iter([*super().triples(triple), *self._model.triples(triple)])

    def query(self, query_object: Any, **options: Any) -> rdflib.query.Result:  # pyright: ignore[reportIncompatibleMethodOverride]
        return super().query(_prepared(query_object), **options)

    def _load_for(self, subject: object, predicate: object, value: object) -> None:
        if subject is not None:
            self.load([str(subject)] if isinstance(subject, rdflib.URIRef) else [])
        elif self.is_whole or isinstance(value, rdflib.BNode):
            return
        elif not isinstance(value, rdflib.URIRef) or predicate == rdflib.RDF.type:
            self.load(self._around.everything())
            self.is_whole = True
        elif str(value) not in self._referred_to:
            self._referred_to.add(str(value))
            self.load(self._around.referrers(str(value)))

    def load(self, iris: Iterable[str]) -> None:
        for iri in iris:
            if iri not in self.described:
                self.described.add(iri)
                if node := self._around.describe(iri):
                    for subject, predicate, value in triples_of(iri, node):
                        self.add((to_rdflib(subject), to_rdflib(predicate), to_rdflib(value)))


@lru_cache(maxsize=1024)
def _prepared(query: str) -> Any:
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
        by_link = value in bound and predicate != rdflib.RDF.type
        return 0 if subject in bound else 1 if by_link else 2

    ordered: list[Any] = []
    while pending:
        ordered.append(min(pending, key=cost))
        pending.remove(ordered[-1])
        bound.update(ordered[-1])
    return evalBGP(context, ordered)


CUSTOM_EVALS["ontopin"] = _outwards_from_the_focus

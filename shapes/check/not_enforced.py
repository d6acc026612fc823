"""The rule that names each kind of axiom that a model states and ontopin does not act on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.check.rule import Problems
from ...ontology.graph import Graph
from ...ontology.names import local_name
from ...ontology.terms import Term, is_blank
from ...ontology.vocabulary import GUFO, OWL, RDF, RDFS, XSD, is_built_in
from ..ranges import FACETS

_Finder = Callable[[Catalog, Graph], Iterable[str]]

_SWRL_RULE = "http://www.w3.org/2003/11/swrl#Imp"
_RANGES = (RDFS.domain, RDFS.range, OWL.allValuesFrom, OWL.someValuesFrom, OWL.onClass)


class Ignored(NamedTuple):
    axiom: str
    """The kind of axiom, as the finding names it."""
    instead: str
    find: _Finder
    """Finds the subjects that state such an axiom."""


def _stating(*predicates: str, types: Iterable[str] = ()) -> _Finder:
    def find(_: Catalog, model: Graph) -> Iterator[str]:
        for predicate in predicates:
            yield from model.subjects(predicate)
        for iri in types:
            yield from model.subjects(RDF.type, iri)

    return find


def _about_blank(model: Graph, term: Term) -> Mapping[str, set[Term]]:
    return model.about(term) if isinstance(term, str) and is_blank(term) else {}


def _minimums(catalog: Catalog, _: Graph) -> Iterator[str]:
    for concept in catalog.domain_concepts:
        for bound in concept.restrictions:
            prop = catalog.properties.get(bound.property)
            is_enforced = prop and (prop.has_enforced_minimums or prop.is_under(GUFO.inheresIn))
            if bound.min_count and not (bound.inverse or is_enforced):
                field = catalog.layout(concept.iri).by_iri.get(bound.property)
                if field is None or field.min_count < bound.min_count:  # No shape demands it.
                    yield concept.iri


def _coverings(_: Catalog, model: Graph) -> Iterator[str]:
    def has_unnamed_member(node: Term) -> bool:
        unions = (model.lists(str(node), p) for p in (OWL.unionOf, OWL.disjointUnionOf))
        return any(is_blank(member) for lists in unions for members in lists for member in members)

    stating = (*model.subjects(OWL.disjointUnionOf), *model.subjects(OWL.unionOf))
    yield from (iri for iri in stating if not is_blank(iri) and has_unnamed_member(iri))
    for predicate in RDFS.subClassOf, OWL.equivalentClass:
        for subject, node in model.pairs(predicate):
            is_datatype = RDFS.Datatype in model.iris(subject, RDF.type)
            if _about_blank(model, node) and has_unnamed_member(node) and not is_datatype:
                yield subject


def _definitions(_: Catalog, model: Graph) -> Iterator[str]:
    yield from filter(is_blank, model.subjects(RDFS.subClassOf))
    yield from filter(is_blank, model.subjects(OWL.equivalentClass))
    for subject, node in model.pairs(OWL.equivalentClass):
        if _about_blank(model, node).keys() & {OWL.intersectionOf, OWL.onProperty}:
            yield subject


def _nested_expressions(_: Catalog, model: Graph) -> Iterator[str]:
    for predicate in *_RANGES, OWL.disjointWith:
        for subject, node in model.pairs(predicate):
            about = _about_blank(model, node)
            is_nested = OWL.intersectionOf in about or OWL.onProperty in about
            if is_nested or (about and predicate == OWL.disjointWith):
                yield subject
    for predicate in RDFS.subPropertyOf, OWL.equivalentProperty:
        yield from (subject for subject, node in model.pairs(predicate) if is_blank(node))


def _several_domains(_: Catalog, model: Graph) -> Iterator[str]:
    for predicate in RDFS.domain, RDFS.range:
        yield from (s for s in model.subjects(predicate) if len(model.nodes(s, predicate)) > 1)


def _other_facets(_: Catalog, model: Graph) -> Iterator[str]:
    for subject in model.subjects(OWL.withRestrictions):
        for facet in (f for facets in model.lists(subject, OWL.withRestrictions) for f in facets):
            if any(p not in XSD or local_name(p) not in FACETS for p in model.about(facet)):
                yield subject


_USE_SPARQL = "Write it as a shape with sh:sparql."
IGNORED = (
    Ignored(
        "a minimum cardinality or owl:someValuesFrom, other than on a role, a bearer or an inverse",
        "In OWL a missing value is unknown, not absent. To require one, use sh:minCount.",
        _minimums,
    ),
    Ignored(
        "that a class is covered by a union of which some member has no name",
        "Give each member a name, or use sh:or.",
        _coverings,
    ),
    Ignored(
        "that whatever meets a class's definition is in the class",
        "List the class in the record's type.",
        _definitions,
    ),
    Ignored(
        "an intersection, restriction or inverse that is nested in another axiom",
        "Give it a name.",
        _nested_expressions,
    ),
    Ignored(
        "that several domains or ranges all hold at once",
        "ontopin accepts any one of them, which OWL writes as owl:unionOf.",
        _several_domains,
    ),
    Ignored("owl:hasValue", "Use sh:hasValue.", _stating(OWL.hasValue)),
    Ignored(
        "owl:complementOf or owl:datatypeComplementOf",
        "Use owl:disjointWith or sh:not.",
        _stating(OWL.complementOf, OWL.datatypeComplementOf),
    ),
    Ignored("a facet other than a bound, a length or a pattern", "Use sh:pattern.", _other_facets),
    Ignored(
        "owl:TransitiveProperty, except to find cycles",
        "In a query, use a path such as :p+.",
        _stating(types=[OWL.TransitiveProperty]),
    ),
    Ignored(
        "owl:propertyChainAxiom",
        "In a query, use a path such as :p/:q.",
        _stating(OWL.propertyChainAxiom),
    ),
    Ignored(
        "owl:propertyDisjointWith or owl:AllDisjointProperties",
        "Use sh:disjoint.",
        _stating(OWL.propertyDisjointWith, types=[OWL.AllDisjointProperties]),
    ),
    Ignored(
        "owl:ReflexiveProperty or owl:hasSelf",
        _USE_SPARQL,
        _stating(OWL.hasSelf, types=[OWL.ReflexiveProperty]),
    ),
    Ignored("owl:sameAs", "Two IRIs are two elements. Use one of them.", _stating(OWL.sameAs)),
    Ignored(
        "owl:NegativePropertyAssertion",
        _USE_SPARQL,
        _stating(types=[OWL.NegativePropertyAssertion]),
    ),
    Ignored(
        "a SWRL rule",
        "State what it would infer in the records themselves.",
        _stating(types=[_SWRL_RULE]),
    ),
)


def not_enforced(catalog: Catalog, model: Graph) -> Problems:
    """Each kind of axiom is reported once, where it is first stated."""
    for ignored in IGNORED:
        if subjects := {s for s in ignored.find(catalog, model) if not is_built_in(s)}:
            others = f" and in {len(subjects) - 1:,} more" if len(subjects) > 1 else ""
            yield (
                min(subjects, key=model.position_of),
                f"Read but not enforced, here{others}: {ignored.axiom}. {ignored.instead}",
            )

"""Rules on names that an axiom uses and no file declares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .catalog import Catalog
from .graph import Graph
from .names import folded, local_name, namespace_of
from .rules import Problems, Rule, term_name
from .rules_names import unknown_terms
from .terms import is_blank
from .vocabulary import GUFO, OWL, RDF, RDFS, SH, XSD, is_built_in

_RDF_TERMS = """
    Alt Bag CompoundLiteral HTML JSON List PlainLiteral Property Seq Statement XMLLiteral direction
    dirLangString first langRange langString language nil object predicate reifies rest subject type
    value
"""
_RDFS_TERMS = """
    Class Container ContainerMembershipProperty Datatype Literal Resource comment domain isDefinedBy
    label member range seeAlso subClassOf subPropertyOf
"""
_OWL_TERMS = """
    AllDifferent AllDisjointClasses AllDisjointProperties Annotation AnnotationProperty
    AsymmetricProperty Axiom Class DataRange DatatypeProperty DeprecatedClass DeprecatedProperty
    FunctionalProperty InverseFunctionalProperty IrreflexiveProperty NamedIndividual
    NegativePropertyAssertion Nothing ObjectProperty Ontology OntologyProperty ReflexiveProperty
    Restriction SymmetricProperty Thing TransitiveProperty allValuesFrom annotatedProperty
    annotatedSource annotatedTarget assertionProperty backwardCompatibleWith bottomDataProperty
    bottomObjectProperty cardinality complementOf datatypeComplementOf deprecated differentFrom
    disjointUnionOf disjointWith distinctMembers equivalentClass equivalentProperty hasKey hasSelf
    hasValue imports incompatibleWith intersectionOf inverseOf maxCardinality
    maxQualifiedCardinality members minCardinality minQualifiedCardinality onClass onDataRange
    onDatatype onProperties onProperty oneOf priorVersion propertyChainAxiom propertyDisjointWith
    qualifiedCardinality rational real sameAs someValuesFrom sourceIndividual targetIndividual
    targetValue topDataProperty topObjectProperty unionOf versionIRI versionInfo withRestrictions
"""
_XSD_TERMS = """
    ENTITIES ENTITY ID IDREF IDREFS NCName NMTOKEN NMTOKENS NOTATION Name QName anyAtomicType
    anySimpleType anyType anyURI base64Binary boolean byte date dateTime dateTimeStamp
    dayTimeDuration decimal double duration enumeration explicitTimezone float fractionDigits gDay
    gMonth gMonthDay gYear gYearMonth hexBinary int integer language length long maxExclusive
    maxInclusive maxLength minExclusive minInclusive minLength negativeInteger nonNegativeInteger
    nonPositiveInteger normalizedString pattern positiveInteger short string time token totalDigits
    unsignedByte unsignedInt unsignedLong unsignedShort whiteSpace yearMonthDuration
"""
_VOCABULARIES = (
    ("rdf", RDF, _RDF_TERMS),
    ("rdfs", RDFS, _RDFS_TERMS),
    ("owl", OWL, _OWL_TERMS),
    ("xsd", XSD, _XSD_TERMS),
)

TAKE_CLASSES = (
    *(RDFS.domain, RDFS.range, OWL.equivalentClass, OWL.disjointWith, OWL.complementOf),
    *(OWL.someValuesFrom, OWL.allValuesFrom, OWL.onClass, OWL.onDataRange, OWL.onDatatype),
    *(GUFO.categorizes, GUFO.partitions, GUFO.isDerivedFrom, SH.datatype),
)
TAKE_PROPERTIES = (
    *(RDFS.subPropertyOf, OWL.equivalentProperty, OWL.inverseOf, OWL.propertyDisjointWith),
    *(OWL.onProperty, SH.path, SH.inversePath, SH.zeroOrMorePath, SH.oneOrMorePath),
    *(SH.zeroOrOnePath, SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals),
    *(SH.targetSubjectsOf, SH.targetObjectsOf),
)
LIST_CLASSES = (OWL.unionOf, OWL.intersectionOf, OWL.disjointUnionOf)
LIST_PROPERTIES = (OWL.hasKey, OWL.propertyChainAxiom, SH.alternativePath, SH.ignoredProperties)

_SHORTEST_MISSPELLING = 4


class Use(NamedTuple):
    subject: str
    predicate: str
    term: str


def class_uses(model: Graph) -> Iterator[Use]:
    """Where an axiom names a class or a datatype. Parents and shapes have rules of their own."""
    yield from uses(model, (*TAKE_CLASSES, RDF.type), LIST_CLASSES)
    for group in model.subjects(RDF.type, OWL.AllDisjointClasses):
        for members in model.lists(group, OWL.members):
            yield from (Use(group, OWL.members, member) for member in members)


def property_uses(model: Graph) -> Iterator[Use]:
    parameters = {p for c in model.subjects(SH.parameter) for p in model.nodes(c, SH.parameter)}
    # The path of a parameter declares it, and a path may also be a list of steps.
    found = uses(model, TAKE_PROPERTIES, (*LIST_PROPERTIES, SH.path))
    return (use for use in found if use.subject not in parameters)


def uses(model: Graph, single: Iterable[str], listed: Iterable[str] = ()) -> Iterator[Use]:
    for predicate in single:
        for subject in model.subjects(predicate):
            yield from (Use(subject, predicate, iri) for iri in model.iris(subject, predicate))
    for predicate in listed:
        for subject in model.subjects(predicate):
            for members in model.lists(subject, predicate):
                yield from (Use(subject, predicate, m) for m in members if not is_blank(m))


def _unknown_owl_term(_: Catalog, model: Graph) -> Problems:
    homes = {name: prefix for prefix, _, terms in _VOCABULARIES for name in terms.split()}
    for prefix, namespace, terms in _VOCABULARIES:
        yield from unknown_terms(model, prefix, namespace, frozenset(terms.split()), homes)


class _Speller:
    """Finds the declared term that a name is one slip of the keyboard away from."""

    def __init__(self, declared: Iterable[str]) -> None:
        self._by_variant: dict[str, str] = {}
        for iri in sorted(declared):
            for variant in _variants(iri):
                self._by_variant.setdefault(variant, iri)

    def meant(self, iri: str) -> str | None:
        return next((self._by_variant[v] for v in _variants(iri) if v in self._by_variant), None)


def _variants(iri: str) -> list[str]:
    """The name without case or punctuation, then without each letter but its first."""
    namespace, name = namespace_of(iri), folded(local_name(iri))
    # A name that differs by a digit, as exporters number them, is another name.
    letters = [at for at in range(1, len(name)) if name[at].isalpha()]
    cuts = letters if len(name) >= _SHORTEST_MISSPELLING else []
    return [namespace + text for text in (name, *(name[:at] + name[at + 1 :] for at in cuts))]


def _undeclared(catalog: Catalog, model: Graph) -> Iterator[tuple[str, str, str | None]]:
    """For each such term: a subject that uses it, what is wrong, and the term that was meant.

    Other people's vocabularies are not expected to be loaded.
    """
    declared = {*catalog.concepts, *catalog.properties}
    declared.update(s for s in model.subjects(RDF.type) if not is_blank(s))
    described = (p for p in catalog.properties.values() if p.domains and not is_built_in(p.iri))
    own = {namespace_of(term.iri) for term in (*catalog.domain_concepts, *described)}
    for noun, all_uses, candidates in (
        ("class or datatype", class_uses(model), catalog.concepts),
        ("property", property_uses(model), catalog.properties),
    ):
        missing: defaultdict[str, list[Use]] = defaultdict(list)
        for use in all_uses:
            is_known = use.term in declared or catalog.taxonomy.children(use.term)
            if not is_known and namespace_of(use.term) in own:
                missing[use.term].append(use)
        speller = _Speller(candidates if missing else ())
        for term, found in missing.items():
            first = min(found, key=lambda use: model.position_of(use.subject))
            others = f" (one of {len(found):,} uses)" if len(found) > 1 else ""
            problem = f"This {term_name(first.predicate)} names <{term}>{others}"
            yield (
                first.subject,
                f"{problem}, but no file declares that {noun}.",
                speller.meant(term),
            )


def _misspelt_term(catalog: Catalog, model: Graph) -> Problems:
    for subject, problem, meant in _undeclared(catalog, model):
        if meant:
            yield subject, f'{problem} Did you mean "{local_name(meant)}"?'


def _undeclared_term(catalog: Catalog, model: Graph) -> Problems:
    for subject, problem, meant in _undeclared(catalog, model):
        if not meant:
            yield subject, f"{problem} Declare it, or mend the name."


TERM_RULES = (
    Rule("unknown-owl-term", "error", _unknown_owl_term),
    Rule("misspelt-term", "error", _misspelt_term),
    Rule("undeclared-term", "warning", _undeclared_term),
)

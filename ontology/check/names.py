"""Rules on terms that are misspelt, undeclared or not loaded, and on short names that clash."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ..catalog import Catalog
from ..graph import EXPORT_ONTOUML, Graph
from ..names import folded, local_name, namespace_of, suggestion
from ..resolving import built_in_graph
from ..terms import is_blank
from ..vocabulary import GUFO, OWL, PIN, RDF, RDFS, SH, XSD, Namespace, is_built_in
from .rule import ModelRule, Problems, listed, term_name

_OF_DOCUMENTS = (OWL.imports, OWL.versionIRI, OWL.priorVersion, RDFS.isDefinedBy, RDFS.seeAlso)
_CONTAINER_MEMBER = re.compile(r"_\d+")
_ONTOUML = ("https://w3id.org/ontouml#", "https://purl.org/ontouml-models/vocabulary/")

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


def _mentions(model: Graph, *starts: str) -> Iterator[tuple[str, str]]:
    """Each term that starts with one of these prefixes, with the subject whose triple uses it."""
    for subject, predicate, value in model:
        if predicate.startswith(starts):
            yield subject, predicate
        iri = value if isinstance(value, str) else value.datatype
        if iri.startswith(starts) and predicate not in _OF_DOCUMENTS:
            yield subject, iri


def unknown_terms(
    model: Graph,
    prefix: str,
    namespace: Namespace,
    known: Collection[str],
    homes: Mapping[str, str] = {},
) -> Problems:
    """Uses of names that a vocabulary lacks, and of its namespace with https or without its #.

    `homes` gives the right prefix for the names of other vocabularies.
    """
    stem = namespace.base.removesuffix("#")
    stems = stem, stem.replace("http:", "https:")

    @cache
    def hint(name: str) -> str:
        if name in homes:
            return f" Did you mean {homes[name]}:{name}?"
        return suggestion(name, known) or " Remove it, or use a term of your own."

    for subject, term in _mentions(model, *stems):
        name = term.removeprefix(stems[0]).removeprefix(stems[1]).lstrip("#/")
        if term not in namespace:
            if name in known:
                problem = f"{term} does not exist."
                yield subject, f"{problem} The {prefix}: namespace is <{namespace.base}>."
        elif name and name not in known and not _CONTAINER_MEMBER.fullmatch(name):
            yield subject, f"{prefix}:{name} does not exist, so it has no effect.{hint(name)}"


def _built_in_names(namespace: Namespace) -> set[str]:
    return {local_name(subject) for subject, _, _ in built_in_graph() if subject in namespace}


def _unknown_gufo_term(_: Catalog, model: Graph) -> Problems:
    return unknown_terms(model, "gufo", GUFO, _built_in_names(GUFO))


def _unknown_pin_term(_: Catalog, model: Graph) -> Problems:
    return unknown_terms(model, "pin", PIN, _built_in_names(PIN))


def _document(iri: str) -> str:
    """An ontology's IRI without its scheme, fragment and final slash, which vary in practice."""
    return iri.split("://")[-1].partition("#")[0].rstrip("/")


def _unloaded_import(_: Catalog, model: Graph) -> Problems:
    ontologies = model.subjects(RDF.type, OWL.Ontology)
    versions = [iri for ontology in ontologies for iri in model.iris(ontology, OWL.versionIRI)]
    loaded = set(map(_document, [GUFO.base, PIN.base, *ontologies, *versions]))
    for subject in model.subjects(OWL.imports):
        for iri in model.iris(subject, OWL.imports):
            if _document(iri) not in loaded:
                yield (
                    subject,
                    f"The import <{iri}> is not loaded, and nothing is ever fetched. "
                    "Save it beside the other ontology files if the model needs it.",
                )


def _not_gufo(catalog: Catalog, model: Graph) -> Problems:
    typed = (s for s, iri in model.pairs(RDF.type) if str(iri).startswith(_ONTOUML))
    if described := min(typed, key=model.position_of, default=None):
        yield described, f"This is the OntoUML vocabulary, which is not gUFO. {EXPORT_ONTOUML}"
    elif not catalog.domain_concepts:
        first = min((subject for subject, _, _ in model), key=model.position_of, default="model")
        yield (
            first,
            f"No file declares a class. Write one, like :Person a gufo:Kind. {EXPORT_ONTOUML}",
        )


def _unloaded_parent(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        for parent in concept.parents:
            if parent not in catalog.concepts and not is_built_in(parent):
                yield (
                    concept.iri,
                    f"{concept.name} has the parent <{parent}>, which no file declares. "
                    "Mend the name, or load the file that defines it.",
                )


def _shared_object_type(catalog: Catalog, _: Graph) -> Problems:
    for object_type, spaces in catalog.object_types.items():
        owners = sorted({space.owner for space in spaces})
        for owner in owners if len(owners) > 1 else ():
            other = next(iri for iri in owners if iri != owner)
            yield (
                owner,
                f'{local_name(owner)} shares the object type "{object_type}" with <{other}>, so '
                "neither can be pinned by id. Give one of them another with pin:objectType.",
            )


def _ambiguous_identity(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        if len(spaces := catalog.taxonomy.id_spaces(concept.iri)) > 1:
            yield (
                concept.iri,
                f"{concept.name} could take its ids from {listed((s.owner for s in spaces), 'or')}"
                ", so it cannot be pinned by id. Give it a pin:objectType of its own.",
            )


def _shared_property_name(catalog: Catalog, _: Graph) -> Problems:
    """Each clash is reported once, at the highest class that has it."""
    reported: set[tuple[str, ...]] = set()
    for concept in catalog.parents_first():
        layout = catalog.layout(concept.iri)
        by_name: defaultdict[str, list[str]] = defaultdict(list)
        for field in (*layout.fields.values(), *layout.roles.values()):
            if field.name == field.property.iri and not is_built_in(field.name):
                by_name[field.property.name].append(field.name)
        for name, iris in by_name.items():
            if (clash := tuple(sorted(iris))) not in reported:
                reported.add(clash)
                yield (
                    concept.iri,
                    f'{concept.name} has {len(clash)} properties named "{name}", which records '
                    f"must give by IRI: <{'>, <'.join(clash[:5])}>. Rename one with pin:name.",
                )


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
    """Finds the declared term that differs from a name by one typing mistake."""

    def __init__(self, declared: Iterable[str]) -> None:
        self._by_variant: dict[str, str] = {}
        for iri in sorted(declared):
            for variant in _variants(iri):
                self._by_variant.setdefault(variant, iri)

    def meant(self, iri: str) -> str | None:
        return next((self._by_variant[v] for v in _variants(iri) if v in self._by_variant), None)


def _variants(iri: str) -> list[str]:
    """The name without case or punctuation, and each way to drop one letter after the first."""
    namespace, name = namespace_of(iri), folded(local_name(iri))
    # Digits are never dropped: exporters tell Person1 from Person2 by them.
    letters = [at for at in range(1, len(name)) if name[at].isalpha()]
    cuts = letters if len(name) >= _SHORTEST_MISSPELLING else []
    return [namespace + text for text in (name, *(name[:at] + name[at + 1 :] for at in cuts))]


def _undeclared(catalog: Catalog, model: Graph) -> Iterator[tuple[str, str, str | None]]:
    """For each undeclared term: a subject that uses it, the problem, and the term probably meant.

    Only the model's own namespaces are checked, since other vocabularies need not be loaded.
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


NAME_RULES = (
    ModelRule("not-gufo", "error", _not_gufo),
    ModelRule("unknown-gufo-term", "error", _unknown_gufo_term),
    ModelRule("unknown-pin-term", "error", _unknown_pin_term),
    ModelRule("unloaded-import", "warning", _unloaded_import),
    ModelRule("unloaded-parent", "warning", _unloaded_parent),
    ModelRule("shared-object-type", "warning", _shared_object_type),
    ModelRule("ambiguous-identity", "warning", _ambiguous_identity),
    ModelRule("shared-property-name", "warning", _shared_property_name),
    ModelRule("unknown-owl-term", "error", _unknown_owl_term),
    ModelRule("misspelt-term", "error", _misspelt_term),
    ModelRule("undeclared-term", "warning", _undeclared_term),
)

"""The rule that finds malformed OWL and SHACL axioms, which would silently have no effect."""

from ..catalog import Catalog
from ..graph import Graph
from ..magnitudes import comparable
from ..names import local_name, quoted
from ..terms import Literal, Term
from ..vocabulary import GUFO, OWL, PIN, RDF, RDFS, SH, XSD
from .names import (
    LIST_CLASSES,
    LIST_PROPERTIES,
    TAKE_CLASSES,
    TAKE_PROPERTIES,
    class_uses,
    property_uses,
    uses,
)
from .rule import ModelRule, Problems, term_name

_LISTS_OF_NAMES = (*LIST_CLASSES, *LIST_PROPERTIES, OWL.members, OWL.distinctMembers)
_LISTS_OF_SHAPES = (SH["and"], SH["or"], SH.xone)
_LISTS_OF_VALUES = (OWL.oneOf, SH["in"], SH.languageIn)
_NAMES = (
    *(*TAKE_CLASSES, *TAKE_PROPERTIES, RDF.type, RDFS.subClassOf, PIN.fromRole, PIN.toRole),
    *(SH.targetClass, SH["class"], SH.node, SH["not"], SH.property, SH.nodeKind, SH.severity),
)
_ONLY_CLASSES = (RDFS.subClassOf, SH.targetClass, SH["class"])
_QUALIFIED = (OWL.qualifiedCardinality, OWL.minQualifiedCardinality, OWL.maxQualifiedCardinality)
_CARDINALITIES = (OWL.cardinality, OWL.minCardinality, OWL.maxCardinality, *_QUALIFIED)
_FILLERS = (OWL.someValuesFrom, OWL.allValuesFrom, OWL.onClass, OWL.onDataRange)
_CONDITIONS = (*_CARDINALITIES, OWL.someValuesFrom, OWL.allValuesFrom, OWL.hasValue, OWL.hasSelf)
_SWITCHES = (SH.closed, SH.deactivated, SH.uniqueLang, SH.qualifiedValueShapesDisjoint)
_COUNTS = (*_CARDINALITIES, SH.qualifiedMinCount, SH.qualifiedMaxCount)


def _malformed_axiom(catalog: Catalog, model: Graph) -> Problems:
    yield from _bad_lists(model)
    yield from _bad_names(model)
    yield from _bad_literals(model)
    yield from _bad_restrictions(model)
    yield from _terms_of_the_wrong_sort(catalog, model)
    for group in model.subjects(RDF.type, OWL.AllDisjointClasses):
        if OWL.members not in model.about(group):
            yield group, "This owl:AllDisjointClasses lists nothing. Add owl:members ( :A :B )."


def _is_list(model: Graph, term: Term) -> bool:
    return isinstance(term, str) and (term == RDF.nil or RDF.first in model.about(term))


def _bad_lists(model: Graph) -> Problems:
    for predicate in *_LISTS_OF_NAMES, *_LISTS_OF_SHAPES, *_LISTS_OF_VALUES, OWL.withRestrictions:
        name = term_name(predicate)
        for subject, value in model.pairs(predicate):
            if isinstance(value, Literal) or not _is_list(model, value):
                yield subject, f"{name} takes a list. Put its values in brackets: ( ... )."
            elif predicate not in _LISTS_OF_VALUES:
                for text in (m.lexical for m in model.members(value) if isinstance(m, Literal)):
                    yield subject, f"{name} lists the text {quoted(text)}. Remove the quotes."


def _bad_names(model: Graph) -> Problems:
    for predicate in _NAMES:
        name = term_name(predicate)
        is_path = predicate in SH and local_name(predicate).lower().endswith("path")
        for subject, value in model.pairs(predicate):
            if isinstance(value, Literal):
                yield subject, f"{name} is the text {quoted(value.lexical)}. Remove the quotes."
            elif _is_list(model, value) and not is_path:
                either = "sh:or" if predicate in SH else "[ owl:unionOf ( ... ) ]"
                yield subject, f"{name} takes no list. For any one of several, use {either}."


def _bad_literals(model: Graph) -> Problems:
    for predicate in _COUNTS:
        for subject, value in model.pairs(predicate):
            if not (isinstance(value, Literal) and value.lexical.isdecimal()):
                yield subject, f"{term_name(predicate)} takes a whole number, 0 or more."
    for predicate in _SWITCHES:
        for subject, value in model.pairs(predicate):
            if not (isinstance(value, Literal) and value.lexical in ("true", "false", "1", "0")):
                yield subject, f"{term_name(predicate)} takes true or false."
    for predicate in OWL.hasValue, SH.hasValue, OWL.oneOf, SH["in"]:
        for subject, value in model.pairs(predicate):
            for member in [value] if isinstance(value, Literal) else model.members(value):
                try:
                    if isinstance(member, Literal):
                        comparable(member)
                except ValueError as error:
                    yield subject, f"In {term_name(predicate)}, {error}"


def _bad_restrictions(model: Graph) -> Problems:
    restrictions = {*model.subjects(RDF.type, OWL.Restriction)}
    for node in restrictions.union(*map(model.subjects, (OWL.onProperty, *_CONDITIONS))):
        about = model.about(node)
        fillers = [value for predicate in _FILLERS for value in about.get(predicate, ())]
        if OWL.onProperty not in about and OWL.onProperties not in about:
            yield (
                node,
                "This restriction does not say which property it is on. Write it as "
                "rdfs:subClassOf [ owl:onProperty :p ; ... ] of the class.",
            )
        elif about.keys().isdisjoint(_CONDITIONS):
            yield node, "This restriction asks for nothing. Add a cardinality or owl:allValuesFrom."
        elif len(about.get(OWL.onProperty, ())) > 1 or len(set(fillers)) > 1:
            yield node, "This restriction has several properties or classes. Write one for each."
        elif not fillers and not about.keys().isdisjoint(_QUALIFIED):
            yield node, "This qualified cardinality has no class. Add owl:onClass or onDataRange."


def _terms_of_the_wrong_sort(catalog: Catalog, model: Graph) -> Problems:
    classes = catalog.concepts.keys() - catalog.properties.keys()
    properties = catalog.properties.keys() - catalog.concepts.keys()
    for subject, predicate, term in *class_uses(model), *uses(model, _ONLY_CLASSES):
        if term in XSD and predicate in (RDFS.domain, *_ONLY_CLASSES):
            yield subject, f"{term_name(predicate)} takes a class, and {_is_a(term, 'datatype')}"
        elif predicate == GUFO.isDerivedFrom and subject in classes and term in properties:
            turned = f"{local_name(term)} gufo:isDerivedFrom {local_name(subject)}"
            problem = "gufo:isDerivedFrom runs from a relation to a class."
            yield subject, f"{problem} It is the wrong way round: write {turned}."
        elif term in properties:
            yield subject, f"{term_name(predicate)} takes a class, and {_is_a(term, 'property')}"
    for subject, predicate, term in property_uses(model):
        if term in classes:
            yield subject, f"{term_name(predicate)} takes a property, and {_is_a(term, 'class')}"


def _is_a(term: str, sort: str) -> str:
    return f"{term_name(term)} is a {sort}. Mend the name, or the axiom."


SYNTAX_RULES = (ModelRule("malformed-axiom", "error", _malformed_axiom),)

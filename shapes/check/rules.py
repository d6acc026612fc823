"""`ontopin check`: runs UFO's rules on the ontology, and the rules for its shapes."""

from collections.abc import Iterator, Mapping

from ...ontology.catalog import Catalog
from ...ontology.check.conversion import CONVERSION_RULES
from ...ontology.check.hierarchy import HIERARCHY_RULES
from ...ontology.check.logic import LOGIC_RULES
from ...ontology.check.names import NAME_RULES, unknown_terms
from ...ontology.check.relations import RELATION_RULES
from ...ontology.check.rule import ModelFinding, ModelRule, Problems, findings
from ...ontology.check.syntax import SYNTAX_RULES
from ...ontology.errors import BadValueError
from ...ontology.graph import Graph
from ...ontology.names import local_name, suggestion
from ...ontology.vocabulary import SH, is_built_in, is_language_term
from ..extracting import ShapeGraph
from .contradictions import contradictions, impossible_constraints
from .not_enforced import not_enforced

_CONSTRAINTS = """
    and class closed datatype disjoint equals expression hasValue in languageIn lessThan
    lessThanOrEquals maxCount maxExclusive maxInclusive maxLength minCount minExclusive minInclusive
    minLength node nodeKind not or pattern property qualifiedMaxCount qualifiedMinCount uniqueLang
    xone
"""
_OTHER_TERMS = """
    AbstractResult BlankNode BlankNodeOrIRI BlankNodeOrLiteral ConstraintComponent Function IRI
    IRIOrLiteral Info JSConstraint JSConstraintComponent JSExecutable JSFunction JSLibrary JSRule
    JSTarget JSTargetType JSValidator Literal NodeKind NodeShape Parameter Parameterizable
    PrefixDeclaration PropertyGroup PropertyShape ResultAnnotation Rule SPARQLAskExecutable
    SPARQLAskValidator SPARQLConstraint SPARQLConstraintComponent SPARQLConstructExecutable
    SPARQLExecutable SPARQLFunction SPARQLRule SPARQLSelectExecutable SPARQLSelectValidator
    SPARQLTarget SPARQLTargetType SPARQLUpdateExecutable Severity Shape Target TargetType TripleRule
    ValidationReport ValidationResult Validator Violation Warning alternativePath annotationProperty
    annotationValue annotationVarName ask condition conforms construct deactivated declare
    defaultValue description detail entailment filterShape flags focusNode group ignoredProperties
    intersection inversePath js jsFunctionName jsLibrary jsLibraryURL labelTemplate message name
    namespace nodeValidator nodes object oneOrMorePath optional order parameter path predicate
    prefix prefixes propertyValidator qualifiedValueShape qualifiedValueShapesDisjoint result
    resultAnnotation resultMessage resultPath resultSeverity returnType rule select severity
    shapesGraph shapesGraphWellFormed sourceConstraint sourceConstraintComponent sourceShape sparql
    subject suggestedShapesGraph target targetClass targetNode targetObjectsOf targetSubjectsOf this
    union update validator value zeroOrMorePath zeroOrOnePath
"""
_SHACL_TERMS = frozenset(
    (_CONSTRAINTS + _OTHER_TERMS).split()
    + [f"{name[0].upper()}{name[1:]}ConstraintComponent" for name in _CONSTRAINTS.split()]
)
# A search for the nearest name reads every class, so only the first few typos get one.
_MOST_SUGGESTIONS = 20


def check(catalog: Catalog, model: Graph, severities: Mapping[str, str]) -> list[ModelFinding]:
    """Every rule that the model breaks. `severities` sets rules to error, warning or off."""
    return findings(RULES, catalog, model, severities)


def _missing_classes(catalog: Catalog, model: Graph, predicate: str) -> Iterator[tuple[str, str]]:
    """Each shape that names an undeclared class, and the end of a sentence that says so."""
    missing = [
        (shape, iri)
        for shape in model.subjects(predicate)
        for iri in model.iris(shape, predicate)
        if not (iri in catalog.concepts or catalog.taxonomy.children(iri))
        if not (is_built_in(iri) or is_language_term(iri) or model.flag(shape, SH.deactivated))
    ]
    by_name = {concept.name: concept.iri for concept in catalog.domain_concepts}
    typos = sorted({local_name(iri) for _, iri in missing} - by_name.keys())
    hints = {name: suggestion(name, by_name) for name in typos[:_MOST_SUGGESTIONS]}
    for shape, iri in missing:
        name = local_name(iri)
        hint = f" Did you mean <{by_name[name]}>?" if name in by_name else hints.get(name)
        yield shape, f"<{iri}>, which no file declares.{hint or ' Declare it, or load its file.'}"


def _missing_target(catalog: Catalog, model: Graph) -> Problems:
    for shape, ending in _missing_classes(catalog, model, SH.targetClass):
        yield shape, f"This shape targets the class {ending}"


def _missing_value_class(catalog: Catalog, model: Graph) -> Problems:
    for shape, ending in _missing_classes(catalog, model, SH["class"]):
        yield shape, f"This shape asks for values of the class {ending}"


def _unknown_shacl_term(_: Catalog, model: Graph) -> Problems:
    return unknown_terms(model, "sh", SH, _SHACL_TERMS)


def _not_run(_: Catalog, model: Graph) -> Problems:
    for shape in model.subjects(SH.rule):
        yield shape, "sh:rule is never run. State what it would infer in the records themselves."


def _cannot_run(catalog: Catalog, model: Graph) -> Problems:
    """What would stop a write as soon as such a shape applied to it."""
    for shape in model.subjects(SH.js):
        if not all(model.flag(script, SH.deactivated) for script in model.nodes(shape, SH.js)):
            yield shape, "sh:js cannot be run. Write it as sh:sparql, or deactivate it."
    if not (model.subjects(SH.sparql) or model.subjects(SH.target)):
        return
    from ..queries import ShapeQueries

    shapes = ShapeGraph(model)
    queries = ShapeQueries(catalog, shapes)
    for predicate in SH.sparql, SH.target:
        for shape, node in shapes.pairs(predicate):
            if not any(shapes.flag(part, SH.deactivated) for part in (shape, str(node))):
                try:
                    queries.try_out(str(node), shape, is_target=predicate == SH.target)
                except BadValueError as error:
                    yield shapes.in_model(shape), f"This shape's query cannot be run: {error}"


RULES = (
    *HIERARCHY_RULES,
    *RELATION_RULES,
    *NAME_RULES,
    *SYNTAX_RULES,
    *LOGIC_RULES,
    *CONVERSION_RULES,
    ModelRule("impossible-constraint", "error", impossible_constraints),
    ModelRule("not-enforced", "warning", not_enforced),
    ModelRule("shape-target-missing", "error", _missing_target),
    ModelRule("shape-contradiction", "error", contradictions),
    ModelRule("unknown-shacl-term", "error", _unknown_shacl_term),
    ModelRule("shape-cannot-run", "error", _cannot_run),
    ModelRule("shape-class-missing", "warning", _missing_value_class),
    ModelRule("shape-not-run", "warning", _not_run),
)

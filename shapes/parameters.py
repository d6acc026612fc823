"""One SHACL constraint, as arguments of `PropertyShape`."""

from typing import Any

from ..ontology.errors import BadValueError
from ..ontology.graph import Graph
from ..ontology.literals import NUMBERS, canonical
from ..ontology.magnitudes import comparable, magnitude
from ..ontology.names import local_name, quoted
from ..ontology.patterns import regex
from ..ontology.terms import Literal, Term, is_blank
from ..ontology.vocabulary import SH, XSD
from .value_tests import NODE_KINDS

COUNTS = {
    SH.minCount: "min_count",
    SH.maxCount: "max_count",
    SH.minLength: "min_length",
    SH.maxLength: "max_length",
}
BOUNDS = {
    SH.minInclusive: "min_inclusive",
    SH.minExclusive: "min_exclusive",
    SH.maxInclusive: "max_inclusive",
    SH.maxExclusive: "max_exclusive",
}
VALIDATORS = (SH.validator, SH.nodeValidator, SH.propertyValidator)


def custom_components(graph: Graph) -> dict[str, str]:
    """The modeler's own constraint components, by the property of each parameter."""
    return {
        path: component
        for component in graph.subjects(SH.parameter)
        for parameter in graph.nodes(component, SH.parameter)
        for path in graph.iris(parameter, SH.path)
    }


def parameters(graph: Graph, shape: str, predicate: str, value: Term) -> dict[str, Any]:
    """The result is empty if a `PropertyShape` cannot hold the constraint."""
    if predicate in COUNTS:
        if isinstance(value, str) or value.datatype not in NUMBERS:
            raise BadValueError("write a whole number, without quotes.")
        return {COUNTS[predicate]: int(canonical(Literal(value.lexical, XSD.unsignedInt)).lexical)}
    if isinstance(value, Literal):
        if predicate == SH.pattern:
            flags = graph.text(shape, SH.flags) or ""
            regex(value.lexical, flags)
            return {"pattern": value.lexical, "flags": flags}
        if predicate in BOUNDS and magnitude(bound := comparable(value)):
            return {BOUNDS[predicate]: bound}
        if predicate in (SH.datatype, SH.nodeKind, SH["in"], SH["class"]):
            raise BadValueError(f"{quoted(value.lexical)} must not be in quotes.")
    elif predicate == SH["in"]:
        return {"one_of": tuple(graph.members(value))}
    elif predicate == SH.datatype and not is_blank(value):
        return {"datatype": value}
    elif predicate == SH.nodeKind:
        if value not in NODE_KINDS:
            raise BadValueError(f"choose from {', '.join(map(local_name, NODE_KINDS))}.")
        return {"node_kind": value}
    return {}

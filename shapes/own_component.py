"""Patterns and bounds, run by ontopin's own tests inside the shapes that pySHACL checks.

pySHACL reads a pattern as Python's, and cannot order years, months or times with no zone.
"""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownMemberType=false

from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import rdflib
from pyshacl.constraints.constraint_component import ConstraintComponent

from ..ontology.constraints import PropertyShape
from ..ontology.graph import Graph
from ..ontology.magnitudes import comparable
from ..ontology.terms import Literal, Node, Term, Triple, Value, is_blank
from ..ontology.vocabulary import PIN, SH
from .parameters import BOUNDS, parameters
from .value_tests import ValueTest, value_tests
from .view import from_rdflib

_MARK = PIN.hasOwnTests


class _Parameter(NamedTuple):
    optional: bool = False

    def path(self) -> rdflib.URIRef:
        return rdflib.URIRef(_MARK)


class OwnComponent:
    """What pySHACL expects of a custom component. Give pySHACL `triples` as its shapes."""

    parameters = (_Parameter(),)

    def __init__(self, shapes: Graph) -> None:
        self.triples: list[Triple] = []
        self._tests: defaultdict[object, list[ValueTest]] = defaultdict(list)
        for shape, predicate, value in shapes:
            found = {}
            if predicate == SH.pattern or predicate in BOUNDS:
                # pySHACL is left to refuse a malformed one, if it ever runs it.
                with suppress(ValueError):
                    found = parameters(shapes, shape, predicate, value)
            self._tests[shape] += value_tests(PropertyShape(path="", **found))
            self.triples.append((shape, _MARK, Literal("")) if found else (shape, predicate, value))

    def make_validator_for_shape(self, shape: Any) -> "_Validator":
        return _Validator(shape, self._tests[from_rdflib(shape.node)])


class _Validator(ConstraintComponent):
    def __init__(self, shape: Any, tests: list[ValueTest]) -> None:
        super().__init__(shape)
        self._tests = tests

    @classmethod
    def constraint_parameters(cls) -> list[rdflib.URIRef]:
        return [rdflib.URIRef(_MARK)]

    @classmethod
    def constraint_name(cls) -> str:
        return "OwnConstraintComponent"

    def evaluate(
        self, executor: Any, target_graph: Any, focus_value_nodes: Any, _evaluation_path: Any
    ) -> tuple[bool, list[Any]]:
        results: list[Any] = []
        for focus, values in focus_value_nodes.items():
            for value in values:
                judged = _as_value(from_rdflib(value))
                for test in (test for test in self._tests if not test.passes(judged)):
                    component = rdflib.URIRef(SH[f"{test.component}ConstraintComponent"])
                    results.append(self.make_v_result(target_graph, focus, value, None, component))
        return not results, results


def _as_value(term: Term) -> Value:
    """The ontology's own individuals may hold literals that are not canonical, or not sound."""
    if not isinstance(term, Literal):
        return Node((), {}) if is_blank(term) else term
    try:
        return comparable(term)
    except ValueError:
        return Literal(term.lexical)

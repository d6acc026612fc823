"""Validates with pySHACL every constraint that is not compiled."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false
# pyright: reportUnknownMemberType=false

import logging
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

import rdflib
from pyshacl.constraints.constraint_component import ConstraintComponent
from pyshacl.functions import gather_functions
from pyshacl.pytypes import SHACLExecutor
from pyshacl.shapes_graph import ShapesGraph
from pyshacl.target import apply_target_types, gather_target_types
from rdflib.plugins.sparql.operators import register_custom_function

from ..ontology.catalog import Catalog
from ..ontology.constraints import DelegatedShape, PropertyShape
from ..ontology.errors import ModelError, OntopinError
from ..ontology.graph import Graph
from ..ontology.magnitudes import comparable
from ..ontology.terms import Literal, Node, Term, Triple, Value, is_blank, triples_of
from ..ontology.vocabulary import PIN, RDF, SH
from .compiled import ShapeViolation
from .parameters import BOUNDS, parameters
from .results import Results, shape_name
from .value_tests import ValueTest, value_tests
from .view import LazyGraph, Neighbourhood, from_rdflib, model_triples, rdflib_graph, to_rdflib

_EXECUTOR = SHACLExecutor(advanced_mode=True)
_MARK = PIN.hasOwnTests


class DelegatedValidator:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._model = rdflib_graph([*model_triples(catalog), *catalog.individual_triples])
        for prefix, namespace in catalog.prefixes.items():
            self._model.bind(prefix, namespace)
        shapes = Graph(catalog.shape_triples)
        own = OwnComponent(shapes)
        self._shapes: Any = ShapesGraph(
            rdflib_graph(own.triples), logger=logging.getLogger(__name__)
        )
        self._results = Results(catalog, shapes, self._shapes)
        try:
            self._shapes.custom_constraints.add(own)
            for shape in self._shapes.shapes:
                shape.set_advanced(True)
            apply_target_types(gather_target_types(self._shapes))
            for function in gather_functions(_EXECUTOR, self._shapes):
                self._register(function)
        except Exception as error:
            raise _unusable("the shapes", error) from error

    def view(self, around: Neighbourhood) -> LazyGraph:
        return LazyGraph(self._model, around)

    def may_apply(self, iri: str, node: Node) -> bool:
        triples = list(triples_of(iri, node))
        return any(
            shape.objects_of
            or shape.has_query_target
            or self._evident_focus_nodes(shape, iri, triples)
            for shape in self._catalog.delegated_shapes
        )

    def check(self, iri: str, node: Node, view: LazyGraph) -> list[ShapeViolation]:
        """The violations of one element and of the values nested in it. `view` must contain it."""
        triples = list(triples_of(iri, node))
        view.describe(iri)
        found: list[ShapeViolation] = []
        for shape in self._catalog.delegated_shapes:
            try:
                for focus in self._focus_nodes(shape, iri, triples, view):
                    _, results = self._shape(shape).validate(_EXECUTOR, view, to_rdflib(focus))
                    found += (
                        self._results.violation(shape, result, view, iri, node)
                        for result in results
                    )
            except OntopinError:
                raise
            except Exception as error:
                # pySHACL and rdflib report a bad shape with exceptions of many kinds.
                raise _unusable(shape_name(shape), error) from error
        return list(dict.fromkeys(found))

    def _shape(self, shape: DelegatedShape) -> Any:
        return self._shapes.lookup_shape_from_node(to_rdflib(shape.node))

    def _focus_nodes(
        self, shape: DelegatedShape, iri: str, triples: list[Triple], view: LazyGraph
    ) -> dict[Term, None]:
        found = self._evident_focus_nodes(shape, iri, triples)
        own = to_rdflib(iri)
        if any((None, to_rdflib(path), own) in view for path in shape.objects_of) or (
            shape.has_query_target and own in view.targets(self._shape(shape))
        ):
            found[iri] = None
        return found

    def _evident_focus_nodes(
        self, shape: DelegatedShape, iri: str, triples: list[Triple]
    ) -> dict[Term, None]:
        """The shape's focus nodes that can be found from the element's own triples."""
        entailed = self._catalog.taxonomy.entailed
        found: dict[Term, None] = dict.fromkeys({iri}.intersection(shape.nodes))
        for subject, predicate, value in triples:
            is_instance = predicate == RDF.type and not entailed([str(value)]).isdisjoint(
                shape.classes
            )
            if is_instance or predicate in shape.subjects_of:
                found[subject] = None
            if predicate in shape.objects_of:
                found[value] = None
        return found

    def _register(self, function: Any) -> None:
        register_custom_function(
            function.node, function.execute_from_sparql, override=True, raw=True
        )


def _unusable(what: str, error: Exception) -> ModelError:
    reason = " ".join(str(getattr(error, "message", error)).split())
    return ModelError(
        f"pySHACL cannot run {what}: {reason.removesuffix('.')}.",
        hint="Mend the shape.",
        code="shape-cannot-run",
    )


class _Parameter(NamedTuple):
    optional: bool = False

    def path(self) -> rdflib.URIRef:
        return rdflib.URIRef(_MARK)


class OwnComponent:
    """Runs patterns and bounds with ontopin's own tests. Give pySHACL `triples` as its shapes.

    pySHACL reads a pattern as Python's, and cannot order years, months or times with no zone.
    """

    parameters = (_Parameter(),)

    def __init__(self, shapes: Graph) -> None:
        self.triples: list[Triple] = []
        self._tests: defaultdict[object, list[ValueTest]] = defaultdict(list)
        for shape, predicate, value in shapes:
            found = {}
            if predicate == SH.pattern or predicate in BOUNDS:
                # A malformed constraint is left in, for pySHACL to refuse if it runs it.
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
    """The ontology's individuals may have literals that are not canonical, or not valid."""
    if not isinstance(term, Literal):
        return Node((), {}) if is_blank(term) else term
    try:
        return comparable(term)
    except ValueError:
        return Literal(term.lexical)

"""Validates with pySHACL every constraint that is not compiled."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false
# pyright: reportUnknownMemberType=false

import logging
from typing import Any

from pyshacl.pytypes import SHACLExecutor
from pyshacl.shapes_graph import ShapesGraph

from ..ontology.catalog import Catalog
from ..ontology.constraints import DelegatedShape
from ..ontology.errors import BadValueError, ModelError, OntopinError
from ..ontology.graph import Graph
from ..ontology.terms import Node, Term, Triple, triples_of
from ..ontology.vocabulary import RDF, SH
from .compiled import ShapeViolation
from .own_constraints import OwnConstraints
from .queries import ShapeQueries
from .results import Results, shape_name
from .view import LazyGraph, Neighbourhood, model_triples, rdflib_graph, to_rdflib

_EXECUTOR = SHACLExecutor(advanced_mode=True)


class DelegatedValidator:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._model = rdflib_graph([*model_triples(catalog), *catalog.individual_triples])
        for prefix, namespace in catalog.prefixes.items():
            self._model.bind(prefix, namespace)
        shapes = Graph(catalog.shape_triples)
        self._queries = ShapeQueries(catalog, shapes)
        own = OwnConstraints(shapes, self._queries)
        # pySHACL would not know a shape by its sh:target alone.
        targeted = [shape.node for shape in catalog.delegated_shapes if shape.has_query_target]
        types = [(n, RDF.type, SH.NodeShape) for n in targeted if SH.path not in shapes.about(n)]
        self._shapes: Any = ShapesGraph(
            rdflib_graph([*own.triples, *types]), logger=logging.getLogger(__name__)
        )
        self._results = Results(catalog, shapes, self._shapes)
        try:
            self._shapes.custom_constraints.add(own)
            for shape in self._shapes.shapes:
                shape.set_advanced(True)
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
            shape.has_query_target and iri in self._targets(shape, view)
        ):
            found[iri] = None
        return found

    def _targets(self, shape: DelegatedShape, view: LazyGraph) -> set[Term | None]:
        if shape.node not in view.targets:
            view.targets[shape.node] = set(self._queries.targets(shape.node, view))
        return view.targets[shape.node]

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


def _unusable(what: str, error: Exception) -> ModelError:
    problem, hint = getattr(error, "message", error), None
    if isinstance(error, BadValueError):
        problem, hint = error.problem, error.hint
    reason = " ".join(str(problem).split()).removesuffix(".")
    return ModelError(
        f"{what} cannot be run: {reason}.", hint=hint or "Mend the shape.", code="shape-cannot-run"
    )

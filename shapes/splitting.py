"""Split each targeted shape into what ontopin compiles and what it leaves to pySHACL."""

from dataclasses import replace
from typing import Any

from ..ontology.catalog import Catalog
from ..ontology.constraints import CompiledShape, DelegatedShape, PropertyShape, Severity
from ..ontology.errors import explained
from ..ontology.graph import Graph
from ..ontology.literals import INSTANTS, NUMBERS
from ..ontology.names import local_name
from ..ontology.terms import Literal, Term, Triple, is_blank
from ..ontology.vocabulary import RDF, SH, XSD
from .extracting import TARGETS, ShapeGraph
from .parameters import BOUNDS, custom_components, parameters

# Bounds on other datatypes are delegated, since compiling them would change stored catalogs.
_COMPILED_SCALES = frozenset({*NUMBERS, *INSTANTS, XSD.date})
_REPORTING = (SH.path, SH.severity, SH.message)
_DESCRIPTIVE = ("name", "description", "order", "group", "defaultValue", "deactivated", "declare")
_NOT_CONSTRAINTS = {*TARGETS, *_REPORTING, *(SH[name] for name in _DESCRIPTIVE)}


def severity_of(graph: Graph, node: str, predicate: str = SH.severity) -> Severity:
    """A custom severity counts as a violation, as it does in pySHACL."""
    iri = next(iter(graph.iris(node, predicate)), None)
    return "warning" if iri == SH.Warning else "info" if iri == SH.Info else "violation"


def with_shapes(catalog: Catalog, model: Graph) -> Catalog:
    """The catalog, with the shapes that the model's triples hold."""
    splitter = _Splitter(catalog, ShapeGraph(model))
    catalog = replace(catalog, shapes=tuple(splitter.compiled))
    if not splitter.delegated:
        return catalog
    described = (t for t in model if t[0] in catalog.individuals and not is_blank(t[2]))
    return replace(
        catalog,
        delegated_shapes=tuple(splitter.delegated),
        shape_triples=_sorted([*splitter.graph]),
        individual_triples=_sorted([*described]),
    )


def _sorted(triples: list[Triple]) -> tuple[Triple, ...]:
    return tuple(sorted(triples, key=repr))


class _Splitter:
    def __init__(self, catalog: Catalog, graph: ShapeGraph) -> None:
        self.graph = graph
        self.compiled: list[CompiledShape] = []
        self.delegated: list[DelegatedShape] = []
        self._custom_parameters = custom_components(graph)
        class_shapes = {
            subject
            for subject, predicate, _ in graph
            if subject in catalog.concepts and self._is_constraint(predicate)
        }
        for shape in sorted(class_shapes.union(*map(graph.subjects, TARGETS))):
            if not graph.flag(shape, SH.deactivated):
                classes = {*graph.iris(shape, SH.targetClass), *class_shapes & {shape}}
                self._split(shape, tuple(sorted(classes)))

    def _is_constraint(self, predicate: str) -> bool:
        is_shacl = predicate in SH and predicate not in _NOT_CONSTRAINTS
        return is_shacl or predicate in self._custom_parameters

    def _split(self, shape: str, classes: tuple[str, ...]) -> None:
        graph = self.graph
        about = graph.about(shape)
        if classes and (rest := self._compile(shape, classes)):
            self.delegated.append(DelegatedShape(name=shape, node=rest, classes=classes))
        if about.keys() & set(TARGETS) - {SH.targetClass}:
            self.delegated.append(
                DelegatedShape(
                    name=shape,
                    node=shape,
                    nodes=tuple(sorted(about.get(SH.targetNode, ()), key=repr)),
                    subjects_of=tuple(graph.iris(shape, SH.targetSubjectsOf)),
                    objects_of=tuple(graph.iris(shape, SH.targetObjectsOf)),
                    has_query_target=SH.target in about,
                )
            )

    def _compile(self, shape: str, classes: tuple[str, ...]) -> str | None:
        """Compile the constraints that can be, and return a new shape that holds the others."""
        graph = self.graph
        is_property_shape = SH.path in graph.about(shape)
        members = [shape] if is_property_shape else graph.nodes(shape, SH.property)
        parts = [self._property(m) for m in members if not graph.flag(m, SH.deactivated)]
        closed_to = None
        if graph.flag(shape, SH.closed) and not is_property_shape:
            allowed = {path for member in members for path in graph.iris(member, SH.path)}
            closed_to = tuple(sorted(allowed.union(*graph.lists(shape, SH.ignoredProperties))))
        self.compiled.append(
            CompiledShape(
                name=shape,
                classes=classes,
                properties=tuple(compiled for compiled, _ in parts if compiled),
                closed_to=closed_to,
                severity=severity_of(graph, shape),
                message=graph.text(shape, SH.message),
            )
        )
        rests = [rest for _, rest in parts if rest]
        if is_property_shape:
            return next(iter(rests), None)
        return self._rest(shape, {SH.property, SH.closed, SH.ignoredProperties}, rests)

    def _rest(self, shape: str, compiled: set[str], members: list[str]) -> str | None:
        """A copy without the compiled constraints. The original stays, as shapes may use it."""
        graph = self.graph
        about = graph.about(shape)
        left = [p for p in about if self._is_constraint(p) and p not in compiled]
        if not left and not members:
            return None
        copy = graph.new_node(shape)
        graph.add(copy, RDF.type, SH.PropertyShape if SH.path in about else SH.NodeShape)
        for predicate in *left, *_REPORTING:
            for value in about.get(predicate, ()):
                graph.add(copy, predicate, value)
        for member in members:
            graph.add(copy, SH.property, member)
        return copy

    def _property(self, shape: str) -> tuple[PropertyShape | None, str | None]:
        graph = self.graph
        paths = graph.nodes(shape, SH.path)
        if len(paths) != 1:
            raise graph.error(
                shape, "a property shape needs exactly one sh:path.", code="bad-shape"
            )
        if is_blank(paths[0]) or paths[0] == RDF.type or RDF.first in graph.about(paths[0]):
            return None, self._rest(shape, set(), [])
        compiled: set[str] = set()
        arguments: dict[str, Any] = {}
        for predicate, values in graph.about(shape).items():
            try:
                found = self._parameters(shape, predicate, sorted(values, key=repr))
            except ValueError as error:
                bad = explained(error, f"sh:{local_name(predicate)} of {local_name(paths[0])}")
                raise graph.error(shape, bad.problem, hint=bad.hint, code="bad-shape") from error
            if found:
                compiled.add(predicate)
                arguments |= found
        if SH.pattern in compiled:
            compiled.add(SH.flags)
        message = graph.text(shape, SH.message)
        return (
            PropertyShape(
                path=paths[0], severity=severity_of(graph, shape), message=message, **arguments
            ),
            self._rest(shape, compiled, []),
        )

    def _parameters(self, shape: str, predicate: str, values: list[Term]) -> dict[str, Any]:
        """The constraint as arguments of `PropertyShape`; none if it is not compiled."""
        if predicate == SH["class"] and all(isinstance(v, str) and not is_blank(v) for v in values):
            return {"classes": tuple(values)}
        if predicate == SH.hasValue:
            return {"has_values": tuple(values)}
        if len(values) > 1:
            return {}
        (value,) = values
        found = parameters(self.graph, shape, predicate, value)
        if predicate in BOUNDS and isinstance(value, Literal):
            return found if value.datatype in _COMPILED_SCALES else {}
        return found

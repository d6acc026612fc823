"""The constraints that ontopin judges itself, wherever they stand in a shape that pySHACL runs.

pySHACL reads a pattern as Python's, cannot order durations, years or times with no zone, runs
SPARQL on another engine, and follows an inverted sequence in the wrong order.
"""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false
# pyright: reportUnknownMemberType=false

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any, NamedTuple, NoReturn, TypeAlias

import rdflib
from pyshacl.constraints.constraint_component import ConstraintComponent

from ..ontology.constraints import PropertyShape
from ..ontology.errors import BadValueError
from ..ontology.graph import Graph
from ..ontology.magnitudes import comparable
from ..ontology.names import local_name
from ..ontology.sparql.syntax import Path
from ..ontology.terms import Literal, Node, Term, Triple, Value, is_blank
from ..ontology.vocabulary import PIN, SH
from .parameters import BOUNDS, VALIDATORS, parameters
from .paths import path_of, path_triples, with_plain_inverses
from .queries import Row, ShapeQueries
from .value_tests import ValueTest, are_ordered, value_tests
from .view import LazyGraph, from_rdflib, to_rdflib

_MARK = PIN.hasOwnTests
_ORDERS = {SH.lessThan: operator.lt, SH.lessThanOrEquals: operator.le}


class _Breach(NamedTuple):
    component: str
    """The IRI of the constraint component."""
    value: Term | None
    messages: Iterable[Literal] = ()
    variables: Mapping[str, Term | None] = {}
    """What the query that found the breach has bound."""


_Check: TypeAlias = Callable[[LazyGraph, Term, list[Term]], Iterable[_Breach]]
"""Judges a focus node and its value nodes."""


class _Parameter(NamedTuple):
    optional: bool = False

    def path(self) -> rdflib.URIRef:
        return rdflib.URIRef(_MARK)


class OwnConstraints:
    """A custom component for pySHACL. Give pySHACL `triples` as its shapes."""

    parameters = (_Parameter(),)

    def __init__(self, shapes: Graph, queries: ShapeQueries) -> None:
        self._shapes = shapes
        self._queries = queries
        self._checks: defaultdict[Term, list[_Check]] = defaultdict(list)
        components = {c for p in VALIDATORS for c in shapes.subjects(p) if c not in SH}
        paths = dict(_paths_to_rewrite(shapes))
        self.triples: list[Triple] = [t for node in paths for t in path_triples(node, paths[node])]
        for shape, predicate, value in shapes:
            if checks := list(self._checks_of(shape, predicate, value)):
                self._checks[shape] += checks
            elif shape not in components and shape not in paths:
                self.triples.append((shape, predicate, value))
        for component in sorted(components):
            for shape, arguments in self._uses(component):
                self._checks[shape].append(partial(self._component, component, shape, arguments))
        self.triples += ((str(shape), _MARK, Literal("")) for shape in self._checks)

    def make_validator_for_shape(self, shape: Any) -> "_Validator":
        return _Validator(shape, self._checks[from_rdflib(shape.node)])

    def _checks_of(self, shape: str, predicate: str, value: Term) -> Iterator[_Check]:
        """A malformed constraint gives none. It is left in, for pySHACL to refuse if it runs it."""
        if predicate == SH.pattern or predicate in BOUNDS:
            with suppress(ValueError):
                found = parameters(self._shapes, shape, predicate, value)
                yield from (
                    partial(_each, test) for test in value_tests(PropertyShape(path="", **found))
                )
        elif predicate in _ORDERS and isinstance(value, str):
            yield partial(_order, predicate, value)
        elif predicate == SH.sparql:
            yield partial(self._constraint, shape, str(value))
        elif predicate == SH.js and not self._shapes.flag(str(value), SH.deactivated):
            yield _refuse_javascript

    def _uses(self, component: str) -> Iterator[tuple[str, dict[str, Term]]]:
        """Each shape that uses a component, once for each choice of values for its parameters."""
        declared = self._queries.parameters(component)
        for shape in sorted({s for p in declared for s in self._shapes.subjects(p.property)}):
            about = self._shapes.about(shape)
            given = [p for p in declared if p.property in about or not p.is_optional]
            for values in product(*(sorted(about.get(p.property, ()), key=repr) for p in given)):
                yield shape, {p.name: value for p, value in zip(given, values, strict=True)}

    def _constraint(
        self, shape: str, holder: str, graph: LazyGraph, focus: Term, values: list[Term]
    ) -> Iterable[_Breach]:
        if self._shapes.flag(holder, SH.deactivated):
            return ()
        if SH.select not in self._shapes.about(holder):
            raise BadValueError("its sh:sparql has no sh:select.")
        return self._ask(
            SH.SPARQLConstraintComponent, holder, shape, {"this": focus}, graph, values
        )

    def _component(
        self,
        component: str,
        shape: str,
        arguments: dict[str, Term],
        graph: LazyGraph,
        focus: Term,
        values: list[Term],
    ) -> Iterable[_Breach]:
        shapes = self._shapes
        own_kind = SH.propertyValidator if SH.path in shapes.about(shape) else SH.nodeValidator
        for holder in *shapes.nodes(component, own_kind), *shapes.nodes(component, SH.validator):
            if shapes.about(holder).keys() & {SH.select, SH.ask}:
                return self._ask(
                    component, holder, shape, arguments | {"this": focus}, graph, values
                )
        raise BadValueError(f"{local_name(component)} has no SPARQL validator for such a shape.")

    def _ask(
        self,
        component: str,
        holder: str,
        shape: str,
        bindings: dict[str, Term],
        graph: LazyGraph,
        values: list[Term],
    ) -> Iterator[_Breach]:
        """Each row of a SELECT is a breach, and so is each value for which an ASK is false."""
        shapes = self._shapes
        bindings = bindings | {"currentShape": shape}
        rows = partial(self._queries.rows, holder, graph, shape=shape)
        found: list[Row]
        if SH.select in shapes.about(holder):
            found = rows(bindings)
        else:
            found = [{"value": value} for value in values if not rows(bindings | {"value": value})]
        messages = shapes.literals(holder, SH.message) or shapes.literals(component, SH.message)
        defaults: dict[str, Term] = {"value": bindings["this"]}
        for path in shapes.nodes(shape, SH.path):
            defaults = {"path": path}
        for row in found:
            bound = bindings | defaults | {name: t for name, t in row.items() if t is not None}
            own = [said] if isinstance(said := row.get("message"), Literal) else messages[:1]
            yield _Breach(component, bound.get("value"), own, bound)


class _Validator(ConstraintComponent):
    def __init__(self, shape: Any, checks: list[_Check]) -> None:
        super().__init__(shape)
        self._checks = checks

    @classmethod
    def constraint_parameters(cls) -> list[rdflib.URIRef]:
        return [rdflib.URIRef(_MARK)]

    @classmethod
    def constraint_name(cls) -> str:
        return "OwnConstraintComponent"

    def evaluate(
        self, executor: Any, target_graph: Any, focus_value_nodes: Any, _evaluation_path: Any
    ) -> tuple[bool, list[Any]]:
        results = [
            self._result(target_graph, focus, breach)
            for focus, values in focus_value_nodes.items()
            for check in self._checks
            for breach in check(target_graph, from_rdflib(focus), list(map(from_rdflib, values)))
        ]
        return not results, results

    def _result(self, graph: LazyGraph, focus: Any, breach: _Breach) -> Any:
        path = breach.variables.get("path")
        return self.make_v_result(
            graph,
            focus,
            None if breach.value is None else to_rdflib(breach.value),
            to_rdflib(path) if isinstance(path, str) else None,
            to_rdflib(breach.component),
            extra_messages=[rdflib.Literal(message.lexical) for message in breach.messages],
            # pySHACL puts these into messages with `re.sub`, which would read a backslash.
            bound_vars={
                name: str(to_rdflib(term)).replace("\\", r"\\")
                for name, term in breach.variables.items()
            },
        )


def _paths_to_rewrite(shapes: Graph) -> Iterator[tuple[str, Path]]:
    for _, node in shapes.pairs(SH.path):
        with suppress(BadValueError):
            written = path_of(shapes, str(node))
            if isinstance(plain := with_plain_inverses(written), Path) and plain != written:
                yield str(node), plain


def _each(test: ValueTest, _: LazyGraph, __: Term, values: list[Term]) -> Iterator[_Breach]:
    component = SH[f"{test.component}ConstraintComponent"]
    return (_Breach(component, value) for value in values if not test.passes(_as_value(value)))


def _order(
    predicate: str, other: str, graph: LazyGraph, focus: Term, values: list[Term]
) -> Iterator[_Breach]:
    component = SH[f"L{local_name(predicate)[1:]}ConstraintComponent"]
    bounds = graph.matches(focus, other, None) if isinstance(focus, str) else ()
    for value, (_, _, bound) in product(values, bounds):
        if not are_ordered(_as_value(value), _ORDERS[predicate], _as_value(bound)):
            yield _Breach(component, value)


def _refuse_javascript(*_: object) -> NoReturn:
    raise BadValueError(
        "ontopin does not run sh:js.",
        hint="Write it as sh:sparql, or give it sh:deactivated true to go without it.",
    )


def _as_value(term: Term) -> Value:
    """The ontology's individuals may have literals that are not canonical, or not valid."""
    if not isinstance(term, Literal):
        return Node((), {}) if is_blank(term) else term
    try:
        return comparable(term)
    except ValueError:
        return Literal(term.lexical)

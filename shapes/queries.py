"""The SPARQL in a model's shapes: constraints, validators, targets and functions.

It is parsed, mended and run as a user's query is, on an excerpt of the graph around its focus node.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import pyoxigraph as ox

from ..ontology.catalog import Catalog
from ..ontology.errors import BadValueError, InputError
from ..ontology.graph import Graph
from ..ontology.names import local_name
from ..ontology.sparql.expressions import term_text
from ..ontology.sparql.literals import READ_AS
from ..ontology.sparql.mending import mended, refuse_lost_datatypes
from ..ontology.sparql.parsing import parse
from ..ontology.sparql.running import Answer, Mended, run
from ..ontology.sparql.syntax import Block, Query, Variable, in_scope, parts_of
from ..ontology.taxonomy import reachable
from ..ontology.terms import Literal, Term
from ..ontology.vocabulary import OWL, PREFIXES, RDF, SH
from .excerpts import Excerpt
from .lookups import Lookup, lookups_of
from .paths import path_of
from .view import LazyGraph

Row: TypeAlias = dict[str, Term | None]
"""A solution, in the order of its query's variables. An ASK that holds gives one empty row."""

_REFUSED = ("SERVICE", "GRAPH", "LATERAL")
_ADDED_PREFIX = re.compile(r"PREFIX ([\w.-]*): <([^>]*)>\n")


class Parameter(NamedTuple):
    name: str
    property: str
    is_optional: bool


class _Plan(NamedTuple):
    lookups: list[Lookup]
    text: Mended


class ShapeQueries:
    """A query is named by its holder, the node that has the sh:select or sh:ask.

    Whatever is wrong with a query is raised as a `BadValueError`, when the query is first used.
    """

    def __init__(self, catalog: Catalog, shapes: Graph) -> None:
        self._catalog = catalog
        self._shapes = shapes
        self._functions = {
            iri: self.parameters(iri) for iri in shapes.subjects(RDF.type, SH.SPARQLFunction)
        }
        self.tree = cache(self._parse)
        self._plan = cache(self._make_plan)
        self._mended = cache(mended)

    def parameters(self, declarer: str) -> list[Parameter]:
        """Those of a component, a target type or a function, in the order of a call's arguments."""
        shapes = self._shapes
        nodes = shapes.nodes(declarer, SH.parameter)
        orders = [shapes.text(node, SH.order) for node in nodes]
        found = [
            (float(order or 0) if all(orders) else 0, local_name(iri), iri, node)
            for node, order in zip(nodes, orders, strict=True)
            for iri in shapes.iris(node, SH.path)
        ]
        return [
            Parameter(name, iri, shapes.flag(n, SH.optional)) for _, name, iri, n in sorted(found)
        ]

    def rows(
        self, holder: str, graph: LazyGraph, bindings: Mapping[str, Term], shape: str | None = None
    ) -> list[Row]:
        """`shape` is the one whose path $PATH stands for."""
        prebound = frozenset(bindings)
        functions = {iri: partial(self._call, iri, graph) for iri in self._functions}

        def values_of(query: Query, store: ox.Store) -> list[Term | None]:
            rows = run(store, self._mended(query, prebound), _rows, functions)
            return [value for row in rows for value in row.values()]

        try:
            plan = self._plan(holder, shape, prebound)
            if not READ_AS.keys().isdisjoint(bindings.values()):
                refuse_lost_datatypes(self.tree(holder, shape), bindings)
            excerpt = Excerpt(graph, bindings, values_of)
            for lookup in plan.lookups:
                excerpt.look_up(lookup)
            return run(excerpt.store, plan.text, _rows, functions)
        except InputError as error:
            raise BadValueError(error.problem, hint=error.hint) from error

    def targets(self, shape: str, graph: LazyGraph) -> Iterator[Term | None]:
        """The focus nodes that the shape's sh:target queries select."""
        for target in self._shapes.nodes(shape, SH.target):
            holder = self.holder_of_target(target)
            about = self._shapes.about(target)
            bindings = {
                parameter.name: min(about[parameter.property], key=repr)
                for parameter in self.parameters(holder)
                if parameter.property in about
            }
            if Variable("this") not in in_scope(self.tree(holder)):
                raise BadValueError("the query of a target must select ?this.")
            yield from (row["this"] for row in self.rows(holder, graph, bindings))

    def try_out(self, node: str, shape: str, *, is_target: bool) -> None:
        """Asks a constraint's or a target's query of an empty graph, to raise any fault."""
        query = self.tree(self.holder_of_target(node)) if is_target else self.tree(node, shape)
        functions = dict.fromkeys(self._functions, _nothing)
        try:
            run(ox.Store(), mended(query, () if is_target else ["this"]), _rows, functions)
        except InputError as error:
            raise BadValueError(error.problem, hint=error.hint) from error

    def holder_of_target(self, target: str) -> str:
        for holder in target, *self._shapes.iris(target, RDF.type):
            if SH.select in self._shapes.about(holder):
                return holder
        raise BadValueError("its sh:target has no sh:select, and is of no type that has one.")

    def _make_plan(self, holder: str, shape: str | None, prebound: frozenset[str]) -> _Plan:
        query = self.tree(holder, shape)
        return _Plan(lookups_of(query, prebound), mended(query, prebound))

    def _parse(self, holder: str, shape: str | None = None) -> Query:
        shapes = self._shapes
        form = "SELECT" if SH.select in shapes.about(holder) else "ASK"
        text, prefixes = shapes.text(holder, SH[form.lower()]), self._prefixes(holder)
        if text is None:
            raise BadValueError("it names a query that has no sh:select.")
        # Lines that were added when the model was read would put a fault's line number out.
        while (line := _ADDED_PREFIX.match(text)) and self._catalog.prefixes.get(line[1]) == line[
            2
        ]:
            text, prefixes[line[1]] = text[line.end() :], line[2]
        paths = [path_of(shapes, node) for node in shapes.nodes(shape or "", SH.path)]
        try:
            query = parse(text, prefixes, {"PATH": paths[0]} if paths else {})
        except InputError as error:
            raise BadValueError(error.problem, hint=error.hint) from error
        if query.form != form:
            raise BadValueError(f"sh:{form.lower()} holds {query.form}, and needs {form}.")
        if refused := next(_refused_in(query), None):
            raise BadValueError(f"a shape's query cannot use {refused}.")
        return query

    def _prefixes(self, holder: str) -> dict[str, str]:
        """Those that sh:prefixes leads to win over any others that the model declares."""
        shapes = self._shapes
        named = shapes.nodes(holder, SH.prefixes)
        imported = (iri for start in named for iri in sorted(reachable(start, self._imports)))
        declarations = (
            (shapes.text(declaration, SH.prefix), shapes.text(declaration, SH.namespace))
            for declarer in (*shapes.subjects(SH.declare), *imported, *named)
            for declaration in shapes.nodes(declarer, SH.declare)
        )
        return PREFIXES | {name: iri for name, iri in declarations if name is not None and iri}

    def _imports(self, node: str) -> list[str]:
        return self._shapes.nodes(node, OWL.imports) + self._model_imports.nodes(node, OWL.imports)

    @cached_property
    def _model_imports(self) -> Graph:
        """An ontology that only imports others says nothing of shapes, so is not among them."""
        return Graph(triple for triple in self._catalog.triples() if triple[1] == OWL.imports)

    def _call(self, function: str, graph: LazyGraph, *arguments: Any) -> Any:
        """An sh:SPARQLFunction gives its ASK's answer, or the first value of its SELECT."""
        parameters = self._functions[function]
        if not sum(not p.is_optional for p in parameters) <= len(arguments) <= len(parameters):
            raise BadValueError(f"{local_name(function)} does not take these arguments.")
        bindings = {p.name: _term(a) for p, a in zip(parameters, arguments, strict=False)}
        rows = self.rows(function, graph, bindings)
        if self.tree(function).form == "ASK":
            return ox.Literal(bool(rows))
        value = next((value for row in rows for value in row.values()), None)
        return None if value is None else _engine_term(value)


def _refused_in(query: Query) -> Iterator[str]:
    """A shape sees one graph, and never the network."""
    if query.sources:
        yield "FROM"
    yield from (block.keyword for block in parts_of(query, Block) if block.keyword in _REFUSED)
    if Variable("shapesGraph") in parts_of(query, Variable):
        yield "$shapesGraph"
    if Variable("PATH") in parts_of(query, Variable):
        yield "$PATH, except as a predicate in a property shape"


def _nothing(*_: object) -> None:
    return None


def _rows(answer: Answer) -> list[Row]:
    if not isinstance(answer, ox.QuerySolutions):
        return [{}] if answer else []
    names = [variable.value for variable in answer.variables]
    return [
        {name: None if row[name] is None else _term(row[name]) for name in names} for row in answer
    ]


def _term(node: Any) -> Term:
    if isinstance(node, ox.Literal):
        return Literal(node.value, node.datatype.value, node.language)
    return node.value if isinstance(node, ox.NamedNode) else str(node)


def _engine_term(term: Term) -> Any:
    (quad,) = ox.parse(f"<a:a> <a:a> {term_text(term)} .", ox.RdfFormat.N_TRIPLES, lenient=True)
    return quad.object

"""Which data the shapes that pySHACL checks can read, starting from a focus node.

Following these steps backwards from a change finds every focus node whose result can differ.
"""

# The inside of rdflib is only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import rdflib
import rdflib.paths
from rdflib.plugins.sparql.parserutils import CompValue

from ..ontology.catalog import Catalog
from ..ontology.graph import Graph
from ..ontology.terms import is_blank
from ..ontology.vocabulary import RDF, RDFS, SH
from .parameters import custom_components
from .view import prepared_query

FOCUS = 0
ANYWHERE = 1
"""The place of the nodes that a query reads whatever its focus node is."""
ANY_PROPERTY = "*"

_Places = Mapping[object, int]
"""The place of each variable of a query that is certain to be bound."""

_ON_EACH_VALUE = (SH.node, SH.property, SH["not"], SH.qualifiedValueShape)
_LISTS_OF_SHAPES = (SH["and"], SH["or"], SH.xone)
_COMPARISONS = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
_REPEATS = (SH.zeroOrMorePath, SH.oneOrMorePath, SH.zeroOrOnePath)
_VALIDATORS = (SH.validator, SH.nodeValidator, SH.propertyValidator)
_THIS, _VALUE = rdflib.Variable("this"), rdflib.Variable("value")


class Step(NamedTuple):
    """A move along a property between two places. With no property, the node is the same."""

    source: int
    property: str | None
    inverse: bool
    target: int


class Reach:
    """A graph of steps between numbered places. It may overstate what is read, never understate.

    A place stands for a set of nodes. `sh:path (:employer :name)` gives two steps: from the focus
    node along :employer to a new place, and from there along :name to another.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.steps: list[Step] = []
        self.classes: set[str] | None = set()
        """The classes whose membership some constraint tests, or `None` if that may be any."""
        self._shapes = shapes = Graph(catalog.shape_triples)
        self._numbers = count(ANYWHERE + 1)
        self._entries: dict[str, int] = {}
        self._components = custom_components(shapes)
        for function in shapes.subjects(RDF.type, SH.SPARQLFunction):
            self._query(function, {})
        for shape in catalog.delegated_shapes:
            self._shape(shape.node, FOCUS)
            for iri in shape.objects_of:
                self._step(FOCUS, iri, inverse=True)
                self._shape(shape.node, self._step(FOCUS, iri))
            for target in shapes.nodes(shape.node, SH.target):
                for holder in target, *shapes.iris(target, RDF.type):
                    self._query(holder, {_THIS: FOCUS})

    def _step(self, source: int, iri: str | None, *, inverse: bool = False) -> int:
        self.steps.append(Step(source, iri, inverse, next(self._numbers)))
        return self.steps[-1].target

    def _join(self, source: int, target: int) -> None:
        self.steps.append(Step(source, None, False, target))

    def _reads_everything(self) -> None:
        self._step(ANYWHERE, ANY_PROPERTY)
        self.classes = None

    def _asks_about(self, iri: str) -> None:
        if self.classes is not None:
            self.classes.add(iri)

    def _shape(self, shape: str, place: int) -> None:
        """Each shape is given one place, so that a recursive shape is visited only once."""
        if shape in self._entries:
            return self._join(place, self._entries[shape])
        shapes = self._shapes
        focus = values = self._entries[shape] = self._step(place, None)
        for path in shapes.nodes(shape, SH.path):
            values = self._path(path, focus, inverse=False)
        for iri in shapes.iris(shape, SH["class"]):
            self._asks_about(iri)
            self._step(values, RDF.type)
        if shapes.flag(shape, SH.closed):
            self._step(values, ANY_PROPERTY)
        for predicate in _COMPARISONS:
            for iri in shapes.iris(shape, predicate):
                self._step(focus, iri)
        inner = [other for p in _ON_EACH_VALUE for other in shapes.nodes(shape, p)]
        inner += (
            m for p in _LISTS_OF_SHAPES for members in shapes.lists(shape, p) for m in members
        )
        if shapes.flag(shape, SH.qualifiedValueShapesDisjoint):
            siblings = (
                sibling
                for parent in shapes.subjects(SH.property, shape)
                for sibling in shapes.nodes(parent, SH.property)
            )
            inner += (other for s in siblings for other in shapes.nodes(s, SH.qualifiedValueShape))
        for other in inner:
            self._shape(other, values)
        for constraint in shapes.nodes(shape, SH.sparql):
            self._query(constraint, {_THIS: focus})
        for path in sorted(self._components.keys() & shapes.about(shape)):
            for predicate in _VALIDATORS:
                for validator in shapes.nodes(self._components[path], predicate):
                    self._query(validator, {_THIS: focus, _VALUE: values})
        if SH.expression in shapes.about(shape):
            self._reads_everything()
        return None

    def _path(self, path: str, place: int, *, inverse: bool) -> int:
        shapes = self._shapes
        if RDF.first in shapes.about(path):
            parts = [str(part) for part in shapes.members(path)]
            for part in reversed(parts) if inverse else parts:
                place = self._path(part, place, inverse=inverse)
            return place
        if not is_blank(path):
            return self._property(path, place, inverse=inverse)
        for inverted in shapes.nodes(path, SH.inversePath):
            return self._path(inverted, place, inverse=not inverse)
        end = next(self._numbers)
        for options in shapes.lists(path, SH.alternativePath):
            for option in options:
                self._join(self._path(option, place, inverse=inverse), end)
        for repeated in (node for p in _REPEATS for node in shapes.nodes(path, p)):
            self._join(place, end)
            self._join(self._path(repeated, end, inverse=inverse), end)
        return end

    def _property(self, iri: str, place: int, *, inverse: bool) -> int:
        if iri in (RDF.type, ANY_PROPERTY):
            self.classes = None
        if inverse and iri in (RDF.type, ANY_PROPERTY):
            self._step(ANYWHERE, iri)
        return self._step(place, iri, inverse=inverse)

    def _query(self, holder: str, places: _Places) -> None:
        for predicate in SH.select, SH.ask:
            if text := self._shapes.text(holder, predicate):
                try:
                    algebra = prepared_query(self._prefixes() + text).algebra
                except Exception:
                    # pySHACL reports the query's error when it runs the query.
                    return self._reads_everything()
                if "$PATH" in text or "?PATH" in text:
                    return self._reads_everything()
                self._pattern(algebra["p"], places)
        return None

    def _prefixes(self) -> str:
        text = self._shapes.text
        return "".join(
            f"PREFIX {text(node, SH.prefix)}: <{text(node, SH.namespace)}>\n"
            for node in self._shapes.subjects(SH.prefix)
        )

    def _pattern(self, part: Any, places: _Places) -> _Places:
        """Returns the places of what is bound once this part has matched."""
        if part.name == "BGP":
            return self._triples(list(part["triples"]), places)
        if part.name in ("Slice", "Group"):
            # These depend on every other match, unless $this is already bound.
            self._pattern(part["p"], places if part.name == "Group" and _THIS in places else {})
            return places
        if part.name == "ToMultiSet":
            inner = part["p"]
            if isinstance(inner, CompValue):
                self._pattern(inner, {v: place for v, place in places.items() if v == _THIS})
            return places
        after = places
        if "p" in part or "p1" in part:
            first = self._pattern(part["p"] if "p" in part else part["p1"], places)
            after = places if part.name == "Union" else first
        if "p2" in part:
            second = self._pattern(part["p2"], after)
            after = second if part.name == "Join" else after
        expressions = [value for name, value in part.items() if name not in ("p", "p1", "p2")]
        for inner in self._patterns_in(expressions):
            self._pattern(inner, after)
        return after

    def _patterns_in(self, expression: Any) -> Iterator[Any]:
        """The graph patterns of the EXISTS and NOT EXISTS in an expression."""
        if isinstance(expression, rdflib.URIRef):
            self._asks_about(str(expression))
        elif isinstance(expression, CompValue) and expression.name.endswith("EXISTS"):
            yield expression.graph
        elif isinstance(expression, dict | list | tuple):
            for inner in expression.values() if isinstance(expression, dict) else expression:
                yield from self._patterns_in(inner)

    def _triples(self, pending: list[Any], bound: _Places) -> _Places:
        places = dict(bound)
        while pending:
            triple = min(pending, key=lambda t: (t[0] not in places, t[2] not in places))
            pending.remove(triple)
            subject, predicate, value = triple
            inverse = subject not in places and value in places
            start, end = (value, subject) if inverse else (subject, value)
            if isinstance(value, rdflib.URIRef) and _is_typing(predicate):
                self._asks_about(str(value))
                self._step(places.setdefault(start, ANYWHERE), RDF.type)
                continue
            reached = self._query_path(predicate, places.get(start, ANYWHERE), inverse=inverse)
            if isinstance(end, rdflib.Variable | rdflib.BNode):
                places.setdefault(end, reached if start in places else ANYWHERE)
            if isinstance(start, rdflib.Variable | rdflib.BNode):
                places.setdefault(start, ANYWHERE)
        return places

    def _query_path(self, path: Any, place: int, *, inverse: bool) -> int:
        paths = rdflib.paths
        if place == ANYWHERE and isinstance(path, paths.Path):
            self._reads_everything()
        if isinstance(path, rdflib.URIRef):
            return self._property(str(path), place, inverse=inverse)
        if isinstance(path, paths.InvPath):
            return self._query_path(path.arg, place, inverse=not inverse)
        if isinstance(path, paths.SequencePath):
            for part in reversed(path.args) if inverse else path.args:
                place = self._query_path(part, place, inverse=inverse)
            return place
        end = next(self._numbers)
        if isinstance(path, paths.MulPath):
            self._join(place, end)
            self._join(self._query_path(path.path, end, inverse=inverse), end)
        elif isinstance(path, paths.AlternativePath):
            for option in path.args:
                self._join(self._query_path(option, place, inverse=inverse), end)
        else:
            self._join(self._property(ANY_PROPERTY, place, inverse=inverse), end)
            if isinstance(path, paths.NegatedPath):
                self._join(self._property(ANY_PROPERTY, place, inverse=not inverse), end)
        return end


def _is_typing(predicate: Any) -> bool:
    """`a`, or `a/rdfs:subClassOf*`."""
    if isinstance(predicate, rdflib.paths.SequencePath):
        first, *rest = predicate.args
        is_upwards = all(str(getattr(step, "path", step)) == RDFS.subClassOf for step in rest)
        return str(first) == RDF.type and is_upwards
    return str(predicate) == RDF.type

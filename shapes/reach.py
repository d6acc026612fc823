"""Which data the shapes that pySHACL checks can read, starting from a focus node.

Following these steps backwards from a change finds every focus node whose result can differ.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from ..ontology.catalog import Catalog
from ..ontology.errors import BadValueError
from ..ontology.graph import Graph
from ..ontology.sparql.syntax import (
    Path,
    Query,
    TriplePattern,
    Variable,
    in_scope,
    parts_of,
    properties_of,
)
from ..ontology.terms import is_blank
from ..ontology.vocabulary import RDF, RDFS, SH
from .lookups import Given, Lookup, Matched, Source, lookups_of
from .parameters import VALIDATORS, custom_components
from .paths import path_of
from .queries import ShapeQueries

FOCUS = 0
ANYWHERE = 1
"""The place of the nodes that a query reads whatever its focus node is."""
ANY_PROPERTY = "*"

_ON_EACH_VALUE = (SH.node, SH.property, SH["not"], SH.qualifiedValueShape)
_LISTS_OF_SHAPES = (SH["and"], SH["or"], SH.xone)
_COMPARISONS = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)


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
        self._queries = ShapeQueries(catalog, shapes)
        self._components = custom_components(shapes)
        for function in shapes.subjects(RDF.type, SH.SPARQLFunction):
            self._query(function, None, {})
        for shape in catalog.delegated_shapes:
            self._shape(shape.node, FOCUS)
            for iri in shape.objects_of:
                self._step(FOCUS, iri, inverse=True)
                self._shape(shape.node, self._step(FOCUS, iri))
            for target in shapes.nodes(shape.node, SH.target):
                self._target(target)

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
            with suppress(BadValueError):  # It is reported when the shape is run.
                values = self._path(path_of(shapes, path), focus, inverse=False)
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
            self._query(constraint, shape, {"this": focus})
        for path in sorted(self._components.keys() & shapes.about(shape)):
            for predicate in VALIDATORS:
                for validator in shapes.nodes(self._components[path], predicate):
                    value = {"value": values} if SH.ask in shapes.about(validator) else {}
                    self._query(validator, shape, {"this": focus, **value})
        if SH.expression in shapes.about(shape):
            self._reads_everything()
        return None

    def _path(self, path: str | Path, place: int, *, inverse: bool) -> int:
        if isinstance(path, str):
            return self._property(path, place, inverse=inverse)
        if path.operator == "^":
            return self._path(path.steps[0], place, inverse=not inverse)
        if path.operator == "/":
            for step in reversed(path.steps) if inverse else path.steps:
                place = self._path(step, place, inverse=inverse)
            return place
        end = next(self._numbers)
        if path.operator == "|":
            for option in path.steps:
                self._join(self._path(option, place, inverse=inverse), end)
        elif path.operator == "!":
            for way in False, True:
                self._join(self._property(ANY_PROPERTY, place, inverse=way), end)
        else:
            self._join(place, end)
            self._join(self._path(path.steps[0], end, inverse=inverse), end)
        return end

    def _property(self, iri: str, place: int, *, inverse: bool) -> int:
        if iri in (RDF.type, ANY_PROPERTY):
            self.classes = None
        if inverse and iri in (RDF.type, ANY_PROPERTY):
            self._step(ANYWHERE, iri)
        return self._step(place, iri, inverse=inverse)

    def _target(self, target: str) -> None:
        try:
            holder = self._queries.holder_of_target(target)
            query = self._queries.tree(holder)
        except BadValueError:
            return self._reads_everything()
        # Under a LIMIT, or in a total over many nodes, one node's fate depends on all the others.
        is_each_apart = all(
            not part.cuts and Variable("this") in in_scope(part) for part in parts_of(query, Query)
        )
        return self._query(holder, None, {"this": FOCUS} if is_each_apart else {})

    def _query(self, holder: str, shape: str | None, given: Mapping[str, int]) -> None:
        try:
            query = self._queries.tree(holder, shape)
        except BadValueError:
            return self._reads_everything()  # It is reported when the shape is run.
        places: dict[Source | None, int] = {Given(Variable(n)): p for n, p in given.items()}
        for lookup in lookups_of(query, given):
            start = places.get(lookup.start, ANYWHERE)
            end = self._lookup(lookup, start)
            places[Matched(lookup, not lookup.inverse)] = start
            places[Matched(lookup, lookup.inverse)] = ANYWHERE if start == ANYWHERE else end
        return None

    def _lookup(self, lookup: Lookup, start: int) -> int:
        predicate = lookup.triple.predicate
        if iri := _class_tested_by(lookup.triple):
            self._asks_about(iri)
            return self._step(ANYWHERE if lookup.inverse else start, RDF.type)
        if start == ANYWHERE and isinstance(predicate, Path):
            self._reads_everything()
        path = ANY_PROPERTY if isinstance(predicate, Variable) else predicate
        return self._path(path, start, inverse=lookup.inverse and start != ANYWHERE)


def _class_tested_by(triple: TriplePattern) -> str | None:
    """The class, if the triple is `?x a :Class` or `?x a/rdfs:subClassOf* :Class`."""
    first = path = triple.predicate
    if isinstance(path, Path) and path.operator == "/":
        upwards = Path("/", path.steps[1:])
        is_plain = all(part.operator in "/*+?" for part in parts_of(upwards, Path))
        if is_plain and set(properties_of(upwards)) == {RDFS.subClassOf}:
            first = path.steps[0]
    value = triple.value
    return value if first == RDF.type and isinstance(value, str) and not is_blank(value) else None

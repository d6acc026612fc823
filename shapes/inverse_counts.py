"""Shapes that only count the links to a node.

Over an element's life, pySHACL would count again whenever a link starts or ends. So these shapes
are taken out of what pySHACL runs, and are counted in one sweep.
"""

from dataclasses import replace
from typing import NamedTuple

from ..ontology.catalog import Catalog
from ..ontology.constraints import Severity
from ..ontology.graph import Graph
from ..ontology.vocabulary import RDF, SH
from .splitting import severity_of

_ALL_IT_MAY_SAY = {RDF.type, SH.path, SH.severity, SH.message, SH.minCount, SH.maxCount}


class InverseCount(NamedTuple):
    shape: str
    classes: tuple[str, ...]
    property: str
    min_count: int
    max_count: int | None
    severity: Severity
    message: str | None


def split_inverse_counts(catalog: Catalog) -> tuple[list[InverseCount], Catalog]:
    """The inverse counts of the shapes that target classes, and the catalog without them."""
    shapes = Graph(catalog.shape_triples)
    counts: list[InverseCount] = []
    taken: set[tuple[str, str, str]] = set()
    for shape in catalog.delegated_shapes:
        if shape.classes and SH.path not in shapes.about(shape.node):
            for member in shapes.nodes(shape.node, SH.property):
                if count := _inverse_count(shapes, member, shape.classes):
                    counts.append(count)
                    taken.add((shape.node, SH.property, member))
    if not counts:
        return counts, catalog
    rest = Graph(triple for triple in catalog.shape_triples if triple not in taken)
    is_left = (
        shape
        for shape in catalog.delegated_shapes
        if not (shape.classes and rest.about(shape.node).keys() <= _ALL_IT_MAY_SAY - {SH.path})
    )
    return counts, replace(catalog, shape_triples=tuple(rest), delegated_shapes=tuple(is_left))


def _inverse_count(shapes: Graph, shape: str, classes: tuple[str, ...]) -> InverseCount | None:
    inverted = [
        p for path in shapes.nodes(shape, SH.path) for p in shapes.iris(path, SH.inversePath)
    ]
    least, most = (shapes.text(shape, bound) for bound in (SH.minCount, SH.maxCount))
    is_plain = shapes.about(shape).keys() <= _ALL_IT_MAY_SAY and inverted not in ([], [RDF.type])
    if not is_plain or not all(bound.isdecimal() for bound in (least, most) if bound is not None):
        return None
    return InverseCount(
        shape,
        classes,
        inverted[0],
        int(least or 0),
        None if most is None else int(most),
        severity_of(shapes, shape),
        shapes.text(shape, SH.message),
    )

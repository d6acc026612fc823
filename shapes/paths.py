"""SHACL's property paths, read as SPARQL's and written back."""

from collections.abc import Iterator

from ..ontology.errors import BadValueError
from ..ontology.graph import Graph
from ..ontology.sparql.syntax import Path
from ..ontology.terms import Triple, is_blank
from ..ontology.vocabulary import RDF, SH

_OPERATORS = {
    SH.inversePath: "^",
    SH.zeroOrMorePath: "*",
    SH.oneOrMorePath: "+",
    SH.zeroOrOnePath: "?",
}
_PREDICATES = {operator: predicate for predicate, operator in _OPERATORS.items()}


def path_of(shapes: Graph, node: str) -> str | Path:
    if not is_blank(node):
        return node
    if RDF.first in shapes.about(node):
        return Path("/", tuple(path_of(shapes, str(step)) for step in shapes.members(node)))
    for options in shapes.lists(node, SH.alternativePath):
        return Path("|", tuple(path_of(shapes, option) for option in options))
    for predicate, operator in _OPERATORS.items():
        for step in shapes.nodes(node, predicate):
            return Path(operator, (path_of(shapes, step),))
    raise BadValueError("its sh:path is no property path.")


def with_plain_inverses(path: str | Path, *, inverse: bool = False) -> str | Path:
    """The same path, or its inverse, in which only properties are inverted: ^(a/b) is ^b/^a."""
    if isinstance(path, str):
        return Path("^", (path,)) if inverse else path
    if path.operator == "^":
        return with_plain_inverses(path.steps[0], inverse=not inverse)
    steps = tuple(with_plain_inverses(step, inverse=inverse) for step in path.steps)
    return Path(path.operator, steps[::-1] if inverse else steps)


def path_triples(node: str, path: Path) -> Iterator[Triple]:
    """The triples that make the blank node this path. Those within it get labels after its own."""
    steps: list[str] = []
    for number, step in enumerate(path.steps):
        steps.append(step if isinstance(step, str) else f"{node}s{number}")
        if isinstance(step, Path):
            yield from path_triples(steps[-1], step)
    if path.operator in _PREDICATES:
        yield node, _PREDICATES[path.operator], steps[0]
        return
    cells = [f"{node}c{number}" for number in range(len(steps))]
    if path.operator == "/":
        cells[:1] = [node]
    else:
        yield node, SH.alternativePath, cells[0] if cells else RDF.nil
    for cell, step, rest in zip(cells, steps, [*cells[1:], RDF.nil], strict=False):
        yield from ((cell, RDF.first, step), (cell, RDF.rest, rest))

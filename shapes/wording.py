"""What a shape that pySHACL checks asks for, in the words of the compiled constraints."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from ..ontology.constraints import PropertyShape
from ..ontology.graph import Graph
from ..ontology.names import local_name
from ..ontology.terms import Literal, Node, Term, is_blank
from ..ontology.vocabulary import RDF, SH
from .parameters import parameters
from .value_tests import class_requirement, shown, shown_all, value_tests

_COMPARISONS = {
    SH.equals: "be a value of both this and",
    SH.disjoint: "not also be a value of",
    SH.lessThan: "be less than",
    SH.lessThanOrEquals: "be at most",
}
_COUNTS = {
    SH.minCount: "at least",
    SH.maxCount: "at most",
    SH.qualifiedMinCount: "at least",
    SH.qualifiedMaxCount: "at most",
}
_REPEATS = {SH.zeroOrMorePath: "*", SH.oneOrMorePath: "+", SH.zeroOrOnePath: "?"}
_ALL_VALUES = (*_COUNTS, SH.hasValue, SH.uniqueLang)


def shown_term(term: Term) -> str:
    return shown(Node((), {}) if is_blank(term) else term)


class Wording:
    """`name_of` gives the name of a property, as records write it."""

    def __init__(self, shapes: Graph, name_of: Callable[[str], str]) -> None:
        self._shapes = shapes
        self._name_of = name_of

    def path(self, node: str) -> str:
        """In SPARQL's notation, but for the inverse, which is said in words."""
        shapes = self._shapes
        if RDF.first in shapes.about(node):
            return "/".join(self.path(str(step)) for step in shapes.members(node))
        for inverted in shapes.nodes(node, SH.inversePath):
            return f"inverse of {self.path(inverted)}"
        for options in shapes.lists(node, SH.alternativePath):
            return f"({'|'.join(map(self.path, options))})"
        for predicate, sign in _REPEATS.items():
            for repeated in shapes.nodes(node, predicate):
                step = self.path(repeated)
                return f"({step}){sign}" if is_blank(repeated) else step + sign
        return self._name_of(node)

    def requirement(self, shape: str, predicate: str) -> str:
        """What follows "must", for one kind of constraint of the shape. Empty if there is none."""
        values = sorted(self._shapes.about(shape).get(predicate, ()), key=repr)
        return " and ".join(text for v in values for text in self._asked(shape, predicate, v))

    def _whole(self, shape: str) -> str:
        """A shape with a name goes by it, which also keeps this from going round in circles."""
        if not is_blank(shape):
            return f"conform to {local_name(shape)}"
        asked = {p: self.requirement(shape, p) for p in sorted(self._shapes.about(shape))}
        paths = self._shapes.nodes(shape, SH.path)
        if not paths:
            return " and ".join(filter(None, asked.values())) or "conform to its shape"
        name = f'"{self.path(paths[0])}"'
        parts = [f"{text} for {name}" for p, text in asked.items() if text and p in _ALL_VALUES]
        if of_each := [text for p, text in asked.items() if text and p not in _ALL_VALUES]:
            parts.append(f"have only values for {name} that would {' and '.join(of_each)}")
        return " and ".join(parts) or "conform to its shape"

    def _asked(self, shape: str, predicate: str, value: Term) -> Iterator[str]:
        shapes = self._shapes
        with suppress(ValueError):
            simple = PropertyShape(path="", **parameters(shapes, shape, predicate, value))
            yield from (test.requirement for test in value_tests(simple))
        if predicate == SH.hasValue:
            yield f"{'have' if SH.path in shapes.about(shape) else 'be'} {shown_term(value)}"
        elif isinstance(value, str):
            yield from self._asked_by_node(predicate, value)
        elif predicate in (SH.minCount, SH.maxCount):
            yield f"have {_amount(predicate, value)}"
        elif predicate in _COUNTS:
            each = " and ".join(map(self._whole, shapes.nodes(shape, SH.qualifiedValueShape)))
            yield f"have {_amount(predicate, value)} that would {each}"
        elif predicate == SH.uniqueLang and shapes.flag(shape, predicate):
            yield "have at most one value in each language"
        elif predicate == SH.closed and shapes.flag(shape, predicate):
            yield "have no property that its shape does not list"

    def _asked_by_node(self, predicate: str, node: str) -> Iterator[str]:
        if predicate == SH["class"]:
            yield class_requirement(node)
        elif predicate in _COMPARISONS:
            yield f'{_COMPARISONS[predicate]} "{self._name_of(node)}"'
        elif predicate == SH.languageIn:
            yield f"be in one of the languages {shown_all(self._shapes.members(node))}"
        elif predicate in (SH.node, SH.property):
            yield self._whole(node)
        elif predicate == SH["not"]:
            yield f"not {self._whole(node)}"
        elif predicate in (SH["and"], SH["or"], SH.xone):
            parts = [self._whole(str(member)) for member in self._shapes.members(node)]
            if predicate == SH.xone:
                yield f"do exactly one of these: {'; '.join(parts)}"
            else:
                yield f", {local_name(predicate)} ".join(parts)


def _amount(predicate: str, count: Literal) -> str:
    noun = "one value" if count.lexical == "1" else f"{count.lexical} values"
    return f"{_COUNTS[predicate]} {noun}"

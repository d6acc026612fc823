"""pySHACL's results as violations, worded like those of the compiled constraints."""

# pySHACL and the inside of rdflib are only partly typed.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import rdflib

from ..ontology.catalog import Catalog
from ..ontology.constraints import DelegatedShape, PropertyShape, Severity
from ..ontology.graph import Graph
from ..ontology.layout import Layout
from ..ontology.names import local_name, snake_case
from ..ontology.terms import Literal, Node, Term, is_blank
from ..ontology.vocabulary import RDF, SH
from .compiled import ShapeViolation, count_complaint, with_message
from .parameters import parameters
from .splitting import severity_of
from .value_tests import class_requirement, shown, shown_all, value_tests
from .view import from_rdflib, to_rdflib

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


def shape_name(shape: DelegatedShape) -> str:
    if not is_blank(shape.name):
        return local_name(shape.name)
    return f"the shape of {local_name(shape.classes[0])}" if shape.classes else "a shape"


class Results:
    """`shapes` is the Catalog's shapes graph, and `running` is the copy that pySHACL runs."""

    def __init__(self, catalog: Catalog, shapes: Graph, running: Any) -> None:
        self._catalog = catalog
        self._shapes = shapes
        self._running = running

    def violation(
        self, shape: DelegatedShape, result: Any, view: rdflib.Graph, iri: str, node: Node
    ) -> ShapeViolation:
        """`iri` and `node` are the element that was being checked."""
        _, report, triples = result
        said = Graph()
        for subject, predicate, value in triples:
            # A term from the data or the shapes comes paired with its graph.
            term = value[1] if type(value) is tuple else value
            said.add(str(from_rdflib(subject)), str(predicate), from_rdflib(term))
        found = _Result(said, str(from_rdflib(report)))
        if found.focus == iri:
            types = node.types
        else:
            classes = view.objects(to_rdflib(found.focus), to_rdflib(RDF.type))
            types = tuple(sorted(map(str, classes)))
        layout = self._catalog.layout(*types)
        owner = layout.name if types else shown_term(found.focus)
        message = self._sentence(found, shape, layout, owner, view)
        path = None if found.path is None or is_blank(found.path) else found.path
        is_count = found.component in ("MinCount", "MaxCount")
        excess = abs(self._count(found, view) - self._bound(found)) if is_count else 0
        return ShapeViolation(
            found.severity, found.component, path, message, found.focus, found.source, excess
        )

    def _sentence(
        self,
        result: "_Result",
        shape: DelegatedShape,
        layout: Layout,
        owner: str,
        view: rdflib.Graph,
    ) -> str:
        def name_of(iri: str) -> str:
            return layout.name_of(iri) if iri in layout.by_iri else snake_case(local_name(iri))

        wording = ShapeWording(self._shapes, name_of)
        name = result.path and wording.path(result.path)
        subject = f'{owner} "{name}"' if name else owner
        if result.component == "Closed":
            problem = f'{owner} is closed, and has no "{name}". Remove it.'
        elif result.component in ("MinCount", "MaxCount"):
            problem = self._miscount(result, owner, str(name), view)
        elif not (requirement := wording.requirement(result.source, result.parameter)):
            # For a query or a custom component, only its own message can explain it.
            if result.message:
                return f"{subject} breaks {shape_name(shape)}: {result.message}"
            culprit = f", with {shown_term(result.value)}" if name and result.value else ""
            return f"{subject} breaks {shape_name(shape)}{culprit}."
        elif name and result.value is not None:
            problem = f"{subject}: {shown_term(result.value)} must {requirement}."
        else:
            problem = f"{subject}{':' if name else ''} must {requirement}."
        if self._shapes.iris(result.source, SH.node) and (details := result.details()):
            # The name of a shape does not say what it asks for.
            reason = self._sentence(details[0], shape, self._catalog.layout(), "The value", view)
            problem = f"{problem} {reason}"
        return with_message(problem, self._shapes.text(result.source, SH.message))

    def _miscount(self, result: "_Result", owner: str, name: str, view: rdflib.Graph) -> str:
        count, bound = self._count(result, view), self._bound(result)
        least, most = (bound, None) if result.component == "MinCount" else (0, bound)
        return count_complaint(owner, name, count, least, most) or ""

    def _count(self, result: "_Result", view: rdflib.Graph) -> int:
        focus = to_rdflib(result.focus)
        source = self._running.lookup_shape_from_node(to_rdflib(result.source))
        return len(source.value_nodes(view, [focus])[focus])

    def _bound(self, result: "_Result") -> int:
        return int(self._shapes.text(result.source, result.parameter) or 0)


class _Result:
    """One sh:ValidationResult."""

    def __init__(self, said: Graph, node: str) -> None:
        def one(predicate: str) -> Term | None:
            return min(said.about(node).get(predicate, ()), key=repr, default=None)

        self._said = said
        self._node = node
        (self.focus,) = said.about(node)[SH.focusNode]
        self.value = one(SH.value)
        self.path = next(iter(said.nodes(node, SH.resultPath)), None)
        self.source = str(one(SH.sourceShape))
        self.severity: Severity = severity_of(said, node, SH.resultSeverity)
        self.message = " ".join((said.text(node, SH.resultMessage) or "").split())
        component = str(one(SH.sourceConstraintComponent))
        self.component = local_name(component).removesuffix("ConstraintComponent")
        is_core = component in SH
        self.parameter = SH[self.component[0].lower() + self.component[1:]] if is_core else ""

    def details(self) -> "list[_Result]":
        """Why a value does not conform to the shape of an sh:node."""
        found = [_Result(self._said, node) for node in self._said.nodes(self._node, SH.detail)]
        return sorted(
            found, key=lambda detail: (detail.source, detail.component, repr(detail.value))
        )


def shown_term(term: Term) -> str:
    return shown(Node((), {}) if is_blank(term) else term)


class ShapeWording:
    """Puts constraints into words. `name_of` gives a property's name as records write it."""

    def __init__(self, shapes: Graph, name_of: Callable[[str], str]) -> None:
        self._shapes = shapes
        self._name_of = name_of

    def path(self, node: str) -> str:
        """A property path in SPARQL's notation, except that an inverse is spelt out in words."""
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
        """All that a shape requires. A named shape is only named, which also stops recursion."""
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

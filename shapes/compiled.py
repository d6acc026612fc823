"""The common SHACL Core constraints as plain functions, made once for each layout."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from ..ontology.constraints import PropertyShape, Severity
from ..ontology.layout import Layout
from ..ontology.literals import magnitude
from ..ontology.names import local_name, quoted
from ..ontology.taxonomy import Taxonomy
from ..ontology.terms import Literal, Node, OrderedList, Term, Value
from ..ontology.vocabulary import GUFO, RDF, SH

_BLANK = (Node, OrderedList)
NODE_KINDS: dict[str, tuple[type, ...]] = {
    SH.IRI: (str,),
    SH.Literal: (Literal,),
    SH.BlankNode: _BLANK,
    SH.BlankNodeOrIRI: (*_BLANK, str),
    SH.BlankNodeOrLiteral: (*_BLANK, Literal),
    SH.IRIOrLiteral: (str, Literal),
}
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "q": re.NOFLAG}


class Violation(NamedTuple):
    severity: Severity
    component: str
    """SHACL's name for the constraint, such as `MinCount`."""
    path: str | None
    message: str
    focus: Term | None = None
    """What pySHACL was judging, which may be a value or a neighbour of the element."""


@dataclass(frozen=True, slots=True)
class _Test:
    component: str
    passes: Callable[[Value], object]
    complaint: str


def regex(pattern: str, flags: str) -> re.Pattern[str]:
    if unknown := set(flags) - _FLAGS.keys():
        raise ValueError(f"{quoted(min(unknown))} is not a flag. Choose from {', '.join(_FLAGS)}.")
    combined = sum({_FLAGS[flag] for flag in flags})
    return re.compile(re.escape(pattern) if "q" in flags else pattern, combined)


def count_complaint(owner: str, name: str, count: int, least: int, most: int | None) -> str | None:
    if count < least:
        wanted = "a value" if least == 1 else f"at least {least} values"
        return f'{owner} needs {wanted} for "{name}", and has {count or "none"}.'
    if most is not None and count > most:
        allowed = {0: "no value", 1: "one value"}.get(most, f"at most {most} values")
        return f'{owner} takes {allowed} for "{name}", and has {count}.'
    return None


class CompiledValidator:
    """Holds descriptions of one layout, whose literals are canonical, to its compiled shapes."""

    def __init__(self, layout: Layout, taxonomy: Taxonomy) -> None:
        self._layout = layout
        self._taxonomy = taxonomy
        self._closed = [shape for shape in layout.shapes if shape.closed_to is not None]
        self._properties = [
            (shape, shape.min_count or 0, shape.max_count, list(self._tests(shape)))
            for shape in (
                *_ontology_bounds(layout),
                *(p for s in layout.shapes for p in s.properties),
            )
        ]

    def check(self, node: Node) -> list[Violation]:
        """All that can be told from the description alone. `check_link` tells the rest."""
        found: list[Violation] = []
        for shape, least, most, tests in self._properties:
            values = node.values.get(shape.path, ())
            if len(values) < least:
                found.append(self._miscounted(shape, "MinCount", len(values), least, None))
            if most is not None and len(values) > most:
                found.append(self._miscounted(shape, "MaxCount", len(values), 0, most))
            for test in tests:
                for value in values:
                    if not test.passes(value):
                        complaint = f"{_shown(value)} {test.complaint}"
                        found.append(self._violation(shape, test.component, complaint))
            for required in shape.has_values:
                if required not in values:
                    found.append(self._violation(shape, "HasValue", f"must be {_shown(required)}"))
        if self._closed:
            found += self._unexpected(node)
        return found

    def check_link(self, path: str, target: str, is_in: Callable[[str], bool]) -> list[Violation]:
        """The `sh:class` constraints on a link; `is_in` says whether its target is in a class."""
        return [
            self._violation(shape, "Class", f"{quoted(target, 200)} {_not_in(iri)}")
            for shape, *_ in self._properties
            if shape.path == path
            for iri in shape.classes
            if not is_in(iri)
        ]

    def _unexpected(self, node: Node) -> Iterator[Violation]:
        paths = [RDF.type] * bool(node.types) + list(node.values)
        for shape in self._closed:
            for path in paths:
                is_implied = path == GUFO.mediates and self._layout.kind == "relator"
                if path not in (shape.closed_to or ()) and not is_implied:
                    mend = "List it in sh:ignoredProperties." if path == RDF.type else "Remove it."
                    name = self._layout.name_of(path)
                    problem = f'{self._layout.name} is closed, and has no "{name}". {mend}'
                    yield Violation(shape.severity, "Closed", path, _with(problem, shape.message))

    def _miscounted(
        self, shape: PropertyShape, component: str, count: int, least: int, most: int | None
    ) -> Violation:
        problem = count_complaint(
            self._layout.name, self._layout.name_of(shape.path), count, least, most
        )
        return Violation(shape.severity, component, shape.path, _with(problem or "", shape.message))

    def _violation(self, shape: PropertyShape, component: str, complaint: str) -> Violation:
        problem = f'{self._layout.name} "{self._layout.name_of(shape.path)}": {complaint}.'
        return Violation(shape.severity, component, shape.path, _with(problem, shape.message))

    def _tests(self, shape: PropertyShape) -> Iterator[_Test]:
        if datatype := shape.datatype:
            yield _Test(
                "Datatype",
                lambda value: type(value) is Literal and value.datatype == datatype,
                f"must have the datatype {local_name(datatype)}",
            )
        if shape.node_kind:
            kinds = NODE_KINDS[shape.node_kind]
            complaint = f"must be of the kind sh:{local_name(shape.node_kind)}"
            yield _Test("NodeKind", lambda value: isinstance(value, kinds), complaint)
        if shape.one_of is not None:
            allowed = frozenset(shape.one_of)
            listed = ", ".join(map(_shown, shape.one_of[:12])) + ", ..." * (len(allowed) > 12)
            yield _Test(
                "In",
                lambda value: not isinstance(value, _BLANK) and value in allowed,
                f"must be one of {listed}",
            )
        for iri in shape.classes:
            yield _Test("Class", self._could_be_in(iri), _not_in(iri))
        yield from _text_tests(shape)
        field = self._layout.by_iri.get(shape.path)
        yield from _range_tests(shape, bool(field and field.datatype))

    def _could_be_in(self, iri: str) -> Callable[[Value], bool]:
        ancestry = self._taxonomy.ancestry_of_all
        return lambda value: (
            isinstance(value, str) or (isinstance(value, Node) and iri in ancestry(value.types))
        )


def _ontology_bounds(layout: Layout) -> Iterator[PropertyShape]:
    """The maximums that the ontology sets and no shape repeats."""
    for field in layout.fields.values():
        repeated = (
            s.max_count == field.max_count and s.severity == "violation" for s in field.shapes
        )
        if field.max_count is not None and not any(repeated):
            yield PropertyShape(path=field.property.iri, max_count=field.max_count)


def _text_tests(shape: PropertyShape) -> Iterator[_Test]:
    def on_text(passes: Callable[[str], object]) -> Callable[[Value], object]:
        return lambda value: (
            passes(value.lexical)
            if type(value) is Literal
            else isinstance(value, str) and passes(value)
        )

    if shape.pattern is not None:
        search = regex(shape.pattern, shape.flags).search
        yield _Test("Pattern", on_text(search), f"must match the pattern {shape.pattern}")
    if (least := shape.min_length) is not None:
        complaint = f"must have at least {least} characters"
        yield _Test("MinLength", on_text(lambda text: len(text) >= least), complaint)
    if (most := shape.max_length) is not None:
        complaint = f"must have at most {most} characters"
        yield _Test("MaxLength", on_text(lambda text: len(text) <= most), complaint)


def _range_tests(shape: PropertyShape, has_datatype: bool) -> Iterator[_Test]:
    for component, bound, holds, wording in (
        ("MinInclusive", shape.min_inclusive, operator.ge, "at least"),
        ("MinExclusive", shape.min_exclusive, operator.gt, "more than"),
        ("MaxInclusive", shape.max_inclusive, operator.le, "at most"),
        ("MaxExclusive", shape.max_exclusive, operator.lt, "less than"),
    ):
        if bound is not None:
            # With no datatype to convert it to, a value may be on another scale altogether.
            scale = "" if has_datatype else f", and an xsd:{local_name(bound.datatype)} or its like"
            complaint = f"must be {wording} {bound.lexical}{scale}"
            yield _Test(component, _compared(bound, holds), complaint)


def _compared(bound: Literal, holds: Callable[[Any, Any], bool]) -> Callable[[Value], bool]:
    scale, limit = magnitude(bound) or (None, None)

    def passes(value: Value) -> bool:
        found = magnitude(value) if type(value) is Literal else None
        if found is None or found[0] != scale:
            return False
        size = found[1]
        if type(size) is not type(limit) and isinstance(size, float | Decimal):
            # XPath compares a decimal with a double as doubles.
            return holds(float(size), float(bound.lexical))
        return holds(size, limit)

    return passes


def _not_in(iri: str) -> str:
    return f"must be a pinned {local_name(iri)}"


def _with(problem: str, modelers_message: str | None) -> str:
    return f"{problem} {modelers_message}" if modelers_message else problem


def _shown(value: Value) -> str:
    if isinstance(value, Literal):
        return quoted(value.lexical)
    return quoted(value, 200) if isinstance(value, str) else "a nested value"

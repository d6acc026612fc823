"""The common SHACL Core constraints as plain functions, made once for each layout."""

import operator
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from ..ontology.constraints import PropertyShape, Severity
from ..ontology.forms import form_of, has_form
from ..ontology.layout import Layout
from ..ontology.literals import FORMED_TEXTS
from ..ontology.names import quoted
from ..ontology.taxonomy import Taxonomy
from ..ontology.terms import Literal, Node, Term, Value
from ..ontology.vocabulary import GUFO, RDF
from .value_tests import ValueTest, class_requirement, shown, value_tests


class ShapeViolation(NamedTuple):
    severity: Severity
    component: str
    """SHACL's name for the constraint, such as `MinCount`."""
    path: str | None
    message: str
    focus: Term | None = None
    """pySHACL's focus node, which may be a value or a neighbour of the element."""
    source: str | None = None
    """The shape that pySHACL was running."""
    excess: int = 0
    """For a count that pySHACL checked, how many values are missing or surplus."""


def count_complaint(owner: str, name: str, count: int, least: int, most: int | None) -> str | None:
    if count < least:
        wanted = "a value" if least == 1 else f"at least {least} values"
        return f'{owner} needs {wanted} for "{name}", and has {count or "none"}.'
    if most is not None and count > most:
        allowed = {0: "no value", 1: "one value"}.get(most, f"at most {most} values")
        return f'{owner} takes {allowed} for "{name}", and has {count}.'
    return None


class CompiledValidator:
    """Validates nodes of one layout against its compiled shapes. Literals must be canonical."""

    def __init__(self, layout: Layout, taxonomy: Taxonomy, *, only_shapes: bool = False) -> None:
        """With `only_shapes`, the ontology's own constraints on the fields are not checked."""
        self._layout = layout
        self._taxonomy = taxonomy
        self._closed = [shape for shape in layout.shapes if shape.closed_to is not None]
        self._properties = [
            (shape, shape.min_count or 0, shape.max_count, list(self._tests(shape)))
            for shape in (
                *(() if only_shapes else _ontology_bounds(layout)),
                *(p for s in layout.shapes for p in s.properties),
            )
        ]
        if not only_shapes:
            self._properties += [(s, 0, None, [test]) for s, test in _lexical_tests(layout)]

    def check(self, node: Node) -> list[ShapeViolation]:
        """The violations that the node alone shows. `check_link` checks its links' targets."""
        found: list[ShapeViolation] = []
        for shape, least, most, tests in self._properties:
            values = node.values.get(shape.path, ())
            if len(values) < least:
                found.append(self._miscounted(shape, "MinCount", len(values), least, None))
            if most is not None and len(values) > most:
                found.append(self._miscounted(shape, "MaxCount", len(values), 0, most))
            for test in tests:
                for value in values:
                    if not test.passes(value):
                        complaint = f"{shown(value)} must {test.requirement}"
                        found.append(self._violation(shape, test.component, complaint))
            for required in shape.has_values:
                if required not in values:
                    found.append(self._violation(shape, "HasValue", f"must be {shown(required)}"))
        if self._closed:
            found += self._unexpected(node)
        return found

    def tests_on(self, paths: Collection[str]) -> list[Callable[[Value], object]]:
        """The tests that `check` applies to each value of these properties, apart from counts."""
        found: list[Callable[[Value], object]] = []
        for shape, _, _, tests in self._properties:
            if shape.path in paths:
                found += (test.passes for test in tests)
                found += (partial(operator.eq, required) for required in shape.has_values)
        return found

    def check_link(
        self, path: str, target: str, is_in: Callable[[str], bool]
    ) -> list[ShapeViolation]:
        """The `sh:class` constraints on a link; `is_in` says whether its target is in a class."""
        return [
            self._violation(shape, "Class", f"{quoted(target, 200)} must {class_requirement(iri)}")
            for shape, *_ in self._properties
            if shape.path == path
            for iri in shape.classes
            if not is_in(iri)
        ]

    def classes_wanted(self, path: str) -> set[str]:
        return {
            iri for shape, *_ in self._properties if shape.path == path for iri in shape.classes
        }

    def _unexpected(self, node: Node) -> Iterator[ShapeViolation]:
        paths = [RDF.type, *node.values] if node.types else node.values
        for shape in self._closed:
            for path in paths:
                is_implied = path == GUFO.mediates and self._layout.kind == "relator"
                if path not in (shape.closed_to or ()) and not is_implied:
                    mend = "List it in sh:ignoredProperties." if path == RDF.type else "Remove it."
                    name = self._layout.name_of(path)
                    problem = f'{self._layout.name} is closed, and has no "{name}". {mend}'
                    yield ShapeViolation(
                        shape.severity, "Closed", path, with_message(problem, shape.message)
                    )

    def _miscounted(
        self, shape: PropertyShape, component: str, count: int, least: int, most: int | None
    ) -> ShapeViolation:
        problem = count_complaint(
            self._layout.name, self._layout.name_of(shape.path), count, least, most
        )
        return ShapeViolation(
            shape.severity, component, shape.path, with_message(problem or "", shape.message)
        )

    def _violation(self, shape: PropertyShape, component: str, complaint: str) -> ShapeViolation:
        problem = f'{self._layout.name} "{self._layout.name_of(shape.path)}": {complaint}.'
        return ShapeViolation(
            shape.severity, component, shape.path, with_message(problem, shape.message)
        )

    def _tests(self, shape: PropertyShape) -> Iterator[ValueTest]:
        field = self._layout.by_iri.get(shape.path)
        yield from value_tests(shape, has_datatype=bool(field and field.datatype))
        for iri in shape.classes:
            yield ValueTest("Class", self._could_be_in(iri), class_requirement(iri))

    def _could_be_in(self, iri: str) -> Callable[[Value], bool]:
        classes = self._taxonomy.entailed
        return lambda value: (
            isinstance(value, str) or (isinstance(value, Node) and iri in classes(value.types))
        )


def _ontology_bounds(layout: Layout) -> Iterator[PropertyShape]:
    """The maximums that the ontology sets and no shape repeats."""
    for field in layout.fields.values():
        repeated = (
            s.max_count == field.max_count and s.severity == "violation" for s in field.shapes
        )
        if field.max_count is not None and not any(repeated):
            yield PropertyShape(path=field.property.iri, max_count=field.max_count)


def with_message(problem: str, modelers_message: str | None) -> str:
    return f"{problem} {modelers_message}" if modelers_message else problem


def _lexical_tests(layout: Layout) -> Iterator[tuple[PropertyShape, ValueTest]]:
    """Text with a range such as xsd:gMonth is stored unchanged, but must still have that form."""
    for field in layout.fields.values():
        ranges = field.property.ranges
        if field.datatype is None and len(ranges) == 1 and ranges[0] in FORMED_TEXTS:
            requirement = f"be {form_of(ranges[0])}"
            test = ValueTest("Datatype", partial(_spells, ranges[0]), requirement)
            yield PropertyShape(path=field.property.iri), test


def _spells(datatype: str, value: Value) -> bool:
    return not isinstance(value, Literal) or has_form(datatype, value.lexical)

"""The constraints on a single value: the test for each, and its wording in messages."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, cast

from ..ontology.constraints import PropertyShape
from ..ontology.magnitudes import INSTANT, LOCAL_INSTANT, magnitude
from ..ontology.names import local_name, quoted
from ..ontology.patterns import regex
from ..ontology.terms import Literal, Node, OrderedList, Value
from ..ontology.vocabulary import SH

_BLANK = (Node, OrderedList)
NODE_KINDS: dict[str, tuple[type, ...]] = {
    SH.IRI: (str,),
    SH.Literal: (Literal,),
    SH.BlankNode: _BLANK,
    SH.BlankNodeOrIRI: (*_BLANK, str),
    SH.BlankNodeOrLiteral: (*_BLANK, Literal),
    SH.IRIOrLiteral: (str, Literal),
}
_MOST_LISTED = 12
_WIDEST_OFFSET = timedelta(hours=14)


@dataclass(frozen=True, slots=True)
class ValueTest:
    component: str
    """SHACL's name for the constraint, such as `Pattern`."""
    passes: Callable[[Value], object]
    requirement: str
    """What follows "must" in a message."""


def value_tests(shape: PropertyShape, *, has_datatype: bool = True) -> Iterator[ValueTest]:
    """The tests for every constraint but `sh:class`.

    Without `has_datatype`, a value may not be comparable with a bound, so the message says so.
    """
    if datatype := shape.datatype:
        yield ValueTest(
            "Datatype",
            lambda value: type(value) is Literal and value.datatype == datatype,
            f"have the datatype {local_name(datatype)}",
        )
    if shape.node_kind:
        kinds = NODE_KINDS[shape.node_kind]
        requirement = f"be of the kind sh:{local_name(shape.node_kind)}"
        yield ValueTest("NodeKind", lambda value: isinstance(value, kinds), requirement)
    if shape.one_of is not None:
        allowed = frozenset(shape.one_of)
        yield ValueTest(
            "In",
            lambda value: not isinstance(value, _BLANK) and value in allowed,
            f"be one of {shown_all(shape.one_of)}",
        )
    yield from _text_tests(shape)
    yield from _bound_tests(shape, has_datatype)


def are_ordered(value: Value, holds: Callable[[Any, Any], bool], other: Value) -> bool:
    """Whether two `comparable` values are in that order. Values that have no order never are."""
    if not isinstance(value, Literal) or not isinstance(other, Literal):
        return False
    if magnitude(other):
        return _compared(other, holds)(value)
    is_alike = (value.datatype, value.language) == (other.datatype, other.language)
    return is_alike and holds(value.lexical, other.lexical)


def class_requirement(iri: str) -> str:
    return f"be a pinned {local_name(iri)}"


def shown(value: Value) -> str:
    if isinstance(value, Literal):
        return quoted(value.lexical)
    return quoted(value, 200) if isinstance(value, str) else "a nested value"


def shown_all(values: Sequence[Value]) -> str:
    listed = ", ".join(map(shown, values[:_MOST_LISTED]))
    return f"{listed}, ..." if len(values) > _MOST_LISTED else listed


def _text_tests(shape: PropertyShape) -> Iterator[ValueTest]:
    def on_text(passes: Callable[[str], object]) -> Callable[[Value], object]:
        return lambda value: (
            passes(value.lexical)
            if type(value) is Literal
            else isinstance(value, str) and passes(value)
        )

    if shape.pattern is not None:
        search = regex(shape.pattern, shape.flags).search
        yield ValueTest("Pattern", on_text(search), f"match the pattern {shape.pattern}")
    if (least := shape.min_length) is not None:
        requirement = f"have at least {least} characters"
        yield ValueTest("MinLength", on_text(lambda text: len(text) >= least), requirement)
    if (most := shape.max_length) is not None:
        requirement = f"have at most {most} characters"
        yield ValueTest("MaxLength", on_text(lambda text: len(text) <= most), requirement)


def _bound_tests(shape: PropertyShape, has_datatype: bool) -> Iterator[ValueTest]:
    for component, bound, holds, wording in (
        ("MinInclusive", shape.min_inclusive, operator.ge, "at least"),
        ("MinExclusive", shape.min_exclusive, operator.gt, "more than"),
        ("MaxInclusive", shape.max_inclusive, operator.le, "at most"),
        ("MaxExclusive", shape.max_exclusive, operator.lt, "less than"),
    ):
        if bound is not None:
            requirement = f"be {wording} {bound.lexical}"
            if (size := magnitude(bound)) and size.scale == LOCAL_INSTANT:
                requirement += " in every time zone, as that bound names none"
            if not has_datatype:
                requirement += f", and an xsd:{local_name(bound.datatype)} or its like"
            yield ValueTest(component, _compared(bound, holds), requirement)


def _compared(bound: Literal, holds: Callable[[Any, Any], bool]) -> Callable[[Value], bool]:
    scale, limit = magnitude(bound) or (None, None)

    def passes(value: Value) -> bool:
        found = magnitude(value) if type(value) is Literal else None
        if found is None:
            return False
        if found.scale != scale:
            if {found.scale, scale} != {INSTANT, LOCAL_INSTANT}:
                return False
            # XSD orders these two only where every zone would give the same order.
            gap = cast(datetime, found.place) - cast(datetime, limit)
            return holds(gap, _WIDEST_OFFSET) and holds(gap, -_WIDEST_OFFSET)
        if type(found.place) is not type(limit) and isinstance(found.place, float | Decimal):
            # XPath compares a decimal with a double as doubles.
            return holds(float(found.place), float(bound.lexical))
        return holds(found.place, limit)

    return passes

"""What a field's blocking constraints come to, for the generators that restate them."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal as OneOf
from typing import NamedTuple, TypeAlias

from ..ontology.constraints import PropertyShape
from ..ontology.fields import Field
from ..ontology.literals import FLOATS, INTEGER_RANGES, NUMBERS
from ..ontology.terms import Literal

Comparison: TypeAlias = OneOf["ge", "gt", "le", "lt"]


class Limits(NamedTuple):
    datatype: str | None
    """None for a link, and where a value of any datatype is kept."""
    is_exact: bool
    """A shape asks for the datatype, so that tagged text will not do for a string."""
    choices: tuple[str, ...]
    """The texts of `sh:in`, if all are of the datatype."""
    bounds: dict[Comparison, Decimal]
    min_length: int | None
    max_length: int | None
    patterns: tuple[tuple[str, str], ...]
    """Each with its flags."""


def limits_of(field: Field) -> Limits:
    shapes = [shape for shape in field.shapes if shape.severity == "violation"]
    datatype = None if field.advisory_datatype else field.datatype
    choices = field.choices() or ()
    texts = [t.lexical for t in choices if isinstance(t, Literal) and t.datatype == datatype]
    bounds: dict[Comparison, Decimal] = {}
    for comparison, bound in _bounds(shapes, datatype):
        tighter = max if comparison in ("ge", "gt") else min
        bounds[comparison] = tighter(bound, bounds.get(comparison, bound))
    return Limits(
        datatype=datatype,
        is_exact=any(shape.datatype for shape in shapes),
        choices=tuple(dict.fromkeys(texts)) if len(texts) == len(choices) else (),
        bounds=dict(sorted(bounds.items())),
        min_length=max((s.min_length for s in shapes if s.min_length), default=None),
        max_length=min((s.max_length for s in shapes if s.max_length is not None), default=None),
        patterns=tuple(sorted({(s.pattern, s.flags) for s in shapes if s.pattern is not None})),
    )


def _bounds(
    shapes: list[PropertyShape], datatype: str | None
) -> Iterator[tuple[Comparison, Decimal]]:
    if datatype in INTEGER_RANGES:
        low, high = INTEGER_RANGES[datatype]
        if math.isfinite(low):
            yield "ge", Decimal(low)
        if math.isfinite(high):
            yield "le", Decimal(high)
    for shape in shapes if datatype in NUMBERS else ():
        stated: dict[Comparison, Literal | None] = {
            "ge": shape.min_inclusive,
            "gt": shape.min_exclusive,
            "le": shape.max_inclusive,
            "lt": shape.max_exclusive,
        }
        for comparison, bound in stated.items():
            # Against a double, an exact number is rounded first, which an exact bound cannot say.
            comparable = NUMBERS if datatype in FLOATS else NUMBERS - FLOATS
            if bound and bound.datatype in comparable and math.isfinite(float(bound.lexical)):
                number = Decimal(bound.lexical)
                is_whole = datatype in INTEGER_RANGES
                yield _on_integers(comparison, number) if is_whole else (comparison, number)


def _on_integers(comparison: Comparison, bound: Decimal) -> tuple[Comparison, Decimal]:
    rounded = math.ceil(bound) if comparison in ("ge", "lt") else math.floor(bound)
    return comparison, Decimal(rounded)

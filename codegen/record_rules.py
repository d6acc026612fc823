"""What a record must give, for the generators that restate it: its id, its roles and its values."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Literal as OneOf
from typing import NamedTuple, TypeAlias

from ..ontology.catalog import Catalog
from ..ontology.constraints import PropertyShape
from ..ontology.derivations import comes_from_others
from ..ontology.entailment import Direction
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.literals import FLOATS, INTEGER_RANGES, NUMBERS
from ..ontology.terms import Literal
from ..ontology.vocabulary import GUFO, PIN

IdRule: TypeAlias = OneOf["required", "optional", "derived", "iri"]
Comparison: TypeAlias = OneOf["ge", "gt", "le", "lt"]


def id_rule(catalog: Catalog, layout: Layout) -> IdRule:
    """Whether `id` is required, optional or derived from a key, or only `@id` will do."""
    if PIN.Transition in layout.ancestry:
        return "optional"
    if len(layout.id_spaces) != 1 or len(catalog.object_types[layout.home.object_type]) > 1:
        return "iri"
    if layout.key:
        return "derived"
    return "optional" if layout.kind == "relator" else "required"


def written_roles(catalog: Catalog, layout: Layout) -> dict[str, Field]:
    """The roles, with no minimum on a role that the participants of a narrower role also fill."""

    def narrows(inner: Field, outer: Field) -> bool:
        if outer.property.iri != GUFO.mediates:
            return inner.property.is_under(outer.property.iri)
        ancestry = catalog.taxonomy.ancestry_of_all(inner.ranges)
        return not outer.ranges or not ancestry.isdisjoint(outer.ranges)

    roles = layout.roles.values()
    return {
        role.name: replace(role, min_count=0)
        if role.min_count and any(other is not role and narrows(other, role) for other in roles)
        else role
        for role in roles
    }


def written_fields(catalog: Catalog, layout: Layout) -> dict[str, Field]:
    """The fields, with no minimum on one whose values a relator or another record can give."""
    return {
        name: replace(field, min_count=0)
        if field.min_count and comes_from_others(catalog, Direction(field.property.iri))
        else field
        for name, field in (*layout.fields.items(), *layout.borrowed.items())
    }


class Limits(NamedTuple):
    datatype: str | None
    """None for a link, and for a field that accepts any datatype."""
    is_exact: bool
    """True if a shape requires the datatype, so that a string may not have a language tag."""
    choices: tuple[str, ...]
    """The texts of `sh:in`, if all are of the datatype."""
    bounds: dict[Comparison, Decimal]
    min_length: int | None
    max_length: int | None
    patterns: tuple[tuple[str, str], ...]
    """Pairs of a pattern and its flags."""


def limits_of(field: Field) -> Limits:
    shapes = [shape for shape in field.shapes if shape.severity == "violation"]
    datatype = None if field.advisory_datatype else field.datatype
    choices = field.choices() or ()
    texts = [t.lexical for t in choices if isinstance(t, Literal) and t.datatype == datatype]
    bounds: dict[Comparison, Decimal] = {}
    for comparison, bound in _numeric_bounds(shapes, datatype):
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


def _numeric_bounds(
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
            # An exact number is rounded to compare it with a double, so such a bound is left out.
            comparable = NUMBERS if datatype in FLOATS else NUMBERS - FLOATS
            if bound and bound.datatype in comparable and math.isfinite(float(bound.lexical)):
                number = Decimal(bound.lexical)
                is_whole = datatype in INTEGER_RANGES
                yield _on_integers(comparison, number) if is_whole else (comparison, number)


def _on_integers(comparison: Comparison, bound: Decimal) -> tuple[Comparison, Decimal]:
    rounded = math.ceil(bound) if comparison in ("ge", "lt") else math.floor(bound)
    return comparison, Decimal(rounded)

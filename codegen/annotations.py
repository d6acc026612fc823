"""The Python type of a field. It never refuses a value that the store's constraints allow."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from ..ontology.fields import Field
from ..ontology.literals import FLOATS, INSTANTS, INTEGER_RANGES, TEXTS
from ..ontology.patterns import regex
from ..ontology.vocabulary import RDF, XSD
from .record_rules import Limits, limits_of
from .rendering import python_string

# The members of the unions that the generated module names.
_ALIASES = {
    "_Reference": {"str", "_Element"},
    "_Link": {"str", "_Element", "_Object"},
    "_Instant": {"_Instant", "_Date"},
    "_Value": {"str", "bool", "int", "float", "decimal.Decimal", "_Instant", "_Date", "_Object"},
}
_PLAIN = {
    XSD.boolean: "bool",
    XSD.date: "_Date",
    RDF.langString: "_Object",
    **dict.fromkeys(INSTANTS, "_Instant"),
}


class Annotation(NamedTuple):
    source: str
    members: frozenset[str]
    """The types that a type checker sees in it; `str:draft` stands for `Literal["draft"]`."""

    @property
    def is_required(self) -> bool:
        return "None" not in self.members

    def fits_within(self, other: "Annotation") -> bool:
        """True if a subclass may use this annotation where its base class uses `other`."""
        return all(
            member in other.members or member.partition(":")[0] in other.members
            for member in self.members
        )

    def __or__(self, other: "Annotation") -> "Annotation":
        return Annotation(f"{self.source} | {other.source}", self.members | other.members)


def named(name: str) -> Annotation:
    return Annotation(name, frozenset(_ALIASES.get(name, {name})))


def one_of(base: str, texts: Iterable[str]) -> Annotation:
    values = [python_string(text) if base == "str" else text for text in texts]
    return Annotation(
        f"typing.Literal[{', '.join(values)}]", frozenset(f"{base}:{value}" for value in values)
    )


def annotation_of(field: Field, is_role: bool) -> Annotation:
    if field.max_count == 0:
        return named("None")
    found = named("_Reference" if is_role else "_Link") if field.is_link else _data(field)
    if field.max_count != 1:
        found = Annotation(f"_Many[{found.source}]", found.members | {"list"})
        if field.min_count or field.max_count:
            found = _checked(found, [f"_counted({field.min_count}, {field.max_count})"])
    return found if field.min_count else found | named("None")


def _data(field: Field) -> Annotation:
    limits = limits_of(field)
    datatype = limits.datatype
    if datatype is None:
        return named("_Value")
    if datatype in _PLAIN:
        return named(_PLAIN[datatype])
    if datatype in INTEGER_RANGES:
        return one_of("int", limits.choices) if limits.choices else _number("int", limits)
    if datatype in FLOATS or datatype == XSD.decimal:
        return _number("float" if datatype in FLOATS else "decimal.Decimal", limits)
    if datatype not in TEXTS:
        return named("str") | named("_Object")
    if limits.choices:
        return one_of("str", limits.choices)
    return _text(limits) if limits.is_exact else _text(limits) | named("_Object")


def _number(base: str, limits: Limits) -> Annotation:
    def written(bound: Decimal) -> str:
        if base == "float":
            return repr(float(bound))
        return f"{bound:f}" if bound == int(bound) else f'decimal.Decimal("{bound:f}")'

    bounds = [f"{comparison}={written(bound)}" for comparison, bound in limits.bounds.items()]
    return _checked(named(base), _field(bounds))


def _text(limits: Limits) -> Annotation:
    lengths = {"min_length": limits.min_length, "max_length": limits.max_length}
    checks = _field([f"{name}={length}" for name, length in lengths.items() if length is not None])
    for pattern, flags in limits.patterns:
        source = regex(pattern, flags).pattern
        checks.append(f"_matching({python_string(pattern)}, {python_string(source)})")
    return _checked(named("str"), checks)


def _field(arguments: list[str]) -> list[str]:
    return [f"pydantic.Field({', '.join(arguments)})"] if arguments else []


def _checked(base: Annotation, checks: list[str]) -> Annotation:
    if not checks:
        return base
    return Annotation(f"typing.Annotated[{base.source}, {', '.join(checks)}]", base.members)

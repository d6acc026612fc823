"""SHACL shapes as the Catalog keeps them."""

from dataclasses import dataclass
from typing import Literal as OneOf
from typing import TypeAlias

from .terms import Literal, Term

Severity: TypeAlias = OneOf["violation", "warning", "info"]


@dataclass(frozen=True, slots=True, kw_only=True)
class PropertyShape:
    """The compiled constraints of a property shape whose path is one property."""

    path: str
    severity: Severity = "violation"
    message: str | None = None
    min_count: int | None = None
    max_count: int | None = None
    datatype: str | None = None
    classes: tuple[str, ...] = ()
    node_kind: str | None = None
    one_of: tuple[Term, ...] | None = None
    has_values: tuple[Term, ...] = ()
    pattern: str | None = None
    flags: str = ""
    min_length: int | None = None
    max_length: int | None = None
    min_inclusive: Literal | None = None
    min_exclusive: Literal | None = None
    max_inclusive: Literal | None = None
    max_exclusive: Literal | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CompiledShape:
    """The constraints of a shape that ontopin checks without pySHACL, on instances of `classes`."""

    name: str
    classes: tuple[str, ...]
    properties: tuple[PropertyShape, ...] = ()
    closed_to: tuple[str, ...] | None = None
    """The only properties allowed, if the shape is closed."""
    severity: Severity = "violation"
    message: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class DelegatedShape:
    """A shape that pySHACL checks: its node in the Catalog's `shape_triples`, and its targets."""

    name: str
    node: str
    classes: tuple[str, ...] = ()
    nodes: tuple[Term, ...] = ()
    subjects_of: tuple[str, ...] = ()
    objects_of: tuple[str, ...] = ()
    has_query_target: bool = False

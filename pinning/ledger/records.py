"""Records on their way in: as written, as staged, and as turned away."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from ...ontology.errors import Fault, explained, fault_of
from .entries import Content, Element, Link, Operation
from .identity import identity_hash

KEYS = (
    "type",
    "id",
    "@id",
    "properties",
    "roles",
    "valid_from",
    "valid_to",
    "state",
    "derived_from",
)
REASONS_KEY = "rejected_because"
"""Added to a rejected record, and passed over when it comes back mended."""

STATE = "@state"
"""Stands for the lifecycle state among the properties that a patch names."""

SEVERAL = (list, tuple, set, frozenset)


class HasRecord(Protocol):
    """A generated model, or anything else that can say itself as a record."""

    def to_record(self) -> Mapping[str, Any]: ...


class Incoming(NamedTuple):
    """A record and where it was read. Without a `file`, `line` counts records from 1."""

    record: Any
    file: str | None = None
    line: int | None = None
    problems: tuple[tuple[str | None, str | ValueError], ...] = ()
    """The field and problem of each fault that its reader has already found."""
    original: Any = None
    """What a rejection should hand back, if not the record: a table's row, a line of text."""

    @property
    def has_place(self) -> bool:
        return self.file is not None or self.line is not None

    @property
    def as_given(self) -> Any:
        return self.record if self.original is None else self.original

    def fault(self, problem: str | ValueError, field: str | None = None) -> Fault:
        error = explained(ValueError(problem) if isinstance(problem, str) else problem)
        return fault_of(error.problem, error.hint, error.code, self.file, self.line, field)


Record: TypeAlias = Mapping[str, Any] | HasRecord | Incoming


class Claim(NamedTuple):
    """What one record says, once it has been read. A bound that it does not give is `None`."""

    element: Element
    content: Content
    links: tuple[Link, ...] = ()
    incoming: Incoming = Incoming(None)
    """Its `record` is kept only if it may have to be handed back."""
    position: int = 0
    """Counts the run's records from 1."""
    valid_from: int | None = None
    valid_to: int | None = None
    derived_from: tuple[str, ...] = ()
    operation: Operation = "assert"
    patched: tuple[str, ...] | None = None
    """For a patch, the IRIs of the properties that it sets or clears, and perhaps `STATE`."""
    key: str | None = None
    """The identity hash, if it is at hand, as it is for a claim that comes from the stage."""

    @property
    def is_undated(self) -> bool:
        return self.valid_from is None and self.valid_to is None

    @property
    def identity_hash(self) -> str:
        return self.key or identity_hash(self.element.ontology_iri)


class Sighting(NamedTuple):
    """An element that a run names, though its record is unfinished or was turned away."""

    element: Element
    types: tuple[str, ...]
    is_left_out: bool
    """Whether the run goes on without it."""


class Rejection(NamedTuple):
    """A record that was not pinned, as it was given, and why."""

    record: Any
    faults: tuple[Fault, ...]


def several(raw: object) -> list[Any]:
    """Null, an empty list and nothing are the same."""
    if isinstance(raw, SEVERAL):
        return [item for item in cast(list[Any], raw) if item is not None]
    return [] if raw is None else [raw]

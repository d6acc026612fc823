"""The stages of a record on its way in: `Incoming`, and then a `Claim` or a `Rejection`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from ...ontology.errors import Fault, explained, fault_of
from .entries import Content, Element, Link, Operation
from .identity import Name, identity_hash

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
"""This key is added to a rejected record, and is ignored when the mended record is read."""

STATE = "@state"
"""Stands for the lifecycle state among the properties that a patch names."""
ROLE = "@role:"
"""With a role's name after it, it stands for that role's participants in the same way."""

SEVERAL = (list, tuple, set, frozenset)


class HasRecord(Protocol):
    """A generated model, or any other object that can convert itself to a record."""

    def to_record(self) -> Mapping[str, Any]: ...


class Incoming(NamedTuple):
    """A record and where it was read. Without a `file`, `line` counts records from 1."""

    record: Any
    file: str | None = None
    line: int | None = None
    problems: tuple[tuple[str | None, str | ValueError], ...] = ()
    """The field and problem of each fault that its reader has already found."""
    original: Any = None
    """What a rejection hands back in place of the record, such as a table's row."""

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
    """What one record says, once it has been validated and its element has an IRI.

    `{"type": "Person", "id": "dana", "valid_from": "2020-01-06"}` claims that person/dana exists
    from that day. Its `valid_to` is `None`, and planning decides how long the claim holds.
    """

    element: Element
    content: Content
    links: tuple[Link, ...] = ()
    incoming: Incoming = Incoming(None)
    """Where the record was read. The record itself is kept only if a rejection may need it."""
    position: int = 0
    """The record's number in its run, from 1."""
    valid_from: int | None = None
    valid_to: int | None = None
    derived_from: tuple[str, ...] = ()
    operation: Operation = "assert"
    patched: tuple[str, ...] | None = None
    """For a patch, the IRIs of the properties that it sets or clears, and perhaps `STATE`."""
    own: Name | None = None
    """If its feed has ids of its own, the element that it would make if it matched no other."""
    via: tuple[str, ...] = ()
    """The identity hashes of such own elements, by whose ids it named what it refers to."""
    gives_initial_state: bool = False
    """True if the record names that state, which it would also have if it named none."""
    key: str | None = None
    """The identity hash, if it is already computed. A claim from the stage always has it."""

    @property
    def is_undated(self) -> bool:
        return self.valid_from is None and self.valid_to is None

    @property
    def identity_hash(self) -> str:
        return self.key or identity_hash(self.element.ontology_iri)


class Sighting(NamedTuple):
    """An element that a run names in a record that is postponed or was rejected."""

    element: Element
    types: tuple[str, ...]
    is_left_out: bool
    """True if the record was rejected, and the run goes on without it."""


class Rejection(NamedTuple):
    """A record that was not pinned, as it was given, and why."""

    record: Any
    faults: tuple[Fault, ...]


def several(raw: object) -> list[Any]:
    """A record's value as a list, without nulls: `"a"` gives `["a"]`, and `None` gives `[]`."""
    if isinstance(raw, SEVERAL):
        return [item for item in cast(list[Any], raw) if item is not None]
    return [] if raw is None else [raw]

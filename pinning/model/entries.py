"""Ledger entries as plain values, and their content hash.

Times are microseconds since 1970 in UTC, and intervals are half-open.
"""

from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

from ...ontology.instants import from_micros, instant_text
from ...ontology.layout import ElementKind
from .canonical import json_hash, sha256
from .identity import Binding, hashed_bindings

RULE_VERSION = 1

PAST = -(2**63)
FUTURE = 2**63 - 1

Operation: TypeAlias = Literal["assert", "end", "retract"]


class Element(NamedTuple):
    """Which element an entry is about."""

    ontology_iri: str
    kind: ElementKind
    object_type: str
    object_id: str | None
    ontology_concept: str
    ufo_stereotype: str | None


class Content(NamedTuple):
    """What an entry says. An `end` or `retract` says nothing but the types."""

    types: tuple[str, ...]
    state: str | None = None
    roles: tuple[Binding, ...] = ()
    payload: str = "{}"


class Write(NamedTuple):
    """An entry that is planned, and so has no version or commit yet."""

    operation: Operation
    valid_from: int
    valid_to: int
    element: Element
    content: Content
    derived_from: tuple[str, ...] = ()
    origin: str | None = None


class Entry(NamedTuple):
    identity_hash: str
    version: int
    commit: int
    recorded_at: int
    content_hash: str
    operation: Operation
    valid_from: int
    valid_to: int
    element: Element
    content: Content
    derived_from: tuple[str, ...] = ()
    """The IRIs of versions, or outside IRIs."""
    origin: str | None = None
    """For an entry imported from another store, canonical JSON on where it was first recorded."""
    superseded_at: int | None = None
    rule_version: int = RULE_VERSION


History: TypeAlias = list[Entry]
"""The entries of one element, by version."""


def content_hash(
    identity: str, operation: Operation, valid_from: int, valid_to: int, content: Content
) -> str:
    return json_hash(
        {
            "identity_hash": identity,
            "operation": operation,
            "payload_sha256": sha256(content.payload),
            "roles": hashed_bindings(content.roles) if content.roles else (),
            "state": content.state,
            "types": content.types,
            "valid_from": time_text(valid_from),
            "valid_to": time_text(valid_to),
        }
    )


def bounded(micros: int) -> int | None:
    """Outside this package, an unbounded time is `None`."""
    return micros if PAST < micros < FUTURE else None


def moment(micros: int | None) -> datetime | None:
    return None if micros is None or not PAST < micros < FUTURE else from_micros(micros)


def time_text(micros: int | None) -> str | None:
    found = moment(micros)
    return found and instant_text(found)

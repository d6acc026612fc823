"""Ledger entries as plain values, and their content hash.

Times are microseconds since 1970 in UTC, and intervals are half-open.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import orjson

from ...ontology.instants import from_micros, instant_text, to_micros
from ...ontology.layout import ElementKind
from .canonical import json_hash, sha256
from .identity import Binding, hashed_bindings, identity_hash
from .limits import BYTES_PER_EDGE
from .marks import Mark

RULE_VERSION = 1

PAST = -(2**63)
FUTURE = 2**63 - 1

# Databases write 0001-01-01 and 9999-12-31 for no bound. These limits allow for any time zone.
FIRST_DAY_ENDS = to_micros(datetime(1, 1, 2, tzinfo=UTC))
LAST_DAY_BEGINS = to_micros(datetime(9999, 12, 30, 10, tzinfo=UTC))

Operation: TypeAlias = Literal["assert", "end", "retract"]


class Element(NamedTuple):
    """Which element an entry is about."""

    ontology_iri: str
    kind: ElementKind
    object_type: str
    object_id: str | None
    ontology_concept: str
    ufo_stereotype: str | None


class Payload(NamedTuple):
    """An entry's properties as canonical JSON. Hashes cover only `sha256`, so the text can be
    erased, and is then empty."""

    text: str
    sha256: str

    @classmethod
    def of(cls, text: str) -> "Payload":
        return cls(text, sha256(text))

    @property
    def size(self) -> int:
        """In bytes."""
        return len(self.text) if self.text.isascii() else len(self.text.encode())

    @property
    def is_erased(self) -> bool:
        return self.text == ""

    def values(self) -> dict[str, Any]:
        return {} if self.is_erased else orjson.loads(self.text)


NO_VALUES = Payload.of("{}")


class Content(NamedTuple):
    """What an entry says. An `end` or `retract` says nothing but the types."""

    types: tuple[str, ...]
    state: str | None = None
    roles: tuple[Binding, ...] = ()
    payload: Payload = NO_VALUES


class Link(NamedTuple):
    """An IRI in a payload, under `key` in a description of these `types`."""

    types: tuple[str, ...]
    key: str
    target: str


class Write(NamedTuple):
    """An entry that is planned, and so has no version or commit yet."""

    operation: Operation
    valid_from: int
    valid_to: int
    element: Element
    content: Content
    derived_from: tuple[str, ...] = ()
    origin: str | None = None
    links: tuple[Link, ...] | None = None
    """Those in its payload. If they have not been read yet, the gate reads them."""
    is_validated: bool = False
    """Whether its own values were checked when its record was read. If not, the gate does it."""
    position: int | None = None
    """Of the record that called for it, in its run."""
    citations: str | None = None
    """As in an `Entry`."""

    @property
    def targets(self) -> list[str]:
        """The IRIs that it binds or links to."""
        participants = [binding.participant for binding in self.content.roles]
        return participants + [link.target for link in self.links or ()]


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
    citations: str | None = None
    """Canonical JSON on the rows of input that its values came from. See citations.py."""

    @property
    def key(self) -> tuple[str, int]:
        """Names it, and orders the entries of a commit."""
        return self.identity_hash, self.version


class Fingerprint(NamedTuple):
    """Enough of an entry to tell whether a record says the same. It is far cheaper to read."""

    version: int
    commit: int
    valid_from: int
    valid_to: int
    content_hash: str
    is_erased: bool

    @classmethod
    def of(cls, entry: Entry) -> "Fingerprint":
        times = entry.valid_from, entry.valid_to
        is_erased = entry.content.payload.is_erased
        return cls(entry.version, entry.commit, *times, entry.content_hash, is_erased)

    def asserts(self, identity: str, content: Content) -> bool:
        same = content_hash(identity, "assert", self.valid_from, self.valid_to, content)
        return same == self.content_hash and not self.is_erased


History: TypeAlias = list[Entry]
"""The entries of one element, by version."""


class Revision(NamedTuple):
    """What is to be added to one element's history and marks, or to a feed's marks."""

    history: History
    writes: Sequence[Write]
    key: str | None = None
    """The identity hash, if it is at hand."""
    marks: Sequence[Mark] = ()

    @property
    def identity_hash(self) -> str:
        return self.key or identity_hash((self.writes or self.history)[0].element.ontology_iri)

    @property
    def is_empty(self) -> bool:
        return not (self.writes or self.marks)

    @property
    def size(self) -> int:
        """Roughly the bytes that it adds to a commit."""
        size = 0
        for mark in self.marks:
            size += 100 + len(mark.value or "") + len(mark.text or "")
        for write in self.writes:
            ties = len(write.content.roles) + len(write.links or ())
            size += 400 + write.content.payload.size + BYTES_PER_EDGE * ties
        return size


def content_hash(
    identity: str, operation: Operation, valid_from: int, valid_to: int, content: Content
) -> str:
    return json_hash(
        {
            "identity_hash": identity,
            "operation": operation,
            "payload_sha256": content.payload.sha256,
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


@lru_cache(maxsize=4096)
def time_text(micros: int | None) -> str | None:
    found = moment(micros)
    return found and instant_text(found)

"""Records on their way in: as written, as staged, and as turned away."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from ...ontology.errors import Fault
from ..write.planning import Claim
from .payload import Link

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

SEVERAL = (list, tuple, set, frozenset)


class HasRecord(Protocol):
    """A generated model, or anything else that can say itself as a record."""

    def to_record(self) -> Mapping[str, Any]: ...


Record: TypeAlias = Mapping[str, Any] | HasRecord


class Incoming(NamedTuple):
    """A record and where it was read. Without a `file`, `line` counts records from 1."""

    record: Any
    file: str | None = None
    line: int | None = None
    problems: tuple[tuple[str | None, str], ...] = ()
    """The field and message of each fault that its reader has already found."""
    original: Any = None
    """What a rejection should hand back, if not the record: a table's row, a line of text."""

    def fault(self, message: str, field: str | None = None) -> Fault:
        return Fault(message, self.file, self.line, field)


class Candidate(NamedTuple):
    """A record that has been read, and waits to be checked against its neighbours."""

    position: int
    identity_hash: str
    claim: Claim
    links: tuple[Link, ...]
    faults: tuple[Fault, ...]
    incoming: Incoming

    @property
    def size(self) -> int:
        """Roughly the bytes that it adds to a commit."""
        content = self.claim.content
        return 400 + len(content.payload.encode()) + 200 * (len(self.links) + len(content.roles))


class Rejection(NamedTuple):
    """A record that was not pinned, as it was given, and why."""

    record: Any
    faults: tuple[Fault, ...]


def several(raw: object) -> list[Any]:
    """Null, an empty list and nothing are the same."""
    if isinstance(raw, SEVERAL):
        return [item for item in cast(list[Any], raw) if item is not None]
    return [] if raw is None else [raw]

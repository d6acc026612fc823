"""What erasing adds to one element: marks and, if all of it goes, a retraction."""

from collections.abc import Container

from ..model.entries import Entry, History, Revision
from ..model.erasures import erased_retraction, erasure_mark
from .withdrawals import retraction


def with_text(history: History, payload_hashes: Container[str] | None) -> list[Entry]:
    """The assertions that still have one of these payloads; with `None`, any payload."""
    return [
        entry
        for entry in history
        if entry.operation == "assert" and not entry.content.payload.is_erased
        if payload_hashes is None or entry.content.payload.sha256 in payload_hashes
    ]


def final_retraction(history: History, reason: str) -> Revision:
    """The erased retraction that keeps an element out for good, unless it has one."""
    if erased_retraction(history):
        return Revision(history, [])
    writes = retraction(history)
    mark = erasure_mark(history[0].identity_hash, len(history) + len(writes), reason)
    return Revision(history, writes, marks=[mark])

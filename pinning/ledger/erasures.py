"""Erased versions: their payloads keep a hash and lose their text.

Within an element, a payload is erased in every version that has it or in none. An element that
is erased as a whole has an erased retraction.
"""

from collections.abc import Iterable

from .entries import PAST, Content, Entry, Payload, Write
from .marks import ERASED, Mark


def erasure_mark(identity_hash: str, version: int, reason: str) -> Mark:
    return Mark(identity_hash, f"{ERASED}{version}", PAST, reason)


def without_text(content: Content) -> Content:
    """It has the same hash, so contents are compared in this form where one may be erased."""
    return content._replace(payload=Payload("", content.payload.sha256))


def erased_retraction(history: Iterable[Entry]) -> Entry | None:
    """If the element was erased as a whole."""
    retractions = (entry for entry in history if entry.operation == "retract")
    return next((entry for entry in retractions if entry.content.payload.is_erased), None)


def erasure_against(history: Iterable[Entry], new: Entry | Write) -> Entry | None:
    """The erased version whose values this one would, or could, bring back."""
    if new.operation != "assert":
        return None
    erased = [entry for entry in history if entry.content.payload.is_erased]
    same = (entry for entry in erased if entry.content.payload.sha256 == new.content.payload.sha256)
    has_text = not new.content.payload.is_erased
    return erased_retraction(erased) or (next(same, None) if has_text else None)

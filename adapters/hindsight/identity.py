"""The names of documents and tags. Banks store them, so these results must never change."""

import re

from ...ontology.names import quoted
from ...pinning.ledger.canonical import json_hash
from ..options.calls import ArgumentError

PREFIX = "life"

_TEXT = re.compile(r"[^\ud800-\udfff]+")


def document_id(event_id: str, *, prefix: str = PREFIX) -> str:
    """Return the name of an event's document: `{prefix}-event:{event_id}`.

    Args:
        event_id: The event's id. For a pinned element it is the identity hash, so that a new
            version replaces the document.
        prefix: Starts every name in the bank.

    Raises:
        InputError: A part is empty, or is not text.
    """
    _require(event_id=event_id, prefix=prefix)
    return f"{prefix}-event:{event_id}"


def item_tag(collection_id: str, uid: str, *, prefix: str = PREFIX) -> str:
    """Return the tag of all that is about an item, in any of its occurrences.

    It is `{prefix}-item:` and the lower-case SHA-256 of the UTF-8 JSON `[collection_id,uid]`, with
    no white space and with non-ASCII characters unescaped.

    Args:
        collection_id: For a pinned element, its object type.
        uid: For a pinned element, its id, or its IRI if it has none.
        prefix: Starts every name in the bank.

    Raises:
        InputError: A part is empty, or is not text.
    """
    _require(collection_id=collection_id, uid=uid, prefix=prefix)
    return f"{prefix}-item:{json_hash([collection_id, uid])}"


def context_tag(*, prefix: str = PREFIX) -> str:
    """Return the tag of text that is about no item: `{prefix}-context`.

    Args:
        prefix: Starts every name in the bank.

    Raises:
        InputError: The prefix is empty, or is not text.
    """
    _require(prefix=prefix)
    return f"{prefix}-context"


def event_id_in(document: str, prefix: str) -> str | None:
    event_id = document.removeprefix(f"{prefix}-event:")
    return None if event_id == document else event_id


def _require(**parts: object) -> None:
    for name, part in parts.items():
        if not isinstance(part, str) or not _TEXT.fullmatch(part):
            raise ArgumentError(
                f"{name} cannot be {quoted(repr(part))}.",
                hint="Give Unicode text that is not empty.",
            )

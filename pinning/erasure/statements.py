"""What an erasure means for the rows that an element's feeds and corrections said."""

from collections.abc import Iterator

from ..feeds.sources import SOURCE_TOPICS
from ..feeds.texts import Texts
from ..ledger.entries import Revision
from ..ledger.marks import Mark, Marks, erasures
from ..ledger.secrets import values_in


def with_statements_erased(
    revision: Revision, marks: Marks, secret: set[str] | None, reason: str
) -> Revision:
    """Add to a revision that erases versions the marks that erase the same values in other rows.

    With the whole element, all its rows go. Otherwise each row loses the properties that have one
    of the digests in `secret`. If that is not known, the erased versions' rows lose all theirs.
    """
    if not any(mark.topic.startswith(SOURCE_TOPICS) for mark in marks):
        return revision
    erased = erasures(revision.marks)
    texts = Texts(revision.identity_hash, revision.history, [*marks, *revision.marks])
    spans = [*revision.history, *revision.writes]
    if any(spans[version - 1].operation == "retract" for version in erased):
        erasing = [m for p in texts.in_marks.values() for m in texts.erasure(p, None, reason)]
    else:
        erasing = list(_without_secret(revision, texts, secret, reason))
    by_key = {mark.key: mark for mark in (*revision.marks, *erasing)}
    return revision._replace(marks=list(by_key.values()))


def _without_secret(
    revision: Revision, texts: Texts, secret: set[str] | None, reason: str
) -> Iterator[Mark]:
    erased = erasures(revision.marks)
    payloads = (entry.content.payload for entry in revision.history if entry.version in erased)
    in_versions = {payload for payload in payloads if payload.text}
    for payload in sorted({*in_versions, *texts.in_marks.values()}):
        keys = {value.key for value in values_in(payload) if value.digest in (secret or ())}
        if keys or payload in in_versions:
            yield from texts.erasure(payload, None if secret is None else keys, reason)

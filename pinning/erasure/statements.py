"""What erasing an element's versions means for the rows that its feeds and corrections said."""

from collections.abc import Iterator
from typing import TypeAlias

from ..feeds.sources import has_sources
from ..feeds.texts import Texts
from ..ledger.entries import Entry, Payload, Revision
from ..ledger.marks import Mark, Marks, erasures
from ..ledger.payload import each, plain_text
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger

_Value: TypeAlias = tuple[str, str]
"""A key of a payload, and one of its values as text."""


def with_statements_erased(revision: Revision, marks: Marks, ledger: Ledger) -> Revision:
    """Add to a revision that erases versions the marks that erase the same values in other rows.

    With the whole element, all its rows go. With a version, each row that has its secret loses
    that property. The secret is the version's values that no other believed version has.
    """
    erased = erasures(revision.marks)
    if not (erased and has_sources(marks)):
        return revision
    texts = Texts(revision.identity_hash, revision.history, [*marks, *revision.marks])
    reason = next(iter(erased.values())).value or ""
    spans = [*revision.history, *revision.writes]
    if any(spans[version - 1].operation == "retract" for version in erased):
        erasing = [m for p in texts.in_marks.values() for m in texts.erasure(p, None, reason)]
    else:
        due = [entry for entry in revision.history if entry.version in erased]
        erasing = list(_without_secret(due, revision, texts, reason, ledger))
    by_key = {mark.key: mark for mark in (*revision.marks, *erasing)}
    return revision._replace(marks=list(by_key.values()))


def _without_secret(
    due: list[Entry], revision: Revision, texts: Texts, reason: str, ledger: Ledger
) -> Iterator[Mark]:
    believed = (stretch.entry for stretch in Timeline(revision.history).stretches())
    kept = {value for entry in believed if entry not in due for value in _said_by(entry, ledger)}
    secret = {value for entry in due for value in _said_by(entry, ledger)} - kept
    in_versions = {entry.content.payload for entry in due if entry.content.payload.text}
    for payload in sorted({*in_versions, *texts.in_marks.values()}):
        keys = {key for key, value in _values(payload) if (key, value) in secret}
        if keys or payload in in_versions:
            yield from texts.erasure(payload, keys, reason)


def _said_by(entry: Entry, ledger: Ledger) -> Iterator[_Value]:
    """Each value under every key that its property has had."""
    written = ledger.catalog_of(entry).layout(*entry.content.types)
    catalog = ledger.catalog
    today = catalog.layout(*entry.content.types).by_iri
    for key, value in _values(entry.content.payload):
        field = today.get(catalog.renames.current(written.field(key).property.iri))
        yield from (
            (name, value) for name in {key, *(catalog.renames.names(field) if field else ())}
        )


def _values(payload: Payload) -> Iterator[_Value]:
    values = payload.values().items()
    return ((key, plain_text(item)) for key, said in values for item in each(said))

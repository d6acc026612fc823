"""The gate's queue of planned revisions, in SQLite."""

import pickle
import sqlite3
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import itemgetter
from typing import Any

from ...pinning.ledger.batching import batches
from ...pinning.ledger.entries import Element, Entry, Revision, Write
from ...pinning.ledger.identity import identity_hash
from ...pinning.ledger.marks import Mark
from .scratch import (
    ANY_OF,
    listed,
    named,
    named_content,
    named_links,
    pickled,
    plain_content,
    plain_links,
    scratch_database,
)

_SCHEMA = """
CREATE TABLE plans (place INTEGER PRIMARY KEY, identity TEXT UNIQUE, size INTEGER, body BLOB);
CREATE TABLE mentions (target TEXT, identity TEXT, PRIMARY KEY (target, identity)) WITHOUT ROWID;
"""
_ROWS_AT_ONCE = 1_000
_ENTRY_ELEMENT, _ENTRY_CONTENT = map(Entry._fields.index, ["element", "content"])
_WRITE_ELEMENT, _WRITE_CONTENT, _WRITE_LINKS = map(
    Write._fields.index, ["element", "content", "links"]
)


@contextmanager
def temporary_plans() -> Generator["SqlitePlans"]:
    with scratch_database(_SCHEMA) as db:
        yield SqlitePlans(db)


class SqlitePlans:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._count = 0
        self._popped = 0
        """The last place that was committed. Its row stays, since the database would stand idle
        while rows were deleted."""
        self._has_mentions = False

    def __len__(self) -> int:
        return self._count

    def put(self, revisions: Sequence[Revision]) -> None:
        planned = [revision for revision in revisions if not revision.is_empty]
        if self._count and len(planned) < len(revisions):
            emptied = listed([r.identity_hash for r in revisions if r.is_empty])
            delete = f"DELETE FROM plans WHERE identity {ANY_OF}"
            self._count -= self._db.execute(delete, [emptied]).rowcount
        rows = [(r.size + _replaced_size(r), _packed(r), r.identity_hash) for r in planned]
        insert = "INSERT OR IGNORE INTO plans (size, body, identity) VALUES (?, ?, ?)"
        added = self._db.executemany(insert, rows).rowcount if rows else 0
        self._count += added
        if added < len(rows):
            self._db.executemany("UPDATE plans SET size = ?, body = ? WHERE identity = ?", rows)
        if self._has_mentions:
            self._index_mentions(planned)

    def get(self, identity_hashes: Collection[str]) -> dict[str, Revision]:
        query = f"SELECT identity, body FROM plans WHERE identity {ANY_OF}"
        rows = self._db.execute(query, [listed(identity_hashes)])
        return {identity: _unpacked(identity, body) for identity, body in rows}

    def identities(self, mentioning: str | None = None) -> Iterable[str]:
        if mentioning is None:
            rows = self._db.execute("SELECT identity FROM plans ORDER BY place")
        else:
            # Most writes never ask, so they do not pay for the index.
            if not self._has_mentions:
                self._has_mentions = True
                for revisions in self.batches(_ROWS_AT_ONCE, 2**24):
                    self._index_mentions(revisions)
            rows = self._db.execute("SELECT identity FROM mentions WHERE target = ?", [mentioning])
        return [identity for (identity,) in rows]

    def batches(
        self, most_elements: int | None, most_bytes: int, skip: int = 0
    ) -> Iterator[list[Revision]]:
        query = "SELECT identity, body FROM plans WHERE place BETWEEN ? AND ? ORDER BY place"
        sizes = self._places_and_sizes(skip)
        for batch in batches(sizes, most_elements, most_bytes, itemgetter(1)):
            (first, _), (last, _) = batch[0], batch[-1]
            yield [_unpacked(*row) for row in self._db.execute(query, [first, last])]

    def pop(self, count: int) -> None:
        for place, _ in islice(self._places_and_sizes(0), count):
            self._popped = place
            self._count -= 1

    def clear(self) -> None:
        self._db.execute("DELETE FROM plans")
        self._count = self._popped = 0

    def _places_and_sizes(self, skip: int) -> Iterator[tuple[int, int]]:
        query = "SELECT place, size FROM plans WHERE place > ? ORDER BY place LIMIT ? OFFSET ?"
        last = self._popped
        while rows := self._db.execute(query, [last, _ROWS_AT_ONCE, skip]).fetchall():
            yield from rows
            (last, _), skip = rows[-1], 0

    def _index_mentions(self, revisions: Sequence[Revision]) -> None:
        rows = (
            (identity_hash(iri), revision.identity_hash)
            for revision in revisions
            for write in revision.writes
            for iri in write.targets
        )
        self._db.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?)", rows)


def _replaced_size(revision: Revision) -> int:
    """A commit also rewrites the entry and the live vertex that it supersedes, in memory."""
    history = revision.history
    return max(entry.content.payload.size for entry in history) if history else 0


def _packed(revision: Revision) -> bytes:
    history, writes, _, marks = revision
    return pickled(
        ([*map(_plain_entry, history)], [*map(_plain_write, writes)], [*map(tuple, marks)])
    )


def _unpacked(identity: str, body: bytes) -> Revision:
    history, writes, marks = pickle.loads(body)
    history = history and [*map(_named_entry, history)]
    marks = marks and [named(Mark, mark) for mark in marks]
    return named(Revision, (history, [*map(_named_write, writes)], identity, marks))


def _plain_entry(entry: Entry) -> list[object]:
    plain: list[object] = [*entry]
    plain[_ENTRY_ELEMENT] = tuple(entry.element)
    plain[_ENTRY_CONTENT] = plain_content(entry.content)
    return plain


def _named_entry(plain: list[Any]) -> Entry:
    plain[_ENTRY_ELEMENT] = named(Element, plain[_ENTRY_ELEMENT])
    plain[_ENTRY_CONTENT] = named_content(plain[_ENTRY_CONTENT])
    return named(Entry, plain)


def _plain_write(write: Write) -> list[object]:
    plain: list[object] = [*write]
    plain[_WRITE_ELEMENT] = tuple(write.element)
    plain[_WRITE_CONTENT] = plain_content(write.content)
    plain[_WRITE_LINKS] = plain_links(write.links or ())
    return plain


def _named_write(plain: list[Any]) -> Write:
    plain[_WRITE_ELEMENT] = named(Element, plain[_WRITE_ELEMENT])
    plain[_WRITE_CONTENT] = named_content(plain[_WRITE_CONTENT])
    plain[_WRITE_LINKS] = named_links(plain[_WRITE_LINKS])
    return named(Write, plain)

"""The copy of the ledger's entries, in SQLite.

Up to the *cursor*, it holds every entry of the published commits. Past the cursor lie *offers*:
commits that a writer had in hand, which may never be published. An offer is only appended, which
costs the writer little. The reader that moves the cursor checks its hash, and indexes it.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, takewhile
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import uuid4

import orjson

from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Content, Element, Entry, History, Payload
from ...pinning.ledger.erased_text import ErasedText
from ...pinning.ledger.identity import Binding
from ...pinning.ledger.timeline import Timeline
from ...pinning.read.ledger import Ledger
from ..spools.scratch import ANY_OF, listed, named

SCHEMA = """
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -32768;
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, number INT, key TEXT, cells BLOB);
CREATE INDEX IF NOT EXISTS by_commit ON entries (number);
CREATE TABLE IF NOT EXISTS keys (key TEXT, id INT, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS offers (number INTEGER PRIMARY KEY, commit_hash TEXT);
CREATE TABLE IF NOT EXISTS cursor (number INT, commit_hash TEXT, history TEXT, epoch TEXT);
"""
_ROWS = """SELECT keys.key, cells FROM keys CROSS JOIN entries USING (id)
    WHERE number <= ? AND keys.key {} ORDER BY keys.key"""
_ENTRIES_PER_PAGE = 1_000
# One request to the database takes about as long as this many entries of a scan.
_ENTRIES_PER_REQUEST = 100


class Cursor(NamedTuple):
    number: int
    commit_hash: str | None
    history: str
    """A random name, which changes when the store is replaced by one of another history."""
    epoch: str
    """A random name, which changes then too, and also whenever text is erased."""


class Entries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def cursor(self) -> Cursor | None:
        row = self._db.execute("SELECT * FROM cursor").fetchone()
        return row and Cursor(*row)

    def offer(self, commit: Commit, entries: Sequence[Entry]) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if (cursor := self.cursor()) is None or cursor.number < commit.commit:
                db.execute("DELETE FROM entries WHERE number = ?", [commit.commit])
                db.execute("REPLACE INTO offers VALUES (?, ?)", [commit.commit, commit.commit_hash])
                self._insert(entries)

    def catch_up(self, ledger: Ledger, *, drops_offers: bool) -> Cursor:
        """Move the cursor to the ledger's head, in one transaction, and remove erased text."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            cursor, head = self.cursor(), ledger.head()
            if cursor and cursor.number and not ledger.has(cursor.number, cursor.commit_hash):
                cursor = None
                for table in "entries", "keys", "offers":
                    db.execute(f"DELETE FROM {table}")
            cursor = cursor or Cursor(0, None, uuid4().hex, uuid4().hex)
            has_erased = False
            if head and head.commit > cursor.number:
                has_erased = self._take_in(ledger, cursor.number, head.commit)
                epoch = uuid4().hex if has_erased else cursor.epoch
                cursor = Cursor(head.commit, head.commit_hash, cursor.history, epoch)
            if drops_offers:
                db.execute("DELETE FROM entries WHERE number > ?", [cursor.number])
                db.execute("DELETE FROM offers")
            db.execute("DELETE FROM cursor")
            db.execute("INSERT INTO cursor VALUES (?, ?, ?, ?)", cursor)
        if has_erased or drops_offers:
            self._db.execute("VACUUM")  # Even `secure_delete` may leave text in a page's gaps.
        return cursor

    def size(self) -> int:
        """Roughly how many entries there are."""
        return self._db.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()[0]

    def count_between(self, one: int, other: int) -> int:
        """How many entries only one of two commits knows."""
        query = "SELECT count(*) FROM entries WHERE number > ? AND number <= ?"
        return self._db.execute(query, sorted([one, other])).fetchone()[0]

    def touched_between(self, one: int, other: int) -> set[str]:
        """The identity hashes of those entries."""
        query = "SELECT key FROM entries WHERE number > ? AND number <= ?"
        return {key for (key,) in self._db.execute(query, sorted([one, other]))}

    def histories(self, keys: Collection[str], by_commit: int) -> list[History]:
        rows = self._db.execute(_ROWS.format(ANY_OF), [by_commit, listed(keys)]).fetchall()
        return list(_histories(rows))

    def page(self, after: str, by_commit: int) -> list[History]:
        """The next few histories, in the order of their identity hashes."""
        query = f"{_ROWS.format('> ?')} LIMIT {_ENTRIES_PER_PAGE}"
        page = list(_histories(self._db.execute(query, [by_commit, after]).fetchall()))
        # The last one may have been cut short.
        return page and page[:-1] + self.histories([page[-1][0].identity_hash], by_commit)

    def _take_in(self, ledger: Ledger, after: int, last: int) -> bool:
        """Returns whether these commits erase anything."""
        db, offers = self._db, dict[int, str](self._db.execute("SELECT * FROM offers"))
        missing: dict[int, int] = {}
        has_marks = False
        for commit in takewhile(lambda each: each.commit <= last, ledger.commits(after)):
            has_marks |= commit.mark_count > 0
            if offers.get(commit.commit) != commit.commit_hash:
                missing[commit.commit] = commit.entry_count
        self._fetch(ledger, missing)
        db.execute("DELETE FROM offers WHERE number <= ?", [last])
        db.execute(
            """INSERT INTO keys SELECT key, id FROM entries WHERE number > ? AND number <= ?
            ORDER BY key""",
            [after, last],
        )
        marks = ledger.erasures(after) if has_marks else []
        erased = ErasedText(mark for mark in marks if mark.commit <= last)
        query = "SELECT id, cells FROM keys CROSS JOIN entries USING (id) WHERE keys.key = ?"
        for key in erased.identity_hashes:
            for id, cells in db.execute(query, [key]).fetchall():
                (entry,) = erased.entries([_entry(key, cells)])
                db.execute("UPDATE entries SET cells = ? WHERE id = ?", [_cells(entry), id])
        return bool(erased)

    def _fetch(self, ledger: Ledger, entry_counts: dict[int, int]) -> None:
        """Copy these commits from the database: by one scan, if they are many and small."""
        forget = f"DELETE FROM entries WHERE number {ANY_OF}", [listed(entry_counts)]
        self._db.execute(*forget)
        wanted = sum(entry_counts.values())
        if len(entry_counts) > max(100, (self.size() + wanted) / _ENTRIES_PER_REQUEST):
            found = (e for e in chain.from_iterable(ledger.scan()) if e.commit in entry_counts)
            if self._insert(found) == wanted:
                return
            self._db.execute(*forget)  # `entries` waits for what is missing, or says why it is.
        for number, count in entry_counts.items():
            self._insert(ledger.entries(ledger.commit(number)) if count else ())

    def _insert(self, entries: Iterable[Entry]) -> int:
        rows = ((entry.commit, entry.identity_hash, _cells(entry)) for entry in entries)
        return self._db.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?)", rows).rowcount


def _cells(entry: Entry) -> bytes:
    types, state, roles, payload = entry.content
    content = types, state, [*map(tuple, roles)], tuple(payload)
    rest = entry.derived_from, entry.origin, None, entry.rule_version, entry.citations
    return orjson.dumps((*entry[1:8], tuple(entry.element), content, *rest))


def _entry(key: str, cells: bytes) -> Entry:
    try:
        fields: list[Any] = [key, *orjson.loads(cells)]
        types, state, roles, payload = fields[9]
    except (ValueError, TypeError, IndexError) as error:
        raise sqlite3.DatabaseError("an entry is malformed") from error
    bindings = tuple([named(Binding, role) for role in roles]) if roles else ()
    content = named(Content, (tuple(types), state, bindings, named(Payload, payload)))
    fields[8:11] = named(Element, fields[8]), content, tuple(fields[10])
    return named(Entry, fields)


def _histories(rows: Iterable[tuple[str, bytes]]) -> Iterator[History]:
    for key, of_one in groupby(rows, itemgetter(0)):
        history = [_entry(key, cells) for _, cells in of_one]
        yield history if len(history) == 1 else _stamped(sorted(history))


def _stamped(history: History) -> History:
    """`superseded_at` is not kept, so that a later commit changes no earlier row."""
    timeline, times = Timeline[Entry](), dict[int, int]()
    for entry in history:
        for covered in timeline.lay(entry):
            times.setdefault(covered.version, entry.recorded_at)
    return [
        e._replace(superseded_at=times[e.version]) if e.version in times else e for e in history
    ]

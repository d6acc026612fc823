"""The copy of the ledger's entries, in SQLite.

It holds every entry of the published commits that it has reached. Past those lie *offers*: commits
that a writer had in hand, which may never be published. An offer is only appended, which costs the
writer little. The reader that takes it in checks its hash, and indexes it.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, groupby
from operator import itemgetter
from typing import Any

import orjson

from ...pinning.ledger.canonical import canonical_json
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Content, Element, Entry, History, Payload
from ...pinning.ledger.erased_text import ErasedText
from ...pinning.ledger.identity import Binding
from ...pinning.ledger.timeline import Timeline
from ...pinning.read.ledger import Ledger
from ..spools.scratch import ANY_OF, listed, named
from . import sheets
from .database import Database
from .home import Cursor

FILE = "entries.sqlite"
SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, number INT, key TEXT, object_type TEXT, cells BLOB);
CREATE INDEX IF NOT EXISTS by_commit ON entries (number);
CREATE TABLE IF NOT EXISTS keys (key TEXT, id INT, object_type TEXT, PRIMARY KEY (key, id))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS offers (number INTEGER PRIMARY KEY, commit_hash TEXT);
CREATE TABLE IF NOT EXISTS erasures (number INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS sheets (number INT, name TEXT, cells BLOB, PRIMARY KEY (number, name));
"""
_ROWS = """SELECT keys.key, cells FROM keys CROSS JOIN entries USING (id)
    WHERE number <= ? AND keys.key {} ORDER BY keys.key"""
_ENTRIES_PER_PAGE = 1_000
# One request to the database takes about as long as this many entries of a scan.
_ENTRIES_PER_REQUEST = 100
_FEW_ENTRIES = 10_000


class Entries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def epoch(self) -> int:
        """The number of the last commit that erased text, or 0."""
        return self._db.execute("SELECT coalesce(max(number), 0) FROM erasures").fetchone()[0]

    def offer(self, commit: Commit, entries: Sequence[Entry]) -> None:
        db = self._db
        with db.writing():
            if db.reached < commit.commit:
                self._forget("= ?", commit.commit)
                db.execute("REPLACE INTO offers VALUES (?, ?)", [commit.commit, commit.commit_hash])
                self._insert(entries)
                sheets.store(db, commit.commit, entries)

    def catch_up(self, ledger: Ledger, cursor: Cursor) -> None:
        cursor.bring_up(self._db, ledger, partial(self._take_in, ledger, cursor))

    def drop_erased_text(self, ledger: Ledger, cursor: Cursor) -> None:
        db = self._db
        with db.writing():
            self.catch_up(ledger, cursor)
            self._forget("> ?", db.reached)
            db.execute("DELETE FROM offers")
            db.holds_erased_text = True

    def is_near(self, ledger: Ledger, cursor: Cursor) -> bool:
        """True if catching up would fetch little, for a copy of this size."""
        lacking = self._not_offered(cursor.commits(ledger, self._db.reached))
        costs = accumulate(commit.entry_count + _ENTRIES_PER_REQUEST for commit in lacking)
        most = _FEW_ENTRIES + self.size() // 4
        return all(cost <= most for cost in costs)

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

    def holding(self, text: str, by_commit: int, most: int) -> set[str]:
        """The identity hashes of all that have had this text as a value, and maybe of others."""
        # A payload is JSON that is kept as a string in JSON, so its texts are quoted twice.
        quoted = orjson.dumps(canonical_json(text).decode())[1:-1]
        query = "SELECT DISTINCT key FROM entries WHERE +number <= ? AND instr(cells, ?) LIMIT ?"
        return {key for (key,) in self._db.execute(query, [by_commit, quoted, most])}

    def histories(self, keys: Collection[str], by_commit: int) -> list[History]:
        rows = self._db.execute(_ROWS.format(ANY_OF), [by_commit, listed(keys)]).fetchall()
        return list(_histories(rows))

    def page(
        self, after: str, by_commit: int, object_types: Collection[str] | None = None
    ) -> list[History]:
        """The next few histories, in the order of their identity hashes."""
        which, types = "> ?", [] if object_types is None else [listed(object_types)]
        if types:
            which += f" AND keys.object_type {ANY_OF}"
        query = f"{_ROWS.format(which)} LIMIT {_ENTRIES_PER_PAGE}"
        page = list(_histories(self._db.execute(query, [by_commit, after, *types]).fetchall()))
        # The last one may have been cut short.
        return page and page[:-1] + self.histories([page[-1][0].identity_hash], by_commit)

    def sheets_of(self, number: int) -> list[sheets.Sheet]:
        return sheets.read(self._db, number) or sheets.made_of(self.of_commit(number))

    def of_commit(self, number: int) -> list[Entry]:
        """Without `superseded_at`."""
        rows = self._db.execute("SELECT key, cells FROM entries WHERE number = ?", [number])
        return [_entry(key, cells) for key, cells in rows.fetchall()]

    def _forget(self, numbers: str, parameter: object) -> None:
        for table in "entries", "sheets":
            self._db.execute(f"DELETE FROM {table} WHERE number {numbers}", [parameter])

    def _not_offered(self, commits: Iterable[Commit]) -> Iterator[Commit]:
        offers = dict[int, str](self._db.execute("SELECT * FROM offers"))
        return (commit for commit in commits if offers.get(commit.commit) != commit.commit_hash)

    def _take_in(self, ledger: Ledger, cursor: Cursor, after: int) -> None:
        db, last = self._db, cursor.number
        missing = list(self._not_offered(cursor.commits(ledger, after)))
        self._fetch(ledger, {commit.commit: commit.entry_count for commit in missing})
        db.execute("DELETE FROM offers WHERE number <= ?", [last])
        db.execute(
            """INSERT INTO keys SELECT key, id, object_type FROM entries
            WHERE number > ? AND number <= ? ORDER BY key""",
            [after, last],
        )
        marked = [commit.commit for commit in missing if commit.mark_count]  # No offer erases.
        marks = [m for m in ledger.erasures(marked[0] - 1) if m.commit <= last] if marked else []
        erased = ErasedText(marks)
        query = "SELECT id, cells FROM keys CROSS JOIN entries USING (id) WHERE keys.key = ?"
        for key in erased.identity_hashes:
            for id, cells in db.execute(query, [key]).fetchall():
                (entry,) = erased.entries([_entry(key, cells)])
                db.execute("UPDATE entries SET cells = ? WHERE id = ?", [_cells(entry), id])
                db.execute("DELETE FROM sheets WHERE number = ?", [entry.commit])
        if erased:
            db.execute("INSERT INTO erasures VALUES (?)", [marks[-1].commit])
            db.holds_erased_text = True

    def _fetch(self, ledger: Ledger, entry_counts: dict[int, int]) -> None:
        """Copy these commits from the database: by one scan, if they are many and small."""
        forget = partial(self._forget, ANY_OF, listed(entry_counts))
        forget()
        wanted = sum(entry_counts.values())
        if len(entry_counts) > max(100, (self.size() + wanted) / _ENTRIES_PER_REQUEST):
            found = (e for e in chain.from_iterable(ledger.scan()) if e.commit in entry_counts)
            if self._insert(found) == wanted:
                return
            forget()  # `entries` waits for what is missing, or says why it is.
        for number, count in entry_counts.items():
            self._insert(entries := ledger.entries(ledger.commit(number)) if count else [])
            sheets.store(self._db, number, entries)

    def _insert(self, entries: Iterable[Entry]) -> int:
        rows = ((e.commit, e.identity_hash, e.element.object_type, _cells(e)) for e in entries)
        return self._db.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", rows).rowcount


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

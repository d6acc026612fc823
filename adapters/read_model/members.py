"""The index of feeds' members. Each mark is read once, however many extracts follow it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

import orjson

from ...pinning.feeds.extracts import feeds_named_in
from ...pinning.feeds.members import said_in
from ...pinning.ledger.batching import batches
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.erased_text import ErasedText
from ...pinning.ledger.identity import Name
from ...pinning.ledger.marks import CORRECTION, FEED, MATCH, Mark
from ...pinning.ports.members import UNKNOWN, Member, Said
from .cache import Cache

_SCHEMA = """
CREATE TABLE IF NOT EXISTS statements (
    feed INTEGER, element BLOB, as_of INTEGER, digest TEXT, written_in INTEGER,
    is_withdrawn INTEGER, own BLOB, name BLOB, PRIMARY KEY (feed, element, as_of)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_own ON statements (own) WHERE own IS NOT NULL;
CREATE TABLE IF NOT EXISTS referrers (own BLOB, element BLOB, PRIMARY KEY (own, element))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS judgements (own BLOB PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS feeds (number INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS corrected (element BLOB PRIMARY KEY) WITHOUT ROWID;
"""
_COMMITS_AT_ONCE = 200
_MARKS_AT_ONCE = 2_000
_KEYS_PER_QUERY = 5_000
_FEED = "(SELECT number FROM feeds WHERE name = ?)"
_STATEMENTS = f"""SELECT element, as_of, digest, written_in, is_withdrawn FROM statements
                  WHERE feed = {_FEED} {{}} ORDER BY element, as_of"""


class SqliteMembers(Cache):
    """An identity hash is kept as its bytes, which halves the file."""

    def catch_up(self) -> None:
        self._ledger.head()
        self._follow(lambda history: history / "members.sqlite", _SCHEMA, self._take_in)

    def feeds(self) -> list[str]:
        return sorted(name for (name,) in self._rows("SELECT name FROM feeds"))

    def some_of(self, feed: str, as_of: int, keys: Collection[str]) -> dict[str, Member]:
        return dict(
            _members(self._among(_STATEMENTS.format("AND element IN ({})"), keys, feed), as_of)
        )

    def all_of(self, feed: str, as_of: int) -> Iterator[tuple[str, Member]]:
        return _members(self._rows(_STATEMENTS.format(""), [feed]), as_of)

    def contested(self) -> Iterator[str]:
        query = """SELECT element FROM statements GROUP BY element HAVING min(feed) < max(feed)
                   UNION SELECT element FROM corrected"""
        # All are read at once, so that no sync waits for the file while they are folded.
        return map(bytes.hex, [element for (element,) in self._rows(query)])

    def homes(self, own_keys: Collection[str]) -> dict[str, Name]:
        rows = self._among("SELECT own, name FROM statements WHERE own IN ({})", own_keys)
        return {own.hex(): Name(*orjson.loads(name)) for own, name in rows}

    def judgements(self, own_keys: Collection[str]) -> dict[str, str]:
        rows = self._among("SELECT own, value FROM judgements WHERE own IN ({})", own_keys)
        return {own.hex(): value for own, value in rows if value}

    def referrers(self, own_keys: Collection[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for own, element in self._among("SELECT * FROM referrers WHERE own IN ({})", own_keys):
            found.setdefault(own.hex(), set()).add(element.hex())
        return found

    def has_unmatched(self, feed: str) -> bool:
        query = f"SELECT 1 FROM statements WHERE feed = {_FEED} AND own = element LIMIT 1"
        return any(self._rows(query, [feed]))

    def _take_in(self, after: int) -> None:
        commits = self._cursor.commits(self._ledger, after)
        for some in batches(commits, _COMMITS_AT_ONCE, _MARKS_AT_ONCE, attrgetter("mark_count")):
            self._add(some, self._ledger.marks_in(some))

    def _add(self, commits: Sequence[Commit], marks: Sequence[Mark]) -> None:
        db = self._db
        statements = [
            (mark.topic.removeprefix(FEED), _element(mark), said_in(mark))
            for mark in marks
            if mark.topic.startswith(FEED)
        ]
        feeds = feeds_named_in(marks) | {feed for feed, _, _ in statements}
        feeds.update(commit.extract.feed for commit in commits if commit.extract)
        db.executemany("INSERT OR IGNORE INTO feeds (name) VALUES (?)", zip(feeds))
        db.executemany(
            f"REPLACE INTO statements VALUES ({_FEED}, ?, ?, ?, ?, ?, ?, ?)",
            ((feed, element, *_cells(said)) for feed, element, said in statements),
        )
        db.executemany(
            "INSERT OR IGNORE INTO referrers VALUES (?, ?)",
            ((bytes.fromhex(own), element) for _, element, said in statements for own in said.via),
        )
        db.executemany(
            "REPLACE INTO judgements VALUES (?, ?)",
            (
                (_element(mark), mark.value if orjson.loads(mark.value)["is_judged"] else None)
                for mark in marks
                if mark.topic == MATCH and mark.value
            ),
        )
        corrected = (_element(mark) for mark in marks if mark.topic.startswith(CORRECTION))
        db.executemany("INSERT OR IGNORE INTO corrected VALUES (?)", zip(corrected))
        db.executemany(
            f"""UPDATE statements SET digest = '{UNKNOWN}' WHERE digest IS NOT NULL
                AND feed IN (SELECT number FROM feeds) AND element = ?""",
            zip(map(bytes.fromhex, ErasedText(marks).identity_hashes)),
        )

    def _among(self, query: str, keys: Collection[str], *first: str) -> Iterator[Any]:
        for some in batches(keys, _KEYS_PER_QUERY):
            places = ", ".join("?" * len(some))
            yield from self._rows(query.format(places), [*first, *map(bytes.fromhex, some)])


def _cells(said: Said) -> tuple[object, ...]:
    name = said.element and orjson.dumps([*said.element])
    return *said[:4], said.own and bytes.fromhex(said.own), name


def _element(mark: Mark) -> bytes:
    return bytes.fromhex(mark.identity_hash)


def _members(rows: Iterable[Any], as_of: int) -> Iterator[tuple[str, Member]]:
    for element, statements in groupby(rows, itemgetter(0)):
        standing = [row for row in statements if not row[-1]]
        earlier = [row for row in standing if row[1] <= as_of]
        said = Said(*earlier[-1][1:4]) if earlier else None
        yield element.hex(), Member(said, len(earlier) < len(standing))

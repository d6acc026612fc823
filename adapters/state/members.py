"""The index of feeds' members, in SQLite."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from ...pinning.ledger.batching import batches
from ...pinning.ledger.identity import Name
from ...pinning.ports.members import UNKNOWN, Member, News, Reached, Said

SCHEMA = """
PRAGMA synchronous = NORMAL;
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
CREATE TABLE IF NOT EXISTS reached (number INTEGER, commit_hash TEXT);
"""
_KEYS_PER_QUERY = 5_000
_FEED = "(SELECT number FROM feeds WHERE name = ?)"
_STATEMENTS = f"""SELECT element, as_of, digest, written_in, is_withdrawn FROM statements
                  WHERE feed = {_FEED} {{}} ORDER BY element, as_of"""


class SqliteMembers:
    """An identity hash is kept as its bytes, which halves the file."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reached(self) -> Reached | None:
        return self._db.execute("SELECT number, commit_hash FROM reached").fetchone()

    def add(self, news: News, expected: Reached | None, reached: Reached) -> bool:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if self.reached() != expected:
                return False
            feeds = {*news.feeds, *(feed for feed, _, _ in news.statements)}
            db.executemany("INSERT OR IGNORE INTO feeds (name) VALUES (?)", zip(feeds))
            db.executemany(
                f"REPLACE INTO statements VALUES ({_FEED}, ?, ?, ?, ?, ?, ?, ?)",
                ((feed, bytes.fromhex(key), *_cells(said)) for feed, key, said in news.statements),
            )
            db.executemany(
                "INSERT OR IGNORE INTO referrers VALUES (?, ?)",
                (
                    (bytes.fromhex(own), bytes.fromhex(key))
                    for _, key, said in news.statements
                    for own in said.via
                ),
            )
            judged = ((bytes.fromhex(own), value) for own, value in news.matches)
            db.executemany("REPLACE INTO judgements VALUES (?, ?)", judged)
            db.executemany("INSERT OR IGNORE INTO corrected VALUES (?)", _rows(news.corrected))
            db.executemany(
                f"""UPDATE statements SET digest = '{UNKNOWN}' WHERE digest IS NOT NULL
                    AND feed IN (SELECT number FROM feeds) AND element = ?""",
                _rows(news.erased),
            )
            db.execute("DELETE FROM reached")
            db.execute("INSERT INTO reached VALUES (?, ?)", reached)
        return True

    def clear(self, expected: Reached) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if self.reached() == expected:
                for table in (
                    "statements",
                    "feeds",
                    "corrected",
                    "referrers",
                    "judgements",
                    "reached",
                ):
                    db.execute(f"DELETE FROM {table}")

    def feeds(self) -> list[str]:
        return sorted(name for (name,) in self._db.execute("SELECT name FROM feeds"))

    def some_of(self, feed: str, as_of: int, keys: Collection[str]) -> dict[str, Member]:
        return dict(
            _members(self._among(_STATEMENTS.format("AND element IN ({})"), keys, feed), as_of)
        )

    def all_of(self, feed: str, as_of: int) -> Iterator[tuple[str, Member]]:
        return _members(self._db.execute(_STATEMENTS.format(""), [feed]), as_of)

    def contested(self) -> Iterator[str]:
        query = """SELECT element FROM statements GROUP BY element HAVING min(feed) < max(feed)
                   UNION SELECT element FROM corrected"""
        return (element.hex() for (element,) in self._db.execute(query))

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
        return self._db.execute(query, [feed]).fetchone() is not None

    def _among(self, query: str, keys: Collection[str], *first: str) -> Iterator[Any]:
        for some in batches(keys, _KEYS_PER_QUERY):
            places = ", ".join("?" * len(some))
            yield from self._db.execute(query.format(places), [*first, *map(bytes.fromhex, some)])


def _cells(said: Said) -> tuple[object, ...]:
    name = said.element and orjson.dumps([*said.element])
    return *said[:4], said.own and bytes.fromhex(said.own), name


def _rows(identity_hashes: Iterable[str]) -> Iterable[tuple[bytes]]:
    return zip(map(bytes.fromhex, identity_hashes))


def _members(rows: Iterable[Any], as_of: int) -> Iterator[tuple[str, Member]]:
    for element, statements in groupby(rows, itemgetter(0)):
        standing = [row for row in statements if not row[-1]]
        earlier = [row for row in standing if row[1] <= as_of]
        said = Said(*earlier[-1][1:4]) if earlier else None
        yield element.hex(), Member(said, len(earlier) < len(standing))

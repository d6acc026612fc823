"""The index of elements by their values, in SQLite."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterable

from ..spools.scratch import ANY_OF, listed

SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS filings (key INTEGER, iri TEXT, PRIMARY KEY (key, iri)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reached (filing TEXT PRIMARY KEY, number INTEGER, commit_hash TEXT);
"""


class SqliteIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, filings: Iterable[tuple[str, str]]) -> None:
        rows = [(_digest(key), iri) for key, iri in filings]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO filings VALUES (?, ?)", rows)

    def get(self, keys: Collection[str]) -> set[str]:
        query = f"SELECT iri FROM filings WHERE key {ANY_OF}"
        return {iri for (iri,) in self._db.execute(query, [listed([*map(_digest, keys)])])}

    def reached(self, filing: str) -> tuple[int, str] | None:
        query = "SELECT number, commit_hash FROM reached WHERE filing = ?"
        return self._db.execute(query, [filing]).fetchone()

    def advance(self, filing: str, commit: int, commit_hash: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO reached VALUES (?, ?, ?)", [filing, commit, commit_hash])


def _digest(key: str) -> int:
    """Too short to give away a value that is erased later. A collision only costs a lookup."""
    return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:3])

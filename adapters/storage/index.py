"""Elements by their values, in SQLite."""

import sqlite3
from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager

from .scratch import ANY_OF, listed, scratch_database

_SCHEMA = "CREATE TABLE filings (key TEXT, iri TEXT, PRIMARY KEY (key, iri)) WITHOUT ROWID;"


@contextmanager
def temporary_index() -> Generator["SqliteIndex"]:
    with scratch_database(_SCHEMA) as db:
        yield SqliteIndex(db)


class SqliteIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, filings: Iterable[tuple[str, str]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO filings VALUES (?, ?)", filings)

    def get(self, keys: Collection[str]) -> set[str]:
        rows = self._db.execute(f"SELECT iri FROM filings WHERE key {ANY_OF}", [listed(keys)])
        return {iri for (iri,) in rows}

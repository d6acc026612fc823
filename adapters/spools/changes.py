"""The elements that a follower has yet to be given, in a temporary SQLite database."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager

from .scratch import scratch_database

_SCHEMA = "CREATE TABLE changes (key TEXT PRIMARY KEY, number INTEGER) WITHOUT ROWID;"
_ADD = """INSERT INTO changes VALUES (?, ?)
    ON CONFLICT DO UPDATE SET number = max(number, excluded.number)"""


@contextmanager
def temporary_change_list() -> Generator["SqliteChangeList"]:
    with scratch_database(_SCHEMA) as db:
        yield SqliteChangeList(db)


class SqliteChangeList:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, changes: Iterable[tuple[str, int]]) -> None:
        self._db.executemany(_ADD, changes)

    def __iter__(self) -> Iterator[tuple[str, int]]:
        return self._db.execute("SELECT key, number FROM changes ORDER BY number, key")

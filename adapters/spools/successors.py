"""The elements that a migration moves, in a temporary SQLite database."""

import sqlite3
from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager

from .scratch import ANY_OF, listed, scratch_database

_SCHEMA = "CREATE TABLE moves (iri TEXT PRIMARY KEY, successor TEXT) WITHOUT ROWID;"


@contextmanager
def temporary_successors() -> Generator["SqliteSuccessors"]:
    with scratch_database(_SCHEMA) as db:
        yield SqliteSuccessors(db)


class SqliteSuccessors:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, moves: Iterable[tuple[str, str]]) -> None:
        self._db.executemany("REPLACE INTO moves VALUES (?, ?)", moves)

    def of(self, iris: Collection[str]) -> dict[str, str]:
        query = f"SELECT iri, successor FROM moves WHERE iri {ANY_OF}"
        return dict(self._db.execute(query, [listed(iris)]).fetchall())

"""A temporary SQLite database that threads share."""

import sqlite3
import weakref
from collections.abc import Generator
from contextlib import contextmanager
from threading import Lock
from typing import Any


class SharedScratch:
    """It spills to a file that has no name, and is gone when this object is."""

    def __init__(self, schema: str) -> None:
        self._lock = Lock()
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close).atexit = False
        # Erased values must not linger in free pages.
        self._db.executescript(f"PRAGMA secure_delete = ON; PRAGMA cache_size = -65536; {schema}")

    def rows(self, sql: str, **parameters: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Generator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

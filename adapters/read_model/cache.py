"""An index that follows the ledger in a file of its own, so that it costs only those who use it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ...pinning.ports.index import DamagedCacheError
from ...pinning.read.ledger import Ledger
from .database import Database
from .home import Cursor, Home, TakeIn, attempted


class Cache(ExitStack):
    """It holds no text that can be erased, and so outlasts an epoch."""

    _cursor: Cursor
    _db: Database

    def __init__(self, homes: Callable[[], Iterable[Home]], ledger: Ledger) -> None:
        super().__init__()
        self._homes = homes
        self._ledger = ledger

    def discard(self, problem: object) -> DamagedCacheError:
        """For damage that shows only once the cache is in use. Returns the error to raise."""
        self._cursor.discard()
        return DamagedCacheError(self._cursor.folder.parent, problem)

    def _follow(self, file: Callable[[Path], Path], schema: str, take_in: TakeIn) -> None:
        """Open the file, and catch up. After that, it can be read even if it is deleted."""

        def attempt(cursor: Cursor) -> None:
            self.close()
            self._cursor = cursor
            self._db = self.enter_context(closing(Database(file(cursor.folder), schema)))
            cursor.bring_up(self._db, self._ledger, take_in)

        attempted(self._homes(), attempt)

    def _rows(self, query: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        try:
            found = self._db.execute(query, parameters)
            while rows := found.fetchmany(1_000):
                yield from rows
        except sqlite3.DatabaseError as error:
            raise self.discard(error) from error

"""An index that follows the ledger in a file of its own, so that it costs only those who use it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from ...pinning.ports.index import DamagedCacheError
from ...pinning.read.ledger import Ledger
from .database import FAILURES, Database
from .home import Cursor, Home


class Cache:
    """It holds no text that can be erased, and so outlasts an epoch."""

    SCHEMA: ClassVar[str]

    def __init__(self, homes: Callable[[], Iterable[Home]], ledger: Ledger) -> None:
        """`homes` gives the places to try, one after another."""
        self._homes = homes
        self._ledger = ledger
        self._opened: tuple[Cursor, Database] | None = None

    def close(self) -> None:
        if self._opened:
            self._opened[1].close()

    def discard(self, problem: object) -> DamagedCacheError:
        """For damage that shows only once it is in use. Returns the error to raise."""
        self._cursor.discard()
        return DamagedCacheError(f"the cache in {self._cursor.folder.parent} failed: {problem}.")

    @property
    def _cursor(self) -> Cursor:
        assert self._opened, "it has caught up"
        return self._opened[0]

    @property
    def _db(self) -> Database:
        assert self._opened, "it has caught up"
        return self._opened[1]

    def _follow(self, file_in: Callable[[Path], Path], take_in: Callable[[int], object]) -> None:
        """Catch up with what the ledger last saw. After that, the file can be read even if it is
        deleted. One that cannot be used is made again, and if that fails too, somewhere else."""
        problem = None
        for home in self._homes():
            cursor = None
            try:
                self.close()
                cursor = home.cursor()
                self._opened = cursor, Database(file_in(cursor.folder), self.SCHEMA)
                return cursor.bring_up(self._db, self._ledger, take_in)
            except (*FAILURES, DamagedCacheError) as error:
                problem = error
                if cursor:
                    cursor.discard()
        raise DamagedCacheError(f"no cache could be made: {problem}.") from problem

    def _rows(self, query: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        try:
            found = self._db.execute(query, parameters)
            while rows := found.fetchmany(1_000):
                yield from rows
        except sqlite3.DatabaseError as error:
            raise self.discard(error) from error

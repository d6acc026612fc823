"""A SQLite file of the read model, which notices if anything else has written to it."""

import os
import sqlite3
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

PATIENCE_SECONDS = 600.0
FAILURES = OSError, sqlite3.DatabaseError
"""What a file raises if it is damaged, deleted, locked, read-only or on a full disk."""

_SETTINGS = """
PRAGMA journal_mode = TRUNCATE;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -32768;
"""
_ANY_READ = "SELECT 1 FROM sqlite_schema LIMIT 1"
# Windows may set the time again as a file is closed, so any time must do there.
_SEAL_NANOSECONDS = 1 if os.name == "nt" else 2 * 10**9


class Database(sqlite3.Connection):
    """SQLite has no checksums, so it would not notice that a row was changed or lost. Each write
    therefore *seals* the file, by setting its time of modification to a whole, even second. Any
    other program that writes to it, or copies it while it is in use, leaves a time that is not.
    """

    def __init__(self, file: Path, schema: str, patience_seconds: float = PATIENCE_SECONDS) -> None:
        # A server takes each item of a stream in whichever thread is free.
        super().__init__(file, patience_seconds, isolation_level=None, check_same_thread=False)
        self._file = file
        self.holds_erased_text = False
        """Set it while `writing`. Even `secure_delete` may leave text in a page's gaps."""
        self.executescript(_SETTINGS)
        with self:
            self.execute("BEGIN")
            if is_made := self.execute(_ANY_READ).fetchall():
                self._require_seal()
        if not is_made:
            with self.writing(is_new=True):
                for statement in schema.split(";"):
                    self.execute(statement)

    @property
    def reached(self) -> int:
        """The number of the last commit that it has taken in."""
        return self.execute("PRAGMA user_version").fetchall()[0][0]

    @reached.setter
    def reached(self, commit: int) -> None:
        self.execute(f"PRAGMA user_version = {commit}")

    @contextmanager
    def writing(self, *, is_new: bool = False) -> Generator[None]:
        """One transaction, or a part of the one that is open."""
        if self.in_transaction:
            yield
            return
        with self:
            self.execute("BEGIN IMMEDIATE")
            if not is_new:
                self._require_seal()
            # This keeps the lock past the commit, so that nobody sees the file unsealed.
            self.execute("PRAGMA locking_mode = EXCLUSIVE")
            try:
                with self:
                    yield
            finally:
                if self.holds_erased_text:
                    self.execute("VACUUM")
                    self.holds_erased_text = False
                sealed = time.time_ns() // _SEAL_NANOSECONDS * _SEAL_NANOSECONDS
                os.utime(self._file, ns=(sealed, sealed))
                self.executescript(f"PRAGMA locking_mode = NORMAL; {_ANY_READ}")

    def _require_seal(self) -> None:
        if self._file.stat().st_mtime_ns % _SEAL_NANOSECONDS:
            raise sqlite3.DatabaseError(f"{self._file.name} was changed from outside")

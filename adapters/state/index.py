"""Elements by their values, in a SQLite file beside the store. It can be deleted at any time."""

import hashlib
import sqlite3
import time
from collections.abc import Collection, Generator, Iterable
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ...ontology.errors import BackendError
from ..spools.scratch import ANY_OF, listed

_FORMAT = 1
_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS filings (key INTEGER, iri TEXT, PRIMARY KEY (key, iri)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reached (filing TEXT PRIMARY KEY, number INTEGER, commit_hash TEXT);
"""
_PATIENCE_SECONDS = 120
_UNUSED_SECONDS = 7 * 86_400


class IndexFile:
    """With no folder, it lasts as long as this object."""

    def __init__(self, cache_folder: Path | None, schema_version: str) -> None:
        self._cache_folder = cache_folder
        self._name = f"{_FORMAT}-{schema_version[:32]}.sqlite"

    @contextmanager
    def open(self) -> Generator["SqliteIndex"]:
        folder = Path(self._cache_folder or self._temporary.name) / "holders"
        folder.mkdir(parents=True, exist_ok=True)
        self._remove_other_models(folder)
        try:
            with closing(sqlite3.connect(folder / self._name, timeout=_PATIENCE_SECONDS)) as db:
                db.executescript(_SCHEMA)
                yield SqliteIndex(db)
        except sqlite3.DatabaseError as error:
            # What the caller's other databases raise passes through here too.
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_BUSY"):
                raise
            raise BackendError(
                f"the index of values in {folder} cannot be used: {error}.",
                hint="Delete that folder, which the next write makes again.",
                code="bad-index",
            ) from error

    @cached_property
    def _temporary(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="ontopin-", ignore_cleanup_errors=True)

    def _remove_other_models(self, folder: Path) -> None:
        for file in folder.glob("*.sqlite"):
            with suppress(OSError):
                if file.name != self._name and file.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    file.unlink()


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

"""The SQLite files beside a store that index its ledger. They can be deleted at any time."""

import sqlite3
import time
from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ...ontology.errors import BackendError
from . import index, members, tree_cache

_FORMAT = 1
_PATIENCE_SECONDS = 120
_UNUSED_SECONDS = 7 * 86_400


class IndexFiles:
    """With no folder, they last as long as this object."""

    def __init__(self, cache_folder: Path | None, schema_version: str) -> None:
        self._cache_folder = cache_folder
        self._model = schema_version[:32]

    @contextmanager
    def open_values(self) -> Generator[index.SqliteIndex]:
        with self._open("holders", f"{_FORMAT}-{self._model}", index.SCHEMA) as db:
            yield index.SqliteIndex(db)

    @contextmanager
    def open_members(self) -> Generator[members.SqliteMembers]:
        with self._open("members", str(_FORMAT), members.SCHEMA) as db:
            yield members.SqliteMembers(db)

    @contextmanager
    def open_tree(self) -> Generator[tree_cache.SqliteTreeCache]:
        with self._open("tree", str(_FORMAT), tree_cache.SCHEMA) as db:
            yield tree_cache.SqliteTreeCache(db)

    @contextmanager
    def _open(self, subject: str, stem: str, schema: str) -> Generator[sqlite3.Connection]:
        folder = Path(self._cache_folder or self._temporary.name) / subject
        folder.mkdir(parents=True, exist_ok=True)
        _remove_unused(folder, stem)
        try:
            with closing(
                sqlite3.connect(folder / f"{stem}.sqlite", timeout=_PATIENCE_SECONDS)
            ) as db:
                db.executescript(schema)
                yield db
        except sqlite3.DatabaseError as error:
            # What the caller's other databases raise passes through here too.
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_BUSY"):
                raise
            raise BackendError(
                f"the index in {folder} cannot be used: {error}.",
                hint="Delete that folder, which is made again when it is needed.",
                code="bad-index",
            ) from error

    @cached_property
    def _temporary(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="ontopin-", ignore_cleanup_errors=True)


def _remove_unused(folder: Path, stem_in_use: str) -> None:
    for file in folder.glob("*.sqlite"):
        with suppress(OSError):
            if file.stem != stem_in_use and file.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                file.unlink()

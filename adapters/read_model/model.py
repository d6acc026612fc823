"""The read model's folder, which may be deleted at any time, and which processes share.

    read-model/entries-1.sqlite     the copy
    read-model/EPOCH/MODEL/         what is made from it: RDF views, and the explorer's index

That layout is the whole rule of staleness. An erasure or a replaced history begins a new epoch,
and the old one's folder is removed. A changed model gets a folder of its own.
"""

import os
import sqlite3
import weakref
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import TypeVar

from ...ontology.errors import BackendError
from ...pinning.ledger.canonical import sha256
from ...pinning.ports.backend import CommitRows
from ...pinning.read.ledger import Ledger
from .entries import SCHEMA, Cursor, Entries
from .reading import Reading

_Result = TypeVar("_Result")

_COPY = "entries-1.sqlite"
"""The number changes with the form of the copy, or of anything that is made from it."""
_MODELS_KEPT = 4
_ATTEMPTS = 4
_READER_SECONDS = 600
_WRITER_SECONDS = 0.25
# A reader fetches a smaller commit sooner than a writer could sync it to disk.
_FEWEST_OFFERED = 100


class ReadModel:
    """Without a cache folder, it lasts until `close`. Threads may share it."""

    def __init__(self, cache_folder: Path | None) -> None:
        temporary = None if cache_folder else mkdtemp(prefix="ontopin-")
        self._folder = Path(cache_folder or str(temporary)).absolute() / "read-model"
        self._is_temporary = cache_folder is None
        self.close = weakref.finalize(self, lambda: temporary and rmtree(temporary, True))

    def offer(self, rows: CommitRows) -> None:
        """Keep a commit that is about to be stored. If that fails, a reader fetches it."""
        # A commit's hash does not tell whether it has its text, so an offer must have all of it.
        is_whole = not any(entry.content.payload.is_erased for entry in rows.entries)
        if is_whole and len(rows.entries) >= _FEWEST_OFFERED:
            with suppress(OSError, sqlite3.DatabaseError), self._opened(_WRITER_SECONDS) as entries:
                entries.offer(rows.commit, rows.entries)

    def read(self, ledger: Ledger, work: Callable[[Reading], _Result]) -> _Result:
        """Catch up with what the ledger last saw, and do the work. If a file turns out to be
        damaged or gone, the work is done again."""
        failure: Exception | None = None
        for attempt in range(_ATTEMPTS):
            folder = self._folder
            try:
                with self._opened(_READER_SECONDS) as entries:
                    cursor, head = entries.cursor(), ledger.head_last_seen()
                    if cursor is None or cursor.commit_hash != (head and head.commit_hash):
                        cursor = self._catch_up(entries, ledger, drops_offers=False)
                    folder = self._folder_of_model(cursor, ledger)
                    return work(Reading(ledger, entries, cursor, folder))
            except (OSError, RuntimeError, sqlite3.DatabaseError) as error:
                failure = error  # RocksDB reports damage as a RuntimeError.
                # Most likely another process has removed something, and the rest is sound.
                is_gone = isinstance(error, FileNotFoundError) or not folder.exists()
                if not is_gone or attempt > 1:
                    rmtree(self._folder, ignore_errors=True)
        raise BackendError(
            f"the cache in {self._folder} could not be made: {failure}",
            hint="See that the disk has room, and that the folder can be written.",
            code="query-cache",
        ) from failure

    def drop_erased_text(self, ledger: Ledger) -> None:
        """Call it with the turn, since it drops the offers: those of a dead run may have it too."""
        if self._folder.exists():
            try:
                with self._opened(_READER_SECONDS) as entries:
                    self._catch_up(entries, ledger, drops_offers=True)
            except (OSError, sqlite3.DatabaseError, BackendError):
                rmtree(self._folder)

    @contextmanager
    def _opened(self, patience_seconds: float) -> Generator[Entries]:
        if self._is_temporary and not self.close.alive:
            raise store_closed()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._folder / _COPY, timeout=patience_seconds)) as db:
            db.executescript(SCHEMA)
            yield Entries(db)

    def _catch_up(self, entries: Entries, ledger: Ledger, *, drops_offers: bool) -> Cursor:
        from filelock import FileLock  # It is slow to import, and a writer does not need it.

        with FileLock(self._folder / f"{_COPY}.lock", poll_interval=0.01):
            cursor = entries.catch_up(ledger, drops_offers=drops_offers)
            for path in self._folder.iterdir():
                if path.is_dir() and path.name != cursor.epoch:
                    rmtree(path, ignore_errors=True)
                elif path.is_file() and not path.name.startswith(_COPY):
                    path.unlink()
        return cursor

    def _folder_of_model(self, cursor: Cursor, ledger: Ledger) -> Path:
        model = sha256(f"{ledger.catalog.schema_version} {ledger.catalog.source_hash}")
        folder = self._folder / cursor.epoch / model[:32]
        if not folder.exists():
            others = sorted(folder.parent.glob("*"), key=os.path.getmtime, reverse=True)
            for other in others[_MODELS_KEPT - 1 :]:
                rmtree(other, ignore_errors=True)
            folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        return folder


def store_closed() -> BackendError:
    return BackendError(
        "the store is closed.", hint="Query it inside its `with` block.", code="store-closed"
    )

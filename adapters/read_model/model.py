"""The way into the read model, for the store's readers and its writer. `home.py` has its rules."""

import weakref
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from shutil import rmtree
from tempfile import gettempdir
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from ...ontology.errors import BackendError
from ...pinning.ledger.canonical import sha256
from ...pinning.ledger.entries import History
from ...pinning.ledger.erased_text import ErasedText
from ...pinning.ports.backend import CommitRows
from ...pinning.ports.index import Filing
from ...pinning.read.ledger import Ledger
from .database import FAILURES, PATIENCE_SECONDS, Database
from .entries import FILE, SCHEMA, Entries
from .home import Cursor, Home, attempted, folder_of_model, is_damage
from .reading import Reading
from .tree import SqliteTreeCache
from .values import SqliteIndex

if TYPE_CHECKING:
    from .members import SqliteMembers

_Result = TypeVar("_Result")

_ATTEMPTS = 4
_BRIEF_SECONDS = 0.25
# A reader fetches a smaller commit sooner than a writer could sync it to disk.
_FEWEST_OFFERED = 100


class ReadModel:
    """Without a cache folder, it lasts until `close`. Threads may share it."""

    def __init__(self, cache_folder: Path | None, published: Ledger) -> None:
        self._ledger = published
        self._kept = cache_folder and Home(cache_folder.absolute() / "read-model", published)
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        if "_temporary" in vars(self):
            rmtree(self._temporary.root, ignore_errors=True)

    def offer(self, rows: CommitRows) -> None:
        """Keep a commit that is about to be stored. If that fails, a reader fetches it."""
        # A commit's hash does not tell whether it has its text, so an offer must have all of it.
        is_whole = not any(entry.content.payload.is_erased for entry in rows.entries)
        if is_whole and len(rows.entries) >= _FEWEST_OFFERED and not ErasedText(rows.marks):
            with suppress(*FAILURES):
                cursor = self._home.cursor(_BRIEF_SECONDS, moves=False)
                with _entries(cursor, _BRIEF_SECONDS) as entries:
                    entries.offer(rows.commit, rows.entries)

    def read(self, ledger: Ledger, work: Callable[[Reading], _Result]) -> _Result:
        """Catch up with what the ledger last saw, and do the work. If a file turns out to be
        damaged or gone, the work is done again."""
        if self._is_closed and not self._kept:
            raise store_closed()

        def attempt(cursor: Cursor) -> _Result:
            with _entries(cursor) as entries:
                reading = _reading(ledger, entries, cursor)
                try:
                    return work(reading)
                except (*FAILURES, RuntimeError) as error:  # RocksDB raises the last for damage.
                    if is_damage(error) and reading.folder.exists():
                        raise OSError(error) from error
                    raise FileNotFoundError(error) from error

        return attempted([self._home] * _ATTEMPTS, attempt)

    def scan(
        self, ledger: Ledger, after: str, object_types: Collection[str] | None
    ) -> Iterator[History]:
        """`Ledger.scan` of what is published. It reads the copy, unless that is far behind, busy
        or unusable. So whoever wants one page, or one rare type, never waits for a whole copy."""
        ledger, cursor = ledger.seen_from(self._ledger.viewpoint), None
        ledger.head_of_any_namespace()
        try:
            if cursor := self._kept and self._kept.cursor(_BRIEF_SECONDS):
                with _entries(cursor, _BRIEF_SECONDS) as entries:
                    if entries.is_near(ledger, cursor):
                        copied = _reading(ledger, entries, cursor).ledger
                        for history in copied.scan(after, object_types):
                            yield history
                            after = history[0].identity_hash
                        return
        except FAILURES as error:
            if cursor and is_damage(error):
                cursor.discard()
        yield from ledger.scan(after, object_types)

    def open_index(self, ledger: Ledger, filing: Filing) -> SqliteIndex:
        return SqliteIndex(self._homes, ledger, filing, partial(self.scan, ledger, ""))

    def open_members(self) -> "SqliteMembers":
        from .members import SqliteMembers  # It loads the feeds, which a query does not need.

        return SqliteMembers(self._homes, self._ledger)

    def open_tree(self) -> SqliteTreeCache:
        return SqliteTreeCache(self._homes, self._ledger)

    def remembered(self, question: str, answer: Callable[[], bool]) -> bool:
        """Keeps one answer between commands. `question` names all that it depends on."""
        file = self._home.root / "verdict"
        with suppress(OSError):
            for verdict in True, False:
                if file.read_bytes() == f"{question} {verdict}".encode():
                    return verdict
        verdict = answer()
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, exist_ok=True)
            file.write_bytes(f"{question} {verdict}".encode())
        return verdict

    def drop_erased_text(self) -> None:
        """Call it with the turn, since it drops the offers: those of a dead run may have it too."""
        root = self._home.root
        try:
            if root.exists():
                cursor = self._home.cursor()
                if (cursor.folder / FILE).exists():
                    with _entries(cursor) as entries:
                        entries.drop_erased_text(self._ledger, cursor)
                for folder in root.glob("*/epochs"):
                    rmtree(folder)
        except (*FAILURES, BackendError):
            if root.exists():
                rmtree(root)

    @property
    def _home(self) -> Home:
        return self._kept or self._temporary

    @cached_property
    def _temporary(self) -> Home:
        root = Path(gettempdir(), f"ontopin-{uuid4().hex}")
        weakref.finalize(self, rmtree, root, True)
        return Home(root, self._ledger)

    def _homes(self) -> Iterator[Home]:
        """A write must not fail because the project's folder is read-only, or its disk is full."""
        yield from [self._home] * 2
        yield from [self._temporary] * 2


@contextmanager
def _entries(cursor: Cursor, patience_seconds: float = PATIENCE_SECONDS) -> Generator[Entries]:
    with closing(Database(cursor.folder / FILE, SCHEMA, patience_seconds)) as db:
        yield Entries(db)


def _reading(ledger: Ledger, entries: Entries, cursor: Cursor) -> Reading:
    entries.catch_up(ledger, cursor)
    epochs, epoch = cursor.folder / "epochs", entries.epoch()
    for folder in epochs.glob("*"):
        if not folder.name.isdecimal() or int(folder.name) < epoch:
            rmtree(folder, ignore_errors=True)
    model = sha256(f"{ledger.catalog.schema_version} {ledger.catalog.source_hash}")
    return Reading(ledger, entries, cursor, folder_of_model(epochs / str(epoch), model))


def store_closed() -> BackendError:
    return BackendError(
        "the store is closed.", hint="Query it inside its `with` block.", code="store-closed"
    )

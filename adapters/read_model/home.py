"""The read model's folder, which may be deleted at any time, and which processes share.

    cursor.sqlite                   a commit's number and hash, and the name of HISTORY
    verdict                         whether the files' model is in force, for one head and model
    HISTORY/entries.sqlite          the copy of the entries
    HISTORY/members.sqlite          the index of feeds' members
    HISTORY/tree.sqlite             the Merkle tree's hashes
    HISTORY/values/MODEL/           the indexes of keys, and of the values that rows are matched by
    HISTORY/epochs/EPOCH/MODEL/     what holds the copy's text: RDF views, and the explorer's index

That layout is the whole rule of staleness. All that is in HISTORY is of the commits that lead to
the cursor's, so a commit's number says how far a cache has got. If the store lacks the cursor's
commit, or a file is damaged, the folder goes and another takes its place. An erasure begins a new
epoch, and a changed model gets a folder of its own.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple, TypeAlias, TypeVar
from uuid import uuid4

from ...ontology.errors import ConflictError
from ...pinning.ledger.commits import Commit
from ...pinning.ports.index import DamagedCacheError
from ...pinning.read.ledger import Ledger
from .database import FAILURES, PATIENCE_SECONDS, Database

TakeIn: TypeAlias = Callable[[int], object]
"""Adds to a cache the commits after a number, up to the cursor."""

_Result = TypeVar("_Result")

_CURSOR = "cursor-1.sqlite"
"""The number changes with the form of anything in the folder."""
_SCHEMA = "CREATE TABLE IF NOT EXISTS cursor (history TEXT, number INT, commit_hash TEXT)"
_MODELS_KEPT = 4


class Cursor(NamedTuple):
    folder: Path
    number: int
    commit_hash: str | None

    def is_in(self, ledger: Ledger) -> bool:
        return not self.number or ledger.has(self.number, self.commit_hash)

    def require_same_history(self, ledger: Ledger) -> None:
        """Call it before keeping what was read from the database."""
        if not self.is_in(ledger):
            raise other_history()

    def commits(self, ledger: Ledger, after: int) -> Iterator[Commit]:
        return islice(ledger.commits(after), max(self.number - after, 0))

    def bring_up(self, db: Database, ledger: Ledger, take_in: TakeIn) -> None:
        if db.reached < self.number:
            with db.writing():
                if (after := db.reached) < self.number:  # Or another process has just done it.
                    take_in(after)
                    self.require_same_history(ledger)
                    db.reached = self.number

    def discard(self) -> None:
        """The next folder has another name, so a process that still has a file open is safe."""
        rmtree(self.folder, ignore_errors=True)


class Home:
    def __init__(self, root: Path, published: Ledger) -> None:
        self.root = root
        self._ledger = published

    def cursor(self, patience_seconds: float = PATIENCE_SECONDS, *, moves: bool = True) -> Cursor:
        """Move it to the head that the ledger last saw. No cache moves until it is needed."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        head = self._ledger.viewpoint.visible.horizon.head
        try:
            with closing(Database(self.root / _CURSOR, _SCHEMA, patience_seconds)) as db:
                cursor = self._stored(db)
                if cursor and (not moves or cursor.commit_hash == (head and head.commit_hash)):
                    return cursor
                with db.writing():
                    return self._moved(db, head)
        except FAILURES as error:
            if is_damage(error):
                rmtree(self.root, ignore_errors=True)
            raise

    def _stored(self, db: Database) -> Cursor | None:
        rows = db.execute("SELECT * FROM cursor").fetchall()
        cursors = (Cursor(self.root / history, *commit) for history, *commit in rows)
        return next((cursor for cursor in cursors if cursor.folder.exists()), None)

    def _moved(self, db: Database, head: Commit | None) -> Cursor:
        cursor = self._stored(db)
        if cursor is None or not cursor.is_in(self._ledger):
            cursor = Cursor(self.root / uuid4().hex, 0, None)
            cursor.folder.mkdir()
        if head and head.commit > cursor.number:
            cursor = Cursor(cursor.folder, head.commit, head.commit_hash)
        db.execute("DELETE FROM cursor")
        db.execute("INSERT INTO cursor VALUES (?, ?, ?)", [cursor.folder.name, *cursor[1:]])
        for path in self.root.iterdir():
            if path.is_dir() and path != cursor.folder:
                rmtree(path, ignore_errors=True)
            elif ".sqlite" in path.name and not path.name.startswith(_CURSOR):
                path.unlink()
        return cursor


def attempted(homes: Iterable[Home], work: Callable[[Cursor], _Result]) -> _Result:
    """Try the work in each home in turn. A folder in which it fails is made again, except that
    another process may at first be to blame."""
    root = failure = None
    for attempt, home in enumerate(homes):
        root, cursor = home.root, None
        try:
            return work(cursor := home.cursor())
        except (*FAILURES, DamagedCacheError) as error:
            failure = error
            if cursor and (attempt > 1 or is_damage(error)):
                cursor.discard()
    raise DamagedCacheError(root, failure) from failure


def folder_of_model(parent: Path, model_hash: str) -> Path:
    """Those of the models that were used longest ago are removed."""
    folder = parent / model_hash[:32]
    if not folder.exists():
        others = sorted(parent.glob("*"), key=os.path.getmtime, reverse=True)
        for other in others[_MODELS_KEPT - 1 :]:
            rmtree(other, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    return folder


def is_damage(error: Exception) -> bool:
    """False if another process has only locked or removed something, and the rest is sound."""
    is_locked = getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY"
    return not (is_locked or isinstance(error, FileNotFoundError))


def other_history() -> ConflictError:
    return ConflictError(
        "the store's history was replaced while it was being read.",
        hint="Ask again.",
        code="other-history",
    )

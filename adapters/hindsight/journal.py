"""What has been sent to one bank, and what is still to do. Hindsight's ids live only here."""

import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from ...ontology.errors import BackendError
from ...pinning.ledger.canonical import json_hash, sha256
from ...pinning.ledger.entries import PAST
from ...pinning.ledger.marks import Mark
from ...pinning.read.ledger import Ledger
from ..erasure.journals import FORGOTTEN, forget_erased
from .client import Client
from .wire import RetainItem

_FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS cursor (commit_number INTEGER, commit_hash TEXT, config_hash TEXT);
CREATE TABLE IF NOT EXISTS documents (
    identity_hash TEXT PRIMARY KEY,
    status TEXT NOT NULL DEFAULT 'unknown',
    due INTEGER NOT NULL DEFAULT {PAST},
    outline TEXT,
    awaits_item INTEGER NOT NULL DEFAULT 0,
    operation_id TEXT,
    memory_ids TEXT
);
CREATE INDEX IF NOT EXISTS documents_by_due ON documents (due);
PRAGMA user_version = {_FORMAT_VERSION};
COMMIT;
"""


class Cursor(NamedTuple):
    """The last commit that was read, and the configuration that it was read under."""

    commit: int = 0
    commit_hash: str | None = None
    config_hash: str | None = None

    def is_in(self, ledger: Ledger) -> bool:
        """False if the ledger was replaced by another history since it was read."""
        return not self.commit or ledger.has(self.commit, self.commit_hash)


class JournalRow(NamedTuple):
    """The state of one element's document."""

    identity_hash: str
    status: Literal["unknown", "sending", "sent", "refused", "absent"]
    due: int
    """When to look at the element again: at once if it changed, or at its next dated change."""
    outline: str | None = None
    """The `outline_of` the last item that was sent, as JSON."""
    awaits_item: bool = False
    operation_id: str | None = None
    memory_ids: str | None = None
    """A JSON list."""

    @property
    def last_sent(self) -> RetainItem | None:
        return RetainItem.model_validate_json(self.outline) if self.outline else None


def outline_of(item: RetainItem) -> RetainItem:
    """The item with its text hashed, which shows a change without keeping a copy of the text."""
    return item.model_copy(update={"content": sha256(item.content)})


class Journal:
    """Each method is one durable transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def cursor(self) -> Cursor:
        return Cursor(*self._db.execute("SELECT * FROM cursor").fetchone() or ())

    def advance(self, cursor: Cursor, configured: Iterable[str], others: Iterable[str]) -> None:
        """Queue a commit's elements: those of configured types, and `others` that have a row."""
        with self._db as db:
            db.executemany(
                "INSERT INTO documents (identity_hash) VALUES (?) "
                f"ON CONFLICT (identity_hash) DO UPDATE SET due = {PAST}",
                zip(configured),
            )
            db.executemany(
                f"UPDATE documents SET due = {PAST} WHERE identity_hash = ?", zip(others)
            )
            self._move_to(cursor)

    def rewind(self, config_hash: str, *, resend: bool) -> None:
        """Go back to before the first commit, and queue every element."""
        with self._db as db:
            db.execute(f"UPDATE documents SET due = {PAST}")
            if resend:
                db.execute("UPDATE documents SET status = 'unknown' WHERE status != 'sending'")
            self._move_to(Cursor(config_hash=config_hash))

    def forget_erased(self, marks: Sequence[Mark]) -> None:
        forget_erased(self._db, marks)

    def queue_unfinished(self) -> None:
        with self._db as db:
            db.execute(f"UPDATE documents SET due = {PAST} WHERE status = 'refused' OR awaits_item")

    def save(self, rows: Iterable[JournalRow]) -> None:
        with self._db as db:
            db.executemany("REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def due(self, now: int, limit: int) -> list[JournalRow]:
        return self._rows("due <= ? ORDER BY due LIMIT ?", now, limit)

    def in_flight(self) -> list[JournalRow]:
        """The rows of the operation that a sync was waiting for when it was interrupted."""
        return self._rows("status = 'sending'")

    def row(self, identity_hash: str) -> JournalRow | None:
        return next(iter(self._rows("identity_hash = ?", identity_hash)), None)

    def count_sent(self) -> int:
        query = "SELECT count(*) FROM documents WHERE status = 'sent'"
        (count,) = self._db.execute(query).fetchone()
        return count

    def tags(self) -> set[str]:
        query = "SELECT DISTINCT tag.value FROM documents, json_each(outline, '$.tags') AS tag"
        return {tag for (tag,) in self._db.execute(query)} - {FORGOTTEN}

    def _rows(self, condition: str, *parameters: object) -> list[JournalRow]:
        found = self._db.execute(f"SELECT * FROM documents WHERE {condition}", parameters)
        return list(map(JournalRow._make, found))

    def _move_to(self, cursor: Cursor) -> None:
        self._db.execute("DELETE FROM cursor")
        self._db.execute("INSERT INTO cursor VALUES (?, ?, ?)", cursor)


@contextmanager
def open_journal(folder: Path, client: Client) -> Generator[Journal]:
    path = folder / f"hindsight-{json_hash([client.url, client.bank])[:16]}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT_VERSION:
                raise BackendError(
                    f"{path} was written by a later ontopin.", hint="Upgrade this one."
                )
            if not version:
                connection.executescript(_SCHEMA)
            yield Journal(connection)
    except sqlite3.DatabaseError as error:
        raise BackendError(
            f"{path}: {error}.",
            hint="If it is damaged, delete it; the next sync then sends everything.",
        ) from error

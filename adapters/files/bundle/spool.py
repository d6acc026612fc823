"""An indexed private copy of a bundle, so that the file cannot change between check and import."""

import pickle
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from ....ontology.catalog import Catalog
from ....pinning.bundles.bundles import Extent
from ....pinning.ledger.commits import Commit
from ....pinning.ledger.entries import Entry, History
from ....pinning.ledger.marks import ERASED, ERASED_TEXT, Mark, Marks, erasures, missing_texts

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE catalogs (schema_version TEXT PRIMARY KEY, document TEXT);
    CREATE TABLE commits (number INTEGER PRIMARY KEY, pickled BLOB);
    CREATE TABLE entries (identity_hash TEXT, version INTEGER, number INTEGER, pickled BLOB);
    CREATE TABLE marks (identity_hash TEXT, number INTEGER, pickled BLOB);
    CREATE TABLE unexplained (identity_hash TEXT, topic TEXT, iri TEXT,
                              UNIQUE (identity_hash, topic));
    CREATE TABLE erasures (identity_hash TEXT, version INTEGER, reason TEXT);
    CREATE INDEX erasures_by_element ON erasures (identity_hash);
    CREATE INDEX by_element ON entries (identity_hash, version);
    CREATE INDEX by_commit ON entries (number);
    CREATE INDEX marks_by_subject ON marks (identity_hash);
    CREATE INDEX marks_by_commit ON marks (number);
"""


class Spool:
    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.types_by_catalog: dict[str, set[str]] = {}
        # SQLite keeps a database with no name in a file that only this process can reach.
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self.catalog = lru_cache(maxsize=16)(self._read_catalog)
        self.commit = lru_cache(maxsize=4096)(self._read_commit)

    def add_catalog(self, schema_version: str, document: str) -> None:
        self.types_by_catalog.setdefault(schema_version, set())
        self._database.execute("REPLACE INTO catalogs VALUES (?, ?)", (schema_version, document))

    def add_commit(self, commit: Commit, entries: Sequence[Entry], marks: Sequence[Mark]) -> None:
        number = commit.commit
        self.types_by_catalog[commit.schema_version].update(*(e.content.types for e in entries))
        self._database.execute("INSERT INTO commits VALUES (?, ?)", (number, pickle.dumps(commit)))
        self._database.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?)",
            ((e.identity_hash, e.version, number, pickle.dumps(e)) for e in entries),
        )
        self._database.executemany(
            "INSERT INTO marks VALUES (?, ?, ?)",
            ((mark.identity_hash, number, pickle.dumps(mark)) for mark in marks),
        )
        self._database.executemany(
            "INSERT INTO unexplained VALUES (?, ?, ?)",
            (
                (e.identity_hash, f"{ERASED}{e.version}", e.element.ontology_iri)
                for e in entries
                if e.content.payload.is_erased
            ),
        )
        self._database.executemany(
            "INSERT OR IGNORE INTO unexplained VALUES (?, ?, 'a mark')", missing_texts(marks)
        )
        erasing = (mark for mark in marks if mark.topic.startswith((ERASED, ERASED_TEXT)))
        self._database.executemany(
            "DELETE FROM unexplained WHERE identity_hash = ? AND topic = ?",
            ((mark.identity_hash, mark.topic) for mark in erasing),
        )
        self._database.executemany(
            "INSERT INTO erasures VALUES (?, ?, ?)",
            (
                (mark.identity_hash, version, mark.value or "")
                for each in marks
                for version, mark in erasures([each]).items()
            ),
        )

    def erasures(self, identity_hash: str) -> dict[int, str]:
        sql = "SELECT version, reason FROM erasures WHERE identity_hash = ?"
        return dict(self._database.execute(sql, (identity_hash,)))

    def removed_without_erasure(self) -> str | None:
        """The IRI of an element whose payload is missing although no mark erased it, if any."""
        found = self._database.execute("SELECT iri FROM unexplained").fetchone()
        return found and found[0]

    def marks(self, commit: int) -> list[Mark]:
        return self._marks("number", commit)

    def marks_of(self, identity_hashes: Collection[str]) -> dict[str, Marks]:
        return {
            key: found for key in identity_hashes if (found := self._marks("identity_hash", key))
        }

    def subjects(self) -> Iterator[str]:
        sql = "SELECT identity_hash FROM entries UNION SELECT identity_hash FROM marks"
        return (key for (key,) in self._database.execute(sql))

    def last_version(self, identity_hash: str) -> int | None:
        sql = "SELECT max(version) FROM entries WHERE identity_hash = ?"
        return self._database.execute(sql, (identity_hash,)).fetchone()[0]

    def entries(self, commit: int) -> list[Entry]:
        return self._entries("number = ? ORDER BY rowid", commit)

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        where = "identity_hash = ? ORDER BY version"
        return {key: found for key in identity_hashes if (found := self._entries(where, key))}

    def close(self) -> None:
        self._database.close()

    def _entries(self, where: str, key: str | int) -> list[Entry]:
        rows = self._database.execute(f"SELECT pickled FROM entries WHERE {where}", (key,))
        return [pickle.loads(pickled) for (pickled,) in rows]

    def _marks(self, column: str, key: str | int) -> Marks:
        sql = f"SELECT pickled FROM marks WHERE {column} = ? ORDER BY rowid"
        return [pickle.loads(pickled) for (pickled,) in self._database.execute(sql, (key,))]

    def _read_catalog(self, schema_version: str) -> Catalog:
        sql = "SELECT document FROM catalogs WHERE schema_version = ?"
        return Catalog.from_document(self._database.execute(sql, (schema_version,)).fetchone()[0])

    def _read_commit(self, number: int) -> Commit:
        sql = "SELECT pickled FROM commits WHERE number = ?"
        return pickle.loads(self._database.execute(sql, (number,)).fetchone()[0])

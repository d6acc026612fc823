"""The store's violations as known at a commit, computed once and kept in the read model."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from ....ontology.errors import BackendError, OntopinError
from ....pinning.checks.validating import Violation
from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ....pinning.read.ledger import Ledger
from ...api import PinStore, read_model_of
from ...options.reads import KnownOptions
from .background import BackgroundResults, SharedDatabase

_SCHEMA = """
CREATE TABLE violations (rank INT, name TEXT, rule TEXT, severity TEXT, element TEXT, json TEXT);
CREATE INDEX in_order ON violations (rank, name);
CREATE INDEX by_element ON violations (element);
"""
_RANKS = {"error": 0, "warning": 1, "info": 2}
_REPORTS_KEPT = 8
_ROWS_AT_ONCE = 500


class RuleCount(NamedTuple):
    rule: str
    severity: str
    number: int


class ViolationReport:
    """All the violations, across all valid time."""

    def __init__(self, commit: int, db: SharedDatabase, failure: str | None = None) -> None:
        self.commit = commit
        self.failure = failure
        """Why the store could not be checked, if it could not."""
        self._db = db
        sql = "SELECT rule, severity, count(*) FROM violations GROUP BY rank, rule ORDER BY rank"
        self.rule_counts = [RuleCount(*row) for row in db.rows(sql)]

    def count(self, severity: str) -> int:
        return sum(each.number for each in self.rule_counts if each.severity == severity)

    def violations(
        self, most: int, offset: int = 0, *, rule: str = "", element: str = ""
    ) -> list[Violation]:
        """A page of violations, with errors first and then by the element's name."""
        of_element = "element = :element" if element else "TRUE"
        rows = self._db.rows(
            f"""SELECT json FROM violations WHERE {of_element} AND :rule IN ('', rule)
            ORDER BY rank, name, rowid LIMIT :most OFFSET :offset""",
            rule=rule,
            element=element,
            most=most,
            offset=offset,
        )
        return [Violation.model_validate_json(text) for (text,) in rows]


class Conformance:
    def __init__(self, store: PinStore) -> None:
        self._store = store
        self._reports = BackgroundResults[ViolationReport](_REPORTS_KEPT)
        self._last_erasure = 0
        self.elements_checked = 0

    def at(
        self, commit: Commit | None, ledger: Ledger, known: KnownOptions, seconds: float
    ) -> ViolationReport | None:
        """The report for a commit under the ledger's model, or `None` after `seconds`.

        `known` is what makes `validate` read that commit under that model.
        """
        if commit is None:
            return ViolationReport(0, _database_of(()))
        key = commit.commit_hash, ledger.catalog.schema_version, self._last_erasure
        return self._reports.get(key, partial(self._report, commit, ledger, known), seconds)

    def last_checked(self) -> int | None:
        """The latest commit that has a report. With a steady writer, that is never the head."""
        return max((report.commit for report in self._reports.kept.values()), default=None)

    def forget_all_before(self, erasure: int) -> None:
        """A message may quote a value, so an erasure outdates the reports of earlier commits."""
        self._last_erasure, self._reports.kept = erasure, {}

    def _report(self, commit: Commit, ledger: Ledger, known: KnownOptions) -> ViolationReport:
        self.elements_checked = 0
        ledger.head()
        folder = read_model_of(self._store).read(ledger, lambda reading: reading.folder)
        # Another release may have other rules.
        path = folder / f"violations-{version('ontopin')}-{commit.commit_hash}.sqlite"
        return _saved_report(commit, path) or self._check(commit, known, path)

    def _check(self, commit: Commit, known: KnownOptions, path: Path) -> ViolationReport:
        try:
            db = _database_of(self._store.validate(on_progress=self._note_progress, **known))
        except BackendError:
            raise  # The database may recover, so this failure is not cached.
        except OntopinError as error:
            return ViolationReport(commit.commit, _database_of(()), str(error))
        _save(db, path)
        return ViolationReport(commit.commit, db)

    def _note_progress(self, elements: int) -> None:
        self.elements_checked = elements


def _database_of(violations: Iterable[Violation]) -> SharedDatabase:
    database = SharedDatabase(_SCHEMA)
    for batch in batches(violations, _ROWS_AT_ONCE):
        rows = (
            (_RANKS[v.severity], v.name, v.rule, v.severity, v.element, v.model_dump_json())
            for v in batch
        )
        with database.transaction() as db:
            db.executemany("INSERT INTO violations VALUES (?, ?, ?, ?, ?, ?)", rows)
    return database


def _save(db: SharedDatabase, path: Path) -> None:
    """If an erasure has removed the folder meanwhile, nothing is saved, which is as it must be."""
    draft = path.with_stem(f"violations-draft-{uuid4().hex}")
    with suppress(OSError, sqlite3.DatabaseError):
        db.rows("VACUUM INTO :path", path=str(draft))
        draft.replace(path)
        saved = sorted(path.parent.glob("violations-*"), key=os.path.getmtime)
        for old in saved[:-_REPORTS_KEPT]:
            old.unlink()


def _saved_report(commit: Commit, path: Path) -> ViolationReport | None:
    """`None` if there is no such file, or it is damaged."""
    with suppress(sqlite3.DatabaseError):
        db = SharedDatabase("", path) if path.exists() else None
        if db and db.rows("PRAGMA quick_check") == [("ok",)]:
            return ViolationReport(commit.commit, db)
    return None

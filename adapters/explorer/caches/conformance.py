"""The store's violations as known at a commit, computed once and cached."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, TypeAlias

from ....ontology.catalog import Catalog
from ....ontology.errors import BackendError, OntopinError
from ....pinning.checks.validating import Violation
from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ...api import PinStore
from ...options.reads import KnownOptions
from .background import BackgroundJob, SharedDatabase

_SCHEMA = """
CREATE TABLE violations (rank INT, name TEXT, rule TEXT, severity TEXT, element TEXT, json TEXT);
CREATE INDEX in_order ON violations (rank, name);
CREATE INDEX by_element ON violations (element);
"""
_RANKS = {"error": 0, "warning": 1, "info": 2}
_REPORTS_KEPT = 8
_ROWS_AT_ONCE = 500

_Key: TypeAlias = tuple[str, str, int]
"""A commit's hash, a `schema_version`, and the number of the last commit that erased anything."""


class RuleCount(NamedTuple):
    rule: str
    severity: str
    number: int


class ViolationReport:
    """All the violations, across all valid time."""

    def __init__(
        self, commit: int, violations: Iterable[Violation], failure: str | None = None
    ) -> None:
        self.commit = commit
        self.failure = failure
        """Why the store could not be checked, if it could not."""
        self._db = SharedDatabase(_SCHEMA)
        for batch in batches(violations, _ROWS_AT_ONCE):
            rows = (
                (_RANKS[v.severity], v.name, v.rule, v.severity, v.element, v.model_dump_json())
                for v in batch
            )
            with self._db.transaction() as db:
                db.executemany("INSERT INTO violations VALUES (?, ?, ?, ?, ?, ?)", rows)
        sql = "SELECT rule, severity, count(*) FROM violations GROUP BY rank, rule ORDER BY rank"
        self.rule_counts = [RuleCount(*row) for row in self._db.rows(sql)]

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
        self._job = BackgroundJob()
        self._reports: dict[_Key, ViolationReport] = {}
        """In the order in which they were made."""
        self._last_erasure = 0
        self.elements_checked = 0

    def at(
        self, commit: Commit | None, catalog: Catalog, known: KnownOptions, seconds: float
    ) -> ViolationReport | None:
        """The report for a commit under a model, or `None` if it is not ready within `seconds`.

        `known` is what makes `validate` read that commit under that model.
        """
        if commit is None:
            return ViolationReport(0, ())
        key = commit.commit_hash, catalog.schema_version, self._last_erasure
        check = partial(self._check, commit, known, key)
        self._job.wait(lambda: key in self._reports, check, seconds)
        return self._reports.get(key)

    def last_checked(self) -> int | None:
        """The latest commit that has a report. With a steady writer, that is never the head."""
        return max((report.commit for report in self._reports.values()), default=None)

    def forget_all_before(self, erasure: int) -> None:
        """A message may quote a value, so an erasure outdates the reports of earlier commits."""
        self._last_erasure, self._reports = erasure, {}

    def _check(self, commit: Commit, known: KnownOptions, key: _Key) -> None:
        self.elements_checked = 0
        try:
            found = self._store.validate(on_progress=self._note_progress, **known)
            report = ViolationReport(commit.commit, found)
        except BackendError:
            raise  # The database may recover, so this failure is not cached.
        except OntopinError as error:
            report = ViolationReport(commit.commit, (), str(error))
        kept = list(self._reports.items())[1 - _REPORTS_KEPT :]
        self._reports = dict([*kept, (key, report)])

    def _note_progress(self, elements: int) -> None:
        self.elements_checked = elements

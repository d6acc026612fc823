"""The violations of the store as it was known at a commit, found once and kept."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from ....ontology.errors import BackendError, OntopinError
from ....pinning.checks.validating import Violation
from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ...api import PinStore, ledger_of
from .chore import Chore
from .scratch import SharedScratch

_SCHEMA = """
CREATE TABLE violations (rank INT, name TEXT, rule TEXT, severity TEXT, element TEXT, json TEXT);
CREATE INDEX in_order ON violations (rank, name);
CREATE INDEX by_element ON violations (element);
"""
_RANKS = {"error": 0, "warning": 1, "info": 2}
_REPORTS_KEPT = 8
_ROWS_AT_ONCE = 500

_Key: TypeAlias = tuple[str, int]
"""A commit's hash, and the number of the last commit that erased anything."""


class Tally(NamedTuple):
    rule: str
    severity: str
    number: int


class Report:
    """All the violations, across all valid time."""

    def __init__(
        self, commit: int, violations: Iterable[Violation], failure: str | None = None
    ) -> None:
        self.commit = commit
        self.failure = failure
        """Why the store could not be checked."""
        self._db = SharedScratch(_SCHEMA)
        for batch in batches(violations, _ROWS_AT_ONCE):
            rows = (
                (_RANKS[v.severity], v.name, v.rule, v.severity, v.element, v.model_dump_json())
                for v in batch
            )
            with self._db.transaction() as db:
                db.executemany("INSERT INTO violations VALUES (?, ?, ?, ?, ?, ?)", rows)
        sql = "SELECT rule, severity, count(*) FROM violations GROUP BY rank, rule ORDER BY rank"
        self.tallies = [Tally(*row) for row in self._db.rows(sql)]

    def count(self, severity: str) -> int:
        return sum(tally.number for tally in self.tallies if tally.severity == severity)

    def violations(
        self, most: int, offset: int = 0, *, rule: str = "", element: str = ""
    ) -> list[Violation]:
        """Errors first, and then by the element's name."""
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
        self._chore = Chore()
        self._reports: dict[_Key, Report] = {}
        """The one that was made last is at the end."""
        self._last_erasure = self._looked_up_to = 0
        self.elements_checked = 0

    def at(self, commit: Commit | None, last_number: int, seconds: float) -> Report | None:
        """`None` if it is not ready in time."""
        if commit is None:
            return Report(0, ())
        self._notice_erasures(last_number)
        key = commit.commit_hash, self._last_erasure
        self._chore.wait(lambda: key in self._reports, lambda: self._check(commit, key), seconds)
        return self._reports.get(key)

    def last_checked(self) -> int | None:
        """Under a steady writer, the last commit is never the one that has been checked."""
        return max((report.commit for report in self._reports.values()), default=None)

    def _notice_erasures(self, last_number: int) -> None:
        """A message may quote a value, so an erasure outdates the reports of earlier commits."""
        if last_number != self._looked_up_to:
            if erasures := ledger_of(self._store).erasures(min(self._looked_up_to, last_number)):
                self._last_erasure, self._reports = erasures[-1].commit, {}
            self._looked_up_to = last_number

    def _check(self, commit: Commit, key: _Key) -> None:
        self.elements_checked = 0
        try:
            found = self._store.validate(known_at=commit.commit, on_progress=self._note_progress)
            report = Report(commit.commit, found)
        except BackendError:
            raise  # It may pass, so it is not kept.
        except OntopinError as error:
            report = Report(commit.commit, (), str(error))
        kept = list(self._reports.items())[1 - _REPORTS_KEPT :]
        self._reports = dict([*kept, (key, report)])

    def _note_progress(self, elements: int) -> None:
        self.elements_checked = elements

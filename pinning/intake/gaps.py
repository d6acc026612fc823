"""Refuses a file that seems to need `--inclusive-end`, unless the user has said whether it does.

If one row ends on 31 March and the next starts on 1 April, the end is probably the last day held.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...ontology.errors import BadValueError, Fault, RefusedError
from ..ledger.points import DAY_MICROS
from ..ledger.records import Claim, Incoming

_MOST_WATCHED = 40_000
_STEPS = {DAY_MICROS: "a day", 10**6: "a second", 10**3: "a millisecond", 1: "a microsecond"}
# Rows may be one step apart by chance, but then about as many would meet exactly.
_NEAR_MISSES_PER_MEETING = 3


class _Series(NamedTuple):
    """Rows that may follow each other: those of one element, or one participant's relators."""

    role: str | None
    member: str


class _End(NamedTuple):
    series: _Series
    time: int
    own_start: int | None
    place: Incoming


class GapDetector:
    """Compares the ends and starts of the dated records that a run reads from files.

    So that memory stays flat, it follows only the first series that have an end or a start.
    """

    def __init__(self, is_end_inclusive: bool | None) -> None:
        self._is_end_inclusive = is_end_inclusive
        self._watched: set[_Series] = set()
        self._starts: set[tuple[_Series, int]] = set()
        self._ends: list[_End] = []

    def watch(self, claim: Claim) -> None:
        if self._is_end_inclusive is False or claim.is_undated:
            return
        if claim.operation != "assert" or claim.incoming.file is None:
            return
        for series in _series_of(claim):
            # Half of the room is kept for later rows, since a history is often sorted by date.
            if len(self._starts) + len(self._ends) < _MOST_WATCHED // 2:
                self._watched.add(series)
            elif series not in self._watched:
                continue
            if claim.valid_from is not None and len(self._starts) < _MOST_WATCHED:
                self._starts.add((series, claim.valid_from))
            if claim.valid_to is not None and len(self._ends) < _MOST_WATCHED:
                self._ends.append(_End(series, claim.valid_to, claim.valid_from, claim.incoming))

    def check(self, warn: Callable[[Fault], None]) -> None:
        """Once the user has said that ends are inclusive, an overlap only gets a warning."""
        if fault := self._first_near_miss():
            if not self._is_end_inclusive:
                raise RefusedError([fault])
            warn(fault)

    def _first_near_miss(self) -> Fault | None:
        meetings, near_misses = Counter[str | None](), Counter[str | None]()
        first: dict[str | None, Fault] = {}
        for end in self._ends:
            role = end.series.role
            if (end.series, end.time) in self._starts:
                meetings[role] += 1
            elif step := self._step_to_next(end):
                near_misses[role] += 1
                if role not in first:
                    first[role] = end.place.fault(self._doubt(step), "valid_to")
        for role, fault in first.items():
            is_usual = near_misses[role] > _NEAR_MISSES_PER_MEETING * meetings[role]
            if is_usual and near_misses[role] >= max(meetings.values(), default=0):
                return fault
        return None

    def _step_to_next(self, end: _End) -> str | None:
        for micros, step in _STEPS.items():
            start = end.time - micros if self._is_end_inclusive else end.time + micros
            if start != end.own_start and (end.series, start) in self._starts:
                return step
        return None

    def _doubt(self, step: str) -> BadValueError:
        if self._is_end_inclusive:
            return BadValueError(
                f"with --inclusive-end, this row overlaps the next by {step}.",
                hint="If valid_to is the first moment when a row no longer holds, leave that out.",
                code="exclusive-end",
            )
        return BadValueError(
            f"this row ends {step} before the next begins, so nothing would hold in between.",
            hint="If valid_to is the last day or moment on which a row holds, add --inclusive-end. "
            "If the gap is real, add --no-inclusive-end.",
            code="inclusive-end",
        )


def _series_of(claim: Claim) -> Iterator[_Series]:
    yield _Series(None, claim.element.ontology_iri)
    for binding in claim.content.roles:
        yield _Series(f"{claim.element.object_type}/{binding.role_name}", binding.participant)

"""The time axis of a chart. A position on it is a percentage of its width."""

from collections.abc import Callable, Collection
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from ....ontology.instants import from_micros
from ....pinning.ledger.entries import FUTURE, PAST
from ....pinning.ledger.points import DAY_MICROS
from ....pinning.read.ledger import Every
from ...sparql.span import FIRST_DAY, LAST_MOMENT, Span
from ..wording import when

_YEAR_MICROS = 366 * DAY_MICROS


class _Unit(NamedTuple):
    every: Every
    longest_axis: int
    number_of: Callable[[date], int]
    strides: tuple[int, ...]
    """A tick is at each date whose number is a multiple of the stride."""
    most_ticks: int
    label_length: int


def _months_past(day: date) -> int:
    return day.month - 1


_YEAR_STRIDES = 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000
_UNITS = (
    _Unit("day", 92 * DAY_MICROS, date.toordinal, (1, 2, 4, 7, 14), 7, 10),
    _Unit("month", 3 * _YEAR_MICROS, _months_past, (1, 2, 3, 6), 8, 7),
    _Unit("year", FUTURE, attrgetter("year"), _YEAR_STRIDES, 12, 4),
)


class TimeAxis(NamedTuple):
    start: int
    end: int

    @classmethod
    def around(cls, times: Collection[int], span: Span, now: int) -> "TimeAxis":
        """Where the span has no bound, there is a margin, which only an open interval crosses."""
        changes = [time for time in times if PAST < time < FUTURE] or [now]
        first, last = min(changes), max(changes)
        if FUTURE in times:
            last = max(last, now)
        margin = max((last - first) // 20, DAY_MICROS) if first < last else _YEAR_MICROS
        start = max(first - margin if span.start == PAST else span.start, FIRST_DAY)
        end = min(last + margin if span.end == FUTURE else span.next_asked(span.end), LAST_MOMENT)
        return cls(start, max(end, start + 1))

    def x(self, time: int) -> float:
        within = min(max(time, self.start), self.end)
        return round(100 * (within - self.start) / (self.end - self.start), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """Labels at round dates, and few enough that they do not touch."""
        unit = next(unit for unit in _UNITS if self.end - self.start <= unit.longest_axis)
        times = Span(self.start, self.end, unit.every).asked_between(self.start, self.end)
        days = {time: from_micros(time).date() for time in times}
        choices = ([t for t in days if unit.number_of(days[t]) % n == 0] for n in unit.strides)
        chosen = next(times for times in choices if len(times) <= unit.most_ticks)
        if not chosen:
            return [(50, when(from_micros((self.start + self.end) // 2)))]
        return [(self.x(time), days[time].isoformat()[: unit.label_length]) for time in chosen]

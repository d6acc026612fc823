"""The valid times that a query over time is asked about."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from ...ontology.errors import InputError
from ...ontology.instants import from_micros, to_micros
from ...pinning.ledger.entries import FUTURE, PAST
from ...pinning.ledger.points import DAY_MICROS
from ...pinning.read.ledger import Every, Time, micros

FIRST_DAY = to_micros(datetime.min.replace(tzinfo=UTC))

LAST_MOMENT = to_micros(datetime.max.replace(tzinfo=UTC))
_MOST_DAYS = {"year": 366, "month": 31, "day": 1}


class Span(NamedTuple):
    """Every time from `start` up to `end`, or with `every` just each period's start, in UTC."""

    start: int
    end: int
    every: Every | None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are added to the query's own."""
        return ("valid_at",) if self.every else ("valid_from", "valid_to")

    def period_start(self, time: int) -> int:
        """The start of the year, month or day that contains this time."""
        day = from_micros(time - time % DAY_MICROS)
        if self.every == "year":
            return to_micros(day.replace(month=1, day=1))
        return to_micros(day.replace(day=1) if self.every == "month" else day)

    def next_asked(self, time: int) -> int:
        """The first time, from this one on, at which the query could be asked."""
        if self.every is None or time in (PAST, FUTURE):
            return time
        if time > LAST_MOMENT:
            return FUTURE
        start = self.period_start(time)
        if start == time:
            return time
        in_next_period = start + _MOST_DAYS[self.every] * DAY_MICROS
        return self.period_start(in_next_period) if in_next_period <= LAST_MOMENT else FUTURE

    def asked_between(self, start: int, end: int) -> Iterator[int]:
        time = self.next_asked(start)
        while time < end:
            yield time
            time = self.next_asked(time + 1)


def span_of(
    all_time: bool, start: Time | None, end: Time | None, every: Every | None, now: int
) -> Span | None:
    """`None` for a query at one time. With `every`, the span ends by default just after now."""
    if not all_time and start is None and end is None and every is None:
        return None
    first = PAST if start is None else micros(start, "from")
    last = (now + 1 if every else FUTURE) if end is None else micros(end, "to")
    if first >= last:
        raise InputError(
            "from must be earlier than to." if end else "from is later than now.",
            hint="Give a later time for to, which is itself left out.",
            code="empty-interval",
        )
    return Span(first, last, every)

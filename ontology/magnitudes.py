"""The order of numbers, times and durations."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

from .forms import DURATION
from .instants import read_instant
from .literals import DURATIONS, FLOATS, INSTANTS, MAX_DIGITS, NUMBERS, canonical
from .terms import Literal
from .vocabulary import XSD

INSTANT, LOCAL_INSTANT = "instant", "instant with no zone"

_LOCAL_TIME = re.compile(r"[Tt ]\d\d:[\d:.,]+\s*$")
_CALENDAR_PARTS = {
    XSD.gYear: re.compile(r"(-?\d+)"),
    XSD.gYearMonth: re.compile(r"(-?\d+)-(\d\d)"),
    XSD.gMonth: re.compile(r"--(\d\d)"),
    XSD.gMonthDay: re.compile(r"--(\d\d)-(\d\d)"),
    XSD.gDay: re.compile(r"---(\d\d)"),
}
# XSD orders durations by where they lead from the first days of these four months.
_STARTS = ((1696, 9), (1697, 2), (1903, 3), (1903, 7))
_DAYS_IN_400_YEARS = 146_097


@dataclass(frozen=True, slots=True)
class _Span:
    """A duration, in seconds from each of `_STARTS`. P1M is neither less nor more than P30D."""

    seconds: tuple[Decimal, ...]

    def __lt__(self, other: "_Span") -> bool:
        return all(ours < theirs for ours, theirs in zip(self.seconds, other.seconds, strict=True))

    def __le__(self, other: "_Span") -> bool:
        return self == other or self < other


class Magnitude(NamedTuple):
    """A value's `place` on a `scale`, such as "number". Places on two scales cannot be compared."""

    scale: str
    place: Decimal | float | datetime | tuple[Decimal, ...] | _Span


def comparable(literal: Literal) -> Literal:
    """The canonical form, except that an instant with no zone stays without one."""
    found = canonical(literal, UTC)
    if literal.datatype in INSTANTS and _LOCAL_TIME.search(literal.lexical):
        return Literal(found.lexical.removesuffix("Z"), found.datatype)
    return found


def magnitude(literal: Literal) -> Magnitude | None:
    """Give a `comparable` literal. A time with no zone is UTC, and a date's zone is ignored."""
    lexical, datatype, _ = literal
    if datatype in FLOATS:
        return Magnitude("number", float(lexical))
    if datatype in NUMBERS:
        return Magnitude("number", Decimal(lexical))
    if datatype in INSTANTS:
        scale = INSTANT if lexical.endswith("Z") else LOCAL_INSTANT
        return Magnitude(scale, read_instant(lexical, UTC))
    if datatype == XSD.date:
        return Magnitude("date", read_instant(lexical[: len("2024-03-01")]))
    if datatype == XSD.time:
        return Magnitude("time", tuple(map(Decimal, lexical.removesuffix("Z").split(":"))))
    text = lexical.strip()
    if datatype in _CALENDAR_PARTS and (match := _CALENDAR_PARTS[datatype].match(text)):
        return Magnitude(datatype, tuple(map(Decimal, match.groups())))
    if datatype in DURATIONS and len(text) <= MAX_DIGITS and (match := DURATION.fullmatch(text)):
        return Magnitude("duration", _span(*match.groups("")))
    return None


def _span(sign: str, *parts: str) -> _Span:
    direction = -1 if sign else 1
    years, months, days, hours, minutes, seconds, fraction = (Decimal(p or 0) for p in parts)
    all_months = direction * int(years * 12 + months)
    rest = direction * (((days * 24 + hours) * 60 + minutes) * 60 + seconds + fraction)
    return _Span(tuple(_days(year, month, all_months) * 86_400 + rest for year, month in _STARTS))


def _days(year: int, month: int, months: int) -> int:
    """The days from the first of this month to the first of the month `months` later."""
    cycles, within_cycle = divmod(month - 1 + months, 400 * 12)
    years, month_index = divmod(within_cycle, 12)
    elapsed = date(year + years, month_index + 1, 1) - date(year, month, 1)
    return cycles * _DAYS_IN_400_YEARS + elapsed.days

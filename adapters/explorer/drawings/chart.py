"""The geometry of a query over time: bars along valid time, or a line for a number."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from ....ontology.instants import from_micros, read_instant, to_micros
from ....ontology.literals import NUMBERS
from ....ontology.terms import Literal, Term
from ....pinning.ledger.entries import FUTURE, PAST, moment
from ....pinning.ledger.points import DAY_MICROS
from ....pinning.read.ledger import Every
from ...sparql.span import FIRST_DAY, Span

_WIDTH, _RIGHT, _TOP, _BELOW = 860, 16, 12, 28
_LABELS_WIDTH, _NUMBERS_WIDTH = 230, 90
_LANE_HEIGHT, _LINE_HEIGHT = 24, 220
_MOST_LANES, _MOST_ROWS, _MOST_TICKS = 40, 5_000, 7
_TICK_LENGTHS: dict[Every, int] = {"year": 4, "month": 7, "day": 10}
"""How much of a date each kind of tick shows."""
_LAST_DAY = to_micros(datetime(9999, 12, 31, tzinfo=UTC))

Values: TypeAlias = tuple[Term | None, ...]


class Bar(NamedTuple):
    x: float
    width: float
    start: datetime | None
    end: datetime | None


class Lane(NamedTuple):
    y: float
    values: Values
    bars: list[Bar]


class Chart(NamedTuple):
    """A chart has either `lanes` or a `line`."""

    width: int
    height: int
    left: int
    ticks: list[tuple[float, str]]
    lanes: list[Lane]
    line: str
    """An SVG path."""
    levels: list[tuple[float, str]]
    is_partial: bool


class _TimedValues(NamedTuple):
    start: int
    end: int
    values: Values


class _TimeAxis(NamedTuple):
    start: int
    end: int
    left: int

    def x(self, time: int) -> float:
        part = (min(max(time, self.start), self.end) - self.start) / (self.end - self.start)
        return round(self.left + part * (_WIDTH - self.left - _RIGHT), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Ticks at the starts of years, months or days: the longest unit that gives three."""
        for every, length in _TICK_LENGTHS.items():
            times = list(Span(self.start, self.end, every).asked_between(self.start, self.end))
            if len(times) > 2 or (times and every == "day"):
                chosen = times[:: math.ceil(len(times) / _MOST_TICKS)]
                return [(self.x(t), from_micros(t).date().isoformat()[:length]) for t in chosen]
        return [(self.x(self.start), from_micros(self.start).date().isoformat())]


def chart_of(
    variables: Sequence[str], rows: Sequence[Mapping[str, Term]], span: Span, now: int
) -> Chart | None:
    own = [name for name in variables if name not in span.columns]
    held = [_timed_values(row, own, span) for row in rows[:_MOST_ROWS]]
    if not held:
        return None
    held.sort(key=lambda row: row.start)
    numbers = [_number(row.values) for row in held]
    follow_on = all(one.end <= other.start for one, other in pairwise(held))
    is_line = follow_on and None not in numbers
    axis = _axis(held, span, now, _NUMBERS_WIDTH if is_line else _LABELS_WIDTH)
    is_partial = len(rows) > len(held)
    if is_line:
        line, levels = _line(held, [n for n in numbers if n is not None], axis)
        height = _TOP + _LINE_HEIGHT + _BELOW
        return Chart(_WIDTH, height, axis.left, axis.ticks(), [], line, levels, is_partial)
    bars: dict[Values, list[Bar]] = {}
    for start, end, values in held:
        width = max(round(axis.x(end) - axis.x(start), 1), 1)
        bars.setdefault(values, []).append(Bar(axis.x(start), width, moment(start), moment(end)))
    shown = list(bars.items())[:_MOST_LANES]
    lanes = [Lane(_TOP + n * _LANE_HEIGHT, *lane) for n, lane in enumerate(shown)]
    height = _TOP + len(lanes) * _LANE_HEIGHT + _BELOW
    is_partial = is_partial or len(bars) > len(lanes)
    return Chart(_WIDTH, height, axis.left, axis.ticks(), lanes, "", [], is_partial)


def _timed_values(row: Mapping[str, Term], own: Sequence[str], span: Span) -> _TimedValues:
    """With `every`, an answer is drawn up to the next time at which the query was asked."""

    def time(name: str, otherwise: int) -> int:
        term = row.get(name)
        return to_micros(read_instant(term.lexical)) if isinstance(term, Literal) else otherwise

    values = tuple(row.get(name) for name in own)
    if span.every:
        start = time("valid_at", PAST)
        return _TimedValues(start, span.next_asked(start + 1), values)
    return _TimedValues(time("valid_from", PAST), time("valid_to", FUTURE), values)


def _number(values: Values) -> float | None:
    match values:
        case (Literal(lexical, datatype),) if datatype in NUMBERS:
            with suppress(ValueError):
                return float(lexical) if math.isfinite(float(lexical)) else None
        case _:
            pass
    return None


def _axis(held: Sequence[_TimedValues], span: Span, now: int, left: int) -> _TimeAxis:
    """An open end gets a margin, so that it is not mistaken for the last change."""
    times = {t for row in held for t in (row.start, row.end)} - {PAST, FUTURE} or {now}
    first, last = min(times), max(times)
    if any(row.end == FUTURE for row in held):
        last = max(last, now)
    margin = max((last - first) // 12, DAY_MICROS)
    start = max(first - margin, span.start, FIRST_DAY)
    end = min(last + margin, _LAST_DAY) if span.every or span.end == FUTURE else span.end
    return _TimeAxis(start, max(end, start + 1), left)


def _line(
    held: Sequence[_TimedValues], numbers: Sequence[float], axis: _TimeAxis
) -> tuple[str, list[tuple[float, str]]]:
    """A step line, since a value holds until it changes, with gaps where there is no answer."""
    low, high = min(0, *numbers), max(0, *numbers)

    def y(number: float) -> float:
        return round(_TOP + _LINE_HEIGHT * (1 - (number - low) / ((high - low) or 1)), 1)

    parts: list[str] = []
    last_end = None
    for (start, end, _), number in zip(held, numbers, strict=True):
        parts.append(f"V{y(number)}" if start == last_end else f"M{axis.x(start)} {y(number)}")
        parts.append(f"H{axis.x(end)}")
        last_end = end
    return "".join(parts), [(y(level), f"{level:,.10g}") for level in sorted({low, 0, high})]

"""The geometry of a query over time: step lines if it has numbers, and otherwise bars.

`SELECT ?firm (COUNT(*) AS ?staff)` has the *measure* `staff`, and one *group* for each firm. Each
measure gets a plot of its own, with a line for each group. Positions are percentages.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import NamedTuple, TypeAlias

from ....ontology.instants import from_micros, read_instant, to_micros
from ....ontology.literals import NUMBERS
from ....ontology.terms import Literal, Term
from ....pinning.ledger.entries import FUTURE, PAST
from ....pinning.ledger.spans import union
from ...sparql.span import LAST_MOMENT, Span
from ..wording import when
from .number_axis import NumberAxis, number_text, rounded_text
from .time_axis import TimeAxis

NAMED_LINES = 9
"""So many lines have a style of their own in the stylesheet. The others are grey."""
_MOST_LINES, _MOST_LANES, _MOST_PLOTS = 200, 40, 6
_MOST_STEPS_TITLED = 2_000

Group: TypeAlias = tuple[Term | None, ...]
_Row: TypeAlias = Mapping[str, Term]
_Interval: TypeAlias = tuple[int, int]


class Bar(NamedTuple):
    x: float
    width: float
    when: str


class Step(NamedTuple):
    bar: Bar
    y: float
    value: str


class Line(NamedTuple):
    group: int
    """Its place in the chart's `groups`."""
    path: str
    steps: list[Step]
    """Those that get a tooltip, which are none if the plot has too many."""
    latest: Step
    """The one that holds now, or else the last."""
    meets_another: bool
    """True if an earlier line has one of its numbers, so that it might hide that line."""


class Plot(NamedTuple):
    measure: str
    levels: list[tuple[float, str]]
    lines: list[Line]


class Chart(NamedTuple):
    """A chart has either `plots` or `lanes`."""

    ticks: list[tuple[float, str]]
    now: float | None
    groups: list[Group]
    """Those that are drawn. For plots, the one with the largest values comes first."""
    groups_left_out: int
    lanes: Sequence[list[Bar]] = ()
    """One for each group, and a last one for all that are left out."""
    plots: Sequence[Plot] = ()
    measures_left_out: Sequence[str] = ()


class _Held(NamedTuple):
    """A number that holds over an interval."""

    start: int
    end: int
    number: Decimal


def chart_of(
    variables: Sequence[str],
    rows: Sequence[_Row],
    grouped_by: Collection[str],
    span: Span,
    now: int,
) -> Chart | None:
    """A column that the query groups by is no measure, even if it has numbers, as a grade may."""
    if not rows:
        return None
    own = [name for name in variables if name not in span.columns]
    measures = [name for name in own if name not in grouped_by and _is_measure(name, rows)]
    keys = [name for name in own if name not in measures]
    intervals = _intervals_of(rows, span)
    by_group: defaultdict[Group, list[tuple[_Interval, _Row]]] = defaultdict(list)
    for interval, row in zip(intervals, rows, strict=True):
        by_group[tuple(map(row.get, keys))].append((interval, row))
    drawing = _Drawing(TimeAxis.around(set(chain(*intervals)), span, now), span, now)
    return drawing.plots(by_group, measures) if measures else drawing.lanes(by_group)


class _Drawing(NamedTuple):
    axis: TimeAxis
    span: Span
    now: int

    def lanes(self, by_group: Mapping[Group, list[tuple[_Interval, _Row]]]) -> Chart:
        times = {group: [interval for interval, _ in rows] for group, rows in by_group.items()}
        groups = sorted(times, key=lambda group: min(times[group]))
        lanes = [times[group] for group in groups[:_MOST_LANES]]
        if others := groups[_MOST_LANES:]:
            lanes.append([interval for group in others for interval in times[group]])
        bars = [[self._bar(*interval) for interval in union(lane)] for lane in lanes]
        return self._frame(groups, _MOST_LANES)._replace(lanes=bars)

    def plots(
        self, by_group: Mapping[Group, list[tuple[_Interval, _Row]]], measures: Sequence[str]
    ) -> Chart:
        drawn = measures[:_MOST_PLOTS]
        held = {group: [_held(rows, name) for name in drawn] for group, rows in by_group.items()}

        def peaks(group: Group) -> list[Decimal | int]:
            return [max((abs(each.number) for each in line), default=-1) for line in held[group]]

        groups = sorted(held, key=peaks, reverse=True)
        plots = [
            self._plot(name, [held[group][n] for group in groups[:_MOST_LINES]])
            for n, name in enumerate(drawn)
        ]
        chart = self._frame(groups, _MOST_LINES)
        return chart._replace(plots=plots, measures_left_out=measures[_MOST_PLOTS:])

    def _frame(self, groups: list[Group], most: int) -> Chart:
        axis = self.axis
        now = axis.x(self.now) if axis.start < self.now < axis.end else None
        return Chart(axis.ticks(), now, groups[:most], len(groups[most:]))

    def _plot(self, measure: str, by_group: Sequence[list[_Held]]) -> Plot:
        scale = NumberAxis.around({each.number for each in chain(*by_group)} or {Decimal(0)})
        has_titles = sum(map(len, by_group)) <= _MOST_STEPS_TITLED

        def step(held: _Held) -> Step:
            bar = self._bar(held.start, held.end)
            return Step(bar, scale.y(held.number), rounded_text(held.number))

        lines: list[Line] = []
        drawn: set[Decimal] = set()
        for group, line in enumerate(by_group):
            if numbers := {each.number for each in line}:
                steps = list(map(step, line)) if has_titles else []
                latest = max(line, key=lambda each: (each.start <= self.now < each.end, each.end))
                path, meets_another = self._path(line, scale), not drawn.isdisjoint(numbers)
                lines.append(Line(group, path, steps, step(latest), meets_another))
                drawn |= numbers
        return Plot(measure, [(scale.y(n), number_text(n)) for n in scale.levels], lines)

    def _path(self, line: Sequence[_Held], scale: NumberAxis) -> str:
        """A group may have several numbers at once. A riser joins two only if it is clear that the
        one followed the other."""
        starts, ends = Counter(each.start for each in line), Counter(each.end for each in line)
        ending = {each.end: each for each in line}
        parts: list[str] = []
        last = None
        for held in line:
            before = ending[held.start] if starts[held.start] == ends[held.start] == 1 else None
            if before is None or before is not last:
                parts.append(f"M{self.axis.x(held.start):g} {scale.y((before or held).number):g}")
            if before:
                parts.append(f"V{scale.y(held.number):g}")
            parts.append(f"H{self.axis.x(held.end):g}")
            last = held
        return "".join(parts)

    def _bar(self, start: int, end: int) -> Bar:
        x = self.axis.x(start)
        return Bar(x, round(self.axis.x(end) - x, 2), _during(start, end, self.span))


def _during(start: int, end: int, span: Span) -> str:
    """It names no time at which the answer only seems to change, as at the span's own bounds."""
    if span.every:
        last = span.period_start(min(end - 1, LAST_MOMENT))
        first_day, last_day = when(from_micros(start)), when(from_micros(last))
        return (
            f"on {first_day}" if start == last else f"each {span.every}, {first_day} to {last_day}"
        )
    bounds = ("from", start, span.start), ("until", end, span.end)
    said = [f"{word} {when(from_micros(time))}" for word, time, bound in bounds if time != bound]
    return ", ".join(said) or "throughout"


def _intervals_of(rows: Iterable[_Row], span: Span) -> list[_Interval]:
    """With `every`, an answer is drawn up to the next time at which the query was asked."""

    @cache
    def time(term: Term | None, otherwise: int) -> int:
        return to_micros(read_instant(term.lexical)) if isinstance(term, Literal) else otherwise

    if span.every:
        starts = (time(row.get("valid_at"), PAST) for row in rows)
        return [(start, span.next_asked(start + 1)) for start in starts]
    return [(time(row.get("valid_from"), PAST), time(row.get("valid_to"), FUTURE)) for row in rows]


def _is_measure(name: str, rows: Iterable[_Row]) -> bool:
    terms = {row[name] for row in rows if name in row}
    are_numbers = all(isinstance(term, Literal) and term.datatype in NUMBERS for term in terms)
    return are_numbers and any(_number(term) is not None for term in terms)


def _held(rows: Iterable[tuple[_Interval, _Row]], measure: str) -> list[_Held]:
    """A group's numbers in order of time, each for as long as it stays the same."""
    by_number: defaultdict[Decimal, list[_Interval]] = defaultdict(list)
    for interval, row in rows:
        if (number := _number(row.get(measure))) is not None:
            by_number[number].append(interval)
    return sorted(
        _Held(*each, n) for n, intervals in by_number.items() for each in union(intervals)
    )


def _number(term: Term | None) -> Decimal | None:
    """`None` also for NaN and infinity, which have no place on an axis."""
    if not isinstance(term, Literal):
        return None
    try:
        size = float(term.lexical)
    except ValueError:
        return None
    # Going by the float keeps an absurd exponent out of the axis's arithmetic.
    return (Decimal(term.lexical) if size else Decimal(0)) if math.isfinite(size) else None

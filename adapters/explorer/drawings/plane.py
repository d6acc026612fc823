"""The geometry of an element's bitemporal plane: valid time across, transaction time up.

One axis may span decades and the other milliseconds, so neither is to scale: each change in valid
time gets a column, and each run a row. A long history is cropped around the page's point.

Across, places are in percent, so that the plane fits any screen while its text keeps its size.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

from ....ontology.instants import from_micros, to_micros
from ....pinning.checks.validating import Violation
from ....pinning.ledger.entries import FUTURE, PAST, Entry, History
from ....pinning.ledger.points import DAY_MICROS
from ....pinning.ledger.timeline import Timeline
from ....pinning.read.ledger import Point
from ...sparql.span import FIRST_DAY, LAST_MOMENT
from ..wording import when

_MOST_COLUMNS, _MOST_ROWS, _TARGETS_ACROSS = 8, 11, 32
_PLOT_HEIGHT, _LEAST_ROW_HEIGHT, _UNKNOWN_ROW_HEIGHT = 210, 34, 24
_CHARACTER_WIDTH = 7
_ROUND_UNITS = (DAY_MICROS, DAY_MICROS // 24, 60 * 10**6, 10**6, 10**3, 1)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Block(NamedTuple):
    """A rectangle of the plane in which one version holds."""

    box: Box
    version: int


class Hotspot(NamedTuple):
    """A clickable rectangle, and the point in both times that it links to."""

    box: Box
    valid_at: datetime
    known_at: int
    version: int | None


class Tick(NamedTuple):
    x: float
    lines: tuple[str, ...]
    """The date and any time of day, or "now"."""


class CommitRow(NamedTuple):
    y: float
    height: float
    commit: int
    recorded_at: datetime | None
    """`None` for the row before the element's first commit."""


class Breach(NamedTuple):
    """The stretch of valid time in which the element has a violation."""

    x: float
    width: float
    violation: Violation


class Plane(NamedTuple):
    height: float
    """That of the rows. The ticks' labels come below."""
    blocks: list[Block]
    targets: list[Hotspot]
    ticks: list[Tick]
    label_width: int
    """About how many pixels the widest of the ticks' labels takes."""
    columns: int
    rows: list[CommitRow]
    breaches: list[Breach]
    marker: tuple[float, float]
    is_partial: bool


def plane_of(
    history: History,
    point: Point,
    now: int,
    last_commit: int,
    first_showing: Callable[[int], int],
    violations: Sequence[Violation] = (),
) -> Plane:
    """The top row stands for all commits since the element's last, and links to the head.

    `first_showing` gives the `known_at` that shows a commit, which is the last commit of its run.
    """
    spans = [interval_of(violation) for violation in violations]
    cuts = {bound for e in history for bound in (e.valid_from, e.valid_to)} - {PAST, FUTURE} | {now}
    cuts |= {bound for span in spans for bound in span} - {PAST, FUTURE}
    every_edge = sorted({max(min(cuts) - 365 * DAY_MICROS, FIRST_DAY), *cuts})
    every_edge.append(min(max(cuts) + 365 * DAY_MICROS, LAST_MOMENT + 1))
    columns = _window(len(every_edge) - 1, bisect_right(every_edge, point.valid) - 1, _MOST_COLUMNS)
    axis = _Axis(every_edge[columns.start : columns.stop + 1])

    # Each row adds one run's entries. The first adds none.
    by_run = groupby(history, lambda entry: first_showing(entry.commit))
    commits = [[], *(list(entries) for _, entries in by_run)]
    current = sum(entries[0].recorded_at <= point.known for entries in commits[1:])
    shown = _window(len(commits), current, _MOST_ROWS)
    rows = _rows(history, commits, shown)

    timeline = Timeline(entry for entries in commits[: shown.start] for entry in entries)
    blocks: list[Block] = []
    targets: list[Hotspot] = []
    for index, row in zip(shown, rows, strict=True):
        for entry in commits[index]:
            timeline.lay(entry)
        _stack(blocks, _blocks(timeline, axis, row))
        known_at = first_showing(row.commit) if index else row.commit
        targets += _targets(
            timeline, axis, row, last_commit if index == len(commits) - 1 else known_at
        )

    here = rows[current - shown.start]
    ticks = [Tick(axis.x(time), _label(time, now)) for time in axis.edges if time in cuts]
    return Plane(
        sum(row.height for row in rows),
        blocks,
        targets,
        ticks,
        _CHARACTER_WIDTH * max(len(line) for tick in ticks for line in tick.lines),
        len(axis.edges) - 1,
        rows,
        [
            Breach(axis.x(start), round(axis.x(end) - axis.x(start), 2), violation)
            for (start, end), violation in zip(spans, violations, strict=True)
            if axis.x(start) < axis.x(end)
        ],
        (axis.x(point.valid), here.y + here.height / 2),
        len(shown) < len(commits) or len(axis.edges) < len(every_edge),
    )


def interval_of(violation: Violation) -> tuple[int, int]:
    start, end = violation.valid_from, violation.valid_to
    return to_micros(start) if start else PAST, to_micros(end) if end else FUTURE


class _Axis(NamedTuple):
    edges: Sequence[int]

    def x(self, time: int) -> float:
        edges = self.edges
        column = min(max(bisect_right(edges, time) - 1, 0), len(edges) - 2)
        part = min(max((time - edges[column]) / (edges[column + 1] - edges[column]), 0), 1)
        return round((column + part) * 100 / (len(edges) - 1), 2)

    def slices(self) -> Iterator[tuple[int, int]]:
        parts = _TARGETS_ACROSS // (len(self.edges) - 1)
        for start, end in pairwise(self.edges):
            yield from pairwise(
                sorted({start + (end - start) * n // parts for n in range(parts + 1)})
            )

    def box(self, start: int, end: int, row: CommitRow) -> Box:
        return Box(self.x(start), row.y, round(self.x(end) - self.x(start), 2), row.height)


def _label(time: int, now: int) -> tuple[str, ...]:
    return ("now",) if time == now else tuple(when(from_micros(time)).split())


def _window(length: int, centre: int, most: int) -> range:
    start = max(min(centre - most // 2, length - most), 0)
    return range(start, min(start + most, length))


def _rows(history: History, commits: Sequence[History], shown: range) -> list[CommitRow]:
    """The commits' rows, from the bottom up."""
    height = max(_PLOT_HEIGHT // min(len(commits) - 1, len(shown)), _LEAST_ROW_HEIGHT)
    rows: list[CommitRow] = []
    for index in reversed(shown):
        y = rows[-1].y + rows[-1].height if rows else 0
        if index:
            first = commits[index][0]
            rows.append(CommitRow(y, height, first.commit, from_micros(first.recorded_at)))
        else:
            rows.append(CommitRow(y, _UNKNOWN_ROW_HEIGHT, history[0].commit - 1, None))
    return rows[::-1]


def _blocks(timeline: Timeline[Entry], axis: _Axis, row: CommitRow) -> Iterator[Block]:
    for start, end, entry in timeline.stretches(axis.edges[0], axis.edges[-1]):
        yield Block(axis.box(start, end, row), entry.version)


def _stack(blocks: list[Block], above: Iterator[Block]) -> None:
    """Add a row of blocks. A block that continues the one below it extends that one instead."""
    for block in above:
        x, y, width, height = block.box
        for index, (below, version) in enumerate(blocks):
            is_right_below = (below.x, below.y, below.width) == (x, y + height, width)
            if is_right_below and version == block.version:
                blocks[index] = Block(Box(x, y, width, height + below.height), version)
                break
        else:
            blocks.append(block)


def _targets(
    timeline: Timeline[Entry], axis: _Axis, row: CommitRow, known_at: int
) -> Iterator[Hotspot]:
    for start, end in axis.slices():
        middle = (start + end) // 2
        time = next(t for unit in _ROUND_UNITS if (t := middle - middle % unit) >= start)
        stretch = timeline.at(time)
        yield Hotspot(
            axis.box(start, end, row),
            from_micros(time),
            known_at,
            stretch.entry.version if stretch else None,
        )

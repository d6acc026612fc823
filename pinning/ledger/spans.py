"""Sets of valid time, as sorted lists of half-open intervals that do not touch."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias, TypeVar

from .entries import FUTURE, PAST

Interval: TypeAlias = tuple[int, int]
Spans: TypeAlias = list[Interval]

ALWAYS: Interval = (PAST, FUTURE)

_Item = TypeVar("_Item", bound=Hashable)


def union(intervals: Iterable[Interval]) -> Spans:
    spans: Spans = []
    for start, end in sorted(intervals):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        elif start < end:
            spans.append((start, end))
    return spans


def within(spans: Spans, start: int, end: int) -> Spans:
    cut = ((max(start, first), min(end, last)) for first, last in spans)
    return [(first, last) for first, last in cut if first < last]


def outside(spans: Spans, start: int, end: int) -> Spans:
    """The parts of the interval that the spans leave uncovered."""
    gaps: Spans = []
    for first, last in within(spans, start, end):
        if start < first:
            gaps.append((start, first))
        start = last
    if start < end:
        gaps.append((start, end))
    return gaps


def sweep(
    items: Iterable[tuple[int, int, _Item]], start: int = PAST, end: int = FUTURE
) -> Iterator[tuple[int, int, dict[_Item, int]]]:
    """Cut an interval wherever an item starts or ends, and yield each piece with its items.

    The items are counted in order of arrival. The same mapping is reused, so copy it to keep it.
    """
    steps: defaultdict[int, list[tuple[_Item, int]]] = defaultdict(list)
    for first, last, item in items:
        if max(first, start) < min(last, end):
            steps[max(first, start)].append((item, 1))
            steps[min(last, end)].append((item, -1))
    present: Counter[_Item] = Counter()
    for first, last in pairwise(sorted({start, end, *steps}) if start < end else ()):
        for item, step in steps[first]:
            present[item] += step
            if not present[item]:
                del present[item]
        yield first, last, present

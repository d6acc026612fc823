"""The one rule of reading: at any valid time, the highest version that covers it holds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from .entries import FUTURE, PAST, Entry, History, Revision, Write
from .spans import outside, union, within

Span = TypeVar("Span", bound=Entry | Write)
Holder = TypeVar("Holder", bound=Entry | Write, covariant=True)


class Stretch(NamedTuple, Generic[Holder]):
    """An interval over which one `assert` is believed."""

    start: int
    end: int
    entry: Holder


class Timeline(Generic[Span]):
    """Which entry holds at each valid time. A later entry is laid over the earlier ones.

    Lay A from 2020 on, and then B for 2022-2023. There are three stretches: A, B, and A again.
    """

    def __init__(self, entries: Iterable[Span] = ()) -> None:
        self._cuts = [PAST, FUTURE]
        self._holders: list[Span | None] = [None]
        for entry in entries:
            self.lay(entry)

    def lay(self, entry: Span) -> list[Span]:
        """Put an entry on top, and return the entries that it covers in whole or in part."""
        cuts, holders = self._cuts, self._holders
        start, end = entry.valid_from, entry.valid_to
        first, last = bisect_right(cuts, start) - 1, bisect_left(cuts, end)
        covered = holders[first:last]
        new_holders: list[Span | None] = [entry]
        new_cuts = [start]
        if cuts[first] < start:  # The first covered entry keeps its earlier part.
            new_holders.insert(0, covered[0])
            new_cuts.insert(0, cuts[first])
        if end < cuts[last]:  # The last covered entry keeps its later part.
            new_holders.append(covered[-1])
            new_cuts.append(end)
        holders[first:last], cuts[first:last] = new_holders, new_cuts
        return [holder for holder in covered if holder is not None]

    def copy(self) -> "Timeline[Span]":
        twin: Timeline[Span] = Timeline()
        twin._cuts, twin._holders = [*self._cuts], [*self._holders]
        return twin

    def pieces(self) -> list[tuple[int, int, Span | None]]:
        """All of valid time in pieces, each with its top entry, which may be an end or `None`."""
        return list(zip(self._cuts, self._cuts[1:], self._holders, strict=False))

    def holder_at(self, time: int) -> Span | None:
        return self._holders[bisect_right(self._cuts, time) - 1]

    def at(self, time: int) -> Stretch[Span] | None:
        return self._stretch(bisect_right(self._cuts, time) - 1)

    def stretches(self, start: int = PAST, end: int = FUTURE) -> Iterator[Stretch[Span]]:
        """The stretches that overlap the interval, in order and not clipped to it."""
        indexes = range(bisect_right(self._cuts, start) - 1, bisect_left(self._cuts, end))
        return filter(None, map(self._stretch, indexes))

    def last_starting_before(self, time: int = FUTURE) -> Stretch[Span] | None:
        indexes = reversed(range(bisect_left(self._cuts, time)))
        return next(filter(None, map(self._stretch, indexes)), None)

    def next_change(self, time: int) -> int:
        """When the stretch at this time ends or, if the element is absent, when the next begins."""
        if stretch := self.at(time):
            return stretch.end
        return next((stretch.start for stretch in self.stretches(time)), FUTURE)

    def _stretch(self, index: int) -> Stretch[Span] | None:
        holder = self._holders[index]
        if holder is None or holder.operation != "assert":
            return None
        return Stretch(self._cuts[index], self._cuts[index + 1], holder)


def believed(history: History, valid_at: int, known_at: int) -> Stretch[Entry] | None:
    """What was believed at `known_at` about `valid_at`; `None` if the element was absent."""
    return Timeline(known_by(history, known_at)).at(valid_at)


def believed_during(history: History, start: int, end: int, known_at: int) -> list[Stretch[Entry]]:
    """The stretches that overlap an interval of valid time, in order and not clipped to it."""
    known = known_by(history, known_at)
    if len(known) != 1:
        return list(Timeline(known).stretches(start, end))
    # Most elements have one version, and skipping the timeline for them speeds up a scan.
    (only,) = known
    holds = only.operation == "assert" and only.valid_from < end and start < only.valid_to
    return [Stretch(only.valid_from, only.valid_to, only)] if holds else []


def timeline_after(revision: Revision) -> Timeline[Entry | Write]:
    return Timeline([*revision.history, *revision.writes])


def known_by(history: History, known_at: int) -> History:
    return [entry for entry in history if entry.recorded_at <= known_at]


def is_retracted(history: History) -> bool:
    return bool(history) and history[-1].operation == "retract"


def moved_to(history: History) -> str | None:
    """The IRI of the element's successor, if a migration gave the element another identity."""
    return next(iter(history[-1].derived_from), None) if is_retracted(history) else None


def is_unpinned(history: History) -> bool:
    """True if the element was never pinned, or a revert of its creation ended it for all time."""
    return not history or ends_all_time(history[-1])


def ends_all_time(span: Entry | Write) -> bool:
    return (span.operation, span.valid_from, span.valid_to) == ("end", PAST, FUTURE)


class Cover:
    """The union of some intervals."""

    def __init__(self, intervals: Iterable[tuple[int, int]]) -> None:
        self._spans = union(intervals)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._spans)

    def covers(self, start: int, end: int) -> bool:
        index = bisect_right(self._spans, (start, FUTURE)) - 1
        return index >= 0 and end <= self._spans[index][1]

    def within(self, start: int, end: int) -> list[tuple[int, int]]:
        """The parts of an interval that are covered."""
        return within(self._spans, start, end)

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """The parts of an interval that are not covered."""
        return outside(self._spans, start, end)

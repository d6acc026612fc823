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
    """Valid time, cut wherever the entry that holds changes. Each entry lies over those before."""

    def __init__(self, entries: Iterable[Span] = ()) -> None:
        self._cuts = [PAST, FUTURE]
        self._holders: list[Span | None] = [None]
        for entry in entries:
            self.lay(entry)

    def lay(self, entry: Span) -> list[Span]:
        """Put an entry on top, and return those that it covers in whole or in part."""
        cuts, holders = self._cuts, self._holders
        start, end = entry.valid_from, entry.valid_to
        first, last = bisect_right(cuts, start) - 1, bisect_left(cuts, end)
        covered = holders[first:last]
        new_holders: list[Span | None] = [entry]
        new_cuts = [start]
        if cuts[first] < start:  # The first that it covers goes on before it.
            new_holders.insert(0, covered[0])
            new_cuts.insert(0, cuts[first])
        if end < cuts[last]:  # The last goes on after it.
            new_holders.append(covered[-1])
            new_cuts.append(end)
        holders[first:last], cuts[first:last] = new_holders, new_cuts
        return [holder for holder in covered if holder is not None]

    def copy(self) -> "Timeline[Span]":
        twin: Timeline[Span] = Timeline()
        twin._cuts, twin._holders = [*self._cuts], [*self._holders]
        return twin

    def pieces(self) -> list[tuple[int, int, Span | None]]:
        """All of valid time, with the entry that is on top in each piece, be it an end."""
        return list(zip(self._cuts, self._cuts[1:], self._holders, strict=False))

    def holder_at(self, time: int) -> Span | None:
        return self._holders[bisect_right(self._cuts, time) - 1]

    def at(self, time: int) -> Stretch[Span] | None:
        return self._stretch(bisect_right(self._cuts, time) - 1)

    def stretches(self, start: int = PAST, end: int = FUTURE) -> Iterator[Stretch[Span]]:
        """Those that touch the interval, in order and uncut."""
        indexes = range(bisect_right(self._cuts, start) - 1, bisect_left(self._cuts, end))
        return filter(None, map(self._stretch, indexes))

    def last_starting_before(self, time: int = FUTURE) -> Stretch[Span] | None:
        indexes = reversed(range(bisect_left(self._cuts, time)))
        return next(filter(None, map(self._stretch, indexes)), None)

    def next_change(self, time: int) -> int:
        """When what is believed at this time, be it an entry or absence, gives way."""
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
    """The stretches that touch an interval of valid time, in order and uncut."""
    known = known_by(history, known_at)
    if len(known) != 1:
        return list(Timeline(known).stretches(start, end))
    # Most elements have one version, and a scan is quicker for not laying it.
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
    """The IRI of its successor, if a migration gave the element another identity."""
    return next(iter(history[-1].derived_from), None) if is_retracted(history) else None


def is_unpinned(history: History) -> bool:
    """Whether it is new, or as good as new: a revert of its creation ends it for all time."""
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
        """The parts of an interval that it covers."""
        return within(self._spans, start, end)

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """The parts of an interval that it does not cover."""
        return outside(self._spans, start, end)

"""Which of a feed's extracts have an element. Only the changes are marked, so an extract that
is like the one before costs nothing for each row."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from ...ontology.instants import read_instant, to_micros
from .canonical import canonical_json
from .entries import FUTURE, PAST, time_text
from .marks import CONFIRMED, FEED, Mark, Marks, standing

DROPPED = "dropped"


class Holding(NamedTuple):
    """How an extract has an element."""

    dated: tuple[tuple[int, int], ...] = ()
    """If its rows have dates, the intervals that they cover."""
    patched: tuple[str, ...] | None = None
    """For a patch, the IRIs of the properties and classes that it gives, and perhaps the state."""

    @property
    def is_dated(self) -> bool:
        return bool(self.dated)


class Held(NamedTuple):
    """An interval of valid time of which a feed has a row."""

    start: int
    end: int
    patched: tuple[str, ...] | None


class Holdings:
    """One feed's holding of one element, along the times of the feed's extracts."""

    def __init__(self, identity_hash: str, feed: str, marks: Marks) -> None:
        self._identity_hash = identity_hash
        self._topic = FEED + feed
        own = standing(mark for mark in marks if mark.topic == self._topic)
        self._changes = {mark.at: _read(mark.value) for mark in own}
        self._times = list(self._changes)

    def at(self, time: int) -> Holding | None:
        index = bisect_right(self._times, time) - 1
        return self._changes[self._times[index]] if index >= 0 else None

    def spans(self, since: int) -> Iterator[tuple[int, int, Holding | None]]:
        """From this time on, each interval with how the feed holds the element in it."""
        starts = [since, *self._times[bisect_right(self._times, since) :]]
        for start, end in zip(starts, [*starts[1:], FUTURE], strict=True):
            yield start, end, self.at(start)

    def valid_times(self, before: int = FUTURE) -> list[Held]:
        """An undated row speaks of the time until the next extract. Dated ones are the whole
        timeline up to then, in place of all that earlier extracts said. Only the extracts
        `before` a time count."""
        found: list[Held] = []
        for start, end, holding in self.spans(PAST):
            if start >= before:
                break
            end = FUTURE if end >= before else end
            if holding and holding.dated:
                dated = ((since, min(until, end)) for since, until in holding.dated if since < end)
                found = [Held(*interval, holding.patched) for interval in dated]
            elif holding:
                found.append(Held(start, end, holding.patched))
        return found

    def marks_for(self, holding: Holding | None, as_of: int, until: int) -> list[Mark]:
        """What sets the holding from one extract until the next, and leaves the rest as it is."""
        changes = [(as_of, self.at(as_of - 1), holding)]
        if until < FUTURE:
            changes.append((until, holding, self.at(until)))
        marks: list[Mark] = []
        for time, before, after in changes:
            wanted = None if after == before else _written(after)
            if wanted != (_written(self._changes[time]) if time in self._changes else None):
                marks.append(Mark(self._identity_hash, self._topic, time, wanted))
        return marks


def feeds_in(marks: Marks) -> set[str]:
    return {mark.topic.removeprefix(FEED) for mark in marks if mark.topic.startswith(FEED)}


def with_properties_renamed(marks: Marks, current: Callable[[str], str]) -> Marks:
    """The marks of patches name properties by the IRIs that they had at the time."""

    def renamed(mark: Mark) -> Mark:
        topic, _, iri = mark.topic.partition(":")
        if topic == CONFIRMED and iri:
            return mark._replace(topic=f"{CONFIRMED}:{current(iri)}")
        if mark.topic.startswith(FEED) and (holding := _read(mark.value)) and holding.patched:
            patched = tuple(sorted(map(current, holding.patched)))
            return mark._replace(value=_written(holding._replace(patched=patched)))
        return mark

    # If one commit withdraws a mark under one name and sets it under another, it stands.
    return sorted(map(renamed, marks), key=lambda mark: (mark.commit, mark.value is not None))


@lru_cache(maxsize=1024)
def _written(holding: Holding | None) -> str:
    if holding is None:
        return DROPPED
    dated = [[time_text(start), time_text(end)] for start, end in holding.dated]
    return canonical_json({"dated": dated, "patched": holding.patched}).decode()


@lru_cache(maxsize=1024)
def _read(value: str | None) -> Holding | None:
    if value is None or value == DROPPED:
        return None
    fields = orjson.loads(value)
    dated = tuple((_time(start, PAST), _time(end, FUTURE)) for start, end in fields["dated"])
    return Holding(dated, None if fields["patched"] is None else tuple(fields["patched"]))


def _time(text: str | None, unbounded: int) -> int:
    return unbounded if text is None else to_micros(read_instant(text))

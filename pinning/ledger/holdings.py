"""Which of a feed's extracts have an element. Only the changes are marked, so an extract that
is like the one before costs nothing for each row."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from ...ontology.instants import read_instant, to_micros
from .canonical import canonical_json
from .entries import FUTURE, PAST, time_text
from .marks import CONFIRMED, FEED, Mark, Marks, standing
from .timeline import Cover

DROPPED = "dropped"


class Holding(NamedTuple):
    """How an extract has an element."""

    dated: tuple[tuple[int, int], ...] = ()
    """If its rows have dates, the intervals that they cover."""
    patched: tuple[str, ...] | None = None
    """For a patch, the IRIs of the properties and classes that it gives, and perhaps the state."""
    nulled: tuple[str, ...] = ()
    """For a patch, those of the properties that it names only to clear them."""
    leaves_at: int = FUTURE
    """The end of a row that had no dates, and has gained only this."""

    @property
    def is_dated(self) -> bool:
        return bool(self.dated)

    @property
    def named(self) -> tuple[str, ...]:
        return *(self.patched or ()), *self.nulled

    def decides_from(self, as_of: int) -> int:
        """From this valid time on, it takes the place of what earlier extracts said."""
        if self.dated:
            return PAST
        return min(as_of, self.leaves_at) if self.patched is None else as_of

    def reach(self, as_of: int) -> tuple[tuple[int, int], ...]:
        """The valid time that its rows speak of, while theirs is the latest extract."""
        return self.dated or ((as_of, self.leaves_at),)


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
        self._marks = [mark for mark in marks if mark.topic == self._topic]
        self._changes = {mark.at: _read(mark.value) for mark in standing(self._marks)}
        self._times = list(self._changes)

    def at(self, time: int) -> Holding | None:
        index = bisect_right(self._times, time) - 1
        return self._changes[self._times[index]] if index >= 0 else None

    def spans(self, since: int) -> Iterator[tuple[int, int, Holding | None]]:
        """From this time on, each interval with how the feed holds the element in it."""
        starts = [since, *self._times[bisect_right(self._times, since) :]]
        for start, end in zip(starts, [*starts[1:], FUTURE], strict=True):
            yield start, end, self.at(start)

    def overruled_from(self, since: int) -> int:
        """The valid time from which the extracts from this time on reach back over earlier ones."""
        spans = self.spans(since) if since < FUTURE else ()
        starts = ((holding.decides_from(at), at) for at, _, holding in spans if holding)
        return min((start for start, at in starts if start < at), default=FUTURE)

    def has_dated_rows(self, since: int) -> bool:
        """Whether an extract from this time on has them. They are the element's whole timeline."""
        return self.overruled_from(since) == PAST

    def reach(self) -> list[tuple[int, int]]:
        """The valid time that any extract's rows have spoken of."""
        return [each for at, held in self._changes.items() if held for each in held.reach(at)]

    def reach_of_patches(self) -> dict[str, Cover]:
        """Likewise, for each thing that they name."""
        found: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for at, holding in self._changes.items():
            if holding:
                for name in holding.named:
                    found[name] += holding.reach(at)
        return {name: Cover(found[name]) for name in sorted(found)}

    def ever_patched(self) -> set[str] | None:
        """All that any extract gave, even one since replaced. `None` if none had a patch."""
        holdings = filter(None, (_read(mark.value) for mark in self._marks))
        patches = [holding.patched for holding in holdings if holding.patched is not None]
        return {name for patched in patches for name in patched} if patches else None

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
            elif holding and start < holding.leaves_at:
                found.append(Held(start, min(end, holding.leaves_at), holding.patched))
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
        if mark.topic.startswith(FEED) and (holding := _read(mark.value)) and holding.named:
            patched = tuple(sorted(map(current, holding.patched or ())))
            nulled = tuple(sorted(map(current, holding.nulled)))
            return mark._replace(value=_written(holding._replace(patched=patched, nulled=nulled)))
        return mark

    # If one commit withdraws a mark under one name and sets it under another, it stands.
    return sorted(map(renamed, marks), key=lambda mark: (mark.commit, mark.value is not None))


@lru_cache(maxsize=1024)
def _written(holding: Holding | None) -> str:
    if holding is None:
        return DROPPED
    dated = [[time_text(start), time_text(end)] for start, end in holding.dated]
    rare = {"nulled": holding.nulled, "leaves_at": time_text(holding.leaves_at)}
    fields = {"dated": dated, "patched": holding.patched}
    return canonical_json(fields | {name: value for name, value in rare.items() if value}).decode()


@lru_cache(maxsize=1024)
def _read(value: str | None) -> Holding | None:
    if value is None or value == DROPPED:
        return None
    fields = orjson.loads(value)
    dated = tuple((_time(start, PAST), _time(end, FUTURE)) for start, end in fields["dated"])
    patched = None if fields["patched"] is None else tuple(fields["patched"])
    nulled = tuple(fields.get("nulled", ()))
    return Holding(dated, patched, nulled, _time(fields.get("leaves_at"), FUTURE))


def _time(text: str | None, unbounded: int) -> int:
    return unbounded if text is None else to_micros(read_instant(text))

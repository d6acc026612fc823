"""A feed's extracts, as its own marks record them."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import orjson

from ..ledger.canonical import canonical_json
from ..ledger.entries import PAST, time_text
from ..ledger.identity import feed_iri, identity_hash
from ..ledger.marks import EXTRACT, MATCHING, Mark, Marks, standing
from ..read.ledger import Ledger
from .rows import read_time


class Delivery(NamedTuple):
    """One extract that stands: it has been neither replaced nor reverted."""

    commit: int
    """The first commit of the run that loaded it, or 0 while that is being planned."""
    since: int = PAST
    """It speaks only of the valid time from then."""


class Extracts:
    def __init__(self, marks: Marks) -> None:
        self.marks = [mark for mark in marks if mark.topic == EXTRACT]
        # A revert may have put an extract back, by giving its mark the value that it had.
        loaded_in = {(mark.at, mark.value): mark.commit for mark in reversed(self.marks)}
        self.by_time = {
            mark.at: Delivery(loaded_in[mark.at, mark.value], _since(mark))
            for mark in standing(self.marks)
        }
        self.times = list(self.by_time)
        self.values = {mark.at: mark.value for mark in standing(self.marks)}
        """By time, what tells the extract from any other, in every store."""

    def with_mark(self, *marks: Mark) -> "Extracts":
        return Extracts([*self.marks, *marks])

    def latest_by(self, time: int) -> int | None:
        index = bisect_right(self.times, time)
        return self.times[index - 1] if index else None

    def after(self, time: int) -> tuple[int, int] | None:
        """The time and the commit of the next extract."""
        index = bisect_right(self.times, time)
        if index == len(self.times):
            return None
        return self.times[index], self.by_time[self.times[index]].commit

    def since(self, as_of: int) -> int:
        return self.by_time[as_of].since if as_of in self.by_time else PAST

    @property
    def has_windows(self) -> bool:
        return any(delivery.since > PAST for delivery in self.by_time.values())

    @cached_property
    def widenings(self) -> list[int]:
        """The times of those that speak of earlier valid time than the extract before did."""
        pairs = pairwise(self.times)
        return [later for earlier, later in pairs if self.since(later) < self.since(earlier)]

    @cached_property
    def of_format_2(self) -> set[int]:
        """The times of those that format 2 loaded, without storing their rows."""
        times: set[int] = set()
        for mark in self.marks:
            if mark.value is None:
                times.discard(mark.at)
            elif is_of_format_2(mark):
                times.add(mark.at)
        return times


def feed_key(namespace: str, feed: str) -> str:
    """The identity hash that the feed's own marks are filed under."""
    return identity_hash(feed_iri(namespace, feed))


def matching_key(namespace: str) -> str:
    """Likewise for the marks that say which feeds have ids of their own."""
    return identity_hash(f"{namespace}:matching")


def matching_marks(ledger: Ledger) -> list[tuple[str, Mark]]:
    """All of those marks, by commit, each with its feed."""
    key = matching_key(ledger.catalog.namespace)
    marks = ledger.marks_as_written([key]).get(key, [])
    return [(mark.topic.removeprefix(MATCHING), mark) for mark in marks]


def extract_mark(namespace: str, feed: str, as_of: int, since: int, now: int) -> Mark:
    """The time of reading tells it from an extract that it replaces."""
    value = {"feed": feed, "read": time_text(now), "since": time_text(since)}
    return Mark(feed_key(namespace, feed), EXTRACT, as_of, canonical_json(value).decode())


def feeds_named_in(marks: Iterable[Mark]) -> set[str]:
    """Nothing else names the feed of an extract that a merge brought with no rows."""
    extracts = (m.value for m in marks if m.topic == EXTRACT and m.value and not is_of_format_2(m))
    return {name for value in extracts if (name := orjson.loads(value).get("feed"))}


def is_of_format_2(extract: Mark) -> bool:
    """Format 2 gave an extract's mark a time as its value."""
    return extract.value is not None and not extract.value.startswith("{")


def _since(mark: Mark) -> int:
    return (
        PAST if is_of_format_2(mark) else read_time(orjson.loads(mark.value or "")["since"], PAST)
    )

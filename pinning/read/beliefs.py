"""An element's history as rectangles in the plane of valid time and commits."""

from collections.abc import Iterator
from typing import NamedTuple

from ..ledger.entries import FUTURE, Entry, History
from ..ledger.timeline import Stretch, Timeline


class Belief(NamedTuple):
    """A stretch that was believed from commit `known_from` up to commit `known_to`."""

    stretch: Stretch[Entry]
    known_from: int
    known_to: int


def beliefs_in(history: History) -> Iterator[Belief]:
    """The beliefs, which never overlap. A stretch overridden within its own commit is left out."""
    timeline = Timeline[Entry]()
    standing: dict[int, Belief] = {}  # By the start of the stretch.
    for entry in history:
        start, end = entry.valid_from, entry.valid_to
        covered = [standing.pop(stretch.start) for stretch in timeline.stretches(start, end)]
        for belief in covered:
            if belief.known_from < entry.commit:
                yield belief._replace(known_to=entry.commit)
        timeline.lay(entry)
        if covered:  # The remains of the first and last covered stretches become new beliefs.
            start, end = min(start, covered[0].stretch.start), max(end, covered[-1].stretch.end)
        for stretch in timeline.stretches(start, end):
            standing[stretch.start] = Belief(stretch, entry.commit, FUTURE)
    yield from standing.values()


def last_believed(history: History) -> Stretch[Entry] | None:
    """The element's last stretch. If it has none left, as after a retraction, the last it had."""
    last = max(beliefs_in(history), key=lambda b: (b.known_to, b.stretch.start), default=None)
    return last and last.stretch

"""The pieces of a folded timeline, and the voices in each."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .facts import Facts
from .rows import Row


class Voice(NamedTuple):
    """One source at one time: a row, and the facts that it gives."""

    kind: Literal["correction", "patch", "whole", "pinned", "left"]
    feed: str | None
    row: Row
    facts: Facts

    @property
    def is_rival(self) -> bool:
        """True of a row that a feed has at that time. Only those can disagree."""
        return self.kind in ("patch", "whole")


class Piece(NamedTuple):
    """An interval of valid time in which no source changes."""

    start: int
    end: int
    facts: Facts
    """The answer. The element is present if it has `EXISTS`."""
    voices: Mapping[str, Sequence[Voice]]
    """For each name, the sources that give it, with the winner first."""

    def facts_of_whole_rows(self) -> Facts:
        """What gives the element its existence, which is what an `end` by hand contradicts."""
        facts: dict[str, Any] = {}
        for name, voices in self.voices.items():
            if whole := [voice for voice in voices if voice.kind in ("whole", "pinned")]:
                facts[name] = whole[0].facts[name]
        return facts


def touching(pieces: Sequence[Piece], start: int, end: int) -> Iterator[Piece]:
    """The pieces in an interval, cut to fit it."""
    for index in range(index_at(pieces, start), len(pieces)):
        if (piece := pieces[index]).start >= end:
            return
        yield piece._replace(start=max(start, piece.start), end=min(end, piece.end))


def index_at(pieces: Sequence[Piece], time: int) -> int:
    return bisect_right(pieces, time, key=lambda piece: piece.start) - 1

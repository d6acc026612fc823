"""What the other feeds say of an element, which one feed's extract must leave standing."""

from collections.abc import Iterator
from itertools import pairwise

from ..ledger.holdings import Held, Holdings, feeds_in
from ..ledger.marks import Marks
from ..ledger.timeline import Cover


class OtherFeeds:
    def __init__(self, identity_hash: str, marks: Marks, own_feed: str) -> None:
        feeds = sorted(feeds_in(marks) - {own_feed})
        self._holdings = {feed: Holdings(identity_hash, feed, marks) for feed in feeds}
        self._held = [(feed, held) for feed in feeds for held in self._holdings[feed].valid_times()]

    def is_patch_feed(self, feed: str | None) -> bool:
        return feed in self._holdings and self._holdings[feed].ever_patched() is not None

    def gaps(self, start: int, end: int) -> list[tuple[int, int]]:
        """The parts of an interval in which none has a whole row. A patch keeps nothing alive."""
        return Cover((held.start, held.end) for _, held in self._of_kind(False)).gaps(start, end)

    def patched(self, start: int, end: int) -> Iterator[tuple[int, int, set[str]]]:
        """The interval in pieces, each with all that they patch in it."""
        patches = [held for _, held in self._of_kind(True)]
        cuts = {cut for held in patches for cut in (held.start, held.end) if start < cut < end}
        for left, right in pairwise(sorted({start, end, *cuts})):
            covering = (held for held in patches if held.start <= left < held.end)
            yield left, right, {iri for held in covering for iri in held.patched or ()}

    def one_during(self, start: int, end: int, *, is_patch: bool) -> str | None:
        """The name of a feed that has a patch, or else a whole row, at some time in an interval."""
        found = self._of_kind(is_patch)
        return next((feed for feed, held in found if held.start < end and start < held.end), None)

    def _of_kind(self, is_patch: bool) -> Iterator[tuple[str, Held]]:
        return (pair for pair in self._held if (pair[1].patched is not None) == is_patch)

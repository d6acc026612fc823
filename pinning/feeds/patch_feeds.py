"""A feed whose rows are patches: it sets what they name, and clears what it no longer gives."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence

from ..ledger.entries import PAST
from ..ledger.holdings import Held
from ..ledger.records import STATE, Claim
from ..ledger.timeline import Cover, Timeline
from ..pins.element import Catalogs, Span, within
from ..pins.patches import bare, patch
from ..pins.whole_records import bound
from .other_feeds import OtherFeeds


class PatchFeed:
    """Lays its changes on a sketch of the element's timeline."""

    def __init__(self, sketch: Timeline[Span], others: OtherFeeds, catalogs: Catalogs) -> None:
        self._sketch = sketch
        self._others = others
        self._catalogs = catalogs

    def create(self, rows: Sequence[Claim], reach: Iterable[tuple[int, int]]) -> None:
        """An element that only this feed knows exists wherever a row has reached it, with at
        least what it cannot be without."""
        starts = [bound(row.valid_from, PAST) for row in rows]
        for start, end in reach:
            present = Cover((held.start, held.end) for held in self._sketch.stretches(start, end))
            for gap in present.gaps(start, end):
                row = rows[bisect_right(starts, gap[0]) - 1]
                self._sketch.lay(bare(row, *gap))
                needed = self._needed(row.content.types).intersection(row.patched or ())
                patch(self._sketch, *gap, row, needed, self._catalogs)

    def withdraw(self, given: Iterable[Held], start: int, end: int) -> None:
        """Clear, within an interval, what the feed had given."""
        for held in given:
            self.clear(held.patched or (), max(start, held.start), min(end, held.end))

    def lapse(self, iri: str, intervals: Iterable[tuple[int, int]], held: Iterable[Held]) -> None:
        """Clear a property in these intervals, except where the feed gives it."""
        given = Cover((each.start, each.end) for each in held if iri in (each.patched or ()))
        for interval in intervals:
            for gap in given.gaps(*interval):
                self.clear([iri], *gap)

    def clear(self, iris: Collection[str], start: int, end: int) -> None:
        """But not what another feed patches too, nor what the element cannot be without."""
        for left, right, theirs in self._others.patched(start, end) if start < end else ():
            for stretch in within(self._sketch, left, right):
                cleared = {*iris} - theirs - self._needed(stretch.entry.content.types)
                patch(self._sketch, stretch.start, stretch.end, None, cleared, self._catalogs)

    def _needed(self, types: tuple[str, ...]) -> set[str]:
        layout = self._catalogs.current.layout(*types)
        required = (iri for iri, field in layout.by_iri.items() if field.min_count)
        return {*layout.key, *required, STATE}

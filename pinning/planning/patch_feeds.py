"""A feed whose rows are patches: it sets what they name, and clears what it no longer gives."""

from collections.abc import Collection, Iterable, Sequence

from ..model.entries import FUTURE
from ..model.holdings import Held
from ..model.records import STATE, Claim
from ..model.timeline import Cover, Timeline
from .element import Catalogs, Span, within
from .other_feeds import OtherFeeds
from .patches import bare, patch
from .statements import bound


class PatchFeed:
    """Lays its changes on a sketch of the element's timeline."""

    def __init__(self, sketch: Timeline[Span], others: OtherFeeds, catalogs: Catalogs) -> None:
        self._sketch = sketch
        self._others = others
        self._catalogs = catalogs

    def create(self, rows: Sequence[tuple[Claim, int, int]]) -> None:
        """An element that only this feed knows exists from its first row on."""
        for row, start, _ in rows:
            end = bound(row.valid_to, FUTURE)
            present = Cover((held.start, held.end) for held in self._sketch.stretches(start, end))
            for gap in present.gaps(start, end):
                self._sketch.lay(bare(row, *gap))
            if row.valid_to is None:
                return

    def withdraw(self, given: Iterable[Held], start: int, end: int) -> None:
        """Clear, within an interval, what the feed had given."""
        for held in given:
            self.clear(held.patched or (), max(start, held.start), min(end, held.end))

    def clear(self, iris: Collection[str], start: int, end: int) -> None:
        """But not what another feed patches too, nor what the element cannot be without."""
        for left, right, theirs in self._others.patched(start, end) if start < end else ():
            for stretch in within(self._sketch, left, right):
                layout = self._catalogs.current.layout(*stretch.entry.content.types)
                required = (iri for iri, field in layout.by_iri.items() if field.min_count)
                cleared = {*iris} - {*theirs, *layout.key, *required, STATE}
                patch(self._sketch, stretch.start, stretch.end, None, cleared, self._catalogs)

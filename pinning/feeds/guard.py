"""The guard against an extract that was cut short, or that lacks a column or its older rows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...ontology.catalog import Catalog
from ...ontology.errors import RefusedError, fault_of
from ..ledger.entries import PAST
from ..ledger.spans import outside, union, within
from ..pins.settings import FeedSettings
from .facts import properties_in
from .row_times import HeldRow
from .sources import Sources
from .statements import Statement
from .wording import label_of

_FEWEST_ELEMENTS = 10
"""In a smaller feed, it is common for half of the rows to lose a value."""


class ExtractGuard:
    def __init__(self, feed: FeedSettings, catalog: Catalog) -> None:
        self.held_count = 0
        """Of the elements that the feed holds before this extract."""
        self._feed = feed
        self._ends_whole_rows = False
        self._catalog = catalog
        self._leaver_count = 0
        self._shortened_count = 0
        self._cleared: Counter[str] = Counter()

    def note(
        self,
        sources: Sources,
        earlier: Statement,
        statement: Statement,
        held_before: Sequence[HeldRow],
        held_after: Sequence[HeldRow],
        last_seen: int,
    ) -> None:
        """Count an element that the extract changes. The past is what lies before `last_seen`."""
        if statement.is_partial:
            return
        if not statement.rows or (statement.is_patch and earlier.rows and not earlier.is_patch):
            self._leaver_count += bool(earlier.rows)
            self._ends_whole_rows |= bool(earlier.rows) and not earlier.is_patch
            return
        self._cleared.update(self._labels(sources, earlier) - self._labels(sources, statement))
        past = within(union(held[:2] for held in held_before), PAST, last_seen)
        kept = union(held[:2] for held in held_after)
        self._shortened_count += any(outside(kept, *interval) for interval in past)

    def refuse_if_cut_short(self) -> None:
        faults = [
            fault_of(
                f"this extract would {deed} {count:,} of the {self.held_count:,} elements that "
                f"the feed {self._feed.name} holds, which is {limit}. Nothing was written.",
                f"Check that the input is whole. If it is, add {remedy}.",
                "too-many-ended",
            )
            for deed, count, limit, remedy in self._excesses()
        ]
        if faults:
            raise RefusedError(faults)

    def _excesses(self) -> Iterator[tuple[str, int, str, str]]:
        most, half = self._feed.max_ended, self.held_count // 2
        enough = max(self._leaver_count, self._shortened_count, *self._cleared.values())
        remedy = f"--max-ended {enough}"
        if self._leaver_count > (half if most is None else most):
            limit = "more than half" if most is None else f"more than --max-ended {most}"
            yield "end" if self._ends_whole_rows else "clear", self._leaver_count, limit, remedy
        if self.held_count < _FEWEST_ELEMENTS:
            return
        allowed = max(half, most or 0)
        if self._shortened_count > allowed:
            either = f"{remedy}, or --since TIME if it covers only the time from then"
            yield "remove past intervals of", self._shortened_count, "more than half", either
        for label, count in self._cleared.items():
            if count > allowed:
                yield f'clear "{label}" for', count, "more than half", remedy

    def _labels(self, sources: Sources, statement: Statement) -> set[str]:
        said = map(sources.facts, statement.rows)
        return {label_of(n, facts, self._catalog) for facts in said for n in properties_in(facts)}

"""What one extract of a feed means for one element, whether or not it has a row there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..model.contents import converted, values_of, with_values
from ..model.entries import FUTURE, PAST, Entry, History, Write
from ..model.holdings import Holding, Holdings, feeds_in
from ..model.records import STATE, Claim
from ..model.timeline import Cover, Timeline
from .disagreements import removed_values
from .element import Catalogs, ElementPlan, Span, asserting, ending, within
from .patches import bare, keep_confirmations, patch, refuse_clashes, remark_if_absent
from .statements import bound, distinct


class Placement(NamedTuple):
    """Where an extract stands among those of its feed."""

    feed: str
    as_of: int
    until: int
    """The time of the next later extract."""
    is_replacement: bool
    """Whether the feed already has an extract as of this time."""
    by_extract: Callable[[History], list[tuple[Entry, tuple[str, int] | None]]]
    """The entries that no revert cancels, each with the feed and time of its extract, if any."""


class ExtractPlan:
    """`rows` are the element's. Unless `has_all_rows`, others may have been rejected."""

    def __init__(
        self,
        plan: ElementPlan,
        rows: list[Claim],
        placement: Placement,
        catalogs: Catalogs,
        *,
        has_all_rows: bool,
    ) -> None:
        self._plan = plan
        self._rows = rows
        self._placement = placement
        self._as_of, self._until = placement.as_of, placement.until
        self._catalogs = catalogs
        self._has_all_rows = has_all_rows
        self._holdings = Holdings(plan.identity_hash, placement.feed, plan.marks)
        self._before = self._holdings.at(placement.as_of)
        self._holding = holding_of(rows, catalogs)
        self._sketch = plan.timeline.copy()
        self.gives_way_to_earlier_rows = False
        """Whether its dated rows are replaced by none, so that an earlier extract's decide."""

    def run(self) -> None:
        plan, as_of, until = self._plan, self._as_of, self._until
        if not self._rows and not (self._before and self._has_all_rows):
            return
        for mark in self._holdings.marks_for(self._holding, as_of, until):
            plan.mark(mark)
        later = self._holdings.spans(until) if until < FUTURE else ()
        if any(_is_dated(holding) for _, _, holding in later):
            return  # Its dated rows there are its whole timeline.
        self._undo_replaced_extract()
        holding = self._holding or self._before
        is_patch = holding is not None and holding.patched is not None
        if is_patch:
            self._patch()
        else:
            self._replace()
        plan.adopt(self._sketch, join_at=until)
        if is_patch:
            keep_confirmations(plan)
        elif plan.writes and plan.history:
            plan.remarks += removed_values(plan, self._rows, self._catalogs)

    def _replace(self) -> None:
        as_of, until = self._as_of, self._until
        is_dated = _is_dated(self._holding)
        held_earlier = any(h for start, _, h in self._holdings.spans(PAST) if start < as_of)
        if (is_dated and self._has_all_rows) or (not self._rows and held_earlier):
            self._end(PAST if is_dated else as_of, until)
        for row, start, end in self._intervals(distinct(self._rows) if self._rows else []):
            self._assert(row, start, end)
        if self._rows and not self._before and until < FUTURE:
            # Had this extract come in its turn, the next one would have ended what it lacks.
            start, end, holding = next(self._holdings.spans(until))
            if holding is None:
                self._end(start, end)

    def _patch(self) -> None:
        as_of, until = self._as_of, self._until
        refuse_clashes(self._rows, self._catalogs)
        is_dated = _is_dated(self._holding)
        since = PAST if is_dated else as_of
        rows = sorted(self._rows, key=lambda row: bound(row.valid_from, PAST))
        intervals = list(self._intervals(rows))
        if self._is_only_ours():
            for row, start, _ in intervals:
                end = bound(row.valid_to, FUTURE)
                present = Cover(
                    (held.start, held.end) for held in self._sketch.stretches(start, end)
                )
                for gap in present.gaps(start, end):
                    self._sketch.lay(bare(row, *gap))
        if self._has_all_rows:
            earlier = self._holdings.spans(PAST if is_dated else as_of - 1)
            held = {iri for start, _, h in earlier if start < as_of for iri in _patched(h)}
            self._clear({*held, *_patched(self._holding)} - {STATE}, since, until)
        for row, start, end in intervals:
            patch(self._sketch, start, end, row, row.patched or (), self._catalogs)
            remark_if_absent(self._plan, self._sketch, row, start, end)
        # Had this extract come in its turn, the later ones would have cleared what they lack.
        newly_held = {*_patched(self._holding)} - {*_patched(self._before), STATE}
        for start, end, holding in self._holdings.spans(until) if until < FUTURE else ():
            newly_held -= {*_patched(holding)}
            self._clear(newly_held, start, end)

    def _intervals(self, rows: Sequence[Claim]) -> Iterator[tuple[Claim, int, int]]:
        """Each row's, in order. A row with no end lies under the later ones."""
        as_of, until = self._as_of, self._until
        is_dated = _is_dated(self._holding)
        for row in rows:
            start = bound(row.valid_from, PAST) if is_dated else as_of
            end = min(bound(row.valid_to, FUTURE), until)
            if is_dated and row.valid_to is None and not self._has_all_rows:
                end = min(end, self._plan.stored.next_change(start))
            if start < end:
                yield row, start, end

    def _assert(self, row: Claim, start: int, end: int) -> None:
        """What a patch feed has added to the element is not this feed's to remove."""
        self._sketch.lay(asserting(row, start, end))
        catalog = self._catalogs.current
        for left, right, theirs in self._patched_by_others(start, end):
            for stretch in within(self._plan.stored, left, right) if theirs else ():
                own, stored = values_of(row.content, catalog), self._catalogs.values(stretch.entry)
                if kept := {iri: stored[iri] for iri in theirs if iri in stored and iri not in own}:
                    types = self._types_for(kept, row, stretch.entry)
                    content = with_values(row.content, {**kept, **own}, catalog, *types)
                    write = asserting(row._replace(content=content), stretch.start, stretch.end)
                    self._sketch.lay(write._replace(links=None, is_validated=False))

    def _types_for(self, kept: Mapping[str, object], row: Claim, stored: Span) -> tuple[str, ...]:
        """The stored types stay too, if the kept properties belong to them and not to the row's."""
        catalog = self._catalogs.current
        both = catalog.layout(*sorted({*row.content.types, *stored.content.types}))
        are_the_rows = kept.keys() <= catalog.layout(*row.content.types).by_iri.keys()
        return () if are_the_rows or catalog.taxonomy.disjoint_pair(both.ancestry) else both.types

    def _end(self, start: int, end: int) -> None:
        """But not while another feed has a whole row for it."""
        if not (self._rows or self._plan.history):
            return
        subject = self._rows[0] if self._rows else self._plan.history[-1]
        position = self._rows[0].position if self._rows else None
        held = Cover(
            (since, until) for since, until, h in self._other_holdings() if h.patched is None
        )
        for gap in held.gaps(start, end):
            self._sketch.lay(ending(subject, *gap, position))

    def _clear(self, iris: set[str], start: int, end: int) -> None:
        """But not a property while another feed patches it too."""
        for left, right, theirs in self._patched_by_others(start, end) if iris else ():
            patch(self._sketch, left, right, None, iris - theirs, self._catalogs)

    def _patched_by_others(self, start: int, end: int) -> Iterator[tuple[int, int, set[str]]]:
        """The interval in pieces, each with the properties that other feeds patch in it."""
        patches = [
            (since, until, h.patched) for since, until, h in self._other_holdings() if h.patched
        ]
        cuts = {cut for since, until, _ in patches for cut in (since, until) if start < cut < end}
        for left, right in pairwise(sorted({start, end, *cuts})):
            theirs = (iris for since, until, iris in patches if since <= left < until)
            yield left, right, {iri for iris in theirs for iri in iris}

    def _other_holdings(self) -> Iterator[tuple[int, int, Holding]]:
        """Dated rows speak of all the time before their extract, too."""
        plan = self._plan
        for feed in feeds_in(plan.marks) - {self._placement.feed}:
            for start, end, holding in Holdings(plan.identity_hash, feed, plan.marks).spans(PAST):
                if holding:
                    yield PAST if holding.is_dated else start, end, holding

    def _undo_replaced_extract(self) -> None:
        """An earlier extract for the same time is replaced, as if it had never come."""
        plan, placement = self._plan, self._placement
        is_needed = placement.is_replacement and self._holding != self._before
        if not (is_needed and self._has_all_rows and plan.history):
            return
        self.gives_way_to_earlier_rows = _is_dated(self._before) and not _is_dated(self._holding)
        entries = placement.by_extract(plan.history)
        others = filter(None, (self._unreplaced_part(entry, extract) for entry, extract in entries))
        self._sketch.lay(ending(plan.history[-1], PAST, placement.until))
        for start, end, entry in within(Timeline[Span](others), PAST, placement.until):
            if entry.content.payload.is_erased:
                continue
            values = self._catalogs.values(entry)
            catalog = self._catalogs.current
            content = converted(with_values(entry.content, values, catalog), catalog)
            self._sketch.lay(
                Write("assert", start, end, entry.element, content, entry.derived_from)
            )
        if self.gives_way_to_earlier_rows:
            self._redo_overruled_drops()

    def _redo_overruled_drops(self) -> None:
        """An extract that came late and lacked it wrote nothing while the replaced rows decided."""
        as_of = self._placement.as_of
        earlier = [span for span in self._holdings.spans(PAST) if span[0] < as_of]
        for (start, end, holding), (_, _, before) in pairwise(reversed(earlier)):
            if _is_dated(holding):
                return
            if before and holding is None:
                if before.patched is None:
                    self._end(start, min(end, as_of))
                else:
                    self._clear({*before.patched}, start, min(end, as_of))

    def _unreplaced_part(self, entry: Entry, extract: tuple[str, int] | None) -> Entry | None:
        """The extract that wrote it may be replaced by this one, or may have been by another."""
        if extract is None or extract[0] != self._placement.feed:
            return entry
        _, as_of = extract
        holding = self._holdings.at(as_of)
        if as_of == self._as_of or (holding is None and entry.operation == "assert"):
            return None
        if _is_dated(holding):
            return entry
        # Only dated rows speak of the time before their extract.
        start = max(entry.valid_from, as_of)
        return entry._replace(valid_from=start) if start < entry.valid_to else None

    def _is_only_ours(self) -> bool:
        """Whether this feed made the element, which then exists from its first row on."""
        plan, placement = self._plan, self._placement
        return plan.stored.last_starting_before() is None or all(
            extract and extract[0] == placement.feed
            for _, extract in placement.by_extract(plan.history)
        )


def holding_of(rows: Sequence[Claim], catalogs: Catalogs) -> Holding | None:
    if not rows:
        return None
    is_dated = any(not row.is_undated for row in rows)
    if rows[0].patched is None:
        return Holding(is_dated)
    given = {iri for row in rows for iri in values_of(row.content, catalogs.current)}
    return Holding(is_dated, tuple(sorted(given)))


def _is_dated(holding: Holding | None) -> bool:
    return holding is not None and holding.is_dated


def _patched(holding: Holding | None) -> tuple[str, ...]:
    return (holding and holding.patched) or ()

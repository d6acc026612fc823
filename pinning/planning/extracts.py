"""What one extract of a feed means for one element, whether or not it has a row there."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from ..model.contents import converted, values_of, with_values
from ..model.entries import FUTURE, PAST, Content, Entry, History, Write
from ..model.holdings import Holding, Holdings
from ..model.records import STATE, Claim
from ..model.timeline import Cover, Timeline
from .disagreements import removed_values
from .element import Catalogs, ElementPlan, Remark, Span, asserting, ending, within
from .other_feeds import OtherFeeds
from .patch_feeds import PatchFeed
from .patches import keep_confirmations, patch, refuse_clashes, remark_if_absent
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
        self._placement = placement
        self._as_of, self._until = placement.as_of, placement.until
        self._catalogs = catalogs
        self._has_all_rows = has_all_rows
        self._holdings = Holdings(plan.identity_hash, placement.feed, plan.marks)
        self._others = OtherFeeds(plan.identity_hash, plan.marks, placement.feed)
        self._before = self._holdings.at(placement.as_of)
        self._rows = sorted(rows, key=lambda row: bound(row.valid_from, PAST))
        self._holding = self._holding_now()
        self._sketch = plan.timeline.copy()
        self._patches = PatchFeed(self._sketch, self._others, catalogs)
        self.gives_way_to_earlier_rows = False
        """Whether its dated rows are replaced by none, so that an earlier extract's decide."""

    def run(self) -> None:
        plan = self._plan
        holding = self._holding or self._before
        if holding is None or not (self._rows or self._has_all_rows):
            return
        for mark in self._holdings.marks_for(self._holding, self._as_of, self._until):
            plan.mark(mark)
        if any(_is_dated(later) for _, _, later in self._later_holdings()):
            # Its dated rows there are its whole timeline.
            if holding.patched is not None and self._rows:
                self._clear_what_later_extracts_lack(PAST)
                plan.adopt(self._sketch, join_at=self._until)
            return
        self._undo_replaced_extract()
        if holding.patched is None:
            self._replace()
            plan.adopt(self._sketch, join_at=self._until)
            if plan.writes and plan.history:
                plan.remarks += removed_values(plan, self._rows, self._catalogs)
                plan.remarks += self._remarks_on_other_feeds()
        else:
            self._patch()
            plan.adopt(self._sketch, join_at=self._until)
            keep_confirmations(plan)

    def _holding_now(self) -> Holding | None:
        rows = self._rows
        if not rows:
            return None
        # A row that was undated and gains only a leaving date keeps the history that it has.
        only_gains_an_end = self._before and not self._before.is_dated and len(rows) == 1
        only_gains_an_end = only_gains_an_end and rows[0].valid_from is None
        dated: tuple[tuple[int, int], ...] = ()
        if not (only_gains_an_end or all(row.is_undated for row in rows)):
            dated = tuple(
                Cover((bound(r.valid_from, PAST), bound(r.valid_to, FUTURE)) for r in rows)
            )
        if rows[0].patched is None:
            return Holding(dated)
        given = {iri for row in rows for iri in values_of(row.content, self._catalogs.current)}
        given.update(iri for row in rows for iri in row.content.types)
        given.update(STATE for row in rows if STATE in (row.patched or ()))
        return Holding(dated, tuple(sorted(given)))

    def _replace(self) -> None:
        as_of, until, rows = self._as_of, self._until, self._rows
        if _is_dated(self._holding):
            if self._has_all_rows:
                self._end(PAST, until)
        elif rows and rows[0].valid_to is not None:
            self._end(rows[0].valid_to, until)
        elif not rows and any(h for start, _, h in self._holdings.spans(PAST) if start < as_of):
            self._end(as_of, until)
        for row, start, end in self._intervals(distinct(rows) if rows else []):
            self._assert(row, start, end)
        # Had this extract come in its turn, the next one would have ended what it lacks.
        for start, end, holding in islice(self._later_holdings(), 1):
            if rows and not self._before and holding is None:
                self._end(start, end)

    def _patch(self) -> None:
        refuse_clashes(self._rows, self._catalogs)
        intervals = self._intervals(self._rows)
        if self._is_only_ours():
            self._patches.create(intervals)
        if self._has_all_rows:
            since = PAST if _is_dated(self._holding) else self._as_of
            # Undoing a replaced extract brings back what it had withdrawn of the earlier ones.
            given = {*self._holdings.valid_times(), *self._holdings.valid_times(self._as_of)}
            self._patches.withdraw(sorted(given), since, self._until)
        for row, start, end in intervals:
            patch(self._sketch, start, end, row, row.patched or (), self._catalogs)
            remark_if_absent(self._plan, self._sketch, row, start, end)
        if self._until < FUTURE:
            self._clear_what_later_extracts_lack(self._until)

    def _clear_what_later_extracts_lack(self, since: int) -> None:
        """As they would have, had this extract come in its turn."""
        if self._holding is None:
            return
        named = {iri for row in self._rows for iri in row.patched or ()}
        held = self._holdings.valid_times()
        for iri in sorted(named):
            given = [(each.start, each.end) for each in held if iri in (each.patched or ())]
            # From an undated row that gives it on, the feed has cleared it where it had to.
            seen_to = [
                (start, FUTURE)
                for start, _, other in self._holdings.spans(PAST)
                if iri in _patched(other) and not _is_dated(other)
            ]
            settled = Cover([*given, *seen_to])
            for start, end in self._holding.dated or [(self._as_of, FUTURE)]:
                for gap in settled.gaps(max(start, since), end):
                    self._patches.clear([iri], *gap)

    def _later_holdings(self) -> Iterator[tuple[int, int, Holding | None]]:
        return self._holdings.spans(self._until) if self._until < FUTURE else iter(())

    def _intervals(self, rows: Sequence[Claim]) -> list[tuple[Claim, int, int]]:
        """Each row's, in order. One with no end lies under the later ones, until another with
        no end says all that it does."""
        is_dated = _is_dated(self._holding)
        found: list[tuple[Claim, int, int]] = []
        next_open: Claim | None = None
        for row in reversed(rows):
            start = bound(row.valid_from, PAST) if is_dated else self._as_of
            end = min(bound(row.valid_to, FUTURE), self._until)
            if is_dated and row.valid_to is None:
                if next_open and {*(row.patched or ())} <= {*(next_open.patched or ())}:
                    end = min(end, bound(next_open.valid_from, PAST))
                if not self._has_all_rows:
                    end = min(end, self._plan.stored.next_change(start))
                next_open = row
            if start < end:
                found.append((row, start, end))
        return found[::-1]

    def _assert(self, row: Claim, start: int, end: int) -> None:
        self._sketch.lay(asserting(row, start, end))
        for left, right, theirs in self._others.patched(start, end):
            for stretch in within(self._plan.stored, left, right) if theirs else ():
                content = self._with_patches(row.content, stretch.entry, theirs)
                if content != row.content:
                    write = asserting(row._replace(content=content), stretch.start, stretch.end)
                    self._sketch.lay(write._replace(links=None, is_validated=False))

    def _with_patches(self, content: Content, stored: Span, theirs: set[str]) -> Content:
        """What a patch feed has added to the element is not this feed's to remove."""
        catalog = self._catalogs.current
        kept = {iri: v for iri, v in self._catalogs.values(stored).items() if iri in theirs}
        types = theirs & catalog.layout(*stored.content.types).ancestry
        layout = catalog.layout(*sorted({*content.types, *types}))
        if catalog.taxonomy.disjoint_pair(layout.ancestry):
            layout = catalog.layout(*content.types)
        # A row that gives no state has the initial one.
        if STATE in theirs and layout.lifecycle and content.state == layout.lifecycle.initial:
            content = content._replace(state=stored.content.state)
        return with_values(content, {**kept, **values_of(content, catalog)}, catalog, *layout.types)

    def _end(self, start: int, end: int) -> None:
        """But not while another feed has a whole row for it."""
        if self._rows or self._plan.history:
            subject = self._rows[0] if self._rows else self._plan.history[-1]
            position = self._rows[0].position if self._rows else None
            for gap in self._others.gaps(start, end):
                self._sketch.lay(ending(subject, *gap, position))

    def _remarks_on_other_feeds(self) -> Iterator[Remark]:
        plan, others = self._plan, self._others
        for write in plan.writes if self._rows else ():
            if write.operation != "assert":
                continue
            stored = within(plan.stored, write.valid_from, write.valid_to)
            for held in stored:
                feed = others.one_during(held.start, held.end, is_patch=False)
                if feed and held.entry.content != write.content:
                    problem = f"its row overrides other values, and the feed {feed} has it too."
                    hint = "The last to be synced wins. Make one of the two a patch feed."
                    yield Remark("feeds-overlap", problem, self._rows[0], hint)
            present = Cover((held.start, held.end) for held in stored)
            for gap in present.gaps(write.valid_from, write.valid_to):
                if feed := others.one_during(*gap, is_patch=True):
                    problem = f"it was absent, so it lacks what the feed {feed} patches."
                    yield Remark("patch-missing", problem, self._rows[0], "Sync that feed again.")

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
                    self._patches.clear(before.patched, start, min(end, as_of))

    def _unreplaced_part(self, entry: Entry, extract: tuple[str, int] | None) -> Entry | None:
        """The extract that wrote it may be replaced by this one, or may have been by another."""
        if extract is None or extract[0] != self._placement.feed:
            return entry
        _, as_of = extract
        holding = self._holdings.at(as_of)
        if as_of == self._as_of or (holding is None and self._is_of_a_row(entry)):
            return None
        if _is_dated(holding):
            return entry
        # Only dated rows speak of the time before their extract.
        start = max(entry.valid_from, as_of)
        return entry._replace(valid_from=start) if start < entry.valid_to else None

    def _is_of_a_row(self, entry: Entry) -> bool:
        """With no row, a whole feed only ends. A patch feed clears, which is an assertion too."""
        if entry.operation != "assert":
            return False
        patched = {*_patched(self._holding), *_patched(self._before)}
        if not patched or entry.content.payload.is_erased:
            return True
        return not patched.isdisjoint(self._catalogs.values(entry))

    def _is_only_ours(self) -> bool:
        """Whether this feed made the element, which then exists from its first row on."""
        plan, placement = self._plan, self._placement
        return plan.stored.last_starting_before() is None or all(
            extract and extract[0] == placement.feed
            for _, extract in placement.by_extract(plan.history)
        )


def _is_dated(holding: Holding | None) -> bool:
    return holding is not None and holding.is_dated


def _patched(holding: Holding | None) -> tuple[str, ...]:
    return (holding and holding.patched) or ()

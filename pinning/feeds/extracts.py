"""What one extract of a feed means for one element, whether or not it has a row there."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..ledger.contents import values_of, with_values
from ..ledger.entries import FUTURE, PAST, Content, Write
from ..ledger.holdings import Holding, Holdings
from ..ledger.records import STATE, Claim
from ..ledger.spans import Interval
from ..ledger.timeline import Cover
from ..pins.disagreements import removed_values
from ..pins.element import Catalogs, ElementPlan, Remark, Span, asserting, ending, within
from ..pins.patches import keep_confirmations, patch, refuse_clashes, remark_if_absent
from ..pins.whole_records import bound, distinct
from .feed_past import FeedPast
from .other_feeds import OtherFeeds
from .patch_feeds import PatchFeed
from .placement import Placement
from .replay import Replay, turns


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
        self._erased_gaps: list[Interval] = []
        self.lost_extracts: list[int] = []
        """The times of the extracts that now decide, and whose rows were never stored."""
        self.missed_feeds: set[str] = set()
        """With no row to remark on: the patch feeds that patch a time in which it is back."""
        self.needs_commit = False
        """Whether the ledger, without a commit, would mistake what rows this extract has."""

    def run(self) -> None:
        plan = self._plan
        if not (self._rows or self._has_all_rows):
            return
        marks = self._holdings.marks_for(self._holding, self._as_of, self._until)
        for mark in marks:
            plan.mark(mark)
        holding = self._holding or self._before
        if holding is None:
            return
        is_late = self._until < FUTURE
        is_overruled = is_late and self._holdings.has_dated_rows(self._until)
        # With one mark, and no other now, every sync has held the element alike.
        may_differ = len(plan.marks) > 1 or bool(marks) or is_overruled
        may_undo = self._placement.is_replacement and may_differ
        if marks and (is_late or may_undo):
            self._holdings = Holdings(plan.identity_hash, self._placement.feed, plan.marks + marks)
        if may_undo:
            self._undo_replaced_extract(is_overruled)
        if holding.patched is not None and self._holding and self._is_only_ours():
            self._patches.create(self._rows, self._holding.reach(self._as_of))
        if is_overruled:
            self._clear_what_later_extracts_lack(PAST)
            plan.adopt(self._sketch, join_at=self._until)
            return
        if holding.patched is None:
            self._replace()
            plan.adopt(self._sketch, join_at=self._until)
            if plan.writes and plan.history:
                plan.remarks += removed_values(plan, self._rows, self._catalogs)
                plan.remarks += self._remarks_on_other_feeds()
                if not self._rows:
                    self.missed_feeds = {f for w in plan.writes for f in self._missed_feeds(w)}
        else:
            self._patch()
            plan.adopt(self._sketch, join_at=self._until)
            keep_confirmations(plan)

    def lacks_erased_version(self) -> bool:
        """After `run`: whether the element is absent only because a version was erased."""
        return any(
            not Cover((held.start, held.end) for held in within(self._sketch, *gap)).covers(*gap)
            for gap in self._erased_gaps
        )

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
        leaves_at = FUTURE if dated else bound(rows[0].valid_to, FUTURE)
        if rows[0].patched is None:
            return Holding(dated, leaves_at=leaves_at)
        given = {iri for row in rows for iri in values_of(row.content, self._catalogs.current)}
        given.update(iri for row in rows for iri in row.content.types)
        given.update(STATE for row in rows if STATE in (row.patched or ()))
        nulled = {iri for row in rows for iri in row.patched or ()} - given
        return Holding(dated, tuple(sorted(given)), tuple(sorted(nulled)), leaves_at)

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
        for start, _, holding in self._later_holdings():
            if rows and holding and holding.decides_from(start) < start:
                self._end(holding.leaves_at, start)

    def _patch(self) -> None:
        refuse_clashes(self._rows, self._catalogs)
        if self._has_all_rows:
            since = PAST if _is_dated(self._holding) else self._as_of
            self._patches.withdraw(self._holdings.valid_times(self._as_of), since, self._until)
            if self._holding == self._before:
                self._patches.withdraw(self._holdings.valid_times(self._until), since, self._until)
        for row, start, end in self._intervals(self._rows):
            patch(self._sketch, start, end, row, row.patched or (), self._catalogs)
            remark_if_absent(self._plan, self._sketch, row, start, end)
        if self._until < FUTURE:
            self._clear_what_later_extracts_lack(self._until)

    def _clear_what_later_extracts_lack(self, since: int) -> None:
        """As they would have, had this extract come in its turn."""
        if self._holding is None or self._holding == self._before:
            return
        for iri in self._holding.named:
            # From an undated row that gives it on, the feed has cleared it where it had to.
            seen_to = (
                start
                for start, _, other in self._holdings.spans(PAST)
                if other and iri in other.named and not other.is_dated and start != self._as_of
            )
            until = next(seen_to, FUTURE)
            reach = Cover(self._holding.reach(self._as_of)).within(since, until)
            self._patches.lapse(iri, reach, self._holdings.valid_times())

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
            for feed in self._missed_feeds(write):
                problem = f"it was absent, so it lacks what the feed {feed} patches."
                yield Remark("patch-missing", problem, self._rows[0], "Sync that feed again.")

    def _missed_feeds(self, write: Write) -> Iterator[str]:
        """The patch feeds that had nothing to patch where this makes the element present."""
        if write.operation == "assert":
            stored = within(self._plan.stored, write.valid_from, write.valid_to)
            present = Cover((held.start, held.end) for held in stored)
            for gap in present.gaps(write.valid_from, write.valid_to):
                if feed := self._others.one_during(*gap, is_patch=True):
                    yield feed

    def _undo_replaced_extract(self, is_overruled: bool) -> None:
        """An earlier extract for the same time is replaced, as if it had never come."""
        plan, placement = self._plan, self._placement
        past = FeedPast(plan, placement)
        self.needs_commit = bool(self._rows) and self._is_misremembered(past, is_overruled)
        # Not only the last, since one with rejected rows could not undo the one before it.
        replaced = {
            self._before,
            *(past.holdings(c).at(self._as_of) for c in past.syncs(self._as_of)),
        }
        if replaced == {self._holding} or not self._has_all_rows:
            return
        if plan.history:
            replay = Replay(plan, placement, self._holdings, past, self._others, self._catalogs)
            replay.lay_on(self._sketch)
            self._erased_gaps = replay.erased_gaps
        self.lost_extracts = [
            turn.as_of
            for turn in turns(self._holdings, placement.log.syncs())
            if turn.holding and turn.as_of != self._as_of and past.is_lost(turn.as_of, turn.end)
        ]

    def _is_misremembered(self, past: FeedPast, is_overruled: bool) -> bool:
        """Whether the last commit of this extract shows other rows, or fails to show these."""
        syncs = past.syncs(self._as_of)
        commit = past.last_shown(self._as_of)
        if commit is None or commit != syncs[-1]:
            return not is_overruled
        if not is_overruled:
            return False
        then = ElementPlan(self._plan.identity_hash, past.history(commit), past.marks(commit))
        until = past.until(self._as_of, commit)
        placement = self._placement._replace(until=until, is_replacement=False)
        has_all_rows = self._has_all_rows
        ExtractPlan(then, self._rows, placement, self._catalogs, has_all_rows=has_all_rows).run()
        return bool(then.writes)

    def _is_only_ours(self) -> bool:
        """Whether this feed made the element, which then exists from its first row on."""
        plan, placement = self._plan, self._placement
        return plan.stored.last_starting_before() is None or all(
            authored.feed == placement.feed for authored in placement.log.authored(plan.history)
        )


def _is_dated(holding: Holding | None) -> bool:
    return holding is not None and holding.is_dated

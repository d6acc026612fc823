"""Restoring what was believed of one element before a run."""

from collections.abc import Collection
from itertools import pairwise

from ..feeds.sources import SOURCE_TOPICS, said_again
from ..ledger.contents import converted, in_names_of
from ..ledger.entries import FUTURE, PAST, Content, Entry, Write
from ..ledger.erasures import erased_retraction
from ..ledger.marks import CONFIRMED, Mark
from ..ledger.timeline import Cover, Timeline, is_retracted
from ..pins.element import Catalogs, ElementPlan, Span, confirmations, ending, within
from ..pins.withdrawals import retraction
from .across import MigratedVersions


class Reversal:
    """A run commits each element once, so its entries stand together in the history."""

    def __init__(
        self,
        plan: ElementPlan,
        commits: Collection[int],
        catalogs: Catalogs,
        versions: MigratedVersions,
        is_migration: bool,
    ) -> None:
        """What a migration replaced comes back unchecked, as `catalogs.current` wrote it."""
        self._is_migration = is_migration
        self._versions = versions
        self._plan = plan
        self._commits = commits
        self._catalogs = catalogs
        self._written = [entry for entry in plan.history if entry.commit in commits]
        self._earlier = plan.history[: self._written[0].version - 1] if self._written else []
        self._before = Timeline[Span](self._earlier)
        self._after = Timeline[Span]([*self._earlier, *self._written])
        self._touched = Cover((entry.valid_from, entry.valid_to) for entry in self._written)

    def later_commit_in_the_way(self) -> int | None:
        """One that has since changed, or confirmed, what the run wrote. One that has put back
        what was there before the run is not in the way."""
        if self._is_migration and (
            later := self._versions.revert_that_used_rewrites(self._commits)
        ):
            return later
        if not self._written:
            return None
        plan, last = self._plan, self._written[-1]
        if is_retracted(plan.history) and plan.history[-1].version > last.version:
            is_its_own = last.operation == "retract" and self._versions.is_by_revert(
                plan.history[-1]
            )
            is_in_the_way = self._before.last_starting_before() and not is_its_own
            return plan.history[-1].commit if is_in_the_way else None
        now = Timeline[Span](plan.history)
        cuts = {cut for entry in plan.history for cut in (entry.valid_from, entry.valid_to)}
        for start, end in pairwise(sorted(cuts)):
            said = self._said(now, start)
            if self._touched.covers(start, end) and said != self._said(self._before, start):
                holder = now.holder_at(start)
                if said != self._said(self._after, start) and isinstance(holder, Entry):
                    return holder.commit
                for mark in plan.confirmations:
                    if start <= mark.at < end and mark.commit > last.commit:
                        return mark.commit
        return None

    def run(self) -> None:
        if self._written:
            self._restore_entries()
        self._restore_marks((CONFIRMED, *SOURCE_TOPICS))
        if self._plan.writes:
            self._restore_confirmations()

    def restore_confirmation_marks(self) -> None:
        self._restore_marks((CONFIRMED,))

    def _restore_entries(self) -> None:
        plan = self._plan
        if is_retracted(plan.history) and self._before.last_starting_before() is None:
            if self._lifts_retraction:
                plan.force(ending(plan.history[-1], PAST, FUTURE))
            return
        restorable = Timeline[Span](self._earlier)
        for start, end, entry in self._before.stretches():
            if entry.content.payload.is_erased:
                restorable.lay(ending(entry, start, end))
        sketch = plan.timeline.copy()
        for start, end in self._touched:
            sketch.lay(ending(self._written[-1], start, end))
            for held in within(restorable, start, end):
                sketch.lay(self._again(held.entry, held.start, held.end))
        if sketch.last_starting_before() is None:
            self._restore_absence()
            return
        for start, end, holder in sketch.pieces():
            if isinstance(holder, Write) and holder.operation == "end":
                plan.clear(start, end)
        for start, end, holder in sketch.pieces():
            if isinstance(holder, Write) and holder.operation == "assert":
                self._reassert(holder._replace(valid_from=start, valid_to=end))

    def _restore_absence(self) -> None:
        """What the run created is ended for all time. A retraction would need --revive later."""
        plan = self._plan
        if is_retracted(self._earlier):
            for write in retraction(plan.history):
                plan.force(write._replace(derived_from=self._earlier[-1].derived_from))
        elif self._lifts_retraction:
            plan.force(ending(self._written[-1], PAST, FUTURE))
        else:
            plan.add(ending(self._written[-1], PAST, FUTURE))

    @property
    def _lifts_retraction(self) -> bool:
        """Only one that the run itself made is lifted, and none that an erasure has made final."""
        history = self._plan.history
        is_own = is_retracted(history) and history[-1].commit in self._commits
        return is_own and not (is_retracted(self._earlier) or erased_retraction(history))

    def _reassert(self, write: Write) -> None:
        """Over all of its former stretch that still has its values, so that it is one again."""
        plan = self._plan
        held = plan.timeline.at(write.valid_from)
        is_the_runs = held and isinstance(held.entry, Entry) and held.entry.commit in self._commits
        former = self._before.at(write.valid_from)
        if former is None or not (is_the_runs or self._differs(write)):
            return
        if isinstance(former.entry, Entry) and not self._is_migration:
            self._versions.refuse_unless_migrated(former.entry)
        start, end = write.valid_from, write.valid_to
        said = self._said(self._before, start)
        while start > former.start and self._said(plan.timeline, start - 1) == said:
            start = max(former.start, within(plan.timeline, former.start, start)[-1].start)
        while end < former.end and self._said(plan.timeline, end) == said:
            end = within(plan.timeline, end, former.end)[0].end
        plan.force(write._replace(valid_from=start, valid_to=end))

    def _differs(self, write: Write) -> bool:
        said = self._said(self._before, write.valid_from)
        held = within(self._plan.timeline, write.valid_from, write.valid_to)
        is_whole = Cover((s.start, s.end) for s in held).covers(write.valid_from, write.valid_to)
        return not is_whole or any(self._content(s.entry) != said for s in held)

    def _again(self, entry: Span, start: int, end: int) -> Write:
        used = self._versions.derivation(entry) if isinstance(entry, Entry) else entry.derived_from
        write = Write("assert", start, end, entry.element, self._content(entry), used)
        return write._replace(is_validated=self._is_migration)

    def _said(self, timeline: Timeline[Span], time: int) -> Content | None:
        held = timeline.at(time)
        return self._content(held.entry) if held else None

    def _content(self, span: Span) -> Content:
        """As migrations have left it, and as the current model writes it."""
        catalogs = self._catalogs
        if (
            isinstance(span, Entry)
            and not self._is_migration
            and (migrated := self._versions.content(span))
        ):
            return migrated
        if isinstance(span, Write) or catalogs.of_entry(span) is catalogs.current:
            return span.content
        content = in_names_of(catalogs.current, span.content, catalogs.of_entry(span))
        return content if self._is_migration else converted(content, catalogs.current)

    def _restore_marks(self, topics: tuple[str, ...]) -> None:
        """Each that the run set gets its former value, unless it has been set again since."""
        marks = [mark for mark in self._plan.marks if mark.topic.startswith(topics)]
        last = {mark.key: mark for mark in marks}
        former: dict[tuple[str, str, int], Mark] = {}
        for mark in marks:
            before = former.get(mark.key, mark._replace(value=None))
            if mark.commit in self._commits and last[mark.key].value == mark.value != before.value:
                self._plan.mark(said_again(before))
            former[mark.key] = mark

    def _restore_confirmations(self) -> None:
        """Those from before the run, and the others' that stand now, survive the new entries."""
        plan, first = self._plan, self._written[0].commit
        earlier = confirmations(self._before, [mark for mark in plan.marks if mark.commit < first])
        since = [
            mark
            for mark in plan.confirmations
            if mark.commit not in self._commits and not self._touched.covers(mark.at, mark.at + 1)
        ]
        for mark in *earlier, *since:
            held = plan.timeline.at(mark.at)
            if held and isinstance(held.entry, Write):
                plan.mark(mark._replace(commit=0))

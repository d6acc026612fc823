"""An element's timeline as if a feed's replaced extracts had never come.

It is made anew, in the order in which things were recorded. Each extract that stands says again
what it decides, and each other writer makes again the changes that it made.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ..ledger.contents import converted, with_values, without
from ..ledger.entries import FUTURE, PAST, Content, Entry, Write
from ..ledger.holdings import Holding, Holdings
from ..ledger.records import STATE
from ..ledger.spans import Interval
from ..ledger.timeline import Cover, Timeline
from ..pins.element import Catalogs, ElementPlan, Span, ending, within
from .feed_past import FeedPast
from .other_feeds import OtherFeeds
from .patch_feeds import PatchFeed
from .placement import Authored, Placement


class Turn(NamedTuple):
    """The interval of valid time that an extract decides."""

    as_of: int
    start: int
    end: int
    holding: Holding | None


class Replay:
    """`holdings` are those after the extract that is being placed, whose rows it does not lay."""

    def __init__(
        self,
        plan: ElementPlan,
        placement: Placement,
        holdings: Holdings,
        past: FeedPast,
        others: OtherFeeds,
        catalogs: Catalogs,
    ) -> None:
        self._plan = plan
        self._placement = placement
        self._holdings = holdings
        self._past = past
        self._others = others
        self._catalogs = catalogs
        self._stored = Timeline[Span]()
        """What was believed at the point that the replay has reached."""
        self._made = Timeline[Span]()
        self._patches = PatchFeed(self._made, others, catalogs)
        self._steps: defaultdict[int, list[Callable[[], None]]] = defaultdict(list)
        """By the version after which they are taken."""
        self._reach = holdings.reach_of_patches()
        self.erased_gaps: list[Interval] = []
        """Where the element is left absent, because the version that is due was erased."""

    def lay_on(self, sketch: Timeline[Span]) -> None:
        self._schedule_turns()
        self._schedule_withdrawals()
        authored = {a.entry.version: a for a in self._placement.log.authored(self._plan.history)}
        self._take_steps(0)
        for entry in self._plan.history:
            if entry.version in authored:
                self._redo(authored[entry.version])
            self._stored.lay(entry)
            self._take_steps(entry.version)
        self._lay_differences(sketch)

    def _take_steps(self, version: int) -> None:
        for step in self._steps.pop(version, ()):
            step()

    def _version_after(self, as_of: int) -> int:
        """The element's last, when an extract was last loaded."""
        syncs = self._past.syncs(as_of)
        is_now = as_of == self._placement.as_of or not syncs
        return len(self._plan.history) if is_now else self._past.version(syncs[-1])

    def _schedule_turns(self) -> None:
        """For rows that were never stored, those before them stand in until they come again."""
        versions: dict[int, int] = {}
        version = 0
        for as_of in self._placement.log.syncs():
            if as_of != self._placement.as_of and (commit := self._past.last_shown(as_of)):
                version = self._past.version(commit)
            versions[as_of] = version
        others = (t for t in turns(self._holdings, versions) if t.as_of != self._placement.as_of)
        for (holding, version), group in groupby(
            others, key=lambda turn: (turn.holding, versions[turn.as_of])
        ):
            first, *rest = group
            turn = first._replace(end=rest[-1].end) if rest else first
            if holding and holding.patched is None:
                self._steps[version].append(partial(self._say_rows, turn))
            elif self._reach:
                self._steps[version].append(partial(self._say_patches, turn))

    def _schedule_withdrawals(self) -> None:
        """The extract that follows a holding takes back what it gave, unless it is given again."""
        held = self._holdings.valid_times()
        for start, end, holding in self._holdings.spans(PAST):
            if holding and holding.patched is not None:
                version = max(self._version_after(time) for time in (start, end) if time < FUTURE)
                self._steps[version] += (
                    partial(self._patches.lapse, iri, holding.reach(start), held)
                    for iri in holding.named
                )
            elif holding and end < FUTURE:
                _, until, following = next(self._holdings.spans(end))
                if following is None and not self._holdings.has_dated_rows(end):
                    self._steps[self._version_after(end)].append(partial(self._end, end, until))

    def _say_rows(self, turn: Turn) -> None:
        self._end(turn.start, turn.end)
        for start, end in turn.holding.reach(turn.as_of) if turn.holding else ():
            for held in within(self._stored, max(start, turn.start), min(end, turn.end)):
                self._lay(held.entry, held.start, held.end, self._content(held.entry))

    def _say_patches(self, turn: Turn) -> None:
        """Also what earlier extracts gave and cannot be taken back, such as a class."""
        for name, reach in self._reach.items():
            for start, end in reach.within(turn.start, turn.end):
                for held in within(self._stored, start, end):
                    self._carry([name], held.entry, held.start, held.end)

    def _end(self, start: int, end: int) -> None:
        for gap in self._others.gaps(start, end):
            self._made.lay(ending(self._plan.history[-1], *gap))

    def _redo(self, authored: Authored) -> None:
        entry = authored.entry
        is_own = authored.feed == self._placement.feed
        start, end = entry.valid_from, entry.valid_to
        if entry.operation != "assert":
            if not is_own:
                self._made.lay(ending(entry, start, end))
            return
        covered = within(self._stored, start, end)
        for gap in Cover((held.start, held.end) for held in covered).gaps(start, end):
            if is_own:
                self._create_for_patches(authored, *gap)
            else:
                self._lay(entry, *gap, self._content(entry))
        if not is_own or authored.is_migrated:
            for held in covered:
                self._redo_change(authored, held.entry, held.start, held.end)

    def _redo_change(self, authored: Authored, old: Span, start: int, end: int) -> None:
        """A writer may have carried over values of a replaced extract, which it did not say."""
        new = authored.entry
        present = within(self._made, start, end)
        is_own = authored.feed == self._placement.feed
        if not (is_own or self._others.is_patch_feed(authored.feed)):
            for gap in Cover((held.start, held.end) for held in present).gaps(start, end):
                self._lay(new, *gap, self._content(new))
                if patched := self._holdings.ever_patched():
                    self._unpatch(patched - self._changed(old, new), new, *gap)
        for held in present:
            is_unreadable = any(s.content.payload.is_erased for s in (held.entry, old, new))
            if held.entry.content == self._content(old) or (is_unreadable and not is_own):
                self._lay(new, held.start, held.end, self._content(new))
            elif not is_own:
                self._carry(self._changed(old, new), new, held.start, held.end)

    def _create_for_patches(self, authored: Authored, start: int, end: int) -> None:
        """Where a patch feed made the element, it exists for as long as a patch has reached it."""
        entry = authored.entry
        named = self._holdings.ever_patched()
        if named is None:
            return
        reach = Cover([(PAST, FUTURE)] if authored.is_migrated else self._holdings.reach())
        for interval in reach.within(start, end):
            self._lay(entry, *interval, self._content(entry))
            self._unpatch(named, entry, *interval)

    def _unpatch(self, names: set[str], laid: Entry, start: int, end: int) -> None:
        """Take what this feed patched out of a version that was just laid whole."""
        for name in sorted(names.intersection([STATE, *self._content(laid).types])):
            for gap in self._reach.get(name, Cover(())).gaps(start, end):
                self._take_back(name, *gap)
        self._patches.clear(names, start, end)

    def _take_back(self, name: str, start: int, end: int) -> None:
        """A class or a state that only a replaced extract gave. No patch can clear those."""
        catalog = self._catalogs.current
        for held in within(self._made, start, end):
            content = held.entry.content
            if content.payload.is_erased or name == catalog.layout(*content.types).home.concept:
                continue
            types = tuple(iri for iri in content.types if iri != name)
            lifecycle = catalog.layout(*types).lifecycle
            if lifecycle is None:
                content = content._replace(state=None)
            elif name == STATE:
                content = content._replace(state=lifecycle.initial)
            values = self._catalogs.values(held.entry)
            content = with_values(content._replace(types=types), values, catalog)
            self._lay(held.entry, held.start, held.end, content)

    def _changed(self, old: Span, new: Span) -> set[str]:
        """The properties and classes in which two versions differ, and perhaps the state."""
        before, after = self._catalogs.values(old), self._catalogs.values(new)
        names = {iri for iri in {*before, *after} if before.get(iri) != after.get(iri)}
        names |= {*self._content(new).types} - {*self._content(old).types}
        return names if old.content.state == new.content.state else {*names, STATE}

    def _carry(self, names: Collection[str], source: Span, start: int, end: int) -> None:
        """Give these properties, classes or state as a version has them."""
        catalog = self._catalogs.current
        said = self._content(source)
        given = {iri: v for iri, v in self._catalogs.values(source).items() if iri in names}
        classes = catalog.layout(*said.types).ancestry.intersection(names)
        for held in within(self._made, start, end):
            content = held.entry.content
            if said.payload.is_erased or content.payload.is_erased:
                self._lay(source, held.start, held.end, said)
                continue
            if catalog.taxonomy.disjoint_pair(catalog.layout(*content.types, *classes).ancestry):
                content = content._replace(types=said.types)
            values = without(self._catalogs.values(held.entry), names) | given
            content = converted(with_values(content, values, catalog, *classes), catalog)
            state = said.state if STATE in names else content.state
            content = content._replace(state=state, roles=said.roles)
            if content != held.entry.content:
                self._lay(source, held.start, held.end, content)

    def _lay(self, source: Span, start: int, end: int, content: Content) -> None:
        self._made.lay(Write("assert", start, end, source.element, content, source.derived_from))

    def _content(self, span: Span) -> Content:
        """As the current model writes it."""
        catalog = self._catalogs.current
        is_current = not isinstance(span, Entry) or self._catalogs.of_entry(span) is catalog
        if is_current or span.content.payload.is_erased:
            return span.content
        return converted(with_values(span.content, self._catalogs.values(span), catalog), catalog)

    def _lay_differences(self, sketch: Timeline[Span]) -> None:
        """What was erased cannot be written again, so it is absent unless it still holds."""
        wanted = _joined(self._made)
        for start, end in Cover((w.valid_from, w.valid_to) for w in wanted).gaps(PAST, FUTURE):
            for gap in self._others.gaps(start, end):
                sketch.lay(ending(self._plan.history[-1], *gap))
        for write in wanted:
            start, end = write.valid_from, write.valid_to
            held = within(sketch, start, end)
            same = Cover((s.start, s.end) for s in held if self._content(s.entry) == write.content)
            if write.content.payload.is_erased:
                for gap in same.gaps(start, end):
                    sketch.lay(ending(write, *gap))
                    self.erased_gaps.append(gap)
            elif not same.covers(start, end):
                sketch.lay(write)


def turns(holdings: Holdings, times: Collection[int]) -> list[Turn]:
    """Of the extracts as of these times, in order. One that a later one overrules has none."""
    found: list[Turn] = []
    end = FUTURE
    for as_of in sorted(times, reverse=True):
        holding = holdings.at(as_of)
        start = holding.decides_from(as_of) if holding else as_of
        if start < end:
            found.append(Turn(as_of, start, end, holding))
            end = start
    return found[::-1]


def _joined(timeline: Timeline[Span]) -> list[Write]:
    """Its stretches, with neighbours that say the same as one."""
    found: list[Write] = []
    for start, end, span in timeline.stretches():
        if found and (found[-1].valid_to, found[-1].content) == (start, span.content):
            found[-1] = found[-1]._replace(valid_to=end)
        else:
            found.append(Write("assert", start, end, span.element, span.content, span.derived_from))
    return found

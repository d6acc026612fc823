"""The last step of a merge. The other store's sources join ours, and their elements are folded."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain

from ...ontology.errors import fault_of
from ..feeds.correcting import add_corrections
from ..feeds.extracts import feed_key
from ..feeds.folding import Folder, edits_for
from ..feeds.refolding import Refolder
from ..feeds.sources import Sources, has_sources
from ..feeds.texts import Texts
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import FUTURE, History, Revision
from ..ledger.erasures import erased_retraction
from ..ledger.identity import Name, short_reference, source_id
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import PREFERENCE, Marks
from ..ledger.timeline import is_retracted
from ..matching.moves import read_match
from ..pins.element import ElementPlan, believed_timeline
from ..ports.members import Members
from ..read.ledger import Ledger
from .bundles import Bundle
from .carrying import Carrier, MergedFeed
from .feed_marks import FeedMarks
from .merging import MergeRequest


class FeedMerging(MergeRequest):
    names_versions = True

    def __init__(
        self,
        ledger: Ledger,
        theirs: Ledger,
        bundle: Bundle,
        marks: FeedMarks,
        members: Members,
        our_iri: Callable[[str], str],
        before: int,
    ) -> None:
        """The versions have been merged already. `before` is our last commit before that, and
        `members` has reached it."""
        super().__init__(ledger.catalog, lambda _now: [])
        self.opening_marks = [*marks.receipts, *marks.others]
        self._ledger = ledger
        self._bundle = bundle
        self._marks = marks
        self._members = members
        self._our_iri = our_iri
        self._before = before
        self._ours = Folder(ledger)
        self._merged = Folder(ledger, planned=marks.others)
        self._theirs = Folder(theirs)
        self._theirs_at_base = Folder(theirs, marks.base)
        self._refolder = Refolder(self._ours, self._merged, self.warn)
        self._feed = cache(self._merged_feed)
        self._homes: dict[str, tuple[str, Name, Name]] = {}
        """For each row with an id of its own, its feed, its own element and the one that has it."""

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        return bool(self.opening_marks)

    def plan(self, now: int) -> Iterator[list[Revision]]:
        planned: set[str] = set()
        for some in batches(self._elements(), BATCH_ELEMENTS):
            if keys := sorted({*some} - planned):
                planned.update(keys)
                yield self._planned(keys)
        for owns in batches(self._homes, BATCH_ELEMENTS):
            for own, home in self._members.homes(owns).items():
                if home.key not in planned:
                    self._note_home(*self._homes[own][:2], home)
        self._refolder.refuse_disagreements()

    def _elements(self) -> Iterator[str]:
        """Theirs, and those of ours whose fold rests on an extract or a preference of theirs."""
        changed = {mark.identity_hash for mark in self._marks.others}
        feeds = (f for f in self._members.feeds() if feed_key(self.catalog.namespace, f) in changed)
        has_preference = any(mark.topic == PREFERENCE for mark in self._marks.others)
        return chain(
            self._bundle.subjects(),
            (key for feed in feeds for key, _ in self._members.all_of(feed, FUTURE)),
            self._members.contested() if has_preference else (),
        )

    def _planned(self, keys: Sequence[str]) -> list[Revision]:
        ours, theirs = self._ledger, self._theirs.ledger
        histories, marks = ours.histories(keys), ours.marks_as_written(keys)
        their_histories, their_marks = theirs.histories(keys), theirs.marks_as_written(keys)
        plans = [ElementPlan(key, histories.get(key, []), marks.get(key, [])) for key in keys]
        for key, plan in zip(keys, plans, strict=True):
            history, said = their_histories.get(key, []), their_marks.get(key, [])
            is_erased = erased_retraction(plan.history) or erased_retraction(history)
            if (has_sources(said) or has_sources(plan.marks)) and not is_erased:
                self._merge(plan, history, said)
            if mark := self._marks.matches.get(key):
                # A revert of the merge sends the row back to where it was here.
                was = self._members.homes([key]).get(key)
                plan.mark(read_match(mark.value or "")._replace(was=was).mark())
        return [plan.revision() for plan in plans]

    def _merge(self, plan: ElementPlan, history: History, said: Marks) -> None:
        key = plan.identity_hash
        theirs = self._theirs.sources(key, history if has_sources(said) else [], said)
        # The versions that their folds wrote must not be taken for pins of ours.
        own = [e for e in plan.history if e.commit <= self._before or not has_sources(said)]
        ours = self._ours.sources(key, own, plan.marks)
        ours.history, ours.name = plan.history, ours.name or theirs.name
        ours.texts = Texts(key, plan.history, plan.marks)

        had_pins = bool(ours.pinned)
        carrier = Carrier(ours, theirs, plan.marks, self._our_iri)
        for feed in sorted({*ours.statements, *theirs.statements}):
            if self._feed(feed).has_changed or self._marks.matches:
                carrier.statements(feed, self._feed(feed), self._marks.matches)
        if has_sources(said):
            carrier.earlier_pins(self._theirs_at_base.sources(key, history, said))
            carrier.corrections(said, self._marks.base)
        if erasures := [*carrier.erasures.values()]:
            ours.texts = Texts(key, plan.history, [*plan.marks, *erasures])

        if had_pins and ours.is_held and not ours.was_held:
            self._keep_our_later_pins(ours)
        if ours.is_held or ours.was_held:
            self._refolder.refold(plan, ours)
        for mark in *erasures, *ours.marks(plan.writes):
            plan.mark(mark)
        for feed, statements in ours.statements.items():
            for row in {statement.own for _, statement in statements if statement.own}:
                assert ours.name, "an element that has rows has a name"
                self._note_home(feed, row, ours.name)

    def _keep_our_later_pins(self, sources: Sources) -> None:
        """A pin of ours that won over their versions is a correction of their feeds."""
        history = sources.history
        if not history or history[0].commit > self._before or is_retracted(history):
            return
        timeline = believed_timeline(history)
        edits = edits_for(timeline, sources, history[-1].content, "until-news")
        ours = (
            edit
            for edit in edits
            if (holder := timeline.holder_at(edit.start)) and holder.commit <= self._before
        )
        add_corrections(sources, self._merged.fold(sources), ours, self.catalog)

    def _merged_feed(self, feed: str) -> MergedFeed:
        return MergedFeed(*(f.extracts(feed) for f in (self._ours, self._theirs, self._merged)))

    def _note_home(self, feed: str, own: Name, home: Name) -> None:
        _, _, other = self._homes.setdefault(own.key, (feed, own, home))
        if other.iri != home.iri:
            id, namespace = source_id(own.object_id or ""), self.catalog.namespace
            names = sorted(short_reference(each.iri, namespace) for each in (home, other))
            problem = (
                f"the row {id} of {feed} is {names[0]} in one store and {names[1]} in the other."
            )
            command = shlex.join(["ontopin", "match", feed, id])
            hint = f"Make them agree with `{command} REF` in one of them, and import again."
            self.refuse([fault_of(problem, hint, "matched-twice")])

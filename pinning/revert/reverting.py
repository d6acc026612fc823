"""`revert`: a new run that takes back an earlier one.

On an element that no feed holds, the entries from before the run are restored. On one that a feed
holds, what the run said is taken out of the element's sources, and the rest is folded again.
"""

from collections.abc import Iterator, Sequence

from ...ontology.errors import RefusedError, fault_of
from ..checks.objections import Objection
from ..feeds.extracts import feed_key
from ..feeds.folding import Folder
from ..feeds.format_2 import cannot_be_exact, feeds_of
from ..feeds.rewrites import key_of
from ..feeds.sources import SOURCE_TOPICS, Sources, has_sources
from ..ledger.commits import MIGRATE, ProvenanceStamp, is_merge
from ..ledger.display import display_name
from ..ledger.entries import Revision, time_text
from ..ledger.erasures import erased_retraction
from ..ledger.marks import CORRECTION, EXTRACT, FEED, MATCH, MATCHING, PREFERENCE, Mark
from ..ledger.timeline import is_retracted, moved_to
from ..matching.keys import feeds_ever_matched
from ..matching.moves import Moves, moves_since, read_match
from ..matching.refolding import Rematching
from ..pins.element import Catalogs, ElementPlan
from ..pins.withdrawals import retraction
from ..ports.members import Members
from ..read.ledger import Ledger
from ..read.migrations import is_displaced
from .across import LaterMigrations, MigratedVersions, catalog_before_migration
from .old_formats import began_as_format_2_extract, refuse_part_of_format_1_load
from .reversal import Reversal
from .unsaying import restore_corrections, restore_earlier_pins, restore_extracts

_FORCE_HINT = "Revert that commit first, or add --force to restore over it."
_RUNS_OWN = EXTRACT, PREFERENCE, MATCHING
"""The topics of the marks that are about no element."""


class Revert(Rematching):
    def __init__(self, ledger: Ledger, members: Members, number: int, *, force: bool) -> None:
        super().__init__(ledger, members)
        ledger.head()
        self._force = force
        self._commits = ledger.run_of(ledger.commit(number))
        self._numbers = {commit.commit for commit in self._commits}
        self.reverts = self._commits[0].run
        self.changes_model = self._commits[0].provenance.activity == MIGRATE
        if self.changes_model:
            self.catalog, self.strict = catalog_before_migration(ledger, self._commits), False
        self._catalogs = Catalogs(self.catalog, ledger.catalog_of)
        self._earlier = Folder(ledger, self._commits[0].commit - 1, catalog=self.catalog)
        self._extracts: dict[str, list[int]] = {}
        """For each feed, the times of the extracts that go back to what they were."""
        self._is_overtaken = False
        """True if a later run has replaced one of those extracts."""
        self._is_format_2_extract = began_as_format_2_extract(ledger, self._commits[0])
        self._later = LaterMigrations(ledger, self._commits)
        if not force:
            refuse_part_of_format_1_load(ledger, self._commits[0])

    def prepare(self) -> None:
        self._later.refuse_out_of_order()

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        return super().needs_commit(provenance) or self._later.changes_what_is_applied

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """What a migration replaced is put back, though today's model may no longer allow it."""
        if self.changes_model:
            objections = [objection._replace(blocks=False) for objection in objections]
        super().checked(revisions, objections)

    def _own_marks(self, folder: Folder, now: int) -> list[Mark]:
        """The run's marks of extracts and preferences get their former values."""
        first = self._commits[0]
        # A merge has them in its last step, and any other run in its first commit.
        commits = self._commits if is_merge(first) else [first]
        own = (
            m for c in commits for m in self._ledger.marks_in([c]) if m.topic.startswith(_RUNS_OWN)
        )
        marks = [] if self.changes_model else list(own)
        stored = self._ledger.marks_as_written({mark.identity_hash for mark in marks})
        last = {m.key: m for each in stored.values() for m in each}
        former = {
            m.key: m.value for each in stored.values() for m in each if m.commit < first.commit
        }
        restored = [m._replace(value=former.get(m.key), commit=0) for m in marks]
        restored = [mark for mark in restored if last[mark.key].value != mark.value]
        # A feed's ids stay its own, since its other extracts and judgements may rest on that.
        restored = [m for m in restored if m.value or not m.topic.startswith(MATCHING)]
        ours = {mark.key: mark.value for mark in marks}
        overtaken = [last[m.key] for m in restored if last[m.key].value != ours[m.key]]
        self._is_overtaken = bool(overtaken)
        if overtaken and not self._force:
            at, commit = time_text(overtaken[0].at), overtaken[0].commit
            problem = f"commit {commit} has since replaced or withdrawn the extract as of {at}."
            raise RefusedError([fault_of(problem, _FORCE_HINT, "changed-since")])
        for feed in self._members.feeds():
            key = feed_key(self.catalog.namespace, feed)
            if times := [mark.at for mark in restored if mark.identity_hash == key]:
                self._extracts[feed] = times
                if self._is_format_2_extract and not self._is_last_word(feed, folder):
                    raise cannot_be_exact([feed], "the feed has had other extracts since")
        return restored

    def _rematch(self, moves: Moves) -> None:
        """Each row that the run matched goes back to the element that it was about before."""
        for commit in self._commits:
            own = [mark for mark in self._ledger.marks_in([commit]) if mark.topic == MATCH]
            keys = [mark.identity_hash for mark in own]
            stored, homes = self._ledger.marks_as_written(keys), self._members.homes(keys)
            for mark in own:
                said = [m for m in stored[mark.identity_hash] if m.topic == MATCH]
                ours, last = (read_match(each.value or "") for each in (mark, said[-1]))
                former = [read_match(m.value or "") for m in said if m.commit < mark.commit]
                was_judged = bool(former) and former[-1].is_judged
                back = ours._replace(element=ours.was or ours.own, is_judged=was_judged)
                if last._replace(was=None) == back._replace(was=None):
                    continue
                if last._replace(was=None) != ours._replace(was=None) and not self._force:
                    problem = (
                        f"commit {said[-1].commit} has since matched {ours.own.object_id} again."
                    )
                    self.refuse([fault_of(problem, _FORCE_HINT, "changed-since")])
                moves.add(back._replace(was=homes.get(mark.identity_hash, last.element)))
        if self._later.is_of_migration:
            self._refuse_if_matched_since()
        self._moved_since = [
            moves_since(self._earlier, self._members, feed, moves.matches)
            for feed in self._extracts.keys() & feeds_ever_matched(self._ledger)
            if any(mark.value for mark in self.opening_marks)
        ]

    def _refuse_if_matched_since(self) -> None:
        """A row that has moved took along what the migration made of it."""
        after = Folder(self._ledger, self._commits[-1].commit)
        for feed in sorted(feeds_ever_matched(self._ledger)):
            for match in moves_since(after, self._members, feed, ()).matches.values():
                problem = f"the row {match.own.object_id} has since been matched otherwise."
                hint = "Revert the run that matched it first."
                raise RefusedError([fault_of(problem, hint, "changed-since")])

    def _restore_rewrites(self, sources: Sources) -> None:
        """A row that is put back was converted where it lay, which may be another element."""
        if keys := [key for moves in self._moved_since for key in moves.origins_of(sources.key)]:
            rows = {key_of(row) for row, _, _ in sources.rows_ever([])}
            lacking = rows - {key_of(rewrite.said) for rewrite in sources.rewrites}
            there = (
                each for origin in self._refolder.before.each(keys) for each in origin.rewrites
            )
            sources.rewrites += [each for each in there if key_of(each.said) in lacking]

    def _earlier_sources(self, plan: ElementPlan) -> Sources:
        """As before the run, but with each row that is put back where it is matched today."""
        earlier = self._earlier.sources(plan.identity_hash, plan.history, plan.marks)
        for moves in self._moved_since:
            moves.load([earlier.key])
            moves.apply(earlier)
        return earlier

    def _elements(self) -> Iterator[str]:
        """Those that the run touched, and those whose fold rests on a mark that is restored."""
        own = {mark.identity_hash for mark in self.opening_marks}
        seen = set[str]()
        for key in self._candidates():
            if key not in seen and key not in own:
                seen.add(key)
                yield key

    def _candidates(self) -> Iterator[str]:
        for commit in self._commits:
            entries, marks = self._ledger.entries(commit), self._ledger.marks_in([commit])
            marks = (mark for mark in marks if not mark.topic.startswith(_RUNS_OWN))
            yield from sorted({each.identity_hash for each in (*entries, *marks)})
        for moves in self._moves, *self._moved_since:
            yield from sorted(moves.affected)
        if any(mark.topic == PREFERENCE for mark in self.opening_marks):
            yield from self._members.contested()
        for feed, times in () if self._is_format_2_extract else self._extracts.items():
            before, after = (
                f.extracts(feed) for f in (self._refolder.before, self._refolder.after)
            )
            is_simple = len(times) == 1 and times[0] in before.by_time and not self._is_overtaken
            is_simple = is_simple and not (before.has_windows or after.has_windows)
            for key, (said, has_later) in self._members.all_of(feed, times[0]):
                if not is_simple or has_later or (said and said.as_of == times[0]):
                    yield key

    def _plan_element(self, plan: ElementPlan) -> None:
        reversal = self._reversal(plan)
        if self._later.is_of_migration:
            return self._undo_migration(plan, reversal)
        if self._needs_old_ids(plan):
            self._later.refuse_if_moved(plan.history)
        is_moved = any(plan.identity_hash in m.affected for m in (self._moves, *self._moved_since))
        if not (is_moved or has_sources(plan.marks)):
            return self._restore_entries(plan, reversal)
        sources = self._refolder.sources(plan)
        if self._is_format_2_extract:
            self._refuse_if_inexact(plan, sources)
            return self._restore_entries(plan, reversal)
        earlier = self._earlier_sources(plan)
        sources.name = sources.name or earlier.name
        own = [mark for mark in plan.marks if mark.commit in self._numbers]
        has_said = any(mark.topic.startswith(SOURCE_TOPICS) for mark in own)
        is_folded = (
            has_said
            or is_moved
            or (bool(self.opening_marks) and (earlier.is_held or sources.is_held))
        )
        if not is_folded and (sources.holdings or not (earlier.is_held or sources.is_held)):
            return self._restore_entries(plan, reversal)
        written = [entry for entry in plan.history if entry.commit in self._numbers]
        if is_folded:
            restore_extracts(sources, earlier, self._extracts, self._refolder.after)
            restore_corrections(sources, earlier, own, plan.marks)
            self._restore_rewrites(sources)
        elif not earlier.is_held:
            self._refuse_if_pinned_since(plan)
            restore_earlier_pins(sources, written, earlier.history)
        elif earlier.holdings and any(entry.operation != "retract" for entry in written):
            raise cannot_be_exact(feeds_of(plan.marks), f"{self._name(plan)} has changed since")
        reversal.restore_confirmation_marks()
        return self._fold_again(plan, sources, earlier, bool(written))

    def _reversal(self, plan: ElementPlan) -> Reversal:
        versions = MigratedVersions(self._ledger, plan, self._later)
        return Reversal(plan, self._numbers, self._catalogs, versions, self.changes_model)

    def _needs_old_ids(self, plan: ElementPlan) -> bool:
        """False if the run only added an extract or a preference. A successor has its element's
        statements, and is folded without them."""
        own = (mark for mark in plan.marks if mark.commit in self._numbers)
        return (
            not self.opening_marks
            or any(mark.value for mark in self.opening_marks)
            or any(mark.topic.startswith((CORRECTION, MATCH)) for mark in own)
        )

    def _undo_migration(self, plan: ElementPlan, reversal: Reversal) -> None:
        """Its entries are restored. A fed element that has changed since is folded again, because
        the change may have brought back rows that the migration converted."""
        last = self._commits[-1].commit
        has_changed = any(each.commit > last for each in (*plan.history, *plan.marks))
        own = [mark for mark in plan.marks if mark.commit in self._numbers]
        sources = self._refolder.sources(plan) if has_changed and own else None
        earlier = sources and self._earlier.sources(plan.identity_hash, plan.history, plan.marks)
        if not (sources and earlier and sources.is_held and earlier.is_held) or earlier.holdings:
            return self._restore_entries(plan, reversal)
        if not self._refuse_if_changed_since(plan, reversal):
            restore_corrections(sources, earlier, own, plan.marks, is_migration=True)
            reversal.restore_confirmation_marks()
            self._refold(plan, sources)
        return None

    def _fold_again(
        self, plan: ElementPlan, sources: Sources, earlier: Sources, has_written: bool
    ) -> None:
        """A retraction that the run made is lifted, and one that it lifted is made again."""
        was_withdrawn = is_retracted(earlier.history) and not is_displaced(
            earlier.history, self._ledger
        )
        if has_written and was_withdrawn:
            for write in retraction(plan.history):
                plan.force(write)
            for mark in sources.marks(plan.writes):
                plan.mark(mark)
            return
        ours = [entry for entry in plan.history if entry.commit in self._numbers]
        has_retracted = is_retracted(ours) and is_retracted(plan.history) and not moved_to(ours)
        if erased_retraction(plan.history):
            self._warn_if_erased(plan)
        elif has_retracted:
            self._refuse_if_changed_since(plan, self._reversal(plan))
        self._refold(plan, sources, revive=has_retracted and not erased_retraction(plan.history))

    def _restore_entries(self, plan: ElementPlan, reversal: Reversal) -> None:
        if not self._refuse_if_changed_since(plan, reversal):
            reversal.run()
            self._warn_if_erased(plan)

    def _refuse_if_pinned_since(self, plan: ElementPlan) -> None:
        """Pins from before the first feed are in each other's way, as they were until it came."""
        first_fed = min(mark.commit for mark in plan.marks if mark.topic.startswith(FEED))
        history = [entry for entry in plan.history if entry.commit < first_fed]
        marks = [mark for mark in plan.marks if mark.commit < first_fed]
        unfed = ElementPlan(plan.identity_hash, history, marks)
        self._refuse_if_changed_since(unfed, self._reversal(unfed))

    def _refuse_if_changed_since(self, plan: ElementPlan, reversal: Reversal) -> bool:
        if self._force or not (later := reversal.later_commit_in_the_way()):
            return False
        problem = (
            f"{self._name(plan)}: commit {later} has since said something about the same time."
        )
        self.refuse([fault_of(problem, _FORCE_HINT, "changed-since")])
        return True

    def _warn_if_erased(self, plan: ElementPlan) -> None:
        if any(entry.content.payload.is_erased for entry in plan.history):
            problem = f"{self._name(plan)}: its erased values cannot be restored."
            self.warn(fault_of(problem, "`ontopin timeline` shows what is left.", "erased"))

    def _name(self, plan: ElementPlan) -> str:
        return display_name(plan.history[0], self.catalog.namespace) if plan.history else "a row"

    def _is_last_word(self, feed: str, folder: Folder) -> bool:
        """True if the feed's extracts are as they were just after the run."""
        then = Folder(self._ledger, known=self._commits[-1].commit).extracts(feed)
        return then.by_time == folder.extracts(feed).by_time

    def _refuse_if_inexact(self, plan: ElementPlan, sources: Sources) -> None:
        """Its entries can be restored only if no other feed has spoken of it since."""
        others = feeds_of(plan.marks) - self._extracts.keys()
        is_adopted = sources.is_held and not sources.holdings
        if is_adopted or not all(self._is_last_word(f, self._refolder.before) for f in others):
            problem = f"another source has spoken of {self._name(plan)} since"
            raise cannot_be_exact(self._extracts or feeds_of(plan.marks), problem)

"""`sync`: a run whose records are all that a feed knows as of a time."""

from collections.abc import Collection, Iterator, Sequence

from ...ontology.errors import RefusedError, fault_of
from ...ontology.instants import from_micros, to_micros
from ..checks.objections import Objection
from ..gate.results import FeedResult
from ..ledger.batching import batches
from ..ledger.commits import Commit, Extract, ProvenanceStamp
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, Fingerprint, Revision, time_text
from ..ledger.holdings import DROPPED, Holdings, feeds_in
from ..ledger.identity import feed_iri, identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import alias_of
from ..ledger.marks import EXTRACT, FEED, Mark, Marks, standing
from ..ledger.records import Claim
from ..pins.element import ElementPlan, PlanError
from ..pins.run import Batch, Consequences, Run, Stored
from ..pins.settings import FeedSettings, RunSettings
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .erased_rows import ErasedRows
from .extracts import ExtractPlan
from .feed_log import LedgerFeedLog
from .placement import Placement

_MARKS_PER_READ = 50_000
_TIMES_LISTED = 5
_DAY_MICROS = 86_400 * 10**6


class Sync(Run):
    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        settings: RunSettings,
        consequences: Consequences,
        feed: FeedSettings,
    ) -> None:
        super().__init__(ledger, stage, settings, consequences)
        self._feed = feed
        self._feed_key = identity_hash(feed_iri(ledger.catalog.namespace, feed.name))
        no_log = LedgerFeedLog(ledger, [])
        self._placement = Placement(feed.name, feed.as_of or 0, FUTURE, False, no_log)
        self._same_time: Commit | None = None
        """The first commit of the extract that this one replaces."""
        self._is_misremembered = False
        self._lost_extracts: set[int] = set()
        self._missed_feeds: set[str] = set()
        self._has_extracts = False
        self._sighted: set[str] = set()
        self._erased_rows = ErasedRows()

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        """An unchanged extract records that it was seen, unless this very one has been."""
        first = self._same_time
        if (
            first is None
            or first.provenance.sources != provenance.sources
            or self._is_misremembered
        ):
            return True
        return not self._ledger.run_of(first)[-1].finishes_run

    def plan(self, now: int) -> Iterator[list[Revision]]:
        feed_marks = self._ledger.marks_of([self._feed_key]).get(self._feed_key, [])
        self._has_extracts = bool(feed_marks)
        self._place(feed_marks, now)
        held_count = self._stage.hold(self._holding_changes(feed_marks), self._placement.as_of)
        yield from super().plan(now)
        if (count := self._nameless_count) and held_count:
            rows = f"{count:,} rejected row{'' if count == 1 else 's'}"
            problem = (
                f"nothing is ended, shortened or cleared, since {rows} could be of any element."
            )
            hint = "Mend the input, and sync it again with the same --as-of."
            self.warn(fault_of(problem, hint, "nothing-ended"))
            return
        ended_count = 0
        for batch, stored in self._looked_up(self._leavers()):
            revisions = self._revisions(batch, stored, now)
            ended_count += sum(bool(revision.writes) for revision in revisions)
            yield revisions
        self._refuse_too_many_ends(ended_count, held_count)
        self._warn_of_lost_extracts()
        for feed in sorted(self._missed_feeds):
            problem = f"elements that were absent are back, without what the feed {feed} patches."
            self.warn(fault_of(problem, "Sync that feed again.", "patch-missing"))

    def replan(self, identity_hashes: Collection[str], now: int) -> list[Revision] | None:
        self._remarks.forget(identity_hashes)
        claims = self._stage.claims(identity_hashes)
        marks = self._ledger.marks_of(identity_hashes)
        members = (key for key in marks if self._feed.name in feeds_in(marks[key]))
        batch = {key: list[Claim]() for key in members} | claims
        dropped = [Revision([], [], key) for key in identity_hashes if key not in batch]
        return [
            *dropped,
            *self._revisions(batch, Stored(self._ledger.histories(batch), marks), now),
        ]

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """The source may go on sending what was erased, and the rest must still get in."""
        others = self._erased_rows.note(objections, lambda o: self.warn(self.fault_of(o)))
        super().checked(revisions, others)

    def withdraw_faulty(self) -> set[str]:
        left_out = self._erased_rows.newly_left_out()
        return super().withdraw_faulty() | left_out | self._stage.dependents(left_out)

    def _place(self, feed_marks: Sequence[Mark], now: int) -> None:
        """With no time given, the extract is as of when it is first planned."""
        feed, extracts = self._feed, standing(feed_marks)
        if self.extract is None:
            as_of = now if feed.as_of is None else feed.as_of
            self.extract = Extract(feed=feed.name, as_of=from_micros(as_of))
            # Its value differs from that of an extract which it replaces, so a revert marks it too.
            self.opening_marks = [Mark(self._feed_key, EXTRACT, as_of, time_text(now))]
            if as_of > now + _DAY_MICROS:
                problem = f"this extract is as of {time_text(as_of)}, which is still to come."
                hint = "Until then, the feed's other extracts count as late. Check --as-of."
                self.warn(fault_of(problem, hint, "future-extract"))
        as_of = to_micros(self.extract.as_of)
        until = next((mark.at for mark in extracts if mark.at > as_of), FUTURE)
        same_time = next((mark for mark in extracts if mark.at == as_of), None)
        log = LedgerFeedLog(self._ledger, feed_marks)
        self._placement = Placement(feed.name, as_of, until, bool(same_time), log)
        self._same_time = same_time and self._ledger.commit(same_time.commit)

    def _holding_changes(
        self, feed_marks: Sequence[Mark]
    ) -> Iterator[tuple[str, int, bool | None]]:
        """Every run that marks a feed's elements marks the feed too, which leads to them."""
        ledger, topic = self._ledger, FEED + self._feed.name
        runs = {commit.run: commit for commit in (ledger.commit(m.commit) for m in feed_marks)}
        commits = sorted(
            (commit for any_commit in runs.values() for commit in ledger.run_of(any_commit)),
            key=lambda commit: commit.commit,
        )
        for some in batches(commits, BATCH_ELEMENTS, _MARKS_PER_READ, lambda c: c.mark_count):
            for mark in ledger.marks_in(some):
                if mark.topic == topic:
                    is_held = None if mark.value is None else mark.value != DROPPED
                    yield mark.identity_hash, mark.at, is_held

    def _leavers(self) -> Iterator[Batch]:
        for keys in batches(self._stage.held_without_claims(), BATCH_ELEMENTS):
            yield {key: [] for key in keys}

    def _refuse_too_many_ends(self, ended_count: int, held_count: int) -> None:
        most = self._feed.max_ended
        if ended_count > (held_count // 2 if most is None else most):
            verb = "clear" if self._settings.patch else "end"
            limit = "more than half" if most is None else f"more than --max-ended {most}"
            fault = fault_of(
                f"this extract would {verb} {ended_count:,} of the {held_count:,} elements that "
                f"the feed {self._feed.name} holds, which is {limit}. Nothing was written.",
                f"Check that the input is whole. If it is, add --max-ended {ended_count}.",
                "too-many-ended",
            )
            raise RefusedError([fault])

    def _look_up(self, batch: Batch) -> Stored:
        last_entries = self._ledger.fingerprints(batch)
        # A late extract can hold an element that it leaves no entry for.
        marks = self._ledger.marks_of(batch if self._has_extracts else last_entries)
        unchanged = {
            key
            for key, claim, last in self._likely_repeats(batch, last_entries)
            if self._is_repeat(claim, last, marks.get(key, []))
        }
        return Stored(self._ledger.histories(last_entries.keys() - unchanged), marks, unchanged)

    def _is_repeat(self, claim: Claim, last: Fingerprint, marks: Marks) -> bool:
        """An undated row that says what it said last time is most of a nightly extract."""
        as_of, key = self._placement.as_of, claim.identity_hash
        is_plain = claim.is_undated and claim.patched is None and len(marks) == 1
        covers = last.valid_from <= as_of and last.valid_to == self._placement.until == FUTURE
        if not (is_plain and covers and last.asserts(key, claim.content)):
            return False
        holding = Holdings(key, self._feed.name, marks).at(as_of)
        return holding is not None and not holding.is_dated and holding.patched is None

    def _revisions(self, batch: Batch, stored: Stored, now: int) -> list[Revision]:
        sighted = self._stage.sightings(batch)
        self._sighted = {key for key, sighting in sighted.items() if sighting.is_left_out}
        # A rejected row may have a relator's id right and a participant wrong.
        aliases = {
            key: alias
            for key, history in stored.histories.items()
            if not batch[key] and (alias := alias_of(history[-1].element))
        }
        doubtful = self._stage.aliases_left_out(set(aliases.values()))
        self._sighted |= {key for key, alias in aliases.items() if alias in doubtful}
        return super()._revisions(batch, stored, now)

    def _first_revision(self, key: str, claims: list[Claim]) -> None:
        """A new element's plan depends on the feed's other extracts too."""

    def _plan_element(
        self, plan: ElementPlan, claims: list[Claim], now: int, has_rejected: bool
    ) -> None:
        if operations := [claim for claim in claims if claim.operation != "assert"]:
            problem = "an extract holds rows, and this is an operation."
            hint = "Leave the element's row out, or give this record to `pin`."
            raise PlanError("operation-in-extract", problem, hint, *operations)
        kept = self._erased_rows.kept(plan.identity_hash, claims)
        if kept is None:
            return
        claims, has_rejected = kept, has_rejected or len(kept) < len(claims)
        if claims and not self._settings.revive:
            plan.refuse_if_retracted(claims)
        is_doubtful = has_rejected or self._nameless_count or plan.identity_hash in self._sighted
        extract = ExtractPlan(
            plan, claims, self._placement, self._catalogs, has_all_rows=not is_doubtful
        )
        extract.run()
        self._is_misremembered |= extract.needs_commit
        self._lost_extracts.update(extract.lost_extracts)
        self._missed_feeds |= extract.missed_feeds
        if extract.lacks_erased_version():
            name = display_name(plan.history[-1], self.catalog.namespace)
            problem = f"{name} is left absent where an erased version of it would hold again."
            self.warn(fault_of(problem, "Pin what held then, if you may.", "erased-version"))

    def _warn_of_lost_extracts(self) -> None:
        times = [time_text(as_of) or "" for as_of in sorted(self._lost_extracts)]
        if not times:
            return
        problem = (
            "dated rows of the extract that this replaces had overruled earlier extracts, whose "
            "rows were not stored and now decide."
        )
        if len(times) > _TIMES_LISTED:
            hint = f"Sync again those as of {times[0]} to {times[-1]}."
        else:
            hint = f"Sync again what is as of {', '.join(times)}."
        self.warn(fault_of(problem, hint, "extract-needed"))

    def _also_affected_by(self, withdrawn: Sequence[Claim]) -> set[str]:
        aliases = {alias for claim in withdrawn if (alias := alias_of(claim.element))}
        return set(self._ledger.with_aliases(aliases))

    def _outcome(self, revision: Revision) -> str:
        outcome = super()._outcome(revision)
        has_left = all(write.position is None for write in revision.writes)
        is_ended = any(write.operation == "end" for write in revision.writes)
        return "ended" if has_left and is_ended else outcome

    def _unchanged_count(self) -> int:
        return super()._unchanged_count() - self._erased_rows.element_count

    def _result(self) -> FeedResult:
        return FeedResult.model_construct(**self._result_fields(), ended=self._counts["ended"])

"""`sync`: a run whose records are all that a feed knows as of a time."""

from collections.abc import Collection, Container, Iterator, Sequence

from ...ontology.errors import fault_of
from ...ontology.instants import from_micros
from ..checks.content import Validators
from ..checks.objections import ERASED_VALUES, Objection
from ..gate.results import FeedResult
from ..ledger.batching import batches
from ..ledger.commits import Extract, ProvenanceStamp
from ..ledger.contents import is_read_otherwise
from ..ledger.entries import Revision
from ..ledger.erasures import erased_retraction
from ..ledger.identity import Name
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import alias_of
from ..ledger.records import Claim
from ..ledger.secrets import keys_with_secret, secrets_in
from ..ledger.spans import union
from ..pins.element import ElementPlan, Remark
from ..pins.remarks import OVERRULED
from ..pins.run import Batch, Consequences, Run, Stored
from ..pins.settings import FeedSettings, RunSettings
from ..ports.members import Member, Members
from ..ports.stage import Stage
from ..read.ledger import Ledger
from ..read.migrations import is_displaced
from .erased_rows import ErasedRows
from .folding import Folder
from .format_2 import refuse_inexact_replacement
from .guard import ExtractGuard
from .placing import place
from .refolding import Refolder
from .row_times import HeldRow
from .sources import Sources
from .statements import Statement
from .stating import as_partial, statement_of
from .suspension import suspend, suspended


class Sync(Run):
    """It stores the statements that changed, and folds those elements again. An ordinary extract,
    a late one and one that replaces another all take this path."""

    def __init__(
        self,
        ledger: Ledger,
        stage: Stage,
        settings: RunSettings,
        consequences: Consequences,
        feed: FeedSettings,
        members: Members,
        validators: Validators,
    ) -> None:
        super().__init__(ledger, stage, settings, consequences)
        self._feed = feed
        self._members = members
        self._validators = validators
        self._sighted: set[str] = set()
        """The elements of the batch in hand that have a rejected row."""
        self._erased_rows = ErasedRows()

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        """An unchanged extract records that it was seen, unless this very one has been."""
        return not self._placement.is_repeat or len(self.opening_marks) > 1

    def plan(self, now: int) -> Iterator[list[Revision]]:
        self._members.catch_up()
        before = Folder(self._ledger)
        self._placement = placement = place(self._feed, before, self._sources, now)
        self.extract = Extract(feed=self._feed.name, as_of=from_micros(placement.as_of))
        self.opening_marks = [placement.mark]
        after = Folder(self._ledger, planned=self.opening_marks)
        self._refolder = self._new_refolder(before, after)
        self._guard = ExtractGuard(self._feed, self.catalog)
        yield from super().plan(now)
        yield from self._refolder.follow_returns(lambda keys: self._planned_again(keys, now))

    def replan(self, identity_hashes: Collection[str], now: int) -> list[Revision] | None:
        """Without a withdrawn row, what came back with its element must stay suspended."""
        has_followed = bool(self._refolder.returns.still_suspended)
        return None if has_followed else super().replan(identity_hashes, now)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """The source may go on sending what was erased, and the rest must still get in."""
        others = self._erased_rows.note(objections, lambda o: self.warn(self.fault_of(o)))
        super().checked(revisions, self._refolder.with_feeds_named(others))

    def withdraw_faulty(self) -> set[str]:
        left_out = self._erased_rows.newly_left_out()
        return super().withdraw_faulty() | left_out | self._stage.dependents(left_out)

    def conclude(self) -> None:
        self._refolder.refuse_disagreements()
        super().conclude()

    def _new_refolder(self, before: Folder, after: Folder) -> Refolder:
        return Refolder(before, after, self.warn)

    def _batches(self) -> Iterator[Batch]:
        """The rows, and then the elements that the feed has spoken of and that have none."""
        yield from super()._batches()
        for keys in batches(self._elements_to_fold(), BATCH_ELEMENTS):
            if missing := self._stage.without_claims(keys):
                yield {key: [] for key in missing}

    def _elements_to_fold(self) -> Iterator[str]:
        for key, member in self._members.all_of(self._feed.name, self._placement.as_of):
            is_held = member.said is not None and member.said.digest is not None
            self._guard.held_count += is_held
            if is_held or self._placement.may_change(member):
                yield key

    def _all_planned(self) -> None:
        if (count := self._nameless_count) and self._guard.held_count:
            rows = f"{count:,} rejected row{'' if count == 1 else 's'}"
            problem = (
                f"nothing is ended, shortened or cleared, since {rows} could be of any element."
            )
            hint = "Mend the input, and sync it again with the same --as-of."
            self.warn(fault_of(problem, hint, "nothing-ended"))
        if not self._goes_on_without_rejects:
            self._refolder.refuse_disagreements()
        self._guard.refuse_if_cut_short()

    def _known_unchanged(self, batch: Batch) -> set[str]:
        """Rows that say what they said last time are most of a nightly extract."""
        members = self._members.some_of(self._feed.name, self._placement.as_of, batch)
        return {key for key, member in members.items() if self._repeats(batch[key], member)}

    def _repeats(self, claims: list[Claim], member: Member) -> bool:
        said, ledger = member.said, self._ledger
        if not (claims and said and said.digest) or self._placement.may_change(member):
            return False
        if self._settings.revive or any(claim.operation != "assert" for claim in claims):
            return False
        if said.digest != statement_of(claims, None).digest:
            return False
        earlier = ledger.catalog_version(ledger.commit(said.written_in).schema_version)
        return not any(is_read_otherwise(c.content, earlier, self.catalog) for c in claims)

    def _look_up(self, batch: Batch, unchanged: Container[str]) -> Stored:
        return self._read(batch, unchanged)

    def _revisions(self, batch: Batch, stored: Stored, now: int) -> list[Revision]:
        self._refolder.load(batch)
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

    def _first_revision(self, key: str, claims: list[Claim]) -> Revision | None:
        """Nearly all of a first load is one whole row, which needs no fold."""
        if len(claims) != 1 or self._settings.patch or self._erased_rows.has(key):
            return None
        placement, (claim,) = self._placement, claims
        if claim.operation != "assert" or placement.next_extract or self._feed.since:
            return None
        return placement.first_revision(claim, self._citation(claim))

    def _plan_element(
        self, plan: ElementPlan, claims: list[Claim], now: int, has_rejected: bool
    ) -> None:
        sources = self._refolder.sources(plan)
        as_of = self._placement.as_of
        rows = self._without_erased(plan, sources, claims)
        if rows is None:
            return
        if rows and not (self._settings.revive or is_displaced(plan.history, self._ledger)):
            plan.refuse_if_retracted(rows)
        if rows:
            sources.name = Name.of(rows[0].element)
        statements = sources.statements[self._feed.name]
        held_before = self._refolder.before.held_rows(sources, self._feed.name)
        earlier, last_heard = statements.at(as_of), statements.last_heard(as_of)
        statement = statement_of(rows, self._citation, self._validators)
        if has_rejected or len(rows) < len(claims) or self._is_doubtful(plan.identity_hash):
            statement = as_partial(statement, statements, as_of, held_before)
        if self._is_news(statement, earlier, sources, bool(rows)):
            statements.set(as_of, statement, self._placement.next_extract)
        is_dependent = self._suspend_for_cascade(sources)
        is_lifted = plan.identity_hash in self._refolder.returns.still_suspended
        if not (sources.was_held or sources.is_held or is_dependent or is_lifted):
            return
        self._refolder.refold(plan, sources, rows, revive=bool(rows) and self._settings.revive)
        if self._cascade and is_dependent and plan.writes:
            self._cascade.list_dependent(plan)
        if self._placement.replaces_format_2:
            if not plan.writes:
                return
            feed, extracts = self._feed.name, self._refolder.before.extracts(self._feed.name)
            if plan.history:
                refuse_inexact_replacement(sources, plan.marks, feed, earlier, statement, extracts)
        for mark in sources.marks(plan.writes):
            plan.mark(mark)
        held_after = self._refolder.after.held_rows(sources, self._feed.name)
        if plan.writes and plan.history:
            seen_until = self._placement.last_seen
            self._guard.note(sources, last_heard, statement, held_before, held_after, seen_until)
        elif rows and not (plan.writes or statement.is_partial):
            plan.remarks += self._remarks_on_idle_rows(plan, rows, statement, held_after)

    def _is_doubtful(self, key: str) -> bool:
        """True if a rejected row may have been of this element."""
        return bool(self._nameless_count) or key in self._sighted

    def _is_news(
        self, statement: Statement, earlier: Statement, sources: Sources, has_rows: bool
    ) -> bool:
        """The same rows are stored again if they were first said by an extract that this one
        replaces, since they must not name its file, or if today's model reads them otherwise."""
        if not statement.says_the_same_as(earlier):
            return True
        placement = self._placement
        is_first_here = sources.statements[self._feed.name].is_first_said_at(placement.as_of)
        pairs = zip(statement.rows, earlier.rows, strict=True)
        return (has_rows and is_first_here and not placement.is_repeat) or any(
            sources.is_read_otherwise(old) and not new.written_in for new, old in pairs
        )

    def _without_erased(
        self, plan: ElementPlan, sources: Sources, claims: list[Claim]
    ) -> list[Claim] | None:
        """`None` if the element is to be left just as it is."""
        is_gone = erased_retraction(plan.history) is not None
        secrets, catalog = secrets_in(plan.marks), self.catalog
        for claim in claims:
            has_secret = keys_with_secret(claim.content, secrets, catalog, catalog)
            if is_gone or has_secret or sources.texts.was_erased(claim.content.payload):
                what = "it was erased" if is_gone else "these values were erased"
                if self._erased_rows.leave_out(claim):
                    hint = "It is left out. Remove it at the source too."
                    self.warn(self._fault_at(claim, f"{what}.", hint, ERASED_VALUES))
        return self._erased_rows.kept(plan.identity_hash, claims)

    def _suspend_for_cascade(self, sources: Sources) -> bool:
        """Returns whether the element depends on one that this extract ends."""
        if gone := self._cascade and self._cascade.gone.get(sources.key):
            suspend(sources, union([*suspended(sources), *gone]))
        return bool(gone)

    def _remarks_on_idle_rows(
        self, plan: ElementPlan, rows: list[Claim], statement: Statement, held: Sequence[HeldRow]
    ) -> Iterator[Remark]:
        sayings = {row.saying for row in statement.rows}
        holding = [each for each in held if each.row.saying in sayings]
        if self._placement.next_extract and not holding:
            yield Remark(OVERRULED, "a later extract overrules its row.", rows[0])
        elif self._feed.since and not holding:
            yield Remark(OVERRULED, "its row ends before the time that --since gives.", rows[0])
        elif statement.is_patch and not any(any(plan.timeline.stretches(*h[:2])) for h in holding):
            problem = "it is absent for all of this patch's time, so the values wait for it."
            yield Remark("patch-of-absent", problem, rows[0])

    def _also_affected_by(self, withdrawn: Sequence[Claim]) -> set[str]:
        aliases = {alias for claim in withdrawn if (alias := alias_of(claim.element))}
        return set(self._ledger.with_aliases(aliases))

    def _outcome(self, revision: Revision) -> str:
        outcome = super()._outcome(revision)
        has_left = all(write.position is None for write in revision.writes)
        is_ended = any(write.operation != "assert" for write in revision.writes)
        return "ended" if has_left and is_ended else outcome

    def _unchanged_count(self) -> int:
        left_out = self._erased_rows.element_count + self._remarks.count(OVERRULED)
        return super()._unchanged_count() - left_out

    def _result(self) -> FeedResult:
        return FeedResult.model_construct(
            **self._result_fields(),
            ended=self._counts["ended"],
            overruled=self._remarks.count(OVERRULED),
            as_of=self.extract and self.extract.as_of,
        )

"""`migrate`: writes a new version of each believed stretch that the model now reads differently.

An element *moves* if it gets another IRI: it is retracted, and a *successor* takes its place.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack

from pydantic import Field

from ...ontology.errors import ModelError, fault_of
from ..checks.model_changes import ModelChange
from ..checks.objections import ERASED_TARGET, Objection
from ..feeds.folding import Folder
from ..feeds.format_2 import feeds_of
from ..feeds.keeping import inherited, kept, withdrawn
from ..feeds.rewrites import UNMIGRATED
from ..feeds.sources import correction_number
from ..feeds.suspension import suspended
from ..gate.request import Request
from ..gate.results import PinResult
from ..ledger.batching import batches
from ..ledger.commits import MIGRATE, Commit, ProvenanceStamp
from ..ledger.display import display_name
from ..ledger.entries import FUTURE, History, Revision, Write, time_text
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import SCRIPT, TEXT, Mark, Marks, standing
from ..ledger.secrets import secret_marks, secrets_in
from ..ledger.timeline import Timeline, is_retracted, moved_to
from ..pinner import Pinner
from ..pins.element import ElementPlan, Span, within
from ..pins.patches import keep_confirmations
from ..pins.withdrawals import retraction
from ..ports.plans import Plans
from ..ports.successors import Successors
from ..read.migrations import script_name, scripts_key
from ..read.models import is_changed_by_files
from .absent import AbsentElements
from .drafts import Drafting
from .moves import MovedElements, in_batches, successor_of
from .rewriting import Rewriting
from .scripts import Script
from .tally import ChangeTally, SchemaChange


class MigrationResult(PinResult):
    """An element that moved counts as updated, and its successor as created."""

    steps: tuple[SchemaChange, ...] = Field(default=(), exclude=True)
    """Each reason for writing new versions, with the elements that it affects."""


def migrate(
    pinner: Pinner,
    script: Script | None,
    provenance: ProvenanceStamp,
    new_successors: Callable[[], AbstractContextManager[Successors]],
    *,
    again: bool,
    back: bool,
    strict: bool | None,
    dry_run: bool,
) -> MigrationResult:
    if pinner.ledger.head() is None:
        return MigrationResult()
    # This activity tells later reads, such as `blame`, that these versions only carry values over.
    provenance = provenance.model_copy(update={"activity": MIGRATE})
    with ExitStack() as scratch:
        migration = _Migration(pinner, script, scratch, new_successors, again, back)
        migration.strict = strict
        pinner.gate.write(migration, provenance, dry_run)
    return migration.result()


class _Migration(Request):
    batch_size = BATCH_ELEMENTS
    changes_model = is_migration = True

    def __init__(
        self,
        pinner: Pinner,
        script: Script | None,
        scratch: ExitStack,
        new_successors: Callable[[], AbstractContextManager[Successors]],
        is_again: bool,
        may_go_back: bool,
    ) -> None:
        super().__init__(pinner.ledger.catalog)
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._script = script
        self._scratch = scratch
        self._new_successors = new_successors
        self._is_again = is_again
        self._may_go_back = may_go_back
        self._is_going_back = False
        self._tally = ChangeTally()
        self._element_count = self._created_count = self._updated_count = 0
        self._feeds: set[str] = set()
        self._last_migration: Commit | None = None

    def plan(self, now: int) -> Iterator[list[Revision]]:
        gate, scratch = self._pinner.gate, self._scratch
        if (head := self._ledger.head()) and (outdated := gate.adoption.outdated(head)):
            if not self._may_go_back:
                problem = "the store has left this model, so migrating would take it back."
                raise ModelError(problem, hint=outdated.hint, code=outdated.code)
            self._is_going_back = True
        self._folder = Folder(self._ledger)
        self._drafts = drafts = scratch.enter_context(gate.new_plans())
        successors = scratch.enter_context(self._new_successors())
        self._moves = MovedElements(self._ledger, drafts, successors)
        own_commits = self._settle_script(now)
        absent = AbsentElements(self._pinner, self._script, successors, self)
        drafting = Drafting(self._pinner, self._script, own_commits, drafts, self._tally)
        drafting.run(map(absent.noted, self._histories()), self.refuse)
        self._element_count = drafting.element_count
        self.conclude()
        self._moves.follow()
        self._rewrites = rewrites = scratch.enter_context(gate.new_plans())
        self._rewrite_what_may_return()

        arrivals = scratch.enter_context(gate.new_plans())
        for batch in in_batches(drafts):
            self._collect_arrivals(batch, arrivals)
        self._warn_of_feeds()
        yield from map(self._revise_arrivals, in_batches(arrivals))
        for are_moved in False, True:
            for batch in in_batches(drafts):
                received = arrivals.get([draft.identity_hash for draft in batch])
                rest = [draft for draft in batch if draft.identity_hash not in received]
                due = [draft for draft in rest if bool(successor_of(draft)) == are_moved]
                yield self._revise_in_place(due)
        for batch in in_batches(rewrites):
            keys = [each.identity_hash for each in batch]
            done = drafts.get(keys).keys() | arrivals.get(keys).keys()
            plans = self._plans([each for each in batch if each.identity_hash not in done])
            yield list(map(self._revision, plans))
        yield from absent.revisions(drafts, arrivals)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        """What binds an erased element was kept by the erasure, and must be able to move."""
        let_by = [o._replace(blocks=o.blocks and o.code != ERASED_TARGET) for o in objections]
        super().checked(revisions, let_by)

    def stamp(self, provenance: ProvenanceStamp) -> ProvenanceStamp:
        """Only a run that applied a script names it."""
        return provenance.with_sources(last=[self._script.source] if self._script else [])

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        """An empty commit records the script, adopts the model, or closes a run of format 2."""
        head, last = self._ledger.head(), self._last_migration
        is_other_model = head is not None and is_changed_by_files(self._ledger, head)
        is_open = last and not last.finishes_run
        return bool(self._script or self._is_going_back or is_other_model or is_open)

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        for revision in revisions:
            if revision.writes and Timeline(revision.history).last_starting_before():
                self._updated_count += 1
            elif any(write.operation == "assert" for write in revision.writes):
                self._created_count += 1

    def result(self) -> MigrationResult:
        return MigrationResult(
            created=self._created_count,
            updated=self._updated_count,
            unchanged=max(0, self._element_count - self._updated_count),
            commit=self.last_commit and self.last_commit.commit,
            warnings=self.warnings,
            steps=tuple(self._tally.changes()),
        )

    def _settle_script(self, now: int) -> set[int]:
        """Drop it if it has been applied. Returns its commits, if format 2 cut its run short."""
        script = self._script
        commits = script.commits_among(self._ledger.commits()) if script else []
        finished = [commit for commit in commits if commit.finishes_run]
        if script and finished and not self._is_again:
            self.warn(script.already_applied(finished))
            self._script = None
        elif script:
            key = scripts_key(self.catalog.namespace)
            self.opening_marks = [Mark(key, SCRIPT, now, script_name(script.source))]
        settled = finished[-1].commit if finished else 0
        return {commit.commit for commit in commits if commit.commit > settled}

    def _rewrite_what_may_return(self) -> None:
        rewriting = Rewriting(self._pinner, self._script, self._drafts, self._moves)
        for histories in batches(self._ledger.scan(), BATCH_ELEMENTS):
            self._rewrites.put(rewriting.revisions({h[0].identity_hash: h for h in histories}))
        with self._pinner.open_members() as members:
            members.catch_up()
            # A patch row that waits for its element is in no history.
            fed = (key for feed in members.feeds() for key, _ in members.all_of(feed, FUTURE))
            for keys in batches(fed, BATCH_ELEMENTS):
                waiting = {*keys} - self._ledger.fingerprints(keys).keys()
                self._rewrites.put(rewriting.revisions({key: [] for key in sorted(waiting)}))
        for name in rewriting.failures:
            problem = "a feed's row of it could not be converted, so that row can never hold again."
            hint = "If it may have to, revert this migration, and mend the script."
            self.warn(fault_of(problem, hint, UNMIGRATED, name))

    def _plans(self, revisions: Sequence[Revision]) -> list[ElementPlan]:
        """New plans of these elements, which have only the marks of their rewrites."""
        keys = [revision.identity_hash for revision in revisions]
        marks, rewrites = self._ledger.marks_of(keys), self._rewrites.get(keys)
        plans: list[ElementPlan] = []
        for key, revision in zip(keys, revisions, strict=True):
            plans.append(ElementPlan(key, revision.history, marks.get(key, [])))
            for mark in rewrites[key].marks if key in rewrites else ():
                plans[-1].mark(mark)
        return plans

    def _histories(self) -> Iterator[History]:
        """Scan the store, and on the way take up the moves of a run that format 2 left open."""
        settled = 0
        for commit in self._ledger.commits():
            if commit.provenance.activity == MIGRATE:
                self._last_migration = commit
                settled = commit.commit if commit.finishes_run else settled
        for history in self._ledger.scan():
            if (successor := moved_to(history)) and history[-1].commit > settled:
                self._moves.add([(history[0].element.ontology_iri, successor)])
            yield history

    def _collect_arrivals(self, drafts: Sequence[Revision], arrivals: Plans) -> None:
        """File each write that a draft makes to another element under that other element."""
        sent = [
            (draft, write)
            for draft in drafts
            for write in draft.writes
            if write.element.ontology_iri != draft.history[0].element.ontology_iri
        ]
        keys = [identity_hash(write.element.ontology_iri) for _, write in sent]
        found = {key: Revision([], [], key) for key in keys} | arrivals.get(keys)
        for _, write in sent:
            held = found[key := identity_hash(write.element.ontology_iri)]
            # A script may give the same new element many times, such as each person's department.
            if not any(_includes(other, write) for other in held.writes):
                found[key] = held._replace(writes=[*held.writes, write])
        moved = {d.identity_hash: (d, successor) for d in drafts if (successor := successor_of(d))}
        for plan in self._plans([draft for draft, _ in moved.values()]):
            draft, successor = moved[plan.identity_hash]
            held = found[key := identity_hash(successor)]
            taken = self._inherited(draft.history, [*plan.marks, *plan.revision().marks], held)
            found[key] = held._replace(marks=[*held.marks, *taken])
            self._note_move(draft.history, held.writes[0])
        arrivals.put(list(found.values()))

    def _inherited(self, history: History, marks: Marks, successor: Revision) -> list[Mark]:
        """A successor takes over its predecessor's sources, confirmations and secrets."""
        key = history[0].identity_hash
        confirmed = ElementPlan(key, history, marks).confirmations
        taken = [mark._replace(identity_hash=successor.identity_hash) for mark in confirmed]
        taken += secret_marks(successor.identity_hash, secrets_in(marks))
        feeds = feeds_of(standing(marks))
        self._feeds |= feeds
        if any(map(correction_number, marks)):
            # With the planned rewrites, its earlier pins would not fold to what is believed so far.
            stored = self._folder.sources(key, history, [mark for mark in marks if mark.commit])
            if suspended(stored):
                return [*taken, *inherited(stored.with_marks(marks), successor, self._folder)]
        if feeds:
            taken += inherited(self._folder.sources(key, history, marks), successor, self._folder)
        return taken

    def _note_move(self, history: History, successor: Write) -> None:
        namespace = self.catalog.namespace
        name = display_name(history[0], namespace)
        subject = self.catalog.layout(*history[-1].content.types).home.owner
        step = ModelChange("migration", subject, "it moves to a successor")
        self._tally.add([step], f"{name} -> {display_name(successor, namespace)}")
        if any(s.entry.content.payload.is_erased for s in Timeline(history).stretches()):
            problem = "a part of its life was erased, and its successor is absent for that time."
            self.warn(fault_of(problem, None, "erased", name))

    def _warn_of_feeds(self) -> None:
        for feed in sorted(self._feeds):
            problem = f"the feed {feed} now holds the successors of elements that moved."
            hint = "Make its rows give the new types and ids. A sync with the old ones is refused."
            self.warn(fault_of(problem, hint, "feed-moved"))

    def _revise_arrivals(self, arrivals: Sequence[Revision]) -> list[Revision]:
        keys = [arrival.identity_hash for arrival in arrivals]
        histories, drafts = self._ledger.histories(keys), self._drafts.get(keys)
        plans = self._plans([Revision(histories.get(key, []), [], key) for key in keys])
        revisions: list[Revision] = []
        for key, plan, arrival in zip(keys, plans, arrivals, strict=True):
            if is_retracted(plan.history) and not moved_to(plan.history):
                hint = "Give the new record another id, or pin that element with --revive first."
                self._refuse(arrival.writes[0], "it was retracted.", hint, "retracted")
            self._rewrite(plan, _own_writes(drafts[key]) if key in drafts else [], arrival.writes)
            for mark in arrival.marks:
                plan.mark(mark)
            revisions.append(self._revision(plan))
        return revisions

    def _revise_in_place(self, drafts: Sequence[Revision]) -> list[Revision]:
        revisions: list[Revision] = []
        for plan, draft in zip(self._plans(drafts), drafts, strict=True):
            if successor := successor_of(draft):
                writes = [w._replace(derived_from=(successor,)) for w in retraction(plan.history)]
                revisions.append(draft._replace(writes=writes, marks=withdrawn(plan.marks)))
            else:
                self._rewrite(plan, _own_writes(draft), [])
                revisions.append(self._revision(plan))
        return revisions

    def _revision(self, plan: ElementPlan) -> Revision:
        """Where the rewritten rows do not fold to what the script made, corrections see to it."""
        revision = kept(plan.revision(), plan.marks, self._folder, "wherever-unchanged")
        in_versions = {TEXT + write.content.payload.sha256 for write in plan.writes}
        return revision._replace(marks=[m for m in revision.marks if m.topic not in in_versions])

    def _rewrite(self, plan: ElementPlan, own: Sequence[Write], arrived: Sequence[Write]) -> None:
        sketch = plan.timeline.copy()
        for write in own:
            if write.operation == "end":
                sketch.lay(write)
        for write in *own, *arrived:
            if write.operation == "assert":
                self._lay(sketch, write)
        for start, end, holder in sketch.pieces():
            if isinstance(holder, Write) and holder.operation == "end":
                plan.clear(start, end)
            elif isinstance(holder, Write):
                # Write it even if the payload is unchanged, since its meaning may have changed.
                unchecked = holder._replace(links=None, is_validated=False, position=None)
                plan.force(unchecked._replace(valid_from=start, valid_to=end))
        keep_confirmations(plan)

    def _lay(self, sketch: Timeline[Span], write: Write) -> None:
        """Fill the sketch's gaps with the write. Where the two overlap, they must agree."""
        start = write.valid_from
        for held in within(sketch, write.valid_from, write.valid_to):
            if held.entry.content != write.content:
                since = time_text(held.start)
                problem = f"it would have two sets of values{f' from {since}' if since else ''}."
                hint = "Give the records different ids, or the same values."
                return self._refuse(write, problem, hint, "clashing-records")
            if start < held.start:
                sketch.lay(write._replace(valid_from=start, valid_to=held.start))
            start = held.end
        if start < write.valid_to:
            sketch.lay(write._replace(valid_from=start))
        return None

    def _refuse(self, write: Write, problem: str, hint: str, code: str) -> None:
        self.refuse([fault_of(problem, hint, code, display_name(write, self.catalog.namespace))])


def _own_writes(draft: Revision) -> list[Write]:
    own = draft.history[0].element.ontology_iri
    return [write for write in draft.writes if write.element.ontology_iri == own]


def _includes(one: Write, other: Write) -> bool:
    covers = one.valid_from <= other.valid_from and other.valid_to <= one.valid_to
    return covers and one.content == other.content

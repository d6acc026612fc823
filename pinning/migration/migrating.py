"""`migrate`: writes a new version of each believed stretch that the model now reads differently.

An element *moves* if it gets another IRI: it is retracted, and a *successor* takes its place.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack

from pydantic import Field

from ...ontology.errors import ModelError, fault_of
from ..checks.model_changes import ModelChange
from ..feeds.folding import Folder
from ..feeds.format_2 import feeds_of
from ..feeds.keeping import inherited, kept, withdrawn
from ..gate.request import Request
from ..gate.results import PinResult
from ..ledger.commits import MIGRATE, Commit, ProvenanceStamp
from ..ledger.display import display_name
from ..ledger.entries import History, Revision, Write, time_text
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Mark, Marks, standing
from ..ledger.secrets import secret_marks, secrets_in
from ..ledger.timeline import Timeline, is_retracted, moved_to
from ..pinner import Pinner
from ..pins.element import ElementPlan, Span, within
from ..pins.patches import keep_confirmations
from ..pins.withdrawals import retraction
from ..ports.plans import Plans
from ..ports.successors import Successors
from .drafts import Drafting, Script
from .moves import MovedElements, in_batches, successor_of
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
    back: bool,
    strict: bool | None,
    dry_run: bool,
) -> MigrationResult:
    if pinner.ledger.head() is None:
        return MigrationResult()
    sources = (*provenance.sources, script.source) if script else provenance.sources
    # This activity tells later reads, such as `blame`, that these versions only carry values over.
    provenance = provenance.model_copy(update={"activity": MIGRATE, "sources": sources})
    with ExitStack() as scratch:
        migration = _Migration(pinner, script, scratch, new_successors, back)
        migration.strict = strict
        pinner.gate.write(migration, provenance, dry_run)
    return migration.result()


class _Migration(Request):
    batch_size = BATCH_ELEMENTS
    changes_model = True

    def __init__(
        self,
        pinner: Pinner,
        script: Script | None,
        scratch: ExitStack,
        new_successors: Callable[[], AbstractContextManager[Successors]],
        may_go_back: bool,
    ) -> None:
        super().__init__(pinner.ledger.catalog)
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._script = script
        self._scratch = scratch
        self._new_successors = new_successors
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
        self._moves = MovedElements(
            self._ledger, drafts, scratch.enter_context(self._new_successors())
        )
        drafting = Drafting(self._pinner, self._script, drafts, self._tally)
        drafting.run(self._histories(), self.refuse)
        self._element_count = drafting.element_count
        self.conclude()
        self._moves.follow()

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

    def needs_commit(self, provenance: ProvenanceStamp) -> bool:
        """An empty commit adopts the model, or closes a run that format 2 left open."""
        head, last = self._ledger.head(), self._last_migration
        is_other_model = head is not None and head.schema_version != self.catalog.schema_version
        return self._is_going_back or is_other_model or bool(last and not last.finishes_run)

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        for revision in revisions:
            if revision.writes and Timeline(revision.history).last_starting_before():
                self._updated_count += 1
            elif revision.writes:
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
        marks = self._ledger.marks_of(moved)
        for source, (draft, successor) in moved.items():
            held = found[key := identity_hash(successor)]
            taken = self._inherited(draft.history, marks.get(source, []), held)
            found[key] = held._replace(marks=[*held.marks, *taken])
            self._note_move(draft.history, held.writes[0])
        arrivals.put(list(found.values()))

    def _inherited(self, history: History, marks: Marks, successor: Revision) -> list[Mark]:
        """A successor takes over its predecessor's sources, confirmations and secrets."""
        key = history[0].identity_hash
        confirmed = ElementPlan(key, history, marks).confirmations
        taken = [mark._replace(identity_hash=successor.identity_hash) for mark in confirmed]
        taken += secret_marks(successor.identity_hash, secrets_in(marks))
        if not (feeds := feeds_of(standing(marks))):
            return taken
        self._feeds |= feeds
        return [
            *taken,
            *inherited(self._folder.sources(key, history, marks), successor, self._folder),
        ]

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
        histories, marks = self._ledger.histories(keys), self._ledger.marks_of(keys)
        drafts = self._drafts.get(keys)
        revisions: list[Revision] = []
        for key, arrival in zip(keys, arrivals, strict=True):
            plan = ElementPlan(key, histories.get(key, []), marks.get(key, []))
            if is_retracted(plan.history) and not moved_to(plan.history):
                hint = "Give the new record another id, or pin that element with --revive first."
                self._refuse(arrival.writes[0], "it was retracted.", hint, "retracted")
            self._rewrite(plan, _own_writes(drafts[key]) if key in drafts else [], arrival.writes)
            for mark in arrival.marks:
                plan.mark(mark)
            revisions.append(self._revision(plan))
        return revisions

    def _revise_in_place(self, drafts: Sequence[Revision]) -> list[Revision]:
        marks = self._ledger.marks_of([draft.identity_hash for draft in drafts])
        plans = [
            ElementPlan(d.identity_hash, d.history, marks.get(d.identity_hash, [])) for d in drafts
        ]
        for plan, draft in zip(plans, drafts, strict=True):
            if successor := successor_of(draft):
                for write in retraction(plan.history):
                    plan.force(write._replace(derived_from=(successor,)))
                for mark in withdrawn(plan.marks):
                    plan.mark(mark)
            else:
                self._rewrite(plan, _own_writes(draft), [])
        return list(map(self._revision, plans))

    def _revision(self, plan: ElementPlan) -> Revision:
        """A feed that goes on saying the old values must not bring them back."""
        return kept(plan.revision(), plan.marks, self._folder, "wherever-unchanged")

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

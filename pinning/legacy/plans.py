"""`repair audit`, `plan` and `apply`. A plan is applied only while the store still matches it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple, get_args

from ...ontology.errors import ConflictError, InputError, NotFoundError
from ...ontology.vocabulary import PIN
from ..ledger.batching import batches
from ..ledger.commits import ProvenanceStamp
from ..ledger.entries import History, Revision
from ..ledger.identity import identity_hash
from ..ledger.limits import MAX_COMMIT_BYTES
from ..ledger.timeline import is_retracted
from ..live_graph.catching_up import catch_up
from ..pinner import Pinner
from ..read.ledger import Ledger
from .groups import GroupRepair, Splitter, all_groups, drafted, groups_of
from .legacy import GROUPS_AT_ONCE
from .reports import (
    PLAN_FORMAT,
    Audit,
    Listing,
    PlanHeader,
    PlannedGroup,
    RepairResult,
    Unresolved,
    Verdict,
)
from .rule import RULE

_PLAN_AGAIN = "Run `ontopin repair plan` again, and review the new plan."
_REASONS_PER_GROUP = 10


class PlanLine(NamedTuple):
    place: str
    group: PlannedGroup


class RepairTally:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counts: Counter[str] = Counter()
        self._unresolved: list[Unresolved] = []

    def add_group(self, step: GroupRepair) -> None:
        self._counts["groups"] += 1
        if reasons := step.line.unresolved[:_REASONS_PER_GROUP]:
            self._counts["unresolved"] += 1
            if len(self._unresolved) < self._limit:
                self._unresolved.append(Unresolved(reference=step.group.reference, reasons=reasons))

    def add_writes(self, step: GroupRepair) -> None:
        self._counts.update(text.action for text in step.line.successors)
        self._counts["withdrawals"] += sum(
            revision.writes[-1].operation != "assert" for revision in step.revisions
        )

    def result(self, plan: str, commit: int | None = None) -> RepairResult:
        counts = self._counts
        return RepairResult(
            plan=plan,
            groups=counts["groups"],
            created=counts["create"],
            linked=counts["link"],
            withdrawn=counts["withdrawals"],
            unresolved_count=counts["unresolved"],
            unresolved=tuple(self._unresolved),
            commit=commit,
        )


def audit(ledger: Ledger, limit: int) -> Audit:
    counts: Counter[str] = Counter()
    listed: dict[str, list[str]] = {verdict: [] for verdict in get_args(Verdict)}
    for groups in all_groups(ledger):
        for group in groups:
            counts.update({group.verdict: 1, "records": len(group.records)})
            if counts[group.verdict] <= limit:
                listed[group.verdict].append(group.reference)
    classes = {
        verdict: Listing(count=counts[verdict], references=tuple(sorted(references)))
        for verdict, references in listed.items()
    }
    return Audit(rule=RULE, records=counts["records"], **classes)


def plan_header(ledger: Ledger) -> PlanHeader:
    head = ledger.head()
    if head is None:
        raise NotFoundError("the store is empty.", hint="Run `ontopin repair adopt` first.")
    return PlanHeader(
        format=PLAN_FORMAT,
        rule=RULE,
        store=ledger.commit(1).commit_hash,
        schema_version=ledger.catalog.schema_version,
        commit=head.commit,
        commit_hash=head.commit_hash,
    )


def planned_groups(
    pinner: Pinner, header: PlanHeader, tally: RepairTally
) -> Iterator[PlannedGroup]:
    for groups in all_groups(pinner.ledger):
        for step in Splitter(pinner, groups, header.iri).steps():
            tally.add_group(step)
            tally.add_writes(step)
            yield step.line


class Application:
    """Applies a plan. Each group in the file is planned again, and must match its line."""

    def __init__(self, pinner: Pinner, header: PlanHeader, file: str) -> None:
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._header = header
        self._iri = header.iri
        self._file = file
        self._in_flight: list[GroupRepair] = []
        self._has_more = False

    def run(
        self, lines: Callable[[], Iterable[PlanLine]], provenance: ProvenanceStamp, limit: int
    ) -> RepairResult:
        """`lines` is read twice: nothing is written until all of them have been checked."""
        tally = RepairTally(limit)
        following: list[PlanLine] = []
        with self._pinner.one_run(provenance, lambda: self._has_more or bool(following)) as pinner:
            self._pinner, self._ledger, run = pinner, pinner.ledger, pinner.gate.open_run
            self._check_header()
            due = batches(lines() if self._has_work(lines(), tally) else (), GROUPS_AT_ONCE)
            for batch, following in pairwise(chain(due, [list[PlanLine]()])):  # noqa: B007
                self._has_more = True
                while self._has_more:
                    pinner.gate.commit(partial(self._next_commit, batch), provenance)
                    for step in self._in_flight:
                        tally.add_writes(step)
            if run.last_commit is None:
                catch_up(run.ledger, run.graph)
        return tally.result(self._iri, run.last_commit and run.last_commit.commit)

    def _check_header(self) -> None:
        header, ledger = self._header, self._ledger
        if not ledger.has(1, header.store):
            problem = "it was made for another store"
        elif not ledger.has(header.commit, header.commit_hash):
            problem = f"it was made at a commit {header.commit} that this store does not have"
        elif header.schema_version != self._ledger.catalog.schema_version:
            problem = "the model has changed since it was made"
        else:
            return
        raise ConflictError(f"{self._file}: this plan is stale: {problem}.", hint=_PLAN_AGAIN)

    def _has_work(self, lines: Iterable[PlanLine], tally: RepairTally) -> bool:
        """Check the whole plan. One that is fully applied has no work, and is never stale."""
        is_begun = bool(self._own_history())
        has_work = False
        stale: ConflictError | None = None
        for batch in batches(lines, GROUPS_AT_ONCE):
            for line, step in self._steps(batch):
                if step:
                    tally.add_group(step)
                if step is None or self._iri not in step.repairs:
                    has_work |= any(text.action != "leave" for text in line.group.successors)
                    try:
                        _check(line, step)
                    except ConflictError as error:
                        stale = stale or error
                if stale and (has_work or not is_begun):
                    raise stale
        return has_work

    def _next_commit(self, batch: Sequence[PlanLine], _now: int) -> list[Revision]:
        own_history = self._own_history()
        steps = {
            line.group.hash: _check(line, step)
            for line, step in self._steps(batch)
            if step is None or self._iri not in step.repairs
        }
        pending = [step for step in steps.values() if step.revisions]
        commits = batches(
            pending, None, MAX_COMMIT_BYTES, lambda s: sum(r.size for r in s.revisions)
        )
        self._in_flight = next(commits, list[GroupRepair]())
        self._has_more = len(self._in_flight) < len(pending)
        revisions = [revision for step in self._in_flight for revision in step.revisions]
        if revisions and not own_history:
            record = {"@id": self._iri, "type": PIN.LegacyRepair}
            revisions.append(Revision([], [drafted(self._pinner, record)]))
        return revisions

    def _steps(self, batch: Sequence[PlanLine]) -> Iterator[tuple[PlanLine, GroupRepair | None]]:
        groups = groups_of(self._ledger, {line.group.hash for line in batch})
        steps = {s.group.hash: s for s in Splitter(self._pinner, groups, self._iri).steps()}
        return ((line, steps.get(line.group.hash)) for line in batch)

    def _own_history(self) -> History:
        key = identity_hash(self._iri)
        history = self._ledger.history(key)
        if is_retracted(history):
            raise ConflictError(
                f"{self._file}: this plan was undone in commit {history[-1].commit}.",
                hint=_PLAN_AGAIN,
            )
        return history


def _check(line: PlanLine, step: GroupRepair | None) -> GroupRepair:
    then, now = line.group.read, step.line.read if step else {}
    if step is None or then != now:
        changed = min((iri for iri, _ in then.items() ^ now.items()), default=line.group.hash)
        raise ConflictError(
            f"{line.place}: this plan is stale: {changed} has changed since.", hint=_PLAN_AGAIN
        )
    if step.line != line.group:
        raise InputError(
            f"{line.place}: this line is not what the ledger gives. Whole lines may be deleted "
            "from a plan, but none changed.",
            hint=_PLAN_AGAIN,
        )
    return step

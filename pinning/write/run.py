"""A run: stage every record, check them all, and only then commit, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from pydantic import Field

from ...ontology.errors import ConflictError, Fault, InputError, RefusedError
from ..checks.checking import Checker, Verdict
from ..intake.drafting import Drafter
from ..intake.staging import Stager, rejection
from ..model.commits import Commit, Frozen, ProvenanceStamp
from ..model.entries import History
from ..model.limits import MAX_COMMIT_BYTES, MAX_LISTED_FAULTS, MAX_LISTED_WARNINGS
from ..model.records import Candidate, Incoming, Record, Rejection
from ..ports.backend import Change
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .committing import Revision, Writer
from .derivation import at_versions
from .planning import PlanError, plan


class PinResult(Frozen):
    """Counts of elements, and of rejected records. `commit` is the last one, if any was needed."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: int = 0
    commit: int | None = None
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)
    """The first thousand of SHACL's Warning and Info results, and of ontopin's own doubts."""


class Progress(NamedTuple):
    """`done` and `total` count records; the total is not known while they are being read."""

    phase: Literal["reading", "checking", "committing"]
    done: int
    total: int | None
    result: PinResult
    """What has been committed so far."""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    revive: bool = False
    dry_run: bool = False
    batch_size: int | None = 1_000
    zone: tzinfo | None = None
    on_reject: Callable[[Rejection], object] | None = None
    on_progress: Callable[[Progress], object] | None = None


class _Flight(NamedTuple):
    """A batch whose commit is on its way to the backend."""

    verdict: Verdict
    change: Change
    landed: Future[bool]


class Run:
    def __init__(
        self, ledger: Ledger, writer: Writer, drafter: Drafter, stage: Stage, settings: RunSettings
    ) -> None:
        self._ledger = ledger
        self._writer = writer
        self._drafter = drafter
        self._stage = stage
        self._settings = settings
        self._counts = {"created": 0, "updated": 0, "unchanged": 0, "rejected": 0}
        self._last_commit: int | None = None
        self._warnings: dict[Fault, None] = {}
        self._total = 0
        self._batches = 0
        self._batches_done = 0
        self._flight: _Flight | None = None

    def pin(
        self, records: Iterable[Record | Incoming], stamp: Callable[[], ProvenanceStamp]
    ) -> PinResult:
        """`stamp` is called once the records are read, when a stream's hash is known."""
        settings = self._settings
        self._writer.head()
        keep_records = settings.on_reject is not None
        stager = Stager(
            self._ledger, self._stage, self._drafter, settings.zone, self._warn, keep_records
        )
        for self._total in stager.stage(records):
            self._report("reading", None)
        provenance = stamp()
        head = self._writer.head()
        self._check_all(self._writer.time_after(head))
        self._hand_back_rejections()
        if settings.dry_run:
            for number in range(self._batches):
                self._tally(Verdict(*self._stage.kept(number), []), None)
        else:
            self._commit_all(head, provenance)
        return self._result()

    def _check_all(self, now: int) -> None:
        settings, stage = self._settings, self._stage
        self._batches = stage.arrange(settings.batch_size)
        if settings.batch_size is None and self._batches > 1:
            limit = MAX_COMMIT_BYTES // 2**20
            raise InputError(
                f"these records are past the {limit} MiB of one commit.", hint="Pin fewer at once."
            )
        checker = self._checker(now)
        is_settled = False
        while not is_settled:
            is_settled = True
            for number, (batch, histories) in enumerate(self._batches_with_histories()):
                verdict = checker.check(batch, histories)
                stage.keep(number, verdict.changing, verdict.unchanged)
                is_settled &= not self._turn_away(verdict, checker)
                self._report("checking", number)
            # Without the rejected records, those that depend on them are no longer sound.
            while suspects := stage.take_suspects():
                self._turn_away(checker.check(stage.candidates(suspects)), checker)

    def _batches_with_histories(
        self,
    ) -> Iterator[tuple[dict[str, list[Candidate]], dict[str, History]]]:
        """The backend looks up each batch while the one before it is being checked."""
        with ThreadPoolExecutor(1, "ontopin-lookup") as ahead:
            batches = map(self._stage.batch, range(self._batches))
            asked = ((b, ahead.submit(self._ledger.backend.histories, b)) for b in batches)
            for current, _ in pairwise(chain(asked, [None])):
                if current:
                    yield current[0], current[1].result()

    def _checker(self, now: int) -> Checker:
        return Checker(
            self._ledger,
            self._stage,
            self._drafter,
            now,
            self._warn,
            revive=self._settings.revive,
            pins_the_rest=self._settings.on_reject is not None,
        )

    def _turn_away(self, verdict: Verdict, checker: Checker) -> bool:
        """Returns whether the run goes on with fewer records."""
        for candidate, faults in verdict.faulty:
            self._stage.reject(candidate.position, rejection(candidate.incoming, faults))
        if not verdict.faulty or self._settings.on_reject is None:
            return False
        for candidate, _ in verdict.faulty:
            self._stage.remove(candidate)
        checker.forget()
        return True

    def _hand_back_rejections(self) -> None:
        listed: list[Fault] = []
        count = 0
        for rejected in self._stage.take_rejections():
            self._counts["rejected"] += 1
            if self._settings.on_reject:
                self._settings.on_reject(rejected)
            else:
                count += len(rejected.faults)
                listed += rejected.faults[: MAX_LISTED_FAULTS - len(listed)]
        if count:
            self._report("checking", self._batches - 1)
            raise RefusedError(listed, count)

    def _commit_all(self, head: Commit | None, provenance: ProvenanceStamp) -> None:
        with ThreadPoolExecutor(1, "ontopin-commit") as courier:
            try:
                self._commit_as_checked(head, provenance, courier)
            except (ConflictError, PlanError):
                pass  # The store or the time has moved on since the check.
            finally:
                # Even after Ctrl-C, the caller must learn whether the last commit landed.
                with suppress(ConflictError):
                    self._settle()
        for number in range(self._batches_done, self._batches):
            self._commit_afresh(number, provenance)

    def _commit_as_checked(
        self, head: Commit | None, provenance: ProvenanceStamp, courier: ThreadPoolExecutor
    ) -> None:
        """Prepare each commit while the one before is being stored, while we write alone."""
        for number in range(self._batches):
            verdict = Verdict(*self._stage.kept(number), [])
            batch = self._stage.batch(number) if verdict.changing else {}
            if any(candidate.claim.derived_from for group in batch.values() for candidate in group):
                self._settle()  # A derivation names a version, which may be in the commit before.
            now = self._writer.time_after(head)
            revisions = self._revisions(batch, verdict.changing, now)
            change = self._writer.prepare(head, now, provenance, revisions)
            land = change and self._writer.lander(change, self._flight and self._flight.change)
            self._settle()
            if change and land:
                self._flight = _Flight(verdict, change, courier.submit(self._in_turn, head, land))
                head = change.commit
            else:
                self._tally(verdict, None)

    def _in_turn(self, head: Commit | None, land: Callable[[], bool]) -> bool:
        with self._ledger.backend.turn():
            return self._ledger.backend.head() == head and land()

    def _settle(self) -> None:
        """Wait for the commit that is on its way, if one is."""
        if flight := self._flight:
            wait([flight.landed])
            self._flight = None
            if not flight.landed.result():
                raise ConflictError("another writer got in first")
            self._tally(flight.verdict, flight.change.commit)

    def _commit_afresh(self, number: int, provenance: ProvenanceStamp) -> None:
        """Check the batch again inside its turn to write, since the store has changed."""
        verdicts: list[Verdict] = []

        def replan(now: int) -> list[Revision]:
            checker = self._checker(now)
            while (verdict := checker.check(batch := self._stage.batch(number))).faulty:
                self._turn_away(verdict, checker)
                self._hand_back_rejections()
            verdicts.append(verdict)
            return self._revisions(batch, verdict.changing, now)

        commit = self._writer.write(replan, provenance)
        self._tally(verdicts[-1], commit)

    def _revisions(
        self, batch: Mapping[str, Sequence[Candidate]], histories: Mapping[str, History], now: int
    ) -> list[Revision]:
        revisions: dict[str, Revision] = {}
        for key, history in histories.items():
            steps = plan(
                history, [candidate.claim for candidate in batch[key]], now, self._settings.revive
            )
            revisions[key] = Revision(history, [step.write for step in steps])
        return at_versions(revisions, self._ledger, now)

    def _tally(self, verdict: Verdict, commit: Commit | None) -> None:
        updated = sum(map(bool, verdict.changing.values()))
        self._counts["created"] += len(verdict.changing) - updated
        self._counts["updated"] += updated
        self._counts["unchanged"] += verdict.unchanged
        self._last_commit = commit.commit if commit else self._last_commit
        self._batches_done += 1
        self._report("committing", self._batches_done - 1)

    def _warn(self, warning: Fault) -> None:
        if len(self._warnings) < MAX_LISTED_WARNINGS:
            self._warnings[warning] = None

    def _report(
        self, phase: Literal["reading", "checking", "committing"], batch: int | None
    ) -> None:
        if on_progress := self._settings.on_progress:
            if batch is None:
                on_progress(Progress(phase, self._total, None, self._result()))
            else:
                done = self._total * (batch + 1) // max(self._batches, 1)
                on_progress(Progress(phase, done, self._total, self._result()))

    def _result(self) -> PinResult:
        return PinResult.model_construct(
            None, **self._counts, commit=self._last_commit, warnings=tuple(self._warnings)
        )

"""A run: any number of records, as one request to the gate."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from ...ontology.errors import BadValueError, InputError, place
from ..checks.objections import Objection
from ..intake.drafting import Drafter
from ..intake.staging import Stager
from ..model.commits import Commit
from ..model.display import display_name
from ..model.entries import History, Revision
from ..model.limits import MAX_COMMIT_BYTES
from ..model.records import Claim, Record, Sighting
from ..ports.stage import Stage
from ..read.ledger import Ledger
from .planning import PlanError, plan
from .request import Request
from .results import Phase, PinResult, Progress
from .settings import RunSettings

_Batch: TypeAlias = dict[str, list[Claim]]

_PLACES_LISTED = 5


class Run(Request):
    """Every fault is noted on the stage, against its record. With `on_reject` those records are
    then withdrawn, and without it they refuse the run."""

    names_versions = True

    def __init__(self, ledger: Ledger, stage: Stage, settings: RunSettings) -> None:
        super().__init__(ledger.catalog)
        self.batch_size = settings.batch_size
        self.is_atomic = settings.batch_size is None
        self.is_strict = settings.strict
        self._ledger = ledger
        self._stage = stage
        self._settings = settings
        self._goes_on_without_rejects = settings.on_reject is not None
        self._counts: Counter[str] = Counter()
        self._record_count = 0
        self._element_count = 0
        self._elements_checked = 0

    def read(self, records: Iterable[Record], drafter: Drafter) -> None:
        stager = Stager(
            self._ledger,
            self._stage,
            drafter,
            self._settings.zone,
            self.warn,
            keep_records=self._goes_on_without_rejects,
        )
        for self._record_count in stager.stage(records):
            self._report("reading", None)
        self._element_count = self._stage.element_count()

    def plan(self, now: int) -> Iterator[list[Revision]]:
        size = 0
        for batch, histories in self._with_histories(self._stage.in_order()):
            revisions = self._revisions(batch, histories, now)
            if (
                self.is_atomic
                and (size := size + sum(r.size for r in revisions)) > MAX_COMMIT_BYTES
            ):
                raise InputError(
                    f"these records are past the {MAX_COMMIT_BYTES // 2**20} MiB of one commit.",
                    hint="Pin fewer at once.",
                    code="too-large",
                )
            self._count_checked(sum(not revision.writes for revision in revisions))
            yield revisions

    def replan(self, identity_hashes: Collection[str], now: int) -> list[Revision] | None:
        batch = self._stage.claims(identity_hashes)
        dropped = [Revision([], [], key) for key in identity_hashes if key not in batch]
        return [*dropped, *self._revisions(batch, self._ledger.histories(batch), now)]

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]:
        return self._stage.sightings(identity_hashes)

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        claims = self._stage.claims_at({o.write.position for o in objections if o.write.position})
        for objection in objections:
            claim = claims.get(objection.write.position or 0)
            if claim is None:
                super().checked((), [objection])
                continue
            fault = claim.incoming.fault(objection.as_error(), objection.field)
            if objection.blocks:
                self._stage.reject(claim.position, claim.incoming.as_given, [fault])
            else:
                self.warn(fault)
        self._count_checked(len(revisions))

    def withdraw_faulty(self) -> set[str]:
        claims = self._stage.remove_rejected() if self._goes_on_without_rejects else []
        affected = {claim.identity_hash for claim in claims}
        self._sight(claims)
        gone = affected - self._stage.claims(affected).keys()
        self._element_count -= len(gone)
        return affected | self._stage.dependents(gone)

    def conclude(self) -> None:
        for rejection in self._stage.take_rejections():
            self._counts["rejected"] += 1
            if self._settings.on_reject:
                self._settings.on_reject(rejection)
            else:
                self.refuse(rejection.faults)
        if self._counts["rejected"] and not self._counts["committed"]:
            self._report("checking", self._element_count)
        super().conclude()

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        self._counts.update("updated" if r.history else "created" for r in revisions)
        self._counts["committed"] += len(revisions)
        self._counts["unchanged"] = self._element_count - self._counts["committed"] - left
        self._report("committing", self._element_count - left)

    def finish(self) -> PinResult:
        unchanged = self._element_count - self._counts["committed"]
        if self._counts["unchanged"] != unchanged:
            self._counts["unchanged"] = unchanged
            self._report("committing", self._element_count)
        return self._result()

    def _with_histories(
        self, batches: Iterator[_Batch]
    ) -> Iterator[tuple[_Batch, dict[str, History]]]:
        """The backend looks up each batch while the one before it is being planned."""
        with ThreadPoolExecutor(1, "ontopin-lookup") as ahead:
            asked = ((batch, ahead.submit(self._ledger.histories, batch)) for batch in batches)
            current = next(asked, None)
            while current:
                (batch, histories), current = current, next(asked, None)
                yield batch, histories.result()

    def _revisions(
        self, batch: _Batch, histories: Mapping[str, History], now: int
    ) -> list[Revision]:
        return [self._revision(key, batch[key], histories.get(key, []), now) for key in batch]

    def _revision(self, key: str, claims: list[Claim], history: History, now: int) -> Revision:
        """Claims that cannot be planned are rejected, and the element is planned without them."""
        while claims:
            try:
                return Revision(history, plan(history, claims, now, self._settings.revive), key)
            except PlanError as error:
                self._reject(error)
                blamed = {claim.position for claim in error.claims}
                claims = [claim for claim in claims if claim.position not in blamed]
        return Revision(history, [], key)

    def _reject(self, error: PlanError) -> None:
        claims = error.claims
        name = display_name(claims[0], self.catalog.namespace)
        hint = self._settings.hints.get(error.code, error.hint)
        if len(claims) > 1:
            places = [place(c.incoming.file, c.incoming.line) for c in claims[:_PLACES_LISTED]]
            more = ", ..." if len(claims) > _PLACES_LISTED else ""
            hint = f"{hint} See {', '.join(places)}{more}."
        located = BadValueError(f"{name}: {error.problem}", hint=hint, code=error.code)
        for claim in claims:
            fault = claim.incoming.fault(located)
            self._stage.reject(claim.position, claim.incoming.as_given, [fault])
        self._sight(claims)

    def _sight(self, claims: Sequence[Claim]) -> None:
        is_left_out = self._goes_on_without_rejects
        self._stage.sight([Sighting(c.element, c.content.types, is_left_out) for c in claims])

    def _count_checked(self, count: int) -> None:
        if count and self._elements_checked < self._element_count:
            self._elements_checked = min(self._elements_checked + count, self._element_count)
            self._report("checking", self._elements_checked)

    def _report(self, phase: Phase, elements_done: int | None) -> None:
        """Progress is told in records, and is known in elements only once they are all read."""
        if on_progress := self._settings.on_progress:
            records = self._record_count
            if elements_done is None:
                on_progress(Progress(phase, records, None, self._result()))
            else:
                done = records * elements_done // max(self._element_count, 1)
                on_progress(Progress(phase, done, records, self._result()))

    def _result(self) -> PinResult:
        return PinResult.model_construct(
            created=self._counts["created"],
            updated=self._counts["updated"],
            unchanged=self._counts["unchanged"],
            rejected=self._counts["rejected"],
            commit=self.last_commit and self.last_commit.commit,
            warnings=self.warnings,
        )

"""A run: any number of records, as one request to the gate."""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from ...ontology.errors import BadValueError, Fault, place
from ..checks.objections import Objection
from ..gate.request import Request
from ..gate.results import Phase, PinResult, Progress
from ..intake.drafting import Drafter
from ..intake.staging import Stager
from ..ledger.batching import batches
from ..ledger.citations import Citation, citations_text
from ..ledger.commits import Commit, ProvenanceStamp, Source
from ..ledger.contents import is_read_otherwise
from ..ledger.entries import FUTURE, PAST, Entry, Fingerprint, History, Revision, Write
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Marks
from ..ledger.records import Claim, Record, Sighting
from ..ledger.timeline import is_unpinned
from ..ports.stage import Stage
from ..read.ledger import Ledger
from ..read.migrations import before_migrations
from ..read.references import References
from .cascade import Cascade
from .element import Catalogs, ElementPlan, PlanError, Remark
from .remarks import Remarks, claimed_name
from .settings import RunSettings
from .whole_records import bound, first_write, is_repeat

Batch: TypeAlias = dict[str, list[Claim]]
"""The claims of some elements, by identity hash."""
Consequences: TypeAlias = Callable[[Ledger, History, Sequence[Write]], list[Revision]]
"""What else must be written when an element is ended or retracted."""

_PLACES_LISTED = 5
_LOOKUPS_AHEAD = 2
"""With one, the database would stand idle while its answer is read."""


class Stored(NamedTuple):
    """What the ledger has of a batch's elements."""

    histories: dict[str, History]
    marks: dict[str, Marks]
    unchanged: Container[str] = ()
    """The elements whose records are known to change nothing. Their histories are not read."""


class Run(Request):
    """Every fault is noted on the stage, against its record. With `on_reject` those records are
    then withdrawn, and without it they refuse the run."""

    names_versions = True

    def __init__(
        self, ledger: Ledger, stage: Stage, settings: RunSettings, consequences: Consequences
    ) -> None:
        super().__init__(ledger.catalog)
        self.batch_size = settings.batch_size
        self.strict = settings.strict
        has_option = settings.offers_cascade or settings.feed is not None
        self.offers_cascade = has_option and not settings.cascade
        self.defers_graph = settings.defer_graph
        self._ledger = ledger
        self._catalogs = Catalogs(ledger.catalog, ledger.catalog_of)
        self._stage = stage
        self._settings = settings
        self._consequences = consequences
        self._remarks = Remarks(ledger, stage)
        self._goes_on_without_rejects = settings.on_reject is not None
        self._counts: Counter[str] = Counter()
        self._record_count = 0
        self._nameless_count = 0
        """Of the rejected records whose element could not be told."""
        self._element_count = 0
        self._elements_checked = 0
        self._cascade: Cascade | None = None
        self._sources: tuple[Source, ...] = ()
        self._source_number = cache(self._find_source)

    def read(self, records: Iterable[Record], drafter: Drafter) -> None:
        stager = self._stager = Stager(
            self._ledger,
            self._stage,
            drafter,
            self._settings.zone,
            self.warn,
            keep_records=self._goes_on_without_rejects,
            is_patch=self._settings.patch,
            is_end_inclusive=self._settings.inclusive_end,
            as_of=self._settings.feed and self._settings.feed.as_of,
            references=self._references(),
        )
        for self._record_count in stager.read(records):
            self._report("reading", None)

    def prepare(self) -> None:
        stager = self._stager
        stager.resolve()
        self._element_count = self._stage.element_count()
        self._nameless_count = stager.nameless_count
        self._counts["skipped"] = stager.skipped_count

    def cite(self, provenance: ProvenanceStamp) -> None:
        """Tell it the sources of its commits, which are known once the records are read."""
        self._sources = provenance.sources

    def plan(self, now: int) -> Iterator[list[Revision]]:
        if self._settings.cascade:
            self._cascade = Cascade(self._ledger)
        for batch, stored in self._looked_up(self._batches()):
            revisions = self._revisions(batch, stored, now)
            self._count_checked(sum(revision.is_empty for revision in revisions))
            yield revisions
        self._all_planned()
        for keys in batches(self._cascade.follow() if self._cascade else (), BATCH_ELEMENTS):
            yield self._planned_again(keys, now)

    def replan(self, identity_hashes: Collection[str], now: int) -> list[Revision] | None:
        """Without a withdrawn record, a cascade may reach other elements, so it starts again."""
        return None if self._cascade else self._planned_again(identity_hashes, now)

    def sightings(self, identity_hashes: Collection[str]) -> dict[str, Sighting]:
        """A record that was sighted only while it waited is not at fault."""
        sighted = self._stage.sightings(identity_hashes)
        unread = set(self._stage.without_claims(sighted)) if sighted else set[str]()
        return {key: seen for key, seen in sighted.items() if seen.is_left_out or key in unread}

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        claims = self._stage.claims_at({o.write.position for o in objections if o.write.position})
        for objection in objections:
            claim = claims.get(objection.write.position or 0)
            if claim is None or not claim.incoming.has_place:
                super().checked((), [objection])
                continue
            error = objection._replace(hint=self.advice(objection)).as_error()
            fault = claim.incoming.fault(error, objection.field)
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
        return affected | self._stage.dependents(gone) | self._also_affected_by(claims)

    def conclude(self) -> None:
        for rejection in self._stage.take_rejections():
            self._counts["rejected"] += 1
            if self._settings.on_reject:
                self._settings.on_reject(rejection)
            else:
                self.refuse(rejection.faults)
        if self._counts["rejected"]:
            self._report("checking", self._element_count)
        super().conclude()

    def committed(self, revisions: Sequence[Revision], commit: Commit | None, left: int) -> None:
        super().committed(revisions, commit, left)
        self._counts.update(self._outcome(revision) for revision in revisions if revision.writes)
        self._counts["unchanged"] = max(self._unchanged_count() - left, 0)
        self._report("committing", max(self._element_count - left, 0))

    def catching_up(self, done: int, total: int) -> None:
        if on_progress := self._settings.on_progress:
            on_progress(Progress("catching up", done, total, self._result()))

    def finish(self) -> PinResult:
        if self._counts["unchanged"] != self._unchanged_count():
            self._counts["unchanged"] = self._unchanged_count()
            self._report("committing", self._element_count)
        warnings = *self._remarks.warnings(), *self.warnings
        listed = sorted(self._cascade.dependents.items()) if self._cascade else []
        dependents = tuple(dependent for _, dependent in listed)
        return self._result().model_copy(update={"warnings": warnings, "dependents": dependents})

    def _references(self) -> References:
        return self._ledger.references

    def _batches(self) -> Iterator[Batch]:
        return self._stage.in_order()

    def _all_planned(self) -> None:
        """Every element has been planned once. A subclass may refuse the run here."""

    def _planned_again(self, identity_hashes: Collection[str], now: int) -> list[Revision]:
        self._remarks.forget(identity_hashes)
        batch = {key: list[Claim]() for key in identity_hashes} | self._stage.claims(
            identity_hashes
        )
        return self._revisions(batch, self._read(batch), now)

    def _also_affected_by(self, withdrawn: Sequence[Claim]) -> set[str]:
        return set()

    def _outcome(self, revision: Revision) -> str:
        """The count that a changed element goes under."""
        if all(write.position is None for write in revision.writes):
            self._counts["without a record"] += 1
        return "created" if is_unpinned(revision.history) else "updated"

    def _unchanged_count(self) -> int:
        counts = self._counts
        changed = counts["created"] + counts["updated"] + counts["ended"]
        return self._element_count - changed + counts["without a record"]

    def _looked_up(self, due: Iterator[Batch]) -> Iterator[tuple[Batch, Stored]]:
        """The backend looks up the next batches while one is being planned."""
        with ThreadPoolExecutor(_LOOKUPS_AHEAD, "ontopin-lookup") as ahead:
            asked = (
                (batch, ahead.submit(self._look_up, batch, self._known_unchanged(batch)))
                for batch in due
            )
            waiting = deque(islice(asked, _LOOKUPS_AHEAD))
            while waiting:
                batch, stored = waiting.popleft()
                waiting.extend(islice(asked, 1))
                yield batch, stored.result()

    def _known_unchanged(self, batch: Batch) -> Container[str]:
        """The elements that need no look-up in the ledger at all."""
        return ()

    def _look_up(self, batch: Batch, unchanged: Container[str]) -> Stored:
        last_entries = self._ledger.fingerprints(batch)
        unchanged = {
            key
            for key, claim, last in self._likely_repeats(batch, last_entries)
            if is_repeat(last, claim)
        }
        # Patch feeds may have spoken of an element that has no entry yet.
        marks = self._ledger.marks_of(batch.keys() - unchanged)
        return Stored(self._ledger.histories(last_entries.keys() - unchanged), marks, unchanged)

    def _read(self, batch: Batch, unchanged: Container[str] = ()) -> Stored:
        keys = [key for key in batch if key not in unchanged]
        return Stored(self._ledger.histories(keys), self._ledger.marks_of(keys), unchanged)

    def _likely_repeats(
        self, batch: Batch, last_entries: dict[str, Fingerprint]
    ) -> Iterator[tuple[str, Claim, Fingerprint]]:
        """Stored elements with one record, which today's model reads as theirs would have."""
        for key, last in last_entries.items():
            if len(batch[key]) == 1 and (claim := batch[key][0]).operation == "assert":
                written_under = self._ledger.catalog_of(last)
                if not is_read_otherwise(claim.content, written_under, self._ledger.catalog):
                    yield key, claim, last

    def _revisions(self, batch: Batch, stored: Stored, now: int) -> list[Revision]:
        revisions: list[Revision] = []
        remarks: list[Remark] = []
        for key, claims in batch.items():
            history, marks = stored.histories.get(key, []), stored.marks.get(key, [])
            if key in stored.unchanged:
                revisions.append(Revision([], [], key))
                continue
            if not (history or marks) and (first := self._first_revision(key, claims)):
                revisions.append(first)
                continue
            plan = self._planned(key, claims, history, marks, now)
            if self._cascade and not self._cascade.gone:
                self._cascade.note(plan, claims)
            revisions.append(plan.revision())
            remarks += plan.remarks
            if any(claim.operation != "assert" for claim in claims):
                revisions += self._consequences(self._ledger, history, plan.writes)
        self._remarks.note(remarks, batch, revisions)
        return revisions

    def _first_revision(self, key: str, claims: list[Claim]) -> Revision | None:
        """Nearly all of a first load needs no timeline."""
        if len(claims) != 1 or claims[0].operation != "assert":
            return None
        cited = citations_text(filter(any, [self._citation(claims[0])]))
        return Revision([], [first_write(claims[0])._replace(citations=cited)], key)

    def _citation(self, claim: Claim) -> Citation:
        file, line = claim.incoming.file, claim.incoming.line
        return Citation(None if file is None else self._source_number(file), line)

    def _find_source(self, file: str) -> int | None:
        source = self._settings.source_of(file)
        return self._sources.index(source) if source in self._sources else None

    def _cite(self, plan: ElementPlan, claims: Sequence[Claim]) -> None:
        """Give each planned entry the rows that it came from."""
        by_position = {claim.position: claim for claim in claims}
        patches = sorted((c for c in claims if c.patched), key=lambda c: -bound(c.valid_from, PAST))
        for index, write in enumerate(plan.writes):
            if (claim := by_position.get(write.position or 0)) and claim.incoming.has_place:
                cited = [self._citation(claim)._replace(names=claim.patched)]
                if claim.patched is not None:
                    cited += self._other_patches(write, claim, patches)
                plan.writes[index] = write._replace(citations=citations_text(cited))

    def _other_patches(
        self, write: Write, last: Claim, latest_first: Sequence[Claim]
    ) -> Iterator[Citation]:
        """Several patches of one run may each give some of an entry's values."""
        given = set(last.patched or ())
        for claim in latest_first:
            is_in_force = (
                bound(claim.valid_from, PAST) <= write.valid_from < bound(claim.valid_to, FUTURE)
            )
            if is_in_force and (names := sorted(set(claim.patched or ()) - given)):
                given.update(names)
                yield self._citation(claim)._replace(names=tuple(names))

    def _planned(
        self, key: str, claims: list[Claim], history: History, marks: Marks, now: int
    ) -> ElementPlan:
        """Claims that cannot be planned are rejected, and the element is planned without them."""
        has_rejected = False

        def derivation_of(entry: Entry) -> tuple[str, ...]:
            return before_migrations(self._ledger, entry, history).derived_from

        while True:
            plan = ElementPlan(key, history, marks, self._catalogs.outdated(history), derivation_of)
            try:
                self._plan_element(plan, claims, now, has_rejected)
                return plan
            except PlanError as error:
                self._reject(error)
                blamed = {claim.position for claim in error.claims}
                claims = [claim for claim in claims if claim.position not in blamed]
                has_rejected = True

    @abstractmethod
    def _plan_element(
        self, plan: ElementPlan, claims: list[Claim], now: int, has_rejected: bool
    ) -> None:
        """Raises a `PlanError` for the claims that cannot be applied."""

    def _fault_at(self, claim: Claim, problem: str, hint: str | None, code: str) -> Fault:
        name = claimed_name(claim, self._ledger)
        return claim.incoming.fault(BadValueError(f"{name}: {problem}", hint=hint, code=code))

    def _reject(self, error: PlanError) -> None:
        claims = error.claims
        name = claimed_name(claims[0], self._ledger)
        hint = self._settings.hints.get(error.code, error.hint)
        if len(claims) > 1:
            places = [place(c.incoming.file, c.incoming.line) for c in claims[:_PLACES_LISTED]]
            more = ", ..." if len(claims) > _PLACES_LISTED else ""
            hint = f"{hint} See {', '.join(places)}{more}."
        located = BadValueError(f"{name}: {error.problem}", hint=hint, code=error.code)
        for claim in claims:
            fault = claim.incoming.fault(located, error.field)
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
        return PinResult.model_construct(**self._result_fields())

    def _result_fields(self) -> dict[str, Any]:
        names = "created", "updated", "unchanged", "rejected", "skipped"
        counts = {name: self._counts[name] for name in names}
        commit = self.last_commit and self.last_commit.commit
        return {**counts, "commit": commit, "warnings": self.warnings}

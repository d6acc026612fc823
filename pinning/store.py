"""The store's verbs for pinning and reading. Adapters add those that touch files and services."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import datetime, tzinfo
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self, TypedDict, Unpack
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ValidationError

from ..ontology.catalog import Catalog
from ..ontology.errors import Fault, InputError, NotFoundError, RefusedError
from ..ontology.names import quoted
from .intake.drafting import Drafter
from .model.commits import Commit, ProvenanceStamp, Source
from .model.elements import BelievedElement, PinnedElement
from .model.entries import Entry, History, Write, time_text
from .model.identity import short_reference, version_named
from .model.records import Incoming, Record, Rejection
from .model.timeline import Timeline, believed, is_retracted, known_by
from .ports.backend import PinBackend
from .ports.stage import Stage
from .read.ledger import Clock, KnownAt, Ledger, Point, Time, micros
from .repair.withdrawals import carried_over
from .write.committing import Revision, Writer
from .write.planning import PlanError, plan_end, plan_retraction
from .write.run import PinResult, Progress, Run, RunSettings

if TYPE_CHECKING:
    from .evolution.impact import SchemaChange


class Attribution(TypedDict, total=False):
    """What goes into a commit's `ProvenanceStamp`."""

    agent: str | None
    activity: str | None
    sources: Iterable[Source | str]


class PinOptions(Attribution, total=False):
    revive: bool
    timezone: tzinfo | str | None
    """For times of day that have no offset."""


class RunOptions(PinOptions, total=False):
    dry_run: bool
    batch_size: int | None
    """Elements in each commit; `None` for one atomic commit."""
    on_reject: Callable[[Rejection], object] | None
    """With this, the sound records are pinned and each of the others is handed to it."""
    on_progress: Callable[[Progress], object] | None


class Store:
    """Safe to share between threads."""

    def __init__(
        self,
        catalog: Catalog,
        backend: PinBackend,
        new_stage: Callable[[], AbstractContextManager[Stage]],
        clock: Clock,
        agent: str,
    ) -> None:
        self.catalog = catalog
        self.ledger = Ledger(backend, catalog, clock)
        self.writer = Writer(self.ledger)
        self._new_stage = new_stage
        self._agent = agent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.ledger.backend.close()

    def pin_graph(
        self, records: Iterable[Record | Incoming], **options: Unpack[RunOptions]
    ) -> PinResult:
        """Pin any number of records, in any order. If one is refused, none is stored."""
        with self._new_stage() as stage:
            return self._run(records, stage, options)

    def pin_object(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one record, and return the version that now says it."""
        with self._new_stage() as stage:
            result = self._run([record], stage, {**options})
            ((key, (candidate,)),) = stage.batch(0).items()
        history = self.ledger.backend.histories([key])[key]
        said = [entry for entry in history if entry.content == candidate.claim.content]
        start = candidate.claim.valid_from
        said = [e for e in said if start is None or e.valid_from <= start < e.valid_to] or said
        written = [entry for entry in said if entry.commit == result.commit]
        return self.ledger.element((written or said)[-1])

    def pin_relator(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """`pin_object`, by the name that reads right for a record with roles."""
        return self.pin_object(record, **options)

    def end(self, reference: str, at: Time, **attribution: Unpack[Attribution]) -> PinResult:
        """Say that the element stopped being true at a time. A change dated later still stands."""
        time = micros(at, "at")
        result = self._amend(reference, lambda h: plan_end(h, time), self.stamp("end", attribution))
        if later := next(Timeline(self.ledger.find(reference)).stretches(time), None):
            warning = Fault(
                f"{reference} holds again from {time_text(later.start)}. "
                "End that too if it should not."
            )
            return result.model_copy(update={"warnings": (warning,)})
        return result

    def retract(self, reference: str, **attribution: Unpack[Attribution]) -> PinResult:
        """Say that the element was never true. Its history stays."""
        return self._amend(reference, plan_retraction, self.stamp("retract", attribution))

    def get(
        self, reference: str, *, valid_at: Time | None = None, known_at: KnownAt | None = None
    ) -> BelievedElement:
        """The element at a valid time, as known at a time or commit; both default to now.

        The IRI of a version gives that version, as it was believed when it was recorded.
        """
        history = self.ledger.find(reference)
        point = self.ledger.point_in(history, valid_at, known_at)
        name = version_named(reference)
        if name and valid_at is None and known_at is None:
            if name.version > len(history):
                raise NotFoundError(f"there is no version {reference}. The last is {len(history)}.")
            history = history[: name.version]
            point = point._replace(valid=history[-1].valid_from)
        stretch = believed(history, *point)
        if stretch is None:
            raise NotFoundError(f"{reference} {_why_absent(history, point)}.")
        return self.ledger.believed_element(stretch, point.known)

    def get_live(self, reference: str) -> BelievedElement | None:
        """The element as it is now; `None` if it is absent or was never pinned."""
        try:
            return self.get(reference)
        except NotFoundError:
            return None

    def history(self, reference: str, *, known_at: KnownAt | None = None) -> list[PinnedElement]:
        """Every version, in the order in which they were recorded."""
        known = self.ledger.known_time(known_at)
        return [self.ledger.element(e, known) for e in known_by(self.ledger.find(reference), known)]

    def get_history(self, reference: str) -> list[PinnedElement]:
        """Like `history`, but empty for an element that was never pinned."""
        try:
            return self.history(reference)
        except NotFoundError:
            return []

    def timeline(self, reference: str, *, known_at: KnownAt | None = None) -> list[BelievedElement]:
        """What is believed about the element across valid time, earliest first."""
        known = self.ledger.known_time(known_at)
        stretches = Timeline(known_by(self.ledger.find(reference), known)).stretches()
        return [self.ledger.believed_element(stretch, known) for stretch in stretches]

    def snapshot(
        self,
        type: str | None = None,
        *,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        after: str = "",
    ) -> Iterator[BelievedElement]:
        """Stream every element, or those of a type and its subtypes, in identity hash order.

        `after` is the identity hash that the page before ended on.
        """
        ledger = self.ledger
        point = ledger.point(valid_at, known_at)
        classes, object_types = self.classes_under(type) if type else (None, None)
        stretches = (
            believed(history, *point) for history in ledger.backend.scan(after, object_types)
        )
        return (
            ledger.believed_element(stretch, point.known)
            for stretch in stretches
            if stretch and (classes is None or not classes.isdisjoint(stretch.entry.content.types))
        )

    def log(self, after: int = 0, *, limit: int | None = None) -> Iterator[Commit]:
        """The change feed: the commits after a cursor, the last number that was handled."""
        return islice(self.ledger.commits(after), limit)

    def changes(self, commit: int) -> list[PinnedElement]:
        """The versions that one commit recorded."""
        return [self.ledger.element(e) for e in self.ledger.entries(self.ledger.commit(commit))]

    def schema_diff(self) -> "list[SchemaChange]":
        """How this catalog differs from that of the last commit, and what that does to the data."""
        from .evolution.impact import schema_changes

        with self._new_stage() as stage:
            return schema_changes(self.ledger, self.drafter, stage)

    def stamp(self, default_activity: str, attribution: Attribution) -> ProvenanceStamp:
        sources = attribution.get("sources", ())
        try:
            return ProvenanceStamp(
                agent=attribution.get("agent") or self._agent,
                activity=attribution.get("activity") or default_activity,
                sources=tuple(
                    dict.fromkeys(
                        Source(iri=source) if isinstance(source, str) else source
                        for source in ([sources] if isinstance(sources, str) else sources)
                    )
                ),
            )
        except ValidationError as error:
            first = error.errors()[0]
            what = "source" if error.title == "Source" else first["loc"][0]
            raise InputError(f"{what}: {first['msg'].removeprefix('Value error, ')}.") from error

    @cached_property
    def drafter(self) -> Drafter:
        return Drafter(self.catalog)

    def _run(
        self, records: Iterable[Record | Incoming], stage: Stage, options: RunOptions
    ) -> PinResult:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        batch_size = options.get("batch_size", RunSettings.batch_size)
        if batch_size is not None and batch_size < 1:
            raise InputError("batch_size is at least 1, or None for one commit.")
        settings = RunSettings(
            revive=options.get("revive", False),
            dry_run=options.get("dry_run", False),
            batch_size=batch_size,
            zone=time_zone(options.get("timezone")),
            on_reject=options.get("on_reject"),
            on_progress=options.get("on_progress"),
        )
        run = Run(self.ledger, self.writer, self.drafter, stage, settings)
        return run.pin(records, lambda: self.stamp("pin", options))

    def _amend(
        self,
        reference: str,
        amendment: Callable[[History], list[Write]],
        provenance: ProvenanceStamp,
    ) -> PinResult:
        def plan(_now: int) -> list[Revision]:
            history = self.ledger.find(reference)
            try:
                writes = amendment(history)
            except PlanError as error:
                name = short_reference(history[0].element.ontology_iri, self.catalog.namespace)
                raise RefusedError([Fault(f"{name}: {error}")]) from error
            return [Revision(history, writes), *carried_over(self.ledger, history, writes)]

        commit = self.writer.write(plan, provenance)
        return PinResult(updated=1, commit=commit.commit) if commit else PinResult(unchanged=1)

    def classes_under(self, name: str) -> tuple[frozenset[str], set[str] | None]:
        """The class's descent and, if it has a Kind, the only object types that it can have."""
        taxonomy = self.catalog.taxonomy
        try:
            iri = self.catalog.class_named(name)
        except ValueError as error:
            raise InputError(str(error)) from error
        kinds = taxonomy.kinds(taxonomy.ancestry(iri))
        related = {c for kind in kinds for c in taxonomy.descent(kind)}
        object_types = {space.object_type for c in related for space in taxonomy.id_spaces(c)}
        return taxonomy.descent(iri), object_types or None


def time_zone(zone: tzinfo | str | None) -> tzinfo | None:
    if not isinstance(zone, str):
        return zone
    try:
        if zone[:1] in "+-":
            return datetime.fromisoformat(f"2000-01-01T00:00{zone}").tzinfo
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(
            f"{quoted(zone)} is not a time zone, like Europe/Paris, UTC or +02:00."
        ) from error


def _why_absent(history: History, point: Point) -> str:
    known: list[Entry] = known_by(history, point.known)
    if not known:
        return f"was not known until commit {history[0].commit}"
    if is_retracted(known):
        return f"was retracted in commit {known[-1].commit}"
    timeline = Timeline(known)
    if last := timeline.last_starting_before(point.valid):
        return f"ended at {time_text(last.end)}"
    return f"did not hold until {time_text(timeline.next_change(point.valid))}"

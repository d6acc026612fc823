"""The store that users hold. Every verb is here, and hands its work to the core or an adapter.

What only some verbs need is imported inside them, so that `ontopin get` starts quickly.
"""

import getpass
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event, Lock
from typing import IO, TYPE_CHECKING, Literal, Self, Unpack, cast

from ..ontology.catalog import Catalog
from ..ontology.errors import InputError, NotFoundError
from ..pinning.model.commits import Commit, ProvenanceStamp
from ..pinning.model.elements import BelievedElement, PinnedElement
from ..pinning.model.entries import History
from ..pinning.model.records import Record
from ..pinning.ports.backend import Backend
from ..pinning.read import states
from ..pinning.read.blame import Blame, blame
from ..pinning.read.differences import Axis, Difference, diff
from ..pinning.read.display_names import find_by_participants
from ..pinning.read.ledger import Clock, KnownAt, Ledger, Time, micros
from ..pinning.read.lineage import MAX_STEPS, Direction, Lineage, lineage
from ..pinning.read.migrations import find_by_former_type
from ..pinning.write.results import FeedResult, PinResult
from .arguments import checked
from .formats.frames.snapshot import Snapshot
from .options import (
    AmendOptions,
    Attribution,
    DataFrame,
    FileOptions,
    PinOptions,
    RunOptions,
    SyncOptions,
    WithdrawOptions,
    run_settings,
    stamp_of,
)
from .storage.memory.backend import MemoryBackend

if TYPE_CHECKING:
    from ..pinning.checks.validating import Violation
    from ..pinning.evolution.migrating import MigrationResult
    from ..pinning.evolution.tally import SchemaChange
    from ..pinning.exchange.bundles import ExportResult
    from ..pinning.exchange.importing import ImportResult
    from ..pinning.graph.catching_up import CatchUpResult
    from ..pinning.integrity.rebuilding import RebuildResult
    from ..pinning.integrity.verifying import Verification
    from ..pinning.write.erasing import EraseResult
    from ..pinning.write.pinner import Pinner
    from .formats.snapshots import SnapshotFormat
    from .repair import Repair
    from .sparql.engine import Engine
    from .sparql.named import NamedQuery
    from .sparql.results import QueryResult
    from .sparql.span import Every


class PinStore:
    """Built by hand, it keeps the bundled model in memory. `ontopin.open` gives a project's.

    It is safe to share between threads.
    """

    @checked
    def __init__(
        self,
        catalog: Catalog | None = None,
        *,
        backend: Backend | None = None,
        clock: Clock | None = None,
        agent: str | None = None,
        cache_folder: Path | None = None,
        feeds: Mapping[str, object] | None = None,
        strict: bool = False,
    ) -> None:
        if catalog is None:
            from ..shapes.loading import bundled_catalog

            catalog = bundled_catalog()
        self.catalog = catalog
        self._backend = backend or MemoryBackend()
        self._ledger = Ledger(self._backend.ledger, catalog, clock or _now, _find_elsewhere)
        self._agent = agent or _user()
        self._cache_folder = cache_folder
        self._feeds = feeds or {}
        self._is_strict = bool(strict)
        self._engine: Engine | None = None
        self._engine_lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release its connections and its query workers."""
        if self._engine:
            self._engine.close()
        self._backend.close()

    # Writing

    @checked
    def pin(
        self, *files: str | os.PathLike[str] | DataFrame, **options: Unpack[FileOptions]
    ) -> PinResult:
        """Pin files as one run, with their hashes as sources. `-` is standard input.

        A table of pandas, polars, DuckDB or pyarrow may stand in place of a file.
        """
        from .formats.records.reading import pin_inputs

        return pin_inputs(self._pinner, files, options, self._stamp("pin", options))

    @checked
    def sync(
        self,
        feed: str,
        *inputs: str | os.PathLike[str] | DataFrame | Iterable[Record],
        **options: Unpack[SyncOptions],
    ) -> FeedResult:
        """Say that these files, data frames or records are all that a feed knows as of a time.

        What the feed held and they lack is ended. Extracts may come in any order.
        """
        from .feeds import feed_named
        from .formats.records.reading import pin_inputs

        if not inputs:
            raise InputError(
                "there is no extract.", hint="Give files, data frames, or a list of records."
            )
        found = feed_named(feed, self._feeds, options)
        result = pin_inputs(
            self._pinner, inputs, found.options, self._stamp("sync", options), found
        )
        return cast(FeedResult, result)

    @checked
    def pin_graph(self, records: Iterable[Record], **options: Unpack[RunOptions]) -> PinResult:
        """Pin any number of records, in any order. If one is refused, none is stored."""
        # The sources are read last, since the caller may learn them while it yields the records.
        return self._pinner.pin(records, run_settings(options), lambda: self._stamp("pin", options))

    @checked
    def pin_object(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """Pin one record, and return the version that now says it."""
        settings, provenance = run_settings({**options}), self._stamp("pin", options)
        element, result = self._pinner.pin_one(record, settings, provenance)
        for warning in result.warnings:  # There is no result to carry them.
            logging.getLogger("ontopin").warning("%s", warning.message)
        return element

    @checked
    def pin_relator(self, record: Record, **options: Unpack[PinOptions]) -> PinnedElement:
        """`pin_object`, by the name that reads right for a record with roles."""
        return self.pin_object(record, **options)

    @checked
    def end(self, reference: str, at: Time, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that the element stopped being true at a time. A change dated later still stands."""
        settings, provenance = run_settings({**options}), self._stamp("end", options)
        return self._pinner.withdraw(reference, micros(at, "at"), settings, provenance)

    @checked
    def retract(self, reference: str, **options: Unpack[WithdrawOptions]) -> PinResult:
        """Say that the element was never true. Its history stays."""
        settings, provenance = run_settings({**options}), self._stamp("retract", options)
        return self._pinner.withdraw(reference, None, settings, provenance)

    @checked
    def revert(
        self, commit: int, *, force: bool = False, **options: Unpack[AmendOptions]
    ) -> PinResult:
        """Restore, with a new commit, what was believed before this commit's run.

        Without `force` it is refused where a later commit has changed the same element and time.
        """
        from ..pinning.write.reverting import Revert

        request = Revert(self._ledger, commit, force=force, strict=options.get("strict"))
        provenance = self._stamp("revert", options)
        self._pinner.gate.write(request, provenance, bool(options.get("dry_run")))
        return request.result()

    @checked
    def migrate(
        self,
        script: str | os.PathLike[str] | None = None,
        *,
        back: bool = False,
        **options: Unpack[AmendOptions],
    ) -> "MigrationResult":
        """Rewrite, as new versions, all that this catalog reads differently.

        `script` is a Python file whose `migrate(record)` gives the new records for an old one.
        `back` allows a catalog that the store has left. If anything is refused, nothing is stored.
        """
        from ..pinning.evolution.migrating import migrate
        from .formats.script import read_script
        from .storage.successors import temporary_successors

        return migrate(
            self._pinner,
            None if script is None else read_script(script),
            self._stamp("migrate", options),
            temporary_successors,
            back=back,
            strict=options.get("strict"),
            dry_run=bool(options.get("dry_run")),
        )

    @checked
    def erase(
        self,
        reference: str,
        reason: str,
        *,
        version: int | None = None,
        dry_run: bool = False,
        **attribution: Unpack[Attribution],
    ) -> "EraseResult":
        """Remove for good the values of one version, or retract an element and remove all of its.

        Every hash stays. It cannot be undone, so see first what `dry_run` lists.
        """
        from ..pinning.write.erasing import erase

        provenance = self._stamp("erase", attribution)
        result = erase(self._pinner.gate, reference, version, reason, provenance, dry_run)
        if not dry_run:
            self._remove_erased_copies()
        return result

    # Reading

    @checked
    def get(
        self, reference: str, *, valid_at: Time | None = None, known_at: KnownAt | None = None
    ) -> BelievedElement:
        """The element at a valid time, by default now, as known at a time or commit.

        The IRI of a version gives that version, as it was believed when it was recorded.
        """
        return states.get(self._ledger, reference, valid_at, known_at)

    @checked
    def get_live(self, reference: str) -> BelievedElement | None:
        """The element as it is now; `None` if it is absent or was never pinned."""
        with suppress(NotFoundError):
            return self.get(reference)
        return None

    @checked
    def history(self, reference: str, *, known_at: KnownAt | None = None) -> list[PinnedElement]:
        """Every version, in the order in which they were recorded."""
        return states.versions(self._ledger, reference, known_at)

    @checked
    def get_history(self, reference: str) -> list[PinnedElement]:
        """Like `history`, but empty for an element that was never pinned."""
        with suppress(NotFoundError):
            return self.history(reference)
        return []

    @checked
    def timeline(self, reference: str, *, known_at: KnownAt | None = None) -> list[BelievedElement]:
        """What is believed about the element across valid time, earliest first."""
        return states.timeline(self._ledger, reference, known_at)

    @checked
    def blame(
        self, reference: str, *, valid_at: Time | None = None, known_at: KnownAt | None = None
    ) -> list[Blame]:
        """For each of the element's values at a point, the version that first said it."""
        return blame(self._ledger, reference, valid_at, known_at)

    @checked
    def snapshot(
        self,
        type: str | None = None,
        *,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        after: str = "",
        all_time: bool = False,
    ) -> Snapshot:
        """Stream every element, or every instance of a type, in identity hash order.

        `after` is the identity hash that the page before ended on. With `all_time`, an element
        comes once for each stretch of valid time over which one version of it is believed.
        """
        ledger = self._ledger
        if all_time and valid_at is not None:
            raise states.one_time_or_all()
        point = ledger.point(valid_at, known_at)
        return Snapshot(ledger, lambda: states.snapshot(ledger, type, point, after, all_time))

    @checked
    def write_snapshot(
        self,
        output: IO[bytes],
        format: "SnapshotFormat" = "jsonl",
        type: str | None = None,
        *,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        all_time: bool = False,
    ) -> None:
        """Stream a snapshot as "jsonl", "csv", "turtle" or "ntriples"."""
        from .formats.snapshots import write_snapshot

        elements = self.snapshot(type, valid_at=valid_at, known_at=known_at, all_time=all_time)
        write_snapshot(self._ledger, elements, output, format, all_time)

    @checked
    def log(self, after: int = 0, *, limit: int | None = None) -> Iterator[Commit]:
        """The change feed: the commits after a cursor, the last number that was handled."""
        self._ledger.head()
        return islice(self._ledger.commits(after), limit)

    @checked
    def changes(self, commit: int) -> list[PinnedElement]:
        """The versions that one commit recorded."""
        ledger = self._ledger
        ledger.head()
        return [ledger.element(entry) for entry in ledger.entries(ledger.commit(commit))]

    # Questions

    @checked
    def sparql(
        self,
        query: str,
        *,
        parameters: Mapping[str, object] | None = None,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        all_time: bool = False,
        from_: Time | None = None,
        to: Time | None = None,
        every: "Every | None" = None,
        timeout: float = 30.0,
        cancel: Event | None = None,
        on_progress: Callable[[float], object] | None = None,
    ) -> "QueryResult":
        """Run SPARQL, or the named query of this name, on the state and provenance at a point.

        With `all_time`, `from_` or `to`, each row comes with the intervals over which it holds.
        With `every`, the query is asked at the start of each "year", "month" or "day".
        Another thread can stop it by setting `cancel`. If much of the ledger must be read first,
        `on_progress` is told how far that has come, from 0 to 1.
        """
        from .sparql.engine import Engine
        from .sparql.process import Patience
        from .sparql.span import span_of

        with self._engine_lock:
            engine = self._engine = self._engine or Engine(self._ledger, self._cache_folder)
        point = self._ledger.point(valid_at, known_at)
        span = span_of(all_time, from_, to, every, point.valid)
        if span and valid_at is not None:
            raise states.one_time_or_all()
        patience = Patience(timeout, cancel, on_progress)
        return engine.query(query, parameters or {}, point, span, patience)

    @property
    def named_queries(self) -> "Mapping[str, NamedQuery]":
        """The queries that `sparql` knows by name."""
        from .sparql.named import named_queries

        return named_queries()

    @checked
    def lineage(
        self,
        reference: str,
        *,
        direction: Direction | Literal["both"] = "both",
        depth: int | None = None,
        known_at: KnownAt | None = None,
        limit: int = MAX_STEPS,
    ) -> Lineage:
        """What an element, version, source or agent rests on, and what was built on it."""
        return lineage(
            self._ledger,
            reference,
            direction=direction,
            depth=depth,
            known_at=known_at,
            limit=limit,
        )

    @checked
    def diff(
        self,
        start: KnownAt,
        end: KnownAt,
        /,
        *,
        type: str | None = None,
        axis: Axis = "known",
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
    ) -> Iterator[Difference]:
        """What changed between two commits or known times; with axis="valid", two valid times."""
        return diff(
            self._ledger,
            start,
            end,
            type_name=type,
            axis=axis,
            valid_at=valid_at,
            known_at=known_at,
        )

    def schema_diff(self) -> "list[SchemaChange]":
        """How this catalog differs from the store's, and which stored elements that touches."""
        from ..pinning.evolution.impact import schema_changes

        return schema_changes(self._pinner)

    # Trust

    @checked
    def verify(self, head: str | None = None) -> "Verification":
        """Recompute every hash, and compare the live graph with the ledger.

        `head` is a commit hash that was noted earlier, which the chain must still contain.
        """
        from ..pinning.integrity.verifying import verify

        return verify(self._ledger, self._backend.inspector(), head)

    @checked
    def validate(
        self,
        *,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        on_progress: Callable[[int], object] | None = None,
    ) -> "Iterator[Violation]":
        """Stream every way in which the graph breaks its ontology or shapes, with its interval.

        It covers all valid time, or with `valid_at` gives only what holds then. `on_progress` is
        told how many elements have been checked.
        """
        from ..pinning.checks.validating import validate

        gate = self._pinner.gate
        point = self._ledger.point(valid_at, known_at)
        at = None if valid_at is None else point.valid
        return validate(self._ledger, gate.rules, gate.new_index, point.known, at, on_progress)

    @checked
    def catch_up(
        self, *, on_progress: Callable[[int, int], object] | None = None
    ) -> "CatchUpResult":
        """Bring the live graph level with the ledger, after writes with `defer_graph`.

        It also finishes a rebuild that was cut short. It is safe to interrupt, and to run beside
        other writers.

        Args:
            on_progress: Is told how many of the entries that the graph lacked are done, and of
                how many.

        Raises:
            ConflictError: The graph is damaged and needs `rebuild`, or others kept winning.
            ModelError: The store is of another namespace.
            BackendError: The database cannot be reached, or the ledger is damaged.
        """
        from ..pinning.graph.catching_up import catch_up

        return catch_up(self._ledger, self._backend, on_progress)

    def rebuild(self) -> "RebuildResult":
        """Make the live graph again from the ledger."""
        from ..pinning.integrity.rebuilding import rebuild

        return rebuild(self._ledger, self._backend)

    @checked
    def export_bundle(self, file: str | os.PathLike[str], since: int = 0) -> "ExportResult":
        """Write the ledger, or its commits after `since`, to one file; a .gz is compressed."""
        from ..pinning.exchange.bundles import Export
        from .formats.bundle.writing import write_bundle

        return write_bundle(Export(self._ledger, self._backend.inspector(), since), Path(file))

    @checked
    def import_bundle(
        self, file: str | os.PathLike[str], **attribution: Unpack[Attribution]
    ) -> "ImportResult":
        """Check a bundle, then restore its commits exactly or, into other history, merge them."""
        from .formats.bundle.reading import import_bundle

        result = import_bundle(self._pinner.gate, Path(file), self._stamp("import", attribution))
        if self._backend.has_remnants():
            self._remove_erased_copies()
        return result

    @property
    def repair(self) -> "Repair":
        """Adopt records that a normalised hash collapsed, and split them again."""
        from .repair import Repair

        return Repair(self._pinner, self._stamp)

    @cached_property
    def _pinner(self) -> "Pinner":
        from ..pinning.repair.withdrawals import carried_over
        from ..pinning.write.gate import Gate
        from ..pinning.write.pinner import Pinner
        from .storage.index import IndexFile
        from .storage.plans import temporary_plans
        from .storage.stage import temporary_stage

        index = IndexFile(self._cache_folder, self.catalog.schema_version)
        gate = Gate(
            self._ledger, self._backend, temporary_plans, index.open, is_strict=self._is_strict
        )
        return Pinner(gate, temporary_stage, carried_over)

    def _remove_erased_copies(self) -> None:
        from .erasure import remove_copies

        if self._engine:
            self._engine.drop_erased_text()
        remove_copies(self._ledger, self._backend, self._cache_folder)

    def _stamp(self, default_activity: str, attribution: Attribution) -> ProvenanceStamp:
        return stamp_of(attribution, self._agent, default_activity)


def ledger_of(store: PinStore) -> Ledger:
    """For the adapters that present a store, and so read more than its verbs give."""
    return store._ledger  # pyright: ignore[reportPrivateUsage]


def _find_elsewhere(ledger: Ledger, reference: str) -> History | None:
    return (
        _find_adopted(ledger, reference)
        or find_by_participants(ledger, reference)
        or find_by_former_type(ledger, reference)
    )


def _find_adopted(ledger: Ledger, reference: str) -> History | None:
    from ..pinning.repair.legacy import find_adopted

    return find_adopted(ledger, reference)


def _now() -> datetime:
    return datetime.now(UTC)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"  # A container may run as a user id that has no name.

"""The store's methods that answer questions."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any, Unpack, cast

from ...ontology.errors import NotFoundError
from ...pinning.checks.model_choice import choice_for
from ...pinning.ledger.elements import BelievedElement, PinnedElement
from ...pinning.read import states
from ...pinning.read.blame import Blame
from ...pinning.read.differences import Difference, diff
from ...pinning.read.lineage import Lineage, lineage
from ...pinning.read.models import LoggedCommit, logged
from ..files.frames.snapshot import Snapshot
from ..options.calls import checked, texts_in
from ..options.reads import (
    QUERY_SECONDS,
    BlameOptions,
    DiffOptions,
    FollowOptions,
    KnownOptions,
    LineageOptions,
    PointOptions,
    SnapshotOptions,
    SparqlOptions,
    WriteSnapshotOptions,
)
from ..options.values import (
    NAME,
    BinaryOutput,
    CommitOrTime,
    Count,
    Limit,
    Reference,
    SnapshotFormat,
)
from .base import StoreBase

if TYPE_CHECKING:
    from ...pinning.feeds.reports import Conflict, FeedSummary
    from ...pinning.matching.source_ids import UnmatchedRow
    from ...pinning.read.following import ChangedElement
    from ..sparql.named import NamedQuery
    from ..sparql.results import QueryResult


class Reading(StoreBase):
    @checked
    def get(self, reference: Reference, **options: Unpack[PointOptions]) -> BelievedElement:
        """Return the version of an element that holds at a time, as it was known at a time.

        Args:
            reference: The element. The IRI of a version gives that version, as it held when it was
                recorded.

        Raises:
            NotFoundError: The element was never pinned, or is absent then. The message says why.
        """
        times = options.get("valid_at"), options.get("known_at")
        return self._read(options, lambda ledger: states.get(ledger, reference, *times))

    @checked
    def get_live(self, reference: Reference) -> BelievedElement | None:
        """Return an element as it is now, or `None` if it is absent or was never pinned.

        Args:
            reference: The element.
        """
        with suppress(NotFoundError):
            return self.get(reference)
        return None

    @checked
    def history(self, reference: Reference, **options: Unpack[KnownOptions]) -> list[PinnedElement]:
        """Return every version of an element, in the order in which they were recorded.

        Args:
            reference: The element.

        Raises:
            NotFoundError: The element was never pinned.
        """
        known_at = options.get("known_at")
        return self._read(options, lambda ledger: states.versions(ledger, reference, known_at))

    @checked
    def get_history(self, reference: Reference) -> list[PinnedElement]:
        """Return every version of an element, or an empty list if it was never pinned.

        Args:
            reference: The element.
        """
        with suppress(NotFoundError):
            return self.history(reference)
        return []

    @checked
    def timeline(
        self, reference: Reference, **options: Unpack[KnownOptions]
    ) -> list[BelievedElement]:
        """Return what holds for an element over each interval of valid time, earliest first.

        Args:
            reference: The element.

        Raises:
            NotFoundError: The element was never pinned.
        """
        known_at = options.get("known_at")
        return self._read(options, lambda ledger: states.timeline(ledger, reference, known_at))

    @checked
    def blame(self, reference: Reference, **options: Unpack[BlameOptions]) -> list[Blame]:
        """Return each of an element's values, with who first said it, in which file and line.

        A patch, revert or migration that only carried a value over is not credited with it, and
        nor is an extract that has been replaced or reverted.

        Args:
            reference: The element.

        Raises:
            NotFoundError: The element is absent then.
        """
        from ...pinning.feeds.blaming import blame

        asked = options.get("valid_at"), options.get("known_at"), bool(options.get("all"))
        return self._read(options, lambda ledger: blame(ledger, reference, *asked))

    def feeds(self) -> "list[FeedSummary]":
        """Return each feed that has an extract, in the order of their names."""
        from ...pinning.feeds.reports import feeds

        with self._read_model.open_members() as members:
            return feeds(self._ledger, members)

    @checked
    def unmatched(self, feed: str) -> "list[UnmatchedRow]":
        """Return the rows of a feed's latest extract that are no other source's element.

        Args:
            feed: The name of a feed that has ids of its own.

        Raises:
            NotFoundError: There is no such feed.
        """
        from ...pinning.matching.source_ids import unmatched

        with self._read_model.open_members() as members:
            return sorted(unmatched(self._ledger, members, feed), key=lambda row: row.id)

    @checked
    def conflicts(self, **options: Unpack[PointOptions]) -> "list[Conflict]":
        """Return each value that holds against another feed's, and each correction by hand."""
        from ...pinning.feeds.reports import conflicts

        ledger, point = self._point(options)
        with self._read_model.open_members() as members:
            return list(conflicts(ledger, members, point))

    @checked
    def snapshot(
        self, type: str | None = None, *, after: str = "", **options: Unpack[SnapshotOptions]
    ) -> Snapshot:
        """Stream every element, in the order of their identity hashes.

        Args:
            type: Only the instances of this class, including those that play it as a Role.
            after: Start after this identity hash, to resume from an earlier page.

        Raises:
            InputError: The model has no such class, or both `valid_at` and `all_time` are given.
        """
        all_time = options.get("all_time")
        if all_time and options.get("valid_at") is not None:
            raise states.one_time_or_all()
        ledger, point = self._point(options)
        scan = partial(self._read_model.scan, ledger, after)
        read = partial(states.snapshot, ledger, scan, type, point, bool(all_time))
        return Snapshot(ledger, type, read)

    @checked
    def write_snapshot(
        self,
        output: BinaryOutput,
        format: Annotated[SnapshotFormat, NAME] = "jsonl",
        type: str | None = None,
        **options: Unpack[WriteSnapshotOptions],
    ) -> None:
        """Write a snapshot to a file, as it is read.

        CSV and Parquet have a column for each property and role of the model, and their
        `valid_from` and `valid_to` are when the row holds. CSV has an apostrophe before any cell
        that a spreadsheet would run as a formula. RDF keeps every digit, and gives the same hashes
        when it is pinned again. It has each version's own interval, so it lacks a later end.

        Args:
            output: A file that is open for bytes.
            format: "jsonl", "csv", "parquet", "turtle" or "ntriples".
            type: As for `snapshot`.

        Raises:
            InputError: The format is unknown, or is RDF and `all_time` is given, or a value does
                not fit its column of Parquet.
        """
        from ..files.snapshots import write_snapshot

        as_text = texts_in(options.pop("as_text", None) or (), "as_text")
        elements = self.snapshot(type, **cast(SnapshotOptions, options))
        write_snapshot(elements, output, format, bool(options.get("all_time")), as_text)

    @checked
    def follow(
        self, after: Count = 0, **options: Unpack[FollowOptions]
    ) -> "Iterator[ChangedElement]":
        """Stream each element that changed after a commit, with its whole believed timeline.

        To keep a copy of the store, replace each element's rows with its timeline, and save its
        `cursor` in the same transaction. Handling an element twice does no harm.

        Args:
            after: The `cursor` that you saved last. By default, every element is given.

        Raises:
            NotFoundError: There is no such commit, as when the store was restored from a backup.
            ConflictError: The store was replaced by another history while this waited.
        """
        from ...pinning.read.following import follow
        from ..spools.changes import temporary_change_list

        wait_until = (options.get("cancel") or Event()) if options.get("wait") else None
        ledger, _ = self._point({})
        return follow(ledger, after, options.get("type"), temporary_change_list, wait_until)

    @checked
    def log(self, after: int = 0, *, limit: Limit = None) -> Iterator[LoggedCommit]:
        """Stream the commits, oldest first, each with whether it changed the model.

        Args:
            after: The number of the last commit that you have handled.
            limit: The most commits to give.
        """
        self._ledger.head()
        return islice(logged(self._ledger, after), limit)

    @checked
    def changes(self, commit: int) -> list[PinnedElement]:
        """Return the versions that one commit recorded.

        Args:
            commit: The commit's number.

        Raises:
            NotFoundError: There is no such commit.
        """
        ledger = self._ledger
        ledger.head()
        return [ledger.element(entry) for entry in ledger.entries(ledger.commit(commit))]

    @checked
    def sparql(self, query: str, **options: Unpack[SparqlOptions]) -> "QueryResult":
        """Run a SPARQL query on the elements and their provenance, at one time or over time.

        Over time, rows come in order of time and then in the query's own order. An ASK gives a row
        for each interval over which it is true.

        Args:
            query: SPARQL, or the name of one of `named_queries`.

        Raises:
            InputError: The query cannot be read, is an update, uses SERVICE or is past a limit.
                Over time, NOW, RAND, UUID, STRUUID and BNODE are refused too.
            QueryTimeoutError: The query ran out of time.
        """
        from ..sparql.engine import Engine
        from ..sparql.process import Patience
        from ..sparql.span import span_of

        with self._opening:
            engine = self._engine = self._engine or Engine(self._read_model)
        valid_at, all_time = options.get("valid_at"), bool(options.get("all_time"))
        ledger, point = self._point(options)
        if ledger.catalog.edition == 1:  # What the second edition left unread entails nothing.
            self._models.warn_of_unread_axioms(ledger)
        span = span_of(
            all_time, options.get("from_"), options.get("to"), options.get("every"), point.valid
        )
        if span and valid_at is not None:
            raise states.one_time_or_all()
        timeout = options.get("timeout", QUERY_SECONDS)
        patience = Patience(timeout, options.get("cancel"), options.get("on_progress"))
        return engine.query(ledger, query, options.get("parameters") or {}, point, span, patience)

    @property
    def named_queries(self) -> "Mapping[str, NamedQuery]":
        """The ready-made queries that `sparql` takes by name, each with its text and parameters."""
        from ..sparql.named import named_queries

        return named_queries()

    @checked
    def lineage(self, reference: Reference, **options: Unpack[LineageOptions]) -> Lineage:
        """Return what something rests on, and what was built on it, nearest first.

        Upstream of a version are its agent, its sources, what it was derived from and, for a
        relator, its participants. Downstream are the versions derived from it and the relators that
        bind it. A step's `status` says whether a later version has changed, ended, retracted or
        migrated it, and `is_absent` that its element does not exist at `valid_at`. The result is
        `truncated` if there were more steps than `limit`.

        Args:
            reference: An element, or the IRI of a version, a source or an agent. An agent's IRI is
                `{namespace}:agent:{name}`.

        Raises:
            NotFoundError: The store knew of no such thing by then.
        """
        asked: dict[str, Any] = {key: value for key, value in options.items() if key != "model"}
        return self._read(options, lambda ledger: lineage(ledger, reference, **asked))

    @checked
    def diff(
        self, start: CommitOrTime, end: CommitOrTime, /, **options: Unpack[DiffOptions]
    ) -> Iterator[Difference]:
        """Stream what changed between two commits or times, down to the property and role.

        Args:
            start, end: Commit numbers or times. Commit 0 is the empty store.

        Raises:
            NotFoundError: There is no such commit.
        """
        axis, known_at = options.get("axis", "known"), options.get("known_at")
        model = choice_for(end if axis == "known" else known_at, options.get("model"))
        return diff(
            self._ledger,
            start,
            end,
            under_model_at=lambda known: self._models.at(known, model),
            type_name=options.get("type"),
            axis=axis,
            valid_at=options.get("valid_at"),
            known_at=known_at,
        )

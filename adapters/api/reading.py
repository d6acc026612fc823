"""The store's methods that answer questions."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from threading import Event
from typing import IO, TYPE_CHECKING, Literal

from ...ontology.errors import NotFoundError
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.elements import BelievedElement, PinnedElement
from ...pinning.read import states
from ...pinning.read.blame import Blame, blame
from ...pinning.read.differences import Axis, Difference, diff
from ...pinning.read.ledger import KnownAt, Time
from ...pinning.read.lineage import MAX_STEPS, Direction, Lineage, lineage
from ..files.frames.snapshot import Snapshot
from ..options.arguments import checked
from .base import StoreBase

if TYPE_CHECKING:
    from ..files.snapshots import SnapshotFormat
    from ..sparql.named import NamedQuery
    from ..sparql.results import QueryResult
    from ..sparql.span import Every


class Reading(StoreBase):
    @checked
    def get(
        self, reference: str, *, valid_at: Time | None = None, known_at: KnownAt | None = None
    ) -> BelievedElement:
        """Return the version of an element that holds at a time, as it was known at a time.

        Args:
            reference: The element. The IRI of a version gives that version, as it held when it was
                recorded.
            valid_at: The time in the world. By default, now.
            known_at: A time or a commit's number. What was recorded later is left out.

        Raises:
            NotFoundError: The element was never pinned, or is absent then. The message says why.
        """
        return states.get(self._ledger, reference, valid_at, known_at)

    @checked
    def get_live(self, reference: str) -> BelievedElement | None:
        """Return an element as it is now, or `None` if it is absent or was never pinned.

        Args:
            reference: The element.
        """
        with suppress(NotFoundError):
            return self.get(reference)
        return None

    @checked
    def history(self, reference: str, *, known_at: KnownAt | None = None) -> list[PinnedElement]:
        """Return every version of an element, in the order in which they were recorded.

        Args:
            reference: The element.
            known_at: As for `get`.

        Raises:
            NotFoundError: The element was never pinned.
        """
        return states.versions(self._ledger, reference, known_at)

    @checked
    def get_history(self, reference: str) -> list[PinnedElement]:
        """Return every version of an element, or an empty list if it was never pinned.

        Args:
            reference: The element.
        """
        with suppress(NotFoundError):
            return self.history(reference)
        return []

    @checked
    def timeline(self, reference: str, *, known_at: KnownAt | None = None) -> list[BelievedElement]:
        """Return what holds for an element over each interval of valid time, earliest first.

        Args:
            reference: The element.
            known_at: As for `get`.

        Raises:
            NotFoundError: The element was never pinned.
        """
        return states.timeline(self._ledger, reference, known_at)

    @checked
    def blame(
        self, reference: str, *, valid_at: Time | None = None, known_at: KnownAt | None = None
    ) -> list[Blame]:
        """Return each of an element's values, with the version that first said it.

        A patch, revert or migration that only carried a value over is not credited with it.

        Args:
            reference, valid_at, known_at: As for `get`.

        Raises:
            NotFoundError: The element is absent then.
        """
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
        """Stream every element, in the order of their identity hashes.

        Args:
            type: Only the instances of this class, including those that play it as a Role.
            valid_at, known_at: As for `get`.
            after: Start after this identity hash, to resume from an earlier page.
            all_time: Give each element once for each interval over which one version of it holds.

        Raises:
            InputError: The model has no such class, or both `valid_at` and `all_time` are given.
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
        """Write a snapshot to a file, as it is read.

        CSV has a column for each property and role, with an apostrophe before any cell that a
        spreadsheet would run as a formula. RDF keeps every digit, and gives the same hashes when it
        is pinned again. It has each version's own interval, so it lacks an end that came later.

        Args:
            output: A file that is open for bytes.
            format: "jsonl", "csv", "turtle" or "ntriples".
            type, valid_at, known_at, all_time: As for `snapshot`.

        Raises:
            InputError: The format is unknown, or is RDF and `all_time` is given.
        """
        from ..files.snapshots import write_snapshot

        elements = self.snapshot(type, valid_at=valid_at, known_at=known_at, all_time=all_time)
        write_snapshot(self._ledger, elements, output, format, all_time)

    @checked
    def log(self, after: int = 0, *, limit: int | None = None) -> Iterator[Commit]:
        """Stream the commits, oldest first.

        Args:
            after: The number of the last commit that you have handled.
            limit: The most commits to give.
        """
        self._ledger.head()
        return islice(self._ledger.commits(after), limit)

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
        """Run a SPARQL query on the elements and their provenance, at one time or over time.

        Over time, rows come in order of time and then in the query's own order. An ASK gives a row
        for each interval over which it is true.

        Args:
            query: SPARQL, or the name of one of `named_queries`.
            parameters: The values of a named query's parameters, by name.
            valid_at, known_at: As for `get`.
            all_time: Give each row of a SELECT or ASK with the longest intervals over which it
                holds, as `valid_from` and `valid_to`.
            from_, to: Ask over time, from the one up to but not at the other.
            every: Ask only at the start of each "year", "month" or "day" in UTC, which each row
                gives as `valid_at`. By default, from the store's earliest valid time to now.
            timeout: The seconds that the query may take, apart from building its cache.
            cancel: An event that another thread can set to stop the query.
            on_progress: While much of the ledger is being read, is called with the share that is
                done, from 0 to 1.

        Raises:
            InputError: The query cannot be read, is an update, uses SERVICE or is past a limit.
                Over time, NOW, RAND, UUID, STRUUID and BNODE are refused too.
            QueryTimeoutError: The query ran out of time.
        """
        from ..sparql.engine import Engine
        from ..sparql.process import Patience
        from ..sparql.span import span_of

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
        """The ready-made queries that `sparql` takes by name, each with its text and parameters."""
        from ..sparql.named import named_queries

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
        """Return what something rests on, and what was built on it, nearest first.

        Upstream of a version are its agent, its sources, what it was derived from and, for a
        relator, its participants. Downstream are the versions derived from it and the relators that
        bind it. A step's `status` says whether a later version has changed, ended, retracted or
        migrated it.

        Args:
            reference: An element, or the IRI of a version, a source or an agent. An agent's IRI is
                `{namespace}:agent:{name}`.
            direction: "upstream", "downstream" or "both".
            depth: The most steps away from the start.
            known_at: As for `get`.
            limit: The most steps in all. The result says whether it was `truncated`.

        Raises:
            NotFoundError: The store knew of no such thing by then.
        """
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
        """Stream what changed between two commits or times, down to the property and role.

        Args:
            start, end: Commit numbers or times. Commit 0 is the empty store.
            type: Only elements that are instances of this class, before or after.
            axis: "known" compares what was known at the two. "valid" compares the world at them.
            valid_at: On the known axis, compare only this valid time. By default, all of them.
            known_at: On the valid axis, as for `get`.

        Raises:
            NotFoundError: There is no such commit.
        """
        return diff(
            self._ledger,
            start,
            end,
            type_name=type,
            axis=axis,
            valid_at=valid_at,
            known_at=known_at,
        )

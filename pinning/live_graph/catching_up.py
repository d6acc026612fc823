"""Bringing the live graph up to the last commit and to the present time.

`db catch-up` does this, and so does every write that is not deferred. Each step moves the graph's
position by compare-and-swap, in the same transaction as its vertices. So any number of processes
may catch up at once, and any of them may be killed.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError
from ...ontology.instants import to_micros
from ..ledger.batching import batches
from ..ledger.commits import CLOCK_TOLERANCE, Commit, Frozen, next_number
from ..ledger.entries import PAST
from ..ledger.limits import BATCH_ELEMENTS, BYTES_PER_EDGE, MAX_COMMIT_BYTES
from ..ledger.live import GraphChange, Position
from ..ports.backend import LiveGraph, ReplyLostError
from ..ports.retrying import retried
from ..read.ledger import Ledger
from .changes import VertexMove, edges_leaving, graph_change, vertex_moves
from .pasts import Past, Pasts

OnProgress: TypeAlias = Callable[[int, int], object]
"""Is called with the number of entries that are done, and the number in all."""

BYTES_PER_STEP = MAX_COMMIT_BYTES // 4

_LEAST_BYTES_PER_VERTEX = BYTES_PER_STEP // BATCH_ELEMENTS
_DUE_PER_READ = 50_000
_ATTEMPTS_WITHOUT_PROGRESS = 30


class CatchUpResult(Frozen):
    """The graph lagged by `commits`. `commit` is the last one, which it has now reached."""

    commits: int
    commit: int | None


class LevelGraph(NamedTuple):
    """A graph at `position`, whose vertices are also right for the valid time `now`.

    If no vertex was due, the position still has an earlier time, and the next change stores `now`.
    """

    position: Position
    now: int


def catch_up(
    ledger: Ledger, graph: LiveGraph, on_progress: OnProgress | None = None
) -> CatchUpResult:
    """Bring the graph to the present time, and at least to the commit that is now the last."""
    head = ledger.head()
    last = next_number(head) - 1
    position = graph.position()
    CatchUp(ledger, graph, head, on_progress=on_progress).run(position, stores_time=bool(head))
    return CatchUpResult(commits=position.lag(last), commit=last or None)


def present(ledger: Ledger, head: Commit | None, *used: int) -> int:
    """The valid time that the graph should hold, given the times that writers have `used` as now.

    Clocks differ a little, so the latest time wins, and the graph does not move to and fro. A time
    that is far ahead of this machine's clock is ignored, as it is by reads.
    """
    clock_time = ledger.clock_time()
    times = clock_time, to_micros(head.recorded_at) if head else PAST, *used
    return max(time for time in times if time - clock_time <= CLOCK_TOLERANCE)


class _CommitMoves(NamedTuple):
    """What one commit does to the vertices, by identity hash."""

    commit: Commit
    moves: dict[str, VertexMove]


class CatchUp:
    """Brings the graph at least to the commit `head`, and to the present time.

    `planned_at` is the time that the commit after `head` takes as now, if one is about to be made.
    """

    def __init__(
        self,
        ledger: Ledger,
        graph: LiveGraph,
        head: Commit | None,
        planned_at: int = PAST,
        on_progress: OnProgress | None = None,
    ) -> None:
        self._ledger = ledger
        self._graph = graph
        self._head = head
        self._last = next_number(head) - 1
        self._planned_at = planned_at
        self._on_progress = on_progress

    def run(self, position: Position, *, stores_time: bool) -> LevelGraph:
        """Start from the position that was just read. Without `stores_time`, nothing is written
        only to note the time, because the caller's commit will do that."""
        is_retry = False

        def attempt() -> LevelGraph | None:
            nonlocal is_retry, position
            # An attempt counts only while the graph stands still, since a rival's step is progress.
            if is_retry and (current := self._graph.position()) != position:
                is_retry, position = False, current
                return None
            is_retry = True
            return self._advance(position, stores_time)

        try:
            while True:
                if level := retried(
                    attempt, _ATTEMPTS_WITHOUT_PROGRESS, ConflictError, ReplyLostError
                ):
                    return level
        except ConflictError as error:
            raise ConflictError(
                f"the live graph cannot catch up: {error.problem}",
                hint="Run this again. If `ontopin verify` finds damage, run `ontopin db rebuild`.",
                code="graph-stuck",
            ) from error

    def _advance(self, position: Position, stores_time: bool) -> LevelGraph:
        if position.commit is None:
            empty = self._graph.clear(position)
            position = self._write(GraphChange(empty, empty.moved_to(0)))
        if position.moving_to is not None:
            position = self._move_in_time(position, position.moving_to)
        now = present(self._ledger, self._head, self._planned_at, position.valid_at)
        # Time moves first, so that each commit that is replayed writes its vertices only once.
        position = self._move_in_time(position, now)
        if not position.has_reached(self._last):
            position = self._replay(position, now)
        # A write to the position makes other writers start again, so a short while is not noted.
        if stores_time and abs(now - position.valid_at) > CLOCK_TOLERANCE:
            position = self._write(GraphChange(position, position.moved_to(position.commit, now)))
        return LevelGraph(position, now)

    def _write(self, change: GraphChange, catalog: Catalog | None = None) -> Position:
        """The catalog gives the typed columns of the vertices."""
        self._graph.change(change, catalog or self._ledger.catalog)
        return change.end

    def _move_in_time(self, position: Position, valid_at: int) -> Position:
        """Move the vertices that are due, forwards or backwards. If none is, nothing is written."""
        if valid_at == position.valid_at:
            return position
        moves = self._due_moves(position, position.moved_to(position.commit, valid_at))
        steps = batches(moves, None, BYTES_PER_STEP, lambda keyed: self._move_size(keyed[1]))
        for step, following in pairwise(chain(steps, [[]])):
            end = position.moved_to(position.commit, position.valid_at if following else valid_at)
            if following:
                end = end._replace(moving_to=valid_at, moved_through=step[-1][0])
            change = graph_change(self._ledger, (move for _, move in step), position, end)
            position = self._write(change, self._stored_catalog())
        if position.moving_to is not None:  # Only damage leaves an unfinished move nothing to do.
            end = position.moved_to(position.commit, valid_at)
            position = self._write(GraphChange(position, end))
        return position

    def _due_moves(self, start: Position, end: Position) -> Iterator[tuple[str, VertexMove]]:
        after = start.moved_through
        while keys := self._graph.due(start.valid_at, end.valid_at, after, _DUE_PER_READ):
            yield from vertex_moves(self._ledger, keys, start, end)
            if len(keys) < _DUE_PER_READ:
                return
            after = keys[-1]

    def _stored_catalog(self) -> Catalog | None:
        """The store's own model, which `verify` knows even after the project's files change."""
        head = self._ledger.head()
        return head and self._ledger.catalog_version(head.schema_version)

    def _replay(self, position: Position, now: int) -> Position:
        """Apply the commits that the graph lacks. No vertex may be due by `now`."""
        reached, done = position.commit or 0, 0
        total = sum(c.entry_count for c in self._commits(reached)) if self._on_progress else 0
        for step in self._replay_steps(reached, now):
            last = step[-1].commit
            end = position.moved_to(last.commit, now)
            change = graph_change(self._ledger, _net_moves(step), position, end)
            position = self._write(change, self._ledger.catalog_version(last.schema_version))
            done += sum(each.commit.entry_count for each in step)
            if self._on_progress:
                self._on_progress(done, total)
        if not position.has_reached(self._last):
            raise ConflictError("the store was replaced by another history.")
        return position

    def _commits(self, after: int) -> Iterator[Commit]:
        return takewhile(lambda commit: commit.commit <= self._last, self._ledger.commits(after))

    def _replay_steps(self, after: int, now: int) -> Iterator[list[_CommitMoves]]:
        """Small commits share a step if they share a catalog, which gives the columns."""
        pasts = Pasts(self._ledger)
        for _, commits in groupby(self._commits(after), attrgetter("schema_version")):
            moves = (self._commit_moves(commit, pasts, now) for commit in commits)
            yield from batches(moves, None, BYTES_PER_STEP, self._commit_size)

    def _commit_moves(self, commit: Commit, pasts: Pasts, now: int) -> _CommitMoves:
        entries = self._ledger.entries(commit)
        added = {key: list(group) for key, group in groupby(entries, attrgetter("identity_hash"))}
        found = pasts.take([key for key in added if added[key][0].version > 1], commit.commit - 1)
        moves: dict[str, VertexMove] = {}
        for key, new in added.items():
            past = found.setdefault(key, Past([]))
            before = past.vertex(now)
            past.add(new)
            moves[key] = VertexMove(before, past.vertex(now))
        pasts.keep(found)
        return _CommitMoves(commit, moves)

    def _commit_size(self, commit: _CommitMoves) -> int:
        return sum(map(self._move_size, commit.moves.values())) or _LEAST_BYTES_PER_VERTEX

    def _move_size(self, move: VertexMove) -> int:
        """A transaction also holds in memory the vertices and edges that it replaces."""
        size = sum(
            vertex.entry.content.payload.size
            + BYTES_PER_EDGE * len(edges_leaving(self._ledger, vertex))
            for vertex in filter(None, move)
        )
        return max(size, _LEAST_BYTES_PER_VERTEX)


def _net_moves(commits: Sequence[_CommitMoves]) -> list[VertexMove]:
    """One move for each element, from before the first of these commits to after the last."""
    moves: dict[str, VertexMove] = {}
    for commit in commits:
        for key, move in commit.moves.items():
            moves[key] = VertexMove(moves.get(key, move).before, move.after)
    return list(moves.values())

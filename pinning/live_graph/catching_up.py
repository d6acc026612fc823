"""`db catch-up`: doing for the live graph what deferred commits left undone.

Each step moves the graph's position by compare-and-swap, in the same transaction as the graph.
So any number of processes may work at it, and any may be killed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from ...ontology.errors import ConflictError
from ..ledger.batching import batches
from ..ledger.commits import Commit, Frozen, next_number
from ..ledger.limits import BATCH_ELEMENTS, BYTES_PER_EDGE, MAX_COMMIT_BYTES
from ..ledger.live import GraphChange, Position, Vertex
from ..ports.backend import Backend, ReplyLostError
from ..ports.retrying import retried
from ..read.ledger import Ledger
from .changes import GraphBuilder, edges_leaving, with_waiting_edges
from .pasts import Past, Pasts

OnProgress: TypeAlias = Callable[[int, int], object]
"""Is told how many entries are done, and of how many."""

BYTES_PER_STEP = MAX_COMMIT_BYTES // 4

_LEAST_BYTES_PER_VERTEX = BYTES_PER_STEP // BATCH_ELEMENTS
_ATTEMPTS_WITHOUT_PROGRESS = 30


class CatchUpResult(Frozen):
    """The graph lagged by `commits`. `commit` is the last one, which it has now reached."""

    commits: int
    commit: int | None


def catch_up(
    ledger: Ledger, backend: Backend, on_progress: OnProgress | None = None
) -> CatchUpResult:
    """Bring the graph at least to the commit that is now the last."""
    last = next_number(ledger.head()) - 1
    position = backend.graph.position()
    result = CatchUpResult(commits=position.lag(last), commit=last or None)
    while not position.has_reached(last):
        advance = partial(_CatchUp(ledger, backend, last, on_progress).advance, position)
        try:
            retried(advance, _ATTEMPTS_WITHOUT_PROGRESS, ConflictError, ReplyLostError)
        except ConflictError as error:
            raise ConflictError(
                f"the live graph cannot catch up: {error.problem}",
                hint="Run this again. If `ontopin verify` finds damage, run `ontopin db rebuild`.",
                code="graph-stuck",
            ) from error
        position = backend.graph.position()
    return result


class _Move(NamedTuple):
    before: Vertex | None
    after: Vertex | None


class _Effect(NamedTuple):
    """What one commit does to the vertices, by identity hash."""

    commit: Commit
    moves: dict[str, _Move]


class _CatchUp:
    def __init__(
        self, ledger: Ledger, backend: Backend, last: int, on_progress: OnProgress | None
    ) -> None:
        self._ledger = ledger
        self._backend = backend
        self._last = last
        self._on_progress = on_progress

    def advance(self, start: Position) -> None:
        """Does nothing once the graph has left `start`, so only a standstill uses up attempts."""
        graph = self._backend.graph
        if graph.position() != start:
            return
        if start.commit is None:
            with self._backend.turn():
                graph.change(GraphChange(), self._ledger.catalog, graph.clear(start), reached=0)
        else:
            self._replay(start, start.commit)

    def _replay(self, position: Position, reached: int) -> None:
        done = 0
        total = sum(c.entry_count for c in self._commits(reached)) if self._on_progress else 0
        for step in self._steps(reached):
            last = step[-1].commit
            change = with_waiting_edges(self._ledger, self._change(step), by_commit=reached)
            catalog = self._ledger.catalog_version(last.schema_version)
            reached = last.commit
            with self._backend.turn():
                position = self._backend.graph.change(change, catalog, position, reached)
            done += sum(effect.commit.entry_count for effect in step)
            if self._on_progress:
                self._on_progress(done, total)
        if reached < self._last:
            raise ConflictError("the store was replaced by another history.")

    def _commits(self, after: int) -> Iterator[Commit]:
        return takewhile(lambda commit: commit.commit <= self._last, self._ledger.commits(after))

    def _steps(self, after: int) -> Iterator[list[_Effect]]:
        """Small commits share a step if they share a catalog, which gives the columns."""
        pasts = Pasts(self._ledger)
        for _, commits in groupby(self._commits(after), attrgetter("schema_version")):
            effects = (self._effect(commit, pasts) for commit in commits)
            yield from batches(effects, None, BYTES_PER_STEP, self._size)

    def _size(self, effect: _Effect) -> int:
        """A transaction holds in memory the vertices and edges that it replaces, too."""
        sizes = [sum(map(self._vertex_size, filter(None, move))) for move in effect.moves.values()]
        return sum(max(size, _LEAST_BYTES_PER_VERTEX) for size in sizes or [0])

    def _vertex_size(self, vertex: Vertex) -> int:
        edge_count = len(edges_leaving(self._ledger, vertex))
        return vertex.entry.content.payload.size + BYTES_PER_EDGE * edge_count

    def _effect(self, commit: Commit, pasts: Pasts) -> _Effect:
        entries = self._ledger.entries(commit)
        added = {key: list(group) for key, group in groupby(entries, attrgetter("identity_hash"))}
        found = pasts.take([key for key in added if added[key][0].version > 1], commit.commit - 1)
        moves: dict[str, _Move] = {}
        for key, new in added.items():
            past = found.setdefault(key, Past([]))
            before = past.vertex
            past.add(new)
            moves[key] = _Move(before, past.vertex)
        pasts.keep(found)
        return _Effect(commit, moves)

    def _change(self, step: Sequence[_Effect]) -> GraphChange:
        moves: dict[str, _Move] = {}
        for effect in step:
            for key, move in effect.moves.items():
                moves[key] = _Move(moves.get(key, move).before, move.after)
        builder = GraphBuilder(self._ledger)
        for before, after in moves.values():
            builder.move(before, after, {})
        return builder.change()

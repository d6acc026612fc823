"""`db rebuild`: the live graph, made again from the ledger."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Protocol

from ...ontology.errors import ConflictError, InputError
from ..ledger.batching import batches
from ..ledger.commits import Frozen, next_number
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import Edge, GraphChange, Position, Vertex
from ..live_graph.catching_up import BYTES_PER_STEP, catch_up, present
from ..live_graph.changes import edges_leaving
from ..ports.backend import LiveGraph, ReplyLostError
from ..ports.inspection import Inspector
from ..ports.retrying import retried
from ..read.ledger import Ledger
from .verifying import verify

_ATTEMPTS = 30


class RebuildResult(Frozen):
    """`commit` is the last one that the graph now reflects."""

    vertices: int
    commit: int | None


class _WriterInTurn(Protocol):
    ledger: Ledger
    graph: LiveGraph


def rebuild(
    ledger: Ledger, inspector: Inspector, turn: AbstractContextManager[_WriterInTurn]
) -> RebuildResult:
    """Until this ends the graph is at no commit, so any catch-up finishes an interrupted run."""
    if problems := verify(ledger, inspector, with_graph=False).problems:
        raise InputError(
            f"{problems[0]}. The ledger itself is damaged, so the live graph is left as "
            "evidence. `ontopin verify` lists all the damage.",
            hint="Import a backup into an empty store.",
        )
    with turn as writer:
        ledger, graph = writer.ledger, writer.graph
        start = retried(lambda: _begin(ledger, graph), _ATTEMPTS, ConflictError, ReplyLostError)
        # After a lost reply or a restart of the database, catching up goes on from where it is.
        with suppress(ConflictError, ReplyLostError):
            _fill(ledger, graph, graph.clear(start))
        reached = catch_up(ledger, graph).commit
        count = sum(1 for _ in inspector.vertex_iris())
    return RebuildResult(vertices=count, commit=reached)


def _begin(ledger: Ledger, graph: LiveGraph) -> Position:
    """Mark the graph as half rebuilt."""
    start = graph.position()
    change = GraphChange(start, start.moved_to(None))
    graph.change(change, ledger.catalog)
    return change.end


def _fill(ledger: Ledger, graph: LiveGraph, position: Position) -> None:
    head = ledger.head()
    last, now = next_number(head) - 1, present(ledger, head)
    full = position.moved_to(last, now)

    def vertices() -> Iterator[Vertex]:
        return filter(None, map(full.vertex, ledger.scan()))

    def add(created: Sequence[Vertex] = (), edges: Sequence[Edge] = ()) -> Position:
        change = GraphChange(position, position.moved_to(None), created=created, edges=edges)
        graph.change(change, ledger.catalog)
        return change.end

    for batch in batches(
        vertices(), BATCH_ELEMENTS, BYTES_PER_STEP, lambda vertex: vertex.entry.content.payload.size
    ):
        position = add(created=batch)
    # An edge is made only if both its ends are there, so the edges need a pass of their own.
    edges = (edge for vertex in vertices() for edge in edges_leaving(ledger, vertex))
    for batch in batches(
        edges, BATCH_ELEMENTS, BYTES_PER_STEP, lambda edge: len(edge.source) + len(edge.target)
    ):
        position = add(edges=batch)
    graph.change(GraphChange(position, position.moved_to(last, now)), ledger.catalog)

"""`db rebuild`: the live graph, made again from the ledger."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...ontology.errors import ConflictError, InputError
from ..ledger.batching import batches
from ..ledger.commits import Frozen, next_number
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import Edge, GraphChange, Position, Vertex
from ..live_graph.catching_up import BYTES_PER_STEP, catch_up, present
from ..live_graph.changes import edges_leaving
from ..ports.backend import Backend, LiveGraph, ReplyLostError
from ..ports.retrying import retried
from ..read.ledger import Ledger
from .verifying import verify

_ATTEMPTS = 30


class RebuildResult(Frozen):
    """`commit` is the last one that the graph now reflects."""

    vertices: int
    commit: int | None


def rebuild(ledger: Ledger, backend: Backend) -> RebuildResult:
    """Until this ends the graph is at no commit, so any catch-up finishes an interrupted run."""
    if problems := verify(ledger, backend.inspector(), with_graph=False).problems:
        raise InputError(
            f"{problems[0]}. The ledger itself is damaged, so the live graph is left as "
            "evidence. `ontopin verify` lists all the damage.",
            hint="Import a backup into an empty store.",
        )
    graph = backend.graph
    with backend.turn():
        start = retried(lambda: _begin(ledger, graph), _ATTEMPTS, ConflictError, ReplyLostError)
        # A writer on another machine does not wait for our turn to end. It starts to catch up
        # instead, and then so do we, because two catch-ups never undo each other's work.
        with suppress(ConflictError, ReplyLostError):
            _fill(ledger, graph, graph.clear(start))
        reached = catch_up(ledger, backend).commit
        count = sum(1 for _ in backend.inspector().vertex_iris())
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

"""`db rebuild`: the live graph, made again from the ledger."""

from collections.abc import Iterator
from contextlib import suppress

from ...ontology.errors import ConflictError, InputError
from ..ledger.batching import batches
from ..ledger.commits import Frozen, next_number
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import GraphChange, Position, Vertex, vertex_by
from ..live_graph.catching_up import BYTES_PER_STEP, catch_up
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
    """Until it ends, the graph says that it has reached no commit, so any catch-up finishes it."""
    if problems := verify(ledger, backend.inspector(), with_graph=False).problems:
        raise InputError(
            f"{problems[0]}. The ledger itself is damaged, so the live graph is left as "
            "evidence. `ontopin verify` lists all the damage.",
            hint="Import a backup into an empty store.",
        )
    graph = backend.graph
    with backend.turn():
        start = retried(
            lambda: graph.change(GraphChange(), ledger.catalog, graph.position(), reached=None),
            _ATTEMPTS,
            ConflictError,
            ReplyLostError,
        )
        # A writer on another machine does not wait for our turn to end. It starts to catch up
        # instead, and then so do we, since two who catch up do not undo each other's work.
        with suppress(ConflictError, ReplyLostError):
            _fill(ledger, graph, graph.clear(start))
        reached = catch_up(ledger, backend).commit
        count = sum(1 for _ in backend.inspector().vertex_iris())
    return RebuildResult(vertices=count, commit=reached)


def _fill(ledger: Ledger, graph: LiveGraph, position: Position) -> None:
    last = next_number(ledger.head()) - 1
    for change in _changes(ledger, last):
        position = graph.change(change, ledger.catalog, position, reached=None)
    graph.change(GraphChange(), ledger.catalog, position, reached=last)


def _changes(ledger: Ledger, last: int) -> Iterator[GraphChange]:
    for vertices in batches(
        _vertices(ledger, last),
        BATCH_ELEMENTS,
        BYTES_PER_STEP,
        lambda vertex: vertex.entry.content.payload.size,
    ):
        yield GraphChange(created=vertices)
    # An edge is made only if both its ends are there, so these need a pass of their own.
    edges = (edge for vertex in _vertices(ledger, last) for edge in edges_leaving(ledger, vertex))
    for load in batches(
        edges, BATCH_ELEMENTS, BYTES_PER_STEP, lambda edge: len(edge.source) + len(edge.target)
    ):
        yield GraphChange(edges=load)


def _vertices(ledger: Ledger, last: int) -> Iterator[Vertex]:
    return filter(None, (vertex_by(history, last) for history in ledger.scan()))

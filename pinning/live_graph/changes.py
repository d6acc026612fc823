"""Working out which vertices and edges to write when elements change their vertices."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..ledger.batching import batches
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import Edge, GraphChange, Position, Vertex, edges_of
from ..read.ledger import Ledger


class VertexMove(NamedTuple):
    """An element's vertex before and after a change. `None` means that it has no vertex."""

    before: Vertex | None
    after: Vertex | None


class GraphBuilder:
    """Collects moves of vertices into the change that takes the graph from `start` to `end`.

    `in_flight` is the change before this one, if the store may not show it yet.
    """

    def __init__(
        self, ledger: Ledger, start: Position, end: Position, in_flight: GraphChange | None = None
    ) -> None:
        self._in_flight = in_flight
        self._ledger = ledger
        self._start = start
        self.end = end
        self._removed: list[str] = []
        self._unlinked: list[str] = []
        self._created: list[Vertex] = []
        self._updated: list[Vertex] = []
        self._edges: list[Edge] = []

    def move(self, move: VertexMove, known_edges: Mapping[int, list[Edge]]) -> None:
        """`known_edges` gives, by version, the edges of the entries that are not yet stored."""

        def leaving(vertex: Vertex) -> list[Edge]:
            known = known_edges.get(vertex.entry.version)
            return edges_leaving(self._ledger, vertex) if known is None else known

        before, after = move
        if before == after:
            return
        # A vertex cannot change its type, so an element that gains a Kind gets a new vertex.
        if before and after and _vertex_type(before) == _vertex_type(after):
            self._updated.append(after)
            # Deleting an edge searches its target's list of edges, so unchanged edges are kept.
            if leaving(before) != leaving(after):
                self._unlinked.append(after.entry.element.ontology_iri)
                self._edges += leaving(after)
            return
        if before:
            self._removed.append(before.entry.element.ontology_iri)
        if after:
            self._created.append(after)
            self._edges += leaving(after)

    def change(self) -> GraphChange:
        edges = [*self._edges, *dict.fromkeys(self._waiting_edges())]
        return GraphChange(
            self._start,
            self.end,
            self._removed,
            self._unlinked,
            self._created,
            self._updated,
            edges,
        )

    def _waiting_edges(self) -> Iterator[Edge]:
        """The edges from other vertices to those that this change creates."""
        ledger, in_flight = self._ledger, self._in_flight
        created = {vertex.entry.element.ontology_iri for vertex in self._created}
        rewritten = {*created, *self._removed, *self._unlinked}
        if in_flight:
            yield from (edge for edge in in_flight.edges if edge.target in created)
            rewritten.update(in_flight.removed, in_flight.unlinked)
            rewritten.update(vertex.entry.element.ontology_iri for vertex in in_flight.created)
        sources = ledger.identities_mentioning(created, by_commit=self._start.commit)
        for keys in batches(sorted(sources), BATCH_ELEMENTS):
            for history in ledger.histories(keys).values():
                is_rewritten = history[-1].element.ontology_iri in rewritten
                if not is_rewritten and (vertex := self._start.vertex(history)):
                    yield from (e for e in edges_leaving(ledger, vertex) if e.target in created)


def vertex_moves(
    ledger: Ledger, identity_hashes: Collection[str], start: Position, end: Position
) -> Iterator[tuple[str, VertexMove]]:
    """How these elements' vertices differ at two positions, in the order of their identity hashes.

    `end` may lie before or after `start`, in commits and in valid time. The ledger must hold the
    commits of both.
    """
    for keys in batches(sorted(identity_hashes), BATCH_ELEMENTS):
        for key, history in sorted(ledger.histories(keys).items()):
            move = VertexMove(start.vertex(history), end.vertex(history))
            if move.before != move.after:
                yield key, move


def graph_change(
    ledger: Ledger, moves: Iterable[VertexMove], start: Position, end: Position
) -> GraphChange:
    """The change that makes these moves between stored entries, at most one for each element."""
    builder = GraphBuilder(ledger, start, end)
    for move in moves:
        builder.move(move, {})
    return builder.change()


def edges_leaving(ledger: Ledger, vertex: Vertex) -> list[Edge]:
    entry = vertex.entry
    return edges_of(entry.element.ontology_iri, entry.content, ledger.catalog_of(entry))


def _vertex_type(vertex: Vertex) -> tuple[str, str]:
    return vertex.entry.element.kind, vertex.entry.element.object_type

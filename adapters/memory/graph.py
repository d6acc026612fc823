"""The live graph in dictionaries."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from heapq import nsmallest
from operator import itemgetter
from threading import RLock

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError
from ...pinning.ledger.entries import FUTURE
from ...pinning.ledger.live import (
    Edge,
    GraphChange,
    Position,
    StoredVertex,
    Vertex,
    vertex_properties,
)


class MemoryGraph:
    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._position = Position(0, moves=0)
        self._vertices: dict[str, Vertex] = {}
        self._ends: list[tuple[int, str]] = []
        """The index for `due`: the end and the IRI of each vertex that ends, in order."""
        self._edges_from: defaultdict[str, set[Edge]] = defaultdict(set)
        self._edges_to: defaultdict[str, set[Edge]] = defaultdict(set)

    def iris(self) -> list[str]:
        with self._lock:
            return sorted(self._vertices)

    def vertex(self, iri: str) -> tuple[StoredVertex, list[Edge]] | None:
        """The vertex, and the edges that leave it."""
        with self._lock:
            if (vertex := self._vertices.get(iri)) is None:
                return None
            stored = StoredVertex(iri, vertex_properties(vertex), (vertex.entry.commit,))
            return stored, list(self._edges_from[iri])

    def position(self) -> Position:
        with self._lock:
            return self._position

    def require(self, position: Position) -> None:
        if position != self.position():
            raise ConflictError("another writer has changed the live graph.")

    def due(self, valid_at: int, moving_to: int, after: str, limit: int) -> list[str]:
        with self._lock:
            if moving_to < valid_at:
                found = (v for v in self._vertices.values() if v.start > moving_to)
            else:
                ends = self._ends
                first, last = (
                    bisect_right(ends, t, key=itemgetter(0)) for t in (valid_at, moving_to)
                )
                found = (self._vertices[iri] for _, iri in ends[first:last])
            keys = (vertex.entry.identity_hash for vertex in found)
            return nsmallest(limit, (key for key in keys if key > after))

    def clear(self, at: Position) -> Position:
        change = GraphChange(at, at.moved_to(None), removed=self.iris())
        self.change(change, None)
        return change.end

    def change(self, change: GraphChange, catalog: Catalog | None) -> None:
        with self._lock:
            self.require(change.start)
            self._position = change.end
            for iri in change.removed:
                self._put(iri, None)
                self._drop(self._edges_from[iri] | self._edges_to[iri])
            for iri in change.unlinked:
                self._drop(set(self._edges_from[iri]))
            for vertex in *change.created, *change.updated:
                self._put(vertex.entry.element.ontology_iri, vertex)
            for edge in change.edges:
                if edge.source in self._vertices and edge.target in self._vertices:
                    self._edges_from[edge.source].add(edge)
                    self._edges_to[edge.target].add(edge)

    def _put(self, iri: str, vertex: Vertex | None) -> None:
        if (old := self._vertices.pop(iri, None)) and old.end < FUTURE:
            del self._ends[bisect_left(self._ends, (old.end, iri))]
        if vertex:
            self._vertices[iri] = vertex
            if vertex.end < FUTURE:
                insort(self._ends, (vertex.end, iri))

    def _drop(self, edges: set[Edge]) -> None:
        for edge in edges:
            self._edges_from[edge.source].discard(edge)
            self._edges_to[edge.target].discard(edge)

"""The live graph in dictionaries."""

from collections import defaultdict
from threading import RLock

from ...ontology.catalog import Catalog
from ...ontology.errors import ConflictError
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
        self._edges_from: defaultdict[str, set[Edge]] = defaultdict(set)
        self._edges_to: defaultdict[str, set[Edge]] = defaultdict(set)

    def iris(self) -> list[str]:
        with self._lock:
            return sorted(self._vertices)

    def vertex(self, iri: str) -> tuple[StoredVertex, list[Edge]] | None:
        """With the edges that leave it."""
        with self._lock:
            if (vertex := self._vertices.get(iri)) is None:
                return None
            stored = StoredVertex(iri, vertex_properties(vertex), (vertex.entry.commit,))
            return stored, list(self._edges_from[iri])

    def position(self) -> Position:
        with self._lock:
            return self._position

    def clear(self, at: Position) -> Position:
        return self.change(GraphChange(removed=self.iris()), None, at, reached=None)

    def change(
        self, change: GraphChange, catalog: Catalog | None, at: Position, reached: int | None
    ) -> Position:
        with self._lock:
            if at != self._position:
                raise ConflictError("another writer has changed the live graph.")
            self._position = at.moved_to(reached)
            for iri in change.removed:
                self._vertices.pop(iri, None)
                self._drop(self._edges_from[iri] | self._edges_to[iri])
            for iri in change.unlinked:
                self._drop(set(self._edges_from[iri]))
            for vertex in *change.created, *change.updated:
                self._vertices[vertex.entry.element.ontology_iri] = vertex
            for edge in change.edges:
                if edge.source in self._vertices and edge.target in self._vertices:
                    self._edges_from[edge.source].add(edge)
                    self._edges_to[edge.target].add(edge)
            return self._position

    def _drop(self, edges: set[Edge]) -> None:
        for edge in edges:
            self._edges_from[edge.source].discard(edge)
            self._edges_to[edge.target].discard(edge)

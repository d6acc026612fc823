"""The ledger and the live graph in dictionaries."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING

from ....ontology.catalog import Catalog
from ....ontology.errors import ConflictError
from ....ontology.instants import to_micros
from ....pinning.model.commits import Commit
from ....pinning.model.entries import Entry, History
from ....pinning.model.live import Edge, GraphChange, StoredVertex, Vertex, vertex_properties
from ....pinning.ports.backend import Change

if TYPE_CHECKING:
    from ....pinning.ports.inspection import Inspector


class MemoryBackend:
    def __init__(self) -> None:
        self._lock = RLock()
        self._turn = RLock()
        self._commits: list[Commit] = []
        self._catalogs: dict[str, str] = {}
        self._histories: defaultdict[str, History] = defaultdict(list)
        self._versions_by_commit: dict[int, list[tuple[str, int]]] = {}
        self._mentions: defaultdict[str, set[str]] = defaultdict(set)
        self._vertices: dict[str, Vertex] = {}
        self._edges_from: defaultdict[str, set[Edge]] = defaultdict(set)
        self._edges_to: defaultdict[str, set[Edge]] = defaultdict(set)

    def appender(self, change: Change) -> Callable[[], None]:
        return partial(self._append, change)

    def _append(self, change: Change) -> None:
        commit = change.commit
        with self._lock:
            if commit.commit <= len(self._commits):
                raise ConflictError(f"commit {commit.commit} is taken.")
            self._commits.append(commit)
            self._catalogs[commit.schema_version] = change.catalog.document
            for entry, keys in zip(change.entries, change.mentions, strict=True):
                self._histories[entry.identity_hash].append(entry)
                for key in keys:
                    self._mentions[key].add(entry.identity_hash)
            self._versions_by_commit[commit.commit] = sorted(entry[:2] for entry in change.entries)
            for identity, version in change.superseded:
                history = self._histories[identity]
                history[version - 1] = history[version - 1]._replace(
                    superseded_at=to_micros(commit.recorded_at)
                )
            self.change_graph(change.graph, change.catalog)

    def turn(self) -> AbstractContextManager[object]:
        return self._turn

    def head(self, recorded_by: int | None = None) -> Commit | None:
        with self._lock:
            count = len(self._commits)
            if recorded_by is not None:
                count = bisect_right(
                    self._commits, recorded_by, key=lambda c: to_micros(c.recorded_at)
                )
            return self._commits[count - 1] if count else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        with self._lock:
            return self._commits[max(after, 0) : max(after, 0) + limit]

    def catalog_document(self, schema_version: str) -> str | None:
        with self._lock:
            return self._catalogs.get(schema_version)

    def entries(self, commit: int) -> list[Entry]:
        with self._lock:
            versions = self._versions_by_commit.get(commit, ())
            return [self._histories[identity][version - 1] for identity, version in versions]

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        with self._lock:
            return {
                key: list(self._histories[key]) for key in identity_hashes if key in self._histories
            }

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        with self._lock:
            keys = sorted(key for key in self._histories if key > after)
        for key in keys:
            history = self.histories([key])[key]
            if object_types is None or any(e.element.object_type in object_types for e in history):
                yield history

    def mentioning(self, keys: Collection[str]) -> set[str]:
        with self._lock:
            return {identity for key in keys for identity in self._mentions.get(key, ())}

    def live_graph(self) -> Iterator[tuple[StoredVertex, list[Edge]]]:
        with self._lock:
            graph = [
                (iri, vertex, list(self._edges_from[iri])) for iri, vertex in self._vertices.items()
            ]
        for iri, vertex, edges in sorted(graph):
            yield StoredVertex(iri, vertex_properties(vertex), (vertex.entry.commit,)), edges

    def inspector(self) -> "Inspector":
        from .inspection import MemoryInspector

        return MemoryInspector(self)

    def clear_graph(self) -> None:
        self.change_graph(GraphChange(removed=list(self._vertices)))

    def change_graph(self, change: GraphChange, catalog: Catalog | None = None) -> None:
        with self._lock:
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

    def close(self) -> None:
        """There is nothing to release."""

    def _drop(self, edges: set[Edge]) -> None:
        for edge in edges:
            self._edges_from[edge.source].discard(edge)
            self._edges_to[edge.target].discard(edge)

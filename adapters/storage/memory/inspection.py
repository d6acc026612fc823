"""The inspection port on the memory backend."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ....ontology.catalog import Catalog
from ....pinning.model.commits import Commit, next_number
from ....pinning.model.entries import Entry
from ....pinning.model.live import Edge, StoredVertex
from ....pinning.ports.inspection import Problem, StoredEntry

if TYPE_CHECKING:
    from .backend import MemoryBackend


class MemoryInspector:
    def __init__(self, backend: "MemoryBackend") -> None:
        self._backend = backend
        self._graph: dict[str, tuple[StoredVertex, list[Edge]]] = {}
        self._graph_is_of: int | None = None

    def last_commit(self) -> int:
        return next_number(self._backend.head()) - 1

    def commits(self, after: int, limit: int) -> list[tuple[int, Commit | None]]:
        return [(commit.commit, commit) for commit in self._backend.commits(after, limit)]

    def entries(self, commit: int) -> list[StoredEntry]:
        return [StoredEntry(entry) for entry in self._backend.entries(commit)]

    def entries_of(self, identity_hashes: Collection[str]) -> list[Entry]:
        histories = self._backend.histories(identity_hashes)
        return [entry for history in histories.values() for entry in history]

    def identities(self) -> Iterator[str]:
        return (history[0].identity_hash for history in self._backend.scan())

    def in_ledger(self, identity_hashes: Collection[str]) -> set[str]:
        return set(self._backend.histories(identity_hashes))

    def vertex_iris(self) -> Iterator[str]:
        return iter(self._live_graph())

    def in_graph(self, iris: Collection[str]) -> set[str]:
        return self._live_graph().keys() & iris

    def vertices(
        self, catalogs_by_iri: Mapping[str, Sequence[Catalog]]
    ) -> dict[str, tuple[StoredVertex, list[Edge]]]:
        graph = self._live_graph()
        return {iri: graph[iri] for iri in catalogs_by_iri if iri in graph}

    def unfiled(self) -> Iterator[Problem]:
        return iter(())

    def _live_graph(self) -> dict[str, tuple[StoredVertex, list[Edge]]]:
        if (last := self.last_commit()) != self._graph_is_of:
            self._graph = {found[0].ontology_iri: found for found in self._backend.live_graph()}
            self._graph_is_of = last
        return self._graph

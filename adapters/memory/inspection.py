"""The inspection port on the memory backend."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ...ontology.catalog import Catalog
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.live import Edge, StoredVertex
from ...pinning.ledger.marks import Mark
from ...pinning.ports.inspection import Damage, StoredEntry
from ..erasure.remnants import Remnants
from .graph import MemoryGraph
from .ledger import MemoryLedger
from .turns import MemoryTurns


class MemoryInspector:
    def __init__(
        self,
        ledger: MemoryLedger,
        graph: MemoryGraph,
        turns: MemoryTurns,
        remnants: Remnants,
    ) -> None:
        self.has_remnants = remnants.are_expected
        self.graph_position = graph.position
        self._ledger = ledger
        self._graph = graph
        self._turns = turns

    def pause(self) -> None:
        """A transaction's rows appear all at once."""

    def moves(self) -> int:
        return self._turns.moves

    def catalog_document(self, schema_version: str) -> object:
        return self._ledger.catalog_document(schema_version)

    def last_commit(self) -> int:
        return self._ledger.last_commit()

    def published(self) -> tuple[int, int | None]:
        horizon = self._ledger.horizon()
        return horizon.last_commit, horizon.erasing_after

    def commits(self, after: int, limit: int) -> list[tuple[int, Commit | None]]:
        return [(commit.commit, commit) for commit in self._ledger.commits(after, limit)]

    def entries(self, commit: int) -> list[StoredEntry]:
        found = self._ledger.commits(commit - 1, 1)
        return [StoredEntry(entry) for each in found for entry in self._ledger.entries(each)]

    def entries_of(self, identity_hashes: Collection[str]) -> list[Entry]:
        histories = self._ledger.histories(identity_hashes)
        return [entry for history in histories.values() for entry in history]

    def marks(self, commit: int) -> list[Mark]:
        return self._ledger.marks_in(self._ledger.commits(commit - 1, 1))

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        return self._ledger.marks_of(identity_hashes)

    def identities(self) -> Iterator[tuple[str, int]]:
        # These entries are in memory already, so reading them takes no more.
        return ((history[0].identity_hash, 0) for history in self._ledger.scan())

    def in_ledger(self, identity_hashes: Collection[str]) -> set[str]:
        return set(self._ledger.histories(identity_hashes))

    def vertex_iris(self) -> Iterator[str]:
        return iter(self._graph.iris())

    def in_graph(self, iris: Collection[str]) -> set[str]:
        return {iri for iri in iris if self._graph.vertex(iri)}

    def vertices(
        self, catalogs_by_iri: Mapping[str, Sequence[Catalog]]
    ) -> dict[str, tuple[StoredVertex, list[Edge]]]:
        return {iri: found for iri in catalogs_by_iri if (found := self._graph.vertex(iri))}

    def unfiled(self) -> Iterator[Damage]:
        return iter(())

"""The port through which a store is read without being trusted, and what may be found there."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ...ontology.catalog import Catalog
from ..ledger.commits import Commit
from ..ledger.entries import Entry
from ..ledger.live import Edge, Position, StoredVertex
from ..ledger.marks import Mark


class Damage(NamedTuple):
    """One way in which a store or a bundle is not as it was written."""

    check: str
    message: str
    commit: int | None = None
    element: str | None = None
    """The element's IRI."""

    def __str__(self) -> str:
        commit = "" if self.commit is None else f"commit {self.commit}"
        return ": ".join(filter(None, [commit, self.element, self.message]))


class StoredEntry(NamedTuple):
    entry: Entry
    """Any field of it may be missing or of the wrong type."""
    mentions: object = None
    """The keys that it is filed under, if the backend keeps them beside it."""


class Inspector(Protocol):
    """Reads every stored row, published or not. No method fails on a damaged row."""

    def pause(self) -> None:
        """Wait before a second look, since a transaction's rows do not all appear at once."""
        ...

    def moves(self) -> object:
        """It changes whenever a writer takes its turn, or changes the ledger."""
        ...

    def catalog_document(self, schema_version: str) -> object: ...

    def last_commit(self) -> int:
        """The highest number in use, or 0. That commit may not be published yet."""
        ...

    def published(self) -> tuple[int, int | None]:
        """The `last_commit` and the `erasing_after` of the readers' `Horizon`."""
        ...

    def commits(self, after: int, limit: int) -> list[tuple[int, Commit | None]]:
        """In order of their numbers. One that cannot be read is `None`."""
        ...

    def entries(self, commit: int) -> list[StoredEntry]: ...

    def entries_of(self, identity_hashes: Collection[str]) -> list[Entry]:
        """In any order. Any field of them may be missing or of the wrong type."""
        ...

    def marks(self, commit: int) -> list[Mark]:
        """Any field of them may be missing or of the wrong type."""
        ...

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]: ...

    def identities(self) -> Iterator[tuple[str, int]]:
        """Each identity hash with roughly the bytes of its entries, without holding them all."""
        ...

    def in_ledger(self, identity_hashes: Collection[str]) -> set[str]: ...

    def graph_position(self) -> Position: ...

    def vertex_iris(self) -> Iterator[str]:
        """The IRI of each live vertex, without holding them all."""
        ...

    def in_graph(self, iris: Collection[str]) -> set[str]: ...

    def vertices(
        self, catalogs_by_iri: Mapping[str, Sequence[Catalog]]
    ) -> dict[str, tuple[StoredVertex, list[Edge]]]:
        """Each vertex with the edges that leave it. It was written under one of its catalogs."""
        ...

    def has_remnants(self) -> bool:
        """The same as `Backend.has_remnants`."""
        ...

    def unfiled(self) -> Iterator[Damage]:
        """The rows that the other methods would not find, as when their key is missing."""
        ...

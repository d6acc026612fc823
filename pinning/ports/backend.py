"""The port that a database implements. It stores; every rule is in this package."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError
from ..model.commits import Commit
from ..model.entries import Entry, History
from ..model.live import GraphChange

if TYPE_CHECKING:
    from .inspection import Inspector

FORMAT_VERSION = 1


class ReplyLostError(BackendError):
    """The connection dropped, so the write may or may not have happened."""


class Change(NamedTuple):
    """All that one commit writes."""

    commit: Commit
    catalog: Catalog
    is_new_catalog: bool
    """Whether the commit before had another one."""
    entries: Sequence[Entry]
    mentions: Sequence[Sequence[str]]
    """For each entry, the keys under which `mentioning` must find its element."""
    superseded: Sequence[tuple[str, int]]
    """The identity hash and version of each stored entry to mark with the commit's time."""
    graph: GraphChange


class PinBackend(Protocol):
    """Every method may be called from any thread."""

    def appender(self, change: Change) -> Callable[[], None]:
        """Do all that can be done ahead, and return the function that stores the change.

        That stores all of it, durably, or none of it. A commit number in use is a `ConflictError`.
        """
        ...

    def turn(self) -> AbstractContextManager[object]:
        """Wait in line with the writers nearby. This is for fairness; safety needs no lock."""
        ...

    def head(self, recorded_by: int | None = None) -> Commit | None:
        """The last commit, or the last one by this time."""
        ...

    def commits(self, after: int, limit: int) -> list[Commit]:
        """In order of their numbers."""
        ...

    def catalog_document(self, schema_version: str) -> str | None: ...

    def entries(self, commit: int) -> list[Entry]:
        """Those of one commit, by identity hash and version."""
        ...

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        """For those of the elements that have any."""
        ...

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        """Every history past this identity hash, in their order, without holding them all."""
        ...

    def mentioning(self, keys: Collection[str]) -> set[str]:
        """The identity hashes of the elements with an entry stored under any of these keys."""
        ...

    def inspector(self) -> "Inspector":
        """Reads what is stored without trusting it."""
        ...

    def clear_graph(self) -> None:
        """Drop the live graph, and nothing of the ledger."""
        ...

    def change_graph(self, change: GraphChange, catalog: Catalog) -> None:
        """Change the live graph with no commit, to rebuild it."""
        ...

    def close(self) -> None: ...

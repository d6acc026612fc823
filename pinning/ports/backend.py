"""The ports that a database implements. It stores; every rule is in the core."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError, ConflictError
from ..ledger.commits import Commit
from ..ledger.entries import Entry, Fingerprint, History
from ..ledger.live import GraphChange, Position
from ..ledger.marks import Mark
from .inspection import Inspector

FORMAT_VERSION = 2


class ReplyLostError(BackendError):
    """The connection dropped, so the write may or may not have happened."""

    code = "reply-lost"


class RestartedError(ConflictError):
    """The server that a write was meant for is gone, so no earlier request can still arrive."""

    code = "restarted"


class NoStoreError(BackendError):
    """Nothing has made the store yet, and a read does not."""

    code = "no-store"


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
    """The identity hash and version of each stored entry to stamp with the commit's time."""
    marks: Sequence[Mark]
    erased: Sequence[tuple[Entry, Sequence[str]]]
    """Each takes the place of the stored entry that had its text, and is filed under these keys."""
    erased_marks: Sequence[Mark]
    """Each takes the place of the stored mark that had its text."""
    graph: GraphChange | None
    """`None` if the commit is deferred: the graph and its position stay as they are."""


class StoredLedger(Protocol):
    """The commits with their entries and marks, which are the truth."""

    def head(self, recorded_by: int | None = None) -> Commit | None:
        """The last commit, or the last one by this time."""
        ...

    def commits(self, after: int, limit: int) -> list[Commit]:
        """In order of their numbers."""
        ...

    def model_turns(self) -> list[int]:
        """In order, the number of each catalog's first commit. If there are several catalogs,
        that of the last migration's last commit too."""
        ...

    def catalog_document(self, schema_version: str) -> str | None: ...

    def entries(self, commit: Commit) -> list[Entry]:
        """By identity hash and version. It waits, if a new commit is not yet wholly visible."""
        ...

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        """For those of the elements that have any."""
        ...

    def head_and_history(self, identity_hash: str) -> tuple[Commit | None, History]:
        """`head` and then one history, which may be empty, for the price of one request."""
        ...

    def fingerprints(self, identity_hashes: Collection[str]) -> dict[str, Fingerprint]:
        """That of the last entry, for those of the elements that have any."""
        ...

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        """Every history past this identity hash, in their order, without holding them all."""
        ...

    def mentioning(
        self, keys: Collection[str], enough: int | None = None, by_commit: int | None = None
    ) -> set[str]:
        """The identity hashes of the elements with an entry stored under any of these keys.

        It may stop at any `enough` of them. If it gives fewer, those are all. With `by_commit`,
        the entries of later commits do not count.
        """
        ...

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        """By commit and key. It waits as `entries` does."""
        ...

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        """By commit and key."""
        ...

    def erasures(self, after: int) -> list[Mark]:
        """The marks of erasure in the commits after this one, by commit and key."""
        ...


class LiveGraph(Protocol):
    """A projection of the ledger for users' own queries, which knows its own position.

    Each transaction moves that position too. It raises a `ConflictError`, and changes nothing,
    unless the graph is at the position from which the caller starts.
    """

    def position(self) -> Position: ...

    def clear(self, at: Position) -> Position:
        """Remove every vertex. From the first transaction on, the graph reflects no commit."""
        ...

    def change(self, change: GraphChange, catalog: Catalog) -> None:
        """Change it with no commit, in one transaction."""
        ...

    def due(self, valid_at: int, moving_to: int, after: str, limit: int) -> list[str]:
        """In order, the identity hashes past `after` whose vertices may differ at the two times.

        Forwards, those are the vertices that end in between, and an index must find them.
        Backwards, which is rare, they are the vertices that begin after `moving_to`.
        """
        ...


class Backend(Protocol):
    """A ledger and its live graph. Every method may be called from any thread."""

    @property
    def ledger(self) -> StoredLedger: ...

    @property
    def graph(self) -> LiveGraph: ...

    def create(self) -> None:
        """Make the store if there is none. Until then, reads may raise a `NoStoreError`."""
        ...

    def appender(self, change: Change) -> Callable[[], None]:
        """Do all that can be done ahead, and return the function that stores the change.

        That stores all of it, durably, or none of it. Unless the commit follows the stored head,
        it raises a `ConflictError`. So it does if the change has a graph, and the live graph is
        not where that starts.
        """
        ...

    def turn(self) -> AbstractContextManager[object]:
        """Wait in line with the writers nearby. This is for fairness; safety needs no lock."""
        ...

    def has_remnants(self) -> bool:
        """Whether a commit from here has erased text, and `wipe` has not run to its end since."""
        ...

    def wipe(self) -> None:
        """Remove what is left of erased text from the database's files, if they are ours."""
        ...

    def inspector(self) -> Inspector:
        """Reads what is stored without trusting it."""
        ...

    def close(self) -> None: ...

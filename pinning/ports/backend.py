"""The ports that a database implements. A database only stores, and every rule is in the core."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError, ConflictError
from ..ledger.commits import Commit
from ..ledger.entries import Entry, Fingerprint, History
from ..ledger.live import GraphChange, Position
from ..ledger.marks import Mark
from .inspection import Inspector
from .turns import Turns

FORMAT_VERSION = 3

EVERY_COMMIT = 2**62
"""As `by_commit`, it leaves no commit out."""


class NoAnswerError(BackendError):
    """The database cannot be reached or cannot serve now, so another request would fail too."""


class ReplyLostError(NoAnswerError):
    """The connection dropped, so the write may or may not have happened."""

    code = "reply-lost"


class RestartedError(ConflictError):
    """The server that a write was meant for is gone, so no earlier request can still arrive."""

    code = "restarted"


class TooLargeError(BackendError):
    """The server refused a transaction for its size, and stored none of it."""

    code = "too-large-to-store"


class NoStoreError(BackendError):
    """The store has not been made yet, and a read does not make it."""

    code = "no-store"


class Horizon(NamedTuple):
    """How much of the stored ledger readers may see."""

    head: Commit | None
    """The last published commit. Any later ones belong to a run that has not finished."""
    erasing_after: int | None = None
    """If it is set, the commits after this one have erased text that may still be stored."""

    @property
    def last_commit(self) -> int:
        return self.head.commit if self.head else 0


class CommitRows(NamedTuple):
    """All that one commit writes."""

    commit: Commit
    catalog: Catalog
    is_new_catalog: bool
    """True if the commit before had another catalog."""
    entries: Sequence[Entry]
    mentions: Sequence[Sequence[str]]
    """For each entry, the keys under which `mentioning` must find its element."""
    superseded: Sequence[tuple[str, int]]
    """The identity hash and version of each stored entry to stamp with the commit's time."""
    marks: Sequence[Mark]
    graph: GraphChange | None
    """`None` if the commit is deferred: the graph and its position stay as they are."""


class StoredLedger(Protocol):
    """The commits with their entries and marks, whether or not they are published.

    A method that takes `by_commit` leaves out all that later commits added.
    """

    def horizon(self) -> Horizon: ...

    def head_at(self, time: int) -> Commit | None:
        """The last commit that was recorded by this time."""
        ...

    def commits(self, after: int, limit: int) -> list[Commit]:
        """The commits past the number `after`, in order."""
        ...

    def model_turns(self, by_commit: int = EVERY_COMMIT) -> list[int]:
        """The numbers of the commits at which the model may have changed, in order.

        They are the first commit of each catalog and, if there are several catalogs, the last
        commit of the last migration.
        """
        ...

    def catalog_document(self, schema_version: str) -> str | None: ...

    def entries(self, commit: Commit) -> list[Entry]:
        """In order of identity hash and version. It waits while an erasure replaces one."""
        ...

    def histories(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, History]:
        """An element that has no entry is left out."""
        ...

    def horizon_and_history(self, identity_hash: str) -> tuple[Horizon, History]:
        """`horizon` and then one history, which may be empty, for the price of one request."""
        ...

    def fingerprints(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, Fingerprint]:
        """The fingerprint of each element's last entry. One that has none is left out."""
        ...

    def scan(
        self,
        after: str = "",
        object_types: Collection[str] | None = None,
        by_commit: int = EVERY_COMMIT,
    ) -> Iterator[History]:
        """Stream the histories in the order of their identity hashes, starting past `after`."""
        ...

    def mentioning(
        self, keys: Collection[str], enough: int | None = None, by_commit: int = EVERY_COMMIT
    ) -> set[str]:
        """The identity hashes of the elements with an entry stored under any of these keys.

        It may stop once it has found `enough`. If it gives fewer, there are no more.
        """
        ...

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        """In order of commit and key. It waits as `entries` does."""
        ...

    def marks_of(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> list[Mark]:
        """The marks of these elements or feeds, in order of commit and key."""
        ...

    def erasures(self, after: int, by_commit: int = EVERY_COMMIT) -> list[Mark]:
        """The marks that erase versions or texts in the commits after this one, by commit."""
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
        """Change the graph without a commit, in one transaction."""
        ...

    def due(self, valid_at: int, moving_to: int, after: str, limit: int) -> list[str]:
        """In order, the identity hashes past `after` whose vertices may differ at the two times.

        Forwards, those are the vertices that end in between, and an index must find them.
        Backwards, which is rare, they are the vertices that begin after `moving_to`.
        """
        ...


class Backend(Protocol):
    """A ledger and its live graph. Every method may be called from any thread.

    A method that takes a `token` is one transaction. It raises a `ConflictError`, and changes
    nothing, unless that token has the turn.
    """

    @property
    def ledger(self) -> StoredLedger: ...

    @property
    def graph(self) -> LiveGraph: ...

    @property
    def turns(self) -> Turns: ...

    def create(self) -> None:
        """Make the store if there is none. Until then, reads may raise a `NoStoreError`."""
        ...

    def appender(self, rows: CommitRows, token: str) -> Callable[[], None]:
        """Do all that can be done ahead, and return the function that stores the commit.

        That function stores all the rows, durably, or none of them. It raises a `ConflictError` if
        the commit does not follow the last stored one, or if the live graph is not at the position
        where the rows' `graph` starts.
        """
        ...

    def remove_elements(self, commit: Commit, identity_hashes: Sequence[str], token: str) -> None:
        """Take back what the last commit says of these elements: its entries, its marks, and the
        `superseded_at` that it stamped on earlier entries."""
        ...

    def remove_commit(self, commit: Commit, token: str) -> None:
        """Remove the last commit once it is empty, and its catalog if no other commit uses it."""
        ...

    def replace_entries(self, entries: Sequence[tuple[Entry, Sequence[str]]], token: str) -> None:
        """Put each entry in the place of the one that had its text, and file it under its keys."""
        ...

    def replace_marks(self, marks: Sequence[Mark], token: str) -> None:
        """Put each mark in the place of the one that had its text."""
        ...

    def require_erasing(self) -> None:
        """Raise a `BackendError` if the database is one that text cannot be removed from."""
        ...

    def has_remnants(self) -> bool:
        """Whether text was removed from here, and `wipe` has not run to its end since."""
        ...

    def wipe(self) -> None:
        """Remove what is left of erased text from the database's files, if they are ours."""
        ...

    def inspector(self) -> Inspector:
        """Reads what is stored without trusting it."""
        ...

    def close(self) -> None: ...

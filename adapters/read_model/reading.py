"""One use of the read model: a ledger that reads from the copy, and a folder for caches."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import History
from ...pinning.read.ledger import Ledger
from ...pinning.read.visible import Viewpoint, VisibleLedger
from .entries import Entries
from .home import Cursor, other_history


class Reading:
    def __init__(self, ledger: Ledger, entries: Entries, cursor: Cursor, folder: Path) -> None:
        self.entries = entries
        self.folder = folder
        """For what is made from this ledger under its model. All that is in it is of this history,
        so a commit's number says how far a cache has got. It goes when any text is erased."""
        self.last_commit = cursor.number
        self.ledger = ledger.seen_from(_AtCursor(ledger.viewpoint, entries, cursor))
        self._cursor = cursor

    def require_same_history(self) -> None:
        """Call it before keeping what was read, since commits and marks come from the database."""
        self._cursor.require_same_history(self.ledger)


class _AtCursor(Viewpoint):
    def __init__(self, published: Viewpoint, entries: Entries, cursor: Cursor) -> None:
        super().__init__(published.stored)
        self._published = published
        self._visible = _Copied(published, entries, cursor)

    @property
    def visible(self) -> VisibleLedger:
        return self._visible

    def look(self) -> VisibleLedger:
        return self._published.look()

    def commit(self, number: int) -> Commit | None:
        return self._published.commit(number)


class _Copied(VisibleLedger):
    def __init__(self, published: Viewpoint, entries: Entries, cursor: Cursor) -> None:
        horizon = published.reaching(cursor.number).horizon
        head = published.commit(cursor.number) if cursor.number else None
        if (head and head.commit_hash) != cursor.commit_hash:
            raise other_history()
        super().__init__(published.stored, horizon._replace(head=head))
        self._entries = entries

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        found = self._entries.histories(identity_hashes, self.last_commit)
        return {history[0].identity_hash: history for history in found}

    def scan(self, after: str, object_types: Collection[str] | None) -> Iterator[History]:
        while page := self._entries.page(after, self.last_commit, object_types):
            yield from page
            after = page[-1][0].identity_hash

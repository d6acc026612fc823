"""A ledger and a live graph behind one lock, so that a commit changes both at once."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import RLock

from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.marks import Mark
from ...pinning.ports.backend import CommitRows
from ..erasure.remnants import Remnants
from .graph import MemoryGraph
from .inspection import MemoryInspector
from .ledger import MemoryLedger
from .turns import MemoryTurns


class MemoryBackend:
    def __init__(self) -> None:
        self._lock = RLock()
        self._remnants = Remnants()
        self.ledger = MemoryLedger(self._lock)
        self.graph = MemoryGraph(self._lock)
        self.turns = MemoryTurns(self._lock, self.ledger)

    def create(self) -> None:
        """It is there from the start."""

    def appender(self, rows: CommitRows, token: str) -> Callable[[], None]:
        return partial(self._append, rows, token)

    def remove_elements(self, commit: Commit, identity_hashes: Sequence[str], token: str) -> None:
        with self.turns.held_by(token):
            self.ledger.remove_elements(commit, identity_hashes)

    def remove_commit(self, commit: Commit, token: str) -> None:
        with self.turns.held_by(token):
            self.ledger.remove_last_commit()

    def replace_entries(self, entries: Sequence[tuple[Entry, Sequence[str]]], token: str) -> None:
        self._remnants.expect()
        with self.turns.held_by(token):
            self.ledger.replace_entries(entries)

    def replace_marks(self, marks: Sequence[Mark], token: str) -> None:
        self._remnants.expect()
        with self.turns.held_by(token):
            self.ledger.replace_marks(marks)

    def require_erasing(self) -> None:
        """It always can."""

    def has_remnants(self) -> bool:
        return self._remnants.are_expected()

    def wipe(self) -> None:
        with self._remnants.being_removed():
            pass  # It has no files.

    def inspector(self) -> MemoryInspector:
        return MemoryInspector(self.ledger, self.graph, self.turns, self._remnants)

    def close(self) -> None:
        """There is nothing to release."""

    def _append(self, rows: CommitRows, token: str) -> None:
        with self.turns.held_by(token):
            if rows.graph is not None:
                self.graph.require(rows.graph.start)
            self.ledger.append(rows)
            if rows.graph is not None:
                self.graph.change(rows.graph, rows.catalog)

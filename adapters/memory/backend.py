"""A ledger and a live graph behind one lock, so that a commit changes both at once."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from threading import RLock

from ...pinning.ports.backend import Change
from ..erasure.remnants import Remnants
from .graph import MemoryGraph
from .inspection import MemoryInspector
from .ledger import MemoryLedger


class MemoryBackend:
    def __init__(self) -> None:
        self._lock = RLock()
        self._turn = RLock()
        self._remnants = Remnants()
        self.ledger = MemoryLedger(self._lock)
        self.graph = MemoryGraph(self._lock)

    def create(self) -> None:
        """It is there from the start."""

    def appender(self, change: Change) -> Callable[[], None]:
        return partial(self._append, change)

    def turn(self) -> AbstractContextManager[object]:
        return self._turn

    def has_remnants(self) -> bool:
        return self._remnants.are_expected()

    def wipe(self) -> None:
        with self._remnants.being_removed():
            pass  # It has no files.

    def inspector(self) -> MemoryInspector:
        return MemoryInspector(self.ledger, self.graph, self._turn, self._remnants)

    def close(self) -> None:
        """There is nothing to release."""

    def _append(self, change: Change) -> None:
        if change.erased or change.erased_marks:
            self._remnants.expect()
        with self._lock:
            if change.graph is not None:
                self.graph.require(change.graph.start)
            self.ledger.append(change)
            if change.graph is not None:
                self.graph.change(change.graph, change.catalog)

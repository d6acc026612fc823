"""Reports the progress of a long read of the ledger."""

from collections.abc import Callable
from typing import TypeAlias

from ...pinning.ledger.entries import History

OnProgress: TypeAlias = Callable[[float], object] | None

_ELEMENTS_PER_REPORT = 1_000


class ElementCounter:
    """Counts elements that come in the order of their identity hashes."""

    def __init__(self, on_progress: OnProgress) -> None:
        self.count = 0
        self._on_progress = on_progress

    def add(self, history: History) -> None:
        self.count += 1
        if self._on_progress and self.count % _ELEMENTS_PER_REPORT == 0:
            # Hashes are evenly spread, so the hash shows what share of the elements came before.
            self._on_progress(int(history[0].identity_hash, 16) / 2**256)

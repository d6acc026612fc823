"""The histories that a walk through the ledger has met, each read only once."""

from collections.abc import Iterable
from functools import cache

from ..ledger.entries import Entry, History
from ..ledger.identity import version_named
from ..ledger.timeline import Timeline, known_by
from .display_names import DisplayNames
from .ledger import Ledger
from .migrations import rewrites_in


class KnownHistories:
    """Call it with an identity hash to get that element's history, as it was known at one time."""

    def __init__(self, ledger: Ledger, known: int) -> None:
        self._ledger = ledger
        self._known = known
        self._histories: dict[str, History] = {}
        self.names = DisplayNames(ledger)
        """It learns from each history, which saves reading a relator again for its name."""
        self.timeline = cache(self._timeline)
        self.rewrites = cache(self._rewrites)

    def __call__(self, key: str) -> History:
        self.load([key])
        return self._histories[key]

    def version(self, iri: str) -> Entry | None:
        name = version_named(iri)
        history = self(name.identity_hash) if name else []
        return history[name.version - 1] if name and name.version <= len(history) else None

    def load(self, keys: Iterable[str]) -> None:
        missing = {key for key in keys if key not in self._histories}
        found = self._ledger.histories(missing)
        for key in missing:
            self.keep(key, found.get(key, []))

    def keep(self, key: str, history: History) -> History:
        if history:
            self.names.learn(history[0])
        self._histories[key] = known_by(history, self._known)
        return self._histories[key]

    def _timeline(self, key: str) -> Timeline[Entry]:
        return Timeline(self(key))

    def _rewrites(self, key: str) -> dict[int, Entry]:
        return rewrites_in(self._ledger, self(key))

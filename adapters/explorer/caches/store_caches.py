"""Everything that the explorer caches about one store under one model."""

from ....pinning.ledger.commits import Commit
from ...api import PinStore, ledger_of
from .conformance import Conformance
from .index import Census, SearchIndex
from .indexing import Indexer

_CENSUSES_KEPT = 64


class Caches:
    def __init__(self, store: PinStore) -> None:
        self.store = store
        self.indexer = Indexer(ledger_of(store))
        self.conformance = Conformance(store)
        self._censuses: dict[tuple[str | None, int | None], Census] = {}

    def census(self, index: SearchIndex, commit: Commit | None) -> Census:
        key = commit and commit.commit_hash, index.last_change()
        found = self._censuses.get(key) or index.census()
        if len(self._censuses) > _CENSUSES_KEPT:
            self._censuses = {}
        self._censuses[key] = found
        return found

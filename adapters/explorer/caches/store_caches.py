"""Everything that the explorer caches about one store. What it caches depends on the model."""

from threading import Lock

from ....ontology.catalog import Catalog
from ....pinning.ledger.commits import Commit
from ....pinning.read.ledger import Ledger
from ...api import PinStore, ledger_of, read_model_of
from .conformance import Conformance
from .feeds import FeedCaches
from .index import Census, SearchIndex
from .indexing import Indexer

_CENSUSES_KEPT = 64
_INDEXES_KEPT = 3


class Caches:
    def __init__(self, store: PinStore) -> None:
        self.store = store
        self.conformance = Conformance(store)
        self.feeds = FeedCaches(store)
        self._lock = Lock()
        self._indexers: dict[str, Indexer] = {}
        """By model. The one that was used last comes last."""
        self._censuses: dict[tuple[str, str | None, int | None], Census] = {}
        self._looked_up_to: int | None = None

    def indexer(self, ledger: Ledger, last_number: int) -> Indexer:
        """The one for this ledger's model."""
        version = f"{ledger.catalog.schema_version} {ledger.catalog.source_hash}"
        with self._lock:
            indexer = self._indexers.pop(version, None) or Indexer(
                ledger, read_model_of(self.store)
            )
            kept = list(self._indexers.items())[1 - _INDEXES_KEPT :]
            self._indexers = dict([*kept, (version, indexer)])
        self.notice_erasures(last_number)
        return indexer

    def census(self, index: SearchIndex, catalog: Catalog, commit: Commit | None) -> Census:
        key = catalog.schema_version, commit and commit.commit_hash, index.last_change()
        found = self._censuses.get(key) or index.census()
        if len(self._censuses) > _CENSUSES_KEPT:
            self._censuses = {}
        self._censuses[key] = found
        return found

    def notice_erasures(self, last_number: int) -> None:
        """An idle indexer would keep its file open, with the erased text, so those must go."""
        after = self._looked_up_to
        # At the first call nothing is cached yet, and looking would read all the store's marks.
        if after not in (None, last_number) and (
            erasures := ledger_of(self.store).erasures(min(after, last_number))
        ):
            self.conformance.forget_all_before(erasures[-1].commit)
            with self._lock:
                self._indexers = dict(list(self._indexers.items())[-1:])
        self._looked_up_to = last_number

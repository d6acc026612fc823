"""A bundle, read as the ledger of the store that exported it."""

from collections.abc import Collection, Iterator
from itertools import chain, islice

from ...ontology.catalog import Catalog
from ..ledger.commits import Commit
from ..ledger.entries import History
from ..ledger.marks import Marks
from ..read.ledger import Ledger
from .bundles import Bundle


class TheirLedger(Ledger):
    """It answers what a fold asks. The commits before the bundle's first are ours too."""

    def __init__(self, ours: Ledger, bundle: Bundle) -> None:
        vars(self).update(vars(ours))
        self._ours = ours
        self._bundle = bundle
        self._since = bundle.extent.since
        self.catalog_version = self._catalog_version

    def commit(self, number: int) -> Commit:
        return self._ours.commit(number) if number <= self._since else self._bundle.commit(number)

    def commits(self, after: int = 0) -> Iterator[Commit]:
        shared = islice(self._ours.commits(after), max(0, self._since - after))
        numbers = range(max(after, self._since) + 1, self._bundle.extent.head + 1)
        return chain(shared, map(self._bundle.commit, numbers))

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        found = self._bundle.histories(identity_hashes)
        for key, ours in self._ours.histories(identity_hashes if self._since else ()).items():
            found[key] = [*(e for e in ours if e.commit <= self._since), *found.get(key, ())]
        return {key: history for key, history in found.items() if history}

    def marks_as_written(self, identity_hashes: Collection[str]) -> dict[str, Marks]:
        found = self._bundle.marks_of(identity_hashes)
        for key, ours in self._ours.marks_as_written(
            identity_hashes if self._since else ()
        ).items():
            found[key] = [*(m for m in ours if m.commit <= self._since), *found.get(key, ())]
        return found

    def _catalog_version(self, schema_version: str) -> Catalog:
        is_theirs = schema_version in self._bundle.types_by_catalog
        if is_theirs and schema_version != self.catalog.schema_version:
            return self._bundle.catalog(schema_version)
        return self._ours.catalog_version(schema_version)

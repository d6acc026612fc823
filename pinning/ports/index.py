"""The port for finding elements by their values, which the ledger cannot do."""

from collections.abc import Collection, Iterable
from typing import Protocol


class Index(Protocol):
    """Scratch space: the IRIs of elements, filed under keys."""

    def add(self, filings: Iterable[tuple[str, str]]) -> None:
        """Each is a key and an IRI."""
        ...

    def get(self, keys: Collection[str]) -> set[str]: ...

"""The port for finding elements by their values, which the ledger cannot do."""

from collections.abc import Collection, Iterable
from typing import Protocol


class Index(Protocol):
    """The IRIs of elements, filed under keys. It is kept between writes, for one catalog.

    Nothing is ever taken out of it. So writers can share it, and its answers are only candidates.
    """

    def add(self, filings: Iterable[tuple[str, str]]) -> None:
        """Each filing is a key and an IRI."""
        ...

    def get(self, keys: Collection[str]) -> set[str]: ...

    def reached(self, filing: str) -> tuple[int, str] | None:
        """The number and hash of a commit up to which this filing has every version."""
        ...

    def advance(self, filing: str, commit: int, commit_hash: str) -> None: ...

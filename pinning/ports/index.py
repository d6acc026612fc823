"""The ports for the index of elements by their values, and for the cache of the Merkle tree."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, Protocol, TypeAlias

from ...ontology.errors import BackendError
from ..ledger.commits import Commit
from ..ledger.entries import Entry
from ..ledger.marks import Mark

Filed: TypeAlias = tuple[str, str]
"""A term, and the IRI or the identity hash of an element that is filed under it."""


class Filing(NamedTuple):
    """One way to index the ledger. Under one model, its name must settle all the rest."""

    name: str
    of_entry: Callable[[Entry], Iterable[Filed]]
    object_types: Collection[str] | None = None
    """If given, only elements of these object types need to be filed."""
    of_mark: Callable[[Mark], Iterable[Filed]] | None = None


class Index(Protocol):
    """It opens with every commit that its ledger shows. Its answers are only candidates."""

    def get(self, terms: Collection[str]) -> set[str]: ...

    def add(self, filed: Iterable[Filed]) -> None: ...

    def catch_up(self) -> None:
        """File the commits that the ledger has come to show since."""
        ...

    def committed(self, commit: Commit) -> None:
        """All of this commit has been added, so nobody needs to read it for that."""
        ...


class DamagedCacheError(BackendError):
    """A cache does not hold what was put in it, or cannot hold more."""

    def __init__(self, folder: object, problem: object) -> None:
        super().__init__(
            f"the cache in {folder} could not be used: {problem}.",
            hint="See that the disk has room and the folder can be written, and run this again.",
            code="query-cache",
        )


class TreeCache(Protocol):
    """Hashes, under names."""

    def catch_up(self, take_in: Callable[[int, int], object]) -> None:
        """`take_in` puts what the commits add that come after one number, up to another."""
        ...

    def put(self, name: str, data: bytes) -> None: ...

    def get(self, name: str) -> bytes: ...

    def discard(self, problem: object) -> DamagedCacheError: ...

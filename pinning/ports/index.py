"""The port for finding elements by their values, which the ledger cannot do."""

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
    """A cache does not hold what was put in it, or cannot hold more. It has been removed."""

    code = "bad-index"

    def __init__(self, problem: str) -> None:
        super().__init__(problem, hint="See that the disk has room, and run this again.")

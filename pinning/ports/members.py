"""The port for the index of feeds' members, so that a sync need not read all its feed's marks."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from ..ledger.identity import Name

UNKNOWN = ""
"""In place of a digest: the feed holds the element, and only the ledger can tell with what."""


class Said(NamedTuple):
    """A feed's statement about an element, in short."""

    as_of: int
    digest: str | None = None
    """`None` if the statement has no rows."""
    written_in: int = 0
    """The commit whose model its rows are written under."""
    is_withdrawn: bool = False
    own: str | None = None
    """If the rows have an id of their own, the identity hash of the element that it names."""
    element: Name | None = None
    """For such rows, the element that they are about."""
    via: Collection[str] = ()


class Member(NamedTuple):
    """An element that a feed has spoken of, as of some time."""

    said: Said | None
    """The statement of the extract as of that time."""
    has_later_statement: bool


class Members(Protocol):
    """A copy of what the ledger's marks say, which several processes may share."""

    def catch_up(self) -> None:
        """Take in all that has been published. Call it before the others."""
        ...

    def feeds(self) -> list[str]:
        """The names of all that have ever had an extract, in order."""
        ...

    def some_of(self, feed: str, as_of: int, keys: Collection[str]) -> dict[str, Member]: ...

    def all_of(self, feed: str, as_of: int) -> Iterator[tuple[str, Member]]:
        """Every element that the feed has ever spoken of, by identity hash."""
        ...

    def contested(self) -> Iterator[str]:
        """The elements that have ever had a correction, or statements of several feeds."""
        ...

    def homes(self, own_keys: Collection[str]) -> dict[str, Name]:
        """For those rows with ids of their own that have statements, the element that has them."""
        ...

    def judgements(self, own_keys: Collection[str]) -> dict[str, str]: ...

    def referrers(self, own_keys: Collection[str]) -> dict[str, set[str]]:
        """The elements that have ever had a row that named these rows by their ids."""
        ...

    def has_unmatched(self, feed: str) -> bool: ...

"""What planning has to know of a feed's other extracts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from ..ledger.entries import Entry, History


class Authored(NamedTuple):
    entry: Entry
    feed: str | None
    """The feed whose extract said it, if any did."""
    is_migrated: bool
    """Whether a migration wrote it, in place of the version that said it."""


class FeedLog(Protocol):
    """It leaves out the runs that were reverted, and the reverts."""

    def syncs(self) -> Mapping[int, Sequence[int]]:
        """By the times of the extracts, in order, the last commit of each run that loaded one."""
        ...

    def times(self) -> Sequence[int]:
        """Of the extracts, in order."""
        ...

    def authored(self, history: History) -> list[Authored]: ...


class Placement(NamedTuple):
    """Where an extract stands among those of its feed."""

    feed: str
    as_of: int
    until: int
    """The time of the next later extract."""
    is_replacement: bool
    """Whether the feed already has an extract as of this time."""
    log: FeedLog

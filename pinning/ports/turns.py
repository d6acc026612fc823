"""The port through which writers take turns, and through which a run is published.

The writer whose turn it is holds a token. The backend refuses every change to the ledger that
comes with another token, so a writer that has lost its turn can do no harm.
"""

from typing import NamedTuple, Protocol


class Writer(NamedTuple):
    token: str
    agent: str
    activity: str


class TurnHolder(NamedTuple):
    """The writer that has the turn, as one that waits for it sees it."""

    writer: Writer
    seconds_held: float
    process: str
    """Where it runs, such as "process 4711 on etl-1"."""
    is_dead: bool
    """True if it ran on this machine, and its process has ended."""


class TurnAnswer(NamedTuple):
    holder: TurnHolder | None
    """`None` if the turn is free, but kept for a writer that has waited longer."""
    last_commit: int
    """The number of the last stored commit, published or not, if the turn was just taken."""


class Turns(Protocol):
    """Each method does no harm when it is called twice, or with a token that has lost the turn."""

    def take(self, writer: Writer, lease_seconds: float, replacing: str | None) -> TurnAnswer:
        """Give the writer the turn, if it is free. This does not wait.

        The turn is also taken from the token `replacing`, and from a holder that has not renewed
        it for `lease_seconds` by the backend's own clock.
        """
        ...

    def renew(self, token: str) -> bool:
        """Start the lease afresh. Returns whether the token still has the turn."""
        ...

    def publish(self, token: str, last_commit: int, erasing_after: int | None) -> bool:
        """Set what readers see, as a `Horizon` says it. Returns whether the token had the turn.

        This ends the turn, unless `erasing_after` says that there is still text to remove.
        """
        ...

    def abandon(self, token: str) -> None:
        """Stop waiting, or end the turn. The next writer removes any unpublished commits."""
        ...

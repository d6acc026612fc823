"""Storing a commit exactly once, though a reply may be lost and a request may arrive late."""

from collections.abc import Callable

from ...ontology.errors import ConflictError
from ..ledger.commits import Commit
from ..ports.backend import ReplyLostError, RestartedError, StoredLedger
from ..ports.retrying import attempts, retried

_RESENDS_AFTER_A_LOST_REPLY = 3
# Together about as long as a cluster may hold a commit that waits for its quorum.
_CONFLICTS_WHILE_IN_DOUBT = 8
_LONGEST_PAUSE_SECONDS = 2


def land(ledger: StoredLedger, commit: Commit, append: Callable[[], None]) -> None:
    """Raises a `ConflictError` if the commit was not stored, and may be prepared again."""
    try:
        append()
    except ConflictError:
        if not _is_stored(ledger, commit):
            raise
    except ReplyLostError:
        if not _settle(ledger, commit, append):
            raise ConflictError(
                f"the database lost commit {commit.commit}.", hint="Run this again."
            ) from None


def _is_stored(ledger: StoredLedger, commit: Commit) -> bool:
    return ledger.commits(commit.commit - 1, 1) == [commit]


def _settle(ledger: StoredLedger, commit: Commit, append: Callable[[], None]) -> bool:
    """Returns whether the commit is stored. The first request may still be on its way, and may be
    the cause of a conflict. So this goes on until some commit has the number, or until the server
    that was sent that request is gone."""

    def look_then_resend() -> bool:
        if stored := ledger.commits(commit.commit - 1, 1):
            return stored == [commit]
        try:
            append()
        except RestartedError:
            return _is_stored(ledger, commit)
        return True

    for attempt in attempts(
        _CONFLICTS_WHILE_IN_DOUBT, ConflictError, longest_pause=_LONGEST_PAUSE_SECONDS
    ):
        with attempt:
            return retried(look_then_resend, _RESENDS_AFTER_A_LOST_REPLY, ReplyLostError)
    raise AssertionError("the last attempt lets its error through")

"""Commits that have been read, kept for as long as they are of the store's history."""

from collections.abc import Callable, Sequence
from threading import Lock

from ..ledger.commits import Commit, next_number

COMMITS_PER_READ = 200

_MOST_KEPT = 50_000


class CommitCache:
    """A backup may replace the store at any time, and then the same numbers are other commits."""

    def __init__(self, read: Callable[[int, int], list[Commit]]) -> None:
        """`read` gives the commits after a number, up to a limit."""
        self._read = read
        self._commits: dict[int, Commit] = {}
        self._newest: Commit | None = None
        """While the store has this commit, it has all the kept ones, which come before it."""
        self._lock = Lock()

    def get(self, number: int) -> Commit | None:
        if found := self._commits.get(number):
            return found
        # Its neighbours are read too, since a scan soon asks for them.
        page = self._read((number - 1) // COMMITS_PER_READ * COMMITS_PER_READ, COMMITS_PER_READ)
        if found := next((commit for commit in page if commit.commit == number), None):
            self.keep(page)
        return found

    def keep(self, just_read: Sequence[Commit]) -> None:
        """Keep these consecutive commits, and forget those of any other history."""
        with self._lock:
            if not self._is_same_history(just_read) or len(self._commits) > _MOST_KEPT:
                self._commits, self._newest = {}, None
            self._commits.update({commit.commit: commit for commit in just_read})
            if just_read and next_number(self._newest) <= just_read[-1].commit:
                self._newest = just_read[-1]

    def _is_same_history(self, just_read: Sequence[Commit]) -> bool:
        newest = self._newest
        return (
            newest is None
            or any(newest.commit_hash in (c.commit_hash, c.previous_hash) for c in just_read)
            or self._read(newest.commit - 1, 1) == [newest]
        )

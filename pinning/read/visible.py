"""The part of the stored ledger that a reader may see. Every read of the ledger passes here.

A run stores its commits one by one, and then publishes them all at once. Say commit 7 is the last
published one, and a sync has stored 8 and 9. Then this module leaves out those two commits, their
entries and marks, and the `superseded_at` that they stamped on earlier entries. If the sync dies,
they are removed, and other commits take their numbers. No reader has seen or cached them.

Erased text cannot be put back, so it is removed only after its run is published. Until it has
gone, this module hides it.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from threading import Lock

from ...ontology.instants import to_micros
from ..ledger.commits import Commit
from ..ledger.entries import PAST, Entry, Fingerprint, History
from ..ledger.erased_text import ErasedText
from ..ledger.marks import Mark
from ..ports.backend import Horizon, StoredLedger
from .commit_cache import CommitCache


class VisibleLedger:
    """The stored ledger up to one horizon. Its methods are those of a `StoredLedger`."""

    def __init__(
        self, stored: StoredLedger, horizon: Horizon, erased: ErasedText | None = None
    ) -> None:
        """A writer gives `erased`, because it knows that without reading the store."""
        self.horizon = horizon
        self._erased = erased
        self.last_commit = horizon.last_commit
        self._stored = stored
        self._last_time = to_micros(horizon.head.recorded_at) if horizon.head else PAST

    def head_at(self, time: int) -> Commit | None:
        return self.horizon.head if time >= self._last_time else self._stored.head_at(time)

    def commits(self, after: int, limit: int) -> list[Commit]:
        limit = min(limit, self.last_commit - max(after, 0))
        found = self._stored.commits(after, limit) if limit > 0 else []
        return [commit for commit in found if commit.commit <= self.last_commit]

    def model_turns(self) -> list[int]:
        return self._stored.model_turns(self.last_commit)

    def entries(self, commit: Commit) -> list[Entry]:
        return self.seen(self._stored.entries(commit))

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        found = self._stored.histories(identity_hashes, self.last_commit)
        return {key: self.seen(history) for key, history in found.items()}

    def fingerprints(self, identity_hashes: Collection[str]) -> dict[str, Fingerprint]:
        found = self._stored.fingerprints(identity_hashes, self.last_commit)
        for key, version in self.erased.versions:
            if key in found and found[key].version == version:
                found[key] = found[key]._replace(is_erased=True)
        return found

    def scan(self, after: str, object_types: Collection[str] | None) -> Iterator[History]:
        return map(self.seen, self._stored.scan(after, object_types, self.last_commit))

    def mentioning(self, keys: Collection[str], enough: int | None, by_commit: int) -> set[str]:
        return self._stored.mentioning(keys, enough, min(by_commit, self.last_commit))

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        return self.erased.marks(self._stored.marks_in(commits))

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        return self.erased.marks(self._stored.marks_of(identity_hashes, self.last_commit))

    def erasures(self, after: int) -> list[Mark]:
        return self._stored.erasures(after, self.last_commit) if after < self.last_commit else []

    def seen(self, entries: Iterable[Entry]) -> list[Entry]:
        """These stored entries, as they would be if no later commit had been stored."""
        last_commit, last_time = self.last_commit, self._last_time
        seen = [
            entry
            if entry.superseded_at is None or entry.superseded_at <= last_time
            else entry._replace(superseded_at=None)
            for entry in entries
            if entry.commit <= last_commit
        ]
        return self.erased.entries(seen)

    @property
    def erased(self) -> ErasedText:
        """What has been erased, and may not have been removed yet."""
        if self._erased is None:
            after = self.horizon.erasing_after
            self._erased = ErasedText([] if after is None else self.erasures(after))
        return self._erased


class Viewpoint(ABC):
    """Decides where a `Ledger`'s horizon lies."""

    def __init__(self, stored: StoredLedger) -> None:
        self.stored = stored
        self._commits = CommitCache(lambda after, limit: self.visible.commits(after, limit))

    @property
    @abstractmethod
    def visible(self) -> VisibleLedger:
        """As of the last `look`."""

    def look(self) -> VisibleLedger:
        """Find out where the horizon is now."""
        return self.visible

    def look_with_history(self, identity_hash: str) -> tuple[VisibleLedger, History]:
        visible = self.look()
        return visible, visible.histories([identity_hash]).get(identity_hash, [])

    def reaching(self, number: int) -> VisibleLedger:
        """It looks again only if the commit with this number was past the horizon."""
        return self.visible if number <= self.visible.last_commit else self.look()

    def commit(self, number: int) -> Commit | None:
        return self._commits.get(number) if number <= self.reaching(number).last_commit else None


class Published(Viewpoint):
    """A reader's viewpoint: the runs that have been published. Threads may share it."""

    def __init__(self, stored: StoredLedger) -> None:
        super().__init__(stored)
        self._visible: VisibleLedger | None = None
        self._lock = Lock()

    @property
    def visible(self) -> VisibleLedger:
        return self._visible or self.look()

    def look(self) -> VisibleLedger:
        before = self._visible
        return self.move_to(self.stored.horizon(), before)

    def look_with_history(self, identity_hash: str) -> tuple[VisibleLedger, History]:
        before = self._visible
        horizon, history = self.stored.horizon_and_history(identity_hash)
        visible = self.move_to(horizon, before)
        return visible, visible.seen(history)

    def move_to(self, horizon: Horizon, before: VisibleLedger | None = None) -> VisibleLedger:
        """`before` is what was visible before the horizon was read.

        The horizon goes back only if the store was replaced, and never because one thread's
        answer arrived after another's newer one.
        """
        visible = VisibleLedger(self.stored, horizon)
        with self._lock:
            current = self._visible
            if current is None or current is before or current.last_commit <= visible.last_commit:
                self._visible = visible
        self._commits.keep([horizon.head] if horizon.head else [])
        return visible


class InsideRun(Viewpoint):
    """The viewpoint of the writer whose turn it is: what is published, and its own commits.

    Nobody else can move this horizon, so it is never read from the store. The writer keeps `erased`
    up to date with what its commits erase.
    """

    def __init__(self, published: Viewpoint, horizon: Horizon, erased: ErasedText) -> None:
        super().__init__(published.stored)
        self._published = published
        self._last_published = published.visible.last_commit
        self._erased = erased
        self._visible = VisibleLedger(self.stored, horizon, erased)

    @property
    def visible(self) -> VisibleLedger:
        return self._visible

    def move_to(self, horizon: Horizon) -> None:
        self._visible = VisibleLedger(self.stored, horizon, self._erased)
        self._commits.keep([horizon.head] if horizon.head else [])

    def commit(self, number: int) -> Commit | None:
        is_published = number <= self._last_published
        return self._published.commit(number) if is_published else super().commit(number)

"""Following elements from commit to commit, without reading a long history again for each."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..ledger.entries import Entry, History
from ..ledger.live import Vertex, vertex_at
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger

LONG_HISTORY = 8
"""A history with at least this many versions is worth keeping in memory."""

_MOST_BYTES_KEPT = 128 * 2**20
_BYTES_BESIDE_A_PAYLOAD = 1_000


class Past:
    """One element's timeline up to some commit, to which the entries of later commits are added."""

    def __init__(self, history: History) -> None:
        self._timeline = Timeline(history)
        self._unsuperseded = {entry.version for entry in history if entry.superseded_at is None}
        self.version_count = len(history)
        self.size = _size(history)

    def vertex(self, valid_at: int) -> Vertex | None:
        return vertex_at(self._timeline, valid_at) if self.version_count else None

    def add(self, entries: Sequence[Entry]) -> set[int]:
        """Returns the versions, earlier or among these, that are superseded for the first time."""
        covered = {old.version for entry in entries for old in self._timeline.lay(entry)}
        self._unsuperseded.update(entry.version for entry in entries)
        superseded = covered & self._unsuperseded
        self._unsuperseded -= superseded
        self.version_count += len(entries)
        self.size += _size(entries)
        return superseded


class Pasts:
    """A cache of the long pasts that were used last, for a pass over consecutive commits."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._kept: OrderedDict[str, Past] = OrderedDict()
        self._size = 0

    def take(self, identity_hashes: Collection[str], by_commit: int) -> dict[str, Past]:
        """The pasts as of that commit. They leave the cache, because the caller adds to them."""
        found = {key: self._kept.pop(key) for key in identity_hashes if key in self._kept}
        self._size -= sum(past.size for past in found.values())
        unread = [key for key in identity_hashes if key not in found]
        histories = self._ledger.histories(unread)
        for key in unread:
            found[key] = Past([e for e in histories.get(key, ()) if e.commit <= by_commit])
        return found

    def keep(self, pasts: Mapping[str, Past]) -> None:
        for key, past in pasts.items():
            if past.version_count >= LONG_HISTORY:
                self._kept[key] = past
                self._size += past.size
        while self._size > _MOST_BYTES_KEPT and len(self._kept) > 1:
            _, oldest = self._kept.popitem(last=False)
            self._size -= oldest.size


def _size(entries: Iterable[Entry]) -> int:
    return sum(_BYTES_BESIDE_A_PAYLOAD + len(entry.content.payload.text) for entry in entries)

"""Which of another store's extracts, preferences and matches a merge takes over."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import orjson

from ...ontology.instants import to_micros
from ..feeds.extracts import is_of_format_2
from ..feeds.rows import read_time
from ..feeds.sources import SOURCE_TOPICS
from ..ledger.batching import batches
from ..ledger.entries import PAST
from ..ledger.identity import identity_hash
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import EXTRACT, MATCH, MATCHING, MERGED, PREFERENCE, Mark, Marks
from ..read.ledger import Ledger
from .bundles import Bundle

_SETTINGS = EXTRACT, PREFERENCE, MATCHING, MATCH
"""The topics of the marks that are taken over as they are."""


class FeedMarks:
    """What the other store has done to its feeds since the last merge, or since the two parted."""

    def __init__(self, ours: Ledger, theirs: Ledger, bundle: Bundle, numbers: range) -> None:
        """`numbers` are those of their commits that this store does not share."""
        self._ours = ours
        self._theirs = theirs
        key = identity_hash(f"{ours.catalog.namespace}:merged")
        known = {mark.topic for mark in ours.marks_as_written([key]).get(key, [])}
        merged = (n for n in numbers if MERGED + theirs.commit(n).commit_hash in known)
        self.base = max(merged, default=numbers[0] - 1)
        """The last of their commits whose marks this store has seen."""
        receipts: set[str] = set()
        keys: set[str] = set()
        for number in range(self.base + 1, numbers.stop):
            for mark in bundle.marks(number):
                if mark.topic.startswith((*_SETTINGS, *SOURCE_TOPICS)):
                    receipts.add(MERGED + theirs.commit(number).commit_hash)
                if mark.topic.startswith(_SETTINGS):
                    keys.add(mark.identity_hash)
        self.has_news = bool(receipts)
        # What they have merged from third stores comes along, and must not be merged again.
        receipts.update(mark.topic for mark in theirs.marks_as_written([key]).get(key, []))
        self.receipts = [Mark(key, topic, PAST, "") for topic in sorted(receipts - known)]
        taken = [m for some in batches(sorted(keys), BATCH_ELEMENTS) for m in self._taken(some)]
        self.matches = {mark.identity_hash: mark for mark in taken if mark.topic == MATCH}
        """By the identity hash of the row's own element."""
        self.others = [mark for mark in taken if mark.topic != MATCH]

    def _taken(self, keys: list[str]) -> Iterator[Mark]:
        ours, theirs = self._ours.marks_as_written(keys), self._theirs.marks_as_written(keys)
        for key in keys:
            our_marks = _by_key(ours.get(key, []))
            for mark_key, said in _by_key(theirs[key]).items():
                if self._wins(said, our_marks.get(mark_key, [])):
                    yield said[-1]._replace(commit=0)

    def _wins(self, theirs: Marks, ours: Marks) -> bool:
        """Each is all that one store ever marked under one key."""
        seen = [None, *(mark.value for mark in theirs if mark.commit <= self.base)]
        had = [None, *(mark.value for mark in ours)]
        value = theirs[-1].value
        if value in (seen[-1], had[-1]):
            return False
        if value in had and value not in seen:
            return False  # It is our own coming back, and we have moved on.
        if had[-1] == seen[-1] or had[-1] in [mark.value for mark in theirs if mark.value]:
            return True
        if value is None or had[-1] is None:
            return value is not None
        return _time_of(theirs[-1], self._theirs) > _time_of(ours[-1], self._ours)


def _by_key(marks: Iterable[Mark]) -> dict[tuple[str, str, int], Marks]:
    settings = sorted((m for m in marks if m.topic.startswith(_SETTINGS)), key=lambda m: m.key)
    return {key: list(group) for key, group in groupby(settings, lambda mark: mark.key)}


def _time_of(mark: Mark, ledger: Ledger) -> int:
    """An extract's mark says when it was read, which is the same in every store."""
    if mark.topic == EXTRACT and not is_of_format_2(mark):
        return read_time(orjson.loads(mark.value or "")["read"], PAST)
    return to_micros(ledger.commit(mark.commit).recorded_at)

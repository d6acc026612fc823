"""Which versions of an element no longer hold as they were used. `lineage` and SPARQL both ask."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from ..ledger.entries import Content, Entry, History
from ..ledger.timeline import Timeline
from .ledger import Ledger
from .migrations import history_before_migration, is_by_migration


class Change(NamedTuple):
    """For some of a version's valid time, something else is believed now."""

    first: Entry
    """The version that made it so."""
    holder: Entry
    """The version that holds there now, which may be the same."""


class Fates:
    """A version has changed only where other values are believed now. So one that was overlaid by
    mistake and then restored has not changed, and nor has one that a migration only rewrote."""

    def __init__(self, ledger: Ledger, history: History) -> None:
        self._ledger = ledger
        self._history = history
        self._meanings: dict[int, Content] = {}
        """For each assertion, what it says, or what it said before any migration."""
        self._saying: defaultdict[Content, list[Entry]] = defaultdict(list)
        self._laid_over: defaultdict[int, list[Entry]] = defaultdict(list)
        timeline, originals = Timeline[Entry](), dict[Content, Content]()
        for entry in history:
            if is_by_migration(ledger, entry) and entry.version > 1:
                before = history_before_migration(ledger, entry, history)[-1:]
                if before and before[0].identity_hash == entry.identity_hash:
                    originals[entry.content] = self._meanings.get(before[0].version, entry.content)
                elif entry.operation != "assert":
                    continue
            if entry.operation == "assert":
                meaning = self._meanings[entry.version] = originals.get(
                    entry.content, entry.content
                )
                self._saying[meaning].append(entry)
            for covered in timeline.lay(entry):
                self._laid_over[covered.version].append(entry)
        self._pieces = timeline.pieces()

    def changes(self, entry: Entry) -> Iterator[Change]:
        """In order of valid time."""
        meaning = self._meanings.get(entry.version)
        first = bisect_right(self._pieces, entry.valid_from, key=itemgetter(0)) - 1
        for index in range(first, len(self._pieces)):
            start, _, holder = self._pieces[index]
            if start >= entry.valid_to:
                return
            is_same = holder and meaning and self._meanings.get(holder.version) == meaning
            if holder and holder.version > entry.version and not is_same:
                time = max(start, entry.valid_from)
                yield Change(self._first_to_change(entry, time, holder), holder)

    def migration_of(self, entry: Entry) -> Entry | None:
        """The first version by which a migration rewrote, ended or moved it, unless a revert has
        since put its very values back."""
        start, end, ledger = entry.valid_from, entry.valid_to, self._ledger
        later = [
            e for e in self._history[entry.version :] if e.valid_from < end and start < e.valid_to
        ]
        holders = (holder for _, _, holder in Timeline(later).pieces() if holder)
        if any(is_by_migration(ledger, each) or each.content != entry.content for each in holders):
            return next((each for each in later if is_by_migration(ledger, each)), None)
        return None

    def _first_to_change(self, entry: Entry, time: int, holder: Entry) -> Entry:
        """What was laid over the last version that said the same at this time."""
        meaning = self._meanings.get(entry.version)
        alike = reversed(self._saying[meaning]) if meaning else ()
        last = next((each for each in alike if each.valid_from <= time < each.valid_to), entry)
        over = self._laid_over[last.version]
        return next((each for each in over if each.valid_from <= time < each.valid_to), holder)

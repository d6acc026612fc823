"""The status that `lineage` gives a version: whether a later one has changed or ended it."""

from collections.abc import Iterator
from itertools import product
from operator import attrgetter
from typing import Literal, TypeAlias

from ..ledger.entries import Entry, History
from ..ledger.identity import identity_hash
from ..ledger.timeline import moved_to
from .fates import Fates
from .known_histories import KnownHistories
from .ledger import Ledger
from .migrations import is_moved_by_migration

Status: TypeAlias = Literal["current", "corrected", "ended", "retracted", "migrated"]

STATUS_WORDS: dict[Status, str] = {
    "current": "current",
    # The ledger cannot tell whether the old values were wrong, or the world moved on.
    "corrected": "changed",
    "ended": "ended",
    "retracted": "retracted",
    "migrated": "migrated",
}
"""What people read for each status."""


class Statuses:
    def __init__(self, ledger: Ledger, histories: KnownHistories, now: int) -> None:
        self._ledger = ledger
        self._histories = histories
        self._now = now
        self._fates: dict[str, Fates] = {}

    def of(self, entry: Entry) -> tuple[Status, Entry | None]:
        """A version's status, and the later version that causes it.

        A retraction outranks a change of values, which outranks an end. One that has taken effect
        outranks one that is still to come. A migration only rewrites, and so ranks last.
        """
        history = self._histories(entry.identity_hash)
        if entry.version == len(history):
            return "current", None
        if entry.identity_hash not in self._fates:
            self._fates[entry.identity_hash] = Fates(self._ledger, history)
        changes = self._fates[entry.identity_hash].changes(entry)
        later = sorted({other for change in changes for other in change}, key=attrgetter("version"))
        statuses: dict[str, Status] = {
            "retract": "retracted",
            "assert": "corrected",
            "end": "ended",
        }
        now = max(self._now, entry.valid_from)
        in_effect = [other for other in later if other.valid_from <= now]
        for candidates, (operation, status) in product((in_effect, later), statuses.items()):
            for other in candidates:
                if other.operation == operation:
                    return status, other
        for status, other in map(self.of, self._heirs(entry, history)):
            if status not in ("current", "migrated"):
                return status, other
        rewritten = self._fates[entry.identity_hash].migration_of(entry)
        return ("migrated", rewritten) if rewritten else ("current", None)

    def _heirs(self, entry: Entry, history: History) -> Iterator[Entry]:
        """If a migration has moved its element, the successor's versions that took its place."""
        migration = self._ledger.commit(history[-1].commit)
        if (successor := moved_to(history)) and is_moved_by_migration(self._ledger, history):
            for heir in self._histories(identity_hash(successor)):
                overlaps = heir.valid_from < entry.valid_to and entry.valid_from < heir.valid_to
                if overlaps and self._ledger.commit(heir.commit).run == migration.run:
                    yield heir

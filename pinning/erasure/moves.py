"""The moves by which migrations gave an element another IRI, as its entries show them.

An element that holds at some time is retracted, and the retraction names its successor. One that
holds at no time has nothing to carry over, so its successor gets only a *placeholder*: an `end`
over all time, which derives from the element's last version.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import orjson

from ..ledger.commits import MIGRATE
from ..ledger.entries import Entry, History
from ..ledger.identity import identity_hash, version_named
from ..ledger.timeline import ends_all_time
from ..read.ledger import Ledger
from ..read.migrations import is_by_migration, standing_migrations


class Move(NamedTuple):
    """`old` and `new` are identity hashes. A move stands until its migration is reverted."""

    old: str
    new: str
    stands: bool


class MoveReader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def moves_in(self, history: History) -> Iterator[Move]:
        key = history[0].identity_hash
        for entry in history:
            if is_placeholder(entry):
                yield from (Move(old, key, not self._is_undone(entry)) for old in sources_of(entry))
            elif entry.operation == "retract" and entry.derived_from and self.is_migrated(entry):
                is_back = any(later.operation != "retract" for later in history[entry.version :])
                stands = not (is_back or self._is_undone(entry))
                yield Move(key, identity_hash(entry.derived_from[0]), stands)

    def lives(self, history: History) -> list[History]:
        """The entries that say what the element is, cut wherever its creation was taken back.

        If a wrong script moves Ann to n1 and is reverted, and the right one then moves Bob there,
        n1 has two lives, and only the first is Ann's.
        """
        lives: list[History] = [[]]
        for entry in history:
            if entry.operation == "assert" or is_placeholder(entry):
                lives[-1].append(entry)
            if self._is_undone(entry) if is_placeholder(entry) else ends_all_time(entry):
                lives.append([])
        return [life for life in lives if life]

    def is_abandoned(self, history: History) -> bool:
        """True if the element's IRI was given by a migration that has since been reverted."""
        firsts = (life[0] for life in self.lives(history)[-1:])
        return any(sources_of(first) and self._is_undone(first) for first in firsts)

    def is_migrated(self, entry: Entry) -> bool:
        """True if a migration wrote it, in this store or in the one that it was merged from."""
        if entry.origin:
            return orjson.loads(entry.origin)["provenance"]["activity"] == MIGRATE
        return is_by_migration(self._ledger, entry)

    def _is_undone(self, entry: Entry) -> bool:
        return is_by_migration(self._ledger, entry) and entry.commit not in self._standing

    @cached_property
    def _standing(self) -> set[int]:
        return {commit.commit for commit in standing_migrations(self._ledger.commits())}


def is_placeholder(entry: Entry) -> bool:
    return bool(entry.derived_from) and ends_all_time(entry)


def sources_of(entry: Entry) -> set[str]:
    """The identity hashes of the other elements that it derives from."""
    named = ((iri, version_named(iri)) for iri in entry.derived_from)
    keys = {version.identity_hash if version else identity_hash(iri) for iri, version in named}
    return keys - {entry.identity_hash}

"""The rule for adding another store's entry to an element's history. Pure functions of values.

Where two entries cover the same valid time, the one whose author had seen the other holds, and
failing that the one that was first recorded later. An entry is cut down to the time that it wins.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from ..ledger.entries import Entry
from ..ledger.erasures import erasure_against, without_text
from ..ledger.spans import Interval
from ..ledger.timeline import Cover, Timeline

Reason: TypeAlias = Literal["later", "retracted", "kind", "overridden", "erased"]

_BIRTH = attrgetter("birth")
_VERSION = attrgetter("version")


class Birth(NamedTuple):
    """Where an entry was first recorded, which names it in every store. Later sorts higher."""

    recorded_at: int
    commit_hash: str
    version: int


class Traced(NamedTuple):
    entry: Entry
    birth: Birth


class Clash(NamedTuple):
    reason: Reason
    ours: Entry


class Merge:
    """One element, as this store has it and as the bundle has it.

    What becomes of an entry does not change when the bundle's other entries are added, so a
    second import, or one that was resumed, reports the same clashes.
    """

    def __init__(self, ours: Sequence[Traced], theirs: Sequence[Traced], catalog: Catalog) -> None:
        self._catalog = catalog
        self.ours: list[Traced] = []
        self._pieces: dict[Birth, list[Entry]] = {}
        self._erased: list[Entry] = []
        self._timeline = Timeline[Entry]()
        self._covered: list[list[Entry]] = []
        """What each of `ours` was laid over, as far as that has been asked."""
        for traced in ours:
            self._append(traced)

        # Fixed from here on: a store that passed an entry on may have cut it into several.
        self._held = set(self._pieces)
        self._theirs_held = [entry for entry, birth in theirs if birth in self._held]
        self._their_first_version = {birth: entry.version for entry, birth in reversed(theirs)}
        self._their_last_retraction = max(
            (entry.version for entry, _ in theirs if entry.operation == "retract"), default=0
        )
        self._only_ours = sorted(
            (traced for traced in ours if traced.birth not in self._their_first_version), key=_BIRTH
        )
        self._first_of_types: dict[tuple[str, ...], Entry] = {}
        for entry, birth in ours:
            if birth not in self._their_first_version:
                self._first_of_types.setdefault(entry.content.types, entry)

    def add(self, incoming: Traced) -> Clash | None:
        """Add to `ours` what is due of one of their entries, which must carry its origin."""
        entry, birth = incoming
        is_withdrawn = entry.version < self._their_last_retraction
        if birth in self._held:
            return None if is_withdrawn else self._clash(incoming)

        successors = self._theirs_held[bisect(self._theirs_held, entry.version, key=_VERSION) :]
        barrier = self._barrier(entry)
        if is_withdrawn and (self._only_ours or successors or barrier):
            return None  # Its retraction may not get in, and it must not stand without that.
        if barrier:
            return barrier
        rivals = self._rivals(incoming, successors)
        intervals = _uncovered(entry, [*rivals, *successors])
        if entry.operation == "retract" and (rivals or successors):
            intervals = []
        for start, end in intervals:
            piece = entry._replace(version=len(self.ours) + 1, valid_from=start, valid_to=end)
            self._append(Traced(piece, birth))
        return self._clash(incoming)

    def pieces(self, birth: Birth) -> Sequence[Entry]:
        """Our entries that were born as that one."""
        return self._pieces.get(birth, ())

    def _append(self, traced: Traced) -> None:
        self.ours.append(traced)
        self._pieces.setdefault(traced.birth, []).append(traced.entry)
        if traced.entry.content.payload.is_erased:
            self._erased.append(traced.entry)

    def _had_seen(self, theirs: Entry, birth: Birth) -> bool:
        """Whether the author of their entry had seen the one of that birth."""
        return self._their_first_version.get(birth, theirs.version) < theirs.version

    def _only_ours_after(self, birth: Birth) -> list[Entry]:
        later = self._only_ours[bisect(self._only_ours, birth, key=_BIRTH) :]
        return [traced.entry for traced in later]

    def _rivals(self, incoming: Traced, successors: Sequence[Entry]) -> list[Entry]:
        """Ours that were recorded later, and that its author had not seen."""
        entry, birth = incoming
        if not successors:  # Then its author had seen all that both stores have.
            return self._only_ours_after(birth)
        return [
            t.entry for t in self.ours if t.birth > birth and not self._had_seen(entry, t.birth)
        ]

    def _barrier(self, entry: Entry) -> Clash | None:
        """What keeps the entry out, however late it was recorded."""
        if erased := erasure_against(self._erased, entry):
            return Clash("erased", erased)
        for ours, birth in reversed(self.ours if entry.operation != "retract" else ()):
            if ours.operation != "retract":
                break
            if ours.origin is None or not self._had_seen(entry, birth):
                return Clash("retracted", ours)
        for ours in self._first_of_types.values():
            held, given = (self._catalog.layout(*e.content.types).id_spaces for e in (ours, entry))
            if held and given and set(held).isdisjoint(given):
                return Clash("kind", ours)
        return None

    def _clash(self, incoming: Traced) -> Clash | None:
        """With an entry that only we have, and that was here before this one came."""
        entry, birth = incoming
        pieces = self.pieces(birth)
        if not self._only_ours or (pieces and pieces[0].origin is None):
            return None
        arrival = pieces[0].version if pieces else len(self.ours) + 1

        if lost := _uncovered(entry, pieces):
            rivals = (ours for ours in self._only_ours_after(birth) if ours.version < arrival)
            later = Timeline(sorted(rivals, key=_VERSION))
            for start, end in lost:
                for ours in later.lay(entry._replace(valid_from=start, valid_to=end)):
                    if _disagree(ours, entry):
                        return Clash("later", ours)
        for piece in pieces:
            for ours in self._covered_by(piece):
                is_only_ours = self.ours[ours.version - 1].birth not in self._their_first_version
                if is_only_ours and ours.version < arrival and _disagree(ours, entry):
                    return Clash("overridden", ours)
        return None

    def _covered_by(self, piece: Entry) -> list[Entry]:
        for traced in self.ours[len(self._covered) : piece.version]:
            self._covered.append(self._timeline.lay(traced.entry))
        return self._covered[piece.version - 1]


def _disagree(one: Entry, other: Entry) -> bool:
    said = [without_text(e.content) if e.operation == "assert" else None for e in (one, other)]
    return said[0] != said[1]


def _uncovered(entry: Entry, covers: Iterable[Entry]) -> list[Interval]:
    covered = Cover((cover.valid_from, cover.valid_to) for cover in covers)
    return covered.gaps(entry.valid_from, entry.valid_to)

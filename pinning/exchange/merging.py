"""The rule for adding another store's entry to an element's history. Pure functions of values.

Where two entries cover the same valid time, the one whose author had seen the other holds, and
failing that the one that was first recorded later. An entry is cut down to the time that it wins.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from ..model.entries import Entry
from ..model.erasures import erasure_against, without_text
from ..model.timeline import Cover, Timeline

Reason: TypeAlias = Literal["later", "retracted", "kind", "overridden", "erased"]
Interval: TypeAlias = tuple[int, int]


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
        self.ours = list(ours)
        self._theirs = theirs
        # Fixed from here on: a store that passed an entry on may have cut it into several.
        self._held = {traced.birth for traced in ours}
        in_bundle = {traced.birth for traced in theirs}
        self._only_ours = [traced for traced in ours if traced.birth not in in_bundle]

    def add(self, incoming: Traced) -> Clash | None:
        """Add to `ours` what is due of one of their entries, which must carry its origin."""
        entry, birth = incoming
        before, after = self._theirs[: entry.version - 1], self._theirs[entry.version :]
        is_withdrawn = any(later.entry.operation == "retract" for later in after)
        if birth in self._held:
            return None if is_withdrawn else self._clash(incoming)

        seen = {traced.birth for traced in before}
        successors = [later.entry for later in after if later.birth in self._held]
        barrier = self._barrier(entry, seen)
        if is_withdrawn and (self._only_ours or successors or barrier):
            return None  # Its retraction may not get in, and it must not stand without that.
        if barrier:
            return barrier
        rivals = [t.entry for t in self.ours if t.birth > birth and t.birth not in seen]
        intervals = _uncovered(entry, [*rivals, *successors])
        if entry.operation == "retract" and (rivals or successors):
            intervals = []
        for start, end in intervals:
            piece = entry._replace(version=len(self.ours) + 1, valid_from=start, valid_to=end)
            self.ours.append(Traced(piece, birth))
        return self._clash(incoming)

    def _barrier(self, entry: Entry, seen: set[Birth]) -> Clash | None:
        """What keeps the entry out, however late it was recorded."""
        if erased := erasure_against((traced.entry for traced in self.ours), entry):
            return Clash("erased", erased)
        for ours, birth in reversed(self.ours if entry.operation != "retract" else ()):
            if ours.operation != "retract":
                break
            if ours.origin is None or birth not in seen:
                return Clash("retracted", ours)
        for ours, _ in self._only_ours:
            held, given = (self._catalog.layout(*e.content.types).id_spaces for e in (ours, entry))
            if held and given and set(held).isdisjoint(given):
                return Clash("kind", ours)
        return None

    def _clash(self, incoming: Traced) -> Clash | None:
        """With an entry that only we have, and that was here before this one came."""
        entry, birth = incoming
        if not self._only_ours:
            return None
        pieces = [traced.entry for traced in self.ours if traced.birth == birth]
        if pieces and pieces[0].origin is None:
            return None
        arrival = pieces[0].version if pieces else len(self.ours) + 1
        unseen = [traced for traced in self._only_ours if traced.entry.version < arrival]

        later = Timeline(t.entry for t in unseen if t.birth > birth)
        for start, end in _uncovered(entry, pieces):
            for ours in later.lay(entry._replace(valid_from=start, valid_to=end)):
                if _disagree(ours, entry):
                    return Clash("later", ours)
        versions = {traced.entry.version for traced in unseen}
        believed = Timeline(traced.entry for traced in self.ours[: arrival - 1])
        for piece in pieces:
            for ours in believed.lay(piece):
                if ours.version in versions and _disagree(ours, entry):
                    return Clash("overridden", ours)
        return None


def _disagree(one: Entry, other: Entry) -> bool:
    said = [without_text(e.content) if e.operation == "assert" else None for e in (one, other)]
    return said[0] != said[1]


def _uncovered(entry: Entry, covers: Iterable[Entry]) -> list[Interval]:
    covered = Cover((cover.valid_from, cover.valid_to) for cover in covers)
    return covered.gaps(entry.valid_from, entry.valid_to)

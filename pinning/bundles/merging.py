"""The rule for adding another store's entries to an element's history.

Where two entries cover the same valid time, the one whose author had seen the other wins. If
neither had, the one recorded later wins. An incoming entry is cut down to the time that it wins.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from ...ontology.catalog import Catalog
from ..checks.objections import ERASED_VALUES, Objection
from ..gate.request import FunctionRequest
from ..ledger.entries import Entry, Revision
from ..ledger.erasures import erasure_against, without_text
from ..ledger.spans import Interval
from ..ledger.timeline import Cover, Timeline

Reason: TypeAlias = Literal["later", "retracted", "kind", "overridden", "erased"]

_BIRTH = attrgetter("birth")
_VERSION = attrgetter("version")


class MergeRequest(FunctionRequest):
    """Merged entries are facts about another store's history, so objections to them only warn.

    An objection to erased values still blocks, though `Merge` should have left those out.
    """

    strict = False

    def checked(self, revisions: Sequence[Revision], objections: Sequence[Objection]) -> None:
        super().checked(revisions, [o._replace(blocks=o.code == ERASED_VALUES) for o in objections])


class Birth(NamedTuple):
    """When and where an entry was first recorded. This identifies the entry in every store."""

    recorded_at: int
    commit_hash: str
    version: int


class TracedEntry(NamedTuple):
    entry: Entry
    birth: Birth


class Clash(NamedTuple):
    reason: Reason
    ours: Entry


class Merge:
    """One element's history in this store (`ours`) and in the bundle (`theirs`).

    Say they recorded a salary for 2020-2024, and we later recorded another from 2022. Their entry
    is added for 2020-2022 only, and a clash is reported. The outcome for one entry does not depend
    on which others were added, so a repeated or resumed import reports the same clashes.
    """

    def __init__(
        self, ours: Sequence[TracedEntry], theirs: Sequence[TracedEntry], catalog: Catalog
    ) -> None:
        self._catalog = catalog
        self.ours: list[TracedEntry] = []
        self._pieces: dict[Birth, list[Entry]] = {}
        self._erased: list[Entry] = []
        self._timeline = Timeline[Entry]()
        self._covered: list[list[Entry]] = []
        """For each of `ours`, the entries that it overlaid. It is filled in on demand."""
        for traced in ours:
            self._append(traced)

        # Entries are matched by birth, since a store that passed one on may have cut it up.
        self._shared_births = set(self._pieces)
        self._theirs_shared = [entry for entry, birth in theirs if birth in self._shared_births]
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

    def add(self, incoming: TracedEntry, has_secret: bool = False) -> Clash | None:
        """Add to `ours` the parts of their entry that win. The entry must carry its origin.

        `has_secret` says that it has a value which was erased here.
        """
        entry, birth = incoming
        is_withdrawn = entry.version < self._their_last_retraction
        if birth in self._shared_births:
            return None if is_withdrawn else self._clash(incoming)

        later_shared = self._theirs_shared[
            bisect(self._theirs_shared, entry.version, key=_VERSION) :
        ]
        veto = self._veto(entry)
        if has_secret and not veto:
            veto = Clash("erased", (self._erased or [self.ours[-1].entry])[-1])
        if is_withdrawn and (self._only_ours or later_shared or veto):
            return None  # They retracted this entry, and their retraction may lose here.
        if veto:
            return veto
        rivals = self._rivals(incoming, later_shared)
        intervals = _uncovered(entry, [*rivals, *later_shared])
        if entry.operation == "retract" and (rivals or later_shared):
            intervals = []
        for start, end in intervals:
            piece = entry._replace(version=len(self.ours) + 1, valid_from=start, valid_to=end)
            self._append(TracedEntry(piece, birth))
        return self._clash(incoming)

    def pieces(self, birth: Birth) -> Sequence[Entry]:
        """Our entries with this birth: the original, or the pieces that a merge cut it into."""
        return self._pieces.get(birth, ())

    def _append(self, traced: TracedEntry) -> None:
        self.ours.append(traced)
        self._pieces.setdefault(traced.birth, []).append(traced.entry)
        if traced.entry.content.payload.is_erased:
            self._erased.append(traced.entry)

    def _had_seen(self, theirs: Entry, birth: Birth) -> bool:
        """True if the author of their entry had seen the entry with this birth."""
        return self._their_first_version.get(birth, theirs.version) < theirs.version

    def _only_ours_after(self, birth: Birth) -> list[Entry]:
        later = self._only_ours[bisect(self._only_ours, birth, key=_BIRTH) :]
        return [traced.entry for traced in later]

    def _rivals(self, incoming: TracedEntry, later_shared: Sequence[Entry]) -> list[Entry]:
        """Our entries that were recorded after the incoming one, and unseen by its author."""
        entry, birth = incoming
        if not later_shared:  # Then its author had seen all that both stores have.
            return self._only_ours_after(birth)
        return [
            t.entry for t in self.ours if t.birth > birth and not self._had_seen(entry, t.birth)
        ]

    def _veto(self, entry: Entry) -> Clash | None:
        """An erasure, retraction or other Kind of ours that keeps out even a later entry."""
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

    def _clash(self, incoming: TracedEntry) -> Clash | None:
        """Find a disagreement with an entry that only we have, and had before theirs arrived."""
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


def _uncovered(entry: Entry, others: Iterable[Entry]) -> list[Interval]:
    covered = Cover((cover.valid_from, cover.valid_to) for cover in others)
    return covered.gaps(entry.valid_from, entry.valid_to)

"""The fold: one timeline from all that was said about an element. It is a pure function.

1. The element exists where some feed has a whole row for it. A patch gives only values.
2. Each fact comes from the first source that gives it. Classes add up, unless they are disjoint.
3. Corrections come first, then patch feeds, then whole feeds, unless a preference orders feeds.
4. Pins from before any feed held the element lie under the feeds, until the first whole row.
5. A patch row that has left its feed still gives its classes, and the state and the required
   values that nobody else gives.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ..ledger.entries import FUTURE
from ..ledger.records import STATE
from ..ledger.spans import sweep
from .facts import DERIVED_FROM, TYPES, Facts, are_disjoint, is_erased
from .overrides import Override, lay_correction
from .pieces import Piece, Voice
from .preferences import Preferences

_RANKS = "patch", "whole", "pinned", "left"


class Disagreement(NamedTuple):
    """Two feeds of one rank give different values, and no preference settles it."""

    start: int
    end: int
    name: str
    one: Voice
    other: Voice


class Fold(NamedTuple):
    pieces: list[Piece]
    """They cover all of valid time."""
    uncorrected: list[Piece]
    """The same without the corrections."""
    disagreements: list[Disagreement]


def fold(
    said: Sequence[tuple[int, int, Voice]],
    overrides: Sequence[Override],
    preferences: Preferences,
    catalog: Catalog,
) -> Fold:
    """Where rows of one feed overlap in `said`, the later lies over the earlier."""
    first_whole = min((start for start, _, voice in said if voice.kind == "whole"), default=FUTURE)
    intervals = (
        (start, min(end, first_whole) if voice.kind == "pinned" else end, index)
        for index, (start, end, voice) in enumerate(said)
    )
    uncorrected: list[Piece] = []
    disagreements: list[Disagreement] = []
    for start, end, present in sweep(intervals):
        voices = _voices_by_name([said[index][2] for index in sorted(present)], preferences)
        uncorrected.append(Piece(start, end, _winning_facts(voices, catalog), voices))
        disagreements += _disagreements(uncorrected[-1], preferences, catalog)
    pieces = [*uncorrected]
    for override in overrides:
        lay_correction(pieces, override, uncorrected, first_whole, catalog)
    return Fold(pieces, uncorrected, disagreements)


def _voices_by_name(present: Sequence[Voice], preferences: Preferences) -> dict[str, list[Voice]]:
    """Each feed speaks once for a name. A whole row hides the rows of its feed that lie under it,
    and a patch hides only the properties that it names."""
    by_feed: defaultdict[str | None, dict[str, Voice]] = defaultdict(dict)
    for voice in present:
        if voice.kind != "patch":
            by_feed[voice.feed].clear()
        by_feed[voice.feed].update(dict.fromkeys(voice.facts, voice))
    voices: dict[str, list[Voice]] = {}
    for givers in by_feed.values():
        for name, voice in givers.items():
            if voice.facts[name] is not None:
                voices.setdefault(name, []).append(voice)
    if len(by_feed) < 2:
        return voices
    return {name: _ranked(each, preferences.order(name)) for name, each in voices.items()}


def _ranked(voices: list[Voice], order: set[tuple[str, str]]) -> list[Voice]:
    by_default = sorted(voices, key=lambda voice: (_RANKS.index(voice.kind), voice.feed))
    rivals = [voice for voice in by_default if voice.is_rival]
    ranked: list[Voice] = []
    while rivals:
        unbeaten = (v for v in rivals if not any((o.feed, v.feed) in order for o in rivals))
        ranked.append(next(unbeaten))
        rivals.remove(ranked[-1])
    return ranked + by_default[len(ranked) :]


def _winning_facts(voices: Mapping[str, Sequence[Voice]], catalog: Catalog) -> Facts:
    facts = {name: givers[0].facts[name] for name, givers in voices.items()}
    if not facts:
        return facts
    for voice in voices[TYPES][1:]:
        for iri in voice.facts[TYPES]:
            if not are_disjoint(facts[TYPES], (iri,), catalog):
                facts[TYPES] = catalog.layout(*sorted({*facts[TYPES], iri})).types
    if DERIVED_FROM in voices:
        used = {iri for voice in voices[DERIVED_FROM] for iri in voice.facts[DERIVED_FROM]}
        facts[DERIVED_FROM] = tuple(sorted(used))
    if lifecycle := catalog.layout(*facts[TYPES]).lifecycle:
        facts.setdefault(STATE, lifecycle.initial)
    return facts


def _disagreements(
    piece: Piece, preferences: Preferences, catalog: Catalog
) -> Iterator[Disagreement]:
    for name, voices in piece.voices.items():
        for one, other in combinations([voice for voice in voices if voice.is_rival], 2):
            mine, theirs = one.facts[name], other.facts[name]
            if mine == theirs or one.kind != other.kind or name == DERIVED_FROM:
                continue
            if is_erased(mine) or is_erased(theirs):
                continue
            is_settled = (one.feed, other.feed) in preferences.order(name)
            if not is_settled and (name != TYPES or are_disjoint(mine, theirs, catalog)):
                yield Disagreement(piece.start, piece.end, name, one, other)

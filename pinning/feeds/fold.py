"""The fold: one timeline from all that was said about an element. It is a pure function.

1. The element exists where some feed has a whole row for it. A patch gives only values.
2. Each fact comes from the first source that gives it. Classes add up, unless they are disjoint.
3. Corrections come first, then patch feeds, then whole feeds, unless a preference orders feeds.
4. Pins from before any feed held the element lie under the feeds, until the first whole row.
5. A patch row that has left its feed still gives its classes, and the state and the required
   values that nobody else gives.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

from ...ontology.catalog import Catalog
from ..ledger.entries import FUTURE
from ..ledger.records import STATE
from ..ledger.spans import sweep
from .corrections import Lasting
from .facts import DERIVED_FROM, EXISTS, TYPES, Facts, is_erased
from .preferences import Preferences
from .rows import Row

_RANKS = "patch", "whole", "pinned", "left"


class Voice(NamedTuple):
    """One source at one time: a row, and the facts that it gives."""

    kind: Literal["correction", "patch", "whole", "pinned", "left"]
    feed: str | None
    row: Row
    facts: Facts

    @property
    def is_rival(self) -> bool:
        """True of a row that a feed has at that time. Only those can disagree."""
        return self.kind in ("patch", "whole")


class Override(NamedTuple):
    """A correction, with its rows read as facts."""

    start: int
    end: int
    voice: Voice
    changed: frozenset[str]
    lasting: Lasting
    corrected: Facts


class Piece(NamedTuple):
    """An interval of valid time in which no source changes."""

    start: int
    end: int
    facts: Facts
    """The answer. The element is present if it has `EXISTS`."""
    voices: Mapping[str, Sequence[Voice]]
    """For each name, the sources that give it, with the winner first."""

    def facts_of_whole_rows(self) -> Facts:
        """What gives the element its existence, which is what an `end` by hand contradicts."""
        facts: dict[str, Any] = {}
        for name, voices in self.voices.items():
            if whole := [voice for voice in voices if voice.kind in ("whole", "pinned")]:
                facts[name] = whole[0].facts[name]
        return facts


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
        for start, end, names in _still_correcting(override, uncorrected):
            _lay(pieces, start, end, override.voice, names)
    return Fold(pieces, uncorrected, disagreements)


def touching(pieces: Sequence[Piece], start: int, end: int) -> Iterator[Piece]:
    """The pieces in an interval, cut to fit it."""
    for index in range(_index_at(pieces, start), len(pieces)):
        if (piece := pieces[index]).start >= end:
            return
        yield piece._replace(start=max(start, piece.start), end=min(end, piece.end))


def _index_at(pieces: Sequence[Piece], time: int) -> int:
    return bisect_right(pieces, time, key=lambda piece: piece.start) - 1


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
            if not _are_disjoint(facts[TYPES], (iri,), catalog):
                facts[TYPES] = catalog.layout(*sorted({*facts[TYPES], iri})).types
    if DERIVED_FROM in voices:
        used = {iri for voice in voices[DERIVED_FROM] for iri in voice.facts[DERIVED_FROM]}
        facts[DERIVED_FROM] = tuple(sorted(used))
    if lifecycle := catalog.layout(*facts[TYPES]).lifecycle:
        facts.setdefault(STATE, lifecycle.initial)
    return facts


def _are_disjoint(types: tuple[str, ...], others: tuple[str, ...], catalog: Catalog) -> bool:
    both = catalog.layout(*sorted({*types, *others}))
    return catalog.taxonomy.disjoint_pair(both.ancestry) is not None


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
            if not is_settled and (name != TYPES or _are_disjoint(mine, theirs, catalog)):
                yield Disagreement(piece.start, piece.end, name, one, other)


def _still_correcting(
    override: Override, uncorrected: Sequence[Piece]
) -> Iterator[tuple[int, int, frozenset[str]]]:
    """The intervals in which a correction holds, each with the names that it holds for."""
    names = override.changed
    for piece in touching(uncorrected, override.start, override.end):
        if override.lasting == "throughout":
            holding = names
        else:
            holding = frozenset(name for name in names if _is_as_corrected(piece, override, name))
        if holding:
            yield piece.start, piece.end, holding
        if override.lasting == "until-news" and not (names := holding):
            return


def _is_as_corrected(piece: Piece, override: Override, name: str) -> bool:
    corrected = override.corrected
    if EXISTS not in override.voice.facts:
        return piece.facts_of_whole_rows() == corrected
    return all(piece.facts.get(each) == corrected.get(each) for each in (EXISTS, name))


def _lay(pieces: list[Piece], start: int, end: int, voice: Voice, names: frozenset[str]) -> None:
    first, last = _index_at(pieces, start), _index_at(pieces, end - 1)
    laid: list[Piece] = []
    if pieces[first].start < start:
        laid.append(pieces[first]._replace(end=start))
    for piece in touching(pieces, start, end):
        facts = {name: value for name, value in piece.facts.items() if name not in names}
        facts |= {name: voice.facts[name] for name in names if name in voice.facts}
        if EXISTS in facts:
            facts.setdefault(TYPES, voice.facts.get(TYPES))
        voices = {name: [voice, *_sources(piece.voices.get(name, ()))] for name in names}
        laid.append(piece._replace(facts=facts, voices={**piece.voices, **voices}))
    if end < pieces[last].end:
        laid.append(pieces[last]._replace(start=end))
    pieces[first : last + 1] = laid


def _sources(voices: Sequence[Voice]) -> Iterator[Voice]:
    """A correction takes the place of an earlier one."""
    return (voice for voice in voices if voice.kind != "correction")

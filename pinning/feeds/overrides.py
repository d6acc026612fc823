"""Where a correction holds, and how it is laid over what the feeds say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ontology.catalog import Catalog
from .corrections import Correction
from .facts import EXISTS, TYPES, Facts, are_disjoint, differing
from .pieces import Piece, Voice, index_at, touching


class Override(NamedTuple):
    """A correction, with its rows read as facts."""

    correction: Correction
    voice: Voice
    changed: frozenset[str]
    corrected: Facts
    known: Sequence[Facts]


def lay_correction(
    pieces: list[Piece],
    override: Override,
    uncorrected: Sequence[Piece],
    first_whole: int,
    catalog: Catalog,
) -> None:
    """Change `pieces` wherever the correction still holds. `first_whole` is the time from which
    some feed has a whole row."""
    correction, names = override.correction, override.changed
    for piece in touching(uncorrected, correction.start, correction.end):
        if piece.start == correction.start and correction.lasting == "until-news":
            override = override._replace(corrected=_baseline(override, piece, first_whole))
        holding = frozenset(name for name in names if _holds(override, piece, name, catalog))
        if holding:
            voice = _with_new_classes(override, piece, catalog)
            _lay(pieces, piece, voice, holding | _rest_of_record(override, piece))
        if correction.lasting == "until-news" and not (names := holding):
            return


def _baseline(override: Override, first: Piece, first_whole: int) -> Facts:
    """What the correction is now taken to correct. A value that has come to the top since, by a
    preference or because an extract was withdrawn, is no news."""
    is_end = override.correction.is_end
    now = first.facts_of_whole_rows() if is_end else first.facts
    baseline = dict(override.corrected)
    for name in differing(now, baseline):
        has_feed = not is_end and any(voice.is_rival for voice in first.voices.get(name, ()))
        is_withdrawn = first.start < first_whole and not has_feed
        if is_withdrawn or any(row.get(name) == now.get(name) for row in override.known):
            baseline[name] = now.get(name)
    return {name: value for name, value in baseline.items() if value is not None}


def _holds(override: Override, piece: Piece, name: str, catalog: Catalog) -> bool:
    correction, corrected = override.correction, override.corrected
    if correction.lasting == "throughout" or correction.is_suspension:
        return True
    if correction.is_end:
        return piece.facts_of_whole_rows() == corrected
    if piece.facts.get(EXISTS) != corrected.get(EXISTS):
        return False
    if name != TYPES or correction.lasting != "until-news" or EXISTS not in corrected:
        return piece.facts.get(name) == corrected.get(name)
    # Classes add up, so one that a feed adds later is news only if it contradicts the correction.
    said, now = override.voice.facts[TYPES], piece.facts[TYPES]
    removed = {*corrected[TYPES]}.difference(catalog.layout(*said).ancestry)
    added = _added_classes(corrected, piece, catalog)
    return removed.issubset(catalog.layout(*now).ancestry) and not are_disjoint(
        said, added, catalog
    )


def _added_classes(corrected: Facts, piece: Piece, catalog: Catalog) -> tuple[str, ...]:
    return tuple({*piece.facts[TYPES]}.difference(catalog.layout(*corrected[TYPES]).ancestry))


def _with_new_classes(override: Override, piece: Piece, catalog: Catalog) -> Voice:
    said, corrected = override.voice.facts, override.corrected
    if not all(TYPES in facts for facts in (said, corrected, piece.facts)):
        return override.voice
    added = _added_classes(corrected, piece, catalog)
    if not added or are_disjoint(said[TYPES], added, catalog):
        return override.voice
    types = catalog.layout(*sorted({*said[TYPES], *added})).types
    return override.voice._replace(facts={**said, TYPES: types})


def _rest_of_record(override: Override, piece: Piece) -> set[str]:
    """Where no feed has a whole row, a whole record also gives what it did not have to change."""
    is_fed = any(voice.kind == "whole" for voice in piece.voices.get(EXISTS, ()))
    if is_fed or not override.correction.is_whole:
        return set()
    return {
        name
        for name in differing(override.voice.facts, piece.facts)
        if not any(voice.feed for voice in piece.voices.get(name, ()))
    }


def _lay(pieces: list[Piece], over: Piece, voice: Voice, names: frozenset[str]) -> None:
    start, end = over.start, over.end
    first, last = index_at(pieces, start), index_at(pieces, end - 1)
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

"""Turning a change to a held element's timeline into corrections, so that later folds keep it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ..ledger.entries import Content
from ..pins.element import derives_alike
from .corrections import Correction, Lasting
from .facts import DERIVED_FROM, EXISTS, TYPES, Facts, content_of, differing, erased_in
from .fold import Fold
from .pieces import Piece, touching
from .rows import Row
from .sources import Sources


class Edit(NamedTuple):
    """Over this interval, the element is to have these facts, or with `None` to be absent."""

    start: int
    end: int
    row: Row
    facts: Facts | None
    lasting: Lasting = "until-news"
    open_until: int | None = None
    """If the edit has no end of its own, when it must stop at the latest. It then makes one
    correction, of what is believed at its start."""
    is_whole: bool = False


class _Draft(NamedTuple):
    correction: Correction
    meaning: object
    """What it sets and what it corrects. Neighbours that agree in this are one correction."""


def add_corrections(
    sources: Sources, folded: Fold, edits: Iterable[Edit], catalog: Catalog
) -> None:
    """`folded` is the fold of the sources as they are. The edits must be in order of time."""
    earlier = list(sources.corrections.values())
    drafts: list[_Draft] = []
    for edit in edits:
        for draft in _drafts(edit, folded, catalog):
            if edit.open_until:
                later = (other.start for other in earlier if _stops(other, draft.correction))
                drafts.append(_until(draft, min([edit.open_until, *later])))
                break
            last = drafts[-1] if drafts else None
            if last and (last.correction.end, last.meaning) == (draft[0].start, draft.meaning):
                drafts[-1] = _until(last, draft.correction.end)
            else:
                drafts.append(draft)
    for correction, _ in drafts:
        sources.correct(correction)


def _until(draft: _Draft, end: int) -> _Draft:
    return draft._replace(correction=draft.correction._replace(end=end))


def _stops(other: Correction, correction: Correction) -> bool:
    """A pin holds until the next known change, and a correction that starts later is one."""
    is_related = correction.is_end or not {*other.changed}.isdisjoint(correction.changed)
    return is_related and other.start > correction.start


def _drafts(edit: Edit, folded: Fold, catalog: Catalog) -> Iterator[_Draft]:
    for piece in touching(folded.pieces, edit.start, edit.end):
        if not (changed := _changed_names(piece, edit.facts)):
            continue
        (under,) = touching(folded.uncorrected, piece.start, piece.end)
        if edit.facts is None:
            corrected = under.facts_of_whole_rows()
            said = edit.row._replace(content=Content(edit.row.content.types), derived_from=())
            meaning: object = corrected
        else:
            corrected, said = under.facts, edit.row
            meaning = [(n, edit.facts.get(n), corrected.get(n)) for n in (EXISTS, *changed)]
        correction = Correction(
            piece.start,
            piece.end,
            said,
            changed,
            edit.lasting,
            is_end=edit.facts is None,
            corrected=_row_with(corrected, catalog),
            was_present=EXISTS in corrected,
            known=_rival_rows(under, changed) if edit.lasting == "until-news" else (),
            is_whole=edit.is_whole,
        )
        yield _Draft(correction, (edit.lasting, meaning))


def _rival_rows(piece: Piece, changed: Sequence[str]) -> tuple[Row, ...]:
    voices = (voice for name in (EXISTS, *changed) for voice in piece.voices.get(name, ()))
    rows = {(voice.feed, voice.row.saying): voice.row for voice in voices if voice.is_rival}
    return tuple(row._replace(position=None) for row in rows.values()) if len(rows) > 1 else ()


def _changed_names(piece: Piece, facts: Facts | None) -> tuple[str, ...]:
    if facts is None:
        return (EXISTS,) if EXISTS in piece.facts else ()
    if EXISTS not in piece.facts:
        # The record hides all that an ended element still has, but not what a patch feed adds.
        hidden = (
            name for name, voices in piece.voices.items() if voices[0].kind not in ("patch", "left")
        )
        return tuple(sorted({*facts, *hidden}))
    changed = differing(piece.facts, facts)
    given = facts.get(DERIVED_FROM)
    if not given or derives_alike(given, piece.facts.get(DERIVED_FROM, ())):
        changed.discard(DERIVED_FROM)
    return tuple(sorted(changed))


def _row_with(facts: Facts, catalog: Catalog) -> Row | None:
    if TYPES not in facts:
        return None
    derived_from, erased = facts.get(DERIVED_FROM, ()), tuple(erased_in(facts))
    return Row(content_of(facts, catalog), derived_from=derived_from, named=erased)

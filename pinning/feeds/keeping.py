"""Keeping what a migration or a merge writes on a held element, so that no fold undoes it."""

from collections.abc import Iterable, Iterator, Sequence

from ..ledger.entries import Revision
from ..ledger.identity import Name
from ..ledger.marks import Mark, Marks, standing
from ..ledger.spans import outside, union
from ..ledger.timeline import timeline_after
from .correcting import Edit, add_corrections
from .corrections import Lasting
from .facts import erased_in
from .fold import Fold
from .folding import Folder, edits_for
from .sources import SOURCE_TOPICS, Sources, has_sources


def kept(revision: Revision, marks: Marks, folder: Folder, lasting: Lasting) -> Revision:
    """The revision, with the corrections that make the element fold to its new timeline."""
    spans, marks = [*revision.history, *revision.writes], [*marks, *revision.marks]
    if revision.is_empty or not (spans and has_sources(marks)) or spans[-1].operation == "retract":
        return revision
    sources = folder.sources(revision.identity_hash, revision.history, marks)
    if not sources.is_held:
        return revision
    count = len(sources.corrections)
    folded = folder.fold(sources)
    edits = edits_for(timeline_after(revision), sources, spans[-1].content, lasting)
    # An erased version is left as it was, and must not hold its rows to their old values.
    edits = (edit for edit in edits if not edit.row.content.payload.is_erased or not edit.facts)
    if not revision.history:
        edits = _besides_erased(edits, folded)
    add_corrections(sources, folded, edits, folder.catalog)
    if len(sources.corrections) == count:
        return revision
    by_key = {mark.key: mark for mark in (*revision.marks, *sources.marks(revision.writes))}
    return revision._replace(marks=list(by_key.values()))


def _besides_erased(edits: Iterable[Edit], folded: Fold) -> Iterator[Edit]:
    """A successor is absent where its predecessor's version was erased, but nobody ended it."""
    erased = union(piece[:2] for piece in folded.pieces if erased_in(piece.facts))
    for edit in edits:
        for start, end in outside([] if edit.facts else erased, edit.start, edit.end):
            yield edit._replace(start=start, end=end)


def inherited(sources: Sources, heir: Revision, folder: Folder) -> Sequence[Mark]:
    """The marks by which an element's successor has the same sources."""
    copy = folder.sources(heir.identity_hash, [], [])
    copy.pinned, copy.statements = sources.pinned, sources.statements
    copy.name = Name.of(heir.writes[0].element)
    copy.corrections, copy.rewrites = sources.corrections, sources.rewrites
    copy.texts.take_erasures_of(sources.texts)
    return copy.marks(())


def withdrawn(marks: Marks) -> list[Mark]:
    """The marks by which an element that has a successor has no sources any more."""
    of_sources = (m for m in standing(marks) if m.topic.startswith(SOURCE_TOPICS))
    return [mark._replace(value=None, commit=0) for mark in of_sources]

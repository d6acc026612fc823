"""Reading an element's sources from the ledger, and folding them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ...ontology.catalog import Catalog
from ..ledger.batching import batches
from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Write
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import Mark, Marks
from ..ledger.records import STATE
from ..ledger.spans import outside, union
from ..ledger.timeline import Timeline, is_retracted
from ..pins.element import believed_timeline
from ..read.ledger import Ledger
from .correcting import Edit, add_corrections
from .corrections import Correction, Lasting
from .extracts import Extracts, feed_key
from .facts import EXISTS, TYPES, Erased, Facts, differing, required_of
from .fold import Fold, fold
from .format_2 import adopt_holdings
from .migrated import Migrated
from .overrides import Override
from .pieces import Voice, touching
from .preferences import Preferences, preferences_key
from .row_times import HeldRow, held_rows
from .rows import Row
from .sources import Sources


class Folder:
    """Folds elements under the extracts and preferences that stood at one commit.

    `planned` are marks of feeds and preferences that a run is about to add. `catalog` is that
    run's, if it is not the project's.
    """

    def __init__(
        self,
        ledger: Ledger,
        known: int = FUTURE,
        planned: Sequence[Mark] = (),
        catalog: Catalog | None = None,
    ) -> None:
        self.ledger = ledger
        self.catalog = catalog or ledger.catalog
        self._known = known
        self._planned = planned
        self._extracts: dict[str, Extracts] = {}

    def extracts(self, feed: str) -> Extracts:
        if feed not in self._extracts:
            self._extracts[feed] = Extracts(self._marks_of(feed_key(self.catalog.namespace, feed)))
        return self._extracts[feed]

    @cached_property
    def preferences(self) -> Preferences:
        return Preferences(self._marks_of(preferences_key(self.catalog.namespace)), self.catalog)

    def sources(self, key: str, history: History, marks: Marks) -> Sources:
        """Unless the element is retracted, they fold to just what is believed of it."""
        history = [entry for entry in history if entry.commit <= self._known]
        marks = [mark for mark in marks if mark.commit <= self._known]
        sources = Sources(self.ledger, self.catalog, key, history, marks)
        if sources.holdings:
            adopt_holdings(sources, marks, self.extracts, self.ledger)
            add_corrections(sources, self.fold(sources), _believed(sources), self.catalog)
        elif history and not (
            sources.is_held or is_retracted(history) or self._folds_to_belief(sources)
        ):
            # It has been pinned while no feed held it.
            sources.corrections.clear()
            sources.pinned = [
                sources.row_of(entry)._replace(start=start, end=end)
                for start, end, entry in believed_timeline(history).stretches()
            ]
        sources.was_held = sources.is_held
        return sources

    def each(self, identity_hashes: Iterable[str]) -> Iterator[Sources]:
        """The sources of these elements, read a batch at a time."""
        for keys in batches(identity_hashes, BATCH_ELEMENTS):
            histories, marks = self.ledger.histories(keys), self.ledger.marks_as_written(keys)
            for key in keys:
                yield self.sources(key, histories.get(key, []), marks.get(key, []))

    def held_rows(self, sources: Sources, feed: str) -> list[HeldRow]:
        return held_rows(sources.statements[feed], self.extracts(feed))

    def fold(self, sources: Sources) -> Fold:
        migrated = Migrated(sources)
        said = [
            (*row.interval, Voice("pinned", None, row, migrated.facts_of_whole_row(row)))
            for row in sources.pinned
        ]
        for feed in sources.statements:
            rows = self.held_rows(sources, feed)
            said += ((held.start, held.end, self._voice(migrated, feed, held)) for held in rows)
            said += self._left_behind(migrated, feed, rows)
        overrides = [self._override(migrated, each) for each in sources.corrections_in_order()]
        return fold(said, overrides, self.preferences, self.catalog)

    def _voice(self, migrated: Migrated, feed: str, held: HeldRow) -> Voice:
        if not held.is_patch:
            return Voice("whole", feed, held.row, migrated.facts_of_whole_row(held.row))
        cleared = dict.fromkeys(map(self.catalog.renames.current, held.row.named))
        return Voice("patch", feed, held.row, cleared | migrated.facts(held.row))

    def _left_behind(
        self, migrated: Migrated, feed: str, rows: Sequence[HeldRow]
    ) -> Iterator[tuple[int, int, Voice]]:
        """What the element keeps of a patch row while the feed no longer has one for it."""
        last_patches = {held.end: held.row for held in rows if held.is_patch}
        covered = union(held[:2] for held in rows) if last_patches else []
        for start, end in outside(covered, PAST, FUTURE):
            if (row := last_patches.get(start)) and start < row.interval[1]:
                facts = migrated.facts(row)
                needed = {TYPES, STATE, *required_of(self.catalog.layout(*facts[TYPES]))}
                kept = {name: facts[name] for name in needed & facts.keys()}
                yield start, min(end, row.interval[1]), Voice("left", feed, row, kept)

    def _override(self, migrated: Migrated, correction: Correction) -> Override:
        current = self.catalog.renames.current
        said = {} if correction.is_end else migrated.facts(correction.said) | {EXISTS: True}
        corrected: Facts = {}
        if row := correction.corrected:
            corrected = migrated.facts(row) | dict.fromkeys(map(current, row.named), Erased.VALUE)
            if correction.was_present:
                corrected[EXISTS] = True
        # A script may have moved the corrected value to another property.
        moved = migrated.changes(correction.said).keys() & differing(said, corrected)
        return Override(
            correction,
            Voice("correction", None, correction.said, said),
            frozenset({*map(current, correction.changed), *moved}),
            corrected,
            [migrated.facts(row) | {EXISTS: True} for row in correction.known],
        )

    def _folds_to_belief(self, sources: Sources) -> bool:
        pieces = self.fold(sources).pieces
        return all(
            (piece.facts if EXISTS in piece.facts else None) == edit.facts
            for edit in _believed(sources)
            for piece in touching(pieces, edit.start, edit.end)
        )

    def _marks_of(self, key: str) -> Marks:
        stored = self.ledger.marks_as_written([key]).get(key, [])
        known = (mark for mark in stored if mark.commit <= self._known)
        return [*known, *(mark for mark in self._planned if mark.identity_hash == key)]


def edits_for(
    timeline: Timeline[Entry] | Timeline[Entry | Write],
    sources: Sources,
    subject: Content,
    lasting: Lasting,
) -> Iterator[Edit]:
    """All of valid time, as a timeline has it. `subject` is any content of the element."""
    for start, end, holder in timeline.pieces():
        if holder is None or holder.operation != "assert":
            yield Edit(start, end, Row(subject), None, lasting)
        else:
            row = sources.row_of(holder) if isinstance(holder, Entry) else Row(holder.content)
            yield Edit(start, end, row, sources.facts(row) | {EXISTS: True}, lasting)


def _believed(sources: Sources) -> Iterator[Edit]:
    """A retraction stands above the sources, and is no part of them."""
    history = sources.history
    if history and not is_retracted(history):
        yield from edits_for(believed_timeline(history), sources, history[-1].content, "until-news")

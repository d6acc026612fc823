"""The second pass of a migration, which converts all that is not believed and may hold again.

A script cannot be run later, when a revert or a fold brings an old row back. So it is run now, on
every row that a source ever said and on every overlaid version, and the results are stored.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ...ontology.errors import BadValueError, InputError
from ..feeds.facts import (
    DERIVED_FROM,
    EXISTS,
    TYPES,
    Facts,
    content_of,
    erased_in,
    facts_in,
    properties_in,
)
from ..feeds.folding import Folder
from ..feeds.migrated import Migrated
from ..feeds.pieces import Piece, index_at
from ..feeds.rewrites import Rewrite, RowKey, key_of
from ..feeds.rows import Row
from ..feeds.sources import Sources, has_sources
from ..intake.staging import Stager
from ..ledger.contents import as_once_written
from ..ledger.display import display_name
from ..ledger.entries import Entry, History, Revision, Write, moment
from ..ledger.erasures import erased_retraction
from ..ledger.marks import Marks
from ..ledger.records import Incoming
from ..ledger.timeline import Cover, Stretch, Timeline
from ..pinner import Pinner
from ..ports.plans import Plans
from ..read.ledger import Ledger
from ..read.migrations import is_by_migration, is_moved_by_migration
from .drafts import believed_stretches, version_iri
from .moves import MovedElements, successor_of
from .scripts import Script
from .upgrading import Upgrade


class _Said(NamedTuple):
    row: Row
    feed: str | None = None
    is_patch: bool = False


class _Element:
    """One element's rows on their way through the script."""

    def __init__(
        self, folder: Folder, history: History, marks: Marks, key: str, draft: Revision | None
    ) -> None:
        self._folder = folder
        self._marks = marks
        self._draft = draft or Revision(history, [], key)
        self.sources = Sources(folder.ledger, folder.catalog, key, history, marks)
        if self.sources.holdings:
            self.sources = folder.sources(key, history, marks)
        self.migrated = Migrated(self.sources, marks)
        self.stored = {key_of(rewrite.said): rewrite for rewrite in self.sources.rewrites}
        self._successor = draft and successor_of(draft)
        self.outcomes = self._believed_outcomes()
        """What becomes of the facts with each `_text_of`. `None` if they cannot be converted."""
        self.given = {key: (said, self._whole(said)) for key, said in self._all_said().items()}
        """Each row, with the facts of the record that stands for it."""

    def _all_said(self) -> dict[RowKey, _Said]:
        """Withdrawn rows count too, since a revert may put them back."""
        sources, ledger = self.sources, self._folder.ledger
        found = [
            *(_Said(sources.row_of(entry)) for entry in _overlaid(sources.history, ledger)),
            *(_Said(*each) for each in sources.rows_ever(self._marks)),
            *(_Said(rewrite.said, rewrite.feed) for rewrite in sources.rewrites),
        ]
        by_key: dict[RowKey, _Said] = {}
        for said in found:
            known = by_key.get(key := key_of(said.row))
            if known is None or (said.feed and not known.feed):
                by_key[key] = said
        return by_key

    def _whole(self, said: _Said) -> Facts:
        """A script expects a whole record, so a row is laid over what other sources give."""
        facts = self.migrated.facts(said.row._replace(derived_from=()))
        if said.feed and (said.is_patch or self._has_other_sources) and self._present:
            piece = self._present[max(0, index_at(self._present, self._time_of(said.row)))]
            others = {
                name: value
                for name, value in piece.facts.items()
                if said.is_patch or any(v.feed != said.feed for v in piece.voices.get(name, ()))
            }
            if {*facts[TYPES]} <= {*self._folder.catalog.layout(*piece.facts[TYPES]).ancestry}:
                facts[TYPES] = piece.facts[TYPES]
            facts = others | facts
        return {name: facts[name] for name in facts.keys() - {*erased_in(facts)}}

    @cached_property
    def _has_other_sources(self) -> bool:
        sources = self.sources
        return bool(len(sources.statements) > 1 or sources.corrections)

    @cached_property
    def _present(self) -> list[Piece]:
        return [piece for piece in self._folder.fold(self.sources).pieces if EXISTS in piece.facts]

    def _time_of(self, row: Row) -> int:
        return self._first_held.get(key_of(row), row.interval[0])

    @cached_property
    def _first_held(self) -> dict[RowKey, int]:
        voices = ((v, p) for p in reversed(self._present) for v in p.voices[TYPES])
        return {key_of(voice.row): piece.start for voice, piece in voices}

    def _believed_outcomes(self) -> dict[str, Facts | None]:
        """The script has seen these already, and may not answer alike if it is asked again."""
        sources, catalog, draft = self.sources, self._folder.catalog, self._draft
        replaced = Cover((w.valid_from, w.valid_to) for w in draft.writes if w.operation == "end")
        made: dict[tuple[str, ...], list[Write]] = {}
        for write in draft.writes:
            if write.operation == "assert" and self.is_own(write):
                made.setdefault(write.derived_from, []).append(write)
        found: dict[str, Facts | None] = {}
        for start, end, entry in believed_stretches(sources.history) if sources.history else ():
            outcome = before = sources.facts(sources.row_of(entry)._replace(derived_from=()))
            if replaced.covers(start, end):
                writes = made.get((version_iri(self._folder.ledger, entry),), ())
                same = [w for w in writes if (w.valid_from, w.valid_to) == (start, end)]
                outcome = facts_in(same[0].content, catalog, catalog) if same else None
            text = _text_of(before)
            found[text] = outcome if found.get(text, outcome) == outcome else None
        return found

    def is_own(self, write: Write) -> bool:
        assert self.sources.name
        return write.element.ontology_iri == (self._successor or self.sources.name.iri)

    def rewrites(self) -> list[Rewrite]:
        """If any row changes, all are listed, so that the others are known to have come later."""
        found: list[Rewrite] = []
        has_changed = False
        for key, (said, given) in self.given.items():
            stored, row = (
                self.stored.get(key),
                Row(said.row.content, written_in=said.row.written_in),
            )
            if stored and stored.result is None:
                found.append(stored)
            elif (outcome := self.outcomes[_text_of(given)]) is None:
                found.append(Rewrite(said.feed, row, None))
                has_changed = True
            else:
                facts = self.migrated.facts(row)
                if (part := _part_of(outcome, facts, given, said.is_patch)) != facts:
                    result, has_changed = Row(content_of(part, self._folder.catalog)), True
                elif stored or not self.migrated.changes(row):
                    result = stored.result if stored else row
                else:
                    result = Row(content_of(facts, self._folder.catalog))
                found.append(Rewrite(said.feed, stored.said if stored else row, result))
        return found if has_changed else self.sources.rewrites


class _Question(NamedTuple):
    """A record that the script returned, and that is still to be read."""

    element: _Element
    text: str
    record: dict[str, Any]


class Rewriting:
    def __init__(
        self, pinner: Pinner, script: Script | None, drafts: Plans, moves: MovedElements
    ) -> None:
        self.failures: list[str] = []
        """The names of the first few elements with a feed's row that could not be converted."""
        self._pinner = pinner
        self._ledger = pinner.ledger
        self._catalog = pinner.ledger.catalog
        self._folder = Folder(pinner.ledger)
        self._script = script
        self._drafts = drafts
        self._moves = moves

    def revisions(self, histories: dict[str, History]) -> list[Revision]:
        """For each of these elements that has rows to rewrite, the marks that store them."""
        marks, drafts = self._ledger.marks_as_written(histories), self._drafts.get(histories)
        elements = [
            _Element(self._folder, history, marks.get(key, []), key, drafts.get(key))
            for key, history in histories.items()
            if (len(history) > 1 or has_sources(marks.get(key, [])))
            and not (erased_retraction(history) or is_moved_by_migration(self._ledger, history))
        ]
        elements = [element for element in elements if element.sources.name]
        self._read([question for element in elements for question in self._ask(element)])
        return [self._revision(element) for element in elements]

    def _revision(self, element: _Element) -> Revision:
        sources = element.sources
        sources.rewrites = element.rewrites()
        has_failed = (r.feed and not (r.result or r.said.citation.commit) for r in sources.rewrites)
        if any(has_failed) and len(self.failures) < 5 and (subject := sources.subject()):
            self.failures.append(display_name(subject, self._catalog.namespace))
        marks = sources.marks(()) if sources.rewrites else []
        return Revision(sources.history, [], sources.key, marks)

    def _ask(self, element: _Element) -> Iterator[_Question]:
        """Settle what becomes of each of the element's records that needs no reading."""
        for said, given in element.given.values():
            if (text := _text_of(given)) in element.outcomes:
                continue
            element.outcomes[text] = None
            stored = element.stored.get(key_of(said.row))
            written_in = ((stored and stored.result) or said.row).written_in
            row = said.row._replace(written_in=written_in)
            stretch, upgrade = self._upgrade(element.sources, row, given)
            with suppress(InputError, BadValueError):
                name = display_name(stretch.entry, self._catalog.namespace)
                records = self._script.records(upgrade, stretch, name) if self._script else None
                if records is None and not upgrade.problems:
                    write = stretch.entry._replace(element=upgrade.element, content=upgrade.content)
                    element.outcomes[text] = self._outcome(element, write)
                elif records and len(records) == 1 and _has_dates_of(records[0], stretch):
                    yield _Question(element, text, records[0])

    def _upgrade(self, sources: Sources, row: Row, given: Facts) -> tuple[Stretch[Write], Upgrade]:
        """The facts are put back in their own model's terms, which has names for what is gone."""
        earlier = sources.catalog_of(row.written_in)
        content = content_of(given, self._catalog)
        if earlier is not self._catalog:
            written = as_once_written(content, self._catalog, earlier)
            content = content._replace(types=written.types, payload=written.payload)
        history = sources.history
        element = history[-1].element if history else sources.element_of(content.types)
        write = Write("assert", *row.interval, element, content)
        return Stretch(*row.interval, write), Upgrade(write, earlier, self._catalog)

    def _read(self, questions: Sequence[_Question]) -> None:
        """As patches, since a row need not be whole. The gate checks one that comes to hold."""
        if not questions:
            return
        with self._pinner.new_stage() as stage:
            stager = Stager(
                self._ledger,
                stage,
                self._pinner.drafter,
                None,
                lambda _: None,
                keep_records=False,
                is_patch=True,
                takes_dates_from_events=False,
            )
            undated = {"valid_from": None, "valid_to": None}
            deque(stager.stage(Incoming(each.record | undated) for each in questions), maxlen=0)
            for position, claim in stage.claims_at(range(1, len(questions) + 1)).items():
                element, text, _ = questions[position - 1]
                write = Write("assert", 0, 0, claim.element, claim.content)
                element.outcomes[text] = self._outcome(element, write)

    def _outcome(self, element: _Element, write: Write) -> Facts | None:
        """A row stays with its element, so it cannot have another id than the element gets."""
        with suppress(ValueError):
            if element.is_own(write := self._moves.following(write)):
                return facts_in(write.content, self._catalog, self._catalog)
        return None


def _overlaid(history: History, ledger: Ledger) -> Iterable[Entry]:
    """The versions that a revert could restore, other than a revert of a migration."""
    timeline, found = Timeline[Entry](), dict[int, Entry]()
    for entry in history:
        if (covered := timeline.lay(entry)) and not is_by_migration(ledger, entry):
            found |= {each.version: each for each in covered if each.operation == "assert"}
    return found.values()


def _part_of(outcome: Facts, own: Facts, given: Facts, is_patch: bool) -> Facts:
    """The share of the outcome that belongs to a row which gave `own` of the `given` facts.

    A new property goes to the row that gave one which is gone, as when a name is split in two.
    If none is gone, it goes to whole rows.
    """
    gone = {*properties_in(given)} - outcome.keys()
    has_new = not gone.isdisjoint(own) if gone else not is_patch
    part = {n: value for n, value in outcome.items() if n in own or (has_new and n not in given)}
    types = own[TYPES] if outcome[TYPES] == given[TYPES] else outcome[TYPES]
    return part | {TYPES: types} | {name: own[name] for name in erased_in(own)}


def _text_of(facts: Facts) -> str:
    return repr(sorted((name, facts[name]) for name in facts.keys() - {EXISTS, DERIVED_FROM}))


def _has_dates_of(record: dict[str, Any], stretch: Stretch[Write]) -> bool:
    dates = record.get("valid_from"), record.get("valid_to")
    return dates == (moment(stretch.start), moment(stretch.end))

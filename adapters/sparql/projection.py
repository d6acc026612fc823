"""The ledger as N-Quads, each with the valid times at which it holds.

The default graph holds the state and the provenance. A version's graph holds what that version
says, and an element's graph what the element entails about others.

Most lines are *own* lines: only one element or commit can give them. A *shared* line, such as a
Role that a relator gives its participant, may come from any number, so a store must count them.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from ...ontology.sparql.literals import computable
from ...ontology.terms import Triple
from ...ontology.vocabulary import PIN
from ...pinning.ledger.batching import batches
from ...pinning.ledger.entries import FUTURE, PAST, Entry, History
from ...pinning.ledger.timeline import known_by
from ...pinning.read.entailment import Entailment
from ...pinning.read.ledger import Ledger
from ..files.records.rdf_text import lines_of
from ..read_model.entries import Entries
from ..read_model.sheets import Sheet
from .plain import PlainElements
from .prov import Provenance
from .scope import Scope
from .span import FIRST_DAY, Span

CUT = struct.Struct("<q32s")
"""A cut: a valid time at which an element's lines may change, with its identity hash."""
_AT_ONCE = 1_000


class Block(NamedTuple):
    start: int
    end: int
    is_shared: bool
    lines: str


class Projected(NamedTuple):
    steady: list[str]
    """Own lines that hold throughout the span."""
    blocks: list[Block]
    """All the others. At one point, those are just the shared lines."""


class Projection:
    """What a scope holds over a span of valid time, as it was known at one commit."""

    def __init__(self, ledger: Ledger, scope: Scope, span: Span, known: int) -> None:
        head = ledger.head_at(known)
        self.commit = head.commit if head else 0
        self.scope, self.span, self.known = scope, span, known
        self.start = span.next_asked(span.start)
        """The first time at which a query is asked."""
        self.cuts = bytearray()
        self.earliest = FUTURE
        """The first valid time that any version has named so far."""
        self._ledger = ledger
        self._entailment = Entailment(ledger, known)
        self._plain = PlainElements(ledger, scope)
        self._provenance = Provenance(ledger, scope)
        self._has_versions = scope.has_provenance or scope.has_graphs
        self._whole: tuple[int, dict[tuple[str, int], Entry]] = 0, {}
        """The last commit whose sheets were not enough, with its entries."""

    def of_model(self) -> Projected:
        """The model's files, gUFO, and the terms that the provenance is written in."""
        if not self.scope.has_model:
            return Projected([], [])
        ours = ox.parse(path=Path(__file__).with_name("provenance.ttl"))
        lines = [f"{quad.triple} <{PIN.model}> .\n" for quad in ours]
        return Projected([*lines, *engine_lines(self._ledger.catalog.triples(), PIN.model)], [])

    def of_commits(self, numbers: Iterable[int]) -> Iterator[Projected]:
        provenance = self._provenance
        for some in batches(numbers if self.scope.has_provenance else (), _AT_ONCE):
            own = [self._text(provenance.of_commit(number)) for number in some]
            agents = (triple for number in some for triple in provenance.agents_of_commit(number))
            yield Projected(own, self._always_shared(agents))

    def of_source_ids(self, other_commit: int) -> Projected:
        """The sources' own ids that elements have at this commit, and lack at the other."""
        triples = self._provenance.source_ids(other_commit, self.commit)
        return Projected([], self._always_shared(triples))

    def of_elements(self, histories: Iterable[History]) -> Projected:
        found = Projected([], [])
        self._add_elements(found, histories)
        return found

    def of_all_elements(self, entries: Entries) -> Iterator[tuple[Projected, int]]:
        """What `of_elements` gives for all of them, each time with how many entries it took in.

        Most elements are plain, and have a last version that hides the others during the span.
        Going through the sheets from the newest, those need no history. Only the rest are read.
        """
        ways: dict[str, bool] = {}
        sheets = ((n, sheet) for n in range(self.commit, 0, -1) for sheet in entries.sheets_of(n))
        for some in batches(sheets, _AT_ONCE, _AT_ONCE, lambda pair: len(pair[1].iris)):
            found, rest = Projected([], []), set[str]()
            for commit, sheet in some:
                by_sheet = self._add_states(found, sheet, commit, ways, rest)
                if self._has_versions and any(by_sheet):
                    self._add_versions(found, sheet, commit, by_sheet, entries)
            self._add_elements(found, self._ledger.histories(rest).values() if rest else ())
            yield found, sum(len(sheet.iris) for _, sheet in some)

    def _add_states(
        self, found: Projected, sheet: Sheet, commit: int, ways: dict[str, bool], rest: set[str]
    ) -> list[bool]:
        """Return whether each row's element goes by sheet. `ways` has that for the elements whose
        last version has been met, and may have earlier ones. The others are added to `rest`."""
        first, last, _ = self.span
        is_alone, may_hide = sheet.form.is_alone, not self._provenance.has_supersessions
        texts = (is_alone and self._plain.texts(sheet, commit)) or repeat(None)
        by_sheet: list[bool] = []
        rows = zip(sheet.identity_hashes, *sheet[3:6], texts, strict=False)
        for key, version, start, end, text in rows:
            if (way := ways.get(key)) is None:
                covers = start <= first and last <= end
                way = text is not None and (version == 1 or (covers and may_hide))
                if not way:
                    rest.add(key)
                elif text and covers:
                    found.steady.append(text)
                elif text and start < last and first < end:
                    self._add(found, start, end, False, text)
                if version > 1 or not is_alone:
                    ways[key] = way
            if way and (start != PAST or end != FUTURE):
                self._note_times(key, start, end)
            by_sheet.append(way)
        return by_sheet

    def _add_versions(
        self, found: Projected, sheet: Sheet, commit: int, chosen: list[bool], entries: Entries
    ) -> None:
        if sheet.form.is_ordinary and self._provenance.fits_sheets and not self.scope.has_graphs:
            found.steady.extend(compress(self._provenance.texts(sheet, commit), chosen))
            return
        if commit != self._whole[0]:
            self._whole = commit, {entry[:2]: entry for entry in entries.of_commit(commit)}
        for name in compress(zip(sheet.identity_hashes, sheet.versions, strict=True), chosen):
            self._add_version(found, self._whole[1][name])

    def _add_elements(self, found: Projected, histories: Iterable[History]) -> None:
        known = [known_by(history, self.known) for history in histories]
        others: list[History] = []
        for history, periods in zip(known, self._plain.periods(known, *self.span[:2]), strict=True):
            for entry in history:
                self._note_times(entry.identity_hash, entry.valid_from, entry.valid_to)
                if self._has_versions:
                    self._add_version(found, entry)
            if self._provenance.has_supersessions:
                found.steady.append(self._text(self._provenance.of_supersessions(history)))
            if periods is None:
                others.append(history)
            for start, end, lines in periods or ():
                self._add(found, start, end, False, lines)
        self._add_entailed(found, others)

    def _add_version(self, found: Projected, entry: Entry) -> None:
        """Each version has texts of its own, so that a move can tell which are unchanged."""
        if self.scope.has_provenance:
            found.steady.append(self._text(self._provenance.of_version(entry)))
            if agents := list(self._provenance.agents_of_versions([entry])):
                found.blocks.extend(self._always_shared(agents))
        if self.scope.has_graphs and entry.operation == "assert":
            graph = self._provenance.version_iri(entry)
            found.steady.append("".join(engine_lines(self._entailment.said(entry), graph)))

    def _add_entailed(self, found: Projected, histories: Sequence[History]) -> None:
        for period in self._entailment.periods(histories, self.span.start, self.span.end):
            start, end, triples, source, points = period
            self._add(found, start, end, source is not None, self._text(triples))
            if source and self.scope.has_graphs:
                graph = source.element.ontology_iri
                self._add(found, start, end, False, "".join(sorted(engine_lines(triples, graph))))
            if source:
                self._note_cuts(source.identity_hash, points)

    def _add(self, found: Projected, start: int, end: int, is_shared: bool, lines: str) -> None:
        """The interval is moved on to times at which the query is asked, if it has any."""
        span = self.span
        if not lines:
            return
        if start <= span.start and span.end <= end and not is_shared:
            found.steady.append(lines)
        elif (start := span.next_asked(max(start, span.start))) < (end := span.next_asked(end)):
            found.blocks.append(Block(start, end, is_shared, lines))

    def _always_shared(self, triples: Iterable[Triple]) -> list[Block]:
        return [Block(self.start, FUTURE, True, text)] if (text := self._text(triples)) else []

    def _text(self, triples: Iterable[Triple]) -> str:
        """Sorted, so that a store is filled in the same order by every process."""
        return "".join(sorted(engine_lines(self.scope.held(triples))))

    def _note_times(self, key: str, *times: int) -> None:
        for time in times:
            if FIRST_DAY < time < self.earliest:
                self.earliest = time
        self._note_cuts(key, times)

    def _note_cuts(self, key: str, times: Iterable[int]) -> None:
        for time in times:
            if PAST < time < FUTURE:
                self.cuts += CUT.pack(time, bytes.fromhex(key))


def engine_lines(triples: Iterable[Triple], graph: str | None = None) -> Iterator[str]:
    """The triples as N-Quads, with each number in a form that the engine can compute with."""
    fit = [(s, p, o if isinstance(o, str) else computable(o)) for s, p, o in triples]
    return lines_of(fit, graph)

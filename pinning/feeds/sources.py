"""All that was said about one element, read from its marks and written back to them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeAlias

import orjson

from ...ontology.catalog import Catalog
from ...ontology.instants import to_micros
from ..intake.naming import element_of
from ..ledger.canonical import canonical_json
from ..ledger.citations import Citation, citations_of
from ..ledger.contents import converted, in_names_of, is_read_otherwise
from ..ledger.display import Described
from ..ledger.entries import FUTURE, PAST, Content, Element, Entry, History, Payload, Write
from ..ledger.identity import Name, identity_hash, version_named
from ..ledger.marks import CORRECTION, FEED, PINNED, REWRITES, Mark, Marks, standing
from ..ledger.records import STATE, Claim
from ..read.ledger import Ledger
from ..read.migrations import before_migrations
from .corrections import Correction, read_correction
from .facts import DERIVED_FROM, EXISTS, Erased, Facts, facts_in
from .rewrites import Rewrite, Rewrites, key_of, read_rewrites
from .rows import Json, Row, read_row
from .statements import DROPPED, NO_ROWS, Statement, Statements, read_statement
from .texts import Texts

SOURCE_TOPICS = FEED, CORRECTION, PINNED, REWRITES

_Said: TypeAlias = Statement | Correction | list[Row] | Rewrites


class Sources:
    """The sources of an element's timeline: earlier pins, each feed's statements, and corrections.

    A verb changes them in place, and `marks` then gives what must be stored.
    """

    def __init__(
        self, ledger: Ledger, catalog: Catalog, key: str, history: History, marks: Marks
    ) -> None:
        """`catalog` is that of the commit being planned. All facts are in its terms."""
        self.key = key
        self.history = history
        self.texts = Texts(key, history, marks)
        self.name: Name | None = Name.of(history[-1].element) if history else None
        """The element's IRI and id. Until it has a version, its statements keep them."""
        self.was_held = False
        """True if some feed held it when it was read."""
        self.pinned: list[Row] = []
        """What was believed before any feed held it."""
        self.statements: defaultdict[str, Statements] = defaultdict(Statements)
        """By the feed's name."""
        self.corrections: dict[int, Correction] = {}
        """By number, in the order of their making."""
        self.rewrites: list[Rewrite] = []
        """What migrations made of its rows. `Migrated` reads the rows through them."""
        self.holdings: Marks = []
        """The marks that format 2 made in place of statements."""
        self._ledger = ledger
        self.catalog = catalog
        self._stored: dict[tuple[str, int], _Said | None] = {}
        self._last_correction = max(map(correction_number, marks), default=0)
        self._content_facts = cache(self._read_content)
        self._read(standing(marks))

    @property
    def is_held(self) -> bool:
        """True if some extract that stands has a row for the element."""
        return any(statements.has_rows for statements in self.statements.values())

    def subject(self) -> Described | None:
        """The element as its first version has it, or else as a statement does."""
        rows = (row for each in self.statements.values() for _, said in each for row in said.rows)
        if not self.history and self.name and (row := next(rows, None)):
            return Claim(self.element_of(row.content.types), row.content)
        return self.history[0] if self.history else None

    def element_of(self, types: tuple[str, ...]) -> Element:
        assert self.name, "an element that has rows has a name"
        return element_of(
            self.catalog, self.catalog.layout(*types), self.name.iri, self.name.object_id
        )

    def correct(self, correction: Correction) -> None:
        self._last_correction += 1
        self.corrections[self._last_correction] = correction

    def corrections_in_order(self) -> list[Correction]:
        """By number, but one that a merge brought lies under those that were made after it."""
        corrections = [*self.corrections.values()]
        if not any(correction.made_at for correction in corrections):
            return corrections
        latest = accumulate(map(self.time_of_correction, corrections), max)
        timed = [(c.made_at or time, c) for c, time in zip(corrections, latest, strict=True)]
        return [correction for _, correction in sorted(timed, key=itemgetter(0))]

    def time_of_correction(self, correction: Correction) -> int:
        return correction.made_at or self.time_of(correction.said.written_in)

    def time_of(self, commit: int) -> int:
        """When it was recorded. The commit being planned comes after all others."""
        return to_micros(self._ledger.commit(commit).recorded_at) if commit else FUTURE

    def with_marks(self, marks: Marks) -> "Sources":
        return Sources(self._ledger, self.catalog, self.key, self.history, marks)

    def take_rewrites_of(self, origin: "Sources") -> None:
        """Rows that have come from another element bring what migrations made of them there.
        That replaces what this element kept from an earlier time at which it had them."""
        theirs = {key_of(row): feed for row, feed, _ in origin.rows_ever([])}
        arrived = {key_of(row) for row, _, _ in self.rows_ever([])} & theirs.keys()
        feeds = {theirs[key] for key in arrived} - {None}
        taken = [r for r in origin.rewrites if r.feed in feeds or key_of(r.said) in arrived]
        replaced = arrived | {key_of(rewrite.said) for rewrite in taken}
        self.rewrites = [r for r in self.rewrites if key_of(r.said) not in replaced] + taken

    def drop_stray_corrections(self) -> None:
        """Those that came with rows which have since been matched otherwise, or withdrawn."""
        self.corrections = {
            number: correction
            for number, correction in self.corrections.items()
            if not correction.came_with or self.statements[correction.came_with].has_rows
        }

    def marks(self, writes: Sequence[Write]) -> list[Mark]:
        """Those that store the changes, in a commit that also has these versions of the element."""
        wanted = dict(self._said())
        changed = {key: said for key, said in wanted.items() if said != self._stored.get(key)}
        has_version = bool(self.history or writes)
        payloads = (row.content.payload for said in changed.values() for row in _rows_of(said))
        return [
            *(Mark(self.key, *key, None) for key in self._stored if key not in wanted),
            *(
                Mark(self.key, *key, _written(said, self.name, has_version))
                for key, said in changed.items()
            ),
            *self.texts.marks_for(payloads, (write.content.payload for write in writes)),
        ]

    def rows_ever(self, marks: Marks) -> Iterator[tuple[Row, str | None, bool]]:
        """Its rows, even withdrawn ones, each with its feed and whether it is a patch."""
        of_sources = (m for m in marks if m.value and m.topic.startswith(SOURCE_TOPICS))
        once_said = ((mark.topic, _said_in(mark, self.texts.payload)) for mark in of_sources)
        for topic, said in *once_said, *((topic, said) for (topic, _), said in self._said()):
            if isinstance(said, Statement):
                yield from ((row, topic.removeprefix(FEED), said.is_patch) for row in said.rows)
            elif isinstance(said, Correction):
                rows = said.corrected, *said.known, None if said.is_end else said.said
                yield from ((row, None, False) for row in rows if row)
            elif isinstance(said, list):
                yield from ((row, None, False) for row in said)

    def facts(self, row: Row) -> dict[str, Any]:
        """Those of its content and its derivation. The caller may change the result."""
        facts = dict(self._content_facts(row.content, row.written_in))
        if row.derived_from:
            used = {self._version_used(iri, row.citation.commit) for iri in row.derived_from}
            facts[DERIVED_FROM] = tuple(sorted(used))
        return facts

    def row_of(self, entry: Entry) -> Row:
        """A version that a migration wrote derives from what its predecessor derived from."""
        first = before_migrations(self._ledger, entry, self.history)
        cited = citations_of(first)
        citation = (
            cited[0] if len(cited) == 1 and not first.origin else Citation(commit=first.commit)
        )
        return Row(
            entry.content,
            derived_from=first.derived_from,
            citation=citation._replace(names=None),
            written_in=entry.commit,
        )

    def facts_of_version(self, entry: Entry) -> Facts:
        return self.facts(self.row_of(entry)) | {EXISTS: True}

    def facts_of_whole_row(self, row: Row) -> Facts:
        """A row that gives no state has the initial one, which must not hide another feed's."""
        facts = self.facts(row) | {EXISTS: True}
        lifecycle = self.catalog.layout(*row.content.types).lifecycle
        if lifecycle and facts.get(STATE) == lifecycle.initial and STATE not in row.named:
            del facts[STATE]
        return facts

    def content_today(self, row: Row) -> Content:
        """As the catalog of the commit being planned writes it, unless it is erased."""
        written_under = self.catalog_of(row.written_in)
        if written_under is self.catalog or row.content.payload.is_erased:
            return row.content
        return converted(in_names_of(self.catalog, row.content, written_under), self.catalog)

    def is_read_otherwise(self, row: Row) -> bool:
        """True if the very same row would mean something else under today's model."""
        return is_read_otherwise(row.content, self.catalog_of(row.written_in), self.catalog)

    def catalog_of(self, commit: int) -> Catalog:
        ledger = self._ledger
        return (
            ledger.catalog_version(ledger.commit(commit).schema_version) if commit else self.catalog
        )

    def _read_content(self, content: Content, written_in: int) -> Facts:
        catalog, written_under = self.catalog, self.catalog_of(written_in)
        payload, keys = self.texts.readable(content.payload)
        layout = written_under.layout(*content.types)
        fields = layout.fields.values() if keys is None else map(layout.field, keys)
        erased = {catalog.renames.current(field.property.iri): Erased.VALUE for field in fields}
        return facts_in(content._replace(payload=payload), written_under, catalog) | erased

    def _version_used(self, iri: str, commit: int) -> str:
        """A row names an element, and the version that was written for the row names the version
        that held then. Folding again must not make the row derive from a later one."""
        if not commit or version_named(iri):
            return iri
        key, found = identity_hash(iri), None
        for entry in self.history:
            if found and entry.commit > commit:
                break
            names = filter(None, map(version_named, entry.derived_from))
            found = next((name.iri for name in names if name.identity_hash == key), found)
        return found or iri

    def _read(self, marks: Marks) -> None:
        changes: defaultdict[str, list[tuple[int, Statement]]] = defaultdict(list)
        for mark in marks:
            if not mark.topic.startswith(SOURCE_TOPICS):
                continue
            said = self._stored[mark.topic, mark.at] = _said_in(mark, self.texts.payload)
            if isinstance(said, Statement):
                changes[mark.topic.removeprefix(FEED)].append((mark.at, said))
                if self.name is None and said.rows:
                    name = orjson.loads(mark.value or "").get("element")
                    self.name = Name(*name) if name else None
            elif isinstance(said, Correction):
                self.corrections[correction_number(mark)] = said
            elif isinstance(said, Rewrites):
                self.rewrites = [*said.each]
            elif said is None:
                self.holdings.append(mark)
            else:
                self.pinned = [*said]
        self.statements.update({feed: Statements(each) for feed, each in changes.items()})
        self.corrections = dict(sorted(self.corrections.items()))

    def _said(self) -> Iterator[tuple[tuple[str, int], _Said]]:
        if self.pinned:
            yield (PINNED, PAST), self.pinned
        if self.rewrites:
            yield (REWRITES, PAST), Rewrites(tuple(self.rewrites))
        for feed, statements in self.statements.items():
            for as_of, statement in statements:
                yield (FEED + feed, as_of), statement
        for number, correction in self.corrections.items():
            yield (f"{CORRECTION}{number}", correction.start), correction


def has_sources(marks: Marks) -> bool:
    """True if a feed has ever spoken of the element, or has suspended it."""
    return any(mark.topic.startswith(SOURCE_TOPICS) for mark in marks)


def rows_in(mark: Mark) -> Sequence[Row]:
    """Those of a mark of one of `SOURCE_TOPICS`, without their text."""
    said = mark.value and _said_in(mark, lambda sha256: Payload("", sha256))
    return _rows_of(said) if said else ()


def _said_in(mark: Mark, payload_of: Callable[[str], Payload]) -> _Said | None:
    """`None` for a mark that format 2 made in place of a statement."""
    if mark.value == DROPPED:
        return NO_ROWS
    fields: Json = orjson.loads(mark.value or "")
    if mark.topic.startswith(CORRECTION):
        return read_correction(mark.at, fields, mark.commit, payload_of)
    if mark.topic == REWRITES:
        return read_rewrites(fields, mark.commit, payload_of)
    if mark.topic == PINNED:
        return [read_row(row, mark.commit, payload_of) for row in fields["rows"]]
    return read_statement(fields, mark.commit, payload_of) if "rows" in fields else None


def said_again(mark: Mark) -> Mark:
    """A stored mark as a later commit must write it. A row names its own commit as 0."""
    if not mark.topic.startswith(SOURCE_TOPICS) or mark.value in (None, DROPPED):
        return mark._replace(commit=0)
    fields: Json = orjson.loads(mark.value)
    rows = *fields.get("rows", ()), *fields.get("known", ()), *fields.get("results", ())
    for row in filter(None, [*rows, fields.get("said"), fields.get("corrected")]):
        read = read_row(row, mark.commit, lambda sha256: Payload("", sha256))
        row.pop("model", None)
        row.update(read.source_json())
    return mark._replace(value=canonical_json(fields).decode(), commit=0)


def correction_number(mark: Mark) -> int:
    return int(mark.topic.removeprefix(CORRECTION)) if mark.topic.startswith(CORRECTION) else 0


def _rows_of(said: _Said) -> Sequence[Row]:
    if isinstance(said, Correction):
        return [row for row in (said.said, said.corrected, *said.known) if row]
    return said if isinstance(said, list) else said.rows


def _written(said: _Said, name: Name | None, has_version: bool) -> str:
    if said == NO_ROWS:
        return DROPPED
    if isinstance(said, list):
        return canonical_json({"rows": [row.as_json() for row in said]}).decode()
    # The index of members has no versions, and must know where a row with its own id belongs.
    needs_name = isinstance(said, Statement) and (said.own or not has_version)
    element = {"element": [*name]} if name and needs_name else {}
    return canonical_json(said.as_json() | element).decode()

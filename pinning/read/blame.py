"""Which version first said each of an element's values, and from which row."""

import typing
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypeGuard

from pydantic import Field, JsonValue

from ...ontology.terms import Literal, Value
from ...ontology.vocabulary import PIN
from ..ledger.citations import Citation
from ..ledger.commits import Frozen, Source
from ..ledger.conversion import Conversion
from ..ledger.entries import PAST, Entry, History
from ..ledger.payload import decode, each
from ..ledger.records import ROLE, STATE
from ..ledger.timeline import Timeline
from .citing import CitedRow, cited_row, rows_cited_by
from .ledger import Ledger
from .migrations import history_before_migration

Outcome: TypeAlias = typing.Literal["holds", "agrees", "lost"]


class Blame(Frozen):
    """One value of a property or role, or the state, and who first said it."""

    name: str
    value: JsonValue
    version: int
    commit: int
    agent: str
    on_behalf_of: str | None = Field(default=None, exclude_if=lambda name: name is None)
    sources: tuple[Source, ...]
    feed: str | None = None
    file: str | None = None
    """The IRI of the file that had the value. Records in memory have none."""
    line: int | None = None
    """The number that an error about that row would give."""
    source_id: str | None = None
    """The row's id, if its feed has ids of its own."""
    outcome: Outcome = "holds"
    """With `all`, a source that is not credited either "agrees" or has "lost"."""


class _Said(NamedTuple):
    """One value as a version has it, and as today's model would."""

    name: str
    value: JsonValue
    meaning: tuple[str, str]
    fact: str


def first_sayers(
    ledger: Ledger, history: History, entry: Entry, time: int
) -> list[tuple[str, Blame]]:
    """Each line comes with the name of its fact: a property's IRI, `STATE`, or a role's."""
    tracer = _Tracer(ledger, history)
    found: list[tuple[str, Blame]] = []
    if erasure := ledger.erasure_of(entry):
        run = cited_row(ledger, Citation(commit=erasure.commit))
        found.append(("", credited("pin:erasure", str(erasure), entry.version, run)))
    for said in _values(ledger, entry):
        first = tracer.first_to_say(said, entry, time)
        found.append(
            (said.fact, credited(said.name, said.value, first.version, _row(ledger, first, said)))
        )
    return found


def credited(name: str, value: Any, version: int, row: CitedRow) -> Blame:
    return Blame(
        name=name,
        value=value,
        version=version,
        commit=row.commit,
        agent=row.provenance.agent,
        on_behalf_of=row.provenance.on_behalf_of,
        sources=row.sources,
        feed=row.feed,
        file=row.file,
        line=row.line,
    )


def _row(ledger: Ledger, entry: Entry, said: _Said) -> CitedRow:
    """A state or a role comes from the first row that a version cites."""
    rows = list(rows_cited_by(ledger, entry))
    current = ledger.catalog.renames.current
    for row in rows:
        if row.names is None or said.fact in map(current, row.names):
            return row
    if rows and said.fact.startswith("@"):
        return rows[0]
    return cited_row(ledger, Citation(commit=entry.commit), entry.origin)


class _Tracer:
    def __init__(self, ledger: Ledger, history: History) -> None:
        self._ledger = ledger
        self._histories = {history[0].identity_hash: history}
        self._meanings = cache(self._meanings_in)
        self._before = cache(self._predecessors)

    def first_to_say(self, said: _Said, entry: Entry, time: int) -> Entry:
        """Go back for as long as a version only carried the value over from another."""
        while True:
            before = self._before(entry, time)
            earlier = (found for found in before if said.meaning in self._meanings(found[0]))
            if (found := next(earlier, None)) is None:
                return entry
            entry, time = found

    def _predecessors(self, entry: Entry, time: int) -> list[tuple[Entry, int]]:
        """What it was laid over at this time, and what it follows, each with a time of its own."""
        earlier = self._histories[entry.identity_hash][: entry.version - 1]
        migrated = history_before_migration(self._ledger, entry, earlier)
        if migrated and migrated[0].identity_hash != entry.identity_hash:
            held = self._histories.get(migrated[0].identity_hash, [])
            self._histories[migrated[0].identity_hash] = max(held, migrated, key=len)
        if reverted := self._ledger.commit(entry.commit).reverts:
            # It says again what was believed before that run.
            runs = (self._ledger.commit(other.commit).run for other in earlier)
            earlier = earlier[: next((n for n, run in enumerate(runs) if run == reverted), None)]
        times = [time, entry.valid_from - 1] if entry.valid_from > PAST else [time]
        found = [(old, time) for old in migrated[-1:]]
        return found + [(held, each) for each in times if (held := _believed(earlier, each))]

    def _meanings_in(self, entry: Entry) -> set[tuple[str, str]]:
        return {said.meaning for said in _values(self._ledger, entry)}


def _believed(history: History, time: int) -> Entry | None:
    covering = (entry for entry in reversed(history) if entry.valid_from <= time < entry.valid_to)
    held = Timeline(islice(covering, 1)).at(time)
    return held and held.entry


def _values(ledger: Ledger, entry: Entry) -> Iterator[_Said]:
    """A value means the same under a property's new name, and converted to its new datatype."""
    catalog, written_under, content = ledger.catalog, ledger.catalog_of(entry), entry.content
    renames, conversion = catalog.renames, Conversion(catalog)
    layout, written = catalog.layout(*content.types), written_under.layout(*content.types)
    if content.state:
        yield _Said("state", content.state, (PIN.state, content.state), STATE)
    payload = content.payload.values()
    values = decode(payload, content.types, written_under).values
    for name, encoded in payload.items():
        stored_iri = written.field(name).property.iri
        iri = renames.current(stored_iri)
        for item, value in zip(each(encoded), values[stored_iri], strict=True):
            meant = conversion.value(renames.value(value), layout.by_iri.get(iri))
            yield _Said(name, item, (iri, meant.lexical if _is_plain(meant) else repr(meant)), iri)
    for name, _, participant in content.roles:
        role = written.roles.get(name)
        first_name = written_under.renames.names(role)[0] if role else name
        yield _Said(name, participant, (first_name, participant), ROLE + name)


def _is_plain(value: Value) -> TypeGuard[Literal]:
    return isinstance(value, Literal) and not value.language

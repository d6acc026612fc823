"""Who first said each of an element's values."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeGuard

from pydantic import JsonValue

from ...ontology.terms import Literal, Value
from ...ontology.vocabulary import PIN
from ..ledger.commits import Frozen, Source
from ..ledger.conversion import Conversion
from ..ledger.entries import PAST, Entry, History
from ..ledger.payload import decode, each
from ..ledger.timeline import Timeline
from .ledger import KnownAt, Ledger, Time
from .migrations import history_before_migration
from .states import believed_at


class Blame(Frozen):
    """One value of a property or role, or the state, and the version that first said it."""

    name: str
    value: JsonValue
    version: int
    commit: int
    agent: str
    sources: tuple[Source, ...]


class _Said(NamedTuple):
    """One value as a version has it, and as today's model would."""

    name: str
    value: JsonValue
    meaning: tuple[str, str]


def blame(
    ledger: Ledger, reference: str, valid_at: Time | None, known_at: KnownAt | None
) -> list[Blame]:
    history, point, stretch = believed_at(ledger, reference, valid_at, known_at)
    tracer = _Tracer(ledger, history)
    found: list[Blame] = []
    if erasure := ledger.erasure_of(stretch.entry):
        found.append(
            Blame(
                name="pin:erasure",
                value=str(erasure),
                version=stretch.entry.version,
                commit=erasure.commit,
                agent=erasure.agent,
                sources=ledger.commit(erasure.commit).provenance.sources,
            )
        )
    for said in _values(ledger, stretch.entry):
        first = ledger.element(tracer.first_to_say(said, stretch.entry, point.valid))
        # A merged version was said by whoever pinned it in the store that it came from.
        provenance = first.origin.provenance if first.origin else first.provenance
        found.append(
            Blame(
                name=said.name,
                value=said.value,
                version=first.version,
                commit=first.commit,
                agent=provenance.agent,
                sources=provenance.sources,
            )
        )
    return found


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
        yield _Said("state", content.state, (PIN.state, content.state))
    payload = content.payload.values()
    values = decode(payload, content.types, written_under).values
    for name, encoded in payload.items():
        stored_iri = written.field(name).property.iri
        iri = renames.current(stored_iri)
        for item, value in zip(each(encoded), values[stored_iri], strict=True):
            meant = conversion.value(renames.value(value), layout.by_iri.get(iri))
            yield _Said(name, item, (iri, meant.lexical if _is_plain(meant) else repr(meant)))
    for name, _, participant in content.roles:
        role = written.roles.get(name)
        first_name = written_under.renames.names(role)[0] if role else name
        yield _Said(name, participant, (first_name, participant))


def _is_plain(value: Value) -> TypeGuard[Literal]:
    return isinstance(value, Literal) and not value.language

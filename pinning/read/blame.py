"""Who first said each of an element's values."""

from collections.abc import Iterator
from itertools import islice

from pydantic import JsonValue

from ..model.canonical import canonical_json
from ..model.commits import Frozen, Source
from ..model.entries import PAST, Entry, History
from ..model.payload import each
from ..model.timeline import Timeline
from .ledger import KnownAt, Ledger, Time
from .states import believed_at


class Blame(Frozen):
    """One value of a property or role, or the state, and the version that first said it."""

    name: str
    value: JsonValue
    version: int
    commit: int
    agent: str
    sources: tuple[Source, ...]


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
    for name, value in _values(stretch.entry):
        first = ledger.element(tracer.first_to_say(name, value, stretch.entry, point.valid))
        # A merged version was said by whoever pinned it in the store that it came from.
        provenance = first.origin.provenance if first.origin else first.provenance
        found.append(
            Blame(
                name=name,
                value=value,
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
        self._history = history
        self._values: dict[int, set[tuple[str, bytes]]] = {}
        self._predecessors: dict[tuple[int, int], list[tuple[Entry, int]]] = {}

    def first_to_say(self, name: str, value: JsonValue, entry: Entry, time: int) -> Entry:
        """Go back for as long as a version only carried the value over from another."""
        said = name, canonical_json(value)
        while True:
            earlier = (found for found in self._before(entry, time) if said in self._said(found[0]))
            if (found := next(earlier, None)) is None:
                return entry
            entry, time = found

    def _before(self, entry: Entry, time: int) -> list[tuple[Entry, int]]:
        """What it was laid over at this time, and what it follows, each with a time of its own."""
        key = entry.version, time
        if key not in self._predecessors:
            earlier = self._history[: entry.version - 1]
            if reverted := self._ledger.commit(entry.commit).reverts:
                # It says again what was believed before that run.
                runs = (self._ledger.commit(other.commit).run for other in earlier)
                earlier = earlier[
                    : next((n for n, run in enumerate(runs) if run == reverted), None)
                ]
            times = [time, entry.valid_from - 1] if entry.valid_from > PAST else [time]
            found = ((_believed(earlier, each), each) for each in times)
            self._predecessors[key] = [(held, each) for held, each in found if held]
        return self._predecessors[key]

    def _said(self, entry: Entry) -> set[tuple[str, bytes]]:
        if entry.version not in self._values:
            self._values[entry.version] = {(n, canonical_json(v)) for n, v in _values(entry)}
        return self._values[entry.version]


def _believed(history: History, time: int) -> Entry | None:
    covering = (entry for entry in reversed(history) if entry.valid_from <= time < entry.valid_to)
    held = Timeline(islice(covering, 1)).at(time)
    return held and held.entry


def _values(entry: Entry) -> Iterator[tuple[str, JsonValue]]:
    content = entry.content
    if content.state:
        yield "state", content.state
    for name, encoded in content.payload.values().items():
        yield from ((name, value) for value in each(encoded))
    for binding in content.roles:
        yield binding.role_name, binding.participant

"""Which elements exist, in the store or in what is about to be written, and what they are."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ..ledger.entries import Element, History, Write
from ..ledger.identity import identity_hash
from ..ledger.records import Claim, Sighting
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger

_CACHED_ELEMENTS = 100_000

Sightings: TypeAlias = Callable[[Collection[str]], Mapping[str, Sighting]]
"""By identity hash, the elements that a run names but could not plan."""
Absence: TypeAlias = Literal["unpinned", "rejected", "retracted", "erased", "undone"]
"""Why an element exists at no time. One that is undone was ended for all time, as by a revert."""


class Known(NamedTuple):
    """What the store and the run say of one element, such as "a Person, new in this run"."""

    element: Element
    types: tuple[str, ...]
    """The types of its latest state."""
    ancestry: frozenset[str]
    """Every class that it is in at any valid time."""
    status: Literal["pinned", "upcoming", "faulty", "rejected", "retracted", "undone"]
    """A faulty record stops the whole run. A rejected one is left out of a run that goes on."""
    version_count: int
    successive_types: tuple[tuple[str, ...], ...]
    """The different types that it has at different times, the latest first."""

    @property
    def is_withdrawn(self) -> bool:
        return self.status in ("retracted", "undone")


class Directory:
    """Answers from a bounded cache, which `load` fills many elements at a time."""

    def __init__(
        self,
        ledger: Ledger,
        upcoming: Callable[[Collection[str]], Mapping[str, Sequence[Claim | Write]]],
        sightings: Sightings,
    ) -> None:
        self._ledger = ledger
        self._upcoming = upcoming
        self._sightings = sightings
        self._known: dict[str, Known | None] = {}
        self._ancestries: dict[frozenset[str], frozenset[str]] = {}

    def load(self, identity_hashes: Iterable[str]) -> None:
        if len(self._known) > _CACHED_ELEMENTS:
            self._known.clear()
        if missing := {key for key in identity_hashes if key not in self._known}:
            histories = self._ledger.histories(missing)
            upcoming, sighted = self._upcoming(missing), self._sightings(missing)
            for key in missing:
                self._known[key] = self._merged(
                    histories.get(key, []), upcoming.get(key, ()), sighted.get(key)
                )

    def get(self, iri: str) -> Known | None:
        return self.by_hash(identity_hash(iri))

    def by_hash(self, key: str) -> Known | None:
        if key not in self._known:
            self.load([key])
        return self._known[key]

    def _merged(
        self, history: History, upcoming: Sequence[Claim | Write], sighted: Sighting | None
    ) -> Known | None:
        believed = [stretch.entry for stretch in Timeline(history).stretches()]
        states = [*believed, *(each for each in upcoming if each.operation == "assert")]
        types = {iri for state in states for iri in state.content.types}
        if states:
            element, latest = states[-1].element, states[-1].content.types
            status = "pinned" if believed else "upcoming"
            if upcoming and upcoming[-1].operation == "retract":
                status = "retracted"
        elif sighted:
            element, latest = sighted.element, sighted.types
            status = "rejected" if sighted.is_left_out else "faulty"
        elif history:
            element, latest = history[-1].element, history[-1].content.types
            status = "retracted" if history[-1].operation == "retract" else "undone"
        else:
            return None
        types.update(latest, sighted.types if sighted else ())
        ancestry = self._ledger.catalog.taxonomy.ancestry_of_all(types)
        ancestry = self._ancestries.setdefault(ancestry, ancestry)
        successive = tuple(dict.fromkeys(state.content.types for state in reversed(states)))
        return Known(element, latest, ancestry, status, len(history) + len(upcoming), successive)


def complaint_about_absent(name: str, absence: Absence) -> tuple[str, str]:
    """The problem, and its hint, for a record that cannot do without the element."""
    return {
        "unpinned": (
            f"{name} is neither pinned nor in this run.",
            "Pin it first, or mend the reference.",
        ),
        "rejected": (f"it depends on {name}, which was rejected.", "Mend that record."),
        "retracted": (f"{name} was retracted.", "Pin it again with --revive first."),
        "erased": (f"{name} was erased.", "Take what refers to it out of the input."),
        "undone": (f"{name} holds at no time.", "Pin it again first."),
    }[absence]

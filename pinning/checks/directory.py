"""Which elements exist, in the store or in what is about to be written, and what they are."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from ..ledger.display import display_name
from ..ledger.entries import Element, History, Write
from ..ledger.erasures import erased_retraction
from ..ledger.identity import identity_hash, short_reference
from ..ledger.records import Claim, Sighting
from ..ledger.timeline import Timeline
from ..read.ledger import Ledger

_CACHED_ELEMENTS = 100_000


class Known(NamedTuple):
    element: Element
    types: tuple[str, ...]
    """Those of its latest state."""
    ancestry: frozenset[str]
    """Every class that it is in at any valid time."""
    status: Literal["pinned", "upcoming", "faulty", "rejected", "retracted", "undone"]
    """One that is undone was ended for all time, as by a revert of its creation."""
    """A faulty record stops the whole run. A rejected one is left out of a run that goes on."""
    version_count: int
    successive_types: tuple[tuple[str, ...], ...]
    """The different types that it has at different times, the latest first."""
    is_erased: bool

    @property
    def changes_class(self) -> bool:
        return len(self.successive_types) > 1

    @property
    def is_withdrawn(self) -> bool:
        return self.status in ("retracted", "undone")


class Directory:
    """Answers from a bounded cache, which `load` fills many elements at a time."""

    def __init__(
        self,
        ledger: Ledger,
        upcoming: Callable[[Collection[str]], Mapping[str, Sequence[Claim | Write]]],
        sightings: Callable[[Collection[str]], Mapping[str, Sighting]],
    ) -> None:
        self._ledger = ledger
        self._upcoming = upcoming
        self._sightings = sightings
        self._known: dict[str, Known | None] = {}
        self._relator_names: dict[str, str] = {}
        self._ancestries: dict[frozenset[str], frozenset[str]] = {}

    def display_name(self, iri: str) -> str:
        """With no lookup of its own, since it is asked for every link."""
        namespace = self._ledger.catalog.namespace
        return self._relator_names.get(iri) or short_reference(iri, namespace)

    def load(self, identity_hashes: Iterable[str]) -> None:
        if len(self._known) > _CACHED_ELEMENTS:
            self._known.clear()
            self._relator_names.clear()
        if missing := {key for key in identity_hashes if key not in self._known}:
            histories = self._ledger.histories(missing)
            upcoming, sighted = self._upcoming(missing), self._sightings(missing)
            for first, *_ in *histories.values(), *filter(None, upcoming.values()):
                if first.content.roles:
                    name = display_name(first, self._ledger.catalog.namespace)
                    self._relator_names[first.element.ontology_iri] = name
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
        count, is_erased = len(history) + len(upcoming), erased_retraction(history) is not None
        return Known(element, latest, ancestry, status, count, successive, is_erased)


def not_pinned(name: str) -> tuple[str, str]:
    """The problem, and its hint."""
    return f"{name} is neither pinned nor in this run.", "Pin it first, or mend the reference."

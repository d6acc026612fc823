"""Which elements exist, in the store or in the run, and what they are."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from ..model.entries import Element, History
from ..model.identity import identity_hash
from ..model.live import alias_of
from ..model.records import Candidate
from ..model.timeline import Timeline
from ..ports.stage import Sighting, Stage
from ..read.ledger import Ledger
from ..read.references import Readings

_CACHED_ELEMENTS = 100_000


class Known(NamedTuple):
    element: Element
    types: tuple[str, ...]
    """Those of its latest state."""
    ancestry: frozenset[str]
    """Every class that it is in at any valid time."""
    status: Literal["pinned", "staged", "sighted", "retracted"]


class Directory:
    """Answers from a bounded cache, which `load` fills many elements at a time."""

    def __init__(self, ledger: Ledger, stage: Stage) -> None:
        self._ledger = ledger
        self._stage = stage
        self._known: dict[str, Known | None] = {}
        self._aliases: dict[str, list[Known]] = {}
        self._ancestries: dict[frozenset[str], frozenset[str]] = {}

    def load(self, identity_hashes: Iterable[str], aliases: Collection[str] = ()) -> None:
        if len(self._known) > _CACHED_ELEMENTS:
            self.forget()
        relators: set[str] = set()
        if new_aliases := set(aliases) - self._aliases.keys():
            relators = self._stage.with_aliases(new_aliases).union(
                self._ledger.with_aliases(new_aliases)
            )
        if missing := relators.union(identity_hashes) - self._known.keys():
            histories = self._ledger.backend.histories(missing)
            staged, sighted = self._stage.candidates(missing), self._stage.sightings(missing)
            for key in missing:
                self._known[key] = self._merged(
                    histories.get(key), staged.get(key), sighted.get(key)
                )
        self._aliases.update({alias: [] for alias in new_aliases})
        for known in filter(None, map(self._known.get, relators)):
            self._aliases[alias_of(known.element) or ""].append(known)

    def forget(self) -> None:
        self._known.clear()
        self._aliases.clear()

    def get(self, iri: str) -> Known | None:
        key = identity_hash(iri)
        if key not in self._known:
            self.load([key])
        return self._known[key]

    def matching(self, readings: Readings) -> list[str]:
        """The IRIs of the elements that a reference fits. A retracted one is a last resort."""
        keys = [*map(identity_hash, readings.iris), *readings.hashes]
        self.load(keys, readings.aliases)
        found = [known for key in keys if (known := self._known[key])]
        found += (known for alias in readings.aliases for known in self._aliases[alias])
        standing = [known for known in found if known.status != "retracted"]
        return sorted({known.element.ontology_iri for known in standing or found})

    def _merged(
        self, history: History | None, staged: list[Candidate] | None, sighted: Sighting | None
    ) -> Known | None:
        believed = [stretch.entry for stretch in Timeline(history).stretches()] if history else []
        states = [*believed, *(candidate.claim for candidate in staged or ())]
        types = {iri for state in states for iri in state.content.types}
        if states:
            element, latest = states[-1].element, states[-1].content.types
            status = "pinned" if believed else "staged"
        elif sighted:
            element, latest, status = sighted.element, sighted.types, "sighted"
        elif history:
            element, latest, status = history[-1].element, history[-1].content.types, "retracted"
        else:
            return None
        types.update(latest, sighted.types if sighted else ())
        ancestry = self._ledger.catalog.taxonomy.ancestry_of_all(types)
        return Known(element, latest, self._ancestries.setdefault(ancestry, ancestry), status)

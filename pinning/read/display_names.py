"""From an element's IRI to the name that people are shown, and back."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from ...ontology.errors import NotFoundError
from ...ontology.names import quoted
from ..ledger.batching import batches
from ..ledger.display import Described, display_name, is_named_by_digest, participants_named
from ..ledger.entries import History
from ..ledger.identity import identity_hash, short_reference
from .finding import ambiguity, matching
from .ledger import Ledger, bad_argument

_Item = TypeVar("_Item")

_ITEMS_AT_ONCE = 500
_BY_PARTICIPANTS = re.compile(r"([^/(]+)\((.+)\)", re.DOTALL)
_MOST_PARTS_TRIED = 20


class DisplayNames:
    """Call it with an IRI to get a name. Only relators need a lookup, which `load` does in bulk."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._relators: dict[str, Described | None] = {}

    def __call__(self, iri: str) -> str:
        self.load([iri])
        return self._name(iri, name_participant=self._name)

    def learn(self, described: Described) -> None:
        """Remember a version that the caller already has, to save a lookup."""
        if described.content.roles:
            self._relators[described.element.ontology_iri] = described

    def load(self, iris: Iterable[str]) -> None:
        relators = self._read(iris)
        self._read(iri for relator in relators for iri in participants_named(relator))

    def loading(
        self, items: Iterable[_Item], iris_in: Callable[[_Item], Iterable[str]]
    ) -> Iterator[_Item]:
        """Yield the items, with their names loaded. Only one batch's names are held at a time."""
        for batch in batches(items, _ITEMS_AT_ONCE):
            self._relators.clear()
            self.load([iri for item in batch for iri in iris_in(item)])
            yield from batch

    def _name(self, iri: str, name_participant: Callable[[str], str] | None = None) -> str:
        if relator := self._relators.get(iri):
            return display_name(relator, self._namespace, name_participant)
        return short_reference(iri, self._namespace)

    def _read(self, iris: Iterable[str]) -> list[Described]:
        wanted = {iri for iri in iris if is_named_by_digest(iri, self._namespace)}
        missing = {identity_hash(iri): iri for iri in wanted if iri not in self._relators}
        histories = self._ledger.histories(missing)
        for key, iri in missing.items():
            self._relators[iri] = histories[key][0] if key in histories else None
        return [relator for iri in wanted if (relator := self._relators[iri])]


def find_by_participants(ledger: Ledger, name: str) -> History | None:
    """Find a relator by its display name, such as `employment(person/dana, firm/globex)`."""
    match = _BY_PARTICIPANTS.fullmatch(name)
    if match is None or not ledger.catalog.classes_named(match[1]):
        return None
    names = DisplayNames(ledger)
    # An id may hold a comma, so a part may be no participant. One real participant is enough.
    parts = match[2].split(", ")[:_MOST_PARTS_TRIED]
    for referrers in sorted((_referrers_of(ledger, part) for part in parts), key=len):
        histories = {h[0].element.ontology_iri: h for h in ledger.histories(referrers).values()}
        for history in histories.values():
            names.learn(history[0])
        names.load(histories)
        found = [iri for iri in histories if names(iri) == name]
        if len(found) > 1:
            raise bad_argument(ambiguity(name, found))
        if found:
            return histories[found[0]]
    raise NotFoundError(
        f"no relator is named {quoted(name, 200)}.",
        hint="Write its name exactly as `ontopin snapshot` shows it, or give its IRI.",
    )


def _referrers_of(ledger: Ledger, reference: str) -> set[str]:
    with suppress(ValueError):
        histories = matching(ledger, ledger.references.readings(reference))
        return ledger.identities_mentioning([h[0].element.ontology_iri for h in histories])
    return set()

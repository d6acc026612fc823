"""One page of elements by type and text, for a bounded amount of work."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import orjson

from ....ontology.errors import InputError, NotFoundError
from ....pinning.model.entries import Entry, History
from ....pinning.model.timeline import Stretch, believed
from ....pinning.read.ledger import Point
from ....pinning.read.states import classes_under
from ...store import PinStore, ledger_of

PAGE_ELEMENTS = 50
MOST_SCANNED = 10_000
_MOST_WORDS = 20


class Found(NamedTuple):
    stretches: list[Stretch[Entry]]
    scanned: int
    after: str | None
    """The identity hash to go on from, if the search stopped before the end."""


def search(store: PinStore, point: Point, type_name: str, text: str, after: str) -> Found:
    """Those with every word somewhere in their IRI, state, values or participants' IRIs."""
    classes, object_types = classes_under(store.catalog, type_name) if type_name else (None, None)
    # Payloads are searched as they are stored, so the words are escaped as JSON too.
    words = [orjson.dumps(word).decode()[1:-1].casefold() for word in text.split()[:_MOST_WORDS]]
    stretches: list[Stretch[Entry]] = []
    scanned = 0
    for history in ledger_of(store).scan(after, object_types):
        stretch = believed(history, *point)
        fits = stretch is not None and _fits(stretch.entry, classes, words)
        if scanned == MOST_SCANNED or (fits and len(stretches) == PAGE_ELEMENTS):
            return Found(stretches, scanned, after)
        if stretch and fits:
            stretches.append(stretch)
        scanned, after = scanned + 1, history[0].identity_hash
    return Found(stretches, scanned, None)


def named_by(store: PinStore, text: str) -> History | None:
    """The element that the text is a reference to. It needs no scan, and may be absent."""
    with suppress(NotFoundError, InputError):
        return ledger_of(store).find(text.strip())
    return None


def _fits(entry: Entry, classes: frozenset[str] | None, words: Iterable[str]) -> bool:
    element, content = entry.element, entry.content
    if classes is not None and classes.isdisjoint(content.types):
        return False
    participants = (binding.participant for binding in content.roles)
    parts = (
        element.ontology_iri,
        element.object_id,
        content.state,
        content.payload.text,
        *participants,
    )
    haystack = " ".join(filter(None, parts)).casefold()
    return all(word in haystack for word in words)

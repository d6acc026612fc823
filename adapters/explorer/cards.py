"""Summaries of elements, their values and their changes, for lists, links and drawings."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import orjson

from ...ontology.names import local_name
from ...pinning.ledger.display import is_named_by_digest, participants_named, role_labels
from ...pinning.ledger.entries import Entry, History
from ...pinning.ledger.identity import identity_hash, short_reference
from ...pinning.ledger.payload import each
from ...pinning.ledger.timeline import believed, known_by
from ...pinning.read.beliefs import last_believed
from ...pinning.read.differences import ValueChange
from ...pinning.read.ledger import Ledger, Point
from .wording import abridged, shorten

_NAMING_KEYS = ("name", "title", "label", "http://www.w3.org/2000/01/rdf-schema#label")
_LABEL_LENGTH = 80
VALUES_SHOWN = 5


class Card(NamedTuple):
    identity_hash: str
    label: str
    type_name: str
    kind: str
    holds: bool = True
    """True if the element exists at the page's point in time."""


class Value(NamedTuple):
    text: str
    language: str | None = None
    iri: str | None = None
    """The target, if the value is a link."""


def short_name(entry: Entry, namespace: str) -> str:
    """The element's name without its type, which pages show beside it."""
    element, name = entry.element, entry.element.object_id
    if name is None and is_named_by_digest(element.ontology_iri, namespace):
        participants = (short_reference(iri, namespace) for iri in participants_named(entry))
        name = " · ".join(map(local_name, participants))
    return abridged(shorten(name or local_name(element.ontology_iri)), _LABEL_LENGTH)


def label_of(entry: Entry, namespace: str) -> str:
    payload = entry.content.payload.values()
    names = (value_of(each(payload[key])[0]).text for key in _NAMING_KEYS if key in payload)
    label = next(filter(str.strip, names), None) or short_name(entry, namespace)
    return abridged(label, _LABEL_LENGTH)


def type_name_of(types: Iterable[str], ledger: Ledger) -> str:
    return ", ".join(map(local_name, ledger.catalog.taxonomy.most_specific(types)))


def card_of(entry: Entry, ledger: Ledger) -> Card:
    label, types = label_of(entry, ledger.catalog.namespace), entry.content.types
    return Card(entry.identity_hash, label, type_name_of(types, ledger), entry.element.kind)


def card_at(history: History, point: Point, ledger: Ledger) -> Card:
    """An element that is absent at the point gets its last known name, or else its first."""
    if stretch := believed(history, *point):
        return card_of(stretch.entry, ledger)
    last = last_believed(known_by(history, point.known))
    return card_of(last.entry if last else history[0], ledger)._replace(holds=False)


def cards_for(iris: Iterable[str], point: Point, ledger: Ledger) -> dict[str, Card]:
    """The card of each IRI that is pinned."""
    histories = ledger.histories(set(map(identity_hash, iris))).values()
    return {h[0].element.ontology_iri: card_at(h, point, ledger) for h in histories}


def members_of(entry: Entry, ledger: Ledger) -> Iterator[tuple[str, list[Value]]]:
    """The state, each property and each role, by name."""
    content = entry.content
    if content.state:
        yield "state", [Value(content.state)]
    link_keys = ledger.catalog_of(entry).layout(*content.types).link_keys
    for key, encoded in content.payload.values().items():
        yield key, [value_of(item, key in link_keys) for item in each(encoded)]
    roles: dict[str, list[Value]] = {}
    labels = role_labels(binding.role_name for binding in content.roles)
    for role_name, _, participant in content.roles:
        roles.setdefault(labels[role_name], []).append(value_of(participant, is_link=True))
    yield from roles.items()


def value_of(encoded: Any, is_link: bool = False) -> Value:
    if isinstance(encoded, str):
        return Value(encoded, iri=encoded if is_link else None)
    parts = cast(dict[str, Any], encoded) if isinstance(encoded, dict) else {}
    if "@id" in parts:
        return value_of(parts["@id"], is_link=True)
    if "@value" in parts:
        return Value(parts["@value"], parts.get("@language"))
    return Value(orjson.dumps(encoded).decode())


class ShownChange(NamedTuple):
    name: str
    removed: list[Value]
    added: list[Value]


def shown_changes(
    changes: Iterable[ValueChange], entry: Entry, ledger: Ledger
) -> list[ShownChange]:
    """Leaves out erasures and the types of a new or ended element, which pages show elsewhere."""
    link_keys = ledger.catalog_of(entry).layout(*entry.content.types).link_keys
    told = (c for c in changes if c.part != "type" or (c.before and c.after))
    told = (c for c in told if c.part != "erasure")
    return [_shown(change, link_keys) for change in told]


def iris_in(changes: Iterable[ShownChange]) -> Iterator[str]:
    for _, removed, added in changes:
        yield from (v.iri for v in (*removed[:VALUES_SHOWN], *added[:VALUES_SHOWN]) if v.iri)


def _shown(change: ValueChange, link_keys: frozenset[str]) -> ShownChange:
    is_link = change.part == "role" or (change.part == "property" and change.name in link_keys)

    def values(encoded: tuple[Any, ...]) -> Iterator[Value]:
        return (value_of(local_name(e) if change.part == "type" else e, is_link) for e in encoded)

    before, after = list(values(change.before)), list(values(change.after))
    kept = set(before) & set(after)
    removed = [value for value in before if value not in kept]
    added = [value for value in after if value not in kept]
    return ShownChange(change.name, removed, added)

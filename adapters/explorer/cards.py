"""Elements and their values in short, as lists, links and drawings show them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import orjson

from ...ontology.names import local_name
from ...pinning.ledger.display import is_named_by_digest, participants_named
from ...pinning.ledger.entries import Entry, History
from ...pinning.ledger.identity import identity_hash, short_reference
from ...pinning.ledger.payload import each
from ...pinning.ledger.timeline import Timeline, believed, known_by
from ...pinning.read.ledger import Ledger, Point
from .wording import abridged, shorten

_NAMING_KEYS = ("name", "title", "label", "http://www.w3.org/2000/01/rdf-schema#label")
_LABEL_LENGTH = 80


class Card(NamedTuple):
    identity_hash: str
    label: str
    type_name: str
    kind: str
    holds: bool = True
    """Whether it is there at the point that is being looked from."""


class Value(NamedTuple):
    text: str
    language: str | None = None
    iri: str | None = None
    """What it points at, if it is a link."""


def short_name(entry: Entry, namespace: str) -> str:
    """Without the type, which is shown beside it."""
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
    """An element that is absent there goes by the last name that it was known by, or its first."""
    if stretch := believed(history, *point):
        return card_of(stretch.entry, ledger)
    last = Timeline(known_by(history, point.known)).last_starting_before()
    return card_of(last.entry if last else history[0], ledger)._replace(holds=False)


def cards_for(iris: Iterable[str], point: Point, ledger: Ledger) -> dict[str, Card]:
    """By IRI, for those that are pinned."""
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
    for role_name, _, participant in content.roles:
        roles.setdefault(role_name, []).append(value_of(participant, is_link=True))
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

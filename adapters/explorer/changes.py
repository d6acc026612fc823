"""What a version or a commit changed, as the explorer shows it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...ontology.names import local_name
from ...pinning.ledger.entries import Entry
from ...pinning.read.differences import ValueChange
from ...pinning.read.ledger import Ledger
from .cards import Value, value_of

VALUES_SHOWN = 5


class ShownChange(NamedTuple):
    name: str
    removed: list[Value]
    added: list[Value]


def shown_changes(
    changes: Iterable[ValueChange], entry: Entry, ledger: Ledger
) -> list[ShownChange]:
    """Without the types of an element that comes or goes, or an erasure, which pages tell of."""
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

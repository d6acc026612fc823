"""The index's rows for gUFO's situations of temporary instantiation.

A `Stands` row says that Ann stands in a situation, and a `Means` row says that the situation makes
someone a Student. Ann is a Student while both hold. The `Stands` row may come from the record of
either Ann or the situation.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ....ontology.catalog import Catalog
from ....ontology.terms import Node
from ....pinning.checks.situated import INSTANTIATION, OF_CLASSES, meaning_of_node, spellings
from ....pinning.ledger.entries import Entry
from ....pinning.ledger.identity import identity_hash
from ....pinning.ledger.payload import describe
from ....pinning.ledger.timeline import Stretch


class Stands(NamedTuple):
    endurant: str
    situation: str
    start: int
    end: int


class Means(NamedTuple):
    situation: str
    class_iri: str
    start: int
    end: int


def situation_facts(
    stretch: Stretch[Entry], written_under: Catalog, catalog: Catalog
) -> Iterator[Stands | Means]:
    """An element is keyed by its identity hash, and a nested situation by its position."""
    start, end, entry = stretch
    key, content = entry.identity_hash, entry.content
    if not _has_situations(catalog, written_under, content.types, tuple(content.payload.values())):
        return
    node = catalog.renames.node(describe(content, written_under))
    of_endurant, of_situation, _ = spellings(catalog, OF_CLASSES)
    situations = {key: node}
    for iri, values in node.values.items():
        for n, value in enumerate(values):
            if iri in of_endurant and isinstance(value, Node):
                name = f"{key} {entry.version} {iri} {n}"
                situations[name] = value
                yield Stands(key, name, start, end)
            elif iri in of_endurant and isinstance(value, str):
                yield Stands(key, identity_hash(value), start, end)
            elif iri in of_situation and isinstance(value, str):
                yield Stands(identity_hash(value), key, start, end)
    for name, situation in situations.items():
        triples, begin, until = meaning_of_node(catalog, key, INSTANTIATION, situation)
        classes = catalog.taxonomy.entailed(str(iri) for _, _, iri in triples)
        if max(start, begin) < min(end, until):
            yield from (Means(name, iri, max(start, begin), min(end, until)) for iri in classes)


@lru_cache(maxsize=4096)
def _has_situations(
    catalog: Catalog, written_under: Catalog, types: tuple[str, ...], keys: tuple[str, ...]
) -> bool:
    fields = map(written_under.layout(*types).field, keys)
    properties = frozenset(catalog.renames.current(field.property.iri) for field in fields)
    return not all(map(properties.isdisjoint, spellings(catalog, OF_CLASSES)))

"""Make a stored catalog and today's comparable, although editions and names may differ.

A release that reads more from the same files than the last did has a new edition. The third reads
complete sets of subclasses.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

import orjson

from .catalog import Catalog
from .concepts import Concept, Property
from .vocabulary import is_built_in


def edition_needed(concepts: Iterable[Concept]) -> int:
    """A model that has nothing for the third edition to read keeps its `schema_version`."""
    return 3 if any(concept.coverings for concept in concepts) else 2


def in_edition_of(old: Catalog, new: Catalog) -> Catalog:
    """`new` as `old`'s release would have resolved it: with fewer axioms, and `old`'s gUFO."""
    if old.edition >= new.edition:
        return new
    uncovered = {iri: replace(concept, coverings=()) for iri, concept in new.concepts.items()}
    new = replace(new, edition=old.edition, concepts=uncovered)
    if old.edition == 2:
        return new
    return replace(
        new,
        concepts={iri: _edition_1_concept(concept) for iri, concept in new.concepts.items()},
        properties={
            iri: old.properties.get(iri, prop) if is_built_in(iri) else _edition_1_property(prop)
            for iri, prop in new.properties.items()
        },
    )


def unread_by(old: Catalog, new: Catalog) -> list[str]:
    """The modeler's terms of which `new` says more than `old`'s release could have read."""
    read = in_edition_of(old, new)
    classes = (iri for iri, concept in new.concepts.items() if read.concepts[iri] != concept)
    properties = (iri for iri, prop in new.properties.items() if read.properties[iri] != prop)
    return [iri for iri in (*classes, *properties) if not is_built_in(iri)]


@lru_cache(maxsize=16)
def in_names_of(new: Catalog, old: Catalog) -> Catalog:
    """`old`, with each term renamed to its name in `new`."""
    if not new.renames:
        return old

    def renamed(part: Any) -> Any:
        if isinstance(part, dict):
            return {renamed(k): renamed(v) for k, v in cast("dict[str, Any]", part).items()}
        if isinstance(part, list):
            return [renamed(item) for item in cast("list[Any]", part)]
        return new.renames.current(part) if isinstance(part, str) else part

    document = renamed(orjson.loads(old.document) | {"formerly": {}})
    for iri in old.properties.keys() - new.properties.keys():
        if heir := new.properties.get(new.renames.current(iri)):
            document["properties"][heir.iri]["name"] = heir.name
    return Catalog.from_document(orjson.dumps(document).decode(), old.prefixes)


def _edition_1_concept(concept: Concept) -> Concept:
    restrictions = {replace(restriction, value_sets=()) for restriction in concept.restrictions}
    return replace(
        concept,
        equivalents=(),
        one_of=None,
        keys=(),
        restrictions=tuple(sorted(restrictions, key=repr)),
    )


def _edition_1_property(prop: Property) -> Property:
    return replace(
        prop,
        equivalents=(),
        inverses=(),
        value_sets=(),
        inverse_functional=False,
        irreflexive=False,
        asymmetric=False,
        symmetric=False,
        transitive=False,
    )

"""The stereotype map: each class's UFO stereotype and nature, and how it is stored."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypedDict

from ..ontology.catalog import Catalog
from ..ontology.names import local_name
from ..ontology.vocabulary import GUFO
from .schema import VertexType, base_type, vertex_type


class StereotypeEntry(TypedDict):
    stereotype: str | None
    nature: str | None
    asserted: list[str]
    kind: str
    ontology_concept: str | None
    object_type: str | None
    vertex_type: str
    model: str


def stereotype_map(
    catalog: Catalog, names: Mapping[str, str], subtypes: Iterable[VertexType]
) -> dict[str, StereotypeEntry]:
    # Object types whose subtypes differ only by case share the one that the DDL declares.
    declared = {subtype.name.casefold(): subtype.name for subtype in subtypes}

    @cache
    def subtype_name(object_type: str, kind: str) -> str:
        name = vertex_type(catalog, object_type, kind).name
        return declared.get(name.casefold(), name)

    gufo_types = {iri for iri in catalog.taxonomy.descent(GUFO.Type) if iri in GUFO}
    entries: dict[str, StereotypeEntry] = {}
    for concept in catalog.domain_concepts:
        layout = catalog.layout(concept.iri)
        space = layout.home if len(layout.id_spaces) == 1 else None
        entries[concept.iri] = StereotypeEntry(
            stereotype=concept.stereotype,
            nature=concept.nature,
            asserted=[local_name(iri) for iri in concept.metatypes if iri in gufo_types],
            kind=layout.kind,
            ontology_concept=local_name(space.concept) if space else None,
            object_type=space.object_type if space else None,
            vertex_type=(
                subtype_name(space.object_type, layout.kind) if space else base_type(layout.kind)
            ),
            model=names[concept.iri],
        )
    return entries

"""The catalog as clients and the explorer see it: each class with all that applies to it."""

from functools import lru_cache

from pydantic import BaseModel, Field

from ...ontology import fields
from ...ontology.catalog import Catalog
from ...ontology.concepts import Concept
from ...ontology.layout import ElementKind
from ...ontology.terms import Literal


class Member(BaseModel):
    """A property or a role."""

    name: str
    iri: str
    comment: str | None
    is_link: bool
    ranges: tuple[str, ...] = Field(description="A link's target is in any one of these classes.")
    datatype: str | None
    choices: list[str] | None
    min_count: int
    max_count: int | None


class TransitionDescription(BaseModel):
    trigger: str
    from_state: str
    to_state: str


class ConceptDescription(BaseModel):
    iri: str
    name: str
    label: str | None
    comment: str | None
    stereotype: str | None
    nature: str | None
    kind: ElementKind
    object_type: str | None = Field(description="Null if it can be pinned only with `@id`.")
    parents: tuple[str, ...]
    properties: list[Member]
    roles: list[Member]
    initial_state: str | None
    transitions: list[TransitionDescription]


class ModelDescription(BaseModel):
    namespace: str
    schema_version: str
    prefixes: dict[str, str]
    concepts: list[ConceptDescription]


@lru_cache(maxsize=4)
def model_of(catalog: Catalog) -> ModelDescription:
    by_name = sorted(catalog.domain_concepts, key=lambda concept: concept.name.casefold())
    return ModelDescription(
        namespace=catalog.namespace,
        schema_version=catalog.schema_version,
        prefixes=dict(catalog.prefixes),
        concepts=[_concept(catalog, concept) for concept in by_name],
    )


def _concept(catalog: Catalog, concept: Concept) -> ConceptDescription:
    layout = catalog.layout(concept.iri)
    lifecycle = layout.lifecycle
    return ConceptDescription(
        iri=concept.iri,
        name=concept.name,
        label=concept.label,
        comment=concept.comment,
        stereotype=concept.stereotype,
        nature=concept.nature,
        kind=layout.kind,
        object_type=layout.home.object_type if len(layout.id_spaces) == 1 else None,
        parents=concept.parents,
        properties=list(map(_member, layout.fields.values())),
        roles=list(map(_member, layout.roles.values())),
        initial_state=lifecycle.initial if lifecycle else None,
        transitions=[
            TransitionDescription(
                trigger=step.trigger, from_state=step.source, to_state=step.target
            )
            for step in (lifecycle.transitions if lifecycle else ())
        ],
    )


def _member(field: fields.Field) -> Member:
    choices = [
        term.lexical if isinstance(term, Literal) else term for term in field.choices() or ()
    ]
    return Member(
        name=field.name,
        iri=field.property.iri,
        comment=field.property.comment,
        is_link=field.is_link,
        ranges=field.ranges,
        datatype=field.datatype,
        choices=choices or None,
        min_count=field.min_count,
        max_count=field.max_count,
    )

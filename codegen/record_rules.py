"""What a record of a class has to say about its identity and its participants."""

from dataclasses import replace
from typing import Literal, TypeAlias

from ..ontology.catalog import Catalog
from ..ontology.fields import Field
from ..ontology.layout import Layout
from ..ontology.vocabulary import GUFO, PIN

IdRule: TypeAlias = Literal["required", "optional", "derived", "iri"]


def id_rule(catalog: Catalog, layout: Layout) -> IdRule:
    """Whether `id` is required, optional or derived from a key, or only `@id` will do."""
    if PIN.Transition in layout.ancestry:
        return "optional"
    if len(layout.id_spaces) != 1 or len(catalog.object_types[layout.home.object_type]) > 1:
        return "iri"
    if layout.key:
        return "derived"
    return "optional" if layout.kind == "relator" else "required"


def written_roles(catalog: Catalog, layout: Layout) -> dict[str, Field]:
    """A role has no minimum of its own where the participants of a narrower one count for it."""

    def narrows(inner: Field, outer: Field) -> bool:
        if outer.property.iri != GUFO.mediates:
            return inner.property.is_under(outer.property.iri)
        ancestry = catalog.taxonomy.ancestry_of_all(inner.ranges)
        return not outer.ranges or not ancestry.isdisjoint(outer.ranges)

    roles = layout.roles.values()
    return {
        role.name: replace(role, min_count=0)
        if role.min_count and any(other is not role and narrows(other, role) for other in roles)
        else role
        for role in roles
    }

"""What a record of a class has to say about its identity."""

from typing import Literal, TypeAlias

from ..ontology.layout import Layout
from ..ontology.vocabulary import PIN

IdRule: TypeAlias = Literal["required", "optional", "derived", "iri"]


def id_rule(layout: Layout) -> IdRule:
    """Whether `id` is required, optional or derived from a key, or only `@id` will do."""
    if PIN.Transition in layout.ancestry:
        return "optional"
    if len(layout.id_spaces) != 1:
        return "iri"
    if layout.key:
        return "derived"
    return "optional" if layout.kind == "relator" else "required"

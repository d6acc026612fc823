"""What people are shown as the name of an element. A relator's IRI holds only a digest."""

from collections.abc import Callable
from typing import Protocol

from .entries import Content, Element
from .identity import HASH, short_reference

_MOST_PARTICIPANTS_NAMED = 4


class Described(Protocol):
    """An entry, a write or a claim."""

    @property
    def element(self) -> Element: ...

    @property
    def content(self) -> Content: ...


def display_name(
    described: Described, namespace: str, name_of: Callable[[str], str] | None = None
) -> str:
    """`person/dana`; for a relator `employment/job`, or `employment(person/dana, firm/globex)`.

    Give an assertion, since an end or a retraction lists no participants. `name_of` names a
    participant by its IRI.
    """
    element, roles = described.element, described.content.roles
    if not is_named_by_digest(element.ontology_iri, namespace):
        return short_reference(element.ontology_iri, namespace)
    if element.object_id is not None:
        return f"{element.object_type}/{element.object_id}"
    if not roles:
        return short_reference(element.ontology_iri, namespace)
    names = [
        name_of(iri) if name_of else short_reference(iri, namespace)
        for iri in participants_named(described)
    ]
    if unnamed := len(roles) - len(names):
        names.append(f"and {unnamed:,} more")
    return f"{element.object_type}({', '.join(names)})"


def participants_named(described: Described) -> list[str]:
    """The IRIs of the first few, in the order of their roles' names."""
    return [binding.participant for binding in described.content.roles[:_MOST_PARTICIPANTS_NAMED]]


def is_named_by_digest(iri: str, namespace: str) -> bool:
    return iri.startswith(f"{namespace}:relator:") and bool(HASH.fullmatch(iri.rpartition("/")[2]))

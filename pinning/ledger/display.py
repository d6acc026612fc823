"""The name that people see for an element. A relator needs one, since its IRI is a digest."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

from ...ontology.names import local_name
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
    has_digest = is_named_by_digest(element.ontology_iri, namespace)
    if has_digest and element.object_id is not None:
        return f"{element.object_type}/{element.object_id}"
    if not (has_digest and roles):
        return short_reference(element.ontology_iri, namespace)
    names = [
        name_of(iri) if name_of else short_reference(iri, namespace)
        for iri in participants_named(described)
    ]
    if unnamed := len(roles) - len(names):
        names.append(f"and {unnamed:,} more")
    return f"{element.object_type}({', '.join(names)})"


def role_labels(role_names: Iterable[str]) -> dict[str, str]:
    """A role is stored under its class's IRI if a property has its name, as may happen when either
    is renamed. People see the class's own name then, unless two roles would look the same."""
    short = {name: local_name(name) for name in role_names}
    counts = Counter(short.values())
    return {name: label if counts[label] == 1 else name for name, label in short.items()}


def participants_named(described: Described) -> list[str]:
    """The IRIs of the participants that a relator's name shows: the first few, by role name."""
    return [binding.participant for binding in described.content.roles[:_MOST_PARTICIPANTS_NAMED]]


def is_named_by_digest(iri: str, namespace: str) -> bool:
    return iri.startswith(f"{namespace}:relator:") and bool(HASH.fullmatch(iri.rpartition("/")[2]))

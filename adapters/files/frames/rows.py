"""An element as one row of a table."""

from collections.abc import Iterable, Mapping
from typing import Any

from ....ontology.catalog import Catalog
from ....ontology.names import local_name
from ....pinning.ledger.elements import BelievedElement, PinnedElement

TIME_COLUMNS = ("valid_from", "valid_to", "believed_from", "believed_to")
ERASURE_COLUMN = "pin:erasure"
"""A table has this column only if it has an erased version."""

_FIRST_COLUMNS = ("ontology_iri", "type", "state", "valid_from", "valid_to")
_LAST_COLUMNS = ("believed_from", "believed_to", "version", "content_hash")


def row_of(
    element: BelievedElement, properties: Mapping[str, Any], catalog: Catalog
) -> dict[str, Any]:
    """`properties` gives the values in the form that the table wants. Types and roles are lists."""
    row = {name: getattr(element, name) for name in columns_of(()) if name != "type"}
    row["type"] = [
        local_name(iri) if catalog.classes_named(local_name(iri)) == [iri] else iri
        for iri in element.types
    ]
    if element.erasure:
        row[ERASURE_COLUMN] = str(element.erasure)
    for name, value in {**properties, **participants_of(element)}.items():
        row[f"properties.{name}" if name in row else name] = value
    return row


def columns_of(names: Iterable[str]) -> list[str]:
    """The standard columns, with the properties and roles among these names in the middle."""
    members = sorted(set(names).difference(_FIRST_COLUMNS, _LAST_COLUMNS))
    return [*_FIRST_COLUMNS, *members, *_LAST_COLUMNS]


def participants_of(element: PinnedElement) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for role in element.roles:
        found.setdefault(role.role_name, []).append(role.participant)
    return found

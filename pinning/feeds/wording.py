"""Facts as people see them: under the names, and in the forms, that records have."""

from typing import Any

from ...ontology.catalog import Catalog
from ...ontology.names import local_name
from ..ledger.payload import encoded_value, stored_field
from ..ledger.records import STATE
from .facts import DERIVED_FROM, EXISTS, ROLE, TYPES, Facts, is_erased

EXISTS_LABEL = "pin:exists"

_LABELS = {EXISTS: EXISTS_LABEL, TYPES: "type", STATE: "state", DERIVED_FROM: "derived_from"}


def label_of(name: str, facts: Facts, catalog: Catalog) -> str:
    if name.startswith("@"):
        return _LABELS.get(name) or name.removeprefix(ROLE)
    return stored_field(catalog.layout(*facts[TYPES]), name).name


def values_of(name: str, facts: Facts, catalog: Catalog) -> list[Any]:
    """As JSON. An erased value is `None`."""
    value = facts.get(name)
    if name == EXISTS:
        return [bool(value)]
    if value is None:
        return []
    if is_erased(value):
        return [None]
    if name.startswith(ROLE):
        return [binding.participant for binding in value]
    if name.startswith("@"):
        return (
            [value] if name == STATE else [*map(local_name, value)] if name == TYPES else [*value]
        )
    field = stored_field(catalog.layout(*facts[TYPES]), name)
    return [encoded_value(each, field, catalog) for each in value]

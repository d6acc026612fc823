"""The ArcadeDB schema of a Catalog. The DDL written here is the only DDL."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..ontology.catalog import Catalog
from ..ontology.fields import Field
from ..ontology.literals import FLOATS, INSTANTS, INTEGER_RANGES
from ..ontology.names import pascal_case
from ..ontology.vocabulary import XSD
from .rendering import render

# Times are LONG microseconds, because ArcadeDB reads an integer as milliseconds and drops offsets.
VERSION_PROPERTIES = {
    "ontology_iri": "STRING",
    "identity_hash": "STRING",
    "content_hash": "STRING",
    "version": "LONG",
    "commit_number": "LONG",
    "recorded_at": "LONG",
    "valid_from": "LONG",
    "valid_to": "LONG",
    "kind": "STRING",
    "object_type": "STRING",
    "object_id": "STRING",
    "ontology_concept": "STRING",
    "ufo_stereotype": "STRING",
    "types": "LIST",
    "state": "STRING",
    "canonical_payload": "STRING",
}
LEDGER_PROPERTIES = VERSION_PROPERTIES | {
    "operation": "STRING",
    "roles": "STRING",
    "derived_from": "LIST",
    "origin": "STRING",
    "rule_version": "LONG",
    "mentions": "LIST",
    "erased_sha256": "STRING",
    "citations": "STRING",
}
MARK_PROPERTIES = {
    "identity_hash": "STRING",
    "topic": "STRING",
    "at_time": "LONG",
    "mark_value": "STRING",
    "commit_number": "LONG",
    "mark_text": "STRING",
}
COMMIT_PROPERTIES = {
    "commit_number": "LONG",
    "recorded_at": "LONG",
    "agent": "STRING",
    "on_behalf_of": "STRING",
    "activity": "STRING",
    "sources": "STRING",
    "schema_version": "STRING",
    "entry_count": "LONG",
    "entries_hash": "STRING",
    "previous_hash": "STRING",
    "commit_hash": "STRING",
    "run": "LONG",
    "finishes_run": "BOOLEAN",
    "feed": "STRING",
    "as_of": "LONG",
    "reverts": "LONG",
    "mark_count": "LONG",
    "marks_hash": "STRING",
}

_OWN_TYPES = {
    name.casefold()
    for name in (
        *("OntologyElement", "HyperNode", "HyperEdge", "ProvenanceVertex"),
        *("PinLedgerEntry", "PinLedgerMark", "PinCatalog", "PinFormat", "PinLiveGraph"),
        *("PinRun", "PinLease"),
    )
}
_LONGEST_NAME_BYTES = 100


@dataclass(frozen=True, slots=True)
class Column:
    """The typed copy of a payload's property."""

    name: str
    item_type: str
    is_list: bool

    @property
    def sql_type(self) -> str:
        return f"LIST OF {self.item_type}" if self.is_list else self.item_type


@dataclass(frozen=True, slots=True)
class VertexType:
    name: str
    parent: str
    columns: Mapping[str, Column]
    """By payload key."""


def base_type(kind: str) -> str:
    return "HyperEdge" if kind == "relator" else "HyperNode"


def vertex_type(catalog: Catalog, object_type: str, kind: str) -> VertexType:
    """The subtype for an object type, with the properties of every class that it covers."""
    fields: defaultdict[str, list[Field]] = defaultdict(list)
    kinds = {kind == "relator"}
    for space in catalog.object_types.get(object_type, ()):
        kinds.add(catalog.layout(space.owner).kind == "relator")
        for iri in catalog.taxonomy.descent(space.owner):
            if space in catalog.taxonomy.id_spaces(iri):
                for name, field in catalog.layout(iri).fields.items():
                    if name != field.property.iri:
                        fields[name].append(field)
    name = _shortened(pascal_case(object_type))
    if name.casefold() in _OWN_TYPES:
        name += "_"
    if len(kinds) > 1 and kind == "relator":
        name += "_Relator"
    return VertexType(
        name, base_type(kind), {key: _column(key, fields[key]) for key in sorted(fields)}
    )


def vertex_types(catalog: Catalog) -> list[VertexType]:
    homes = {
        (object_type, catalog.layout(space.owner).kind)
        for object_type, spaces in catalog.object_types.items()
        for space in spaces
    }
    # ArcadeDB names files after types, and some file systems ignore case.
    by_name: dict[str, VertexType] = {}
    for home in sorted(homes):
        found = vertex_type(catalog, *home)
        by_name.setdefault(found.name.casefold(), found)
    return list(by_name.values())


def schema_ddl(subtypes: Iterable[VertexType]) -> str:
    """The types that every store has, then these subtypes."""
    return render(
        "schema.sql.j2",
        version_properties=VERSION_PROPERTIES,
        ledger_properties=LEDGER_PROPERTIES,
        mark_properties=MARK_PROPERTIES,
        commit_properties=COMMIT_PROPERTIES,
        subtypes=subtypes,
        afresh=False,
    )


def subtype_ddl(subtype: VertexType, afresh: bool = False) -> str:
    """One subtype. `afresh` drops its columns' declarations first; their stored values stay."""
    return render("subtype.sql.j2", subtype=subtype, afresh=afresh)


def _column(key: str, fields: list[Field]) -> Column:
    item_types = set(map(_item_type, fields))
    return Column(
        name=f"{key}_value" if key in VERSION_PROPERTIES else _shortened(key),
        item_type=item_types.pop() if len(item_types) == 1 else "STRING",
        is_list=any(field.max_count not in (0, 1) for field in fields),
    )


def _item_type(field: Field) -> str:
    datatype = field.datatype or XSD.string
    if datatype in INTEGER_RANGES:
        return "LONG"
    if datatype in FLOATS:
        return "DOUBLE"
    if datatype in INSTANTS:
        return "DATETIME_MICROS"
    return {XSD.decimal: "DECIMAL", XSD.boolean: "BOOLEAN", XSD.date: "DATE"}.get(
        datatype, "STRING"
    )


def _shortened(name: str) -> str:
    encoded = name.encode()
    if len(encoded) <= _LONGEST_NAME_BYTES:
        return name
    start = encoded[: _LONGEST_NAME_BYTES - 9].decode(errors="ignore")
    return f"{start}_{hashlib.sha256(encoded).hexdigest()[:8]}"

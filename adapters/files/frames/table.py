"""Elements as the rows of a table. The model alone decides its columns and their types."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import orjson

from ....ontology.catalog import Catalog
from ....ontology.fields import Field
from ....ontology.instants import instant_text
from ....ontology.layout import Layout
from ....ontology.literals import FLOATS, INSTANTS, INTEGER_RANGES
from ....ontology.names import local_name
from ....ontology.vocabulary import GUFO, XSD
from ....pinning.ledger.contents import converted, in_names_of
from ....pinning.ledger.elements import BelievedElement, as_write
from ....pinning.ledger.entries import Content
from ....pinning.ledger.points import BEGIN_POINTS, END_POINTS
from ....pinning.read.ledger import Ledger

OTHER_VALUES = "pin:other"
"""The column that holds, as one JSON object, the values for which the model gives no column."""


class Column(NamedTuple):
    name: str
    datatype: str = XSD.string
    """One of string, integer, decimal, double, boolean, date and dateTime."""
    is_list: bool = False


_FIRST_COLUMNS = (
    Column("ontology_iri"),
    Column("id"),
    Column("type"),
    Column("types", is_list=True),
    Column("state"),
    Column("valid_from", XSD.dateTime),
    Column("valid_to", XSD.dateTime),
)
_LAST_COLUMNS = (
    Column(OTHER_VALUES),
    Column("pin:erasure"),
    Column("believed_from", XSD.dateTime),
    Column("believed_to", XSD.dateTime),
    Column("version", XSD.integer),
    Column("content_hash"),
)
_TAKEN_NAMES = {column.name for column in (*_FIRST_COLUMNS, *_LAST_COLUMNS)}

_DATATYPES = {
    **dict.fromkeys(INTEGER_RANGES, XSD.integer),
    **dict.fromkeys(FLOATS, XSD.double),
    **dict.fromkeys(INSTANTS, XSD.dateTime),
    **{datatype: datatype for datatype in (XSD.decimal, XSD.boolean, XSD.date)},
}
# Any element may have dozens of gUFO's properties. These are the ones that its nature calls for.
_GUFO_COLUMNS = {
    GUFO.Event: (*BEGIN_POINTS[:2], *END_POINTS[:2]),
    GUFO.IntrinsicAspect: (GUFO.inheresIn,),
    GUFO.ExtrinsicMode: (GUFO.inheresIn, GUFO.externallyDependsOn),
    GUFO.Quality: (GUFO.hasQualityValue,),
}


class Table:
    """The table of a class's instances, or of all elements, under the ledger's catalog."""

    def __init__(self, ledger: Ledger, class_iri: str | None) -> None:
        self._ledger = ledger
        self._catalog = catalog = ledger.catalog
        fields: dict[str, list[Field]] = {}
        for iri in _classes_of_rows(catalog, class_iri):
            for field in _fields_of(catalog.layout(iri)):
                fields.setdefault(field.name, []).append(field)
        self._members = {name: _column_for(fields[name]) for name in sorted(fields)}
        self.columns = [*_FIRST_COLUMNS, *self._members.values(), *_LAST_COLUMNS]
        self._class_name = cache(self._shortest_name)

    def row(self, element: BelievedElement) -> dict[str, Any]:
        """The cells that have a value, by column. Properties are as a payload encodes them."""
        content = self._content_of(element)
        layout = self._catalog.layout(*content.types)
        row: dict[str, Any] = {
            "ontology_iri": element.ontology_iri,
            "id": element.object_id,
            "type": self._class_name(layout.home.owner),
            "types": [*map(self._class_name, content.types)],
            "state": element.state,
            "valid_from": element.believed_from,
            "valid_to": element.believed_to,
            "pin:erasure": element.erasure and str(element.erasure),
            "believed_from": element.believed_from,
            "believed_to": element.believed_to,
            "version": element.version,
            "content_hash": element.content_hash,
        }
        values = content.payload.values()
        for role_name, _, participant in content.roles:
            values.setdefault(role_name, []).append(participant)
        borrowed = {field.property.iri: name for name, field in layout.borrowed.items()}
        for key, value in values.items():
            if column := self._members.get(borrowed.get(key, key)):
                row[column.name] = value
            else:
                row.setdefault(OTHER_VALUES, {})[key] = value
        if OTHER_VALUES in row:
            row[OTHER_VALUES] = text_of(row[OTHER_VALUES])
        return row

    def _content_of(self, element: BelievedElement) -> Content:
        """A version from before a rename or a change of datatype goes in the same columns."""
        content, catalog = as_write(element).content, self._catalog
        if element.schema_version == catalog.schema_version:
            return content
        written_under = self._ledger.catalog_version(element.schema_version)
        return converted(in_names_of(catalog, content, written_under), catalog)

    def _shortest_name(self, iri: str) -> str:
        return local_name(iri) if self._catalog.classes_named(local_name(iri)) == [iri] else iri


def text_of(cell: Any) -> str:
    """A cell as text. Several values, or a nested one, are written as JSON."""
    match cell:
        case None:
            return ""
        case str(text) | [str(text)]:
            return text
        case datetime():
            return instant_text(cell)
        case _:
            return orjson.dumps(cell).decode()


def _classes_of_rows(catalog: Catalog, class_iri: str | None) -> list[str]:
    """The classes that an instance may be pinned as. An Employee may also be a Student."""
    taxonomy = catalog.taxonomy
    classes = {concept.iri for concept in catalog.domain_concepts}
    if class_iri:
        below = taxonomy.entailing(class_iri)
        classes &= below | {
            other
            for iri in below
            for kind in taxonomy.kinds(taxonomy.ancestry(iri))
            if kind not in below
            for other in taxonomy.descent(kind)
            if taxonomy.could_be(taxonomy.ancestry(iri), other)
        }
    # A Category's properties are also those of its Kinds, which may say more about them.
    return sorted(iri for iri in classes if taxonomy.id_spaces(iri) or not taxonomy.children(iri))


def _fields_of(layout: Layout) -> Iterator[Field]:
    yield from (*layout.fields.values(), *layout.roles.values(), *layout.borrowed.values())
    for nature in _GUFO_COLUMNS.keys() & layout.ancestry:
        yield from (layout.by_iri[iri] for iri in _GUFO_COLUMNS[nature] if iri in layout.by_iri)


def _column_for(namesakes: Iterable[Field]) -> Column:
    """The column that holds the values of all these fields, which have one name."""
    first, *_ = fields = list(namesakes)
    datatype, *others = {
        XSD.string if field.advisory_datatype else _DATATYPES.get(field.datatype or "", XSD.string)
        for field in fields
    }
    return Column(
        f"properties.{first.name}" if first.name in _TAKEN_NAMES else first.name,
        XSD.string if others else datatype,
        is_list=any(field.max_count is None or field.max_count > 1 for field in fields),
    )

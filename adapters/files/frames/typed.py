"""A table of elements in Arrow and in Parquet, with the types that the model gives its columns."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, Any

from ....ontology.errors import InputError
from ....ontology.names import quoted, suggestion
from ....ontology.terms import Literal
from ....ontology.vocabulary import XSD
from ....pinning.ledger.batching import batches
from ....pinning.ledger.elements import BelievedElement
from ....pinning.ledger.payload import each
from ..records.extras import library
from .arrow import native
from .table import Column, Table, text_of

_ROWS_AT_ONCE = 10_000
_BYTES_AT_ONCE = 32 * 2**20


class TypedTable:
    """A value that its column's type cannot hold exactly is refused, and never rounded or left out.

    The columns in `as_text` hold the text of the CSV's cells, which fits any value.
    """

    def __init__(self, table: Table, as_text: Collection[str], needed_by: str) -> None:
        self._arrow = arrow = library("pyarrow", needed_by)
        self._table = table
        self._as_text = as_text
        names = [column.name for column in table.columns]
        if unknown := next((name for name in as_text if name not in names), None):
            problem = f"as_text: the table has no column {quoted(unknown)}."
            raise InputError(problem, hint=suggestion(unknown, names), code="missing-column")
        self._types = {
            XSD.string: arrow.string(),
            XSD.integer: arrow.int64(),
            XSD.decimal: arrow.decimal128(38, 18),  # DuckDB, polars and Spark stop at 38 digits.
            XSD.double: arrow.float64(),
            XSD.boolean: arrow.bool_(),
            XSD.date: arrow.date32(),
            XSD.dateTime: arrow.timestamp("us", "UTC"),
        }
        self._schema = arrow.schema([(c.name, self._type_of(c)) for c in table.columns])

    def to_arrow(self, elements: Iterable[BelievedElement]) -> Any:
        return self._arrow.Table.from_batches(self._batches(elements), self._schema)

    def write_parquet(self, elements: Iterable[BelievedElement], output: IO[bytes]) -> None:
        parquet = library("pyarrow.parquet", "Parquet")
        # The writer finishes its file even after an error, and that would pass for a whole table.
        with TemporaryFile() as file:
            with parquet.ParquetWriter(file, self._schema) as writer:
                for batch in self._batches(elements):
                    writer.write_batch(batch)
            file.seek(0)
            shutil.copyfileobj(file, output)

    def _type_of(self, column: Column) -> Any:
        if column.name in self._as_text:
            return self._arrow.string()
        item = self._types[column.datatype]
        return self._arrow.list_(item) if column.is_list else item

    def _batches(self, elements: Iterable[BelievedElement]) -> Iterator[Any]:
        for batch in batches(elements, _ROWS_AT_ONCE, _BYTES_AT_ONCE, _size_of):
            rows = list(map(self._table.row, batch))
            arrays = [self._array(column, rows) for column in self._table.columns]
            yield self._arrow.record_batch(arrays, schema=self._schema)

    def _array(self, column: Column, rows: Sequence[Mapping[str, Any]]) -> Any:
        cells, kind = [row.get(column.name) for row in rows], self._type_of(column)
        try:
            values = [None if cell is None else self._value(cell, column) for cell in cells]
            return self._arrow.array(values, kind)
        except (ValueError, ArithmeticError, KeyError, self._arrow.ArrowException) as error:
            if len(rows) > 1:
                for row in rows:  # This raises for the first row that is at fault.
                    self._array(column, [row])
            raise InputError(
                f"{rows[0]['ontology_iri']}: its {column.name}, {quoted(text_of(cells[0]))}, does "
                f"not fit a column of {kind}.",
                hint=f"Add --as-text {column.name}, which keeps every value as it is.",
                code="unfit-value",
            ) from error

    def _value(self, cell: Any, column: Column) -> object:
        if column.name in self._as_text:
            return text_of(cell)
        if isinstance(cell, datetime):
            return cell
        items = [native(Literal(_lexical(item), column.datatype)) for item in each(cell)]
        if column.is_list:
            return items
        (only,) = items
        return only


def _lexical(item: Any) -> str:
    match item:
        case {"@value": str(text)} | {"@id": str(text)}:
            return text
        case _:
            return text_of(item)


def _size_of(element: BelievedElement) -> int:
    return len(element.canonical_payload) + 100 * len(element.roles)

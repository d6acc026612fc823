"""The snapshot that `PinStore.snapshot` returns."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import orjson

from ....ontology.instants import instant_text
from ....ontology.terms import Literal
from ....pinning.ledger.elements import BelievedElement
from ....pinning.ledger.payload import decode, each
from ....pinning.read.ledger import Ledger
from .rows import TIME_COLUMNS, columns_of, row_of


class Snapshot(Iterator[BelievedElement]):
    """An iterator of elements. `to_arrow` reads the whole snapshot, and does not consume it."""

    def __init__(self, ledger: Ledger, read: Callable[[], Iterator[BelievedElement]]) -> None:
        self._ledger = ledger
        self._read = read
        self._elements = read()

    def __next__(self) -> BelievedElement:
        return next(self._elements)

    def close(self) -> None:
        """End the iteration, as `close` does on a generator."""
        self._elements = iter(())

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, with the columns of the CSV, and values as Arrow's own types."""
        from .arrow import table_of

        catalog = self._ledger.catalog
        rows = [row_of(element, self._terms(element), catalog) for element in self._read()]
        names = columns_of(name for row in rows for name in row)
        return table_of({name: [row.get(name) for row in rows] for name in names}, TIME_COLUMNS)

    def _repr_html_(self) -> str:
        from .notebook import ROWS_SHOWN, html_table

        elements = list(islice(self._read(), ROWS_SHOWN + 1))
        rows = [row_of(e, e.properties, self._ledger.catalog) for e in elements[:ROWS_SHOWN]]
        names = columns_of(name for row in rows for name in row)
        cells = [[", ".join(map(_text, each(row.get(name)))) for name in names] for row in rows]
        return html_table(names, cells, len(rows) if len(rows) == len(elements) else None)

    def _terms(self, element: BelievedElement) -> dict[str, list[object]]:
        """Each property's literals and IRIs. A nested value or a list stays as its JSON."""
        catalog = self._ledger.catalog_version(element.schema_version)
        terms: dict[str, list[object]] = {}
        for name, encoded in element.properties.items():
            (values,) = decode({name: encoded}, element.types, catalog).values.values()
            terms[name] = [
                value if isinstance(value, str | Literal) else _text(item)
                for value, item in zip(values, each(encoded), strict=True)
            ]
        return terms


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return instant_text(value)
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value).decode()

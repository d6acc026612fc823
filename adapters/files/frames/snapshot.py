"""The snapshot that `PinStore.snapshot` returns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from ....pinning.ledger.elements import BelievedElement
from ....pinning.read.ledger import Ledger
from ....pinning.read.states import class_named
from ...options.calls import checked, texts_in
from .table import Table, text_of


class Snapshot(Iterator[BelievedElement]):
    """An iterator of elements. `to_arrow` reads the whole snapshot, and does not consume it."""

    def __init__(
        self, ledger: Ledger, type_name: str | None, read: Callable[..., Iterator[BelievedElement]]
    ) -> None:
        """The catalog of `ledger` is the model of the read, and gives a table its columns."""
        self._ledger = ledger
        self._type_name = type_name
        self._read = read
        self._elements = read()

    def __next__(self) -> BelievedElement:
        return next(self._elements)

    def close(self) -> None:
        """End the iteration, as `close` does on a generator."""
        self._elements = iter(())

    @checked
    def to_arrow(self, *, as_text: str | Sequence[str] = ()) -> Any:
        """A `pyarrow.Table`, with the columns and types that the model gives.

        Args:
            as_text: Columns to give as text, whatever their type.

        Raises:
            InputError: A value does not fit its column's type, as with a very long decimal.
        """
        from .typed import TypedTable

        typed = TypedTable(table_of(self), texts_in(as_text, "as_text"), "to_arrow")
        return typed.to_arrow(rows_of(self))

    def _repr_html_(self) -> str:
        from .notebook import ROWS_SHOWN, html_table

        table = table_of(self)
        rows = list(map(table.row, islice(rows_of(self), ROWS_SHOWN + 1)))
        names = [c.name for c in table.columns if any(row.get(c.name) is not None for row in rows)]
        cells = [[text_of(row.get(name)) for name in names] for row in rows[:ROWS_SHOWN]]
        return html_table(names, cells, len(rows) if len(rows) == len(cells) else None)


def ledger_of(snapshot: Snapshot) -> Ledger:
    return snapshot._ledger  # pyright: ignore[reportPrivateUsage]


def rows_of(snapshot: Snapshot) -> Iterator[BelievedElement]:
    """The elements from the start, each with the interval over which its row holds."""
    return snapshot._read(as_rows=True)  # pyright: ignore[reportPrivateUsage]


def table_of(snapshot: Snapshot) -> Table:
    ledger, name = ledger_of(snapshot), snapshot._type_name  # pyright: ignore[reportPrivateUsage]
    return Table(ledger, class_named(ledger.catalog, name) if name else None)

"""Reading rows that may be heavy, in replies of bounded size.

A query returns light rows whole. For a heavy row it returns a stub that says how heavy, and those
are fetched afterwards, a few at a time. So ordinary data costs no second request.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from ...codegen.schema import COMMIT_PROPERTIES, MARK_PROPERTIES
from ...pinning.ledger.batching import batches
from .client import Client, Row
from .refusals import MissingError
from .rows import ENTRY_COLUMNS

Cells: TypeAlias = list[Any]
"""A row's values, in the order of its table's columns. Lists travel lighter than maps."""

REPLY_BYTES = 8 * 2**20

_LIGHT_BYTES = 4_096


class Table:
    def __init__(self, name: str, columns: Sequence[str], size: str) -> None:
        """`size` is SQL for roughly a row's bytes. The first column is the table's key."""
        self.name = name
        self.columns = columns
        self.size = size
        self._cells = f"[{', '.join(columns)}]"
        stub = f'{{"rid": @rid, "key": {columns[0]}, "bytes": {size}}}'
        self.select = (
            f"SELECT CASE WHEN {size} > {_LIGHT_BYTES} THEN {stub} ELSE {self._cells} END AS r"
        )
        """Put FROM after it, and give the rows to `whole`."""

    def where(self, condition: str) -> str:
        return f"{self.select} FROM {self.name} WHERE {condition}"

    def whole(self, client: Client, rows: Sequence[Row]) -> Iterator[Cells]:
        """In their order. Heavy rows are fetched only as the caller comes to them."""
        light = [row["r"] for row in rows]
        return self._with_heavy(client, rows) if dict in map(type, light) else iter(light)

    def _with_heavy(self, client: Client, rows: Sequence[Row]) -> Iterator[Cells]:
        for batch in batches(rows, None, REPLY_BYTES, _bytes_to_fetch):
            fetched = self._fetch(client, [row["r"]["rid"] for row in batch if _is_stub(row)])
            for row in batch:
                cells = fetched.get(row["r"]["rid"]) if _is_stub(row) else row["r"]
                if cells is None or cells[0] != key_of(row):
                    raise MissingError(f"a {self.name} was deleted while it was being read.")
                yield cells

    def _fetch(self, client: Client, rids: list[str]) -> dict[str, Cells]:
        sql = f"SELECT @rid, {self._cells} AS r FROM {self.name} WHERE @rid IN :keys"
        return {row["@rid"]: row["r"] for row in client.query_keys(sql, rids)}


def key_of(row: Row) -> Any:
    return row["r"].get("key") if _is_stub(row) else row["r"][0]


def _is_stub(row: Row) -> bool:
    return type(row["r"]) is dict


def _bytes_to_fetch(row: Row) -> int:
    return row["r"]["bytes"] if _is_stub(row) else 0


_ENTRY_SIZE = (
    "canonical_payload.length() + roles.length() + origin.length() + 100 * derived_from.size()"
)

ENTRIES = Table("PinLedgerEntry", ENTRY_COLUMNS, _ENTRY_SIZE)
ENTRIES_WITH_MENTIONS = Table("PinLedgerEntry", [*ENTRY_COLUMNS, "mentions"], _ENTRY_SIZE)
COMMITS = Table("ProvenanceVertex", list(COMMIT_PROPERTIES), "sources.length()")
MARKS = Table("PinLedgerMark", list(MARK_PROPERTIES), "mark_value.length() + mark_text.length()")

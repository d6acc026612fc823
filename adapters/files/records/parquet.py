"""A Parquet file's rows, a batch at a time."""

import struct
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import IO, Any, cast

from .arrow_cells import ROWS_AT_ONCE, ArrowCells, ArrowErrors, ArrowTable
from .extras import library
from .inputs import Input
from .typed_cells import NANOS, NANOS_IN_DAY, duration_text

_YEARS_THAT_NANOSECONDS_REACH = range(1678, 2262)


@contextmanager
def parquet_table(file: Input, is_wanted: Callable[[str], bool]) -> Generator[ArrowTable]:
    arrow = library("pyarrow", f"{file.name}: Parquet")
    errors = ArrowErrors(
        arrow,
        f"{file.name}: this cannot be read as Parquet",
        "Check that the file is whole, or name its format with --format.",
        "bad-parquet",
    )
    with file.seekable() as stream:
        with errors.explained():
            parquet = _Parquet(arrow, stream)
            rows = errors.explained_in(parquet.rows())
        yield parquet.cells.with_index(rows, parquet.row_count, is_wanted)


class _Parquet:
    """Mends the two old types that pyarrow does not read in full: INT96 and INTERVAL."""

    def __init__(self, arrow: Any, stream: IO[bytes]) -> None:
        self._arrow = arrow
        self._stream = stream
        self._file = self._open(int96_unit="us")
        self.row_count: int = self._file.metadata.num_rows
        self.cells = self._cells_of(self._file)

    def rows(self) -> Iterator[Sequence[Any]]:
        rows = self._rows_of(self._file)
        columns = list(self._file.schema)
        if any(column.physical_type == "INT96" for column in columns):
            # Microseconds reach every year, and nanoseconds have every digit.
            finer = self._rows_of(self._open(int96_unit="ns"))
            rows = (_exact(list(a), list(b)) for a, b in zip(rows, finer, strict=True))
            if any(key.startswith(b"org.apache.spark.") for key in self._metadata):
                rows = self._mended(rows, _in_utc, lambda c: c.physical_type == "INT96")
        return self._mended(rows, _interval, lambda c: c.converted_type == "INTERVAL")

    @property
    def _metadata(self) -> dict[bytes, bytes]:
        return self._file.metadata.metadata or {}

    def _open(self, int96_unit: str) -> Any:
        return library("pyarrow.parquet", "Parquet").ParquetFile(
            self._stream,
            buffer_size=2**20,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
        )

    def _cells_of(self, file: Any) -> ArrowCells:
        return ArrowCells(self._arrow, file.schema_arrow, keeps_nan=True)

    def _rows_of(self, file: Any) -> Iterator[Sequence[Any]]:
        return self._cells_of(file).rows(file.iter_batches(ROWS_AT_ONCE, use_threads=False))

    def _mended(
        self,
        rows: Iterator[Sequence[Any]],
        mend: Callable[[Any], Any],
        needs_it: Callable[[Any], bool],
    ) -> Iterator[Sequence[Any]]:
        paths = {column.path for column in self._file.schema if needs_it(column)}
        places = {
            at
            for at, name in enumerate(self.cells.header)
            if not paths.isdisjoint([name, f"{name}.list.element", f"properties.{name}"])
        }
        if not places:
            return rows
        return ([mend(c) if at in places else c for at, c in enumerate(row)] for row in rows)


def _exact(coarse: Any, fine: Any) -> Any:
    if isinstance(coarse, list):
        return list(map(_exact, cast("list[Any]", coarse), fine))
    if isinstance(coarse, dict):
        members = cast("dict[str, Any]", coarse)
        return dict(zip(members, map(_exact, members.values(), fine.values()), strict=False))
    is_in_reach = isinstance(coarse, datetime) and coarse.year in _YEARS_THAT_NANOSECONDS_REACH
    return fine if is_in_reach else coarse


def _in_utc(cell: Any) -> Any:
    """Spark's INT96 is an instant in UTC, whereas other writers' is a local time."""
    if isinstance(cell, list):
        return list(map(_in_utc, cast("list[Any]", cell)))
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=UTC)
    return f"{cell.removesuffix('Z')}Z" if isinstance(cell, str) else cell


def _interval(cell: Any) -> Any:
    if isinstance(cell, list):
        return list(map(_interval, cast("list[Any]", cell)))
    if not isinstance(cell, bytes):
        return cell
    months, days, millis = struct.unpack("<III", cell)
    return duration_text(months, days * NANOS_IN_DAY + millis * NANOS["ms"])

"""Arrow's columns as cells of plain Python values, for Parquet and data frames alike."""

import math
import struct
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice
from typing import Any, NamedTuple, cast
from uuid import UUID

from ....ontology.errors import BadValueError, InputError
from ...options.values import time_zone
from .typed_cells import (
    NANOS,
    NANOS_IN_DAY,
    BadCell,
    clock_text,
    day_text,
    duration_text,
    is_nan,
    moment_text,
)

ROWS_AT_ONCE = 1_000

_EXTENSION_KEY = b"ARROW:extension:name"
_PLAIN_EXTENSIONS = ("arrow.json", "arrow.bool8")
_UUID = "arrow.uuid"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# DuckDB and PostgreSQL's drivers write infinity as the largest number of the type.
_INFINITE_DAYS = 2**31 - 1
_INFINITE_TICKS = 2**63 - 1


class ArrowTable(NamedTuple):
    header: list[str]
    rows: Iterator[Sequence[Any]]


class ArrowErrors:
    """Turns what pyarrow raises, on opening a source or on any later row, into one `InputError`."""

    def __init__(self, arrow: Any, problem: str, hint: str, code: str) -> None:
        self._kinds = arrow.ArrowException, OSError, ValueError, OverflowError
        self._problem = problem
        self._hint = hint
        self._code = code

    @contextmanager
    def explained(self) -> Generator[None]:
        try:
            yield
        except self._kinds as error:
            cause = "; ".join(map(str, error.args)).strip().removesuffix(".")
            problem = f"{self._problem}: {cause}."
            raise InputError(problem, hint=self._hint, code=self._code) from error

    def explained_in(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        with self.explained():
            yield from rows


class ArrowCells:
    def __init__(self, arrow: Any, schema: Any, *, keeps_nan: bool) -> None:
        self._arrow = arrow
        self._types = arrow.types
        self._schema = schema
        self._keeps_nan = keeps_nan
        self.header: list[str] = [
            member.name
            for field in schema
            for member in (field.type if self._spreads_into_columns(field) else [field])
        ]

    def rows(self, batches: Iterable[Any]) -> Iterator[Sequence[Any]]:
        for batch in batches:
            for start in range(0, batch.num_rows, ROWS_AT_ONCE):
                yield from zip(*self._columns(batch.slice(start, ROWS_AT_ONCE)), strict=True)

    def with_index(
        self, rows: Iterator[Sequence[Any]], count: int | None, is_wanted: Callable[[str], bool]
    ) -> ArrowTable:
        """Add a pandas RangeIndex as a column, since pandas saves one only as metadata."""
        with suppress(ValueError, TypeError, KeyError):
            (index,) = self._schema.pandas_metadata["index_columns"]
            name, numbers = index["name"], range(index["start"], index["stop"], index["step"])
            is_missing = isinstance(name, str) and name not in self.header
            if is_missing and len(numbers) == count and is_wanted(name):
                indexed = ((*row, number) for row, number in zip(rows, numbers, strict=True))
                return ArrowTable([*self.header, name], indexed)
        return ArrowTable(self.header, rows)

    def _spreads_into_columns(self, field: Any) -> bool:
        """A struct named "properties" or "roles" gives one column for each of its members."""
        return field.name in ("properties", "roles") and self._types.is_struct(field.type)

    def _columns(self, batch: Any) -> Iterator[list[Any]]:
        for field, array in zip(self._schema, batch.columns, strict=True):
            if self._spreads_into_columns(field):
                yield from map(self._cells, field.type, array.flatten())
            else:
                yield self._cells(field, array)

    def _cells(self, field: Any, array: Any) -> list[Any]:
        try:
            return self._values(field, array)
        except (self._arrow.ArrowException, ValueError, OverflowError) as error:
            if len(array) > 1:
                return [self._cells(field, array.slice(at, 1))[0] for at in range(len(array))]
            return [None if array.null_count else _bad_cell(field, error)]

    def _values(self, field: Any, array: Any) -> list[Any]:
        kind, types = array.type, self._types
        if extension := _extension_name(field):
            return self._extension(extension, getattr(array, "storage", array))
        if types.is_dictionary(kind) and not types.is_string_view(kind.value_type):
            return self._values(field.with_type(kind.value_type), array.dictionary_decode())
        if types.is_map(kind):
            return self._maps(array)
        if types.is_struct(kind):
            members = zip(*map(self._values, kind, array.flatten()), strict=True)
            return [
                dict(zip(kind.names, values, strict=True)) if is_valid else None
                for values, is_valid in zip(members, array.is_valid().to_pylist(), strict=True)
            ]
        if hasattr(kind, "value_field"):
            items = iter(self._values(kind.value_field, array.flatten()))
            return [list(islice(items, size or 0)) for size in array.value_lengths().to_pylist()]
        if types.is_floating(kind):
            numbers = self._floats(array)
            return numbers if self._keeps_nan else [None if is_nan(n) else n for n in numbers]
        return self._times(array) if types.is_temporal(kind) else array.to_pylist()

    def _extension(self, name: str, storage: Any) -> list[Any]:
        if name == _UUID:
            return _each(lambda value: str(UUID(bytes=value)), storage.to_pylist())
        if name in _PLAIN_EXTENSIONS:
            return storage.to_pylist()
        # The storage type would mislead: a pandas period is a count of months, or of days.
        raise ValueError(f"its type, {name}, has no counterpart in a model")

    def _maps(self, array: Any) -> list[Any]:
        arrow, kind = self._arrow, array.type
        pairs = arrow.list_(arrow.struct([kind.key_field, kind.item_field]))
        maps: list[Any] = []
        for entries in self._values(arrow.field("", pairs), array.cast(pairs)):
            members = {str(e[kind.key_field.name]): e[kind.item_field.name] for e in entries}
            if len(members) < len(entries):
                raise ValueError("its map has one key twice")
            maps.append(members or None)
        return maps

    def _floats(self, array: Any) -> list[Any]:
        """Read a narrow float by its shortest text, or 0.1 would become 0.10000000149011612."""
        if self._types.is_float16(array.type):
            return _each(_half_float, array.view("uint16").to_pylist())
        if self._types.is_float32(array.type):
            return array.cast("string").cast("double").to_pylist()
        return array.to_pylist()

    def _times(self, array: Any) -> list[Any]:
        kind, types = array.type, self._types
        if types.is_interval(kind):
            return _each(
                lambda v: duration_text(v.months, v.days * NANOS_IN_DAY + v.nanoseconds),
                array.to_pylist(),
            )
        ticks = array.view(f"int{kind.bit_width}").to_pylist()
        if types.is_date32(kind):
            return _each(_day, ticks)
        if types.is_date64(kind):
            return _each(lambda millis: _day(millis * NANOS["ms"] // NANOS_IN_DAY), ticks)
        unit = NANOS[kind.unit]
        if types.is_duration(kind):
            return _each(lambda count: duration_text(0, count * unit), ticks)
        if types.is_time(kind):
            return _each(lambda count: clock_text(count * unit), ticks)
        zone = _zone(kind.tz)
        return _each(lambda count: _moment(count, unit, zone), ticks)


def _each(convert: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _extension_name(field: Any) -> str | None:
    """If an extension type's library is not loaded, only the field's metadata names the type."""
    noted = cast("dict[bytes, bytes]", field.metadata or {}).get(_EXTENSION_KEY)
    return noted.decode() if noted else getattr(field.type, "extension_name", None)


def _bad_cell(field: Any, error: Exception) -> BadCell:
    if not isinstance(error, BadValueError):
        cause = "its text is not UTF-8" if isinstance(error, UnicodeError) else error
        error = BadValueError(
            f"this cell cannot be read: {cause}.",
            hint=f'Convert the column where it is made, or drop it with --map "{field.name}=".',
            code="bad-cell",
        )
    return BadCell("#VALUE!", error)


def _half_float(bits: int) -> float:
    packed = struct.pack("<H", bits)
    (number,) = struct.unpack("<e", packed)
    if not math.isfinite(number) or number.is_integer():
        return number
    shorter = (float(f"{number:.{digits}g}") for digits in range(1, 6))
    return next(each for each in shorter if struct.pack("<e", each) == packed)


def _infinity(sign: int) -> str:
    return "infinity" if sign > 0 else "-infinity"


def _day(days: int) -> date | str:
    """A day that Python's `date` cannot hold is given as text, as in a CSV."""
    if abs(days) >= _INFINITE_DAYS:
        return _infinity(days)
    with suppress(OverflowError):
        return _EPOCH.date() + timedelta(days)
    return day_text(days)


def _zone(name: str | None) -> tzinfo | None:
    with suppress(InputError):
        return time_zone(name or None)
    return UTC


def _moment(ticks: int, unit: int, zone: tzinfo | None) -> datetime | str:
    if abs(ticks) >= _INFINITE_TICKS:
        return _infinity(ticks)
    micros, finer = divmod(ticks * unit, NANOS["us"])
    with suppress(OverflowError):
        if not finer:
            return _in_zone(_EPOCH + timedelta(microseconds=micros), zone)
    return moment_text(ticks * unit) + ("Z" if zone else "")


def _in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """Keep a moment in UTC, unless it is midnight in the column's zone and so may be a date."""
    if zone is None:
        return moment.replace(tzinfo=None)
    local = moment.astimezone(zone)
    return local if local.time() == time() else moment

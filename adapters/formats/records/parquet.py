"""Parquet's rows as plain Python values, a batch at a time."""

import importlib
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import Any

from ....ontology.errors import InputError
from .inputs import Input

_ROWS_AT_ONCE = 1_000


@contextmanager
def parquet_rows(file: Input) -> Generator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The header and the rows."""
    try:
        arrow: Any = importlib.import_module("pyarrow")
        parquet: Any = importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise InputError(
            f"{file.name}: Parquet needs pyarrow.",
            hint="Install ontopin with its extra, ontopin[parquet].",
        ) from error

    @contextmanager
    def explained() -> Generator[None]:
        try:
            yield
        except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{file.name}: this cannot be read as Parquet: {error}") from error

    def rows() -> Iterator[Sequence[Any]]:
        with explained():
            for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                columns = _columns(arrow, batch)
                yield from zip(*(_values(arrow, array) for _, array in columns), strict=True)

    # Parquet is read from its end. A copy allows that for a pipe, and is just what was hashed.
    with file.binary() as stream, TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        with explained():
            table = parquet.ParquetFile(copy, buffer_size=2**20, pre_buffer=False)
            no_rows = arrow.RecordBatch.from_pylist([], table.schema_arrow)
            header = [name for name, _ in _columns(arrow, no_rows)]
        yield header, rows()


def _columns(arrow: Any, batch: Any) -> Iterator[tuple[str, Any]]:
    """Without a data frame's index. Records that were saved as they are get spread out."""
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        if name in ("properties", "roles") and arrow.types.is_struct(array.type):
            yield from zip(array.type.names, array.flatten(), strict=True)
        elif not name.startswith("__index_level_"):
            yield name, array


def _values(arrow: Any, array: Any) -> list[Any]:
    kind, types = array.type, arrow.types
    if types.is_dictionary(kind):
        return _values(arrow, array.dictionary_decode())
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        items = iter(_values(arrow, array.flatten()))
        return [list(islice(items, length or 0)) for length in array.value_lengths().to_pylist()]
    if types.is_struct(kind):
        members = zip(*(_values(arrow, member) for member in array.flatten()), strict=True)
        return [
            dict(zip(kind.names, values, strict=True)) if is_valid else None
            for values, is_valid in zip(members, array.is_valid().to_pylist(), strict=True)
        ]
    if types.is_float32(kind):
        # Widened, 0.1 would become 0.10000000149011612. Its shortest text is what was meant.
        return array.cast("string").cast("double").to_pylist()
    if types.is_timestamp(kind):
        return _instants(arrow, array)
    if types.is_time(kind):
        return [t and _without_idle_zeros(t) for t in array.cast("string").to_pylist()]
    if str(kind) == "extension<arrow.uuid>":
        return [value and str(value) for value in array.to_pylist()]
    return array.to_pylist()


def _instants(arrow: Any, array: Any) -> list[Any]:
    """Python's datetime stops at the microsecond, so one that is finer is given as text."""
    zone = array.type.tz and "UTC"
    moments = array.cast(arrow.timestamp("us", zone), safe=array.type.unit != "ns").to_pylist()
    if array.type.unit != "ns":
        return moments
    texts = array.cast(arrow.timestamp("ns")).cast("string").to_pylist()
    return [
        moment if text is None or text.endswith("000") else text + "Z" * bool(zone)
        for moment, text in zip(moments, texts, strict=True)
    ]


def _without_idle_zeros(time: str) -> str:
    return time.rstrip("0").rstrip(".") if "." in time else time

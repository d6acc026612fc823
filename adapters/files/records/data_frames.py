"""The rows of whatever has Arrow's stream interface: pandas, polars, DuckDB, pyarrow."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

from ...options.values import DataFrame
from .arrow_cells import ArrowCells, ArrowErrors, ArrowTable
from .extras import library


@contextmanager
def frame_table(
    frame: DataFrame, name: str, is_wanted: Callable[[str], bool]
) -> Generator[ArrowTable]:
    arrow, errors = arrow_for(name)
    with errors.explained():
        batches = arrow.RecordBatchReader.from_stream(frame)
    with batches:
        cells = ArrowCells(arrow, batches.schema, keeps_nan=False)
        rows = errors.explained_in(cells.rows(batches))
        yield cells.with_index(rows, indexed_row_count(frame, batches.schema), is_wanted)


def arrow_for(name: str) -> tuple[Any, ArrowErrors]:
    """pyarrow, and the wording of what it raises about the frame of this name."""
    arrow = library("pyarrow", "a data frame")
    return arrow, ArrowErrors(
        arrow,
        f"{name}: this does not give a table",
        "Give a data frame whose columns each have one name and one type.",
        "bad-frame",
    )


def indexed_row_count(frame: DataFrame, schema: Any) -> int | None:
    """Only what came from pandas has an index. To count a DuckDB relation would run it."""
    is_from_pandas = b"pandas" in (schema.metadata or ())
    return getattr(frame, "shape", [None])[0] if is_from_pandas else None

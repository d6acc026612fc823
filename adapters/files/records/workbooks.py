"""One sheet of an Excel workbook, a row at a time."""

import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

from ....ontology.errors import InputError
from ....ontology.names import folded, quoted, suggestion
from .columns import Columns
from .extras import as_input_error
from .inputs import Input
from .rows import (
    LINES_TO_FIND_HEADER_IN,
    Dialect,
    Line,
    Rows,
    TableForm,
    no_header_at,
    under_given_header,
    under_own_header,
)
from .sheets import Workbook
from .typed_cells import is_empty

_BROKEN = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError)


class _MergedCell(NamedTuple):
    column: int
    last_row: int


@contextmanager
def workbook_rows(file: Input, columns: Columns, dialect: Dialect) -> Generator[Rows]:
    header = dialect.header
    with file.seekable() as stream, ExitStack() as stack:
        with _explained(file.name):
            book = Workbook(stream, file.name, stack)
            sheet = _chosen_sheet(book, dialect.sheet, file.name)
        lines = _lines(book, sheet, len(header or ()), file.name)
        if header:
            yield Rows(
                TableForm(header), None, under_given_header(header, lines, columns, file.name)
            )
        else:
            yield _with_header_found(lines, columns, dialect.header_line, file.name)


def _with_header_found(
    lines: Iterator[Line], columns: Columns, header_line: int | None, file: str
) -> Rows:
    def likeness(line: Line) -> tuple[int, int]:
        texts = [cell for cell in line.cells if isinstance(cell, str)]
        return columns.count_recognised(texts), len(texts)

    if header_line:
        lines = (line for line in lines if line.number >= header_line)
    top = [*islice(lines, 1 if header_line else LINES_TO_FIND_HEADER_IN)]
    first = max(top, key=likeness, default=Line(0, []))
    if header_line and first.number != header_line:
        raise no_header_at(file, header_line)
    above = [line for line in top if line.number < first.number]
    header = ["" if cell is None else str(cell) for cell in first.cells]
    below = under_own_header(above, first, chain(top[len(above) + 1 :], lines), columns, file)
    body = (line for line in below if line.cells != first.cells or len(header) == 1)
    return Rows(TableForm(header), first.number, body)


def _lines(book: Workbook, sheet: Any, least_width: int, file: str) -> Iterator[Line]:
    """A merged cell gives its value to each of its rows."""
    with _explained(file):
        merges: dict[int, set[_MergedCell]] = {}
        for column, first_row, last_row in book.merged_cells(sheet):
            merges.setdefault(first_row, set()).add(_MergedCell(column, last_row))
        carried: dict[_MergedCell, Any] = {}
        for number, found in book.rows(sheet):
            filled = {at: value for at, value in found.items() if not is_empty(value)}
            carried = {m: value for m, value in carried.items() if m.last_row >= number}
            above = {merge.column: value for merge, value in carried.items()}
            carried |= {m: filled.get(m.column) for m in merges.get(number, ())}
            if filled:
                found |= above
                width = max(max(filled | above) + 1, least_width)
                yield Line(number, [found.get(at) for at in range(width)])


def _chosen_sheet(book: Workbook, name: str | None, file: str) -> Any:
    sheets = book.sheets
    if name is None:
        found = [s for s in sheets if s.sheet_state == "visible" and _has_values(book, s)]
        if len(found) > 1:
            raise InputError(
                f"{file}: this workbook has {len(found)} sheets.",
                hint=f"Name one with --sheet: {', '.join(quoted(s.title) for s in found)}.",
                code="which-sheet",
            )
        return (found or sheets)[0]
    found = [s for s in sheets if s.title == name] or [
        s for s in sheets if folded(s.title) == folded(name)
    ]
    if len(found) != 1:
        raise InputError(
            f"{file}: there is no sheet {quoted(name)}.",
            hint=suggestion(name, [sheet.title for sheet in sheets]),
            code="which-sheet",
        )
    return found[0]


def _has_values(book: Workbook, sheet: Any) -> bool:
    return any(cell is not None for _, cells in book.rows(sheet) for cell in cells.values())


def _explained(file: str) -> AbstractContextManager[None]:
    problem = f"{file}: this cannot be read as a workbook"
    return as_input_error(_BROKEN, problem, "Save it as .xlsx, without a password.", "bad-workbook")

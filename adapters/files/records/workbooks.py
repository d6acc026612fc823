"""One sheet of an Excel workbook, a row at a time."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from ....ontology.errors import BadValueError, InputError
from ....ontology.names import folded, quoted, suggestion
from .columns import Columns
from .compression import check_expansion
from .extras import as_input_error, library
from .inputs import Input
from .rows import LINES_TO_FIND_HEADER_IN, TITLE, Line, Rows, TableForm, under_given_header
from .typed_cells import NANOS, BadCell, duration_text, is_empty

MAX_ROWS = 2**20
"""Excel's own limit."""

_BROKEN = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError)
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_PADDED_WITH_ZEROS = re.compile("00+")
_NOT_CALCULATED = BadValueError(
    "this cell has a formula, but the workbook does not hold its result.",
    hint="Open the workbook in a spreadsheet and save it.",
    code="bad-cell",
)


class _MergedCell(NamedTuple):
    column: int
    last_row: int


@contextmanager
def workbook_rows(
    file: Input, sheet_name: str | None, columns: Columns, given_header: Sequence[str] | None
) -> Generator[Rows]:
    with file.seekable() as stream, ExitStack() as stack:
        with _explained(file.name):
            sheet = _Sheet(stream, file.name, sheet_name, stack)
        lines = sheet.lines(len(given_header or ()))
        if given_header:
            body = under_given_header(given_header, lines, columns, file.name)
            yield Rows(TableForm(given_header), None, body)
        else:
            yield _under_own_header(lines, columns, file.name)


def _under_own_header(lines: Iterator[Line], columns: Columns, file: str) -> Rows:
    def likeness(line: Line) -> tuple[int, int]:
        texts = [cell for cell in line.cells if isinstance(cell, str)]
        return columns.count_recognised(texts), len(texts)

    top = [*islice(lines, LINES_TO_FIND_HEADER_IN)]
    first = max(top, key=likeness, default=Line(1, []))
    if top and first is not top[0]:
        columns.doubts.of_row(file, first.number, TITLE)
    header = ["" if cell is None else str(cell) for cell in first.cells]
    below = (line for line in chain(top, lines) if line.number > first.number)
    body = (line for line in below if line.cells != first.cells or len(header) == 1)
    return Rows(TableForm(header), first.number, body)


class _Sheet:
    def __init__(self, stream: IO[bytes], file: str, name: str | None, stack: ExitStack) -> None:
        self._excel = library("openpyxl", f"{file}: a workbook")
        self._utils = library("openpyxl.utils", "")
        self._unescape = library("openpyxl.utils.escape", "").unescape
        self._kind_of_time = library("openpyxl.styles.numbers", "").is_datetime
        self._stream = stream
        self._file = file
        self._stack = stack
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
        unpacked = sum(member.file_size for member in members)
        check_expansion(file, stream.seek(0, 2), unpacked)
        self._sheet = self._choose(self._sheets(has_results=True), name)
        self._merges = self._merges_by_first_row()
        self._formulas: Iterator[tuple[int, Sequence[Any]]] | None = None
        self._formula_row: tuple[int, Sequence[Any]] = 0, ()

    def lines(self, least_width: int) -> Iterator[Line]:
        """A merged cell gives its value to each of its rows."""
        carried: dict[_MergedCell, Any] = {}
        with _explained(self._file):
            for number, row in enumerate(self._sheet.iter_rows(), 1):
                if number > MAX_ROWS:
                    raise ValueError(f"a sheet has at most {MAX_ROWS:,} rows")
                found = {cell.column - 1: self._value(cell) for cell in row if _is_written(cell)}
                filled = {at: value for at, value in found.items() if not is_empty(value)}
                carried = {m: value for m, value in carried.items() if m.last_row >= number}
                above = {merge.column: value for merge, value in carried.items()}
                carried |= {m: filled.get(m.column) for m in self._merges.get(number, ())}
                if filled:
                    found |= above
                    width = max(max(filled | above) + 1, least_width)
                    yield Line(number, [found.get(at) for at in range(width)])

    def _sheets(self, has_results: bool) -> list[Any]:
        with warnings.catch_warnings(action="ignore"):  # These are about styles and extensions.
            book = self._excel.load_workbook(
                self._stream, read_only=True, data_only=has_results, keep_links=False
            )
        self._stack.enter_context(closing(book))
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
        return book.worksheets

    def _choose(self, sheets: list[Any], name: str | None) -> Any:
        titles = [sheet.title for sheet in sheets]
        if name is None:
            found = [s for s in sheets if s.sheet_state == "visible" and _has_values(s)]
            if len(found) > 1:
                raise InputError(
                    f"{self._file}: this workbook has {len(found)} sheets.",
                    hint=f"Name one with --sheet: {', '.join(quoted(s.title) for s in found)}.",
                    code="which-sheet",
                )
            return (found or sheets)[0]
        found = [s for s in sheets if s.title == name] or [
            s for s in sheets if folded(s.title) == folded(name)
        ]
        if len(found) != 1:
            raise InputError(
                f"{self._file}: there is no sheet {quoted(name)}.",
                hint=suggestion(name, titles),
                code="which-sheet",
            )
        return found[0]

    def _merges_by_first_row(self) -> dict[int, set[_MergedCell]]:
        """The XML lists merged cells after the rows, where openpyxl's streaming misses them."""
        merges: dict[int, set[_MergedCell]] = {}
        with self._sheet._get_source() as source:
            overlap = b""
            while chunk := source.read(2**20):
                for cells in _MERGED.findall(overlap + chunk):
                    column, first, _, last = self._utils.range_boundaries(cells.decode())
                    merges.setdefault(first, set()).add(_MergedCell(column - 1, last))
                overlap = chunk[-100:]
        return merges

    def _value(self, cell: Any) -> Any:
        value = cell.value
        if cell.data_type == "e":
            problem = f"this cell holds the error {value}."
            hint = f"Mend it or, if it stands for no value, add --null '{value}'."
            return BadCell(str(value), BadValueError(problem, hint=hint, code="bad-cell"))
        if value is None:
            is_missing = cell.data_type == "n" and self._has_formula(cell)
            return BadCell("#VALUE!", _NOT_CALCULATED) if is_missing else None
        if isinstance(value, str):
            return self._unescape(value)
        if isinstance(value, datetime):
            shows_date = self._kind_of_time(cell.number_format.lower()) == "date"
            return value.date() if shows_date and value.time() == time() else value
        if isinstance(value, time):
            return value.isoformat()
        if isinstance(value, timedelta):
            return duration_text(0, value // timedelta(microseconds=1) * NANOS["us"])
        if type(value) is int and value >= 0 and _PADDED_WITH_ZEROS.fullmatch(cell.number_format):
            return str(value).zfill(len(cell.number_format))  # 7 is shown, and meant, as 007.
        if type(value) is int and abs(value) >= 2**53:
            return float(value)  # A spreadsheet keeps such a number only as a float.
        return value

    def _has_formula(self, cell: Any) -> bool:
        """openpyxl gives results or formulas, so the sheet is read a second time, if need be."""
        if self._formulas is None:
            sheets = self._sheets(has_results=False)
            (sheet,) = (each for each in sheets if each.title == self._sheet.title)
            self._formulas = enumerate(sheet.iter_rows(), 1)
        while self._formula_row[0] < cell.row:
            self._formula_row = next(self._formulas)
        _, cells = self._formula_row
        return cells[cell.column - 1].data_type == "f"


def _is_written(cell: Any) -> bool:
    """openpyxl fills the gaps in a row with placeholder cells, which have no column."""
    return hasattr(cell, "column")


def _has_values(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS)
    return any(cell is not None for row in rows for cell in row)


def _explained(file: str) -> AbstractContextManager[None]:
    problem = f"{file}: this cannot be read as a workbook"
    return as_input_error(_BROKEN, problem, "Save it as .xlsx, without a password.", "bad-workbook")

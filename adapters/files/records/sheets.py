"""The cells of a workbook's sheets, through openpyxl.

Its own rows hide three things that matter here: whether a result belongs to a formula, which
underscores were escaped, and all of a workbook in Strict Open XML. So its parser is used directly.
"""

import re
import shutil
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from tempfile import TemporaryFile
from typing import IO, Any
from xml.etree.ElementTree import Element

from ....ontology.errors import BadValueError
from .compression import check_expansion
from .extras import library
from .number_formats import Formatted
from .typed_cells import NOT_CALCULATED, BadCell

MAX_ROWS = 2**20
"""Excel's own limit."""

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRICT_NAME = re.compile(rb"""(?<==["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_TRANSITIONAL_NAME = rb"http://schemas.openxmlformats.org/\1/2006/"
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_NEVER_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false)""")
# Writers escape only the underscore and what XML cannot hold, and some escape nothing at all.
# So the "_x1080_" in a file's name is text.
_ESCAPE = re.compile(r"_x((?i:00[01][0-9a-f]|005f|d[89a-f][0-9a-f]{2}|fff[ef]))_")
_CHUNK = 2**20


class Workbook:
    def __init__(self, stream: IO[bytes], file: str, stack: ExitStack) -> None:
        self._excel = library("openpyxl", f"{file}: a workbook")
        self._parser = library("openpyxl.worksheet._reader", "").WorkSheetParser
        with zipfile.ZipFile(stream) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_expansion(file, stream.seek(0, 2), unpacked)
            if _is_strict(archive):
                stream = stack.enter_context(_as_transitional(archive))
        reader = self._excel.reader.excel.ExcelReader(stream, read_only=True, keep_links=False)
        stack.enter_context(closing(reader.archive))
        self._texts: list[str] = []
        reader.read_strings = lambda: self._texts.extend(self._shared_texts(reader))
        with warnings.catch_warnings(action="ignore"):  # These are about styles and extensions.
            reader.read()
        self._book = reader.wb
        self.sheets: list[Any] = reader.wb.worksheets
        if not self.sheets:
            raise ValueError("it has no sheet of cells")
        # A program that cannot calculate saves 0 for each result, and asks Excel to replace it.
        settings = reader.archive.read(reader.parser.workbook_part_name)
        self._has_placeholders = bool(_NEVER_CALCULATED.search(settings))

    def rows(self, sheet: Any) -> Iterator[tuple[int, dict[int, Any]]]:
        """Each row's number, and its cells by their column, from 0."""
        parser = self._parser(None, self._texts, data_only=True)
        arrays: dict[int, int] = {}  # For each column, the last row that an array formula fills.
        with sheet._get_source() as source:
            for row in self._elements(source, "row"):
                number, parsed = parser.parse_row(row)
                if number > MAX_ROWS:
                    raise ValueError(f"a sheet has at most {MAX_ROWS:,} rows")
                cells: dict[int, Any] = {}
                for element, cell in zip(row, parsed, strict=True):
                    formula = element.find(f"{_MAIN}f")
                    if formula is not None and formula.get("t") == "array":
                        first, _, last, last_row = self._bounds(formula.get("ref", "A1"))
                        arrays |= dict.fromkeys(range(first, last + 1), last_row)
                    is_result = formula is not None or arrays.get(cell["column"], 0) >= number
                    cells[cell["column"] - 1] = self._value(sheet, cell, is_result)
                yield number, cells

    def merged_cells(self, sheet: Any) -> Iterator[tuple[int, int, int]]:
        """The column, first row and last row of each. The XML lists them only after the rows."""
        with sheet._get_source() as source:
            overlap = b""
            while chunk := source.read(_CHUNK):
                for cells in _MERGED.findall(overlap + chunk):
                    column, first, _, last = self._bounds(cells.decode())
                    yield column - 1, first, last
                overlap = chunk[-100:]

    def _value(self, sheet: Any, cell: dict[str, Any], is_result: bool) -> Any:
        value, kind = cell["value"], cell["data_type"]
        is_missing = value is None and kind == "n"
        is_placeholder = self._has_placeholders and not value and kind != "b"
        if is_result and (is_missing or is_placeholder):
            return NOT_CALCULATED
        if value is None:
            return None
        if kind == "e":
            return _error(str(value))
        if isinstance(value, str):
            return _unescaped(value)
        format = self._excel.cell.read_only.ReadOnlyCell(sheet, **cell).number_format
        if kind == "n" and cell["style_id"] in self._book._date_formats:
            is_duration = cell["style_id"] in self._book._timedelta_formats
            try:
                value = self._excel.utils.datetime.from_excel(value, self._book.epoch, is_duration)
            except (OverflowError, ValueError):
                return _error("#VALUE!")
        is_midnight = isinstance(value, datetime) and value.time() == time()
        if is_midnight and self._excel.styles.numbers.is_datetime(format.lower()) == "date":
            value = value.date()
        return Formatted(value, format)

    def _shared_texts(self, reader: Any) -> Iterator[str]:
        if (part := reader.package.find(self._excel.xml.constants.SHARED_STRINGS)) is not None:
            with reader.archive.open(part.PartName[1:]) as source:
                for item in self._elements(source, "si"):
                    yield self._excel.cell.text.Text.from_tree(item).content

    def _elements(self, source: IO[bytes], name: str) -> Iterator[Element]:
        tag = _MAIN + name
        for _, element in self._excel.xml.functions.iterparse(source):
            if element.tag == tag:
                yield element
                element.clear()

    def _bounds(self, cells: str) -> tuple[int, int, int, int]:
        return self._excel.utils.range_boundaries(cells)


def _error(code: str) -> BadCell:
    hint = f"Mend it or, if it stands for no value, add --null '{code}'."
    return BadCell(
        code, BadValueError(f"this cell holds the error {code}.", hint=hint, code="bad-cell")
    )


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # Joins pairs.


def _is_strict(archive: zipfile.ZipFile) -> bool:
    has_relations = "_rels/.rels" in archive.namelist()
    return has_relations and bool(_STRICT_NAME.search(archive.read("_rels/.rels")))


@contextmanager
def _as_transitional(strict: zipfile.ZipFile) -> Generator[IO[bytes]]:
    """The two kinds of Open XML differ in their namespaces, which each part declares at its top."""
    with TemporaryFile() as target:
        with zipfile.ZipFile(target, "w") as copy:
            for name in dict.fromkeys(strict.namelist()):
                with strict.open(name) as source, copy.open(name, "w", force_zip64=True) as part:
                    part.write(_STRICT_NAME.sub(_TRANSITIONAL_NAME, source.read(_CHUNK)))
                    shutil.copyfileobj(source, part)
        yield target

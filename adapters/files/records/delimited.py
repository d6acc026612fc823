"""CSV and TSV as people save them: the separator and the header are found, cells are kept.

The separator is a comma, semicolon, tab or `|`, or what a first line such as `sep=;` names. The
header is the row, among the first 50, with the most names that the model knows. Empty rows, empty
columns and repeats of the header are passed over.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.names import folded
from ....pinning.ledger.records import REASONS_KEY
from .columns import Columns
from .footers import is_ruler
from .inputs import MAX_RECORD_TEXT, TOO_LONG, Text, stopped_at
from .rows import (
    LINES_TO_FIND_HEADER_IN,
    Dialect,
    Line,
    Rows,
    TableForm,
    fits,
    no_header_at,
    under_given_header,
    under_own_header,
)

_BOX_BAR = "\u2502"
_END_OF_COPY = "\\."
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_RUNNABLE = re.compile(r"'*[=+\-@\t\r]")
_IN_APOSTROPHES = re.compile(r" ?'[^']+'")
_RULER_WITH_GAPS = re.compile(r"-+( +-+)+\s*")
_NEGATIVE_NUMBER = re.compile(r"-[\d.,]+")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LIKELY_ESCAPE = re.compile(r"\\[tnr\\]")
_ONLY_ESCAPES = re.compile(r"(?:[^\\]|\\[tnrbfv0ZN\\\t\r\n])*+")
_ESCAPED = dict(zip("tnrbfv0Z", "\t\n\r\b\f\v\0\x1a", strict=True))

_OPEN_QUOTE = BadValueError(
    "a cell that opens with a quote does not end with one.",
    hint='Close it, and write a quote inside it as "". If the file writes \\", add '
    "--backslash-escapes. If its quotes are plain text, add --no-quotes.",
    code="open-quote",
)
_QUOTES_IN_DOUBT = BadValueError(
    "the quotes that open in this row could enclose one cell, or be the text of several.",
    hint="If they are plain text, add --no-quotes. If they enclose a cell, add --quotes.",
    code="ambiguous-quotes",
)
_ESCAPES_IN_DOUBT = BadValueError(
    "a backslash in this row could be text, or an escape.",
    hint="If \\n and \\t stand for a line break and a tab, as from psql's COPY or MySQL, add "
    "--backslash-escapes. If they are text, add --no-backslash-escapes.",
    code="backslash",
)


def guarded(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if _RUNNABLE.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RUNNABLE.match(cell) else cell


class _Guess(NamedTuple):
    """One way to read a file's layout. The guess whose header has the most known names wins."""

    separator: str
    names_known: int = 0
    width: int = 0
    lines_above: int = 0
    is_spaced: bool = False
    is_aligned: bool = False
    """True for a table as a SQL client prints it: padded, under a ruler, and with no quoting."""
    quote: str = '"'


class DelimitedFile:
    def __init__(self, text: Text, format: str, columns: Columns, dialect: Dialect) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_TEXT))
        self._text = text
        self._columns = columns
        self._rest = iter(text)
        top = _first_lines(self._rest)
        if top and REASONS_KEY in top[0]:
            # A file of rejects has a header and plain quoting, whatever its source had.
            dialect = Dialect(None, None, None, has_quotes=True, has_escapes=False)
        self._dialect = dialect
        separators = f"\t,;|{_BOX_BAR}" if format == "tsv" else f",;\t|{_BOX_BAR}"
        if top and (named := _SEPARATOR_LINE.fullmatch(top[0])) and named[1] not in "\"'\r\\":
            separators, top[0] = named[1], "\n"
        self._lines_skipped = (dialect.header_line or 1) - 1
        if self._lines_skipped:
            self._rest = islice(chain(top, self._rest), self._lines_skipped, None)
            top = _first_lines(self._rest)
        self._first_lines = top
        if dialect.header:
            self._guess = _Guess(_separator_for(dialect.header, top, separators))
        else:
            guesses = (g for separator in separators for g in _guesses(top, separator, columns))
            self._guess = max(
                (guess for guess in guesses if not (dialect.header_line and guess.lines_above)),
                key=lambda guess: (guess.names_known, guess.width),
                default=_Guess(separators[0]),
            )

    def rows(self) -> Rows:
        name, guess, dialect = self._text.name, self._guess, self._dialect
        if guess.names_known < 2 and any(map(_RULER_WITH_GAPS.fullmatch, self._first_lines[:3])):
            raise InputError(
                f"{name}: its columns are lined up with spaces, and have no separator.",
                hint="Export it as CSV, as sqlite3 does with -csv -header.",
                code="wrong-format",
            )
        lines = self._read(chain(self._first_lines[guess.lines_above :], self._rest))
        if header := dialect.header:
            form = TableForm(header, guess.separator, self._text.has_bom)
            return Rows(form, None, under_given_header(header, lines, self._columns, name))
        number, header, problem = first = next(lines, Line(0, []))
        if problem:
            raise stopped_at(place(name, number), problem)
        if dialect.header_line not in (None, number):
            raise no_header_at(name, self._lines_skipped + 1)
        lines = under_own_header([*self._lines_above()], first, lines, self._columns, name)
        names = [folded(cell) for cell in header]
        reasons_at = names.index(folded(REASONS_KEY)) if folded(REASONS_KEY) in names else None
        form = TableForm(_without_reasons(header, reasons_at), guess.separator, self._text.has_bom)
        return Rows(form, number, _body(lines, header, reasons_at))

    def _lines_above(self) -> Iterator[Line]:
        above = self._first_lines[: self._guess.lines_above]
        reader = csv.reader(above, delimiter=self._guess.separator)
        for cells in reader:
            if any(map(str.strip, cells)) and not is_ruler(" ".join(cells)):
                yield Line(reader.line_num, cells)

    def _read(self, lines: Iterable[str]) -> Iterator[Line]:
        name, guess, dialect = self._text.name, self._guess, self._dialect
        start, length = self._lines_skipped + guess.lines_above + 1, 0
        written: list[str] = []  # The lines of the row that is being read.
        has_tabs = guess.separator == "\t"
        suspects_escapes = has_tabs and dialect.has_escapes is None

        def measured() -> Iterator[str]:
            nonlocal length
            for line in lines:
                written.append(line)
                if (length := length + len(line)) >= MAX_RECORD_TEXT:
                    raise InputError(
                        f"{place(name, start)}: {TOO_LONG}",
                        hint="Is a closing quote missing?",
                        code="too-long",
                    )
                if suspects_escapes and _may_have_escapes(line):
                    raise stopped_at(place(name, start), _ESCAPES_IN_DOUBT)
                yield _with_plain_escapes(line) if dialect.has_escapes else line

        has_quotes = dialect.has_quotes
        if has_quotes is None:
            has_quotes = not (guess.is_aligned or (dialect.has_escapes and has_tabs))
        # CSV has a standard for quotes. Many programs write tabs and bars with no quoting at all.
        suspects_quotes = has_quotes and not dialect.has_quotes and guess.separator in "\t|"
        reader = csv.reader(
            measured(),
            delimiter=guess.separator,
            quotechar=guess.quote,
            skipinitialspace=guess.is_spaced,
            escapechar="\\" if dialect.has_escapes else None,
            quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
            strict=True,
        )
        width = len(dialect.header or ())
        while True:
            try:
                cells = next(reader, None)
                if cells is None:
                    return
                if any(map(str.strip, cells)):
                    if suspects_quotes and _may_be_unquoted(written, cells, guess.separator, width):
                        raise stopped_at(place(name, start), _QUOTES_IN_DOUBT)
                    width = width or len(cells)
                    yield Line(start, [*map(str.strip, cells)] if guess.is_aligned else cells)
            except csv.Error as error:
                if len(written) > 1:
                    # There is no telling where the next row starts.
                    raise stopped_at(place(name, start), _OPEN_QUOTE) from error
                yield Line(start, written[0].rstrip("\r\n").split(guess.separator), _OPEN_QUOTE)
            start, length = start + len(written), 0
            written.clear()


def _may_have_escapes(line: str) -> bool:
    """False for a line such as `C:\\Users\\tom`, since no program escapes a "U"."""
    return bool(_LIKELY_ESCAPE.search(line) and _ONLY_ESCAPES.fullmatch(line))


def _may_be_unquoted(
    written: Sequence[str], cells: Sequence[str], separator: str, width: int
) -> bool:
    """True if the row's lines also make sense with their quotes as text, as in `Pipe 5"`."""
    if len(written) == 1:
        return len(cells) < width == written[0].count(separator) + 1
    if width == 1:
        return True
    holds_rows = any(separator in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    return holds_rows and all(separator in line for line in written if line.strip())


def _body(lines: Iterable[Line], header: Sequence[str], reasons_at: int | None) -> Iterator[Line]:
    for line in lines:
        # Files that were joined with `cat` repeat their header.
        if line.cells == header and len(header) > 1:
            continue
        if reasons_at is None:
            yield line
        elif any(map(str.strip, cells := _without_reasons(line.cells, reasons_at))):
            yield line._replace(cells=cells)


def _without_reasons(cells: Sequence[str], reasons_at: int | None) -> Sequence[str]:
    """Remove what a file of rejects adds to a row: the reasons, and guarding apostrophes."""
    if reasons_at is None:
        return cells
    return [unguarded(cell) for at, cell in enumerate(cells) if at != reasons_at]


def _with_plain_escapes(line: str) -> str:
    """Rewrite escapes for the csv module: a backslash, then the real character. `\\N` is empty."""

    def plain(found: re.Match[str]) -> str:
        return "" if found[1] == "N" else f"\\{_ESCAPED.get(found[1], found[1])}"

    if line.strip() == _END_OF_COPY:
        return f"\\{line}"  # Keep the backslash, so that the line is recognised as a footer.
    return _ESCAPE.sub(plain, line if line.endswith(("\n", "\r")) else f"{line}\n")


def _first_lines(lines: Iterator[str]) -> list[str]:
    top: list[str] = []
    length = 0
    for line in islice(lines, LINES_TO_FIND_HEADER_IN):
        top.append(line)
        if (length := length + len(line)) > 2**20:
            break
    return top


def _separator_for(header: Sequence[str], top: Sequence[str], separators: str) -> str:
    """The separator with which the most rows have a cell for each name in the header."""

    def score(separator: str) -> tuple[int, int]:
        with suppress(csv.Error):
            rows = [*csv.reader(top, delimiter=separator)]
            return sum(fits(row, header) for row in rows), sum(map(len, rows))
        return 0, 0

    return max(separators, key=score) if len(header) > 1 else separators[0]


def _guesses(top: Sequence[str], separator: str, columns: Columns) -> Iterator[_Guess]:
    reader = csv.reader((line[: 2**20] for line in top), delimiter=separator)
    above = 0
    with suppress(csv.Error):
        for cells in reader:
            if filled := [cell for cell in cells if cell.strip()]:
                # "Valid,From" is two unknown names, and not one known name with a comma in it.
                is_joined = len(cells) == 1 and any(other in cells[0] for other in ",;\t|")
                is_padded = any(cell.endswith(" ") for cell in filled)
                below = top[reader.line_num] if reader.line_num < len(top) else ""
                yield _Guess(
                    separator,
                    names_known=0 if is_joined else columns.count_recognised(filled),
                    width=len(filled),
                    lines_above=above,
                    is_spaced=len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:]),
                    is_aligned=is_padded and is_ruler(below, is_under_header=True),
                    quote="'" if all(map(_IN_APOSTROPHES.fullmatch, filled)) else '"',
                )
            above = reader.line_num

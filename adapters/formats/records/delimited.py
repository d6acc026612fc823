"""CSV and TSV as people save them: the separator and the header are found, cells are kept."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ....ontology.errors import InputError, place
from ....ontology.names import folded
from ....pinning.model.records import REASONS_KEY
from .columns import Columns
from .inputs import MAX_RECORD_TEXT, TOO_LONG, Text

_LINES_TO_FIND_HEADER_IN = 50
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_RUNNABLE = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[\d.,]+")


def guarded(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _RUNNABLE.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RUNNABLE.match(cell) else cell


class Line(NamedTuple):
    number: int
    cells: list[str]
    problem: str | None = None


class _Guess(NamedTuple):
    """Guesses compare by how much they look like a header."""

    names_known: int
    width: int
    separator: str
    lines_above: int
    is_spaced: bool


class DelimitedFile:
    """Iterating gives the rows under the header, without any reasons for an earlier rejection."""

    def __init__(self, text: Text, format: str, columns: Columns) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_TEXT))
        self._name = text.name
        lines = iter(text)
        top = _top(lines)
        separators = "\t,;|" if format == "tsv" else ",;\t|"
        if top and (named := _SEPARATOR_LINE.fullmatch(top[0])) and named[1] not in '"\r':
            separators, top[0] = named[1], "\n"
        guess = max(
            (guess for separator in separators for guess in _guesses(top, separator, columns)),
            key=lambda guess: guess[:2],
            default=_Guess(0, 0, separators[0], 0, False),
        )
        self.separator = guess.separator
        self.has_title = any(
            line.strip(f" \r\n{guess.separator}") for line in top[: guess.lines_above]
        )
        self._rows = self._read(chain(top[guess.lines_above :], lines), guess)
        self.header_line, self._written_header, problem = next(self._rows, Line(1, []))
        if problem:
            raise InputError(f"{place(self._name, self.header_line)}: {problem}")
        names = [folded(cell) for cell in self._written_header]
        reasons = folded(REASONS_KEY)
        self._reasons_at = names.index(reasons) if reasons in names else None
        self.header = self._as_first_given(self._written_header)

    def __iter__(self) -> Iterator[Line]:
        for line in self._rows:
            # Files that were joined with `cat` repeat their header.
            if line.cells != self._written_header or len(line.cells) == 1:
                cells = self._as_first_given(line.cells)
                if any(map(str.strip, cells)):
                    yield Line(line.number, cells, line.problem)

    def _as_first_given(self, cells: list[str]) -> list[str]:
        if self._reasons_at is None:
            return cells
        return [unguarded(cell) for at, cell in enumerate(cells) if at != self._reasons_at]

    def _read(self, lines: Iterable[str], guess: _Guess) -> Iterator[Line]:
        start, length, latest = guess.lines_above + 1, 0, ""

        def measured() -> Iterator[str]:
            nonlocal length, latest
            for latest in lines:
                if (length := length + len(latest)) >= MAX_RECORD_TEXT:
                    where = place(self._name, start)
                    raise InputError(f"{where}: {TOO_LONG} Is a closing quote missing?")
                yield latest

        reader = csv.reader(
            measured(), delimiter=guess.separator, skipinitialspace=guess.is_spaced, strict=True
        )
        while True:
            try:
                cells = next(reader, None)
                if cells is None:
                    return
                if any(map(str.strip, cells)):
                    yield Line(start, cells)
            except csv.Error as error:
                problem = (
                    "a cell that opens with a quote does not end with one. "
                    'Close it, and write a quote inside it as "".'
                )
                if guess.lines_above + reader.line_num > start:
                    # There is no telling where the next row starts.
                    raise InputError(f"{place(self._name, start)}: {problem}") from error
                yield Line(start, latest.rstrip("\r\n").split(guess.separator), problem)
            start, length = guess.lines_above + reader.line_num + 1, 0


def _top(lines: Iterator[str]) -> list[str]:
    top: list[str] = []
    length = 0
    for line in islice(lines, _LINES_TO_FIND_HEADER_IN):
        top.append(line)
        if (length := length + len(line)) > 2**20:
            break
    return top


def _guesses(top: Sequence[str], separator: str, columns: Columns) -> Iterator[_Guess]:
    reader = csv.reader((line[: 2**20] for line in top), delimiter=separator)
    above = 0
    with suppress(csv.Error):
        for cells in reader:
            if filled := [cell for cell in cells if cell.strip()]:
                known = len({folded(cell) for cell in filled if columns.recognises(cell)})
                is_spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
                # "Valid,From" is two unknown names, and not one known name with a comma in it.
                is_joined = len(cells) == 1 and any(other in cells[0] for other in ",;\t|")
                yield _Guess(0 if is_joined else known, len(filled), separator, above, is_spaced)
            above = reader.line_num

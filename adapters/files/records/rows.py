"""A table's header and lines as a file gives them, before they are matched with the model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.names import folded
from .columns import Columns, unnamed
from .notation import Notation
from .typed_cells import BadCell, is_empty

LINES_TO_FIND_HEADER_IN = 50

_TITLE = BadValueError(
    "this is taken for the header. The lines above it are passed over.", code="title-rows"
)
_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(r"\W*\d[\d\W]*")
_LABEL = re.compile(r"\s*#|.*:(\s|$)")


class Dialect(NamedTuple):
    """What the user has said of a table's layout. Whatever is `None` is found from the file."""

    header: Sequence[str] | None
    header_line: int | None
    sheet: str | None
    has_quotes: bool | None
    has_escapes: bool | None


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]
    """Text or, from a typed source, Python's own values."""
    problem: BadValueError | None = None

    def cleaned(self, notation: Notation) -> "Line":
        """The line after `--trim` and `--null`."""
        cells = self.cells
        if notation.is_padded:
            cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        if notation.nulls:
            cells = [None if _is_among(cell, notation.nulls) else cell for cell in cells]
        return self if cells is self.cells else self._replace(cells=cells)


class TableForm(NamedTuple):
    header: Sequence[str]
    separator: str = ","
    has_bom: bool = False


class Rows(NamedTuple):
    form: TableForm
    header_line: int | None
    lines: Iterable[Line]

    def led_by(self, constants: Mapping[str, str | None]) -> "Rows":
        """Put a constant column in front for each of these names that the table lacks."""
        present = {*map(folded, self.form.header)}
        added = {name: cell for name, cell in constants.items() if folded(name) not in present}
        if not added:
            return self
        return Rows(
            self.form._replace(header=[*added, *self.form.header]),
            self.header_line,
            (line._replace(cells=[*added.values(), *line.cells]) for line in self.lines),
        )


def header_of(names: Sequence[str]) -> list[str]:
    """The header that `--columns` gives. A column that is to be dropped has an empty name."""
    return [name.strip() or unnamed(at) for at, name in enumerate(names)]


def under_given_header(
    header: Sequence[str], lines: Iterator[Line], columns: Columns, file: str
) -> Iterator[Line]:
    """Check `--columns` against the first row, since a misfit would misplace every value."""
    if (first := next(lines, None)) is None:
        return lines
    if [folded(str(cell)) for cell in first.cells] == [*map(folded, header)]:
        return lines
    where = place(file, first.number)
    if 2 * columns.count_recognised(first.cells) > len(header):
        raise InputError(
            f"{where}: this looks like a header, and --columns is for a table that has none.",
            hint="Leave out --columns, and rename columns with --map.",
            code="bad-columns",
        )
    if not fits(first.cells, header):
        raise InputError(
            f"{where}: --columns names {len(header):,}, and this row has {len(first.cells):,}.",
            hint="Name every column, in order. To drop one, leave its name empty: id,,name.",
            code="bad-columns",
        )
    return chain([first], lines)


def under_own_header(
    above: Sequence[Line], header: Line, lines: Iterator[Line], columns: Columns, file: str
) -> Iterator[Line]:
    """Pass over titles, but refuse what may be a row, as when `sort` has moved the header down."""
    if not above:
        return lines
    first = [*islice(lines, 1)]
    below = first[0].cells if first else ()
    if above[-1].number == header.number - 1 and _could_be_row(
        above[-1].cells, header.cells, below
    ):
        raise InputError(
            f"{place(file, above[-1].number)}: this line is above the header, and could be a title "
            "or a row.",
            hint=f"If it is a title, add --header-line {header.number}. If it is a row, move the "
            "header to the top.",
            code="title-rows",
        )
    columns.skipped.note(file, header.number, _TITLE)
    return chain(first, lines)


def _could_be_row(cells: Sequence[Any], header: Sequence[Any], first_row: Sequence[Any]) -> bool:
    """False for a title, a line such as "Exported: May", or the names of groups of columns."""
    filled = {at: str(cell).strip() for at, cell in enumerate(cells) if not is_empty(cell)}
    label = next(iter(filled.values()))
    if _LABEL.match(label) or max(filled) >= len(header):
        return False
    if any(
        _FIGURE.fullmatch(str(cell)) and at in filled and not _DIGIT.search(filled[at])
        for at, cell in enumerate(first_row)
        if at > 0
    ):
        return False
    width = sum(not is_empty(cell) for cell in header)
    return " " not in label if width == 1 else 2 * len({*filled.values()}) > width


def no_header_at(file: str, line: int) -> InputError:
    return InputError(
        f"{place(file, line)}: this line is empty, so it cannot be the header.",
        hint="Check --header-line.",
        code="bad-option",
    )


def fits(cells: Sequence[Any], header: Sequence[str]) -> bool:
    return len(cells) >= len(header) and all(map(is_empty, cells[len(header) :]))


def _is_among(cell: object, nulls: frozenset[str]) -> bool:
    return isinstance(cell, str | BadCell) and str(cell).strip() in nulls

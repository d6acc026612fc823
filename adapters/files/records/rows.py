"""A table's header and lines as a file gives them, before they are matched with the model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.names import folded
from .columns import Columns, unnamed
from .typed_cells import BadCell, is_empty

LINES_TO_FIND_HEADER_IN = 50

TITLE = BadValueError(
    "this is taken for the header. The lines above it are passed over.", code="title-rows"
)


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]
    """Text or, from a typed source, Python's own values."""
    problem: BadValueError | None = None

    def without(self, nulls: frozenset[str]) -> "Line":
        if not nulls:
            return self
        return self._replace(cells=[None if _is_among(c, nulls) else c for c in self.cells])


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


def fits(cells: Sequence[Any], header: Sequence[str]) -> bool:
    return len(cells) >= len(header) and all(map(is_empty, cells[len(header) :]))


def _is_among(cell: object, nulls: frozenset[str]) -> bool:
    return isinstance(cell, str | BadCell) and str(cell).strip() in nulls

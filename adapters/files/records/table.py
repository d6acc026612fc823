"""A table's rows as records."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, cast

from ....ontology.errors import BadValueError, InputError, explained
from ....ontology.layout import Layout
from ....ontology.names import folded, quoted, suggestion
from ....pinning.ledger.records import Incoming
from .cell_reader import CellReader, json_array
from .columns import TABLE_KEYS, Columns, ColumnUse, fields_by_folded, key_named, unnamed
from .doubts import DoubtError, Doubts
from .notation import Notation
from .number_formats import Formatted
from .rows import Line
from .typed_cells import BadCell, is_empty

MAX_COLUMNS = 16_384

_COMPLAINTS_LISTED = 50
_INDEX = BadValueError(
    "column 1 has no heading and holds numbers, so it is passed over as a data frame's index.",
    hint='Drop it with --map "column 1=", or use it with --map "column 1=id".',
    code="index-column",
)
_JSON_NUMBER = re.compile(r"\s*[+-]?\d*\.\d*([eE][+-]?\d+)?\s*")


class OriginalRow(NamedTuple):
    """A row for a file of rejects, both as cells and as a record that keeps its faulty cells."""

    cells: Sequence[Any]
    record: dict[str, Any]


class _Target(NamedTuple):
    """Where the cells of one column go, in rows of one type."""

    at: int
    section: str | None
    name: str
    read: Callable[[Any], list[Any]]
    unformatted: Callable[[Any], Any] = str
    is_cleared_if_empty: bool = False


class _FaultyCell(NamedTuple):
    target: _Target
    cell: Any
    error: ValueError


class TableReader:
    """Turns rows into records. It can do so only if it has no `complaints` about the header."""

    def __init__(
        self, columns: Columns, notation: Notation, header: Sequence[str], file: str
    ) -> None:
        self._columns = columns
        self._notation = notation
        self._file = file
        self._width = len(header)
        self._line_number: int | None = None
        self._targets = lru_cache(maxsize=1024)(self._targets_for)
        self.property_iris: set[str] = set()
        """Those that have a column, for the types of the rows read so far."""
        self._given_layout = layout = columns.vocabulary.layout(columns.type)
        self._headings = columns.headings(header) if len(header) <= MAX_COLUMNS else []
        self._operation_keys = _operation_keys(self._headings, layout)
        self._type_heading = next(
            (each for each in self._headings if self._key(each, layout) == "type"), None
        )
        self.complaints = [*self._complaints()]

    def records(self, line: Line) -> tuple[Incoming]:
        """The row's one record."""
        number, cells, problem = line
        self._line_number = number
        written_type = self._type(cells)
        try:
            layout = self._columns.vocabulary.layout(written_type)
        except ValueError:
            layout = self._columns.catalog.layout()  # Intake will report the bad type.
        record: dict[str, Any] = {"type": written_type}
        targets = self._targets(layout)
        faulty = self._fill(record, targets, cells)
        if self._notation.has_formats:
            cells = _unformatted(cells, targets)
        if problem:
            return (
                Incoming(None, self._file, number, ((None, problem),), OriginalRow(cells, record)),
            )
        problems = tuple([(t.name, explained(error, t.name)) for t, _, error in faulty])
        whole = _with_faulty_cells(record, faulty) if faulty else record
        return (Incoming(record, self._file, number, problems, OriginalRow(cells, whole)),)

    def _fill(
        self, record: dict[str, Any], targets: list[_Target], cells: Sequence[Any]
    ) -> list[_FaultyCell]:
        faulty: list[_FaultyCell] = []
        count = len(cells)
        strays = map(self._stray, range(self._width, count)) if count > self._width else ()
        for target in *targets, *strays:
            at, section, name, read, _, _ = target
            cell = cells[at] if at < count else None
            if cell is not None and cell != "":
                try:
                    _put(record, section, name, read(cell))
                except ValueError as error:
                    faulty.append(_FaultyCell(target, cell, error))
        if self._columns.is_patch:
            for target in targets:
                if target.is_cleared_if_empty:
                    record.setdefault("properties", {}).setdefault(target.name, None)
        return faulty

    def _type(self, cells: Sequence[Any]) -> Any:
        heading = self._type_heading
        cell = cells[heading.at] if heading and heading.at < len(cells) else None
        if isinstance(cell, bytes):
            cell = cell.decode(errors="replace")
        if isinstance(cell, str):
            cell = json_array(cell) or cell.strip()
        return self._columns.type if is_empty(cell) else cell

    def _key(self, heading: ColumnUse, layout: Layout) -> str | None:
        return self._operation_keys.get(heading) or key_named(heading.name, layout)

    def _complaints(self) -> Iterator[BadValueError]:
        keys = [self._key(heading, self._given_layout) for heading in self._headings]
        twice = [key for key in TABLE_KEYS if keys.count(key) > 1 and key != "derived_from"]
        if self._width > MAX_COLUMNS:
            yield BadValueError(
                f"a table may have at most {MAX_COLUMNS:,} columns.", code="too-many-columns"
            )
        elif not (self._type_heading or self._columns.type or self._operation_keys):
            yield BadValueError(
                "what are these rows?",
                hint='Name their class with --type, or add a "type" column.',
                code="no-type",
            )
        elif twice:
            yield BadValueError(
                f'two columns are "{twice[0]}".',
                hint="Rename or remove one.",
                code="repeated-column",
            )
        else:
            for heading, key in zip(self._headings, keys, strict=True):
                is_member = not key and heading.name != unnamed(heading.at)
                if is_member and (complaint := self._complaint(heading)):
                    yield complaint

    def _complaint(self, heading: ColumnUse) -> BadValueError | None:
        layout, name = self._given_layout, heading.name
        try:
            if self._columns.field(layout, name):
                return None
        except ValueError as error:
            return explained(error)
        if self._type_heading is None:
            owner, choices = layout.name, [*layout.fields, *layout.roles]
        elif folded(name) in self._columns.names:
            return None
        else:
            owner, choices = "the model", [*self._columns.names.values()]
        shown = quoted(heading.written).removeprefix('"').removesuffix('"')
        nearest = suggestion(name, [*choices, "id", "valid_from", "valid_to", "state"])
        return BadValueError(
            f"{owner} has nothing for the column {quoted(name)}.",
            hint=f'{nearest} Rename it with --map "{shown}=NAME", '
            f'or drop it with --map "{shown}=".',
            code="unknown-column",
        )

    def _targets_for(self, layout: Layout) -> list[_Target]:
        return [self._target(layout, each) for each in self._headings if each != self._type_heading]

    def _target(self, layout: Layout, heading: ColumnUse) -> _Target:
        at, written, name = heading
        if name == unnamed(at):
            return self._stray(at)
        notation = self._notation
        if key := self._key(heading, layout):
            reader = CellReader.of_key(key, notation, Doubts.about(notation, key, written))
            if key == "state" and layout.lifecycle:
                reader = replace(reader, choices=frozenset(layout.lifecycle.states))
            return _Target(at, None, key, reader.read, reader.unformatted)
        with suppress(ValueError):
            if field := self._columns.field(layout, name):
                self.property_iris.add(field.property.iri)
                doubts = Doubts.about(notation, field.name, written, name)
                reader = CellReader.of_field(field, notation, doubts)
                section = "roles" if layout.is_role(field) else "properties"
                is_cleared = section == "properties"
                return _Target(at, section, field.name, reader.read, reader.unformatted, is_cleared)
        # The column is another type's. Intake refuses a value in it, and names that type.
        reader = CellReader(str, Doubts(name, suspects_nulls=False, is_verbatim=True))
        return _Target(at, "properties", name, reader.read, reader.unformatted)

    def _stray(self, at: int) -> _Target:
        name = unnamed(at)

        def refuse(cell: Any) -> list[Any]:
            if is_empty(cell):
                return []
            if at == 0 and str(cell).isdigit():
                self._columns.skipped.note(self._file, self._line_number, _INDEX)
                return []
            raise BadValueError(
                f"{quoted(cell)} is under no heading.",
                hint="Put quotes around a cell that holds the separator, or drop a column that "
                f'has no name with --map "{name}=".',
                code="stray-cell",
            )

        return _Target(at, "properties", name, refuse)


def header_error(where: str, complaints: Sequence[BadValueError]) -> InputError:
    *others, last = complaints[:_COMPLAINTS_LISTED]
    lines = [f"{where}: {complaint}" for complaint in others]
    if unlisted := len(complaints[_COMPLAINTS_LISTED:]):
        lines += [f"{where}: {last}", f"and {unlisted:,} more columns"]
        return InputError("\n".join(lines), code=last.code)
    lines.append(f"{where}: {last.problem}")
    return InputError("\n".join(lines), hint=last.hint, code=last.code)


def _with_faulty_cells(record: dict[str, Any], faulty: Sequence[_FaultyCell]) -> dict[str, Any]:
    whole = {k: {**v} if k in ("properties", "roles") else v for k, v in record.items()}
    for target, cell, error in faulty:
        # In JSON, a doubtful 1.234 would pass for a sound number before it was mended.
        if _JSON_NUMBER.fullmatch(str(cell)) and not isinstance(error, DoubtError):
            cell = f"{cell}?"
        # An object in place of a cell that JSON would take for text keeps the record refused.
        elif isinstance(cell, BadCell | Formatted) or isinstance(error, DoubtError):
            cell = {"unreadable": str(cell)}
        _put(whole, target.section, target.name, [cell])
    return whole


def _unformatted(cells: Sequence[Any], targets: Sequence[_Target]) -> list[Any]:
    """A workbook's cells as they were read, so that a table of rejects gives the same values."""
    plain = [cell.value if isinstance(cell, Formatted) else cell for cell in cells]
    for target in targets:
        with suppress(IndexError, ValueError):
            if isinstance(cell := cells[target.at], Formatted):
                plain[target.at] = target.unformatted(cell)
    return plain


def _put(record: dict[str, Any], section: str | None, name: str, values: list[Any]) -> None:
    """Add values to a record. Several columns with one name make a list."""
    if not values:
        return
    if section and section not in record:
        record[section] = {}
    holder = record[section] if section else record
    if name in holder and (before := holder[name]) is not None:
        values = [*(cast("list[Any]", before) if isinstance(before, list) else [before]), *values]
    holder[name] = values[0] if len(values) == 1 else values


def _operation_keys(headings: Sequence[ColumnUse], layout: Layout) -> dict[ColumnUse, str]:
    """The columns by which rows end or retract, unless the type has properties of those names."""
    keys = {"operation", "reference", "at"} - fields_by_folded(layout).keys()
    found = {each: folded(each.name) for each in headings if folded(each.name) in keys}
    return found if {"operation", "reference"} <= {*found.values()} else {}

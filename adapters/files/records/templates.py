"""A feed's templates, which make several records of each row of a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time
from typing import Any, NamedTuple, cast

from ....ontology.errors import BadValueError, explained
from ....ontology.literals import TEXTS
from ....ontology.names import folded, quoted, suggestion
from ....ontology.vocabulary import GUFO
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.ledger.records import Incoming
from ...options.feeds import RecordTable
from ...options.toml import config_error
from .columns import Columns, ColumnUse
from .doubts import NULL_MARKERS, Doubts
from .notation import Notation
from .number_formats import Formatted
from .rows import Line
from .table import OriginalRow, TableReader
from .typed_cells import BadCell, is_empty, whole_number

NOT_A_TABLE = BadValueError(
    "this feed makes its records from a table's rows, and an input is not a table.",
    hint="Give CSV, Parquet, a workbook, flat JSON or a data frame.",
    code="not-a-table",
)

_TOO_WIDE = BadValueError(
    "this row has more cells than the header.",
    hint="Put quotes around a cell that holds the separator.",
    code="stray-cell",
)
_PART = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


class _Slot(NamedTuple):
    """One value of a record: the key, property or role that it goes under, and its template."""

    name: str
    template: object
    is_name: bool
    """True for an id or a reference."""
    is_text: bool = False

    @property
    def columns(self) -> list[str]:
        found = _PART.findall(self.template) if isinstance(self.template, str) else ()
        return [name for name in found if name]


class RecordTemplate:
    def __init__(self, table: RecordTable, feed: str, vocabulary: Vocabulary) -> None:
        self.type = table.type
        try:
            layout = vocabulary.layout(table.type)
            named = [
                _Slot(key, template, key in ("id", "@id", "derived_from"))
                for key, template in table.own_keys().items()
            ]
            for find, members in (
                (vocabulary.field, table.properties),
                (vocabulary.role, table.roles),
            ):
                for name, template in members.items():
                    field = find(layout, name)
                    # By IRI, since a property may share its name with a key such as "state".
                    iri = field.property.iri
                    heading = field.name if iri == GUFO.mediates else iri
                    named.append(_Slot(heading, template, field.is_link, field.datatype in TEXTS))
        except ValueError as error:
            reason = explained(error)
            raise config_error(f"feeds.{feed}.records", reason.problem, reason.hint) from error
        self.slots = [slot._replace(template=t) for slot in named for t in _several(slot.template)]
        for slot in self.slots:
            if isinstance(slot.template, str) and re.search("[{}]", _PART.sub("", slot.template)):
                raise config_error(
                    f"feeds.{feed}.records",
                    f"{quoted(slot.template)} has a brace that is not closed or not opened.",
                    "Write a column as {Name}, and a brace itself twice.",
                )

    @property
    def columns(self) -> list[str]:
        return [column for slot in self.slots for column in slot.columns]


class TemplatedTable:
    """Each template is read as a table of its own, so its cells mean what any table's would."""

    def __init__(
        self,
        templates: Sequence[RecordTemplate],
        columns: Columns,
        notation: Notation,
        header: Sequence[str],
        file: str,
        may_lack_columns: bool,
    ) -> None:
        self.complaints: list[BadValueError] = []
        self.lacking: dict[str, BadValueError] = {}
        """The columns that the templates name and the header does not."""
        self._file = file
        self._width = len(header)
        self._notation = notation
        self._doubts: dict[str, Doubts] = {}
        self._places: dict[str, int] = {}
        self._text_columns = {
            column
            for template in templates
            for slot in template.slots
            if slot.is_name or slot.is_text
            for column in slot.columns
        }
        headings = columns.headings(header)
        for column in dict.fromkeys(c for template in templates for c in template.columns):
            self._find(column, headings)
            self._doubts[column] = Doubts.about(notation, column)
        if not may_lack_columns:
            self.complaints += self.lacking.values()
        self._tables: list[tuple[RecordTemplate, list[str], TableReader]] = []
        for each in templates:
            own = Columns(
                columns.vocabulary, each.type, {}, columns.skipped, is_patch=columns.is_patch
            )
            settled = {folded(s.name) for s in each.slots if notation.is_verbatim(*s.columns)}
            own_notation = replace(notation, verbatim=notation.verbatim | settled)
            table = TableReader(own, own_notation, [slot.name for slot in each.slots], file)
            self._tables.append((each, each.columns, table))
            self.complaints += table.complaints

    def records(self, line: Line) -> Iterator[Incoming]:
        number, cells, problem = line
        if not all(map(is_empty, cells[self._width :])):
            problem = problem or _TOO_WIDE
        plain = self._unformatted(cells) if self._notation.has_formats else cells
        if problem:
            yield Incoming(None, self._file, number, ((None, problem),), OriginalRow(plain, {}))
            return
        named = {column: cells[at] for column, at in self._places.items() if at < len(cells)}
        for template, columns, table in self._tables:
            # A row makes no record from a template whose cells are all empty.
            if not columns or not all(is_empty(named.get(column)) for column in columns):
                filled = [self._filled(slot, named) for slot in template.slots]
                for incoming in table.records(Line(number, filled)):
                    yield incoming._replace(original=OriginalRow(plain, incoming.original.record))

    def _find(self, column: str, headings: Sequence[ColumnUse]) -> None:
        found = [each.at for each in headings if each.name == column.strip()] or [
            each.at for each in headings if folded(each.name) == folded(column)
        ]
        if len(found) == 1:
            self._places[column] = found[0]
        elif found:
            self.complaints.append(
                BadValueError(
                    f"two columns are {quoted(column)}, which the feed's template names.",
                    hint="Rename or remove one.",
                    code="repeated-column",
                )
            )
        else:
            self.lacking[column] = BadValueError(
                f"there is no column {quoted(column)}, which the feed's template names.",
                hint=suggestion(column, (each.name for each in headings))
                or "Mend the template in ontopin.toml.",
                code="missing-column",
            )

    def _filled(self, slot: _Slot, cells: Mapping[str, Any]) -> Any:
        template = slot.template
        if not isinstance(template, str):
            return template
        used = {column: cells.get(column) for column in slot.columns}
        if used and all(map(is_empty, used.values())):
            return None
        if slot.is_name and (empty := next((c for c in used if is_empty(used[c])), None)):
            problem = f"the column {quoted(empty)} is empty, so {quoted(template)} names nothing."
            return BadCell("", BadValueError(problem, hint="Fill it in."))
        if (whole := _PART.fullmatch(template)) and whole[1]:
            return used[whole[1]]  # Keep the cell's type, since it need not be text.
        texts: dict[str, str] = {}
        for column, cell in used.items():
            if isinstance(cell, BadCell):
                return cell
            try:
                texts[column] = self._joinable(column, cell, slot)
            except BadValueError as error:
                return BadCell(str(cell), error)
        return _PART.sub(lambda part: texts[part[1]] if part[1] else part[0][0], template)

    def _joinable(self, column: str, cell: Any, slot: _Slot) -> str:
        """Check a cell before it is joined to other text, after which its reader could not."""
        if isinstance(cell, Formatted):
            # A date stays in ISO 8601, so that an id which is made of it does not follow a style.
            is_shown = (slot.is_name or slot.is_text) and isinstance(cell.value, int | float)
            cell = cell.text() if is_shown else cell.value
        if isinstance(cell, str) and cell.strip() in NULL_MARKERS:
            self._doubts[column].check_null_marker(cell.strip())
        elif isinstance(cell, str) and slot.is_name:
            self._doubts[column].check_name(cell)
        return _text(cell)

    def _unformatted(self, cells: Sequence[Any]) -> list[Any]:
        """A workbook's cells as they were read, so that its rejects give the same values."""
        plain = [cell.value if isinstance(cell, Formatted) else cell for cell in cells]
        for column in self._text_columns & self._places.keys():
            with suppress(IndexError, ValueError):
                if isinstance(cell := cells[self._places[column]], Formatted):
                    plain[self._places[column]] = cell.text()
        return plain


def _several(given: Any) -> Sequence[object]:
    return cast("list[object]", given) if isinstance(given, list) else [given]


def _text(cell: object) -> str:
    if (whole := whole_number(cell)) is not None:
        return str(whole)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return cell.date().isoformat()  # As the same frame's CSV has it.
    return "" if is_empty(cell) and not isinstance(cell, str) else str(cell)

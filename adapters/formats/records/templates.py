"""A feed's templates, which make several records of each row of a table."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from ....ontology.errors import InputError, explained, place
from ....ontology.names import folded, quoted, suggestion
from ....ontology.vocabulary import GUFO
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.model.records import Incoming
from ...config import RecordTable, config_error
from .cells import Notation
from .columns import Columns, Row, Table
from .typed_cells import BadCell, is_empty, whole_number

_PART = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


class _Slot(NamedTuple):
    """One value of a record: the key, property or role that it goes under, and its template."""

    name: str
    template: object

    @property
    def columns(self) -> list[str]:
        found = _PART.findall(self.template) if isinstance(self.template, str) else ()
        return [name for name in found if name]


class RecordTemplate:
    def __init__(self, table: RecordTable, feed: str, vocabulary: Vocabulary) -> None:
        self.type = table.type
        try:
            layout = vocabulary.layout(table.type)
            named: list[tuple[str, Any]] = [*table.own_keys().items()]
            for find, members in (
                (vocabulary.field, table.properties),
                (vocabulary.role, table.roles),
            ):
                for name, template in members.items():
                    field = find(layout, name)
                    # By IRI, since a property may share its name with a key such as "state".
                    iri = field.property.iri
                    named.append((field.name if iri == GUFO.mediates else iri, template))
        except ValueError as error:
            reason = explained(error)
            raise config_error(f"feeds.{feed}.records", reason.problem, reason.hint) from error
        self.slots = [_Slot(name, each) for name, given in named for each in _several(given)]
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
        line: int | None,
    ) -> None:
        self._file = file
        self._width = len(header)
        names = columns.names_of(header)
        wanted = (column for template in templates for column in template.columns)
        self._places = {column: _find(column, names, place(file, line)) for column in wanted}
        self._tables = [
            (
                template,
                [self._places[column] for column in template.columns],
                Table(
                    Columns(columns.vocabulary, template.type, {}, is_patch=columns.is_patch),
                    notation,
                    [slot.name for slot in template.slots],
                    file,
                    line,
                ),
            )
            for template in templates
        ]

    def records(
        self, cells: Sequence[Any], line: int, problem: str | None = None
    ) -> Iterator[Incoming]:
        if any(str(cell).strip() for cell in cells[self._width :]):
            problem = problem or (
                "this row has more cells than the header. "
                "Put quotes around a cell that holds the separator."
            )
        if problem:
            yield Incoming(None, self._file, line, ((None, problem),), Row(cells, {}))
            return
        padded = [*cells, *[None] * (self._width - len(cells))]
        for template, places, table in self._tables:
            # A row need not have every record: one whose cells are all empty is not there.
            if not places or not all(is_empty(padded[at]) for at in places):
                filled = [self._filled(slot, padded) for slot in template.slots]
                for incoming in table.records(filled, line):
                    yield incoming._replace(original=Row(cells, incoming.original.record))

    def _filled(self, slot: _Slot, cells: Sequence[Any]) -> Any:
        template = slot.template
        if not isinstance(template, str):
            return template
        used = {column: cells[self._places[column]] for column in slot.columns}
        if used and all(map(is_empty, used.values())):
            return None
        if bad := next((cell for cell in used.values() if isinstance(cell, BadCell)), None):
            return bad
        if (whole := _PART.fullmatch(template)) and whole[1]:
            return used[whole[1]]  # As it is, since a typed file's cell need not be text.
        return _PART.sub(lambda part: _text(used[part[1]]) if part[1] else part[0][0], template)


def _find(column: str, names: Sequence[str | None], where: str) -> int:
    exact = [at for at, name in enumerate(names) if name == column.strip()]
    found = exact or [
        at for at, name in enumerate(names) if name and folded(name) == folded(column)
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{where}: two columns are {quoted(column)}, which the feed's template names.",
            hint="Rename or remove one.",
        )
    raise InputError(
        f"{where}: there is no column {quoted(column)}, which the feed's template names.",
        hint=suggestion(column, filter(None, names)) or "Mend the template in ontopin.toml.",
        code="missing-column",
    )


def _several(given: Any) -> Sequence[object]:
    return cast("list[object]", given) if isinstance(given, list) else [given]


def _text(cell: object) -> str:
    if (whole := whole_number(cell)) is not None:
        return str(whole)
    return "" if is_empty(cell) and not isinstance(cell, str) else str(cell)

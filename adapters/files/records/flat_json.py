"""JSON objects that are a table's rows, like `{"id": 1, "name": "Oak"}`, and not records."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

from ....ontology.errors import BadValueError, InputError, place
from ....pinning.intake.staging import DUMP_KEYS
from ....pinning.ledger.records import KEYS, REASONS_KEY, Incoming
from .inputs import stopped_at
from .notation import Notation
from .rows import Line
from .table import TableReader
from .templates import NOT_A_TABLE, TemplatedTable

_SECTIONS = ("properties", "roles")
_RECORD_KEYS = frozenset({*KEYS, "operation", REASONS_KEY})
_OPERATION_KEYS = frozenset({"operation", "reference", "at", "type", REASONS_KEY})

_WHOLE_TABLE = BadValueError(
    "this object holds a whole table, where it should be one row.",
    hint='Write an object for each row. In pandas, that is to_json(orient="records").',
    code="not-rows",
)


class FlatJson:
    """The keys of each row are its header, since writers such as Spark leave out a null."""

    def __init__(
        self,
        table_of: Callable[[str, Sequence[str]], TableReader | TemplatedTable],
        type: str | None,
        notation: Notation,
        *,
        wants_only_rows: bool,
        expects_rows: bool,
    ) -> None:
        """`expects_rows` is true if the run has an option or a folder that applies only to rows."""
        self._table_of = lru_cache(maxsize=256)(table_of)
        self._type = type
        self._notation = notation
        self._wants_only_rows = wants_only_rows
        self._expects_rows = expects_rows
        self._never_given: dict[str, InputError] | None = None

    def records(
        self, objects: Iterable[Incoming], constants: Mapping[str, str | None]
    ) -> Iterator[Incoming]:
        for incoming in objects:
            members: dict[str, Any] = incoming.record
            if not hasattr(members, "keys"):
                yield incoming
            elif self._is_row(members):
                yield from self._row(incoming, {**constants, **members})
            elif self._wants_only_rows:
                raise stopped_at(place(incoming.file, incoming.line), NOT_A_TABLE)
            else:
                if self._type and members.get("type") is None:
                    members["type"] = self._type
                yield incoming

    def check_columns_were_given(self) -> None:
        """A row may lack a column that a template names, but if all do, it is likely a typo."""
        for error in (self._never_given or {}).values():
            raise error

    def _is_row(self, members: Mapping[str, Any]) -> bool:
        if isinstance(members.get("properties"), dict) or isinstance(members.get("roles"), dict):
            return False
        if (keys := members.keys()) >= DUMP_KEYS:
            return False
        if self._wants_only_rows:
            return True
        if "operation" in keys and keys <= _OPERATION_KEYS:
            return False
        if not keys <= _RECORD_KEYS:
            return True
        # An object with only a record's keys could be a row or a record, so the options decide.
        return self._expects_rows or bool(self._type and "type" not in keys)

    def _row(self, incoming: Incoming, members: dict[str, Any]) -> Iterator[Incoming]:
        file, number = cast(str, incoming.file), cast(int, incoming.line)
        cells = {
            key: cell
            for key, cell in members.items()
            if key != REASONS_KEY and (cell or key not in _SECTIONS)
        }
        table = self._table_of(file, tuple(cells))
        complaints = [_WHOLE_TABLE] if _is_whole_table(cells) else table.complaints
        if isinstance(table, TemplatedTable) and not complaints:
            self._note_lacking(table.lacking, file)
        if complaints:
            problems = tuple((None, complaint) for complaint in complaints)
            yield Incoming(None, file, number, problems, incoming.as_given)
            return
        for made in table.records(Line(number, [*cells.values()]).cleaned(self._notation)):
            if incoming.problems:
                problems = (*incoming.problems, *made.problems)
                made = made._replace(problems=problems, original=incoming.original)
            yield made

    def _note_lacking(self, lacking: Mapping[str, BadValueError], file: str) -> None:
        if self._never_given is None:
            self._never_given = {
                column: stopped_at(file, error) for column, error in lacking.items()
            }
        self._never_given = {c: error for c, error in self._never_given.items() if c in lacking}


def _is_whole_table(members: Mapping[str, Any]) -> bool:
    """True for a pandas table in its default orient, or in "index", "split" or "table"."""
    if isinstance(members.get("data"), list) and ("columns" in members or "schema" in members):
        return True
    return bool(members) and all(
        isinstance(cell, dict) and not any(key.startswith("@") for key in cast("list[str]", cell))
        for cell in members.values()
    )

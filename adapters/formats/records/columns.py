"""A table's columns, matched to the model, and its rows as records."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

from ....ontology.errors import BadValueError, Fault, InputError, explained, place
from ....ontology.fields import Field
from ....ontology.layout import Layout
from ....ontology.literals import FLOATS, TEXTS
from ....ontology.names import folded, is_iri, local_name, quoted, suggestion
from ....ontology.vocabulary import GUFO, XSD
from ....pinning.intake.vocabulary import Vocabulary
from ....pinning.model.records import KEYS, Incoming
from .cells import Notation
from .json_records import Decoder
from .typed_cells import BadCell, is_nan, whole_number

MAX_COLUMNS = 16_384

_JSON_NUMBER = re.compile(r"\s*[+-]?\d*\.\d*([eE][+-]?\d+)?\s*")
_KEYS = [key for key in KEYS if key not in ("properties", "roles")]
_KEY_BY_FOLDED = {folded(key): key for key in _KEYS if key != "@id"}


class Row(NamedTuple):
    """A row as a file of rejects needs it: as cells, or as a record with its faulty cells too."""

    cells: Sequence[Any]
    record: dict[str, Any]


class _Target(NamedTuple):
    """Where the cells of one column go, in rows of one type."""

    section: str | None
    name: str
    read: Callable[[Any], list[Any]]
    is_cleared_if_empty: bool = False


class Columns:
    """What the tables of one run share: the model's names, `--type` and `--map`."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        type: str | None,
        renamed: Mapping[str, str | None],
        *,
        is_patch: bool = False,
        also_known: Sequence[str] = (),
    ) -> None:
        self.type = type
        self.is_patch = is_patch
        self.catalog = vocabulary.catalog
        self.vocabulary = vocabulary
        self._renamed = renamed
        self._unmatched = dict.fromkeys(renamed)
        self._always_known = {*map(folded, (*renamed, *also_known)), *_KEY_BY_FOLDED} - {""}

    def names_of(self, header: Sequence[str]) -> list[str | None]:
        """What each column stands for; `None` if it is dropped."""
        written = [column.strip() or _unnamed(at) for at, column in enumerate(header)]
        names: list[str | None] = [None if is_index(text) else text for text in written]
        for column, name in self._renamed.items():
            # An exact match comes first, so that "Price $" and "Price €" can be told apart.
            found = [at for at, text in enumerate(written) if text == column.strip()] or [
                at
                for at, text in enumerate(written)
                if folded(text) == folded(column) and text not in self._renamed
            ]
            for at in found:
                names[at] = (name or "").strip() or None
                self._unmatched.pop(column, None)
        return names

    def recognises(self, cell: str) -> bool:
        """Whether this could be a cell of the header."""
        key = folded(cell[:200])
        names = _by_folded(self.vocabulary.layout(self.type)) if self.type else self.names
        iri = self.catalog.expand(cell.strip())
        return key in self._always_known or key in names or iri in self.catalog.properties

    @cached_property
    def names(self) -> dict[str, str]:
        """Those of every type, for a table whose rows say their own."""
        layouts = (self.catalog.layout(concept.iri) for concept in self.catalog.domain_concepts)
        fields = {field for layout in layouts for field in _members(layout)}
        return {key: field.name for field in fields for key in _spellings(field)}

    def remarks(self) -> list[Fault]:
        return [Fault(f"--map: no column is named {quoted(c)}.") for c in self._unmatched]


class Table:
    def __init__(
        self,
        columns: Columns,
        notation: Notation,
        header: Sequence[str],
        file: str,
        line: int | None,
    ) -> None:
        self._columns = columns
        self._notation = notation
        self._file = file
        self._where = place(file, line)
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{self._where}: a table may have at most {MAX_COLUMNS:,} columns.")
        self._header = header
        self._names = columns.names_of(header)
        self._targets = lru_cache(maxsize=1024)(self._targets_for)
        self._given_layout = columns.vocabulary.layout(columns.type)
        keys = [name and _key(name, self._given_layout) for name in self._names]
        self._operation_at = _operation_columns(self._names, self._given_layout)
        for at, key in self._operation_at.items():
            keys[at] = key
        self._type_at = keys.index("type") if "type" in keys else None
        self._check_header(keys)

    def records(
        self, cells: Sequence[Any], line: int, problem: str | None = None
    ) -> tuple[Incoming]:
        """The row's one record. A cell is text or, from Parquet, a typed value."""
        return (self._incoming(cells, line, problem),)

    def _incoming(self, cells: Sequence[Any], line: int, problem: str | None) -> Incoming:
        written_type = self._type(cells)
        try:
            layout = self._columns.vocabulary.layout(written_type)
        except ValueError:
            layout = self._columns.catalog.layout()  # The pinner says what is wrong with it.
        targets = self._targets(layout)
        record: dict[str, Any] = {"type": written_type}
        faulty: list[tuple[_Target, Any, ValueError]] = []
        for at, cell in enumerate(cells):
            if cell is None or cell == "":
                continue
            if target := targets[at] if at < len(targets) else _stray(at):
                try:
                    _put(record, target, target.read(cell))
                except ValueError as error:
                    faulty.append((target, str(cell) if isinstance(cell, BadCell) else cell, error))
        for target in targets if self._columns.is_patch else ():
            if target and target.is_cleared_if_empty:
                record.setdefault("properties", {}).setdefault(target.name, None)
        if problem:
            return Incoming(None, self._file, line, ((None, problem),), Row(cells, record))
        whole = record
        if faulty:
            whole = {k: {**v} if k in ("properties", "roles") else v for k, v in record.items()}
            for target, cell, _ in faulty:
                # In JSON, a doubtful 1.234 would pass for a sound number before it was mended.
                _put(whole, target, [f"{cell}?" if _JSON_NUMBER.fullmatch(str(cell)) else cell])
        problems = tuple((t.name, explained(error, t.name)) for t, _, error in faulty)
        return Incoming(record, self._file, line, problems, Row(cells, whole))

    def _type(self, cells: Sequence[Any]) -> Any:
        at = self._type_at
        cell = None if at is None or at >= len(cells) else cells[at]
        if isinstance(cell, str):
            cell = _array(cell) or cell.strip()
        return cell or self._columns.type

    def _check_header(self, keys: list[str | None]) -> None:
        if self._type_at is None and not (self._columns.type or self._operation_at):
            raise InputError(
                f"{self._where}: what are these rows? Name their class with --type, "
                'or add a "type" column.'
            )
        if twice := next((k for k in _KEYS if keys.count(k) > 1 and k != "derived_from"), None):
            raise InputError(
                f'{self._where}: two columns are "{twice}".', hint="Rename or remove one."
            )
        layout = self._given_layout
        complaints = [
            f"{self._where}: {complaint}"
            for column, name, key in zip(self._header, self._names, keys, strict=True)
            if name and column.strip() and not key
            if (complaint := self._complaint(layout, column.strip(), name))
        ]
        if complaints:
            unlisted = [f"and {len(complaints) - 50:,} more columns"] * (len(complaints) > 50)
            raise InputError("\n".join([*complaints[:50], *unlisted]))

    def _complaint(self, layout: Layout, column: str, name: str) -> str | None:
        try:
            if self._field(layout, name):
                return None
        except ValueError as error:
            return str(error)
        if self._type_at is None:
            owner, choices = layout.name, [*layout.fields, *layout.roles]
        elif folded(name) in self._columns.names:
            return None
        else:
            owner, choices = "the model", [*self._columns.names.values()]
        shown = quoted(column)[1:-1]
        hint = suggestion(name, [*choices, "id", "valid_from", "valid_to", "state"])
        return (
            f"{owner} has nothing for the column {quoted(name)}.{hint} "
            f'Rename it with --map "{shown}=NAME", or drop it with --map "{shown}=".'
        )

    def _field(self, layout: Layout, name: str) -> Field | None:
        iri = self._columns.catalog.expand(name)
        if layout.named(name) or (is_iri(iri) and (iri != name or "/" in iri or "#" in iri)):
            return self._columns.vocabulary.field(layout, name)
        found = _by_folded(layout).get(folded(name), [])
        if len(found) > 1:
            choices = " or ".join(field.property.iri for field in found)
            raise BadValueError(
                f"the column {quoted(name)} could be {choices}.", hint="Say which with --map."
            )
        return found[0] if found else None

    def _targets_for(self, layout: Layout) -> list[_Target | None]:
        return [
            None if name is None or at == self._type_at else self._target(layout, at, name)
            for at, name in enumerate(self._names)
        ]

    def _target(self, layout: Layout, at: int, name: str) -> _Target | None:
        if name == _unnamed(at):
            return _stray(at)
        if key := self._operation_at.get(at) or _key(name, layout):
            is_time = key in ("valid_from", "valid_to", "at")
            spell = self._notation.speller(XSD.dateTime if is_time else None)
            reader = _CellReader(
                str.strip if key in ("state", "operation") else spell,
                is_name=not is_time,
                may_be_several=key == "derived_from",
            )
            return _Target(None, key, reader)
        with suppress(ValueError):
            if field := self._field(layout, name):
                is_text = not field.is_link and field.datatype in (None, *TEXTS)
                reader = _CellReader(
                    self._notation.speller(field.datatype),
                    is_name=field.is_link or field.datatype in TEXTS,
                    is_text=is_text,
                    may_be_several=not is_text or field.max_count != 1,
                    keeps_nan=field.datatype in FLOATS,
                )
                section = "roles" if layout.is_role(field) else "properties"
                return _Target(section, field.name, reader, section == "properties")
        # It is another type's column. The pinner refuses a value in it, and says whose it is.
        return _Target("properties", name, _CellReader(str))


class _CellReader(NamedTuple):
    spell: Callable[[str], str]
    is_name: bool = False
    """A whole number, as Parquet may hold an id or a code, stands for its digits."""
    is_text: bool = False
    may_be_several: bool = False
    keeps_nan: bool = False

    def __call__(self, cell: Any) -> list[Any]:
        if isinstance(cell, BadCell):
            raise cell.error
        if not isinstance(cell, str):
            items = cast(list[Any], cell) if isinstance(cell, list) else [cell]
            return [self._typed(item) for item in items if self.keeps_nan or not is_nan(item)]
        if self.may_be_several and cell[0] == "[" and (items := _array(cell)) is not None:
            # In a column of text, "[1]" is more likely a footnote than a list.
            is_list_of_texts = bool(items) and all(isinstance(i, str | dict) for i in items)
            if is_list_of_texts or not self.is_text:
                return items
        return [] if cell.isspace() and not self.is_text else [self.spell(cell)]

    def _typed(self, value: Any) -> Any:
        whole = whole_number(value) if self.is_name else None
        return value if whole is None else str(whole)


def _array(cell: str) -> list[Any] | None:
    if cell.startswith("["):
        decoder = Decoder()
        with suppress(ValueError):
            items = decoder.value(cell)
            return None if decoder.problems else items
    return None


def _put(record: dict[str, Any], target: _Target, values: list[Any]) -> None:
    """Columns with one name add up to a list."""
    if values:
        holder = record.setdefault(target.section, {}) if target.section else record
        if (before := holder.get(target.name)) is not None:
            values = [*(cast(list[Any], before) if isinstance(before, list) else [before]), *values]
        holder[target.name] = values[0] if len(values) == 1 else values


def _key(name: str, layout: Layout) -> str | None:
    """The record's own key, unless the type has a better use for the name, as an address has."""
    key = "@id" if name.lower() == "@id" else ":" not in name and _KEY_BY_FOLDED.get(folded(name))
    gives_way = (key == "type" and layout.types) or (key == "state" and not layout.lifecycle)
    return None if gives_way and key in layout.fields else key or None


def _operation_columns(names: Sequence[str | None], layout: Layout) -> dict[int, str]:
    """A table can end and retract too, unless its type has a better use for these names."""
    keys = {"operation", "reference", "at"} - _by_folded(layout).keys()
    found = {at: folded(name) for at, name in enumerate(names) if name and folded(name) in keys}
    return found if {"operation", "reference"} <= {*found.values()} else {}


def is_index(column: str) -> bool:
    """The name under which pandas saves an index that has none."""
    return column.startswith("__index_level_")


def _unnamed(at: int) -> str:
    return f"column {at + 1}"


def _stray(at: int) -> _Target:
    def refuse(cell: Any) -> list[Any]:
        if not str(cell).strip():
            return []
        raise BadValueError(
            f"{quoted(cell)} is under no heading.",
            hint="Put quotes around a cell that holds the separator, or drop a column that has "
            f'no name with --map "{_unnamed(at)}=".',
        )

    return _Target("properties", _unnamed(at), refuse)


def _members(layout: Layout) -> Iterable[Field]:
    groups = layout.roles, layout.fields, layout.gufo_fields, layout.borrowed
    return [field for group in groups for field in group.values()]


def _spellings(field: Field) -> set[str]:
    """A role that the model leaves unnamed has no property of its own."""
    iri = field.property.iri
    own_name = field.property.name if iri == GUFO.mediates else local_name(iri)
    return {folded(field.property.name), folded(own_name)}


@lru_cache(maxsize=1024)
def _by_folded(layout: Layout) -> dict[str, list[Field]]:
    found: dict[str, list[Field]] = {}
    for field in _members(layout):
        for key in _spellings(field):
            rivals = found.setdefault(key, [])
            if not rivals or field.name not in layout.gufo_fields:
                rivals.append(field)
    return found

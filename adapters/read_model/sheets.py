"""A commit's entries in columns, so that a query reads only the properties that it names.

Decoding whole entries would take most of a first query's time. A *sheet* has the entries of one
commit that have the same form. Sheets are stored for large commits, and made as needed for others.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import orjson

from ...pinning.ledger.entries import Entry

_FEWEST_STORED = 100
_HEADS = "@"
"""The name of the row with all but the values. No property has it."""

_Columns: TypeAlias = dict[str, Sequence[Any]]
"""For one property: by the number of each sheet that has it, its values there."""


class Form(NamedTuple):
    operation: str
    types: Sequence[str]
    state: str | None
    role_names: Sequence[str]
    keys: Sequence[str] | None
    """Those of the payload, or `None` if it may have a nested value."""
    is_ordinary: bool
    """False for versions that were erased, or first recorded in another store."""
    is_alone: bool
    """False if the commit has other entries of the same elements."""


class Sheet(NamedTuple):
    form: Form
    identity_hashes: Sequence[str]
    iris: Sequence[str]
    versions: Sequence[int]
    starts: Sequence[int]
    ends: Sequence[int]
    roles: Sequence[Sequence[tuple[str, str]]]
    """Each role's name, with its participant."""
    values: Callable[[str], Sequence[Any]]
    """Those under a key of the payload."""


def store(db: sqlite3.Connection, number: int, entries: Sequence[Entry]) -> None:
    if len(entries) >= _FEWEST_STORED:
        heads, columns = _arranged(entries)
        rows = ((number, name, orjson.dumps(c)) for name, c in (columns | {_HEADS: heads}).items())
        db.executemany("INSERT INTO sheets VALUES (?, ?, ?)", rows)


def read(db: sqlite3.Connection, number: int) -> list[Sheet]:
    """Empty unless they are stored."""

    def stored(name: str) -> Any:
        query = "SELECT cells FROM sheets WHERE number = ? AND name = ?"
        rows = db.execute(query, [number, name]).fetchall()
        try:
            return orjson.loads(rows[0][0]) if rows else None
        except ValueError as error:
            raise sqlite3.DatabaseError("a sheet is malformed") from error

    return _sheets(stored(_HEADS) or (), cache(stored))


def made_of(entries: Sequence[Entry]) -> list[Sheet]:
    heads, columns = _arranged(entries)
    return _sheets(heads, columns.get)


def _sheets(heads: Iterable[Any], columns: Callable[[str], _Columns | None]) -> list[Sheet]:
    def values(number: int, key: str) -> Sequence[Any]:
        if (found := columns(key)) is None:
            raise FileNotFoundError("an erasure has just removed the sheet")
        return found[str(number)]

    return [
        Sheet._make([Form._make(form), *cells, partial(values, number)])
        for number, (form, *cells) in enumerate(heads)
    ]


def _arranged(entries: Sequence[Entry]) -> tuple[list[Any], dict[str, _Columns]]:
    counts = Counter([entry.identity_hash for entry in entries])
    by_form = defaultdict[tuple[Any, ...], list[tuple[Any, ...]]](list)
    for entry in entries:
        key, version, _, _, _, operation, start, end, element, content = entry[:10]
        types, state, bindings, (text, _) = content
        roles = [(each.role_name, each.participant) for each in bindings] if bindings else ()
        role_names = tuple(dict(roles)) if roles else ()
        is_flat, is_ordinary = text.find("{", 1) < 0, bool(text) and not entry.origin
        values: dict[str, Any] = orjson.loads(text) if text and is_flat else {}
        keys = tuple(values) if is_flat else None
        form = operation, types, state, role_names, keys, is_ordinary, counts[key] == 1
        by_form[form].append((key, element[0], version, start, end, roles, *values.values()))
    heads: list[Any] = []
    columns = defaultdict[str, _Columns](dict)
    for number, (form, rows) in enumerate(by_form.items()):
        cells = list(zip(*rows, strict=True))
        heads.append((form, *cells[:6]))
        for key, column in zip(Form._make(form).keys or (), cells[6:], strict=True):
            columns[key][str(number)] = column
    return heads, columns

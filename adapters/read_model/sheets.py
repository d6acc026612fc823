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
    """A writer waits for this, so it works on whole columns."""
    if not entries:
        return [], {}
    keys, versions, _, _, _, operations, starts, ends, elements, contents, _, origins, *_ = (
        _columns(entries)
    )
    types, states, bindings, payloads = _columns(contents)
    values: list[dict[str, Any] | None]
    values = [payload.values() if payload.text.find("{", 1) < 0 else None for payload in payloads]
    roles = [[(b.role_name, b.participant) for b in each] if each else () for each in bindings]
    counts = Counter(keys)
    forms = zip(
        operations,
        types,
        states,
        [tuple(dict(each)) if each else () for each in roles],
        [None if each is None else tuple(each) for each in values],
        [not (origin or each.is_erased) for each, origin in zip(payloads, origins, strict=True)],
        [counts[key] == 1 for key in keys],
        strict=True,
    )
    by_form = defaultdict[tuple[Any, ...], list[int]](list)
    for row, form in enumerate(forms):
        by_form[form].append(row)
    cells = keys, [element.ontology_iri for element in elements], versions, starts, ends, roles
    heads: list[Any] = []
    columns = defaultdict[str, _Columns](dict)
    for number, (form, rows) in enumerate(by_form.items()):
        heads.append((form, *([column[row] for row in rows] for column in cells)))
        theirs = _columns([(values[row] or {}).values() for row in rows])
        for key, column in zip(Form._make(form).keys or (), theirs, strict=True):
            columns[key][str(number)] = column
    return heads, columns


def _columns(rows: Iterable[Iterable[Any]]) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True))

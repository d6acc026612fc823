"""Private SQLite databases, which spill to disk as they grow, and values packed for them."""

import pickle
import sqlite3
from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing, contextmanager
from typing import Any, cast

import orjson

from ...ontology.errors import BackendError
from ...pinning.ledger.entries import Content, Link, Payload
from ...pinning.ledger.identity import Binding

ANY_OF = "IN (SELECT value FROM json_each(?))"
"""Takes one parameter, from `listed`."""


@contextmanager
def scratch_database(schema: str) -> Generator[sqlite3.Connection]:
    """Only this process can reach it, so what is unpickled from it is its own."""
    try:
        # A server takes each item of a stream in whichever thread is free.
        with closing(sqlite3.connect("", check_same_thread=False)) as db:
            db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16384; {schema}")
            yield db
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        raise BackendError(
            f"the records could not be staged in the temporary folder: {error}.",
            hint="Free some space there, or name another with TMPDIR.",
            code="no-scratch-space",
        ) from error


def listed(values: Collection[str | int]) -> str:
    return orjson.dumps(list(values)).decode()


def pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


# Pickling named tuples costs as much as validating the record, so these go as plain ones.

named: Callable[[type[Any], Iterable[object]], Any] = cast(Any, tuple).__new__
"""`named(Link, fields)` is `Link._make(fields)` in half the time, for it does not count them."""


def plain_content(content: Content) -> tuple[object, ...]:
    types, state, roles, payload = content
    return types, state, roles and [*map(tuple, roles)], tuple(payload)


def named_content(plain: tuple[Any, ...]) -> Content:
    types, state, roles, payload = plain
    bindings = roles and tuple([named(Binding, role) for role in roles])
    return named(Content, (types, state, bindings, named(Payload, payload)))


def plain_links(links: Collection[Link]) -> list[tuple[object, ...]]:
    return [*map(tuple, links)]


def named_links(plain: list[tuple[Any, ...]]) -> tuple[Link, ...]:
    return tuple([named(Link, link) for link in plain])

"""Rewrites: what migrations made of the rows that may hold again, such as a row that lost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from ...ontology.errors import RefusedError, fault_of
from ..ledger.entries import Payload
from .rows import Json, Row, read_row

RowKey: TypeAlias = tuple[object, ...]

UNMIGRATED = "unmigrated"


class Rewrite(NamedTuple):
    """The payroll said that Dana's code is 5, and a script made that NEW-5. Then `said` has the 5,
    and `result` has NEW-5. The statement stays as it is, and is read through its rewrite."""

    feed: str | None
    """`None` for a version, a correction or an earlier pin."""
    said: Row
    """It cites the migration."""
    result: Row | None
    """What all the migrations so far have made of it, or `None` if one could not convert it."""


class Rewrites(NamedTuple):
    """All of one element's, which one mark holds."""

    each: tuple[Rewrite, ...]

    @property
    def rows(self) -> list[Row]:
        return [row for _, said, result in self.each for row in (said, result) if row]

    def as_json(self) -> Json:
        return {
            "feeds": [feed for feed, _, _ in self.each],
            "rows": [said.as_json() for _, said, _ in self.each],
            "results": [result and result.as_json() for _, _, result in self.each],
        }


def read_rewrites(fields: Json, stored_in: int, payload_of: Callable[[str], Payload]) -> Rewrites:
    read = partial(read_row, stored_in=stored_in, payload_of=payload_of)
    columns = zip(fields["feeds"], fields["rows"], fields["results"], strict=True)
    return Rewrites(
        tuple(Rewrite(feed, read(said), new and read(new)) for feed, said, new in columns)
    )


def key_of(row: Row) -> RowKey:
    """The same values, said again after a migration, are another row."""
    return row.written_in, *row.saying[:4]


def cannot_return(name: str, migration: int) -> RefusedError:
    problem = (
        f"{name}: this would bring back values from before the migration of commit {migration}, "
        "which did not convert them. Nothing was written."
    )
    hint = f"Run `ontopin revert {migration}` first, and migrate again afterwards."
    return RefusedError([fault_of(problem, hint, UNMIGRATED)])

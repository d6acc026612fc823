"""Statements: what each extract of a feed said about one element."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..ledger.canonical import json_hash
from ..ledger.citations import Citation
from ..ledger.entries import FUTURE, Payload
from ..ledger.identity import Name
from .rows import Json, Row, read_row

DROPPED = "dropped"
"""The value of the mark of a statement with no rows."""


class Statement(NamedTuple):
    """The rows that one extract has for one element, by their starts.

    If Monday's payroll lists Dana's two salaries, each with its start, those two rows are the
    payroll's statement about her as of Monday. If it does not list her, the statement is empty.
    """

    rows: tuple[Row, ...] = ()
    is_patch: bool = False
    own: Name | None = None
    """If the feed has ids of its own, the element that the rows make if they match no other."""
    is_partial: bool = False
    """True if a rejected row may have been of the element, so that nothing is to be ended."""

    @property
    def is_dated(self) -> bool:
        return any(row.start is not None or row.end is not None for row in self.rows)

    def says_the_same_as(self, other: "Statement") -> bool:
        sayings = [row.saying for row in self.rows], [row.saying for row in other.rows]
        return self[1:] == other[1:] and sayings[0] == sayings[1]

    def cited_as(self, citation: Citation) -> "Statement":
        return self._replace(rows=tuple(row._replace(citation=citation) for row in self.rows))

    @property
    def digest(self) -> str:
        """Two statements have the same digest if they say the same."""
        return digest_of([row.said_json() for row in self.rows], self.is_patch, self.own)

    def as_json(self) -> Json:
        fields: Json = {"rows": [row.as_json() for row in self.rows]}
        optional = {"patch": self.is_patch, "own": self.own and [*self.own]}
        optional["partial"] = self.is_partial
        return fields | {name: value for name, value in optional.items() if value}


NO_ROWS = Statement()
SILENCE = Statement(is_partial=True)
"""What an extract says of an element whose rows were all rejected."""


def read_statement(fields: Json, stored_in: int, payload_of: Callable[[str], Payload]) -> Statement:
    rows = tuple(read_row(row, stored_in, payload_of) for row in fields["rows"])
    own = Name(*fields["own"]) if "own" in fields else None
    return Statement(rows, fields.get("patch", False), own, fields.get("partial", False))


def digest_of(said_rows: Sequence[Json], is_patch: bool, own: Sequence[object] | None) -> str:
    return json_hash([is_patch, own and [*own], said_rows])[:32]


class Statements:
    """One feed's statements about one element, along the times of the feed's extracts.

    A statement is kept only where it differs from that of the extract before. So an extract that
    repeats the last one takes no space for its rows.
    """

    def __init__(self, changes: Iterable[tuple[int, Statement]] = ()) -> None:
        self._changes = dict(changes)
        self._times = sorted(self._changes)

    def __iter__(self) -> Iterator[tuple[int, Statement]]:
        return ((time, self._changes[time]) for time in self._times)

    @property
    def has_rows(self) -> bool:
        return any(statement.rows for statement in self._changes.values())

    def at(self, as_of: int) -> Statement:
        """That of the extract as of this time."""
        index = bisect_right(self._times, as_of) - 1
        return self._changes[self._times[index]] if index >= 0 else NO_ROWS

    def last_heard(self, as_of: int) -> Statement:
        """The same, but passing over the extracts that were silent about the element."""
        said = (self._changes[time] for time in reversed(self._times) if time <= as_of)
        return next((statement for statement in said if statement != SILENCE), NO_ROWS)

    def is_first_said_at(self, as_of: int) -> bool:
        return as_of in self._changes

    def set(self, as_of: int, statement: Statement, next_extract: tuple[int, int] | None) -> None:
        """Change what one extract says, and leave what the later ones say as it is.

        `next_extract` is the time of the one after it, and the number of the commit that has it.
        """
        until, commit = next_extract or (FUTURE, 0)
        earlier, later = self.at(as_of - 1), self.at(until)
        replaced = [time for time in self._times if as_of <= time < until]
        if next_extract and until not in self._changes and not later.says_the_same_as(statement):
            # The next extract only repeated these rows, so its own lines were never stored.
            self._changes[until] = later.cited_as(Citation(commit=commit)) if replaced else later
        for time in replaced:
            del self._changes[time]
        if not statement.says_the_same_as(earlier):
            self._changes[as_of] = statement
        self._times = sorted(self._changes)

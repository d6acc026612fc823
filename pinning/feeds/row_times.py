"""When each row of one feed holds, given all the feed's statements about an element.

- A row with no dates holds from its extract until the next one that says something else.
- Dated rows are the whole timeline, in place of what earlier extracts said. But if the first
  starts at or after an earlier extract, it is news: what that extract saw stays true until then.
- An element that has no row ends at the time of the extract.
- An extract with `since` says nothing about the time before that.
- An extract in which a row of the element was rejected ends nothing that earlier ones said.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..ledger.entries import FUTURE, PAST
from ..ledger.spans import sweep
from .extracts import Extracts
from .rows import Row
from .statements import NO_ROWS, SILENCE, Statement, Statements


class HeldRow(NamedTuple):
    """A row, and an interval over which its feed says it."""

    start: int
    end: int
    row: Row
    is_patch: bool


class _Turn(NamedTuple):
    """An extract that says something new about the element."""

    as_of: int
    statement: Statement
    is_dated: bool


class _Question(NamedTuple):
    """What did the extract as of this time say about the valid time from `start` to `end`?"""

    as_of: int
    start: int = PAST
    end: int = FUTURE
    begun_by: int = FUTURE
    """Rows that start later than this do not count: the extract had not seen them hold."""


def held_rows(statements: Statements, extracts: Extracts) -> list[HeldRow]:
    """Rows that overlap are of one statement, and the later in the list lies over the earlier."""
    return _held_after(_turns(statements, extracts), extracts)


def _held_after(turns: Sequence[_Turn], extracts: Extracts) -> list[HeldRow]:
    times = [turn.as_of for turn in turns]
    held: list[HeldRow] = []
    # The last extract answers what it can, and leaves the rest to earlier ones.
    questions = [_Question(FUTURE)]
    while questions:
        asked = questions.pop()
        if asked.start < asked.end and (index := bisect_right(times, asked.as_of)):
            turn = turns[index - 1]
            answer = _answer_dated if turn.is_dated else _answer_undated
            intervals, rest = answer(turn, asked, extracts)
            for start, end, row in intervals:
                if max(start, asked.start) < min(end, asked.end):
                    bounds = max(start, asked.start), min(end, asked.end)
                    held.append(HeldRow(*bounds, row, turn.statement.is_patch))
            questions += rest
    return held


_Answer = tuple[Sequence[tuple[int, int, Row]], list[_Question]]


def _answer_undated(turn: _Turn, asked: _Question, _: Extracts) -> _Answer:
    intervals = [(turn.as_of, row.interval[1], row) for row in turn.statement.rows]
    end = min(asked.end, turn.as_of, *(end for _, end, _ in intervals))
    return intervals, [_Question(turn.as_of - 1, asked.start, end)]


def _answer_dated(turn: _Turn, asked: _Question, extracts: Extracts) -> _Answer:
    since = extracts.since(turn.as_of)
    rows = [row for row in turn.statement.rows if row.interval[0] <= asked.begun_by]
    rest = [_Question(turn.as_of - 1, asked.start, min(asked.end, since))]
    first_start = turn.statement.rows[0].interval[0]
    if (witness := extracts.latest_by(min(first_start, turn.as_of - 1))) is not None:
        end = min(asked.end, first_start) if rows else asked.end
        rest.append(_Question(witness, max(asked.start, since), end, begun_by=witness))
    return [(max(start, since), end, row) for start, end, row in dated_intervals(rows)], rest


def dated_intervals(rows: Sequence[Row]) -> list[tuple[int, int, Row]]:
    """A row with no end lies under the later ones, until another with no end takes its place."""
    intervals: list[tuple[int, int, Row]] = []
    next_open: Row | None = None
    for row in reversed(rows):
        start, end = row.interval
        if row.end is None:
            if next_open and {*row.named} <= {*next_open.named}:
                end = next_open.interval[0]
            next_open = row
        intervals.append((start, end, row))
    return intervals[::-1]


def laid_over(statement: Statement, held: Sequence[HeldRow]) -> Statement:
    """A whole statement in which these dated rows lie over what the feed has said so far. A row
    with no end stops at the next change, which a rejected row may have repeated."""
    changes = sorted({time for each in held for time in (each.start, each.end)})
    laid = [(start, end, row) for start, end, row, _ in held]
    for start, end, row in dated_intervals(statement.rows):
        if row.end is None:
            end = min([end, *(time for time in changes if time > start)])
        laid.append((start, end, row))
    rows = [
        laid[max(present)][2]._replace(start=start, end=None if end == FUTURE else end)
        for start, end, present in sweep((start, end, n) for n, (start, end, _) in enumerate(laid))
        if present
    ]
    return statement._replace(rows=tuple(rows), is_partial=False)


def is_dated(statement: Statement, before: Statement, was_dated: bool) -> bool:
    """A row that had no dates, and gains only an end, keeps the history that it has."""
    rows = statement.rows
    if len(rows) == 1 and rows[0].start is None and before.rows and not was_dated:
        return False
    return statement.is_dated


def _turns(statements: Statements, extracts: Extracts) -> list[_Turn]:
    turns: list[_Turn] = []
    last = _Turn(PAST, NO_ROWS, False)
    widenings = set(extracts.widenings)
    for as_of, statement in _changes(statements, extracts):
        if statement == SILENCE:
            continue
        if statement.is_partial:
            statement = laid_over(statement, _held_after(turns, extracts))
        if as_of in widenings or not statement.says_the_same_as(last.statement):
            last = _Turn(as_of, statement, is_dated(statement, last.statement, last.is_dated))
            turns.append(last)
    return turns


def _changes(statements: Statements, extracts: Extracts) -> Iterator[tuple[int, Statement]]:
    """An extract that speaks of more time says something new, even with the same rows."""
    times = sorted({*dict(statements), *extracts.widenings})
    return ((as_of, statements.at(as_of)) for as_of in times)

"""Fills a worker's new store from a projection. The worker loads while the next lines are made."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from ...pinning.ledger.batching import batches
from ..read_model.reading import Reading
from .process import Change, Patience, Worker
from .projection import Projected, Projection
from .reach import Reached
from .refusals import refusal

_ELEMENTS_AT_ONCE = 1_000
_BLOCKS_AT_ONCE = 5_000
_STEPS = """
    SELECT start AS time, 2 * is_shared + 1, lines, rowid AS number FROM blocks
    WHERE :start < start AND start < :end
    UNION ALL SELECT end, 2 * is_shared, lines, rowid FROM blocks WHERE end < :end
    ORDER BY time, number"""
"""The second column is the place of the lines in a `Change`."""


class Step(NamedTuple):
    time: int
    changes: Iterator[Change]


def fill(
    reading: Reading,
    worker: Worker,
    projection: Projection,
    patience: Patience,
    reached: Reached | None = None,
) -> None:
    """At one point."""
    with filled(reading, worker, projection, patience, reached):
        pass


@contextmanager
def filled(
    reading: Reading,
    worker: Worker,
    projection: Projection,
    patience: Patience,
    reached: Reached | None,
) -> Generator[Iterator[Step]]:
    """Fill the store as it is at the span's start, and give the steps that take it to the end.

    A temporary SQLite database sorts the steps outside memory.
    """
    start, end = projection.start, projection.span.end
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE blocks (start INT, end INT, is_shared INT, lines TEXT)")
        for steady, blocks in _all(reading, projection, patience, reached):
            if patience.is_cancelled:
                raise refusal("cancelled")
            worker.load("".join(steady))
            db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?)", blocks)
        reading.require_same_history()
        first = "SELECT lines FROM blocks WHERE start <= ? AND NOT is_shared"
        for rows in batches(db.execute(first, [start]), _ELEMENTS_AT_ONCE):
            worker.load("".join(lines for (lines,) in rows))
        first = "SELECT start, 3, lines FROM blocks WHERE start <= ? AND is_shared"
        for change in _changes(db.execute(first, [start])):
            worker.change(change)
        rows = db.execute(_STEPS, {"start": start, "end": end})
        worker.wait()
        yield (Step(time, _changes(of_one)) for time, of_one in groupby(rows, itemgetter(0)))


def _all(
    reading: Reading, projection: Projection, patience: Patience, reached: Reached | None
) -> Iterator[Projected]:
    yield projection.of_model()
    if reached:
        yield from projection.of_commits(sorted(reached.commits))
        yield projection.of_elements(sorted(reached.histories))
        return
    yield from projection.of_commits(range(1, projection.commit + 1))
    yield projection.of_source_ids(0)
    done, total = 0, reading.entries.count_between(0, projection.commit)
    for projected, count in projection.of_all_elements(reading.entries):
        yield projected
        done += count
        if patience.on_progress and total > _ELEMENTS_AT_ONCE:
            patience.on_progress(done / total)


def _changes(rows: Iterable[tuple[int, int, str]]) -> Iterator[Change]:
    for some in batches(rows, _BLOCKS_AT_ONCE):
        texts: list[list[str]] = [[], [], [], []]
        for row in some:
            texts[row[1]].append(row[2])
        yield Change(*map("".join, texts))

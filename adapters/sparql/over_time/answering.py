"""A query over time: one RDF store goes through every change that the query can see.

The store is of the same kind as a view, so the engine meets its quads in the same order. That
makes even LIMIT, SAMPLE and GROUP_CONCAT choose as they do at a single time.

A query at one point that reaches only a few elements is answered here too, as a span of one moment.
"""

from collections.abc import Generator, Iterable
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import orjson
import pyoxigraph as ox

from ....ontology.errors import InputError
from ....pinning.ledger.entries import PAST
from ....pinning.read.ledger import Point
from ...read_model.reading import Reading
from .. import limits
from ..folders import Scratch
from ..loading import Loader
from ..preparing import Prepared
from ..process import Patience, Worker, WorkerReply
from ..reach import Reached, reached_by
from ..refusals import refusal
from ..span import FIRST_DAY, Span
from .changes import QuadChange, QuadChanges
from .periods import Periods


def answer_over_time(
    reading: Reading,
    worker: Worker,
    scratch_folder: Path,
    asked: Prepared,
    span: Span,
    known: int,
    patience: Patience,
) -> WorkerReply:
    # Tried on an empty store, so that a faulty query is refused before the ledger is read.
    with worker.watched(patience):
        trial = worker.ask(asked.request, None)
    if trial.kind not in ("rows", "boolean", "triples"):
        return trial
    periods = Periods(span, _variables(trial, asked, span), limits.MAX_RESULT_BYTES)
    # Without a start, `every` begins at the first time that any element at all names.
    needs_all = span.every and span.start == PAST
    reached = None if needs_all else reached_by(reading.ledger, asked, span, known)
    with (
        _store(reading, scratch_folder, reached, asked, span, known, patience) as (folder, steps),
        closing(worker),  # It holds the store open.
        worker.watched(patience),
    ):
        for time, removed, added in steps:
            reply = worker.ask(asked.request | {"removed": removed, "added": added}, folder)
            if reply.kind != trial.kind:
                return reply
            periods.add(time, reply.body)
    return WorkerReply("rows", periods.document())


def answer_from_excerpt(
    reading: Reading,
    worker: Worker,
    scratch_folder: Path,
    asked: Prepared,
    point: Point,
    patience: Patience,
) -> WorkerReply | None:
    """At a point, from only the elements that the query can reach, unless they are many."""
    span, known = Span(point.valid, point.valid + 1, None), point.known
    if (reached := reached_by(reading.ledger, asked, span, known)) is None:
        return None
    request = asked.request | {"closes": True}
    if asked.sight.depends_on_order:
        with (
            _store(reading, scratch_folder, reached, asked, span, known, patience) as (folder, _),
            worker.watched(patience),
        ):
            return worker.ask(request, folder)
    # A store in memory is made far sooner, but meets its quads in another order.
    with closing(QuadChanges(reading.ledger, asked.sight, span, known)) as changes:
        lines = [*changes.gather(reached, lambda: None, None), *changes.held_at(point.valid)]
    reading.require_same_history()
    with worker.watched(patience):
        return worker.ask(request | {"removed": "", "added": "".join(sorted(lines))}, None)


@contextmanager
def _store(
    reading: Reading,
    scratch_folder: Path,
    reached: Reached | None,
    asked: Prepared,
    span: Span,
    known: int,
    patience: Patience,
) -> Generator[tuple[Path, Iterable[QuadChange]]]:
    """A store as it is at the span's start, with the steps that take it to the end."""

    def stop_if_cancelled() -> None:
        if patience.is_cancelled:
            raise refusal("cancelled")

    with (
        closing(Scratch(scratch_folder)) as scratch,
        closing(QuadChanges(reading.ledger, asked.sight, span, known)) as changes,
    ):
        constant = changes.gather(reached, stop_if_cancelled, patience.on_progress)
        start = _load(scratch.path, constant, changes, span)
        reading.require_same_history()
        yield scratch.path, chain([QuadChange(start, "", "")], changes.between(start, span.end))


def _load(folder: Path, constant: Iterable[str], changes: QuadChanges, span: Span) -> int:
    """Make the store as it is at the first time that is asked about, and return that time."""
    store = ox.Store(folder)
    with closing(Loader(store)) as loader:
        loader.add(constant)
        if span.every and span.start == PAST:
            start = span.period_start(max(FIRST_DAY, min(changes.earliest, span.end - 1)))
        else:
            start = span.next_asked(span.start)
        loader.add(changes.held_at(start))
        loader.write()
    store.flush()
    return start


def _variables(trial: WorkerReply, asked: Prepared, span: Span) -> list[str]:
    """The query's variables. Raises `InputError` if the query has no meaning over time."""
    if trial.kind == "triples":
        raise InputError(
            "a query over time is a SELECT or an ASK, since a graph has no place for times.",
            hint="SELECT the subject, predicate and object.",
            code="not-over-time",
        )
    if function := asked.sight.volatile:
        raise InputError(
            f"{function}() gives another value each time that it is called, so no row of this "
            "query would hold over an interval.",
            hint="Write the value that you mean in its place.",
            code="not-over-time",
        )
    variables: list[str] = orjson.loads(trial.body)["head"].get("vars", [])
    for name in span.columns:
        if name in variables:
            raise InputError(
                f"the query selects ?{name}, which is the name of a column that is added to a "
                "query over time.",
                hint=f"Select it under another name, as in (?{name} AS ?own_{name}).",
                code="not-over-time",
            )
    return variables

"""A query over time: one RDF store goes through every change that the query can see."""

from collections.abc import Iterator

import orjson

from ....ontology.errors import InputError
from ....pinning.ledger.entries import PAST
from ...read_model.reading import Reading
from .. import limits
from ..filling import Step, filled
from ..preparing import Prepared
from ..process import Patience, Worker, WorkerReply
from ..projection import Projection
from ..reach import reached_by
from ..scope import Scope
from ..span import FIRST_DAY, Span
from .periods import Periods


def answer_over_time(
    reading: Reading, worker: Worker, asked: Prepared, span: Span, known: int, patience: Patience
) -> WorkerReply:
    """The worker has opened a new store for it."""
    # Tried while the store is empty, so that a faulty query is refused before the ledger is read.
    with worker.watched(patience):
        trial = worker.ask(asked.request)
    if trial.kind not in ("rows", "boolean", "triples"):
        return trial
    periods = Periods(span, _variables(trial, asked, span), limits.MAX_RESULT_BYTES)
    # Without a start, `every` begins at the first time that any element at all names.
    needs_all = span.every and span.start == PAST
    reached = None if needs_all else reached_by(reading, asked, span, known)
    projection = Projection(reading.ledger, Scope.needed_by(asked.sight), span, known)
    with filled(reading, worker, projection, patience, reached) as steps, worker.watched(patience):
        start, request = projection.start, asked.request
        if needs_all:
            start = span.period_start(max(FIRST_DAY, min(projection.earliest, span.end - 1)))
        for time in _stops(worker, start, steps):
            reply = worker.ask(request)
            if reply.kind == trial.kind:
                periods.add(time, reply.body)
            elif reply.kind != "same":
                return reply
            request = asked.request | {"if_changed": True}
    return WorkerReply("rows", periods.document())


def _stops(worker: Worker, time: int, steps: Iterator[Step]) -> Iterator[int]:
    """Take the store through the steps, and stop at the first time and at each step after it."""
    for step in steps:
        if step.time > time:
            yield time
            time = step.time
        for change in step.changes:
            worker.change(change)
    yield time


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

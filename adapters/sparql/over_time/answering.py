"""A query over time: one RDF store goes through every change that the query can see.

The store is of the same kind as a view, so the engine meets its quads in the same order. That
makes even LIMIT, SAMPLE and GROUP_CONCAT choose as they do at a single time.
"""

from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import orjson
import pyoxigraph as ox

from ....ontology.errors import InputError
from ....pinning.ledger.entries import PAST
from ....pinning.read.ledger import Ledger
from .. import limits
from ..folders import Scratch, sweep
from ..loading import Loader
from ..preparing import Prepared
from ..process import Patience, Worker, WorkerReply
from ..refusals import refusal
from ..span import FIRST_DAY, Span
from ..views import other_history
from .changes import QuadChange, QuadChanges
from .periods import Periods


def answer_over_time(
    ledger: Ledger,
    worker: Worker,
    scratch_folder: Path,
    asked: Prepared,
    span: Span,
    known: int,
    patience: Patience,
) -> WorkerReply:
    def stop_if_cancelled() -> None:
        if patience.is_cancelled:
            raise refusal("cancelled")

    # Tried on an empty store, so that a faulty query is refused before the ledger is read.
    with worker.watched(patience):
        trial = worker.ask(asked.request, None)
    if trial.kind not in ("rows", "boolean", "triples"):
        return trial
    periods = Periods(span, _variables(trial, asked, span), limits.MAX_RESULT_BYTES)
    head = ledger.head_at(known)
    if head:
        ledger.entries(head)  # It waits until the whole commit can be seen.
    sweep(scratch_folder)
    with (
        closing(Scratch(scratch_folder)) as scratch,
        closing(QuadChanges(ledger, asked.sight, span, known)) as changes,
        closing(worker),  # It holds the store open.
    ):
        constant = changes.gather(
            head.commit if head else 0, stop_if_cancelled, patience.on_progress
        )
        start = _load(scratch.path, constant, changes, span)
        if head and not ledger.has(head.commit, head.commit_hash):
            raise other_history()
        steps = chain([QuadChange(start, "", "")], changes.between(start, span.end))
        with worker.watched(patience):
            for time, removed, added in steps:
                request = asked.request | {"removed": removed, "added": added}
                reply = worker.ask(request, scratch.path)
                if reply.kind != trial.kind:
                    return reply
                periods.add(time, reply.body)
    return WorkerReply("rows", periods.document())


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

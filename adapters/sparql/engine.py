"""Runs each query in a worker process, on the right view, within time and memory limits."""

import weakref
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from ...pinning.read.ledger import Ledger, Point
from ..read_model.model import ReadModel, store_closed
from ..read_model.reading import Reading
from . import limits
from .over_time.answering import answer_from_excerpt, answer_over_time
from .preparing import Prepared, prefixes_of, prepared
from .process import Patience, Worker, WorkerReply
from .refusals import refusal, timed_out
from .results import QueryResult
from .scope import Scope
from .span import Span
from .views import View, Views

_MOST_IDLE_WORKERS = 4


class Engine:
    """Safe to share between threads."""

    def __init__(self, read_model: ReadModel) -> None:
        self._read_model = read_model
        self._lock = Lock()
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        self._release = weakref.finalize(self, _release, self._workers)

    def query(
        self,
        ledger: Ledger,
        query: str,
        parameters: Mapping[str, object],
        point: Point,
        span: Span | None,
        patience: Patience,
    ) -> QueryResult:
        """At a point or, with a span, over valid time as it was known at the point."""
        self._require_open()
        if not self._workers:
            with self._worker(None):
                pass  # The process starts up while the query is parsed.
        asked = prepared(ledger, query, parameters, point)
        if patience.is_cancelled:
            raise refusal("cancelled")
        kind, body = self._read_model.read(
            ledger, lambda reading: self._answer(reading, asked, point, span, patience)
        )
        if kind in ("rows", "boolean", "triples"):
            return QueryResult(kind, body, prefixes_of(ledger.catalog))
        self._require_open()
        if kind == "timeout":
            raise timed_out(patience.seconds, span)
        raise refusal(kind, body.decode())

    def drop_erased_text(self) -> None:
        """Stop the idle workers whose view has gone with its epoch, or with its model's folder."""
        with self._lock:
            dismissed = [w for w in self._idle if w.view and not Path(w.view.path).parent.exists()]
            self._idle = [worker for worker in self._idle if worker not in dismissed]
        for worker in dismissed:
            self._dismiss(worker)

    def close(self) -> None:
        self._release()

    def _require_open(self) -> None:
        if not self._release.alive:
            raise store_closed()

    def _answer(
        self, reading: Reading, asked: Prepared, point: Point, span: Span | None, patience: Patience
    ) -> WorkerReply:
        self.drop_erased_text()
        views = Views(reading)
        if span:
            with self._worker(None) as worker:
                folder = views.scratch_folder
                reply = answer_over_time(
                    reading, worker, folder, asked, span, point.known, patience
                )
        else:
            reply = self._at_point(reading, views, asked, point, patience)
        if reply.kind == "damaged":
            raise OSError(reply.body.decode())
        return reply

    def _at_point(
        self, reading: Reading, views: Views, asked: Prepared, point: Point, patience: Patience
    ) -> WorkerReply:
        needed, folder = Scope.needed_by(asked.sight), views.scratch_folder
        view = views.ready(point, needed)
        if view is None and views.is_store_large:
            with self._worker(None) as worker:
                if reply := answer_from_excerpt(reading, worker, folder, asked, point, patience):
                    return reply
        view = view or views.at(point, needed, patience.on_progress)
        with self._worker(view) as worker:
            copy = worker.turn_to(view, folder)
            with worker.watched(patience):
                reply = worker.ask(asked.request, copy)
            if reply.kind == "damaged":
                worker.close()
            return reply

    @contextmanager
    def _worker(self, view: View | None) -> Generator[Worker]:
        """A worker, preferably one with this view open. If it survives, it is kept for reuse."""
        with self._lock:
            self._idle.sort(key=lambda worker: worker.view == view)
            worker = self._idle.pop() if self._idle else None
        if worker is None or not worker.is_alive:
            self._dismiss(worker)
            self._workers.add(worker := Worker(limits.MAX_MEMORY_BYTES, limits.MAX_RESULT_BYTES))
        try:
            yield worker
        except BaseException:
            self._dismiss(worker)
            raise
        with self._lock:
            if worker.is_alive and len(self._idle) < _MOST_IDLE_WORKERS:
                self._idle.append(worker)
                return
        self._dismiss(worker)

    def _dismiss(self, worker: Worker | None) -> None:
        if worker:
            worker.close()
            self._workers.discard(worker)


def _release(workers: set[Worker]) -> None:
    for worker in list(workers):
        worker.close()

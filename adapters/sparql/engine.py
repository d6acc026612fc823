"""Runs each query in a worker process, on the right view, within time and memory limits."""

import sqlite3
import weakref
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import Lock

from ...ontology.errors import BackendError
from ...pinning.read.ledger import Ledger, Point
from . import limits
from .preparing import Prepared, prefixes_of, prepared
from .process import Patience, Worker, WorkerReply
from .refusals import refusal, timed_out
from .results import QueryResult
from .scope import Scope
from .span import Span
from .views import View, Views

_MOST_IDLE_WORKERS = 4


class Engine:
    """Without a folder, the views are kept in a temporary one. Safe to share between threads."""

    def __init__(self, ledger: Ledger, cache_folder: Path | None) -> None:
        self._lock = Lock()
        self._idle: list[Worker] = []
        self._workers: set[Worker] = set()
        temporary = None if cache_folder else mkdtemp(prefix="ontopin-")
        self._views = Views(ledger, Path(cache_folder or str(temporary)).absolute() / "sparql")
        self._release = weakref.finalize(self, _release, self._workers, temporary)

    def query(
        self,
        ledger: Ledger,
        query: str,
        parameters: Mapping[str, object],
        point: Point,
        span: Span | None,
        patience: Patience,
    ) -> QueryResult:
        """At a point or, with a span, over valid time as it was known at the point.

        `ledger` is the engine's own, under the model that the query is to use.
        """
        self._require_open()
        if not self._workers:
            with self._worker(None):
                pass  # The process starts up while the query is parsed.
        asked = prepared(ledger, query, parameters, point)
        if patience.is_cancelled:
            raise refusal("cancelled")
        self.drop_erased_text()
        if span:
            kind, body = self._over_time(ledger, asked, span, point.known, patience)
        else:
            kind, body = self._at_point(ledger, asked, point, patience)
        if kind in ("rows", "boolean", "triples"):
            return QueryResult(kind, body, prefixes_of(ledger.catalog))
        self._require_open()
        if kind == "timeout":
            raise timed_out(patience.seconds, span)
        if kind == "damaged":
            raise BackendError(
                f"the RDF store for queries could not be made: {body.decode()}",
                hint="See that the disk has room, and that .ontopin can be written.",
                code="query-cache",
            )
        raise refusal(kind, body.decode())

    def drop_erased_text(self) -> None:
        """Delete the views made before an erasure, and stop the idle workers that use them."""
        self._views.drop_those_with_erased_text()
        with self._lock:
            in_use = [worker.view for worker in self._idle if worker.view]
        stale = self._views.may_hold_erased_text(in_use)
        with self._lock:
            dismissed = [worker for worker in self._idle if worker.view in stale]
            self._idle = [worker for worker in self._idle if worker not in dismissed]
        for worker in dismissed:
            self._dismiss(worker)

    def close(self) -> None:
        self._release()

    def _require_open(self) -> None:
        if not self._release.alive:
            raise BackendError(
                "the store is closed.",
                hint="Query it inside its `with` block.",
                code="store-closed",
            )

    def _at_point(
        self, ledger: Ledger, asked: Prepared, point: Point, patience: Patience
    ) -> WorkerReply:
        reply, views = WorkerReply("damaged"), self._views.under(ledger)
        for attempt in range(4):
            try:
                view = views.at(point, Scope.needed_by(asked.sight), patience.on_progress)
                with self._worker(view) as worker:
                    folder = worker.turn_to(view, self._views)
                    with worker.watched(patience):
                        reply = worker.ask(asked.request, folder)
                    if reply.kind != "damaged":
                        return reply
                    worker.close()
            except (OSError, RuntimeError) as error:
                reply = WorkerReply("damaged", str(error).encode())
                # Most likely another process has evicted the view, and the rest are sound.
                if isinstance(error, FileNotFoundError) and attempt < 2:
                    continue
            self._views.clear()
        return reply

    def _over_time(
        self, ledger: Ledger, asked: Prepared, span: Span, known: int, patience: Patience
    ) -> WorkerReply:
        from .over_time.answering import answer_over_time

        with self._worker(None) as worker:
            folder = self._views.scratch_folder
            try:
                return answer_over_time(ledger, worker, folder, asked, span, known, patience)
            except (OSError, sqlite3.OperationalError) as error:
                return WorkerReply("damaged", str(error).encode())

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


def _release(workers: set[Worker], temporary: str | None) -> None:
    for worker in list(workers):
        worker.close()
    if temporary:
        rmtree(temporary, ignore_errors=True)

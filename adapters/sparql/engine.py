"""Runs each query in a worker process, within time and memory limits."""

import weakref
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from threading import Lock

from ...pinning.read.ledger import Ledger, Point
from ..read_model.model import ReadModel, store_closed
from ..read_model.reading import Reading
from .answering import Answering, Desk
from .preparing import Prepared, prefixes_of, prepared
from .process import Patience, UnfitForMemoryError, WorkerFailedError, WorkerReply
from .refusals import refusal, timed_out
from .results import QueryResult
from .span import Span

_MOST_IDLE_WORKERS = 4


class Engine:
    """Safe to share between threads."""

    def __init__(self, read_model: ReadModel) -> None:
        self._read_model = read_model
        self._lock = Lock()
        self._idle: list[Desk] = []
        self._desks: set[Desk] = set()
        self._release = weakref.finalize(self, _release, self._desks)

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
        if not self._desks:
            with self._desk(None):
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
        """Stop the idle workers whose store has gone with its epoch, or with its model's folder."""
        with self._lock:
            dismissed = [desk for desk in self._idle if desk.kept and not desk.kept.folder.exists()]
            self._idle = [desk for desk in self._idle if desk not in dismissed]
        for desk in dismissed:
            self._dismiss(desk)

    def close(self) -> None:
        self._release()

    def _require_open(self) -> None:
        if not self._release.alive:
            raise store_closed()

    def _answer(
        self, reading: Reading, asked: Prepared, point: Point, span: Span | None, patience: Patience
    ) -> WorkerReply:
        self.drop_erased_text()
        answering = Answering(reading, asked, point, span, patience)
        try:
            with suppress(UnfitForMemoryError), self._desk(answering) as desk:
                return answering.at(desk, may_use_memory=True)
            with self._desk(answering) as desk:
                return answering.at(desk, may_use_memory=False)
        except WorkerFailedError as failure:
            if failure.reply.kind == "damaged":
                raise OSError(failure.reply.body.decode()) from failure
            return failure.reply

    @contextmanager
    def _desk(self, answering: Answering | None) -> Generator[Desk]:
        """The idle one that suits best, or a new one. If its worker survives, it is used again."""
        with self._lock:
            if answering:
                self._idle.sort(key=answering.suitability)
            desk = self._idle.pop() if self._idle else None
        if desk is None or not desk.worker.is_alive:
            self._dismiss(desk)
            self._desks.add(desk := Desk())
        try:
            yield desk
        except BaseException:
            self._dismiss(desk)
            raise
        with self._lock:
            if desk.worker.is_alive and len(self._idle) < _MOST_IDLE_WORKERS:
                self._idle.append(desk)
                return
        self._dismiss(desk)

    def _dismiss(self, desk: Desk | None) -> None:
        if desk:
            desk.close()
            self._desks.discard(desk)


def _release(desks: set[Desk]) -> None:
    for desk in list(desks):
        desk.close()

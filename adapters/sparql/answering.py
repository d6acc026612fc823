"""Chooses the RDF store that answers a query, and has a worker ask it.

A store in memory is filled and queried several times sooner than one on disk. But it meets quads in
the order in which they came, and one on disk always in the same order. So a query whose rows depend
on that order, as with LIMIT, is asked on disk, and has one answer however the store was made.
So is every query of a small store, whose one whole view is soon made.
"""

from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ...pinning.read.ledger import Point
from ..read_model.reading import Reading
from .filling import fill
from .folders import Scratch
from .moving import Move, Position
from .over_time.answering import answer_over_time
from .preparing import Prepared
from .process import Patience, Worker, WorkerReply
from .reach import reached_by
from .scope import Scope
from .span import Span
from .views import View, Views

# Past this, each command would spend too long on filling a store that the next cannot use.
_MOST_ENTRIES_IN_MEMORY = 300_000


class Kept(NamedTuple):
    """The store that a worker keeps open between queries."""

    folder: Path
    """That of the reading which it was made from."""
    scope: Scope
    position: Position
    cuts: bytes | None = None
    """Set for a store in memory, which can be moved."""
    is_exact: bool = False
    """Set for a store in memory that takes no floats."""
    copy: Scratch | None = None
    """Set for a view. The worker reads its own copy, so that eviction cannot disturb a query."""


class Desk:
    """A worker, with the store that it keeps."""

    def __init__(self) -> None:
        self.worker = Worker()
        self.kept: Kept | None = None

    def clear(self) -> None:
        if self.kept:
            self.worker.close_store()
            self.worker.wait()
        self._forget()

    def close(self) -> None:
        self.worker.close()
        self._forget()

    def _forget(self) -> None:
        kept, self.kept = self.kept, None
        if kept and kept.copy:
            kept.copy.close()


class Answering:
    def __init__(
        self, reading: Reading, asked: Prepared, point: Point, span: Span | None, patience: Patience
    ) -> None:
        self._reading = reading
        self._asked = asked
        self._span = span
        self._patience = patience
        self._needed = Scope.needed_by(asked.sight)
        self._wanted = Position.of(reading.ledger, point)
        self._views = Views(reading)

    def suitability(self, desk: Desk) -> int:
        """2 if its store can answer, 1 if that holds the right things at another point, or 0."""
        kept = desk.kept
        if not (kept and kept.folder == self._reading.folder and kept.scope.covers(self._needed)):
            return 0
        sight = self._asked.sight
        if not kept.copy and (sight.depends_on_order or (sight.adds_values and not kept.is_exact)):
            return 0
        return 2 if kept.position.serves(self._wanted) else 1

    def at(self, desk: Desk, *, may_use_memory: bool) -> WorkerReply:
        reading, worker, wanted, patience = self._reading, desk.worker, self._wanted, self._patience
        is_large = self._views.is_store_large
        in_memory = may_use_memory and is_large and not self._asked.sight.depends_on_order
        if self._span:
            with self._passing_store(worker, in_memory):
                span, known = self._span, wanted.known
                return answer_over_time(reading, worker, self._asked, span, known, patience)
        if self.suitability(desk) == 2:
            return self._ask(worker)
        if view := self._views.ready(wanted, self._needed):
            return self._ask_view(desk, view)
        projection = wanted.projection(reading.ledger, self._needed)
        if is_large and (
            reached := reached_by(reading, self._asked, projection.span, wanted.known)
        ):
            # So few are soon loaded on disk, where meeting a float would not cost the worker.
            with self._passing_store(worker, in_memory and not self._asked.sight.adds_values):
                fill(reading, worker, projection, patience, reached)
                return self._ask(worker)
        if in_memory and (self._move_in_memory(desk) or self._fill_in_memory(desk)):
            return self._ask(worker)
        return self._ask_view(desk, self._views.at(wanted, self._needed, worker, patience))

    def _move_in_memory(self, desk: Desk) -> bool:
        if not (kept := desk.kept) or kept.cuts is None or not self.suitability(desk):
            return False
        move = Move(self._reading, kept.scope, kept.position, kept.cuts, self._wanted)
        if move.is_worthwhile:
            desk.kept = Kept(kept.folder, kept.scope, *move.make(desk.worker.change), kept.is_exact)
        return move.is_worthwhile

    def _fill_in_memory(self, desk: Desk) -> bool:
        """False if a view is the better way, since there is much to load or little to move."""
        reading, scope, wanted = self._reading, self._needed, self._wanted
        if (
            scope.terms is None
            or scope.has_graphs
            or reading.entries.size() > _MOST_ENTRIES_IN_MEMORY
            or self._views.nearest(wanted, scope)
        ):
            return False
        if desk.kept and not desk.kept.copy:
            scope = scope.widened(desk.kept.scope)
        desk.clear()
        desk.worker.open(None, is_exact=(is_exact := self._asked.sight.adds_values))
        projection = wanted.projection(reading.ledger, scope)
        fill(reading, desk.worker, projection, self._patience)
        cuts = bytes(projection.cuts)
        desk.kept = Kept(reading.folder, scope, wanted.within(cuts), cuts, is_exact)
        return True

    def _ask_view(self, desk: Desk, view: View) -> WorkerReply:
        desk.clear()
        copy = Scratch(self._views.scratch_folder)
        desk.kept = Kept(self._reading.folder, view.scope, view.position, copy=copy)
        view.copy_to(copy.path)
        desk.worker.open(copy.path, is_read_only=True)
        return self._ask(desk.worker)

    def _ask(self, worker: Worker) -> WorkerReply:
        worker.wait()
        with worker.watched(self._patience):
            return worker.ask(self._asked.request)

    @contextmanager
    def _passing_store(self, worker: Worker, in_memory: bool) -> Generator[None]:
        """A store for this query alone, on top of the one that the worker keeps."""
        with ExitStack() as stack:
            scratch = None if in_memory else Scratch(self._views.scratch_folder)
            if scratch:
                stack.enter_context(closing(scratch))
            with worker.stopped_on_failure():
                worker.open(scratch and scratch.path, is_exact=self._asked.sight.adds_values)
                yield
                if worker.is_alive:
                    worker.close_store()
                    if scratch:
                        worker.wait()

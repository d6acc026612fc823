"""Views: RDF stores on disk, for the queries that a store in memory cannot serve.

A view never changes. A new one is made in a scratch folder, from a copy of the nearest view, and is
then renamed into place. So readers need no lock, and a crash leaves nothing half done.
"""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import pyoxigraph as ox

from ..read_model.reading import Reading
from .filling import fill
from .folders import Scratch, clone, locked
from .moving import Move, Position
from .process import Patience, Worker
from .scope import Scope
from .sight import Parts

MAX_VIEWS = 4

# Each flush brings a compaction of the whole store nearer. So a small move stays in RocksDB's log,
# and is redone as part of the next move.
_MOST_UNFLUSHED = 32
# Up to this size, a whole view is made so quickly that a narrow one is not worth making first.
_FEW_ENTRIES = 5_000


class View(NamedTuple):
    path: Path
    scope: Scope
    position: Position
    is_base: bool
    """True if the view is flushed, so that other views can be made from it."""
    is_live: bool
    files: dict[str, int]
    """Each file's size. RocksDB itself would not notice that a log was cut short."""

    def copy_to(self, target: Path) -> None:
        os.utime(self.path)
        clone(self.path, list(self.files), target)
        if _sizes(target) != self.files:
            raise OSError(f"{self.path} is damaged")

    def cuts(self) -> bytes:
        if len(cuts := (self.path / "cuts").read_bytes()) != self.files["cuts"]:
            raise OSError(f"{self.path} is damaged")
        return cuts


class Views:
    """Those of one model. The read model sees to it that they are of its history."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._folder = reading.folder / f"oxigraph-{ox.__version__}"
        self.scratch_folder = self._folder / "scratch"
        self.is_store_large = reading.entries.size() > _FEW_ENTRIES

    def ready(self, wanted: Position, needed: Scope) -> View | None:
        views = (view for view in self._listed() if view.scope.covers(needed))
        return next((view for view in views if view.position.serves(wanted)), None)

    def nearest(self, wanted: Position, needed: Scope) -> tuple[View, Move] | None:
        """The base with the least to redo, unless starting from nothing is less work."""
        bases = [view for view in self._listed() if view.is_base and view.scope.covers(needed)]
        moves = [(v, Move(self._reading, v.scope, v.position, v.cuts(), wanted)) for v in bases]
        worthwhile = (pair for pair in moves if pair[1].is_worthwhile)
        return min(worthwhile, key=lambda pair: pair[1].cost, default=None)

    def at(self, wanted: Position, needed: Scope, worker: Worker, patience: Patience) -> View:
        """A view that serves, made now unless another process is making it."""
        nearest = self.nearest(wanted, needed)
        # The locks only avoid duplicate work, and keep a small move from waiting for a whole load.
        with locked(self._folder / ("moving.lock" if nearest else "filling.lock")):
            return self.ready(wanted, needed) or self._make(wanted, needed, worker, patience)

    def _make(self, wanted: Position, needed: Scope, worker: Worker, patience: Patience) -> View:
        reading, nearest = self._reading, self.nearest(wanted, needed)
        with closing(Scratch(self.scratch_folder)) as scratch:
            with worker.stopped_on_failure():
                if nearest:
                    base, move = nearest
                    base.copy_to(scratch.path)
                    worker.open(scratch.path)
                    scope, (position, cuts) = base.scope, move.make(worker.change)
                    changes = max(move.cost, abs(wanted.commit - base.position.commit))
                    is_base = changes > _MOST_UNFLUSHED or not base.position.holds_at(wanted.valid)
                else:
                    worker.open(scratch.path)
                    projection = wanted.projection(reading.ledger, scope := self._new_scope(needed))
                    fill(reading, worker, projection, patience)
                    position, cuts, is_base = wanted.within(projection.cuts), projection.cuts, True
                # Or else every copy of a new view would begin the same compaction.
                worker.save(flushes=is_base, compacts=not nearest)
                worker.close_store()
                worker.wait()
            (scratch.path / "cuts").write_bytes(cuts)
            is_live = wanted.known <= wanted.valid and wanted.commit == reading.last_commit
            path = self._folder / f"view-{scratch.path.name}"
            view = View(path, scope, position, is_base, is_live, _sizes(scratch.path))
            terms = None if scope.terms is None else sorted(scope.terms)
            described = scope.parts.value, terms, tuple(position), *view[3:]
            (scratch.path / "view.json").write_bytes(orjson.dumps(described))
            scratch.path.rename(path)
        self._evict()
        return view

    def _new_scope(self, needed: Scope) -> Scope:
        """It takes in the last view's scope, so that queries of several kinds come to share one."""
        scope = Scope(needed.parts | Parts.MODEL, needed.terms if self.is_store_large else None)
        return next((scope.widened(view.scope) for view in self._listed()), scope)

    def _evict(self) -> None:
        """Delete the least recently used views, except those that the next commit will build on."""
        views = self._listed()
        latest = {v.scope: v for v in reversed(views) if v.is_live and v.is_base}
        needed = [view for view in views if view in latest.values()][: MAX_VIEWS - 1]
        kept = list(dict.fromkeys(view.path for view in (*needed, *views)))[:MAX_VIEWS]
        for path in self._folder.glob("view-*"):
            # A view that was not listed is either damaged or has only just been made.
            if path not in kept and (_read(path) in (None, *views)):
                shutil.rmtree(path, ignore_errors=True)

    def _listed(self) -> list[View]:
        """All the views, most recently used first."""
        found: list[tuple[int, View]] = []
        for path in self._folder.glob("view-*"):
            with suppress(OSError):
                if view := _read(path):
                    found.append((path.stat().st_mtime_ns, view))
        return [view for _, view in sorted(found, reverse=True)]


def _read(path: Path) -> View | None:
    with suppress(OSError, ValueError, TypeError):
        parts, terms, position, *rest = orjson.loads((path / "view.json").read_bytes())
        scope = Scope(Parts(parts), None if terms is None else frozenset(terms))
        return View(path, scope, Position(*position), *rest)
    return None


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.iterdir() if not path.name.startswith(("LOG", "LOCK")))
    return {path.name: path.stat().st_size for path in files}

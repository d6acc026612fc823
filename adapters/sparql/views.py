"""Views: the RDF stores on disk, one for each point that was recently queried.

A view never changes. A new one is made in a scratch folder, from a copy of the nearest view, and is
then renamed into place. So readers need no lock, and a crash leaves nothing half done.

In a large store, a view is narrow: it holds only the properties and classes that its query names.
Once queries of several kinds have come, a whole view is made for them all.
"""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import pyoxigraph as ox
from filelock import FileLock

from ...ontology.instants import to_micros
from ...pinning.ledger.entries import PAST
from ...pinning.read.ledger import Point
from ..read_model.reading import Reading
from .folders import Scratch, clone
from .progress import OnProgress
from .projection import ASKED_ABOUT, Move, changed_with_time
from .scope import Scope
from .sight import Parts

MAX_VIEWS = 8

_LOCKS = 64
_HOUR = 3_600_000_000
# Each flush brings a compaction of the whole store nearer. So a small move stays in RocksDB's log,
# and is redone as part of the next move.
_MOST_UNFLUSHED = 32
# Up to this size, a whole view is made so quickly that a narrow one is not worth making first.
_FEW_ENTRIES = 5_000
_MOST_NARROW_SCOPES = 3
# Moving one element takes about as long as loading this many into an empty store.
_LOADS_PER_MOVE = 8


class View(NamedTuple):
    path: str
    parts: int
    terms: list[str] | None
    commit: int
    valid: int
    known: int
    start: int
    end: int
    """The view is right for every valid time from `start` up to `end`."""
    is_base: bool
    """True if the view is flushed, so that other views can be made from it."""
    is_live: bool
    files: dict[str, int]
    """Each file's size. RocksDB itself would not notice that a log was cut short."""

    def holds_at(self, valid: int) -> bool:
        return self.start <= valid < self.end

    @property
    def scope(self) -> Scope:
        return Scope(Parts(self.parts), None if self.terms is None else frozenset(self.terms))

    def copy_to(self, target: Path) -> None:
        clone(Path(self.path), list(self.files), target)
        if _sizes(target) != self.files:
            raise OSError(f"{self.path} is damaged")


class Views:
    """Those of one model. The read model sees to it that they are of its history."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._ledger = reading.ledger
        self._folder = reading.folder / f"oxigraph-{ox.__version__}"
        self.scratch_folder = self._folder / "scratch"
        self.is_store_large = reading.entries.size() > _FEW_ENTRIES

    def ready(self, point: Point, needed: Scope) -> View | None:
        """A view of the point that covers `needed`, if there is one."""
        commit = self._settled(point)[0]
        for view in self._usable(needed):
            if view.commit == commit and view.holds_at(point.valid):
                return _used(view)
        return None

    def at(self, point: Point, needed: Scope, on_progress: OnProgress) -> View:
        """The same, made now unless another process is making it."""
        commit, point = self._settled(point)
        # The locks only avoid duplicate work. All callers that have no base view share one lock.
        is_first = not any(view.is_base for view in self._usable(needed))
        slot = "first" if is_first else hash((point.known, point.valid // _HOUR)) % _LOCKS
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / f"making-{slot}.lock", poll_interval=0.01):
            return self.ready(point, needed) or self._make(commit, point, needed, on_progress)

    def _settled(self, point: Point) -> tuple[int, Point]:
        """The last commit that is known at the point, and the point at that commit's time."""
        head = self._ledger.head_at(point.known)
        known = to_micros(head.recorded_at) if head else PAST
        return head.commit if head else 0, Point(point.valid, known)

    def _make(self, commit: int, point: Point, needed: Scope, on_progress: OnProgress) -> View:
        base = self._nearest(commit, point.valid, needed)
        scope = base.scope if base else self._new_scope(needed)
        with closing(Scratch(self.scratch_folder)) as scratch:
            if base:
                _used(base).copy_to(scratch.path)
            start, end, is_base = self._move(scratch.path, base, commit, point, scope, on_progress)
            self._reading.require_same_history()
            view = View(
                path=str(self._folder / f"view-{scratch.path.name}"),
                parts=scope.parts.value,
                terms=None if scope.terms is None else sorted(scope.terms),
                commit=commit,
                valid=point.valid,
                known=point.known,
                start=start,
                end=end,
                is_base=is_base,
                is_live=point.known <= point.valid and commit == self._reading.last_commit,
                files=_sizes(scratch.path),
            )
            (scratch.path / "view.json").write_bytes(orjson.dumps(view[1:]))
            scratch.path.rename(view.path)
        self._evict()
        return view

    def _new_scope(self, needed: Scope) -> Scope:
        narrow = {v.scope for v in self._listed() if needed.parts in v.scope.parts and v.terms}
        if needed.terms is None or not self.is_store_large or len(narrow) >= _MOST_NARROW_SCOPES:
            return Scope(needed.parts)
        return Scope(needed.parts, needed.terms | ASKED_ABOUT)

    def _move(
        self,
        path: Path,
        base: View | None,
        commit: int,
        point: Point,
        scope: Scope,
        on_progress: OnProgress,
    ) -> tuple[int, int, bool]:
        """A separate method, because the RDF store closes only when nothing refers to it."""
        old = Point(base.valid, base.known) if base else Point(point.valid, PAST)
        with closing(Move(self._reading, path, scope, old, point, on_progress)) as move:
            if base:
                move.from_view(base.commit, commit, base.start, base.end)
            else:
                move.from_nothing(commit)
        is_base = not (base and base.holds_at(point.valid)) or (
            max(move.elements.count, abs(commit - base.commit)) > _MOST_UNFLUSHED
        )
        if is_base:
            move.store.flush()
        many = max(_MOST_UNFLUSHED, self._reading.entries.size() // 4)
        if not base or move.elements.count > many:
            move.store.optimize()  # Or else every copy would begin the same compaction.
        return move.start, move.end, is_base

    def _nearest(self, commit: int, valid: int, needed: Scope) -> View | None:
        """The base with the fewest entries to redo, unless starting from nothing is less work."""
        entries = self._reading.entries
        size = entries.size()
        best, least = None, max(size // _LOADS_PER_MOVE, _MOST_UNFLUSHED) + 1
        bases = (view for view in self._usable(needed) if view.is_base and view.commit)
        for view in sorted(bases, key=lambda v: (abs(v.commit - commit), abs(v.valid - valid))):
            cost = entries.count_between(view.commit, commit)
            if cost < least and not view.holds_at(valid):
                cost += len(changed_with_time(Path(view.path), view.valid, valid))
            if cost < least:
                best, least = view, cost
        return best

    def _evict(self) -> None:
        """Delete the least recently used views, except those that the next commit will build on."""
        views = self._listed()
        latest = {v.scope: v for v in reversed(views) if v.is_live and v.is_base}
        kept = list(dict.fromkeys(view.path for view in (*latest.values(), *views)))[:MAX_VIEWS]
        for path in self._folder.glob("view-*"):
            # A view that was not listed is either damaged or has only just been made.
            if str(path) not in kept and (_read(path) in (None, *views)):
                shutil.rmtree(path, ignore_errors=True)

    def _usable(self, needed: Scope) -> list[View]:
        return [view for view in self._listed() if view.scope.covers(needed)]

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
        return View(str(path), *orjson.loads((path / "view.json").read_bytes()))
    return None


def _used(view: View) -> View:
    os.utime(view.path)
    return view


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.iterdir() if not path.name.startswith(("LOG", "LOCK")))
    return {path.name: path.stat().st_size for path in files}

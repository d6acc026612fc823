"""Views: the RDF stores on disk, one for each point that was recently queried.

A view never changes. A new one is made in a scratch folder, from a copy of the nearest view, and is
then renamed into place. So readers need no lock, and a crash leaves nothing half done.

In a large store, the first view is narrow: it holds only the properties and classes that its query
names. A whole view is made for the first query that sees more.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import closing, suppress
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson
import pyoxigraph as ox
from filelock import FileLock

from ...ontology.errors import ConflictError
from ...ontology.instants import to_micros
from ...pinning.ledger.commits import Commit, next_number
from ...pinning.ledger.entries import PAST
from ...pinning.read.ledger import Ledger, Point
from .folders import Scratch, clone, sweep
from .progress import OnProgress
from .projection import Move
from .scope import Scope
from .sight import Parts

MAX_VIEWS = 8

_FORMAT = 7
_LOCKS = 64
_HOUR = 3_600_000_000
# Each flush brings a compaction of the whole store nearer. So a small move stays in RocksDB's log,
# and is redone as part of the next move.
_MOST_UNFLUSHED = 32
# Up to this size, a whole view is made so quickly that a narrow one is not worth making first.
_FEW_ENTRIES = 5_000


class View(NamedTuple):
    name: str
    model: str
    parts: int
    terms: list[str] | None
    commit: int
    commit_hash: str | None
    made_after: int
    """The store's last commit when the view was begun. A later erasure makes the view unsafe."""
    entry_count: int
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


class Views:
    def __init__(self, ledger: Ledger, folder: Path) -> None:
        self.scratch_folder = folder / "scratch"
        self._ledger = ledger
        self._folder = folder
        self._last_erasure = lru_cache(maxsize=MAX_VIEWS)(self._read_last_erasure)

    def under(self, ledger: Ledger) -> "Views":
        """The same folder, for the same ledger under another model. A view is of one model."""
        views = copy(self)
        views._ledger = ledger
        return views

    @property
    def _model(self) -> str:
        catalog = self._ledger.catalog
        return f"{_FORMAT} {ox.__version__} {catalog.schema_version} {catalog.source_hash}"

    def at(self, point: Point, needed: Scope, on_progress: OnProgress) -> View:
        """A view of the point that covers `needed`. It is made if there is none."""
        head = self._ledger.head_at(point.known)
        point = Point(point.valid, to_micros(head.recorded_at) if head else PAST)
        if view := self._ready(head, point, needed):
            return view
        # The locks only avoid duplicate work. All callers that have no base view share one lock.
        is_first = not any(view.is_base for view in self._usable(needed))
        slot = "first" if is_first else hash((point.known, point.valid // _HOUR)) % _LOCKS
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / f"making-{slot}.lock", poll_interval=0.01):
            return self._ready(head, point, needed) or self._make(head, point, needed, on_progress)

    def copy(self, view: View, target: Path) -> None:
        clone(self._path(view), list(view.files), target)
        if _sizes(target) != view.files:
            raise OSError(f"{self._path(view)} is damaged")

    def clear(self) -> None:
        """Views share their files, so damage to one may be damage to all."""
        for path in self._folder.glob("view-*"):
            shutil.rmtree(path, ignore_errors=True)

    def may_hold_erased_text(self, views: Collection[View]) -> list[View]:
        """The views older than an erasure. This asks the ledger, as any process may have erased."""
        head = self._ledger.head() if views else None
        oldest = min((view.made_after for view in views), default=0)
        if head is None or oldest >= head.commit:
            return []
        last = self._last_erasure(oldest, head.commit_hash)
        return [view for view in views if view.made_after < last]

    def drop_those_with_erased_text(self) -> None:
        for view in self.may_hold_erased_text(self._listed()):
            shutil.rmtree(self._path(view), ignore_errors=True)

    def _read_last_erasure(self, after: int, _head_hash: str) -> int:
        """`_head_hash` is there for the cache's key: the answer is good until the head moves."""
        return max((mark.commit for mark in self._ledger.erasures(after)), default=0)

    def _ready(self, head: Commit | None, point: Point, needed: Scope) -> View | None:
        for view in self._usable(needed):
            if view.commit_hash == (head and head.commit_hash) and view.holds_at(point.valid):
                return self._used(view)
        return None

    def _make(
        self, head: Commit | None, point: Point, needed: Scope, on_progress: OnProgress
    ) -> View:
        number = head.commit if head else 0
        if head:
            self._ledger.entries(head)  # It waits until the whole commit can be seen.
        sweep(self.scratch_folder)
        made_after = next_number(self._ledger.head()) - 1
        self.drop_those_with_erased_text()
        base = self._nearest(number, point.valid, needed)
        entry_count = self._entry_count(base, number)
        scope = base.scope if base else self._new_scope(needed, entry_count)
        with closing(Scratch(self.scratch_folder)) as scratch:
            if base:
                self.copy(self._used(base), scratch.path)
            start, end, is_base = self._move(scratch.path, base, number, point, scope, on_progress)
            if head and not self._ledger.has(number, head.commit_hash):
                raise other_history()
            view = View(
                name=f"view-{scratch.path.name}",
                model=self._model,
                parts=scope.parts.value,
                terms=None if scope.terms is None else sorted(scope.terms),
                commit=number,
                commit_hash=head.commit_hash if head else None,
                made_after=made_after,
                entry_count=entry_count,
                valid=point.valid,
                known=point.known,
                start=start,
                end=end,
                is_base=is_base,
                is_live=point.known <= point.valid and head == self._ledger.head(),
                files=_sizes(scratch.path),
            )
            (scratch.path / "view.json").write_bytes(orjson.dumps(view._asdict()))
            scratch.path.rename(self._path(view))
        self.drop_those_with_erased_text()
        self._evict()
        return view

    def _new_scope(self, needed: Scope, entry_count: int) -> Scope:
        """A narrow scope, unless the store is small or an earlier narrow view proved too narrow."""
        scopes = (view.scope for view in self._listed() if view.model == self._model)
        is_outgrown = any(needed.parts in s.parts and not s.covers(needed) for s in scopes)
        return Scope(needed.parts) if is_outgrown or entry_count <= _FEW_ENTRIES else needed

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
        with closing(Move(self._ledger, path, scope, old, point, on_progress)) as move:
            if base:
                move.from_view(base.commit, commit, base.start, base.end)
            else:
                move.from_nothing(commit)
        is_base = not (base and base.holds_at(point.valid)) or (
            max(move.elements.count, abs(commit - base.commit)) > _MOST_UNFLUSHED
        )
        if is_base:
            move.store.flush()
        if not base or move.elements.count > max(_MOST_UNFLUSHED, base.entry_count // 4):
            move.store.optimize()  # Or else every copy would begin the same compaction.
        return move.start, move.end, is_base

    def _nearest(self, commit: int, valid: int, needed: Scope) -> View | None:
        """The base with the fewest entries to redo, unless starting from nothing is less work."""
        best, least = None, 2**63
        bases = (view for view in self._usable(needed) if view.is_base and view.commit)
        for view in sorted(bases, key=lambda v: (abs(v.commit - commit), abs(v.valid - valid))):
            # The number of elements that differ at another valid time is unknown, so guess it.
            cost = 0 if view.holds_at(valid) else view.entry_count // 4 + 1
            may_be_best = cost + abs(view.commit - commit) < least
            if may_be_best and self._ledger.has(view.commit, view.commit_hash):
                cost += (between := self._entries_between(view.commit, commit))
                if cost < least and (view.commit <= commit or between <= view.entry_count / 2):
                    best, least = view, cost
        return best

    def _entry_count(self, base: View | None, commit: int) -> int:
        if base is None:
            return self._entries_between(0, commit)
        between = self._entries_between(base.commit, commit)
        return base.entry_count + between if base.commit < commit else base.entry_count - between

    def _entries_between(self, one: int, other: int) -> int:
        numbers = range(min(one, other) + 1, max(one, other) + 1)
        return sum(self._ledger.commit(number).entry_count for number in numbers)

    def _evict(self) -> None:
        """Delete the least recently used views, except those that the next commit will build on."""
        views = self._listed()
        latest = {v.scope: v for v in reversed(views) if v.is_live and v.is_base}
        kept = list(dict.fromkeys(view.name for view in (*latest.values(), *views)))[:MAX_VIEWS]
        for path in self._folder.glob("view-*"):
            # A view that was not listed is either damaged or has only just been made.
            if path.name not in kept and (self._read(path) in (None, *views)):
                shutil.rmtree(path, ignore_errors=True)

    def _usable(self, needed: Scope) -> list[View]:
        """The views of this model that cover `needed`."""
        return [v for v in self._listed() if v.model == self._model and v.scope.covers(needed)]

    def _listed(self) -> list[View]:
        """All the views, most recently used first."""
        found: list[tuple[int, View]] = []
        for path in self._folder.glob("view-*"):
            with suppress(OSError):
                if view := self._read(path):
                    found.append((path.stat().st_mtime_ns, view))
        return [view for _, view in sorted(found, reverse=True)]

    def _read(self, path: Path) -> View | None:
        with suppress(OSError, ValueError, TypeError):
            view = View(**orjson.loads((path / "view.json").read_bytes()))
            return view if view.name == path.name else None
        return None

    def _used(self, view: View) -> View:
        os.utime(self._path(view))
        return view

    def _path(self, view: View) -> Path:
        return self._folder / view.name


def discard_views(folder: Path) -> None:
    """Delete every view, and the workers' copies. A worker then opens a new view by itself."""
    for path in [*folder.glob("view-*"), *folder.glob("scratch/*/")]:
        shutil.rmtree(path, ignore_errors=True)


def other_history() -> ConflictError:
    return ConflictError(
        "the store's history was replaced while the query was reading it.",
        hint="Run the query again.",
        code="other-history",
    )


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.iterdir() if not path.name.startswith(("LOG", "LOCK")))
    return {path.name: path.stat().st_size for path in files}

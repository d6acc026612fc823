"""The store that users hold: the core verbs, and those that need files or other engines."""

import getpass
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING, Literal, Unpack

from ..ontology.catalog import Catalog
from ..pinning.ports.backend import PinBackend
from ..pinning.ports.stage import Stage
from ..pinning.read.differences import Axis, Difference, diff
from ..pinning.read.ledger import Clock, KnownAt, Time
from ..pinning.read.lineage import MAX_STEPS, Direction, Lineage, lineage
from ..pinning.store import Attribution, Store
from ..pinning.write.run import PinResult
from .formats.records.options import FileOptions
from .storage.memory.backend import MemoryBackend

if TYPE_CHECKING:
    from ..pinning.exchange.bundles import ExportResult
    from ..pinning.exchange.importing import ImportResult
    from ..pinning.integrity.rebuilding import RebuildResult
    from ..pinning.integrity.verifying import Verification
    from .formats.snapshots import SnapshotFormat
    from .repair import Repair
    from .sparql.engine import Engine
    from .sparql.named import NamedQuery
    from .sparql.results import QueryResult


class PinStore(Store):
    """Built by hand, it keeps the bundled model in memory. `ontopin.open` gives a project's."""

    def __init__(
        self,
        catalog: Catalog | None = None,
        *,
        backend: PinBackend | None = None,
        clock: Clock | None = None,
        agent: str | None = None,
        cache_folder: Path | None = None,
    ) -> None:
        if catalog is None:
            from ..shapes.loading import bundled_catalog

            catalog = bundled_catalog()
        super().__init__(
            catalog, backend or MemoryBackend(), _new_stage, clock or _now, agent or _user()
        )
        self._cache_folder = cache_folder
        self._engine: Engine | None = None
        self._engine_lock = Lock()

    def pin(self, *files: str | os.PathLike[str], **options: Unpack[FileOptions]) -> PinResult:
        """Pin files as one run, with their hashes as sources. `-` is standard input."""
        from .formats.records.reading import pin_files

        return pin_files(self, files, options)

    def sparql(
        self,
        query: str,
        *,
        parameters: Mapping[str, object] | None = None,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
        timeout: float = 30.0,
    ) -> "QueryResult":
        """Run SPARQL, or the named query of this name, on the state and provenance at a point."""
        from .sparql.engine import Engine

        with self._engine_lock:
            engine = self._engine = self._engine or Engine(self.ledger, self._cache_folder)
        return engine.query(query, parameters or {}, self.ledger.point(valid_at, known_at), timeout)

    @property
    def named_queries(self) -> "Mapping[str, NamedQuery]":
        from .sparql.named import named_queries

        return named_queries()

    def lineage(
        self,
        reference: str,
        *,
        direction: Direction | Literal["both"] = "both",
        depth: int | None = None,
        known_at: KnownAt | None = None,
        limit: int = MAX_STEPS,
    ) -> Lineage:
        """What an element, version, source or agent rests on, and what was built on it."""
        return lineage(
            self.ledger, reference, direction=direction, depth=depth, known_at=known_at, limit=limit
        )

    def diff(
        self,
        start: KnownAt,
        end: KnownAt,
        /,
        *,
        axis: Axis = "known",
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
    ) -> Iterator[Difference]:
        """What changed between two commits or known times; with axis="valid", two valid times."""
        return diff(self.ledger, start, end, axis=axis, valid_at=valid_at, known_at=known_at)

    def write_snapshot(
        self,
        output: IO[bytes],
        format: "SnapshotFormat" = "jsonl",
        type: str | None = None,
        *,
        valid_at: Time | None = None,
        known_at: KnownAt | None = None,
    ) -> None:
        """Stream a snapshot as "jsonl", "csv", "turtle" or "ntriples"."""
        from .formats.snapshots import write_snapshot

        write_snapshot(
            self.catalog,
            self.ledger,
            self.snapshot(type, valid_at=valid_at, known_at=known_at),
            output,
            format,
        )

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        super().close()

    def verify(self, head: str | None = None) -> "Verification":
        """Recompute every hash, and compare the live graph with the ledger.

        `head` is a commit hash that was noted earlier, which the chain must still contain.
        """
        from ..pinning.integrity.verifying import verify

        return verify(self.ledger, head)

    def rebuild(self) -> "RebuildResult":
        """Make the live graph again from the ledger."""
        from ..pinning.integrity.rebuilding import rebuild

        return rebuild(self.ledger)

    def export_bundle(self, file: str | os.PathLike[str], since: int = 0) -> "ExportResult":
        """Write the ledger, or its commits after `since`, to one file; a .gz is compressed."""
        from .formats.bundle.writing import export_bundle

        return export_bundle(self.ledger, Path(file), since)

    def import_bundle(
        self, file: str | os.PathLike[str], **attribution: Unpack[Attribution]
    ) -> "ImportResult":
        """Check a bundle, then restore its commits exactly or, into other history, merge them."""
        from .formats.bundle.reading import import_bundle

        return import_bundle(self, Path(file), attribution)

    @property
    def repair(self) -> "Repair":
        """Adopt records that a normalised hash collapsed, and split them again."""
        from .repair import Repair

        return Repair(self)


def _new_stage() -> AbstractContextManager[Stage]:
    from .storage.stage import temporary_stage

    return temporary_stage()


def _now() -> datetime:
    return datetime.now(UTC)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"  # A container may run as a user id that has no name.

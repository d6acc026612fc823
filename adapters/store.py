"""The store that users hold: the core verbs, and those that need files or other engines."""

import getpass
from datetime import UTC, datetime
from pathlib import Path

from ..ontology.catalog import Catalog
from ..pinning.backend import PinBackend
from ..pinning.ledger import Clock
from ..pinning.stage import Stage
from ..pinning.store import Store
from .memory.backend import MemoryBackend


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


def _new_stage() -> Stage:
    from .stage import SqliteStage

    return SqliteStage()


def _now() -> datetime:
    return datetime.now(UTC)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"  # A container may run as a user id that has no name.

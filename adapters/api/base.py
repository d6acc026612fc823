"""What every method of a store works with: its model, backend, ledger and writer."""

import getpass
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Self

from ...ontology.catalog import Catalog
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.ledger.entries import History
from ...pinning.ports.backend import Backend
from ...pinning.read.display_names import find_by_participants
from ...pinning.read.ledger import Clock, Ledger
from ...pinning.read.migrations import find_by_former_type
from ..memory.backend import MemoryBackend
from ..options.arguments import checked
from ..options.verbs import (
    Attribution,
    stamp_of,
)

if TYPE_CHECKING:
    from ...pinning.pinner import Pinner
    from ..sparql.engine import Engine


class StoreBase:
    @checked
    def __init__(
        self,
        catalog: Catalog | None = None,
        *,
        backend: Backend | None = None,
        clock: Clock | None = None,
        agent: str | None = None,
        cache_folder: Path | None = None,
        feeds: Mapping[str, object] | None = None,
        strict: bool = False,
    ) -> None:
        if catalog is None:
            from ...shapes.loading import bundled_catalog

            catalog = bundled_catalog()
        self.catalog = catalog
        self._backend = backend or MemoryBackend()
        self._ledger = Ledger(self._backend.ledger, catalog, clock or _now, _find_elsewhere)
        self._agent = agent or _user()
        self._cache_folder = cache_folder
        self._feeds = feeds or {}
        self._is_strict = bool(strict)
        self._engine: Engine | None = None
        self._engine_lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release its connections and its query workers."""
        if self._engine:
            self._engine.close()
        self._backend.close()

    @cached_property
    def _pinner(self) -> "Pinner":
        from ...pinning.gate.gate import Gate
        from ...pinning.legacy.withdrawals import carried_over
        from ...pinning.pinner import Pinner
        from ..spools.plans import temporary_plans
        from ..spools.stage import temporary_stage
        from ..state.index import IndexFile

        index = IndexFile(self._cache_folder, self.catalog.schema_version)
        gate = Gate(
            self._ledger, self._backend, temporary_plans, index.open, is_strict=self._is_strict
        )
        return Pinner(gate, temporary_stage, carried_over)

    def _remove_erased_copies(self) -> None:
        from ..erasure.copies import remove_copies

        if self._engine:
            self._engine.drop_erased_text()
        remove_copies(self._ledger, self._backend, self._cache_folder)

    def _stamp(self, default_activity: str, attribution: Attribution) -> ProvenanceStamp:
        return stamp_of(attribution, self._agent, default_activity)


def _find_elsewhere(ledger: Ledger, reference: str) -> History | None:
    return (
        _find_adopted(ledger, reference)
        or find_by_participants(ledger, reference)
        or find_by_former_type(ledger, reference)
    )


def _find_adopted(ledger: Ledger, reference: str) -> History | None:
    from ...pinning.legacy.legacy import find_adopted

    return find_adopted(ledger, reference)


def _now() -> datetime:
    return datetime.now(UTC)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"  # A container may run as a user id that has no name.

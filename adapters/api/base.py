"""What every method of a store works with: its model, backend, ledger and writer."""

import getpass
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Annotated, Self, TypeVar

from pydantic import ValidationError

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...pinning.checks.model_choice import Models
from ...pinning.checks.strictness import Strictness
from ...pinning.ledger.commits import ProvenanceStamp
from ...pinning.ledger.entries import History
from ...pinning.ledger.limits import WAIT_SECONDS
from ...pinning.ports.backend import Backend
from ...pinning.read.display_names import find_by_participants
from ...pinning.read.ledger import Clock, Ledger, Point
from ...pinning.read.migrations import find_by_former_type
from ..memory.backend import MemoryBackend
from ..options.calls import checked
from ..options.declaring import Expected
from ..options.reads import KnownOptions, PointOptions
from ..options.values import UNCHECKED, FilePath, Flag, SecondsToWait, sources_in
from ..options.writes import Attribution
from .caller import current_caller

if TYPE_CHECKING:
    from ...pinning.pinner import Pinner
    from ..read_model.model import ReadModel
    from ..sparql.engine import Engine

_Answer = TypeVar("_Answer")

# pydantic would first build a schema for all that a Catalog holds, and slow every command.
_CATALOG = Expected(
    "a Catalog, from load_catalog", test=lambda value: isinstance(value, Catalog | None)
)


class StoreBase:
    @checked
    def __init__(
        self,
        catalog: Annotated[Catalog | None, _CATALOG] = None,
        *,
        backend: Annotated[Backend | None, UNCHECKED] = None,
        clock: Clock | None = None,
        agent: str | None = None,
        cache_folder: FilePath | None = None,
        feeds: Mapping[str, object] | None = None,
        strict: Flag = None,
        wait_seconds: SecondsToWait = WAIT_SECONDS,
    ) -> None:
        if catalog is None:
            from ...shapes.loading import bundled_catalog

            catalog = bundled_catalog()
        self.catalog = catalog
        self._backend = backend or MemoryBackend()
        self._ledger = Ledger(self._backend.ledger, catalog, clock or _now, self._find_elsewhere)
        self._agent = agent or user_name()
        self._cache_folder = None if cache_folder is None else Path(cache_folder)
        self._models = Models(self._ledger, self._remembered)
        self._feeds = feeds or {}
        self._strictness = Strictness(strict)
        self._wait_seconds = wait_seconds
        self._engine: Engine | None = None
        self._opened_read_model: ReadModel | None = None
        self._opening = RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the store's connections and query workers."""
        if self._engine:
            self._engine.close()
        if self._opened_read_model:
            self._opened_read_model.close()
        self._backend.close()

    @property
    def _read_model(self) -> "ReadModel":
        from ..read_model.model import ReadModel

        with self._opening:
            if self._opened_read_model is None:
                self._opened_read_model = ReadModel(self._cache_folder, self._ledger)
            return self._opened_read_model

    def _remembered(self, question: str, answer: Callable[[], bool]) -> bool:
        return self._read_model.remembered(question, answer)

    def _point(self, options: PointOptions) -> tuple[Ledger, Point]:
        """The point that a read asks about, and the ledger under the model that it is to use."""
        get = options.get
        return self._models.point(get("valid_at"), get("known_at"), get("model"))

    def _read(self, options: KnownOptions, verb: Callable[[Ledger], _Answer]) -> _Answer:
        return self._models.read(verb, options.get("known_at"), options.get("model"))

    @cached_property
    def _pinner(self) -> "Pinner":
        from ...pinning.gate.gate import Gate
        from ...pinning.legacy.withdrawals import carried_over
        from ...pinning.pinner import Pinner
        from ..spools.plans import temporary_plans
        from ..spools.stage import temporary_stage

        gate = Gate(
            self._ledger,
            self._backend,
            temporary_plans,
            self._read_model.open_index,
            strictness=self._strictness,
            wait_seconds=self._wait_seconds,
            offer=self._read_model.offer if self._cache_folder else None,
        )
        return Pinner(gate, temporary_stage, self._read_model.open_members, carried_over)

    def _remove_erased_copies(self) -> None:
        from ...pinning.gate.turns import BusyError
        from ..erasure.copies import remove_copies

        try:
            with self._pinner.gate.turn(self._stamp("erase", {})):
                self._read_model.drop_erased_text()
                if self._engine:
                    self._engine.drop_erased_text()
                remove_copies(self._ledger, self._backend, self._cache_folder)
        except BusyError as error:
            problem = f"the erasure is stored, but its text may still be in files: {error.problem}"
            raise BusyError(problem, hint=error.hint) from error

    def _stamp(self, default_activity: str, attribution: Attribution) -> ProvenanceStamp:
        given, caller = attribution.get("agent") or None, current_caller.get()
        agent = (caller and caller.name) or given or self._agent
        try:
            return ProvenanceStamp(
                agent=agent,
                on_behalf_of=None if given == agent else given,
                activity=attribution.get("activity") or default_activity,
                sources=sources_in(attribution.get("sources")),
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}: {first['msg']}.") from error

    def _find_elsewhere(self, ledger: Ledger, reference: str, known_at: int) -> History | None:
        from ...pinning.matching.source_ids import find_by_source_id

        return (
            _find_adopted(ledger, reference)
            or find_by_participants(ledger, reference)
            or find_by_former_type(ledger, reference)
            or find_by_source_id(
                ledger, lambda: self._read_model.open_members(), reference, known_at
            )
        )


def _find_adopted(ledger: Ledger, reference: str) -> History | None:
    from ...pinning.legacy.legacy import find_adopted

    return find_adopted(ledger, reference)


def _now() -> datetime:
    return datetime.now(UTC)


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"  # A container may run as a user id that has no name.

"""From records to the gate: what the verbs that pin have in common."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cached_property

from ..intake.drafting import Drafter
from ..model.commits import ProvenanceStamp
from ..model.elements import PinnedElement
from ..model.records import Record
from ..ports.stage import Stage
from .gate import Gate
from .results import PinResult
from .run import Run
from .settings import RunSettings


class Pinner:
    def __init__(self, gate: Gate, new_stage: Callable[[], AbstractContextManager[Stage]]) -> None:
        self.gate = gate
        self.ledger = gate.ledger
        self.new_stage = new_stage

    @cached_property
    def drafter(self) -> Drafter:
        return Drafter(self.gate.validators)

    def pin(
        self,
        records: Iterable[Record],
        settings: RunSettings,
        stamp: Callable[[], ProvenanceStamp],
    ) -> PinResult:
        """`stamp` is called once the records are read, when a stream's hash is known."""
        with self.new_stage() as stage:
            return self._run(Run(self.ledger, stage, settings), records, settings, stamp)

    def pin_one(
        self, record: Record, settings: RunSettings, provenance: ProvenanceStamp
    ) -> PinnedElement:
        """Returns the version that now says what the record does."""
        with self.new_stage() as stage:
            run = Run(self.ledger, stage, settings)
            result = self._run(run, [record], settings, lambda: provenance)
            (claim,) = stage.claims_at([1]).values()
        history = self.ledger.history(claim.identity_hash)
        said = [entry for entry in history if entry.content == claim.content]
        if (start := claim.valid_from) is not None:
            said = [entry for entry in said if entry.valid_from <= start < entry.valid_to] or said
        written = [entry for entry in said if entry.commit == result.commit]
        return self.ledger.element((written or said)[-1])

    def _run(
        self,
        run: Run,
        records: Iterable[Record],
        settings: RunSettings,
        stamp: Callable[[], ProvenanceStamp],
    ) -> PinResult:
        # A store that is out of reach is better found before a long read.
        if settings.dry_run:
            self.ledger.head()
        else:
            self.gate.ensure_store()
        run.read(records, self.drafter)
        self.gate.write(run, stamp(), settings.dry_run)
        return run.finish()

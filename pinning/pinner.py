"""From records to the gate: what the verbs that pin have in common."""

from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial

from .gate.gate import Gate
from .gate.results import PinResult
from .intake.drafting import Drafter
from .ledger.commits import ProvenanceStamp
from .ledger.elements import PinnedElement
from .ledger.entries import Entry, time_text
from .ledger.records import Claim, Incoming, Record
from .ledger.timeline import Timeline
from .matching.pinning import MatchingPinning
from .matching.syncing import MatchingSync
from .pins.run import Consequences
from .pins.settings import RunSettings
from .ports.index import Filing, Index
from .ports.members import Members
from .ports.stage import Stage
from .read.finding import find


class Pinner:
    def __init__(
        self,
        gate: Gate,
        new_stage: Callable[[], AbstractContextManager[Stage]],
        open_members: Callable[[], AbstractContextManager[Members]],
        consequences: Consequences,
    ) -> None:
        self.gate = gate
        self.ledger = gate.ledger
        self.new_stage = new_stage
        self.open_members = open_members
        self._consequences = consequences

    @contextmanager
    def one_run(
        self, provenance: ProvenanceStamp, has_more: Callable[[], bool]
    ) -> Generator["Pinner"]:
        """Gives a pinner whose writes are all one run, as `Gate.one_run` says."""
        with self.gate.one_run(provenance, has_more) as gate:
            inside = copy(self)
            inside.gate, inside.ledger = gate, gate.ledger
            yield inside

    @cached_property
    def drafter(self) -> Drafter:
        return Drafter(self.gate.validators)

    def pin(
        self, records: Iterable[Record], settings: RunSettings, stamp: Callable[[], ProvenanceStamp]
    ) -> PinResult:
        """`stamp` is called once the records are read, when a stream's hash is known."""
        with self.new_stage() as stage:
            return self._run(stage, records, settings, stamp)

    def pin_one(
        self, record: Record, settings: RunSettings, provenance: ProvenanceStamp
    ) -> tuple[PinnedElement, PinResult]:
        """Also returns the version that now says what the record does."""
        with self.new_stage() as stage:
            result = self._run(stage, [record], settings, lambda: provenance)
            (claim,) = stage.claims_at([1]).values()
        return self.ledger.element(self._version_saying(claim, result.commit)), result

    def withdraw(
        self, reference: str, at: int | None, settings: RunSettings, provenance: ProvenanceStamp
    ) -> PinResult:
        """End an element at a time or, with none, retract it."""
        now = self.ledger.point().valid
        # What ends at a time is what was present just before it.
        iri = find(self.ledger, reference, now if at is None else at - 1)[0].element.ontology_iri
        record = {
            "operation": "retract" if at is None else "end",
            "reference": iri,
            "at": time_text(at),
        }
        settings = replace(settings, offers_cascade=True)
        return self.pin([Incoming(record)], settings, lambda: provenance)

    def _index(self, held: ExitStack, filing: Filing) -> Index:
        return held.enter_context(self.gate.new_index(self.ledger, filing))

    def _version_saying(self, claim: Claim, commit: int | None) -> Entry:
        history = self.ledger.history(claim.identity_hash)
        of_its_kind = [entry for entry in history if entry.operation == claim.operation]
        if written := [entry for entry in of_its_kind if entry.commit == commit]:
            return written[0]
        if claim.operation == "assert":
            time = self.ledger.point().valid if claim.valid_from is None else claim.valid_from
            timeline = Timeline(history)
            held = timeline.at(time) or timeline.last_starting_before()
            if held and (claim.patched is not None or held.entry.content == claim.content):
                return held.entry
        same = [entry for entry in of_its_kind if entry.content == claim.content]
        return (same or of_its_kind or history)[-1]

    def _run(
        self,
        stage: Stage,
        records: Iterable[Record],
        settings: RunSettings,
        stamp: Callable[[], ProvenanceStamp],
    ) -> PinResult:
        # A store that is out of reach is better found before a long read.
        if settings.dry_run:
            self.ledger.head()
        else:
            self.gate.ensure_store()
        with ExitStack() as held:
            given = self.ledger, stage, settings, self._consequences
            if settings.feed:
                members = held.enter_context(self.open_members())
                of_feed = settings.feed, members, self.gate.validators
                run = MatchingSync(*given, *of_feed, open_index=partial(self._index, held))
            else:
                run = MatchingPinning(*given, self.open_members)
            run.read(records, self.drafter)
            run.cite(provenance := stamp())
            self.gate.write(run, provenance, settings.dry_run)
        return run.finish()

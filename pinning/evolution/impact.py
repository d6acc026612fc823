"""What a changed model means for the elements that a store already holds."""

from collections import deque
from collections.abc import Iterator

from ...ontology.errors import Fault
from ...ontology.instants import to_micros
from ..checks.checking import Checker
from ..checks.holders import Holders
from ..checks.model_changes import Impact, ModelChange, differences
from ..intake.staging import Stager
from ..model.commits import Frozen
from ..model.display import display_name
from ..model.entries import Entry, Revision, moment
from ..model.records import Incoming, Rejection
from ..model.timeline import Stretch, Timeline
from ..planning.statements import first_write
from ..write.pinner import Pinner

_LISTED_ELEMENTS = 20


class SchemaChange(Frozen):
    """One change to the model, and the stored elements that it touches.

    Those are the ones that would now fail, each with its reason, or whose identity would break.
    `elements` lists the first of `element_count`.
    """

    impact: Impact
    subject: str
    message: str
    element_count: int = 0
    elements: tuple[str, ...] = ()


def schema_changes(pinner: Pinner) -> list[SchemaChange]:
    """From the catalog of the last commit to the ledger's own. The gravest come first."""
    ledger = pinner.ledger
    head = ledger.head_of_any_namespace()
    if head is None:
        return []
    old = ledger.catalog_version(head.schema_version)
    tally = _Tally(list(differences(old, ledger.catalog)))
    if not any(difference.impact != "additive" for difference in tally.differences):
        return tally.changes()

    now = max(ledger.clock_time(), to_micros(head.recorded_at))

    def records() -> Iterator[Incoming]:
        for history in ledger.scan():
            name = display_name(history[0], old.namespace)
            types = {old.namespace, *(iri for entry in history for iri in entry.content.types)}
            timeline = Timeline(history)
            if breaking := tally.about(types, "identity-breaking"):
                tally.add(breaking, name)
            elif stretch := timeline.at(now) or timeline.last_starting_before():
                yield Incoming(_as_record(stretch), name)

    for record, faults in _failures(pinner, records(), now):
        tightening = tally.about({ledger.catalog.namespace, *record["type"]}, "tightening")
        reasons: dict[ModelChange, Fault] = {}
        for fault in faults:
            exact = [difference for difference in tightening if difference.field == fault.field]
            general = [difference for difference in tightening if difference.field is None]
            # Failing those, the cause is a change to something that the element links to.
            for difference in exact or general or tally.on_whole_classes[:1]:
                reasons.setdefault(difference, fault)
        for difference, fault in reasons.items():
            tally.add([difference], str(fault))
    return tally.changes()


def _failures(pinner: Pinner, records: Iterator[Incoming], now: int) -> Iterator[Rejection]:
    """Judge the records as if they were new, though each is stored already."""
    ledger = pinner.ledger
    with (
        pinner.new_stage() as stage,
        pinner.gate.new_plans() as no_plans,
        Holders(ledger, pinner.gate.new_index) as holders,
    ):
        stager = Stager(ledger, stage, pinner.drafter, None, lambda _: None, keep_records=True)
        deque(stager.stage(records), maxlen=0)
        checker = Checker(
            ledger,
            pinner.gate.rules,
            no_plans,
            holders,
            now,
            written_under=ledger.catalog,
            sightings=stage.sightings,
        )
        for batch in stage.in_order():
            claims = {claim.position: claim for group in batch.values() for claim in group}
            revisions = [Revision([], [first_write(claim)]) for claim in claims.values()]
            for objection in checker.refusals(revisions):
                if objection.blocks:
                    claim = claims[objection.write.position or 0]
                    fault = claim.incoming.fault(objection.as_error(), objection.field)
                    stage.reject(claim.position, claim.incoming.record, [fault])
        yield from stage.take_rejections()


def _as_record(stretch: Stretch[Entry]) -> dict[str, object]:
    content = stretch.entry.content
    roles: dict[str, list[object]] = {}
    for role_name, _, participant in content.roles:
        roles.setdefault(role_name, []).append({"@id": participant})
    return {
        "@id": stretch.entry.element.ontology_iri,
        "type": content.types,
        "state": content.state,
        "properties": content.payload.values(),
        "roles": roles,
        "valid_from": moment(stretch.start),
        "valid_to": moment(stretch.end),
    }


class _Tally:
    def __init__(self, found: list[ModelChange]) -> None:
        gravity = ("identity-breaking", "tightening", "additive")
        self.differences = sorted(
            found, key=lambda d: (gravity.index(d.impact), d.subject, d.message)
        )
        self.on_whole_classes = [
            d for d in self.differences if d.impact != "additive" and not d.field
        ]
        self._counts = dict.fromkeys(found, 0)
        self._listed: dict[ModelChange, list[str]] = {difference: [] for difference in found}
        self._by_subject: dict[str, list[ModelChange]] = {}
        for difference in self.differences:
            self._by_subject.setdefault(difference.subject, []).append(difference)

    def about(self, subjects: set[str], impact: Impact) -> list[ModelChange]:
        found = (d for subject in subjects for d in self._by_subject.get(subject, ()))
        return [difference for difference in found if difference.impact == impact]

    def add(self, causes: list[ModelChange], element: str) -> None:
        for difference in causes:
            self._counts[difference] += 1
            if len(self._listed[difference]) < _LISTED_ELEMENTS:
                self._listed[difference].append(element)

    def changes(self) -> list[SchemaChange]:
        return [
            SchemaChange(
                impact=difference.impact,
                subject=difference.subject,
                message=difference.message,
                element_count=self._counts[difference],
                elements=tuple(sorted(self._listed[difference])),
            )
            for difference in self.differences
        ]

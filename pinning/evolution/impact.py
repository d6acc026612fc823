"""What a changed model means for the elements that a store already holds."""

from collections.abc import Iterator

import orjson

from ...ontology.errors import Fault
from ..checks.checking import Checker
from ..checks.model_changes import Impact, ModelChange, differences
from ..intake.drafting import Drafter
from ..intake.staging import Stager
from ..model.commits import Frozen
from ..model.entries import Entry, moment
from ..model.identity import short_reference
from ..model.records import Incoming
from ..model.timeline import Stretch, Timeline
from ..ports.stage import Stage
from ..read.ledger import Ledger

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


def schema_changes(ledger: Ledger, drafter: Drafter, stage: Stage) -> list[SchemaChange]:
    """From the catalog of the last commit to the ledger's own. The gravest come first."""
    head = ledger.backend.head()
    if head is None:
        return []
    old = ledger.catalog_version(head.schema_version)
    tally = _Tally(list(differences(old, ledger.catalog)))
    if not any(difference.impact != "additive" for difference in tally.differences):
        return tally.changes()

    def records() -> Iterator[Incoming]:
        now = ledger.point().valid
        for history in ledger.backend.scan():
            name = short_reference(history[0].element.ontology_iri, old.namespace)
            types = {old.namespace, *(iri for entry in history for iri in entry.content.types)}
            timeline = Timeline(history)
            if breaking := tally.about(types, "identity-breaking"):
                tally.add(breaking, name)
            elif stretch := timeline.at(now) or timeline.last_starting_before():
                yield Incoming(_as_record(stretch), name)

    for record, faults in _failures(ledger, drafter, stage, records()):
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


def _failures(
    ledger: Ledger, drafter: Drafter, stage: Stage, records: Iterator[Incoming]
) -> Iterator[tuple[dict[str, list[str]], tuple[Fault, ...]]]:
    """Judge the records as if they were new, though each is stored already."""

    def ignore(_warning: Fault) -> None:
        pass

    for _ in Stager(ledger, stage, drafter, None, ignore, keep_records=True).stage(records):
        pass
    yield from stage.take_rejections()
    now = ledger.point().valid
    checker = Checker(ledger, stage, drafter, now, ignore, revive=False, pins_the_rest=False)
    for number in range(stage.arrange(1_000)):
        for candidate, faults in checker.check(stage.batch(number), histories={}).faulty:
            yield candidate.incoming.record, tuple(faults)


def _as_record(stretch: Stretch[Entry]) -> dict[str, object]:
    content = stretch.entry.content
    roles: dict[str, list[object]] = {}
    for role_name, _, participant in content.roles:
        roles.setdefault(role_name, []).append({"@id": participant})
    return {
        "@id": stretch.entry.element.ontology_iri,
        "type": content.types,
        "state": content.state,
        "properties": orjson.loads(content.payload),
        "roles": roles,
        "valid_from": moment(stretch.start),
        "valid_to": moment(stretch.end),
    }


class _Tally:
    def __init__(self, found: list[ModelChange]) -> None:
        gravity = ("identity-breaking", "tightening", "additive")
        self.differences = sorted(found, key=lambda d: (gravity.index(d.impact), d[1:3]))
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

"""`schema diff`: which stored elements each change to the model affects."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from ...ontology.catalog import Catalog
from ...ontology.editions import in_names_of
from ...ontology.errors import Fault
from ...ontology.instants import to_micros
from ...ontology.names import folded, local_name, namespace_of
from ..checks.checking import Checker
from ..checks.model_changes import Impact, ModelChange, differences
from ..checks.value_index import ValueIndex
from ..intake.staging import Stager
from ..ledger.display import display_name
from ..ledger.elements import record_roles
from ..ledger.entries import Content, Entry, History, Revision, moment
from ..ledger.records import REASONS_KEY, Incoming, Rejection
from ..ledger.timeline import Stretch
from ..pinner import Pinner
from ..pins.whole_records import first_write
from ..read.ledger import Ledger
from .drafts import believed_stretches
from .tally import ChangeTally, SchemaChange
from .upgrading import Upgrade, may_differ

_CATALOG = REASONS_KEY
"""Intake ignores this key, so a record can carry the version of its catalog under it."""
_MIN_SIMILARITY = 0.6


def schema_changes(pinner: Pinner) -> list[SchemaChange]:
    """List the changes to the model since the last commit, most serious first.

    An earlier change is listed too, for as long as it still affects a stored element.
    """
    ledger = pinner.ledger
    head = ledger.head_of_any_namespace()
    if head is None:
        return []
    survey = _Survey(ledger, max(ledger.clock_time(), to_micros(head.recorded_at)))
    for change in survey.changes_since(head.schema_version):
        survey.tally.note(change)
    records = (record for history in ledger.scan() for record in survey.examine(history))
    for record, faults in _failures(pinner, records, survey.now):
        survey.explain(record, faults)
    return survey.tally.changes()


class _Survey:
    def __init__(self, ledger: Ledger, now: int) -> None:
        self.tally = ChangeTally()
        self.now = now
        self.changes_since = cache(self._changes_since)
        self._ledger = ledger
        self._catalog = ledger.catalog
        self._about = cache(self._changes_about)

    def examine(self, history: History) -> Iterator[Incoming]:
        """Count the changes that affect an element. Yield its record if that must be validated."""
        stretches = believed_stretches(history)
        current = [stretch for stretch in stretches if stretch.start <= self.now < stretch.end]
        latest = (current or stretches or [None])[-1]
        name = display_name(history[0], self._ledger.catalog_of(history[0]).namespace)
        affecting: set[ModelChange] = set()
        for stretch in stretches:
            entry, old = stretch.entry, self._ledger.catalog_of(stretch.entry)
            if not may_differ(entry, old, self._catalog):
                continue
            if breaking := self._about(old, entry.content.types, "identity-breaking"):
                affecting.update(breaking)
                continue
            upgrade = Upgrade(entry, old, self._catalog)
            affecting |= upgrade.reasons()
            keys = entry.content.payload.values().keys()
            tightening = self._about(old, entry.content.types, "tightening")
            if upgrade.problems:
                affecting.update(c for c in tightening if c.field is None or c.field in keys)
            elif stretch is latest and self._has_change(old, "tightening"):
                yield Incoming(
                    {**_as_record(stretch, upgrade.content), _CATALOG: old.schema_version}, name
                )
        self.tally.add(affecting, name)

    def explain(self, record: dict[str, Any], faults: tuple[Fault, ...]) -> None:
        old: Catalog = self._ledger.catalog_version(record[_CATALOG])
        tightening = self._about(old, tuple(record["type"]), "tightening")
        changes = self.changes_since(old.schema_version)
        on_whole_classes = [c for c in changes if c.impact == "tightening" and not c.field]
        reasons: dict[ModelChange, Fault] = {}
        for fault in faults:
            exact = [change for change in tightening if change.field == fault.field]
            general = [change for change in tightening if change.field is None]
            # If neither exists, the cause is a change to a class that the element links to.
            for change in exact or general or on_whole_classes[:1]:
                reasons.setdefault(change, fault)
        for change, fault in reasons.items():
            self.tally.add([change], str(fault))

    def _has_change(self, old: Catalog, impact: Impact) -> bool:
        return any(change.impact == impact for change in self.changes_since(old.schema_version))

    def _changes_since(self, schema_version: str) -> dict[ModelChange, frozenset[str]]:
        old = self._ledger.catalog_version(schema_version)
        return {} if old is self._catalog else _grouped_changes(old, self._catalog)

    def _changes_about(
        self, old: Catalog, types: tuple[str, ...], impact: Impact
    ) -> list[ModelChange]:
        subjects = {old.namespace, *map(self._catalog.renames.current, types)}
        changes = self.changes_since(old.schema_version).items()
        return [c for c, classes in changes if c.impact == impact and classes & subjects]


def _failures(pinner: Pinner, records: Iterator[Incoming], now: int) -> Iterator[Rejection]:
    """Validate the records of stored elements as if they were new, and yield those that fail."""
    ledger = pinner.ledger
    with (
        pinner.new_stage() as stage,
        pinner.gate.new_plans() as no_plans,
        ValueIndex(ledger, pinner.gate.new_index) as holders,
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
            for objection in checker.record_faults(revisions):
                claim = claims[objection.write.position or 0]
                fault = claim.incoming.fault(objection.as_error(), objection.field)
                stage.reject(claim.position, claim.incoming.record, [fault])
        yield from stage.take_rejections()


def _as_record(stretch: Stretch[Entry], content: Content) -> dict[str, object]:
    return {
        "@id": stretch.entry.element.ontology_iri,
        "type": content.types,
        "state": content.state,
        "properties": content.payload.values(),
        "roles": record_roles(content.roles),
        "valid_from": moment(stretch.start),
        "valid_to": moment(stretch.end),
    }


def _grouped_changes(old: Catalog, new: Catalog) -> dict[ModelChange, frozenset[str]]:
    """Each change once, with the classes that it affects, or the namespace if it affects all."""
    renamed = in_names_of(new, old)
    guesses = dict(_likely_renames(renamed, new))
    declared_properties = {*new.properties, *renamed.properties}
    alike: defaultdict[ModelChange, set[str]] = defaultdict(set)
    found: defaultdict[ModelChange, set[str]] = defaultdict(set)
    for change in differences(old, new):
        new_term = guesses.get(change.term or "")
        if change.term and new_term:
            if prefixes := _moved_prefix(change.term, new_term, new):
                found[_prefix_change(*prefixes)].add(change.subject)
                continue
            change = change._replace(suggestion=f"<{new_term}> pin:formerly <{change.term}> .")
        elif change.term in guesses.values() and change.impact == "additive":
            continue
        if change.subject in new.concepts:
            alike[change._replace(subject="")].add(change.subject)
        else:
            found[change].add(change.subject)
    for change, classes in alike.items():
        below = {iri: classes & new.taxonomy.descent(iri) for iri in classes}
        inherited = {c for iri in classes for c in below[iri] if iri not in below[c]}
        tops = classes if change.term in classes else classes - inherited
        if len(tops) > 1 and change.term and change.term in declared_properties:
            found[change._replace(subject=change.term)] |= classes
        else:
            for top in tops:
                found[change._replace(subject=top)] |= below[top]
    return {change: frozenset(classes) for change, classes in found.items()}


def _moved_prefix(removed: str, new_term: str, new: Catalog) -> tuple[str, str] | None:
    prefix = namespace_of(removed)
    is_used = any(iri.startswith(prefix) for iri in (*new.concepts, *new.properties))
    has_moved = local_name(removed) == local_name(new_term) and not is_used
    return (prefix, namespace_of(new_term)) if has_moved else None


def _prefix_change(old: str, new: str) -> ModelChange:
    message = f"the terms of <{old}> are gone, and <{new}> has their names"
    return ModelChange(
        "identity-breaking", old, message, suggestion=f"<{new}> pin:formerly <{old}> ."
    )


def _likely_renames(old: Catalog, new: Catalog) -> Iterator[tuple[str, str]]:
    """Pair each removed class or property with the new one that seems to replace it."""

    def signature_of_class(catalog: Catalog, iri: str) -> object:
        concept = catalog.concepts[iri]
        return concept.stereotype, concept.nature

    classes = dict(_paired(old, new, old.concepts, new.concepts, signature_of_class))
    yield from classes.items()

    def signature_of_property(catalog: Catalog, iri: str) -> object:
        prop = catalog.properties[iri]
        return prop.takes, *({classes.get(c, c) for c in cs} for cs in (prop.domains, prop.ranges))

    yield from _paired(old, new, old.properties, new.properties, signature_of_property)


def _paired(
    old: Catalog,
    new: Catalog,
    old_terms: Collection[str],
    new_terms: Collection[str],
    signature_of: Callable[[Catalog, str], object],
) -> Iterator[tuple[str, str]]:
    """Pair removed and added terms by local name, or else by signature, such as domain and range.

    A signature is enough if only one pair has it. Otherwise the names must also be similar.
    """
    removed = {iri: signature_of(old, iri) for iri in old_terms if iri not in new_terms}
    added = {iri: signature_of(new, iri) for iri in new_terms if iri not in old_terms}
    by_name = {local_name(iri): iri for iri in added}
    for iri in [iri for iri in removed if local_name(iri) in by_name]:
        new_term = by_name[local_name(iri)]
        del removed[iri]
        added.pop(new_term, None)
        yield iri, new_term
    for iri, signature in removed.items():
        rivals = sum(other == signature for other in removed.values())
        similarity = {term: _similarity(iri, term) for term in added if added[term] == signature}
        new_term = max(similarity, key=similarity.__getitem__, default=None)
        if new_term and (rivals == len(similarity) == 1 or similarity[new_term] >= _MIN_SIMILARITY):
            del added[new_term]
            yield iri, new_term


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, folded(local_name(one)), folded(local_name(other))).ratio()

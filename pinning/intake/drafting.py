"""Reads one record against the catalog, to find its content, valid time and identity."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from functools import partial
from typing import Any

from ...ontology.errors import BadValueError, Fault, explained
from ...ontology.layout import Layout
from ...ontology.names import quoted, suggestion
from ...ontology.terms import Node
from ...ontology.vocabulary import PIN
from ..checks.content import Validators
from ..ledger.canonical import canonical_json
from ..ledger.elements import PinnedElement
from ..ledger.entries import Content, Element, Payload
from ..ledger.identity import Binding, relator_alias
from ..ledger.limits import MAX_PARTICIPANTS, MAX_RECORD_BYTES
from ..ledger.payload import encode, links, with_roles
from ..ledger.records import KEYS, REASONS_KEY, STATE, Claim, Incoming, several
from .event_dates import EventDates, FindOccurrence
from .intervals import PointProperties, ValidTime, read_start
from .members import RecordMembers, bindings_of
from .naming import given_id, name_element, name_transition
from .resolver import Resolver
from .values import ValueReader
from .vocabulary import Vocabulary

_ALLOWED_KEYS = frozenset({*KEYS, "operation", REASONS_KEY})
_TRANSITION = (PIN.subject, PIN.trigger, PIN.fromState, PIN.toState)


class Drafter:
    """The lookups and validators that all the drafts of one catalog share."""

    def __init__(self, validators: Validators) -> None:
        self.catalog = catalog = validators.catalog
        self.vocabulary = Vocabulary(catalog)
        self.validators = validators
        self.points = PointProperties(catalog)
        self.event_dates = EventDates(catalog)


class Draft:
    """One record being read. It reads on after a fault, so that all faults are reported at once."""

    def __init__(
        self,
        drafter: Drafter,
        incoming: Incoming,
        resolver: Resolver,
        zone: tzinfo | None,
        is_patch: bool = False,
        is_end_inclusive: bool = False,
        find_event: FindOccurrence = lambda _: None,
    ) -> None:
        self.faults = [incoming.fault(message, field) for field, message in incoming.problems]
        self.warnings: list[Fault] = []
        self.element: Element | None = None
        self.types: tuple[str, ...] = ()
        self.payload_bytes = 0
        self.empty_at: int | None = None
        """The record's start, if it ends at that same time. That is one of its `faults`."""
        self._drafter = drafter
        self._catalog = drafter.catalog
        self._incoming = incoming
        self._resolver = resolver
        self._zone = zone
        self._is_patch = is_patch
        self._find_event = find_event
        self._is_end_inclusive = is_end_inclusive
        resolver.valid_at = partial(_own_start, incoming.record, zone)
        self._reader = ValueReader(drafter.catalog, drafter.vocabulary, zone, resolver.resolve)

    def claim(self, position: int) -> Claim | None:
        """The record's claim, or `None` if the record awaits a lookup or cannot be read."""
        record = self._record()
        if record is None or (layout := self._layout(record)) is None:
            return None
        self.types = layout.types
        members = self._members(layout, record)
        bindings = bindings_of(members.participants, layout) if layout.roles else ()
        state = self._state(layout, record.get("state"))
        valid_from, valid_to = self._interval(layout, record, members)
        derived_from = self._derived_from(record.get("derived_from"))

        node = Node(layout.types, members.values)
        payload = encode(node, layout, self._catalog)
        try:
            text = payload_text(payload)
            self.payload_bytes = len(text)
            self._identify(layout, record, members, payload, bindings)
        except ValueError as error:
            text = self._fault(error)
        if self._resolver.is_waiting:
            return None
        is_readable = not self.faults
        if not self._is_patch:  # The gate validates the result of a patch.
            self._validate(members, with_roles(node, bindings, layout))
        if self.element is None or text is None or not is_readable:
            return None
        content = Content(layout.types, state, bindings, Payload.of(text))
        return Claim(
            element=self.element,
            content=content,
            links=tuple(links(payload, layout.types, self._catalog)),
            incoming=Incoming(None, self._incoming.file, self._incoming.line),
            position=position,
            valid_from=valid_from,
            valid_to=valid_to,
            derived_from=derived_from,
            patched=self._patched(record, members) if self._is_patch else None,
            gives_initial_state=bool(
                layout.lifecycle and record.get("state") and state == layout.lifecycle.initial
            ),
        )

    def _patched(self, record: Mapping[str, Any], members: RecordMembers) -> tuple[str, ...]:
        names_state = record.get("state") is not None
        return tuple(sorted({*members.named, STATE} if names_state else members.named))

    def _fault(self, problem: str | ValueError, field: str | None = None) -> None:
        self.faults.append(self._incoming.fault(problem, field))

    def _record(self) -> Mapping[str, Any] | None:
        record: Mapping[str, Any] = self._incoming.record
        if not _is_dict(record):
            problem = 'a record is an object, like {"type": "Person", "id": "dana"}.'
            return None if self.faults else self._fault(problem)
        if not _ALLOWED_KEYS.issuperset(record):
            for key in map(str, (key for key in record if key not in _ALLOWED_KEYS)):
                if key in PinnedElement.model_fields or key in PinnedElement.model_computed_fields:
                    self._fault(f"{quoted(key)} is derived, and never supplied. Leave it out.", key)
                else:
                    hint = suggestion(key, KEYS)
                    problem = f'a record has no key {quoted(key)}; values go under "properties".'
                    self._fault(problem + hint, key)
        return record

    def _layout(self, record: Mapping[str, Any]) -> Layout | None:
        try:
            layout = self._drafter.vocabulary.layout(record.get("type"))
            if not layout.types and record.get("@id") is not None:
                types = self._resolver.types_of(self._reader.iri(record["@id"]))
                if types is None:
                    return None
                layout = self._catalog.layout(*types)
            if not layout.types:
                raise BadValueError(
                    'this record has no "type".', hint="Add one, or pin it with --type."
                )
            if self._catalog.concepts.keys().isdisjoint(layout.types):
                self._catalog.class_named(layout.types[0])
        except ValueError as error:
            return self._fault(error, "type")
        return layout

    def _members(self, layout: Layout, record: Mapping[str, Any]) -> RecordMembers:
        members = RecordMembers(layout, self._drafter.vocabulary, self._reader, self._resolver)
        members.read(record)
        members.unreadable.update(field for field, _ in self._incoming.problems)
        for field, problem in members.problems:
            self._fault(problem, field)
        for field, doubt in members.doubts:
            self.warnings.append(self._incoming.fault(doubt, field))
        return members

    def _state(self, layout: Layout, state: object) -> str | None:
        lifecycle = layout.lifecycle
        if state is None:
            return lifecycle.initial if lifecycle else None
        if lifecycle is None:
            problem = f"{layout.name} has no lifecycle. Declare one, or leave out the state."
            return self._fault(problem, "state")
        if not isinstance(state, str) or state not in lifecycle.states:
            hint = suggestion(str(state), lifecycle.states)
            return self._fault(f"{layout.name} has no state {quoted(state)}.{hint}", "state")
        return state

    def _interval(
        self, layout: Layout, record: Mapping[str, Any], members: RecordMembers
    ) -> tuple[int | None, int | None]:
        interval = ValidTime(
            record, members.values, layout, self._drafter.points, self._zone, self._is_end_inclusive
        )
        for key, problem in interval.problems:
            self._fault(problem, key)
        if interval.start == interval.end:
            self.empty_at = interval.start
        if interval.problems or self._drafter.event_dates.properties.isdisjoint(members.values):
            return interval.start, interval.end
        return self._drafter.event_dates.filled(
            interval.start, interval.end, members.values, self._find_event
        )

    def _derived_from(self, raw: object) -> tuple[str, ...]:
        try:
            references = several(raw)
            if len(references) > MAX_PARTICIPANTS:
                raise ValueError(f"at most {MAX_PARTICIPANTS:,} may be given.")
            found = {
                reference.iri
                if isinstance(reference, PinnedElement)
                else self._reader.reference(reference, None)
                for reference in references
            }
        except ValueError as error:
            self._fault(explained(error, "derived_from"), "derived_from")
            return ()
        return tuple(sorted(found))

    def _identify(
        self,
        layout: Layout,
        record: Mapping[str, Any],
        members: RecordMembers,
        payload: Mapping[str, object],
        bindings: tuple[Binding, ...],
    ) -> None:
        """Set `element`, unless its identity depends on a value that is faulty or unresolved."""
        if any(field == "id" for field, _ in self._incoming.problems):
            return
        object_id = given_id(record.get("id"))
        object_id = object_id and self._resolver.qualified(layout, object_id)
        iri = None if record.get("@id") is None else self._reader.iri(record["@id"])
        if iri and object_id:
            raise ValueError('a record has "id" or "@id", never both.')
        is_transition = PIN.Transition in layout.ancestry
        is_ours = bool(iri and iri.startswith(f"{self._catalog.namespace}:"))
        is_derived = is_transition or ((is_ours or not iri) and (layout.key or layout.roles))
        if (
            self._is_patch
            and not bindings
            and members.named.isdisjoint([*layout.key, *_TRANSITION])
        ):
            # The patch gives nothing that the identity is derived from, so look the element up.
            is_derived = is_derived and not is_ours
            if layout.roles and object_id and not layout.key:
                alias = relator_alias(layout.home.object_type, object_id)
                known = self._resolver.element(self._resolver.resolve(alias, None))
                self.element = known and known.element
                return
        if is_derived and not members.are_settled(_TRANSITION if is_transition else layout.key):
            return
        pinned = self._resolver.pinned_element(iri) if iri and is_ours else None
        if is_ours and not (pinned and is_derived):
            self.element = pinned
            return
        if pinned:
            iri, object_id = None, None if layout.key else pinned.object_id
        if is_transition:
            element = self._transition(layout, iri, object_id, members)
        else:
            element = name_element(self._catalog, layout, iri, object_id, payload, bindings)
        if element and pinned and element.ontology_iri != pinned.ontology_iri:
            raise BadValueError(
                'its "@id" was derived from other participants or key values than these.',
                hint='Leave out "@id" to pin another element.',
            )
        self.element = element

    def _transition(
        self, layout: Layout, iri: str | None, occurrence: str | None, members: RecordMembers
    ) -> Element | None:
        subject = members.values.get(PIN.subject, [None])[0]
        if not isinstance(subject, str):
            raise ValueError(f'{layout.name} needs a "subject": the element whose state changed.')
        known = self._resolver.element(subject)
        return known and name_transition(
            self._catalog, layout, iri, occurrence, members.values, known.element, known.types
        )

    def _validate(self, members: RecordMembers, node: Node) -> None:
        for flaw in self._drafter.validators.flaws(node, members.participants, members.unreadable):
            fault = self._incoming.fault(BadValueError(flaw.message, code=flaw.code), flaw.field)
            (self.faults if flaw.blocks else self.warnings).append(fault)


def _own_start(record: Mapping[str, Any], zone: tzinfo | None) -> int | None:
    """The record's start, to choose among relators with one id. A bad one is reported elsewhere."""
    with suppress(ValueError):
        return read_start(record.get("valid_from"), zone)
    return None


def _is_dict(value: object) -> bool:
    return type(value) is dict


def payload_text(payload: object) -> str:
    try:
        encoded = canonical_json(payload)
    except TypeError as error:
        raise BadValueError(
            "its text holds half of a surrogate pair.", hint="Mend its encoding."
        ) from error
    if len(encoded) > MAX_RECORD_BYTES:
        raise BadValueError(
            f"its values are past the limit of {MAX_RECORD_BYTES // 2**20} MiB.", hint="Split it."
        )
    return encoded.decode()

"""A fast path for records that have the same form as an earlier valid record, their *precedent*.

A record's form is its type, its state, its keys and the Python types of its values. Names, counts
and closed shapes depend only on the form, so a `Draft` checks them once. Values are checked for
each record, by the functions that a `Draft` uses. A precedent never rejects a record: if in doubt,
it hands the record to a `Draft`, which says what is wrong.
"""

from collections.abc import Callable, Hashable, Mapping
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.terms import Value
from ...ontology.vocabulary import GUFO, PIN
from ..ledger.entries import Content, Payload
from ..ledger.identity import Binding
from ..ledger.payload import encoded_value, links, stored_field
from ..ledger.records import Claim, Incoming, several
from ..read.references import References
from .drafting import Drafter, payload_text
from .intervals import ValidTime
from .members import bindings_of
from .naming import Namer, given_id
from .resolver import certain_iri
from .values import ValueReader

_PLAIN_KEYS = frozenset({"type", "id", "properties", "roles", "state", "valid_from", "valid_to"})
_SCALARS = frozenset({str, int, bool, float, Decimal, date, datetime, type(None)})
_TEXT_OR_NULL = frozenset({str, type(None)})
# Equal values of other types may be read differently, as 0.0 and -0.0 are.
_CACHED_TYPES = (str, int, bool)
_NO_MEMBERS: dict[str, Any] = {}

_MAX_CACHED_VALUES = 4_096
_LONGEST_TEXT = 4_096
_MOST_KEYS_IN_ALL_FORMS = 50_000


class _NeedsDraftError(ValueError):
    """The fast path cannot read this record, so a `Draft` must."""


class Precedents:
    """The precedents of one run, by form."""

    def __init__(
        self, drafter: Drafter, references: References, zone: tzinfo | None, is_end_inclusive: bool
    ) -> None:
        def resolve(text: str, field: Field | None) -> str:
            if iri := certain_iri(references.readings(text, field), text):
                return iri
            raise _NeedsDraftError

        reader = ValueReader(drafter.catalog, drafter.vocabulary, zone, resolve)
        cached_read = lru_cache(_MAX_CACHED_VALUES, typed=True)(_FieldReader.read)
        self._shared = _Shared(drafter, reader, cached_read, zone, is_end_inclusive, references)
        self._by_form: dict[Hashable, _Precedent | None] = {}
        self._key_count = 0

    def claim(self, incoming: Incoming, position: int) -> Claim | None:
        """The claim that a `Draft` would make with no fault or warning, or `None` if unsure."""
        if incoming.problems or not (precedent := self._by_form.get(_form(incoming.record))):
            return None
        try:
            return precedent.claim(incoming, position)
        except ValueError:
            return None

    def note(self, record: Any, claim: Claim) -> None:
        """Remember a record that a `Draft` has read with no fault, warning or lookup."""
        form = _form(record)
        if form and form not in self._by_form and self._key_count < _MOST_KEYS_IN_ALL_FORMS:
            is_plain = _is_plain(record, claim, self._shared.drafter)
            self._by_form[form] = _Precedent(record, claim, self._shared) if is_plain else None
            self._key_count += len(record) + sum(map(len, _sections(record)))


class _Shared(NamedTuple):
    drafter: Drafter
    reader: ValueReader
    cached_read: Callable[["_FieldReader", Any], Any]
    """`_FieldReader.read` with a cache, for the statuses, dates and references that repeat."""
    zone: tzinfo | None
    is_end_inclusive: bool
    references: References


class _FieldReader:
    """Reads the one value that each record of a form has for a property or a role."""

    def __init__(self, field: Field, layout: Layout, shared: _Shared) -> None:
        iri, validator = field.property.iri, shared.drafter.validators.compiled(layout)
        is_role = layout.is_role(field)
        self.stored_as = field if is_role else stored_field(layout, iri)
        self._field = field
        self._value = shared.reader.scalar
        self._catalog = shared.drafter.catalog
        self._tests = validator.tests_on({iri, GUFO.mediates} if is_role else {iri})

    def read(self, raw: object) -> Any:
        """The value as a payload holds it or, for a role, the participant's IRI."""
        if type(raw) is str and len(raw) > _LONGEST_TEXT:
            raise _NeedsDraftError
        value = self._value(raw, self._field)
        for passes in self._tests:
            if not passes(value):
                raise _NeedsDraftError
        return encoded_value(value, self.stored_as, self._catalog)


class _Member(NamedTuple):
    key: str
    """The name as the record writes it."""
    name: str
    """The name as it is stored."""
    read: Callable[[Any], Any]


class _Precedent:
    def __init__(self, record: dict[str, Any], claim: Claim, shared: _Shared) -> None:
        drafter = shared.drafter
        self._shared = shared
        self._catalog = drafter.catalog
        self._layout = layout = drafter.catalog.layout(*claim.content.types)
        self._state, self._gives_initial_state = claim.content.state, claim.gives_initial_state
        self._namer = Namer(drafter.catalog, layout)
        properties, roles = _sections(record)
        self._properties, self._roles = self._members(properties), self._members(roles)
        fields = {p.key: drafter.vocabulary.field(layout, p.key) for p in self._properties}
        points = {*drafter.points.begin, *drafter.points.end}
        self._points = {key: field for key, field in fields.items() if field.property.iri in points}
        self._is_dated = bool(self._points) or "valid_from" in record or "valid_to" in record

    def claim(self, incoming: Incoming, position: int) -> Claim:
        record, types = incoming.record, self._layout.types
        properties = record.get("properties")
        payload = {name: read(properties[key]) for key, name, read in self._properties}
        bindings = self._bindings(record["roles"]) if self._roles else ()
        valid_from, valid_to = self._interval(record) if self._is_dated else (None, None)
        text = payload_text(payload)  # This first, to refuse text that a key cannot hash.
        object_id = given_id(record.get("id"))
        object_id = object_id and self._shared.references.qualified(self._layout, object_id)
        return Claim(
            self._namer.element(object_id, payload, bindings),
            Content(types, self._state, bindings, Payload.of(text)),
            tuple(links(payload, types, self._catalog)),
            Incoming(None, incoming.file, incoming.line),
            position,
            valid_from,
            valid_to,
            gives_initial_state=self._gives_initial_state,
        )

    def _members(self, section: Mapping[str, Any]) -> list[_Member]:
        shared, layout = self._shared, self._layout
        members: list[_Member] = []
        for key, raw in section.items():
            if raw is not None:
                reader = _FieldReader(shared.drafter.vocabulary.field(layout, key), layout, shared)
                read = (
                    partial(shared.cached_read, reader)
                    if type(raw) in _CACHED_TYPES
                    else reader.read
                )
                members.append(_Member(key, reader.stored_as.name, read))
        return members

    def _bindings(self, roles: Mapping[str, Any]) -> tuple[Binding, ...]:
        participants = {name: [read(roles[key])] for key, name, read in self._roles}
        bindings = bindings_of(participants, self._layout)
        if _repeats_a_participant(bindings):
            raise _NeedsDraftError
        return bindings

    def _interval(self, record: Mapping[str, Any]) -> tuple[int | None, int | None]:
        drafter, reader, _, zone, is_end_inclusive, _ = self._shared
        values: dict[str, list[Value]] = {
            field.property.iri: [reader.scalar(record["properties"][key], field)]
            for key, field in self._points.items()
        }
        interval = ValidTime(record, values, self._layout, drafter.points, zone, is_end_inclusive)
        if interval.problems:
            raise _NeedsDraftError
        return interval.start, interval.end


def _form(given: Any) -> tuple[Hashable, ...] | None:
    """The record's form, or `None` unless it has plain dicts, and text for its type and state."""
    record: Mapping[str, Any] = given
    if type(given) is not dict:
        return None
    properties, roles = _sections(record)
    written_type, state = record.get("type"), record.get("state")
    names = (written_type,) if type(written_type) is str else (*several(written_type),)
    if not (
        type(properties) is type(roles) is dict
        and _TEXT_OR_NULL.issuperset(map(type, (state, *names)))
    ):
        return None
    return (
        names,
        state,
        (*record,),
        (*properties, *map(type, properties.values())),
        (*roles, *map(type, roles.values())) if roles else (),
    )


def _sections(record: Mapping[str, Any]) -> tuple[Any, Any]:
    return record.get("properties", _NO_MEMBERS), record.get("roles", _NO_MEMBERS)


def _is_plain(record: dict[str, Any], claim: Claim, drafter: Drafter) -> bool:
    """True if the record has at most one value for each name, and needs no lookup."""
    if not record.keys() <= _PLAIN_KEYS:
        return False
    layout = drafter.catalog.layout(*claim.content.types)
    properties, roles = _sections(record)
    field_named = partial(drafter.vocabulary.field, layout)
    return (
        PIN.Transition not in layout.ancestry
        and _SCALARS.issuperset(map(type, [*properties.values(), *roles.values()]))
        and not any(field_named(key).property.is_under(GUFO.mediates) for key in properties)
        and drafter.event_dates.properties.isdisjoint(
            field_named(key).property.iri for key, raw in properties.items() if raw is not None
        )
        and all(layout.is_role(field_named(key)) for key in roles)
        and not _repeats_a_participant(claim.content.roles)
    )


def _repeats_a_participant(bindings: tuple[Binding, ...]) -> bool:
    """Cardinalities count a repeated participant once, so the form does not decide them."""
    return len({binding.participant for binding in bindings}) < len(bindings)

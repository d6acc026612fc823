"""A record that ends or retracts an element, rather than describing it."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from ...ontology.errors import BadValueError, Fault, explained
from ...ontology.names import quoted, suggestion
from ..ledger.entries import Content, Element, Operation
from ..ledger.records import REASONS_KEY, Claim, Incoming
from .intervals import read_end
from .resolver import Resolver

_KEYS: Mapping[Operation, tuple[str, ...]] = {
    "end": ("operation", "reference", "at"),
    "retract": ("operation", "reference"),
}


def is_operation(record: Any) -> bool:
    try:
        return record.get("operation") not in (None, "assert")
    except (TypeError, AttributeError):
        return False


class OperationDraft:
    """A `Draft` for an end or a retraction. An end's time becomes the claim's `valid_from`."""

    payload_bytes = 0
    empty_at = None

    def __init__(self, incoming: Incoming, resolver: Resolver, zone: tzinfo | None) -> None:
        self.faults = [incoming.fault(message, field) for field, message in incoming.problems]
        self.warnings: list[Fault] = []
        self.element: Element | None = None
        self.types: tuple[str, ...] = ()
        self._incoming = incoming
        self._resolver = resolver
        self._zone = zone

    def claim(self, position: int) -> Claim | None:
        record: Mapping[str, Any] = self._incoming.record
        field = "operation"
        try:
            operation = _operation(record)
            field = "at"
            at = self._time(record.get("at")) if operation == "end" else None
            field = "reference"
            # The relator to end is the one that was present just before that time.
            self._resolver.valid_at = lambda: at and at - 1
            # Match retracted relators too, or a second run would retract another one with this id.
            iri = self._resolver.resolve(_reference(record), None, with_retracted=True)
            known = self._resolver.element(iri)
        except ValueError as error:
            self.faults.append(self._incoming.fault(error, field))
            return None
        if known is None or self.faults:
            return None
        place = Incoming(None, self._incoming.file, self._incoming.line)
        return Claim(
            known.element, Content(known.types), (), place, position, at, operation=operation
        )

    def _time(self, written: object) -> int:
        if written is None:
            raise BadValueError(
                'an "end" needs "at".', hint="Give the first moment when it no longer held."
            )
        try:
            at = read_end(written, self._zone)
        except ValueError as error:
            raise explained(error, "at") from error
        if at is None:
            raise BadValueError("at: 9999-12-31 stands for no end.", hint="Give a real time.")
        return at


def _operation(record: Mapping[str, Any]) -> Operation:
    written = str(record["operation"])
    if written not in _KEYS:
        raise BadValueError(
            f"there is no operation {quoted(written)}.", hint=suggestion(written, _KEYS)
        )
    operation: Operation = "end" if written == "end" else "retract"
    for key, value in record.items():
        # --type gives every record a type, and a patch's table gives each row all its properties.
        is_blank = value is None or (key == "properties" and _is_all_null(value))
        if not is_blank and key not in (*_KEYS[operation], "type", REASONS_KEY):
            raise BadValueError(
                f'the operation "{operation}" takes no {quoted(key)}.',
                hint=f"Its keys are: {', '.join(_KEYS[operation])}.",
            )
    return operation


def _is_all_null(members: Any) -> bool:
    return hasattr(members, "values") and all(value is None for value in members.values())


def _reference(record: Mapping[str, Any]) -> str:
    if not isinstance(reference := record.get("reference"), str):
        raise BadValueError(
            'an operation needs a "reference".', hint="Give one as text, like Person/dana."
        )
    return reference

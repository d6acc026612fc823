"""A row: something that one source said about an element, in the form that a mark stores."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...ontology.instants import read_instant, to_micros
from ..ledger.citations import Citation
from ..ledger.entries import FUTURE, PAST, Content, Payload, time_text
from ..ledger.identity import Binding

Json = dict[str, Any]


class Row(NamedTuple):
    """For example, "a Person named Oak from 2020, said by line 14 of Monday's file".

    A mark holds only the hash of a row's payload. The text is in a version of the element or in a
    mark of its own, so that it can be erased.
    """

    content: Content
    start: int | None = None
    end: int | None = None
    """A bound that the row does not give is `None`."""
    derived_from: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    """For one of several patch rows, the IRIs of all the properties that it sets or clears.
    A whole row names `STATE` if it gives the initial state, and is not merely taken to have it."""
    via: tuple[str, ...] = ()
    """As in a `Claim`. If one of those rows is matched otherwise, this row follows."""
    citation: Citation = Citation()
    written_in: int = 0
    """The commit whose model the payload is written under, or 0 for the one being planned."""
    position: int | None = None
    """Of its record, while its run is being planned."""

    @property
    def interval(self) -> tuple[int, int]:
        return PAST if self.start is None else self.start, FUTURE if self.end is None else self.end

    @property
    def saying(self) -> tuple[object, ...]:
        """All that it says. Where it was said is left out, and so is text that may be erased."""
        types, state, roles, payload = self.content
        return types, state, roles, payload.sha256, *self[1:6]

    def said_json(self) -> Json:
        types, state, roles, payload = self.content
        fields: Json = {"types": types, "payload": payload.sha256}
        if state is not None:
            fields["state"] = state
        if roles:
            fields["roles"] = [[*binding] for binding in roles]
        if self.start is not None:
            fields["from"] = time_text(self.start)
        if self.end is not None:
            fields["to"] = time_text(self.end)
        if self.derived_from:
            fields["derived_from"] = self.derived_from
        if self.named:
            fields["named"] = self.named
        if self.via:
            fields["via"] = self.via
        return fields

    def source_json(self) -> Json:
        fields: Json = {"at": self.citation.as_json()}
        if self.written_in != self.citation.commit:
            fields["model"] = self.written_in
        return fields

    def as_json(self) -> Json:
        return self.said_json() | self.source_json()


def read_row(fields: Json, stored_in: int, payload_of: Callable[[str], Payload]) -> Row:
    """`stored_in` is the number of the commit that has the mark."""
    roles = tuple(Binding(*binding) for binding in fields.get("roles", ()))
    payload = payload_of(fields["payload"])
    citation = Citation.from_json(fields["at"], stored_in)
    return Row(
        Content(tuple(fields["types"]), fields.get("state"), roles, payload),
        read_time(fields["from"], PAST) if "from" in fields else None,
        read_time(fields["to"], FUTURE) if "to" in fields else None,
        tuple(fields.get("derived_from", ())),
        tuple(fields.get("named", ())),
        tuple(fields.get("via", ())),
        citation,
        fields.get("model", citation.commit) or stored_in,
    )


def read_time(text: str | None, unbounded: int) -> int:
    return unbounded if text is None else to_micros(read_instant(text))

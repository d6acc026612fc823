"""The `properties` and `roles` of one record."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from ...ontology.errors import BadValueError, explained
from ...ontology.fields import Field
from ...ontology.layout import Layout
from ...ontology.terms import Node, Value
from ...ontology.vocabulary import GUFO
from ..checks.content import role_for
from ..ledger.identity import Binding, bind, short_reference
from ..ledger.limits import MAX_PARTICIPANTS
from ..ledger.records import several
from .resolver import UNRESOLVED, Resolver
from .values import ValueReader
from .vocabulary import Vocabulary

_NONE: Mapping[str, Any] = {}


class RecordMembers:
    """A record's values and participants, with a problem for each field that could not be read."""

    def __init__(
        self, layout: Layout, vocabulary: Vocabulary, reader: ValueReader, resolver: Resolver
    ) -> None:
        self.values: dict[str, list[Value]] = {}
        self.named: set[str] = set()
        """The IRIs of the properties that the record names, even as null."""
        self.participants: dict[str, list[str]] = {}
        self.problems: list[tuple[str, str | ValueError]] = []
        self.doubts: list[tuple[str, str]] = []
        self.unreadable: set[str | None] = set()
        """The fields that have a fault already, and so must not be reported as missing too."""
        self._layout = layout
        self._vocabulary = vocabulary
        self._reader = reader
        self._resolver = resolver
        self._seen: set[str] = set()
        self._without_role: list[Any] = []
        self._is_unbound = False

    def read(self, record: Mapping[str, Any]) -> None:
        for section, find in (
            ("properties", self._vocabulary.field),
            ("roles", self._vocabulary.role),
        ):
            members: Any = record.get(section) or _NONE
            if type(members) is not dict and not isinstance(members, Mapping):
                self.problems.append((section, f'"{section}" is an object of names and values.'))
                continue
            for key, raw in cast("Mapping[str, Any]", members).items():
                try:
                    field = find(self._layout, key)
                except ValueError as error:
                    self.problems.append((str(key), explained(error)))
                    if section == "roles":
                        self.unreadable.add(key)
                        self._is_unbound = True
                    continue
                try:
                    self._read(field, raw)
                except ValueError as error:
                    self._note_unreadable(field, error)
        if self._without_role:
            try:
                self._bind_by_range()
            except ValueError as error:
                self._note_unreadable(self._layout.by_iri[GUFO.mediates], error)

    def are_settled(self, iris: Iterable[str]) -> bool:
        """True if the participants and these properties have all been read and resolved."""
        layout, iris = self._layout, set(iris)
        names = {None, "roles", GUFO.mediates, "mediates", *layout.roles}
        names.update(map(layout.name_of, iris))
        found = [*self.participants.values(), *(self.values.get(iri, []) for iri in iris)]
        is_waiting = self._resolver.is_waiting and any(
            UNRESOLVED in values or Node in map(type, values) for values in found
        )
        return not (self._is_unbound or is_waiting) and names.isdisjoint(self.unreadable)

    def _read(self, field: Field, raw: object) -> None:
        layout, name, iri = self._layout, field.name, field.property.iri
        if name in self._seen or iri in self.values:
            raise ValueError("it is given twice, under two names.")
        self._seen.add(name)
        if name == iri and (doubt := self._vocabulary.doubt(layout, iri)):
            self.doubts.append((name, doubt))
        if not layout.roles or not field.property.is_under(GUFO.mediates):
            self.named.add(iri)
            if values := self._reader.values(raw, field):
                self.values[iri] = values
        elif not layout.is_role(field):
            self._without_role = _references(raw, field)
        elif found := [self._reader.reference(item, field) for item in _references(raw, field)]:
            self.participants[name] = found

    def _note_unreadable(self, field: Field, error: ValueError) -> None:
        self.unreadable.add(field.name)
        self.problems.append((field.name, explained(error, f'{self._layout.name} "{field.name}"')))

    def _bind_by_range(self) -> None:
        """Find a role, by range, for each participant that is given only under gufo:mediates."""
        layout, catalog = self._layout, self._vocabulary.catalog
        roles = list(layout.roles.values())
        bound = {iri for iris in self.participants.values() for iri in iris}
        for reference in self._without_role:
            role = roles[0] if len(roles) == 1 else layout.by_iri[GUFO.mediates]
            iri = self._reader.reference(reference, role)
            if iri in bound:
                continue
            if len(roles) > 1:
                known = self._resolver.element(iri)
                if known is None:
                    self._is_unbound = True
                    continue
                name = short_reference(iri, catalog.namespace)
                in_turn = map(catalog.taxonomy.ancestry_of_all, known.successive_types)
                role = role_for(layout, name, [known.ancestry, *in_turn], catalog.taxonomy)
            self.participants.setdefault(role.name, []).append(iri)


def bindings_of(participants: Mapping[str, list[str]], layout: Layout) -> tuple[Binding, ...]:
    return tuple(
        binding
        for name, iris in sorted(participants.items())
        for binding in bind(name, iris, ordered=layout.roles[name].property.ordered)
    )


def _references(raw: object, role: Field) -> list[Any]:
    references = several(raw)
    if len(references) == 1 and type(references[0]) is dict and "@list" in references[0]:
        references = several(cast("dict[str, object]", references[0])["@list"])
    elif role.property.ordered and len(references) > 1 and isinstance(raw, set | frozenset):
        raise BadValueError(
            "this role is ordered.", hint="Give its participants as a list, not a set."
        )
    if len(references) > MAX_PARTICIPANTS:
        raise ValueError(f"a role may have at most {MAX_PARTICIPANTS:,} participants.")
    return references

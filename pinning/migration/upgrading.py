"""Rewrites one stored version as today's model would write it, and says why the two differ."""

from collections.abc import Iterator
from typing import Any

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, explained
from ...ontology.names import local_name, quoted
from ...ontology.terms import Literal, triples_of
from ..checks.content import participants_of
from ..checks.model_changes import ModelChange, change_of_datatype, change_of_name, identity_changes
from ..intake.members import bindings_of
from ..intake.naming import element_of, identified
from ..ledger.contents import with_values
from ..ledger.conversion import Conversion
from ..ledger.entries import Entry, Write, moment
from ..ledger.payload import decode, describe
from ..ledger.timeline import Stretch

_RENAME_OR_MOVE = "If it was renamed, declare that with pin:formerly. If not, use --with."


class Upgrade:
    """A stored version in today's names and datatypes: `{"pay": "7"}` may become `{"salary": 7}`.

    If there are `problems`, such as a removed property, `content` and `element` are a best effort.
    """

    def __init__(self, entry: Entry | Write, written_under: Catalog, catalog: Catalog) -> None:
        self.problems: list[BadValueError] = []
        self._entry = entry
        self._written_under = written_under
        self._catalog = catalog
        stored = entry.content
        self._written = written_under.layout(*stored.types)
        self._layout = catalog.layout(*stored.types)
        self._stored = decode(stored.payload.values(), stored.types, written_under)
        self._conversion = Conversion(catalog)
        node = self._conversion.of(catalog.renames.node(self._stored))
        self.content = with_values(stored, node.values, catalog)
        self.element = entry.element
        self.problems += self._misfits()
        if not self.problems:
            self._identify()

    def reasons(self) -> set[ModelChange]:
        """The changes to the model that call for a new version. Empty if none is needed."""
        catalog, entry = self._catalog, self._entry
        found = {change_of_datatype(field) for field in self._conversion.converted}
        if catalog.renames:
            for triple in triples_of("", describe(entry.content, self._written_under)):
                for iri in (t.datatype if isinstance(t, Literal) else t for t in triple):
                    if (current := catalog.renames.current(iri)) != iri:
                        found.add(change_of_name(iri, current))
        subject = self._layout.home.owner
        if self.element.ontology_iri != entry.element.ontology_iri:
            found.add(ModelChange("migration", subject, "its elements get new identities"))
        is_same = (self.content, self.element) == (entry.content, entry.element)
        if not (found or is_same or self.problems):
            found.add(ModelChange("migration", subject, "its elements are now written otherwise"))
        return found

    def record(self, stretch: Stretch[Any]) -> dict[str, Any]:
        """The version as a record for a script. A value that no longer fits keeps its old form."""
        element, content = self._entry.element, self.content
        types = [self._name_of(iri) for iri in self._catalog.taxonomy.most_specific(content.types)]
        record: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
        if not element.ontology_iri.startswith(f"{self._catalog.namespace}:"):
            record["@id"] = element.ontology_iri
        elif element.object_id is not None and not (self._layout.key or self._written.key):
            record["id"] = element.object_id
        record["properties"] = dict(self._properties())
        if content.roles:
            roles = participants_of(content).items()
            record["roles"] = {name: iris[0] if len(iris) == 1 else iris for name, iris in roles}
        if content.state:
            record["state"] = content.state
        return record | {"valid_from": moment(stretch.start), "valid_to": moment(stretch.end)}

    def _name_of(self, iri: str) -> str:
        name = local_name(iri)
        is_gone = iri in self._written_under.concepts and iri not in self._catalog.concepts
        return name if is_gone or self._catalog.classes_named(name) == [iri] else iri

    def _properties(self) -> Iterator[tuple[str, Any]]:
        upgraded = self.content.payload.values()
        failed = {field for field, _ in self._conversion.failed}
        for key, stored in self._entry.content.payload.values().items():
            iri = self._catalog.renames.current(self._written.field(key).property.iri)
            if (field := self._layout.by_iri.get(iri)) is None:
                yield key, stored
            else:
                yield field.name, stored if field in failed else upgraded[field.name]

    def _misfits(self) -> Iterator[BadValueError]:
        catalog, layout, written = self._catalog, self._layout, self._written
        for iri in layout.types:
            if iri in self._written_under.concepts and iri not in catalog.concepts:
                yield _gone(f"its class {local_name(iri)} is gone.")
                return
        kept = {*layout.by_iri, *(field.property.iri for field in layout.borrowed.values())}
        for iri in sorted(self._stored.values.keys() & written.by_iri.keys()):
            if catalog.renames.current(iri) not in kept:
                yield _gone(f'{layout.name} no longer has the property "{written.name_of(iri)}".')
        for name in sorted(participants_of(self.content).keys() - layout.roles.keys()):
            yield _gone(f'{layout.name} no longer has the role "{name}".')
        state, lifecycle = self.content.state, layout.lifecycle
        if state and not (lifecycle and state in lifecycle.states):
            problem = f"{layout.name} no longer has the state {quoted(state)}."
            yield BadValueError(problem, hint="Give it another with --with.", code="gone")
        for field, error in self._conversion.failed:
            problem = f'{layout.name} "{field.name}": {error.problem}'
            yield BadValueError(problem, hint="Mend it with --with.", code="unconvertible")

    def _identify(self) -> None:
        catalog, layout, element = self._catalog, self._layout, self._entry.element
        if not _breaks_identity(self._written_under, catalog, self._entry.content.types):
            self.element = element_of(catalog, layout, element.ontology_iri, element.object_id)
            return
        try:
            roles = bindings_of(participants_of(self.content), layout)
            self.content = self.content._replace(roles=roles)
            self.element = identified(catalog, element, self.content)
        except ValueError as error:
            self.problems.append(explained(error))


def may_differ(entry: Entry, written_under: Catalog, catalog: Catalog) -> bool:
    """False if no upgrade is needed. Even under today's catalog, a patch may keep old values."""
    return (
        written_under is not catalog
        or '"@' in entry.content.payload.text
        or entry.element.object_type != catalog.layout(*entry.content.types).home.object_type
    )


def _breaks_identity(old: Catalog, new: Catalog, types: tuple[str, ...]) -> bool:
    return old is not new and any(identity_changes(old, new, types))


def _gone(problem: str) -> BadValueError:
    return BadValueError(problem, hint=_RENAME_OR_MOVE, code="gone")

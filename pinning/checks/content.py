"""What one element's own values must satisfy, whatever its neighbours are."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.constraints import Severity
from ...ontology.layout import Layout
from ...ontology.terms import Node, OrderedList, Value
from ...shapes.compiled import CompiledValidator
from ..ledger.entries import Content
from .binding import miscounted

if TYPE_CHECKING:
    from ...shapes.delegated import DelegatedValidator
    from ...shapes.reach import Reach


class Flaw(NamedTuple):
    code: str
    message: str
    field: str | None
    severity: Severity = "violation"
    path: str | None = None
    component: str | None = None

    @property
    def blocks(self) -> bool:
        return self.severity == "violation"


class Validators:
    """The validators of one catalog, each made when it is first needed."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.compiled = cache(self._compile)

    @cached_property
    def delegated(self) -> "DelegatedValidator":
        from ...shapes.delegated import DelegatedValidator

        return DelegatedValidator(self.catalog)

    @cached_property
    def without_equivalence(self) -> "Validators":
        """What only an equivalence of classes shows is a matter of conformance, not of a record."""
        concepts = self.catalog.concepts
        if not any(concept.equivalents for concept in concepts.values()):
            return self
        apart = {iri: replace(concept, equivalents=()) for iri, concept in concepts.items()}
        return Validators(replace(self.catalog, concepts=apart))

    @cached_property
    def reach(self) -> "Reach":
        from ...shapes.reach import Reach

        return Reach(self.catalog)

    def flaws(
        self,
        node: Node,
        participants: Mapping[str, Sequence[str]],
        unreadable: Collection[str | None] = (),
    ) -> Iterator[Flaw]:
        """A field that could not be read is not faulted again for being absent."""
        layout = self.catalog.layout(*node.types)
        for described in node, *nested_in(node):
            own = layout if described is node else self.catalog.layout(*described.types)
            for violation in self.compiled(own).check(described):
                field = violation.path and own.name_of(violation.path)
                if field not in unreadable:
                    yield Flaw(
                        "shape",
                        violation.message,
                        field,
                        violation.severity,
                        violation.path,
                        violation.component,
                    )
        if layout.roles and not unreadable:
            for role, complaint in miscounted(layout, participants, self.catalog.taxonomy):
                yield Flaw("cardinality", complaint, role)

    def _compile(self, layout: Layout) -> CompiledValidator:
        return CompiledValidator(layout, self.catalog.taxonomy)


def participants_of(content: Content) -> dict[str, list[str]]:
    participants: dict[str, list[str]] = {}
    for binding in content.roles:
        participants.setdefault(binding.role_name, []).append(binding.participant)
    return participants


def nested_in(node: Node) -> list[Node]:
    found: list[Node] = []
    for values in node.values.values():
        _collect_nodes(values, found)
    return found


def _collect_nodes(values: Sequence[Value], found: list[Node]) -> None:
    for value in values:
        if type(value) is Node:
            found += [*nested_in(value), value]
        elif type(value) is OrderedList:
            _collect_nodes(value.items, found)

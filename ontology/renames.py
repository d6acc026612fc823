"""Applies `pin:formerly`: former names are read as today's, and identities keep the first."""

from collections.abc import Mapping

from .concepts import Concept
from .fields import Field
from .names import kebab_case, local_name, snake_case
from .taxonomy import IdSpace
from .terms import Literal, Node, OrderedList, Value
from .vocabulary import GUFO


class Renames:
    """The names that terms have had. Every list of names runs from the oldest to today's.

    Given `:Staff pin:formerly :Worker`, `current` turns :Worker into :Staff, and `first` turns
    :Staff into :Worker, from which the IRIs of its elements are still made.
    """

    def __init__(
        self, formerly: Mapping[str, tuple[str, ...]], concepts: Mapping[str, Concept]
    ) -> None:
        self._formerly = formerly
        self._concepts = concepts
        self.current_iris = {old: iri for iri, former in formerly.items() for old in former}
        """Today's IRI for each former IRI."""

    def __bool__(self) -> bool:
        return bool(self._formerly)

    def current(self, iri: str) -> str:
        return self.current_iris.get(iri, iri)

    def iris(self, iri: str) -> tuple[str, ...]:
        return *self._formerly.get(iri, ()), iri

    def first(self, iri: str) -> str:
        return self._formerly[iri][0] if iri in self._formerly else iri

    def object_types(self, space: IdSpace) -> list[str]:
        if space.owner not in self._formerly or self._concepts[space.owner].object_type:
            return [space.object_type]
        return [kebab_case(local_name(iri)) for iri in self.iris(space.owner)]

    def first_space(self, space: IdSpace) -> IdSpace:
        """The id space under its first names, from which elements' IRIs are made."""
        if not self._formerly:
            return space
        owner, concept = self.first(space.owner), self.first(space.concept)
        return IdSpace(owner, concept, self.object_types(space)[0])

    def names(self, field: Field) -> list[str]:
        """The payload keys, or the role names, that the field has had."""
        prop = field.property
        if prop.iri == GUFO.mediates and field.name in prop.ranges:
            return list(self.iris(field.name))
        if prop.iri == GUFO.mediates and field.name == unnamed_role(prop.ranges):
            lives = [self.iris(iri) for iri in prop.ranges]
            return [
                unnamed_role(tuple(sorted(iris[min(age, len(iris) - 1)] for iris in lives)))
                for age in range(max(map(len, lives)))
            ]
        if field.name == prop.iri:
            return list(self.iris(prop.iri))
        return [*prop.former_names, field.name]

    def node(self, node: Node) -> Node:
        """The node in today's names. Values under two names of one property are merged."""
        if not self._formerly:
            return node
        values: dict[str, list[Value]] = {}
        for iri, found in node.values.items():
            held = values.get(self.current(iri), [])
            values[self.current(iri)] = held + [v for v in map(self.value, found) if v not in held]
        return Node(tuple(map(self.current, node.types)), values)

    def value(self, value: Value) -> Value:
        if isinstance(value, str):
            return self.current(value)
        if isinstance(value, Literal):
            return value._replace(datatype=self.current(value.datatype))
        if isinstance(value, OrderedList):
            return OrderedList(tuple(map(self.value, value.items)))
        return self.node(value)


def unnamed_role(classes: tuple[str, ...]) -> str:
    """The name of the role that a restriction on gufo:mediates to these classes makes."""
    return "_or_".join(snake_case(local_name(iri)) for iri in classes)

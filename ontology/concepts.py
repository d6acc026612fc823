"""What the ontology says about each class and property."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .names import local_name
from .vocabulary import is_built_in


@dataclass(frozen=True, slots=True, kw_only=True)
class Restriction:
    """An OWL restriction. With `inverse`, it bounds what points at the class's instances."""

    property: str
    inverse: bool = False
    classes: tuple[str, ...] = ()
    """The values counted are in any one of these. With none, all values count."""
    only: bool = False
    """Every value is in one of the classes."""
    min_count: int = 0
    max_count: int | None = None


class Transition(NamedTuple):
    trigger: str
    source: str
    target: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Lifecycle:
    initial: str
    transitions: tuple[Transition, ...] = ()

    @property
    def states(self) -> set[str]:
        return {self.initial, *(state for step in self.transitions for state in step[1:])}

    def successors(self, state: str) -> set[str]:
        return {step.target for step in self.transitions if step.source == state}


@dataclass(frozen=True, slots=True, kw_only=True)
class Concept:
    """A class. Its stereotype comes from `rdf:type`, and its nature from its ancestry."""

    iri: str
    label: str | None = None
    comment: str | None = None
    stereotype: str | None = None
    nature: str | None = None
    parents: tuple[str, ...] = ()
    metatypes: tuple[str, ...] = ()
    """The classes that this one is declared an instance of."""
    disjoint_sets: tuple[int, ...] = ()
    """Two classes that share one of these numbers are disjoint."""
    restrictions: tuple[Restriction, ...] = ()
    object_type: str | None = None
    """Only as annotated; `Taxonomy.id_spaces` gives the one in force."""
    key: tuple[str, ...] = ()
    lifecycle: Lifecycle | None = None

    @property
    def name(self) -> str:
        return local_name(self.iri)

    @property
    def built_in(self) -> bool:
        return is_built_in(self.iri)


@dataclass(frozen=True, slots=True, kw_only=True)
class Property:
    """A property. Several domains or ranges mean any one of them; no domain means every class."""

    iri: str
    name: str
    label: str | None = None
    comment: str | None = None
    takes: Literal["links", "data", "either"] = "either"
    ancestors: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    functional: bool = False
    ordered: bool = False
    derived_from: tuple[str, ...] = ()
    """The classes named by `gufo:isDerivedFrom`."""

    def is_under(self, iri: str) -> bool:
        return iri == self.iri or iri in self.ancestors

"""What the ontology says about each class and property."""

from dataclasses import dataclass
from typing import Literal as OneOf
from typing import NamedTuple

from .names import local_name
from .terms import Literal, Term
from .vocabulary import GUFO, is_built_in


class Facet(NamedTuple):
    name: str
    """The facet's name in XSD, such as `minInclusive` or `pattern`."""
    value: Literal


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueSet:
    """One alternative of a range, such as "an xsd:integer of at least 0". All parts must hold."""

    iri: str | None = None
    """A class or a datatype."""
    one_of: tuple[Term, ...] | None = None
    """The members of an `owl:oneOf`; literals are canonical."""
    facets: tuple[Facet, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Restriction:
    """An OWL restriction on a class. With `inverse`, it counts links to the class's instances."""

    property: str
    inverse: bool = False
    classes: tuple[str, ...] = ()
    """Only values in one of these classes are counted. If it is empty, all values are."""
    value_sets: tuple[ValueSet, ...] = ()
    """Replaces `classes` where the model lists the values or gives facets."""
    only: bool = False
    """`owl:allValuesFrom`: every value is in one of the classes, or of the value sets."""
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
    equivalents: tuple[str, ...] = ()
    """The named classes stated to be equivalent to this one, on either side of the axiom."""
    one_of: tuple[Term, ...] | None = None
    """The class's only instances, if `owl:oneOf` lists them."""
    metatypes: tuple[str, ...] = ()
    """The classes that this one is declared an instance of."""
    disjoint_sets: tuple[int, ...] = ()
    """Two classes that share one of these numbers are disjoint."""
    restrictions: tuple[Restriction, ...] = ()
    object_type: str | None = None
    """The class's own `pin:objectType`. `Taxonomy.id_spaces` gives the object type in force."""
    key: tuple[str, ...] = ()
    """The key, among `keys`, from which ids are derived."""
    keys: tuple[tuple[str, ...], ...] = ()
    """The properties of each `owl:hasKey`."""
    lifecycle: Lifecycle | None = None
    coverings: tuple[tuple[str, ...], ...] = ()
    """The members of each complete set. Every instance is in at least one class of each."""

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
    former_names: tuple[str, ...] = ()
    """The names made from its former IRIs, oldest first. Empty if it has a `pin:name`."""
    label: str | None = None
    comment: str | None = None
    takes: OneOf["links", "data", "either"] = "either"
    ancestors: tuple[str, ...] = ()
    """Its super-properties, through any number of steps, with gUFO's."""
    equivalents: tuple[str, ...] = ()
    inverses: tuple[str, ...] = ()
    """As stated on either side of the axiom. `Catalog.entailment` gives the closure."""
    domains: tuple[str, ...] = ()
    ranges: tuple[str, ...] = ()
    """The stated ranges, or else those of its super-properties, except gUFO's."""
    value_sets: tuple[ValueSet, ...] = ()
    """Replaces `ranges` where values are listed or have facets. See shapes/ranges.py."""
    functional: bool = False
    inverse_functional: bool = False
    irreflexive: bool = False
    asymmetric: bool = False
    """These four flags are inherited from super-properties. Asymmetric implies irreflexive."""
    symmetric: bool = False
    transitive: bool = False
    ordered: bool = False
    closed: bool = False
    """`pin:closed`: a value that is not stated is absent, so minimum cardinalities are enforced."""
    derived_from: tuple[str, ...] = ()
    """The classes named by `gufo:isDerivedFrom`."""
    from_roles: tuple[str, ...] = ()
    to_roles: tuple[str, ...] = ()
    """The roles that `pin:fromRole` and `pin:toRole` name. See `derivations.py`."""

    @property
    def acyclic(self) -> bool:
        """True if a chain of this property may not return to its start, as with part-of."""
        return self.is_under(GUFO.isProperPartOf) or (self.transitive and self.irreflexive)

    @property
    def has_enforced_minimums(self) -> bool:
        """In OWL a missing value is only unknown. A relator's participants are all known."""
        return self.closed or self.is_under(GUFO.mediates)

    def is_under(self, iri: str) -> bool:
        return iri == self.iri or iri in self.ancestors

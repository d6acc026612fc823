"""The two kinds of rule. To add one, define a subclass in any file of this folder."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ....ontology.catalog import Catalog
from ....ontology.entailment import Direction
from ....ontology.layout import Layout
from ....ontology.names import local_name, snake_case, with_article
from ....ontology.vocabulary import GUFO, is_built_in
from ...ledger.entries import Revision
from ...ledger.spans import Interval, union, within
from ...read.ledger import Ledger
from ..content import Validators
from ..directory import Directory
from ..findings import Finding
from ..lives import Life, StateForm
from ..objections import Objection
from ..strictness import Strictness
from ..world import World

if TYPE_CHECKING:
    from ....shapes.reach import Reach


class Reads(NamedTuple):
    """What a rule reads beyond the element's own states. A write that changes any of this has
    the element checked again.

    For example, a rule that a firm has at most 50 jobs declares `Reads(referrers=[employer])`.
    A new job then has its firm checked, although the firm itself was not written.

    A rule need not declare a read that always puts the changed element at fault too. When two
    people share a key, the write is caught at the one that it changes.
    """

    targets: bool = False
    """When the elements that it links to or binds are present, and their types."""
    referrers: Collection[str] = ()
    """The links and bindings that other elements have to it, by these properties."""
    referrer_lives: Collection[str] = ()
    """When the elements that refer to it by these properties are present."""
    own_classes: Collection[str] = ()
    """Whether it is in these classes by playing a Role."""
    target_classes: Collection[str] = ()
    """Whether the targets of its plain links go on playing a Role that puts them in these."""
    neighbour_classes: Collection[str] = ()
    """Whether what it links to, and what links to it, is in these classes in any way."""
    values: Collection[Direction] = ()
    """Its values in these directions as `values_of` gives them, whoever states or implies them."""
    shape_paths: "Reach | None" = None
    """Whatever lies along the paths of these shapes."""


class Proposal(NamedTuple):
    """A batch of planned revisions, and what a `WriteRule` may consult about them."""

    revisions: Sequence[Revision]
    world: World
    """The store with all the plans laid over it."""
    before: World
    """The store without them."""
    ledger: Ledger
    directory: Directory
    now: int
    strictness: Strictness
    only_marked: Sequence[Revision] = ()
    """The batch's revisions that add no version, and so are not among `revisions`."""


class _Rule:
    """Each rule is made once for a catalog, so it may cache what it works out from that."""

    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.catalog = validators.catalog
        self.taxonomy = validators.catalog.taxonomy

    def could_be_any(self, layout: Layout, classes: Iterable[str]) -> bool:
        """True if nothing in the model rules out that such an element is in one of the classes."""
        return any(self.taxonomy.could_be(layout.ancestry, iri) for iri in classes)

    def leaves_open(self, layout: Layout, iri: str) -> bool:
        """True if the model says too little to fault such an element for not stating the class.

        That holds for a class from gUFO or another vocabulary, for an element that has only such
        classes, and for a subclass with no stereotype, which may be meant as a role.
        """
        taxonomy, concepts = self.taxonomy, self.catalog.concepts

        def is_the_modelers(iri: str) -> bool:
            return iri in concepts and not is_built_in(iri)

        if not taxonomy.could_be(layout.ancestry, iri):
            return False
        if not (is_the_modelers(iri) and any(map(is_the_modelers, layout.classes))):
            return True
        parents = set(filter(is_the_modelers, taxonomy.parents(iri)))
        may_be_a_role = taxonomy.stereotype(iri) is None and layout.kind != "perdurant"
        return may_be_a_role and bool(parents) and parents <= layout.classes


class GraphRule(_Rule, ABC):
    """A rule that the graph must satisfy at every valid time.

    `validate` runs it on every element. A write runs it on the elements that `reads` says it can
    affect, with and without its plans, and reports the difference. `Mediation` is a short example.
    """

    can_fault_a_new_version = True
    """If false, the rule is skipped for an element whose whole life is one planned version."""
    can_be_broken_by_a_write = True
    """If false, only `validate` runs the rule."""

    @abstractmethod
    def reads(self) -> Reads: ...

    @abstractmethod
    def applies_to(self, form: StateForm) -> bool:
        """The rule is run on an element only if this is true of one of its states."""

    @abstractmethod
    def findings(self, life: Life, world: World, window: Interval) -> Iterable[Finding]:
        """Every finding that holds within the window. Those outside it may be given too."""


class WriteRule(_Rule, ABC):
    """A rule about the act of writing, such as that an erased value is never written again."""

    @abstractmethod
    def objections(self, proposal: Proposal) -> Iterable[Objection]: ...


def periods(life: Life, world: World, window: Interval) -> Iterator[tuple[StateForm, Interval]]:
    """The life within the window, from its known start, and cut only where its form changes."""
    for form, states in groupby(life.during(*window), key=attrgetter("form")):
        for when in within(union((world.known_from(s), s.end) for s in states), *window):
            yield form, when


def classes_asked_of_links(catalog: Catalog) -> set[str]:
    """Each `sh:class` that a compiled shape puts on a plain link."""
    roles = {iri for iri, prop in catalog.properties.items() if prop.is_under(GUFO.mediates)}
    constraints = (each for shape in catalog.shapes for each in shape.properties)
    return {iri for each in constraints if each.path not in roles for iri in each.classes}


def name_in(layout: Layout, iri: str) -> str:
    """A property's name, as records write it."""
    return layout.name_of(iri) if iri in layout.by_iri else snake_case(local_name(iri))


def any_of(classes: Iterable[str]) -> str:
    """Such as "a Person or Firm"."""
    return with_article(" or ".join(map(local_name, classes)))

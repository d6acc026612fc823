"""What a rule is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from ....ontology.layout import Layout
from ....ontology.names import local_name, snake_case, with_article
from ....ontology.vocabulary import is_built_in
from ...ledger.spans import Interval, union, within
from ..content import Validators
from ..findings import Finding
from ..lives import Form, Life
from ..world import World


class Rule(ABC):
    """One is made for each catalog, and may keep what it works out from that."""

    can_fault_a_new_version = True
    """If not, it is spared an element whose whole life is one planned version."""
    can_be_broken_by_a_write = True
    """If not, whatever it would find after a write was there before."""

    def __init__(self, validators: Validators) -> None:
        self.validators = validators
        self.catalog = validators.catalog
        self.taxonomy = validators.catalog.taxonomy

    @abstractmethod
    def bears_on(self, form: Form) -> bool:
        """Asked once for each form. An element with no such state is not shown to the rule."""

    @abstractmethod
    def findings(self, life: Life, world: World, window: Interval) -> Iterable[Finding]:
        """All that hold within the window. It may give others too."""

    def leaves_open(self, layout: Layout, iri: str) -> bool:
        """Whether the model says too little to fault such an element for not stating the class.

        That is so of a class of gUFO's or from outside, of an element with only such classes, and
        of a subclass with no stereotype, which may well be a role.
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


def periods(life: Life, world: World, window: Interval) -> Iterator[tuple[Form, Interval]]:
    """The life within the window, from when it is known, and cut only where its form changes."""
    for form, states in groupby(life.during(*window), key=attrgetter("form")):
        for when in within(union((world.known_from(s), s.end) for s in states), *window):
            yield form, when


def name_in(layout: Layout, iri: str) -> str:
    """A property, as records write it."""
    return layout.name_of(iri) if iri in layout.by_iri else snake_case(local_name(iri))


def any_of(classes: Iterable[str]) -> str:
    return with_article(" or ".join(map(local_name, classes)))

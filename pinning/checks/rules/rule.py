"""What a rule is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from ....ontology.layout import Layout
from ....ontology.names import local_name, snake_case, with_article
from ...model.spans import Interval
from ..content import Validators
from ..findings import Finding
from ..lives import Form, Life
from ..world import World


class Rule(ABC):
    """One is made for each catalog, and may keep what it works out from that."""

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


def name_in(layout: Layout, iri: str) -> str:
    """A property, as records write it."""
    return layout.name_of(iri) if iri in layout.by_iri else snake_case(local_name(iri))


def any_of(classes: Iterable[str]) -> str:
    return with_article(" or ".join(map(local_name, classes)))

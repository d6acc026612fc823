"""An order of classes in which each can build on what its ancestors were given."""

from .catalog import Catalog
from .concepts import Concept


def parents_first(catalog: Catalog) -> list[Concept]:
    """The modeler's classes. An ancestor has fewer ancestors, unless the two are in a cycle."""
    return sorted(catalog.domain_concepts, key=lambda c: len(catalog.taxonomy.ancestry(c.iri)))

"""A catalog as an earlier release would have resolved the same files.

A store's catalog can be compared with today's only on what both of them read.
"""

from dataclasses import replace

from .catalog import Catalog
from .concepts import Concept, Property
from .vocabulary import is_built_in


def in_edition_of(old: Catalog, new: Catalog) -> Catalog:
    """`new`, without the axioms that `old` could not hold, and with `old`'s account of gUFO."""
    if old.edition >= new.edition:
        return new
    return replace(
        new,
        edition=old.edition,
        concepts={iri: _first_concept(concept) for iri, concept in new.concepts.items()},
        properties={
            iri: old.properties.get(iri, prop) if is_built_in(iri) else _first_property(prop)
            for iri, prop in new.properties.items()
        },
    )


def _first_concept(concept: Concept) -> Concept:
    restrictions = {replace(restriction, value_sets=()) for restriction in concept.restrictions}
    return replace(
        concept,
        equivalents=(),
        one_of=None,
        keys=(),
        restrictions=tuple(sorted(restrictions, key=repr)),
    )


def _first_property(prop: Property) -> Property:
    return replace(
        prop,
        equivalents=(),
        inverses=(),
        value_sets=(),
        inverse_functional=False,
        irreflexive=False,
        asymmetric=False,
        symmetric=False,
        transitive=False,
    )

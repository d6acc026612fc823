"""The classes that an element is in through gUFO's situations of temporary instantiation."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.layout import Layout
from ...ontology.terms import Node, Triple, triples_of
from ...ontology.vocabulary import GUFO, RIGID
from ..read.situations import meaning_of

STANDS_IN = GUFO.standsInQualifiedInstantiation

_SITUATION = "urn:situation"


class Instantiation(NamedTuple):
    """For example: whoever stands in this situation is a Student from 2001 until 2005."""

    classes: frozenset[str]
    begin: int
    end: int


class Spellings(NamedTuple):
    """The properties that say that an endurant stands in such a situation."""

    of_endurant: frozenset[str]
    of_situation: frozenset[str]


@lru_cache(maxsize=16)
def spellings(catalog: Catalog) -> Spellings:
    grounds = catalog.entailment.grounds(STANDS_IN)
    return Spellings(
        frozenset(ground.property for ground in grounds if not ground.inverse),
        frozenset(ground.property for ground in grounds if ground.inverse),
    )


def names_a_class(catalog: Catalog, properties: frozenset[str]) -> bool:
    """True if an element with these properties is a situation of temporary instantiation."""
    grounds = catalog.entailment.grounds(GUFO.concernsNonRigidType)
    return any(ground.property in properties for ground in grounds)


def classes_open_to(catalog: Catalog, layout: Layout, properties: frozenset[str]) -> frozenset[str]:
    """The further classes that a situation could put such an element in."""
    taxonomy, (own, theirs) = catalog.taxonomy, spellings(catalog)
    if own.isdisjoint(properties) and not (theirs and layout.kind != "perdurant"):
        return frozenset()
    contingent = (c.iri for c in catalog.domain_concepts if taxonomy.stereotype(c.iri) not in RIGID)
    kinds = {*taxonomy.kinds(layout.classes)}
    # A class that is disjoint with the element's Phase is included, so that the clash is found.
    rigid = taxonomy.ancestry_of_all(kinds) if kinds else layout.ancestry
    possible = [iri for iri in contingent if taxonomy.could_be(rigid, iri)]
    return taxonomy.entailed(possible) - layout.classes


def instantiation(catalog: Catalog, situation: Node) -> Instantiation:
    meaning = meaning_of("", STANDS_IN, _SITUATION, _with_entailed(catalog, situation))
    named = (catalog.renames.current(str(iri)) for _, _, iri in meaning.triples)
    return Instantiation(catalog.taxonomy.entailed([*named]), meaning.begin, meaning.end)


def _with_entailed(catalog: Catalog, situation: Node) -> Iterator[Triple]:
    for subject, predicate, value in triples_of(_SITUATION, situation):
        for entailed, is_inverse in catalog.entailment.consequences(predicate):
            if not is_inverse:
                yield subject, entailed, value

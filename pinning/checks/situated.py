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
    """Whatever stands in the situation is in these classes, between its begin and end points."""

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
    """Whether what has these properties is such a situation."""
    grounds = catalog.entailment.grounds(GUFO.concernsNonRigidType)
    return any(ground.property in properties for ground in grounds)


def classes_open_to(catalog: Catalog, layout: Layout, properties: frozenset[str]) -> frozenset[str]:
    """Those that a situation could put an element in. None, if nothing can tie it to one."""
    taxonomy, (own, theirs) = catalog.taxonomy, spellings(catalog)
    if own.isdisjoint(properties) and not (theirs and layout.kind != "perdurant"):
        return frozenset()
    contingent = (c.iri for c in catalog.domain_concepts if taxonomy.stereotype(c.iri) not in RIGID)
    kinds = {*taxonomy.kinds(layout.classes)}
    # One that is disjoint with a Phase that it is pinned in counts, so that the clash is found.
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

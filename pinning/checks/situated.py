"""What gUFO's situations, and other elements, may give an element beyond what it states."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.derivations import comes_from_others
from ...ontology.entailment import Direction
from ...ontology.layout import Layout
from ...ontology.terms import Node, Triple, triples_of
from ...ontology.vocabulary import GUFO, RIGID
from ..read.situations import MEANINGS, STANDS_IN, Meaning, meaning_of

INSTANTIATION = GUFO.standsInQualifiedInstantiation
OF_CLASSES = frozenset({INSTANTIATION})
"""The way to stand in a situation that gives a class."""
OF_VALUES = STANDS_IN - OF_CLASSES
"""The ways to stand in one that gives a whole, a related element or a quality's value."""


class Spellings(NamedTuple):
    """The properties that say that an endurant stands in a situation, and what that concerns."""

    of_endurant: frozenset[str]
    of_situation: frozenset[str]
    concerns: frozenset[str]


@lru_cache(maxsize=256)
def spellings(catalog: Catalog, ways: frozenset[str]) -> Spellings:
    grounds = [ground for way in ways for ground in catalog.entailment.grounds(way)]
    concerns = (concern for way in ways for concern in MEANINGS[way].values())
    return Spellings(
        frozenset(ground.property for ground in grounds if not ground.inverse),
        frozenset(ground.property for ground in grounds if ground.inverse),
        frozenset(g.property for iri in concerns for g in catalog.entailment.grounds(iri)),
    )


def may_stand_in(
    catalog: Catalog, ways: frozenset[str], layout: Layout, properties: Collection[str]
) -> bool:
    """True if such an element names a situation, or a situation could name it."""
    own, theirs, _ = spellings(catalog, ways)
    return not own.isdisjoint(properties) or (bool(theirs) and layout.kind != "perdurant")


def may_be_implied(catalog: Catalog, iri: str, layout: Layout, properties: Collection[str]) -> bool:
    """True if an element that states these properties may have more values for `iri` than it
    states. A relator's participants are always all stated."""
    prop = catalog.properties.get(iri)
    if prop is None or prop.is_under(GUFO.mediates):
        return False
    narrower = {ground.property for ground in catalog.entailment.grounds(iri)}
    ways = frozenset(
        way
        for way in OF_VALUES
        for given in MEANINGS[way]
        if (given in narrower if given else prop.takes != "data")
    )
    return (
        comes_from_others(catalog, Direction(iri))
        or not (narrower - {iri}).isdisjoint(properties)
        or may_stand_in(catalog, ways, layout, properties)
    )


def classes_open_to(catalog: Catalog, layout: Layout, properties: frozenset[str]) -> frozenset[str]:
    """The further classes that a situation could put such an element in."""
    if not may_stand_in(catalog, OF_CLASSES, layout, properties):
        return frozenset()
    taxonomy = catalog.taxonomy
    contingent = (c.iri for c in catalog.domain_concepts if taxonomy.stereotype(c.iri) not in RIGID)
    kinds = {*taxonomy.kinds(layout.classes)}
    # A class that is disjoint with the element's Phase is included, so that the clash is found.
    rigid = taxonomy.ancestry_of_all(kinds) if kinds else layout.ancestry
    possible = [iri for iri in contingent if taxonomy.could_be(rigid, iri)]
    return taxonomy.entailed(possible) - layout.classes


def meaning_of_node(catalog: Catalog, endurant: str, way: str, situation: Node) -> Meaning:
    """What a situation stands for, by the rule that queries use."""
    name = repr(situation)  # Its nested values are labelled after this, so equal ones are one.
    return meaning_of(endurant, way, name, _with_entailed(catalog, name, situation))


def _with_entailed(catalog: Catalog, name: str, situation: Node) -> Iterator[Triple]:
    for subject, predicate, value in triples_of(name, situation):
        for entailed, is_inverse in catalog.entailment.consequences(predicate):
            if not is_inverse:
                yield subject, entailed, value

"""Rules on axioms that cannot all hold, found without a reasoner."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, product

from ..catalog import Catalog
from ..concepts import Property, Restriction
from ..entailment import Direction
from ..expressions import alternatives
from ..graph import Graph
from ..literals import family
from ..names import local_name
from ..vocabulary import GUFO, OWL, RDF, RDFS, XSD, is_built_in
from .rule import ModelRule, Problems, listed, term_name

_Classes = tuple[str, ...]
"""A union of classes or datatypes. An empty tuple allows anything."""


class _Overlap:
    """Tests whether one value could be in both of two unions."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._could_be_both = cache(self._pair)

    def __call__(self, ours: _Classes, theirs: _Classes) -> bool:
        if not (ours and theirs) or not set(ours).isdisjoint(theirs):
            return True
        return any(self._could_be_both(*pair) for pair in product(ours, theirs))

    def _pair(self, one: str, other: str) -> bool:
        taxonomy, concepts = self._catalog.taxonomy, self._catalog.concepts
        if one in XSD and other in XSD:
            return other in family(one) or local_name(other).startswith("any")
        if one not in concepts or other not in concepts:
            return True
        # A class that can have no instance is reported by another rule.
        is_unsound = any(taxonomy.disjoint_pair(taxonomy.ancestry(iri)) for iri in (one, other))
        return is_unsound or taxonomy.could_be(taxonomy.ancestry(one), other)


def _own_properties(catalog: Catalog) -> Iterator[Property]:
    return (prop for prop in catalog.properties.values() if not is_built_in(prop.iri))


def _either(classes: _Classes) -> str:
    return " or ".join(map(term_name, classes)) if len(classes) < 4 else listed(classes, "or")


def _disjoint_domains(catalog: Catalog, model: Graph) -> Problems:
    overlap = _Overlap(catalog)
    for prop, predicate in product(_own_properties(catalog), (RDFS.domain, RDFS.range)):
        stated = [alternatives(model, [node]) for node in model.nodes(prop.iri, predicate)]
        for one, other in combinations(sorted(stated), 2):
            if not overlap(one, other):
                yield (
                    prop.iri,
                    f"{local_name(prop.iri)} has the {local_name(predicate)}s {_either(one)} and "
                    f"{_either(other)}. In OWL that means both at once, which nothing is. For "
                    "either one, write [ owl:unionOf ( ... ) ].",
                )
                break


def _outside_domain_or_range(catalog: Catalog, model: Graph) -> Problems:
    overlap = _Overlap(catalog)

    def clash(sources: _Classes, targets: _Classes, way: Direction) -> str | None:
        """Why the property cannot link these sources to these targets, or None if it can."""
        prop = catalog.properties.get(way.property)
        # Mediation has rules of its own.
        if prop is None or prop.iri == GUFO.mediates:
            return None
        if way.inverse:
            sources, targets = targets, sources
        name = term_name(prop.iri)
        if not overlap(sources, prop.domains):
            problem = (
                f"{name} runs from {_either(prop.domains)}, which {_either(sources)} cannot be"
            )
        elif not overlap(targets, prop.ranges):
            problem = f"{name} runs to {_either(prop.ranges)}, which {_either(targets)} cannot be"
        else:
            return None
        fits_reversed = overlap(targets, prop.domains) and overlap(sources, prop.ranges)
        if fits_reversed and sources and targets and prop.takes != "data":
            return f"{problem}. It is the wrong way round: turn it, or use owl:inverseOf."
        return f"{problem}. Change the class, or use another property."

    def first_clash(sources: _Classes, targets: _Classes, ways: Iterable[Direction]) -> str | None:
        return next(filter(None, (clash(sources, targets, way) for way in ways)), None)

    def ways_of(iri: str, inverse: bool = False) -> list[Direction]:
        return [w.turned() if inverse else w for w in catalog.entailment.consequences(iri)]

    faulty: set[str] = set()
    for prop in _own_properties(catalog):
        others = (way for way in ways_of(prop.iri) if way != Direction(prop.iri))
        if problem := first_clash(prop.domains, prop.ranges, others):
            faulty.add(prop.iri)
            yield prop.iri, f"{local_name(prop.iri)} can relate nothing: {problem}"
    for concept in catalog.domain_concepts:
        own = (concept.iri,)
        for bound in concept.restrictions:
            # A maximum of 0 agrees that there are no such values.
            is_settled = bound.max_count == 0 or bound.property in faulty
            ways = () if is_settled else ways_of(bound.property, bound.inverse)
            if problem := first_clash(own, bound.classes, ways):
                yield concept.iri, f"{concept.name} has a restriction that is amiss: {problem}"
        for iri in {iri for key in concept.keys for iri in key}:
            if problem := clash(own, (), Direction(iri)):
                yield concept.iri, f"{concept.name} has a key that is amiss: {problem}"
    for predicate in catalog.properties.keys() - faulty:
        for subject, value in model.pairs(predicate):
            if isinstance(value, str):
                ends = _standing_for(catalog, subject), _standing_for(catalog, value)
                if problem := first_clash(*ends, ways_of(predicate)):
                    yield subject, f"{local_name(subject)} has a value that is amiss: {problem}"


def _standing_for(catalog: Catalog, iri: str) -> _Classes:
    """What a linked IRI may count as. Modelers link a class as a type, or to mean its instances."""
    return (iri, GUFO.Type) if iri in catalog.concepts else catalog.individuals.get(iri, ())


def _impossible_restriction(catalog: Catalog, _: Graph) -> Problems:
    """Each clash is reported once, at the highest class that has it."""
    taxonomy, overlap = catalog.taxonomy, _Overlap(catalog)
    restricted = {concept.iri for concept in catalog.domain_concepts if concept.restrictions}
    reported: set[tuple[Restriction, Restriction]] = set()

    def is_within(inner: Restriction, outer: Restriction) -> bool:
        """True if `outer` counts every value that `inner` counts."""
        if not outer.classes or outer.value_sets:
            return inner.value_sets == outer.value_sets or not outer.value_sets
        classes = (taxonomy.entailed([iri]) for iri in inner.classes)
        return bool(inner.classes) and not any(c.isdisjoint(outer.classes) for c in classes)

    for concept in catalog.parents_first():
        above = sorted(restricted & taxonomy.entailed([concept.iri]))
        bounds = [bound for iri in above for bound in catalog.concepts[iri].restrictions]
        by_way: defaultdict[Direction, list[Restriction]] = defaultdict(list)
        for bound in bounds:
            by_way[Direction(bound.property, bound.inverse)].append(bound)
        for lower in (bound for bound in bounds if bound.min_count):
            for way in catalog.entailment.consequences(lower.property):
                way = way.turned() if lower.inverse else way
                for upper in *by_way[way], *_own_maximum(catalog, way):
                    most = upper.max_count
                    if most is not None and lower.min_count > most and is_within(lower, upper):
                        but = f"at most {most} is allowed"
                    elif upper.only and not overlap(lower.classes, upper.classes):
                        but = f"only {_either(upper.classes)} is allowed"
                    else:
                        continue
                    if (lower, upper) not in reported:
                        reported.add((lower, upper))
                        yield (
                            concept.iri,
                            f"{concept.name} can have no instance: it needs {_needs(lower)}, "
                            f"but {but}. Change one of the two.",
                        )


def _own_maximum(catalog: Catalog, way: Direction) -> Iterator[Restriction]:
    prop = catalog.properties.get(way.property)
    if prop and (prop.inverse_functional if way.inverse else prop.functional):
        yield Restriction(property=way.property, inverse=way.inverse, max_count=1)


def _needs(bound: Restriction) -> str:
    what = f" of {_either(bound.classes)}" if bound.classes else ""
    inverse = "the inverse of " if bound.inverse else ""
    return f"at least {bound.min_count}{what} for {inverse}{term_name(bound.property)}"


def _impossible_property(catalog: Catalog, model: Graph) -> Problems:
    for prop in _own_properties(catalog):
        types = set(model.iris(prop.iri, RDF.type))
        above = [catalog.properties[iri] for iri in prop.ancestors if iri in catalog.properties]
        is_for_data, is_for_links = OWL.DatatypeProperty in types, OWL.ObjectProperty in types
        has_datatypes = bool(prop.ranges) and all(iri in XSD for iri in prop.ranges)
        has_classes = bool(prop.ranges) and all(iri in catalog.concepts for iri in prop.ranges)
        only_for_links = prop.symmetric or prop.transitive or prop.asymmetric or prop.inverses
        pairs = {
            "symmetric, and asymmetric": prop.symmetric and prop.asymmetric,
            "reflexive, and irreflexive": OWL.ReflexiveProperty in types and prop.irreflexive,
            "symmetric, and free of cycles": prop.symmetric and prop.acyclic,
            "an object property, and a datatype property": is_for_links and is_for_data,
            "an object property, with a datatype as its range": is_for_links and has_datatypes,
            "a datatype property, with a class as its range": is_for_data and has_classes,
            "a datatype property, with what only an object property has": (
                is_for_data and only_for_links
            ),
            "an object property, under a datatype property": (
                is_for_links and any(other.takes == "data" for other in above)
            ),
            "a datatype property, under an object property": (
                is_for_data and any(other.takes == "links" for other in above)
            ),
        }
        if both := next((text for text, holds in pairs.items() if holds), None):
            yield prop.iri, f"{local_name(prop.iri)} is {both}. Change one of the two."


def _disjoint_equivalents(catalog: Catalog, model: Graph) -> Problems:
    taxonomy = catalog.taxonomy
    for concept in catalog.domain_concepts:
        if concept.iri in model.iris(concept.iri, OWL.disjointWith):
            yield concept.iri, f"{concept.name} is disjoint with itself. Mend the name."
        is_sound = concept.equivalents and not taxonomy.disjoint_pair(
            taxonomy.ancestry(concept.iri)
        )
        if is_sound and (pair := taxonomy.disjoint_pair(taxonomy.entailed([concept.iri]))):
            yield (
                concept.iri,
                f"{concept.name} can have no instance: being equivalent to "
                f"{listed(concept.equivalents)}, it would be in both {listed(pair)}, which are "
                "disjoint. Remove the equivalence, or the disjointness.",
            )


LOGIC_RULES = (
    ModelRule("disjoint-domains", "error", _disjoint_domains),
    ModelRule("outside-domain-or-range", "error", _outside_domain_or_range),
    ModelRule("impossible-restriction", "error", _impossible_restriction),
    ModelRule("impossible-property", "error", _impossible_property),
    ModelRule("disjoint-equivalents", "error", _disjoint_equivalents),
)

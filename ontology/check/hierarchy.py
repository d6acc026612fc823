"""UFO's rules on stereotypes, natures and specialisation. Each looks at all ancestors."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache
from itertools import combinations

from ..catalog import Catalog
from ..concepts import Concept
from ..graph import Graph
from ..names import local_name
from ..vocabulary import ANTI_RIGID, GUFO, NON_SORTALS, RIGID, ROLES, SORTALS, is_built_in
from .rule import ModelRule, Problems, listed

_NATURE_OF = dict.fromkeys(SORTALS | NON_SORTALS, GUFO.Endurant) | {
    "EventType": GUFO.Event,
    "SituationType": GUFO.Situation,
    "AbstractIndividualType": GUFO.AbstractIndividual,
}
_STEREOTYPES = frozenset(GUFO[name] for name in _NATURE_OF)
_TOP_NATURES = frozenset(_NATURE_OF.values())


def stereotyped(catalog: Catalog, stereotypes: Container[str | None]) -> Iterator[Concept]:
    return (concept for concept in catalog.domain_concepts if concept.stereotype in stereotypes)


def _above(catalog: Catalog, concept: Concept, stereotypes: Container[str | None]) -> list[str]:
    taxonomy = catalog.taxonomy
    ancestors = taxonomy.ancestry(concept.iri) - {concept.iri}
    return sorted(iri for iri in ancestors if taxonomy.stereotype(iri) in stereotypes)


def _titled(catalog: Catalog, iri: str) -> str:
    return f"the {catalog.taxonomy.stereotype(iri)} {local_name(iri)}"


def _nearest_above(
    catalog: Catalog, lower: Container[str | None], upper: Container[str | None]
) -> Iterator[tuple[str, str]]:
    """Each `lower` class that has an `upper` ancestor, and a sentence that names the nearest."""
    for concept in stereotyped(catalog, lower):
        if above := _above(catalog, concept, upper):
            nearest = max(above, key=lambda iri: len(catalog.taxonomy.ancestry(iri)))
            yield (
                concept.iri,
                f"The {concept.stereotype} {concept.name} specialises {_titled(catalog, nearest)}",
            )


def _missing_kind(catalog: Catalog, _: Graph) -> Problems:
    for concept in stereotyped(catalog, SORTALS - {"Kind"}):
        if not _above(catalog, concept, {"Kind"}):
            absent = [
                a for a in catalog.taxonomy.ancestry(concept.iri) if a not in catalog.concepts
            ]
            other = {"SubKind": "Kind", "Phase": "PhaseMixin", "Role": "RoleMixin"}
            otherwise = (
                f"load the file that defines {listed(absent)}"
                if absent
                else f"make it a gufo:{other[concept.stereotype or '']}"
            )
            yield (
                concept.iri,
                f"The {concept.stereotype} {concept.name} has no Kind above it to give it an "
                f"identity. Make it a subclass of a Kind, or {otherwise}.",
            )


def _kind_under_sortal(catalog: Catalog, _: Graph) -> Problems:
    for iri, fact in _nearest_above(catalog, {"Kind"}, SORTALS):
        yield iri, f"{fact}, which has an identity already. Make it a SubKind, Phase or Role."


def _several_kinds(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        if len(kinds := _above(catalog, concept, {"Kind"})) > 1:
            yield (
                concept.iri,
                f"{concept.name} is under the Kinds {listed(kinds)}, but nothing has two. Keep "
                "one of them, or make this a RoleMixin or Category with a subclass for each Kind.",
            )


def _rigid_under_anti_rigid(catalog: Catalog, _: Graph) -> Problems:
    for iri, fact in _nearest_above(catalog, {*RIGID, "Mixin"}, ANTI_RIGID):
        yield (
            iri,
            f"{fact}, which any instance can leave. "
            "Make it a role or a phase too, or move it under a rigid class.",
        )


def _non_sortal_under_sortal(catalog: Catalog, _: Graph) -> Problems:
    for iri, fact in _nearest_above(catalog, NON_SORTALS, SORTALS):
        yield (
            iri,
            f"{fact}, so its instances are all of one Kind. "
            "Make it a SubKind, Phase or Role, or remove that parent.",
        )


def _phase_under_role(catalog: Catalog, _: Graph) -> Problems:
    for iri, fact in _nearest_above(catalog, {"Phase", "PhaseMixin"}, ROLES):
        yield (
            iri,
            f"{fact}, so it depends on a relationship. Make it a role, or move it out of that one.",
        )


def _disjoint_natures(catalog: Catalog, _: Graph) -> Problems:
    built_in = set(filter(is_built_in, catalog.concepts))
    disjoint_pair = cache(catalog.taxonomy.disjoint_pair)
    for concept in catalog.domain_concepts:
        if pair := disjoint_pair(catalog.taxonomy.ancestry(concept.iri) & built_in):
            yield (
                concept.iri,
                f"{concept.name} is under both gufo:{local_name(pair[0])} and "
                f"gufo:{local_name(pair[1])}, which are disjoint. Remove the path to one of them.",
            )


def _disjoint_parents(catalog: Catalog, _: Graph) -> Problems:
    taxonomy = catalog.taxonomy
    declared = {concept.iri for concept in catalog.domain_concepts if concept.disjoint_sets}
    for concept in catalog.domain_concepts:
        if pair := taxonomy.disjoint_pair(taxonomy.ancestry(concept.iri) & declared):
            yield (
                concept.iri,
                f"{concept.name} can have no instance: it would be in both {listed(pair)}, "
                "which are disjoint. Remove a parent, or the disjointness.",
            )


def _subclass_cycle(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        if loop := [p for p in concept.parents if concept.iri in catalog.taxonomy.ancestry(p)]:
            yield (
                concept.iri,
                f"{concept.name} is its own ancestor, through {listed(loop)}. "
                "Remove one rdfs:subClassOf of the cycle.",
            )


def _several_stereotypes(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        if len(given := _STEREOTYPES & catalog.taxonomy.ancestry_of_all(concept.metatypes)) > 1:
            yield concept.iri, f"{concept.name} has the stereotypes {listed(given)}. Keep one."


def _stereotype_against_nature(catalog: Catalog, _: Graph) -> Problems:
    for concept in stereotyped(catalog, _NATURE_OF):
        wanted = _NATURE_OF[concept.stereotype or ""]
        natures = _TOP_NATURES & catalog.taxonomy.ancestry(concept.iri)
        if natures and wanted not in natures:
            nature = local_name(min(natures))
            fitting = "Kind or another such" if nature == "Endurant" else f"{nature}Type"
            yield (
                concept.iri,
                f"{concept.name} is under gufo:{nature}, but {concept.stereotype} is a stereotype "
                f"for subclasses of gufo:{local_name(wanted)}. Use gufo:{fitting} instead.",
            )


def _missing_nature(catalog: Catalog, _: Graph) -> Problems:
    for concept in stereotyped(catalog, SORTALS | NON_SORTALS):
        if concept.nature is None:
            yield (
                concept.iri,
                f"The {concept.stereotype} {concept.name} has no nature. Put it or an ancestor "
                "under gufo:Object, gufo:Relator, gufo:Quality or another gUFO class.",
            )


def _nature_as_stereotype(catalog: Catalog, _: Graph) -> Problems:
    for concept in catalog.domain_concepts:
        for metatype in concept.metatypes:
            if metatype in GUFO and GUFO.Individual in catalog.taxonomy.ancestry(metatype):
                nature = f"gufo:{local_name(metatype)}"
                yield (
                    concept.iri,
                    f"The class {concept.name} has the rdf:type {nature}, which makes it an "
                    f"individual. Write rdfs:subClassOf {nature}.",
                )


def _lone_phase(catalog: Catalog, _: Graph) -> Problems:
    phases = list(stereotyped(catalog, {"Phase", "PhaseMixin"}))
    phases_under = Counter(parent for phase in phases for parent in phase.parents)
    for phase in phases:
        own_parents = [parent for parent in phase.parents if not is_built_in(parent)]
        has_sibling = any(phases_under[parent] > 1 for parent in own_parents or phase.parents)
        if phase.stereotype == "Phase" and not has_sibling:
            yield (
                phase.iri,
                f"The Phase {phase.name} has no sibling phase. "
                "Add the phase that an instance is in when it is not in this one.",
            )


def _instances(catalog: Catalog) -> defaultdict[str, list[Concept]]:
    """The classes that are instances of each higher-order type."""
    instances: defaultdict[str, list[Concept]] = defaultdict(list)
    for concept in catalog.domain_concepts:
        for metatype in catalog.taxonomy.ancestry_of_all(concept.metatypes):
            instances[metatype].append(concept)
    return instances


def _instance_outside_base(catalog: Catalog, model: Graph) -> Problems:
    instances = _instances(catalog)
    for predicate in GUFO.categorizes, GUFO.partitions:
        for metatype in model.subjects(predicate):
            for concept in instances[metatype]:
                for base in model.iris(metatype, predicate):
                    if base not in catalog.taxonomy.ancestry(concept.iri):
                        yield (
                            concept.iri,
                            f"{concept.name} is an instance of {local_name(metatype)}, which "
                            f"{local_name(predicate)} {local_name(base)}. "
                            f"Make it a subclass of {local_name(base)}.",
                        )


def _partition_not_disjoint(catalog: Catalog, model: Graph) -> Problems:
    taxonomy = catalog.taxonomy
    instances = _instances(catalog)
    for metatype in model.subjects(GUFO.partitions):
        members = instances[metatype]
        shared = Counter(number for member in members for number in member.disjoint_sets)
        # If one owl:AllDisjointClasses lists them all, no pair needs checking.
        if len(members) in shared.values():
            continue
        for pair in combinations((member.iri for member in members), 2):
            if not taxonomy.disjoint_pair(taxonomy.ancestry_of_all(pair)):
                yield (
                    metatype,
                    f"{local_name(metatype)} is a partition, but its instances {listed(pair)} are "
                    "not declared disjoint. List all of them in one owl:AllDisjointClasses.",
                )
                break


HIERARCHY_RULES = (
    ModelRule("missing-kind", "error", _missing_kind),
    ModelRule("kind-under-sortal", "error", _kind_under_sortal),
    ModelRule("several-kinds", "error", _several_kinds),
    ModelRule("rigid-under-anti-rigid", "error", _rigid_under_anti_rigid),
    ModelRule("non-sortal-under-sortal", "error", _non_sortal_under_sortal),
    ModelRule("disjoint-natures", "error", _disjoint_natures),
    ModelRule("disjoint-parents", "error", _disjoint_parents),
    ModelRule("subclass-cycle", "error", _subclass_cycle),
    ModelRule("several-stereotypes", "error", _several_stereotypes),
    ModelRule("stereotype-against-nature", "error", _stereotype_against_nature),
    ModelRule("instance-outside-base", "error", _instance_outside_base),
    ModelRule("partition-not-disjoint", "error", _partition_not_disjoint),
    ModelRule("missing-nature", "warning", _missing_nature),
    ModelRule("nature-as-stereotype", "warning", _nature_as_stereotype),
    ModelRule("lone-phase", "warning", _lone_phase),
    ModelRule("phase-under-role", "warning", _phase_under_role),
)

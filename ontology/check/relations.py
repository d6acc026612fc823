"""UFO's rules on mediation, inherence and material relations."""

from collections.abc import Iterator
from typing import NamedTuple

from ..catalog import Catalog
from ..derivations import ambiguous_relations
from ..graph import Graph
from ..names import local_name
from ..vocabulary import GUFO, RDF, ROLES, is_built_in
from .hierarchy import stereotyped
from .rule import ModelRule, Problems, listed


class _Statement(NamedTuple):
    """A restriction or subproperty, `subject`, that relates `sources` to `targets`."""

    subject: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]


def _statements(catalog: Catalog, relation: str) -> Iterator[_Statement]:
    family = {iri: prop for iri, prop in catalog.properties.items() if prop.is_under(relation)}
    for prop in family.values():
        if not prop.iri.startswith(GUFO.base):
            yield _Statement(prop.iri, prop.domains, prop.ranges)
    for concept in catalog.domain_concepts:
        for restriction in concept.restrictions:
            if restriction.property in family and restriction.max_count != 0:
                ends = (concept.iri,), restriction.classes
                yield _Statement(concept.iri, *(ends[::-1] if restriction.inverse else ends))


def _sources(catalog: Catalog, relation: str) -> set[str]:
    statements = _statements(catalog, relation)
    return {iri for each in statements for iri in each.sources if not is_built_in(iri)}


def _cannot_be(catalog: Catalog, iris: tuple[str, ...], nature: str) -> list[str]:
    taxonomy = catalog.taxonomy
    return [
        iri
        for iri in iris
        if nature not in taxonomy.ancestry(iri)
        and taxonomy.disjoint_pair(filter(is_built_in, taxonomy.ancestry_of_all((iri, nature))))
    ]


def _mediation_by_non_relator(catalog: Catalog, _: Graph) -> Problems:
    for subject, sources, _targets in _statements(catalog, GUFO.mediates):
        if wrong := _cannot_be(catalog, sources, GUFO.Relator):
            yield (
                subject,
                f"{listed(wrong)} is said to mediate, but only relators do. gufo:mediates runs "
                "from the relator to the participant: turn it round, or use owl:inverseOf.",
            )


def _mediated_non_endurant(catalog: Catalog, _: Graph) -> Problems:
    for subject, _sources, targets in _statements(catalog, GUFO.mediates):
        if wrong := _cannot_be(catalog, targets, GUFO.Endurant):
            yield (
                subject,
                f"{listed(wrong)} is said to be mediated, but only endurants are. Use a plain "
                "object property, or gufo:participatedIn for an event.",
            )


def _role_without_relator(catalog: Catalog, _: Graph) -> Problems:
    statements = _statements(catalog, GUFO.mediates)
    mediated = {iri for each in statements for iri in each.targets if not is_built_in(iri)}
    mediated.update(
        iri
        for shape in catalog.shapes
        for member in shape.properties
        if (prop := catalog.properties.get(member.path)) and prop.is_under(GUFO.mediates)
        for iri in member.classes
    )
    # Only a mediated role counts: mediating Person does not say what makes a Student.
    roles = {iri for iri in mediated if catalog.taxonomy.stereotype(iri) in ROLES}
    for concept in stereotyped(catalog, {"Role"}):
        if roles.isdisjoint(catalog.taxonomy.ancestry(concept.iri)):
            yield (
                concept.iri,
                f"No relator mediates the Role {concept.name}. Make it the range of a "
                "subproperty of gufo:mediates, from the relator that gives the role.",
            )


def _aspect_without_bearer(catalog: Catalog, _: Graph) -> Problems:
    borne = _sources(catalog, GUFO.inheresIn)
    for concept in catalog.domain_concepts:
        ancestry = catalog.taxonomy.ancestry(concept.iri)
        inheres = GUFO.IntrinsicAspect in ancestry or GUFO.ExtrinsicMode in ancestry
        if inheres and borne.isdisjoint(ancestry):
            yield (
                concept.iri,
                f"The {concept.nature} {concept.name} does not say what bears it. "
                "Add a restriction on gufo:inheresIn, or a subproperty of it.",
            )


def _relators(catalog: Catalog) -> Iterator[tuple[str, bool]]:
    """Each relator class, and whether it states or inherits a mediation."""
    mediating = _sources(catalog, GUFO.mediates)
    for concept in catalog.domain_concepts:
        if GUFO.Relator in (ancestry := catalog.taxonomy.ancestry(concept.iri)):
            yield concept.iri, not mediating.isdisjoint(ancestry)


def _relator_without_mediation(catalog: Catalog, _: Graph) -> Problems:
    for iri, mediates in _relators(catalog):
        if not mediates:
            yield (
                iri,
                f"The relator {local_name(iri)} does not say what it mediates, so its participants "
                "have no role names. Give it a subproperty of gufo:mediates for each role.",
            )


def _relator_with_one_participant(catalog: Catalog, _: Graph) -> Problems:
    for iri, mediates in _relators(catalog):
        roles = catalog.layout(iri).roles.values() if mediates else ()
        if roles and sum(max(role.min_count, 1) for role in roles) < 2:
            yield (
                iri,
                f"The roles of the relator {local_name(iri)} ask for only one participant. "
                "Add a second role, or raise the minimum of this one to 2.",
            )


def _material_without_derivation(catalog: Catalog, model: Graph) -> Problems:
    for iri in model.subjects(RDF.type, GUFO.MaterialRelationshipType):
        if iri in catalog.properties and not catalog.properties[iri].derived_from:
            yield (
                iri,
                f"The material relation {local_name(iri)} does not say which relator makes it "
                "true. Name that class with gufo:isDerivedFrom.",
            )


def _ambiguous_derivation(catalog: Catalog, _: Graph) -> Problems:
    yield from ambiguous_relations(catalog).items()


RELATION_RULES = (
    ModelRule("mediation-by-non-relator", "error", _mediation_by_non_relator),
    ModelRule("mediated-non-endurant", "error", _mediated_non_endurant),
    ModelRule("ambiguous-derivation", "error", _ambiguous_derivation),
    ModelRule("role-without-relator", "warning", _role_without_relator),
    ModelRule("aspect-without-bearer", "warning", _aspect_without_bearer),
    ModelRule("relator-without-mediation", "warning", _relator_without_mediation),
    ModelRule("relator-with-one-participant", "warning", _relator_with_one_participant),
    ModelRule("material-without-derivation", "warning", _material_without_derivation),
)

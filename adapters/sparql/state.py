"""What is believed about an element, and what follows from a relator, as triples."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TypeAlias

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.terms import Literal, Triple, triples_of
from ...ontology.vocabulary import PIN, RDF
from ...pinning.checks.neighbours import roles_played
from ...pinning.model.entries import Entry
from ...pinning.model.identity import Binding, VersionName
from ...pinning.model.payload import describe
from ...pinning.read.ledger import Ledger

MAX_MATERIAL_PAIRS = 100_000

Ancestries: TypeAlias = Mapping[str, frozenset[str]]
"""The classes of each element that is present, by IRI."""


class State:
    """Values are read under the catalog that they were pinned with; all else, under today's."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._taxonomy = ledger.catalog.taxonomy
        self._material = [p for p in ledger.catalog.properties.values() if p.derived_from]

    def version_iri(self, entry: Entry) -> str:
        return VersionName(self._ledger.catalog.namespace, entry.identity_hash, entry.version).iri

    def ancestry(self, entry: Entry) -> frozenset[str]:
        return self._taxonomy.ancestry_of_all(entry.content.types)

    def said(self, entry: Entry) -> list[Triple]:
        """Only what the entry itself says."""
        node = describe(entry.content, self._ledger.catalog_of(entry))
        if entry.content.state:
            node.values[PIN.state] = [Literal(entry.content.state)]
        return list(triples_of(entry.element.ontology_iri, node))

    def believed(self, entry: Entry, said: list[Triple] | None = None) -> list[Triple]:
        """The element while this entry holds."""
        iri = entry.element.ontology_iri
        return [
            *(said or self.said(entry)),
            *((iri, RDF.type, c) for c in self.ancestry(entry).difference(entry.content.types)),
            (iri, PIN.believedVersion, self.version_iri(entry)),
        ]

    def entailed(self, relator: Entry, present: Ancestries) -> set[Triple]:
        """The Roles that its participants play, and the material relations between them."""
        catalog = self._ledger.catalog_of(relator)
        triples: set[Triple] = set()
        classes: dict[Binding, frozenset[str]] = {}
        for binding in relator.content.roles:
            if own := present.get(iri := binding.participant):
                alone = relator.content._replace(roles=(binding,))
                played = self._taxonomy.ancestry_of_all(roles_played(alone, iri, own, catalog))
                triples.update((iri, RDF.type, role) for role in played - own)
                classes[binding] = own | played
        ancestry = self.ancestry(relator)
        for relation in self._material:
            if not ancestry.isdisjoint(relation.derived_from):
                triples.update(self._related(relator, relation, classes, catalog))
        return triples

    def _related(
        self,
        relator: Entry,
        relation: Property,
        classes: Mapping[Binding, frozenset[str]],
        catalog: Catalog,
    ) -> Iterator[Triple]:
        roles = catalog.layout(*relator.content.types).roles

        def side(wanted: tuple[str, ...]) -> set[Binding]:
            """By role if any role calls for it, since one person may be in both classes."""
            fitting = {
                name
                for name, role in roles.items()
                if not self._taxonomy.ancestry_of_all(role.ranges).isdisjoint(wanted)
            }
            return {
                binding
                for binding, own in classes.items()
                if (not wanted or not own.isdisjoint(wanted))
                and (not fitting or binding.role_name in fitting)
            }

        subjects, objects = side(relation.domains), side(relation.ranges)
        if len(subjects) * len(objects) > MAX_MATERIAL_PAIRS:
            yield relator.element.ontology_iri, PIN.omits, relation.iri
            return
        for one, other in product(subjects, objects):
            # Between two roles that each fit both ends, either direction would be a guess.
            is_guess = one.role_name != other.role_name and one in objects and other in subjects
            if one.participant != other.participant and not is_guess:
                yield one.participant, relation.iri, other.participant

"""The state as triples: what each element says, and all that the model makes of it.

Values are read under the catalog that they were pinned with; all else, under today's.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.fields import Field
from ...ontology.taxonomy import Taxonomy
from ...ontology.terms import Literal, Triple, is_blank, triples_of
from ...ontology.vocabulary import PIN, RDF, ROLES
from ..model.batching import batches
from ..model.entries import FUTURE, PAST, Entry, History
from ..model.identity import Binding, VersionName, identity_hash
from ..model.payload import describe
from ..model.timeline import Timeline, known_by
from .ledger import Ledger
from .situations import CONCERNS, STANDS_IN, meaning_of

MAX_MATERIAL_PAIRS = 100_000

_NEIGHBOURS_PER_READ = 1_000


class Statements(NamedTuple):
    """All that one `assert` gives without looking at any other element."""

    entry: Entry
    said: list[Triple]
    own: set[Triple]
    """What it says and entails of the element itself and its nested values."""
    turned: set[Triple]
    """What it entails of others, by inverse and symmetric properties."""
    stands: list[tuple[str, str, str]]
    """Each endurant that stands in a situation, how, and the situation."""

    @property
    def reaches_others(self) -> bool:
        return bool(self.entry.content.roles or self.turned or self.stands)

    @property
    def is_situation(self) -> bool:
        return any(predicate in CONCERNS for _, predicate, _ in self.own)

    def neighbours(self) -> set[str]:
        """The elements on whose state its consequences depend."""
        iris = {binding.participant for binding in self.entry.content.roles}
        iris.update(iri for endurant, _, situation in self.stands for iri in (endurant, situation))
        return {iri for iri in iris if not is_blank(iri)}


class Consequences(NamedTuple):
    """What follows from an element at one time, beyond its own triples."""

    triples: set[Triple]
    points: list[int]
    """The begin and end points of the situations that were consulted."""
    until: int
    """They stay the same up to this time, if the element itself does."""


class Period(NamedTuple):
    """Triples that hold over an interval. `source` is set for an element's consequences."""

    start: int
    end: int
    triples: set[Triple]
    source: str | None = None


class Neighbour:
    """Another element across valid time. Versions that keep its types count as no change."""

    def __init__(self, history: History) -> None:
        self.timeline = Timeline(history)
        self._cuts = [PAST]
        self._types: list[tuple[str, ...]] = [()]
        for start, end, entry in self.timeline.stretches():
            if self._cuts[-1] == start:
                del self._cuts[-1], self._types[-1]
            if self._types[-1:] != [entry.content.types]:
                self._cuts.append(start)
                self._types.append(entry.content.types)
            self._cuts.append(end)
            self._types.append(())
        self._cuts.append(FUTURE)

    def types_at(self, time: int) -> tuple[tuple[str, ...], int]:
        """Its types, of which an absent one has none, and the time at which they next change."""
        after = bisect_right(self._cuts, time)
        return self._types[after - 1], self._cuts[after]


def classes_played(
    taxonomy: Taxonomy, ranges: Iterable[str], classes: frozenset[str]
) -> frozenset[str]:
    """What being bound in a role of these ranges gives to an element of these classes."""
    return taxonomy.entailed(
        iri
        for iri in map(taxonomy.current, ranges)
        if taxonomy.stereotype(iri) in ROLES and taxonomy.can_play(classes, iri)
    )


class Entailment:
    """The state as it was known at one time."""

    def __init__(self, ledger: Ledger, known: int) -> None:
        self._ledger = ledger
        self._known = known
        self._taxonomy = ledger.catalog.taxonomy
        self._renames = ledger.catalog.renames
        self._properties = ledger.catalog.entailment
        self._material = [p for p in ledger.catalog.properties.values() if p.derived_from]
        self.classes = cache(self._classes)
        self._played = cache(self._played_in)
        self._fitting_roles = cache(self._roles_that_fit)

    def said(self, entry: Entry) -> list[Triple]:
        """Only what the entry itself says."""
        node = describe(entry.content, self._ledger.catalog_of(entry))
        if entry.content.state:
            node.values[PIN.state] = [Literal(entry.content.state)]
        return list(triples_of(entry.element.ontology_iri, node))

    def statements(self, entry: Entry) -> Statements:
        iri, said = entry.element.ontology_iri, self.said(entry)
        own = self._under_both_names(said) if self._renames else self._closure(said)
        stands = [(s, p, o) for s, p, o in own if p in STANDS_IN and isinstance(o, str)]
        turned = {triple for triple in own if triple[0] != iri and not is_blank(triple[0])}
        own -= turned
        version = VersionName(self._ledger.catalog.namespace, entry.identity_hash, entry.version)
        own.add((iri, PIN.believedVersion, version.iri))
        return Statements(entry, said, own, turned, stands)

    def neighbours_of(self, many: Iterable[Statements]) -> dict[str, Neighbour]:
        iris = {iri for statements in many for iri in statements.neighbours()}
        return {
            history[0].element.ontology_iri: Neighbour(known_by(history, self._known))
            for keys in batches(map(identity_hash, iris), _NEIGHBOURS_PER_READ)
            for history in self._ledger.histories(keys).values()
        }

    def consequences(
        self, statements: Statements, neighbours: Mapping[str, Neighbour], valid: int
    ) -> Consequences:
        present: dict[str, frozenset[str]] = {}
        changes: list[int] = []
        for iri in statements.neighbours() & neighbours.keys():
            types, change = neighbours[iri].types_at(valid)
            changes.append(change)
            if types:
                present[iri] = self.classes(types)
        triples = statements.turned | self._from_relator(statements.entry, present)
        points: list[int] = []
        for endurant, stands_in, situation in statements.stands:
            described = statements.own
            if situation in neighbours:
                timeline = neighbours[situation].timeline
                changes.append(timeline.next_change(valid))
                stretch = timeline.at(valid)
                described = self.statements(stretch.entry).own if stretch else set[Triple]()
            meaning = meaning_of(endurant, stands_in, situation, described)
            points += meaning.begin, meaning.end
            if meaning.begin <= valid < meaning.end and (endurant in present or is_blank(endurant)):
                triples |= self._closure(meaning.triples)
        until = min((time for time in (*changes, *points) if time > valid), default=FUTURE)
        return Consequences(triples, points, until)

    def periods(self, histories: Sequence[History], start: int, end: int) -> Iterator[Period]:
        """All that a batch of elements puts in the state between two valid times."""
        reaching: list[tuple[int, int, Statements]] = []
        for history in histories:
            for stretch in Timeline(known_by(history, self._known)).stretches(start, end):
                first, last = max(start, stretch.start), min(end, stretch.end)
                statements = self.statements(stretch.entry)
                yield Period(first, last, statements.own)
                if statements.reaches_others:
                    reaching.append((first, last, statements))
        neighbours = self.neighbours_of(statements for _, _, statements in reaching)
        for time, last, statements in reaching:
            while time < last:
                found = self.consequences(statements, neighbours, time)
                source = statements.entry.element.ontology_iri
                yield Period(time, min(last, found.until), found.triples, source)
                time = found.until

    def _classes(self, types: tuple[str, ...]) -> frozenset[str]:
        return self._taxonomy.entailed(types)

    def _under_both_names(self, said: list[Triple]) -> set[Triple]:
        """A version answers to today's names, and to those that it was written with."""
        current = self._renames.current
        renamed = [(s, current(p), current(o) if isinstance(o, str) else o) for s, p, o in said]
        former = {(s, p, o) for s, p, o in said if p == RDF.type or current(p) != p}
        return self._closure(renamed) | former

    def _closure(self, triples: Iterable[Triple]) -> set[Triple]:
        found: set[Triple] = set()
        for subject, predicate, value in triples:
            for entailed, is_inverse in self._properties.consequences(predicate):
                if not isinstance(value, str):
                    if not is_inverse:
                        found.add((subject, entailed, value))
                elif is_inverse:
                    found.add((value, entailed, subject))
                elif entailed == RDF.type:
                    found.update([(subject, entailed, iri) for iri in self.classes((value,))])
                else:
                    found.add((subject, entailed, value))
        return found

    def _from_relator(self, relator: Entry, present: Mapping[str, frozenset[str]]) -> set[Triple]:
        """The Roles that its participants play, and the material relations between them."""
        catalog, types = self._ledger.catalog_of(relator), relator.content.types
        roles = catalog.layout(*types).roles
        triples: set[Triple] = set()
        classes: dict[Binding, frozenset[str]] = {}
        for binding in relator.content.roles:
            if own := present.get(binding.participant):
                played = self._played(roles.get(binding.role_name), own)
                triples.update((binding.participant, RDF.type, role) for role in played - own)
                classes[binding] = own | played
        for relation in self._material if classes else ():
            if not self.classes(types).isdisjoint(relation.derived_from):
                triples |= self._closure(self._related(relator, relation, classes, catalog))
        return triples

    def _played_in(self, role: Field | None, classes: frozenset[str]) -> frozenset[str]:
        return classes_played(self._taxonomy, role.ranges if role else (), classes)

    def _related(
        self,
        relator: Entry,
        relation: Property,
        classes: Mapping[Binding, frozenset[str]],
        catalog: Catalog,
    ) -> Iterator[Triple]:
        def side(wanted: tuple[str, ...]) -> set[Binding]:
            """By role if any role calls for it, since one person may be in both classes."""
            fitting = self._fitting_roles(catalog, relator.content.types, wanted)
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

    def _roles_that_fit(
        self, catalog: Catalog, relator_types: tuple[str, ...], wanted: tuple[str, ...]
    ) -> set[str]:
        roles = catalog.layout(*relator_types).roles.items()
        return {name for name, role in roles if not self.classes(role.ranges).isdisjoint(wanted)}

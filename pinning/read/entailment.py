"""The state as triples: what each element says, and what the model entails from that.

Values are read under the catalog that they were pinned with, and everything else under today's.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from ...ontology.catalog import Catalog
from ...ontology.concepts import Property
from ...ontology.layout import Layout
from ...ontology.playing import roles_played
from ...ontology.terms import Literal, Node, Triple, is_blank, triples_of
from ...ontology.vocabulary import GUFO, PIN, RDF
from ..ledger.batching import batches
from ..ledger.contents import in_names_of
from ..ledger.entries import FUTURE, PAST, Entry, History
from ..ledger.identity import Binding, VersionName, identity_hash
from ..ledger.payload import describe
from ..ledger.timeline import Timeline, known_by
from .ledger import Ledger
from .material import Sides, sides
from .situations import CONCERNS, STANDS_IN, meaning_of

MAX_MATERIAL_PAIRS = 100_000

_NEIGHBOURS_PER_READ = 1_000


class StatedTriples(NamedTuple):
    """The triples that one `assert` gives without a look at any other element."""

    entry: Entry
    said: list[Triple]
    own: set[Triple]
    """The triples, stated or entailed, about the element itself and its nested values."""
    turned: set[Triple]
    """The triples about other elements, entailed by inverse and symmetric properties."""
    stands: list[tuple[str, str, str]]
    """Each (endurant, `standsIn...` property, situation) that the entry gives."""
    is_over: bool = False
    """True if the element has ended, so that these are only its `remains`."""

    @property
    def bindings(self) -> tuple[Binding, ...]:
        return () if self.is_over else self.entry.content.roles

    @property
    def reaches_others(self) -> bool:
        return bool(self.bindings or self.turned or self.stands)

    @property
    def is_situation(self) -> bool:
        return any(predicate in CONCERNS for _, predicate, _ in self.own)

    def neighbours(self) -> set[str]:
        """The elements on whose state this entry's consequences depend."""
        iris = {binding.participant for binding in self.bindings}
        iris.update(iri for endurant, _, situation in self.stands for iri in (endurant, situation))
        return {iri for iri in iris if not is_blank(iri)}


class Consequences(NamedTuple):
    """What follows from an element at one time, beyond its own triples."""

    triples: set[Triple]
    points: list[int]
    """The begin and end points of the situations that were consulted."""
    until: int
    """The triples stay the same up to this time, if the element itself does."""


class TimedTriples(NamedTuple):
    """Triples that hold over an interval. An element's `Consequences` have the last two fields."""

    start: int
    end: int
    triples: set[Triple]
    source: Entry | None = None
    points: Sequence[int] = ()


class Neighbour:
    """Another element across valid time. Only a change of its types counts as a change."""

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
        """The element's types, or none if it is absent, and the time at which they next change."""
        after = bisect_right(self._cuts, time)
        return self._types[after - 1], self._cuts[after]


class Entailment:
    """Works out the triples of the state as it was known at one time."""

    def __init__(self, ledger: Ledger, known: int) -> None:
        self._ledger = ledger
        self._known = known
        self._taxonomy = ledger.catalog.taxonomy
        self._renames = ledger.catalog.renames
        self._properties = ledger.catalog.entailment
        self._material = [p for p in ledger.catalog.properties.values() if p.derived_from]
        self._dating = {
            ground.property
            for iri in (GUFO.wasCreatedIn, GUFO.wasTerminatedIn)
            for ground in self._properties.grounds(iri)
            if not ground.inverse
        }
        self._dating_keys = cache(self._find_dating_keys)
        self.classes = cache(self._classes)

    def said(self, entry: Entry) -> list[Triple]:
        """The triples that the entry states, without entailment."""
        node = describe(entry.content, self._ledger.catalog_of(entry))
        if entry.content.state:
            node.values[PIN.state] = [Literal(entry.content.state)]
        return list(triples_of(entry.element.ontology_iri, node))

    def statements(self, entry: Entry) -> StatedTriples:
        iri, said = entry.element.ontology_iri, self.said(entry)
        own = self._under_both_names(said) if self._renames else self._closure(said)
        stands = [(s, p, o) for s, p, o in own if p in STANDS_IN and isinstance(o, str)]
        turned = {triple for triple in own if triple[0] != iri and not is_blank(triple[0])}
        own -= turned
        version = VersionName(self._ledger.catalog.namespace, entry.identity_hash, entry.version)
        own.add((iri, PIN.believedVersion, version.iri))
        return StatedTriples(entry, said, own, turned, stands)

    def remains(self, last: Entry) -> StatedTriples | None:
        """The links from an element that has ended to the events that created and terminated it.

        A marriage is over when its divorce begins, so otherwise no query could join the two.
        """
        written_under = self._ledger.catalog_of(last)
        keys = self._dating_keys(written_under, last.content.types)
        if keys.isdisjoint(last.content.payload.values()):
            return None
        stated = describe(last.content, written_under).values.items()
        links = {p: events for p, events in stated if self._renames.current(p) in self._dating}
        said = list(triples_of(last.element.ontology_iri, Node((), links)))
        entailed = self._under_both_names(said) if self._renames else self._closure(said)
        return StatedTriples(last, self.said(last), set(), entailed, [], is_over=True)

    def neighbours_of(self, many: Iterable[StatedTriples]) -> dict[str, Neighbour]:
        iris = {iri for statements in many for iri in statements.neighbours()}
        return {
            history[0].element.ontology_iri: Neighbour(known_by(history, self._known))
            for keys in batches(map(identity_hash, iris), _NEIGHBOURS_PER_READ)
            for history in self._ledger.histories(keys).values()
        }

    def consequences(
        self, statements: StatedTriples, neighbours: Mapping[str, Neighbour], valid: int
    ) -> Consequences:
        present: dict[str, Layout] = {}
        changes: list[int] = []
        for iri in statements.neighbours() & neighbours.keys():
            types, change = neighbours[iri].types_at(valid)
            changes.append(change)
            if types:
                present[iri] = self._ledger.catalog.layout(*types)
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

    def periods(self, histories: Sequence[History], start: int, end: int) -> Iterator[TimedTriples]:
        """The triples that a batch of elements gives between two valid times."""
        reaching: list[tuple[int, int, StatedTriples]] = []
        for history in histories:
            for first, last, statements in self._across_time(history, start, end):
                yield TimedTriples(first, last, statements.own)
                if statements.reaches_others:
                    reaching.append((first, last, statements))
        neighbours = self.neighbours_of(statements for _, _, statements in reaching)
        for time, last, statements in reaching:
            while time < last:
                found = self.consequences(statements, neighbours, time)
                until = min(last, found.until)
                yield TimedTriples(time, until, found.triples, statements.entry, found.points)
                time = found.until

    def _across_time(
        self, history: History, start: int, end: int
    ) -> Iterator[tuple[int, int, StatedTriples]]:
        timeline = Timeline(known_by(history, self._known))
        for stretch in timeline.stretches(PAST, end):
            if start < stretch.end:
                yield (
                    max(start, stretch.start),
                    min(end, stretch.end),
                    self.statements(stretch.entry),
                )
            if stretch.end < end and timeline.at(stretch.end) is None:
                first, last = max(start, stretch.end), min(end, timeline.next_change(stretch.end))
                if first < last and (remains := self.remains(stretch.entry)):
                    yield first, last, remains

    def _find_dating_keys(self, written_under: Catalog, types: tuple[str, ...]) -> set[str]:
        """The payload keys under which such an element names the events that date it."""
        layout = written_under.layout(*types)
        return {layout.name_of(old) for iri in self._dating for old in self._renames.iris(iri)}

    def _classes(self, types: tuple[str, ...]) -> frozenset[str]:
        return self._taxonomy.entailed(types)

    def _under_both_names(self, said: list[Triple]) -> set[Triple]:
        """Let a query find a version by today's names, and by those that it was written with."""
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

    def _from_relator(self, relator: Entry, present: Mapping[str, Layout]) -> set[Triple]:
        """The Roles that its participants play, and the material relations between them."""
        catalog, content = self._ledger.catalog, relator.content
        if self._renames:
            content = in_names_of(catalog, content, self._ledger.catalog_of(relator))
        layout = catalog.layout(*content.types)
        bound = {b: present[b.participant] for b in content.roles if b.participant in present}
        triples: set[Triple] = set()
        for binding, theirs in bound.items():
            roles = roles_played(catalog, layout, binding.role_name, theirs.ancestry)
            gained = self._taxonomy.entailed(roles) - theirs.classes
            triples.update((binding.participant, RDF.type, iri) for iri in gained)
        for relation in self._material if bound else ():
            if not layout.classes.isdisjoint(relation.derived_from):
                found = sides(catalog, relation, layout, bound)
                triples |= self._closure(_related(relator, relation, found))
        return triples


def _related(relator: Entry, relation: Property, found: Sides | None) -> Iterator[Triple]:
    if found is None or len(found.subjects) * len(found.objects) > MAX_MATERIAL_PAIRS:
        yield relator.element.ontology_iri, PIN.omits, relation.iri
        return
    for one, other in product(found.subjects, found.objects):
        if found.are_linked(one, other):
            yield one.participant, relation.iri, other.participant

"""Moving an RDF store from one point in both times to another, touching only what differs.

The default graph holds the state and the provenance. A version's graph holds what that version
says, and a relator's graph what follows from the relator.
"""

from collections.abc import Iterable, Iterator
from typing import cast

import orjson
import pyoxigraph as ox

from ...ontology.instants import from_micros, instant_text, read_instant, to_micros
from ...ontology.terms import Triple
from ...ontology.vocabulary import GUFO, PIN, PREFIXES, RDF
from ...pinning.model.batching import batches
from ...pinning.model.entries import FUTURE, PAST, Entry, History, moment
from ...pinning.model.identity import identity_hash, version_named
from ...pinning.model.timeline import Timeline, believed, known_by
from ...pinning.read.differences import in_batches, touched_between
from ...pinning.read.ledger import Ledger, Point
from ..formats.records.rdf_text import lines_of, quads_in
from .prov import agent_triples, commit_triples, time_literal, version_triples
from .state import State

_BULK_LINES = 20_000
_MOST_PENDING_CHARACTERS = 32 * 2**20
_IDLE_AGENTS = """
    DELETE { ?agent ?property ?value } WHERE {
        ?agent a prov:Agent FILTER NOT EXISTS { ?version prov:wasAttributedTo ?agent }
        FILTER(STRSTARTS(STR(?agent), "%s:agent:")) ?agent ?property ?value
    }"""


class Move:
    """`start` and `end` close in on the valid times over which the result stays right."""

    def __init__(self, ledger: Ledger, store: ox.Store, old: Point, new: Point) -> None:
        self.start, self.end = PAST, FUTURE
        self.element_count = 0
        self._ledger = ledger
        self._namespace = ledger.catalog.namespace
        self._state = State(ledger)
        self._store = store
        self._old, self._new = old, new
        self._pending: list[str] = []
        self._pending_size = 0
        self._agents: set[str] = set()

    def from_nothing(self, commit: int) -> None:
        self._move_commits(0, commit)
        for batch in batches(self._ledger.scan() if commit else (), 1_000):
            for history in batch:
                self._move_element(history)
            self._add_entailed(batch)
        self._finish()

    def from_view(self, old_commit: int, new_commit: int, start: int, end: int) -> None:
        """The store is right for `old`, and for all valid times from `start` to `end`."""
        self.start, self.end = start, end
        touched = touched_between(self._ledger, self._old.known, self._new.known)
        if not start <= self._new.valid < end:
            touched |= self._changed_with_time()
        self._move_commits(old_commit, new_commit)
        relators: set[str] = set()
        for batch in in_batches(self._ledger, touched):
            for history in batch:
                relators.update(self._move_element(history))
        # A relator's consequences are worked out last, once every participant has moved.
        self._write()
        for batch in in_batches(self._ledger, relators):
            self._remove_entailed(batch)
        for batch in in_batches(self._ledger, relators):
            self._add_entailed(batch)
        self._finish()
        if new_commit < old_commit:
            self._store.update(_IDLE_AGENTS % self._namespace, prefixes=PREFIXES)

    def _move_commits(self, old: int, new: int) -> None:
        for number in range(min(old, new) + 1, max(old, new) + 1):
            lines = lines_of(commit_triples(self._ledger.commit(number), self._namespace))
            (self._add if old < new else self._remove)(lines)

    def _move_element(self, history: History) -> Iterable[str]:
        """Returns the identity hashes of the relators whose consequences may now differ."""
        self.element_count += 1
        old, new = (known_by(history, point.known) for point in (self._old, self._new))
        before, after = self._holding(old, self._old), self._holding(new, self._new)
        self._close_in(cut for entry in new for cut in (entry.valid_from, entry.valid_to))
        said = self._move_versions(history, old, new)
        if before is after:
            return ()
        if before:
            self._retire(self._state.believed(before))
        if after:
            self._add(lines_of(self._state.believed(after, said.get(after.version))))
        is_relator = any(entry and entry.content.roles for entry in (before, after))
        relators = [history[0].identity_hash] if is_relator else []
        if self._old.known > PAST and (before and before.content.types) != (
            after and after.content.types
        ):
            iri = history[0].element.ontology_iri
            (pattern,) = quads_in(lines_of([(iri, GUFO.mediates, iri)]))
            found = self._store.quads_for_pattern(None, *_rest(pattern), ox.DefaultGraph())
            relators += (identity_hash(_name(quad.subject)) for quad in found)
        return relators

    def _move_versions(
        self, history: History, old: History, new: History
    ) -> dict[int, list[Triple]]:
        """Returns what each of the added versions says."""
        for entry in history[len(new) : len(old)]:
            self._remove(self._provenance(entry))
            self._store.remove_graph(_node(self._state.version_iri(entry)))
        said: dict[int, list[Triple]] = {}
        for entry in history[len(old) : len(new)]:
            self._add(self._provenance(entry))
            self._agents.add(self._ledger.commit(entry.commit).provenance.agent)
            if entry.origin:
                self._agents.add(orjson.loads(entry.origin)["provenance"]["agent"])
            if entry.operation == "assert":
                said[entry.version] = self._state.said(entry)
                self._add(lines_of(said[entry.version], self._state.version_iri(entry)))
        if len(history) > 1:
            were, are = self._supersessions(old), self._supersessions(new)
            self._remove(lines_of(were - are))
            self._add(lines_of(are - were))
        return said

    def _provenance(self, entry: Entry) -> Iterator[str]:
        return lines_of(version_triples(entry, self._ledger.commit(entry.commit), self._namespace))

    def _supersessions(self, history: History) -> set[Triple]:
        timeline, version_iri = Timeline[Entry](), self._state.version_iri
        triples: set[Triple] = set()
        superseded: set[int] = set()
        for entry in history:
            for covered in timeline.lay(entry):
                triples.add((version_iri(covered), PIN.supersededBy, version_iri(entry)))
                time = time_literal(moment(entry.recorded_at))
                if time and covered.version not in superseded:
                    superseded.add(covered.version)
                    triples.add((version_iri(covered), PIN.supersededAt, time))
        return triples

    def _add_entailed(self, histories: list[History]) -> None:
        held = (self._holding(history, self._new) for history in histories)
        relators = [entry for entry in held if entry and entry.content.roles]
        bound = {binding.participant for entry in relators for binding in entry.content.roles}
        present = {e.element.ontology_iri: self._state.ancestry(e) for e in self._present(bound)}
        for relator in relators:
            triples = self._state.entailed(relator, present)
            self._add([*lines_of(triples), *lines_of(triples, relator.element.ontology_iri)])

    def _remove_entailed(self, histories: list[History]) -> None:
        subjects: set[str] = set()
        for history in histories:
            graph = _node(history[0].element.ontology_iri)
            quads = list(self._store.quads_for_pattern(None, None, None, graph))
            self._store.remove_graph(graph)
            for quad in quads:
                if not self._is_entailed(quad):
                    self._store.remove(ox.Quad(quad.subject, *_rest(quad)))
                    subjects.add(_name(quad.subject))
        # An element may also say of itself what a relator no longer says of it.
        for entry in self._present(subjects):
            self._add(lines_of(self._state.believed(entry)))

    def _retire(self, triples: list[Triple]) -> None:
        for quad in quads_in(lines_of(triples)):
            if not (isinstance(quad.object, ox.NamedNode) and self._is_entailed(quad)):
                self._store.remove(quad)

    def _is_entailed(self, quad: ox.Quad) -> bool:
        graphs = (q.graph_name for q in self._store.quads_for_pattern(quad.subject, *_rest(quad)))
        return any(isinstance(g, ox.NamedNode) and not version_named(g.value) for g in graphs)

    def _present(self, iris: Iterable[str]) -> Iterator[Entry]:
        found = in_batches(self._ledger, set(map(identity_hash, iris)))
        return filter(None, (self._holding(h, self._new) for batch in found for h in batch))

    def _holding(self, history: History, point: Point) -> Entry | None:
        stretch = believed(history, *point)
        return stretch.entry if stretch else None

    def _changed_with_time(self) -> set[str]:
        """The elements with an entry that starts or ends between the two valid times."""
        earlier, later = map(_time, sorted((self._old.valid, self._new.valid)))
        now = _time(self._new.valid)
        self.start, self.end = PAST, FUTURE
        for nearest, side in ("MAX", "<="), ("MIN", ">"):
            times = self._column(f"({nearest}(?time) AS ?cut)", f"?time {side} {now}")
            self._close_in(to_micros(read_instant(time)) for time in times)
        versions = self._column("?version", f"?time > {earlier} && ?time <= {later}")
        return {name.identity_hash for name in map(version_named, versions) if name}

    def _column(self, selected: str, condition: str) -> Iterator[str]:
        query = (
            f"SELECT {selected} {{ ?version pin:validFrom|pin:validTo ?time FILTER({condition}) }}"
        )
        rows = cast(ox.QuerySolutions, self._store.query(query, prefixes=PREFIXES))
        return (row[0].value for row in rows if row[0] is not None)

    def _close_in(self, cuts: Iterable[int]) -> None:
        for cut in cuts:
            if cut <= self._new.valid:
                self.start = max(self.start, cut)
            else:
                self.end = min(self.end, cut)

    def _finish(self) -> None:
        for agent in self._agents:
            self._add(lines_of(agent_triples(agent, self._namespace)))
        self._write()

    def _remove(self, lines: Iterable[str]) -> None:
        for quad in quads_in(lines):
            self._store.remove(quad)

    def _add(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._pending.append(line)
            self._pending_size += len(line)
        if self._pending_size > _MOST_PENDING_CHARACTERS:
            self._write()

    def _write(self) -> None:
        lines, self._pending, self._pending_size = self._pending, [], 0
        write = self._store.bulk_extend if len(lines) > _BULK_LINES else self._store.extend
        write(quads_in(lines))


def _node(iri: str) -> ox.NamedNode:
    (quad,) = quads_in(lines_of([(iri, RDF.type, iri)]))
    return cast(ox.NamedNode, quad.subject)


def _name(node: object) -> str:
    return cast(ox.NamedNode, node).value


def _rest(quad: ox.Quad) -> tuple[ox.NamedNode, ox.NamedNode]:
    return quad.predicate, cast(ox.NamedNode, quad.object)


def _time(micros: int) -> str:
    return f'"{instant_text(from_micros(micros))}"^^xsd:dateTime'

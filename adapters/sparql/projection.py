"""Moves an RDF store from one point in both times to another, changing only what differs.

The default graph holds the state and the provenance. A version's graph holds what that version
says. An element's graph repeats the triples that the element entails, so that a triple entailed by
several elements is kept when one of them goes.
"""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import pyoxigraph as ox

from ...ontology.terms import Triple
from ...ontology.vocabulary import GUFO, PIN, PREFIXES, RDF
from ...pinning.ledger.batching import batches
from ...pinning.ledger.entries import FUTURE, PAST, Entry, History
from ...pinning.ledger.identity import identity_hash, version_named
from ...pinning.ledger.timeline import known_by
from ...pinning.read.differences import in_batches, touched_between
from ...pinning.read.entailment import Entailment, StatedTriples
from ...pinning.read.ledger import Ledger, Point
from ..files.records.rdf_text import lines_of, quads_in
from .loading import Loader, engine_lines, model_lines
from .progress import ElementCounter, OnProgress
from .prov import Provenance
from .scope import Scope
from .sight import Parts

_CUT = struct.Struct("<q32s")
"""A cut: a valid time at which an element's triples may change, with its identity hash."""
_IDLE_AGENTS = """
    DELETE { ?agent prov:actedOnBehalfOf ?principal } WHERE {
        ?agent prov:actedOnBehalfOf ?principal FILTER(STRSTARTS(STR(?agent), "%(agents)s"))
        FILTER NOT EXISTS { ?agent prov:qualifiedDelegation/prov:agent ?principal }
    } ;
    DELETE { ?agent ?property ?value } WHERE {
        ?agent a prov:Agent FILTER NOT EXISTS { ?user prov:wasAssociatedWith|prov:agent ?agent }
        FILTER(STRSTARTS(STR(?agent), "%(agents)s")) ?agent ?property ?value
    }"""


class Move:
    """One move. It narrows `start` and `end` to the valid times for which the result is right."""

    def __init__(
        self,
        ledger: Ledger,
        folder: Path,
        scope: Scope,
        old: Point,
        new: Point,
        on_progress: OnProgress,
    ) -> None:
        self.start, self.end = PAST, FUTURE
        self.elements = ElementCounter(on_progress)
        self.store = ox.Store(folder)
        self._ledger = ledger
        self._scope = scope
        self._has_provenance = Parts.PROVENANCE in scope.parts
        self._has_version_graphs = Parts.VERSION_GRAPHS in scope.parts
        self._old, self._new = old, new
        self._entailment = Entailment(ledger, new.known)
        self._provenance = Provenance(ledger)
        self._loader = Loader(self.store)
        self._cuts_file = folder / "cuts"
        self._new_cuts = bytearray()

    def close(self) -> None:
        self._loader.close()

    def from_nothing(self, commit: int) -> None:
        self._loader.add(model_lines(self._ledger.catalog))
        self._move_commits(0, commit)
        histories = self._ledger.scan() if commit else ()
        self._add_consequences(self._move_element(history)[1] for history in histories)
        self._finish()

    def from_view(self, old_commit: int, new_commit: int, start: int, end: int) -> None:
        """Move a store that is right for `old`, and for all valid times from `start` to `end`."""
        self.start, self.end = start, end
        touched = touched_between(self._ledger, self._old.known, self._new.known)
        if not start <= self._new.valid < end:
            touched |= self._changed_with_time()
        self._move_commits(old_commit, new_commit)
        stale: set[str] = set()
        for batch in in_batches(self._ledger, touched):
            stale |= self._stale([self._move_element(history) for history in batch])
        # Consequences are worked out last, once all that they depend on has moved.
        self._loader.write()
        for batch in in_batches(self._ledger, stale):
            self._remove_consequences(batch)
        for batch in in_batches(self._ledger, stale):
            self._add_consequences([self._statements(history, self._new) for history in batch])
        self._finish()
        if new_commit < old_commit and self._has_provenance:
            agents = f"{self._ledger.catalog.namespace}:agent:"
            self.store.update(_IDLE_AGENTS % {"agents": agents}, prefixes=PREFIXES)

    def _move_commits(self, old: int, new: int) -> None:
        if self._has_provenance:
            for number in range(min(old, new) + 1, max(old, new) + 1):
                (self._add if old < new else self._remove)(self._provenance.of_commit(number))
            gone, come = self._provenance.source_ids(old, new)
            self._remove(gone)
            self._add(come)

    def _move_element(self, history: History) -> tuple[StatedTriples | None, StatedTriples | None]:
        """Move an element's own triples, and return what it stated before and states now."""
        self.elements.add(history)
        old, new = known_by(history, self._old.known), known_by(history, self._new.known)
        before, after = self._statements(old, self._old), self._statements(new, self._new)
        for entry in new[len(old) :]:
            self._note_cuts(entry, (entry.valid_from, entry.valid_to))
        if self._has_provenance:
            self._move_provenance(old, new)
        if self._has_version_graphs:
            self._move_version_graphs(old, new, after)
        if _version(before) != _version(after):
            if before:
                self._retire(before.own)
            if after:
                self._add(after.own)
        return before, after

    def _move_provenance(self, old: History, new: History) -> None:
        for entry in old[len(new) :]:
            self._remove(self._provenance.of_version(entry))
        for entry in new[len(old) :]:
            self._add(self._provenance.of_version(entry))
        were, are = self._provenance.supersessions(old), self._provenance.supersessions(new)
        self._remove(were - are)
        self._add(are - were)

    def _move_version_graphs(self, old: History, new: History, held: StatedTriples | None) -> None:
        for entry in old[len(new) :]:
            self.store.remove_graph(_node(self._provenance.version_iri(entry)))
        for entry in new[len(old) :]:
            if entry.operation == "assert":
                said = held.said if held and held.entry is entry else self._entailment.said(entry)
                self._add(said, self._provenance.version_iri(entry))

    def _stale(self, moves: list[tuple[StatedTriples | None, StatedTriples | None]]) -> set[str]:
        """The identity hashes of the elements whose consequences may differ after these moves."""
        iris: set[str] = set()
        situations: set[str] = set()
        for before, after in moves:
            for statements in filter(None, (before, after)):
                iri = statements.entry.element.ontology_iri
                if statements.reaches_others:
                    iris.add(iri)
                if statements.is_situation:
                    situations.add(iri)
                if _types(before) != _types(after):
                    iris.update(self._dependents(iri))
        return set(map(identity_hash, iris)) | self._ledger.identities_mentioning(situations)

    def _dependents(self, iri: str) -> Iterator[str]:
        """The relators that bind an element, and the situations that it stands in."""
        node, quads, state = _node(iri), self.store.quads_for_pattern, ox.DefaultGraph()
        yield from (_name(q.subject) for q in quads(None, _node(GUFO.mediates), node, state))
        yield from (_name(q.object) for q in quads(node, _node(GUFO.standsIn), None, state))

    def _add_consequences(self, many: Iterable[StatedTriples | None]) -> None:
        reaching = (statements for statements in many if statements and statements.reaches_others)
        for batch in batches(reaching, 1_000):
            neighbours = self._entailment.neighbours_of(batch)
            for statements in batch:
                found = self._entailment.consequences(statements, neighbours, self._new.valid)
                self._note_cuts(statements.entry, found.points)
                self._add(found.triples)
                self._add(found.triples, statements.entry.element.ontology_iri)

    def _remove_consequences(self, histories: list[History]) -> None:
        subjects: set[str] = set()
        for history in histories:
            iri = history[0].element.ontology_iri
            quads = list(self.store.quads_for_pattern(None, None, None, _node(iri)))
            self.store.remove_graph(_node(iri))
            for quad in quads:
                if not self._is_consequence(quad):
                    self.store.remove(ox.Quad(quad.subject, quad.predicate, quad.object))
                    is_nested = isinstance(quad.subject, ox.BlankNode)
                    subjects.add(iri if is_nested else _name(quad.subject))
        # A removed triple may also be one that its subject states itself, so restore those.
        for batch in in_batches(self._ledger, set(map(identity_hash, subjects))):
            for statements in filter(None, (self._statements(h, self._new) for h in batch)):
                self._add(statements.own)

    def _retire(self, triples: Iterable[Triple]) -> None:
        for quad in quads_in(engine_lines(triples)):
            if not self._is_consequence(quad):
                self.store.remove(quad)

    def _is_consequence(self, quad: ox.Quad) -> bool:
        copies = self.store.quads_for_pattern(quad.subject, quad.predicate, quad.object)
        graphs = (q.graph_name.value for q in copies if isinstance(q.graph_name, ox.NamedNode))
        return any(graph != PIN.model and not version_named(graph) for graph in graphs)

    def _statements(self, history: History, point: Point) -> StatedTriples | None:
        return self._entailment.statements_at(known_by(history, point.known), point.valid)

    def _changed_with_time(self) -> set[str]:
        """The elements with a cut between the two valid times."""
        earlier, later = sorted((self._old.valid, self._new.valid))
        self.start, self.end = PAST, FUTURE
        changed: set[str] = set()
        for time, key in _CUT.iter_unpack(self._cuts_file.read_bytes()):
            self._narrow_to(time)
            if earlier < time <= later:
                changed.add(key.hex())
        return changed

    def _note_cuts(self, entry: Entry, times: Iterable[int]) -> None:
        for time in times:
            if PAST < time < FUTURE:
                self._narrow_to(time)
                self._new_cuts += _CUT.pack(time, bytes.fromhex(entry.identity_hash))

    def _narrow_to(self, cut: int) -> None:
        if cut <= self._new.valid:
            self.start = max(self.start, cut)
        else:
            self.end = min(self.end, cut)

    def _finish(self) -> None:
        self._add(self._provenance.of_agents_named())
        self._loader.write()
        with self._cuts_file.open("ab") as file:
            file.write(self._new_cuts)

    def _add(self, triples: Iterable[Triple], graph: str | None = None) -> None:
        self._loader.add(["".join(engine_lines(self._scope.held(triples), graph))])

    def _remove(self, triples: Iterable[Triple]) -> None:
        for quad in quads_in(engine_lines(triples)):
            self.store.remove(quad)


def _version(statements: StatedTriples | None) -> int | None:
    return statements.entry.version if statements and not statements.is_over else None


def _types(statements: StatedTriples | None) -> tuple[str, ...]:
    return statements.entry.content.types if statements and not statements.is_over else ()


def _node(iri: str) -> ox.NamedNode:
    (quad,) = quads_in(lines_of([(iri, RDF.type, iri)]))
    return cast(ox.NamedNode, quad.subject)


def _name(node: object) -> str:
    return cast(ox.NamedNode, node).value

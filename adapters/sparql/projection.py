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
from ...ontology.vocabulary import GUFO, PIN, PREFIXES, PROV, RDF
from ...pinning.ledger.batching import batches
from ...pinning.ledger.entries import FUTURE, PAST, Entry, History
from ...pinning.ledger.identity import identity_hash, version_named
from ...pinning.ledger.timeline import believed, known_by
from ...pinning.read.differences import in_batches
from ...pinning.read.entailment import Entailment, StatedTriples
from ...pinning.read.ledger import Point
from ..files.records.rdf_text import lines_of, quads_in
from ..read_model.reading import Reading
from .loading import Loader, engine_lines, model_lines
from .plain import PlainElements, lines_in
from .progress import ElementCounter, OnProgress
from .prov import Provenance
from .scope import Scope

ASKED_ABOUT = frozenset(
    {GUFO.mediates, GUFO.standsIn}
    | {PROV.Agent, PROV.wasAssociatedWith, PROV.qualifiedDelegation, PROV.agent}
)
"""A move asks the store itself about these terms, so its scope must have them."""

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
        reading: Reading,
        folder: Path,
        scope: Scope,
        old: Point,
        new: Point,
        on_progress: OnProgress,
    ) -> None:
        self.start, self.end = PAST, FUTURE
        self.elements = ElementCounter(on_progress)
        self.store = ox.Store(folder)
        self._ledger = ledger = reading.ledger
        self._entries = reading.entries
        self._scope = scope
        self._has_provenance, self._has_graphs = scope.has_provenance, scope.has_graphs
        self._old, self._new = old, new
        self._entailment = Entailment(ledger, new.known)
        self._plain = PlainElements(ledger, scope)
        self._provenance = Provenance(ledger, scope)
        self._loader = Loader(self.store)
        self._folder = folder
        self._new_cuts = bytearray()

    def close(self) -> None:
        self._loader.close()

    def from_nothing(self, commit: int) -> None:
        self._loader.add(model_lines(self._ledger.catalog))
        self._move_commits(0, commit)
        self._add_consequences(self._add_elements(self._ledger.scan() if commit else ()))
        self._finish()

    def from_view(self, old_commit: int, new_commit: int, start: int, end: int) -> None:
        """Move a store that is right for `old`, and for all valid times from `start` to `end`."""
        self.start, self.end = start, end
        touched = self._entries.touched_between(old_commit, new_commit)
        if not start <= self._new.valid < end:
            touched |= changed_with_time(self._folder, self._old.valid, self._new.valid)
            self.start, self.end = PAST, FUTURE
            for time, _ in _cuts_in(self._folder):
                self._narrow_to(time)
        self._move_commits(old_commit, new_commit)
        stale: set[str] = set()
        for batch in in_batches(self._ledger, touched):
            stale |= self._stale([self._move_element(h) for h in batch if not self._move_plain(h)])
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

    def _add_elements(self, histories: Iterable[History]) -> Iterator[StatedTriples | None]:
        """Add all but their consequences, and give the statements of those that may have some."""
        for history in histories:
            if (lines := self._plain.lines_at(history, self._new)) is None:
                yield self._move_element(history)[1]
            else:
                self._move_versions(history)
                self._loader.add([lines])

    def _move_plain(self, history: History) -> bool:
        """False, with nothing done, unless it is plain at both points and keeps its classes."""
        old, new = believed(history, *self._old), believed(history, *self._new)
        if not (old and new and old.entry.content.types == new.entry.content.types):
            return False
        before, after = (self._plain.lines_at(history, point) for point in (self._old, self._new))
        if before is None or after is None:
            return False
        self._move_versions(history)
        self._replace(lines_in(before), lines_in(after))
        return True

    def _move_element(self, history: History) -> tuple[StatedTriples | None, StatedTriples | None]:
        """Move an element's own triples, and return what it stated before and states now."""
        self._move_versions(history)
        before, after = self._statements(history, self._old), self._statements(history, self._new)
        if _version(before) != _version(after):
            owns = (self._scope.held(each.own if each else ()) for each in (before, after))
            self._replace(*map(engine_lines, owns))
        return before, after

    def _move_versions(self, history: History) -> None:
        """Move what holds at every valid time: the provenance, and the versions' graphs."""
        self.elements.add(history)
        old, new = known_by(history, self._old.known), known_by(history, self._new.known)
        if self._has_provenance and old:
            were, are = set(self._provenance.of_history(old)), set(self._provenance.of_history(new))
            self._remove(were - are)
            self._add(are - were)
        elif self._has_provenance:
            self._add(self._provenance.of_history(new))
        for entry in old[len(new) :] if self._has_graphs else ():
            self.store.remove_graph(_node(self._provenance.version_iri(entry)))
        for entry in new[len(old) :]:
            self._note_cuts(entry, (entry.valid_from, entry.valid_to))
            if self._has_graphs and entry.operation == "assert":
                self._add(self._entailment.said(entry), self._provenance.version_iri(entry))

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

    def _replace(self, old_lines: Iterable[str], new_lines: Iterable[str]) -> None:
        """Of an element's own triples."""
        were, are = set(old_lines), set(new_lines)
        if were == are:
            return
        for quad in quads_in(were - are) if were else ():
            if not self._is_consequence(quad):
                self.store.remove(quad)
        self._loader.add(["".join(are)])  # All of them, since removing "1"^^xsd:int removes 1 too.

    def _is_consequence(self, quad: ox.Quad) -> bool:
        copies = self.store.quads_for_pattern(quad.subject, quad.predicate, quad.object)
        graphs = (q.graph_name.value for q in copies if isinstance(q.graph_name, ox.NamedNode))
        return any(graph != PIN.model and not version_named(graph) for graph in graphs)

    def _statements(self, history: History, point: Point) -> StatedTriples | None:
        return self._entailment.statements_at(known_by(history, point.known), point.valid)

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
        with (self._folder / "cuts").open("ab") as file:
            file.write(self._new_cuts)

    def _add(self, triples: Iterable[Triple], graph: str | None = None) -> None:
        held = triples if graph and self._has_graphs else self._scope.held(triples)
        self._loader.add(["".join(engine_lines(held, graph))])

    def _remove(self, triples: Iterable[Triple]) -> None:
        for quad in quads_in(engine_lines(self._scope.held(triples))):
            self.store.remove(quad)


def changed_with_time(folder: Path, one: int, other: int) -> set[str]:
    """The elements of the store in a folder that have a cut between two valid times."""
    earlier, later = sorted((one, other))
    return {key.hex() for time, key in _cuts_in(folder) if earlier < time <= later}


def _cuts_in(folder: Path) -> Iterator[tuple[int, bytes]]:
    cuts = (folder / "cuts").read_bytes()
    if len(cuts) % _CUT.size:
        raise OSError(f"{folder} is damaged")
    return _CUT.iter_unpack(cuts)


def _version(statements: StatedTriples | None) -> int | None:
    return statements.entry.version if statements and not statements.is_over else None


def _types(statements: StatedTriples | None) -> tuple[str, ...]:
    return statements.entry.content.types if statements and not statements.is_over else ()


def _node(iri: str) -> ox.NamedNode:
    (quad,) = quads_in(lines_of([(iri, RDF.type, iri)]))
    return cast(ox.NamedNode, quad.subject)


def _name(node: object) -> str:
    return cast(ox.NamedNode, node).value

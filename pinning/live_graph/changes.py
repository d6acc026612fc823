"""From the way that elements' last stretches move, to the vertices and edges to be written."""

from collections.abc import Iterator, Mapping

from ..ledger.batching import batches
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.live import Edge, GraphChange, Vertex, edges_of, vertex_by
from ..read.ledger import Ledger


class GraphBuilder:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._removed: list[str] = []
        self._unlinked: list[str] = []
        self._created: list[Vertex] = []
        self._updated: list[Vertex] = []
        self._edges: list[Edge] = []

    def change(self) -> GraphChange:
        return GraphChange(self._removed, self._unlinked, self._created, self._updated, self._edges)

    def move(
        self, before: Vertex | None, after: Vertex | None, known_edges: Mapping[int, list[Edge]]
    ) -> None:
        """`known_edges` has, by version, those of any entries that are not yet stored."""

        def leaving(vertex: Vertex) -> list[Edge]:
            known = known_edges.get(vertex.entry.version)
            return edges_leaving(self._ledger, vertex) if known is None else known

        if before == after:
            return
        # A vertex cannot change its type, so an element that gains a Kind gets a new one.
        if before and after and _vertex_type(before) == _vertex_type(after):
            self._updated.append(after)
            # Deleting an edge searches its target's list of edges, so those that stay are left.
            if leaving(before) != leaving(after):
                self._unlinked.append(after.entry.element.ontology_iri)
                self._edges += leaving(after)
            return
        if before:
            self._removed.append(before.entry.element.ontology_iri)
        if after:
            self._created.append(after)
            self._edges += leaving(after)


def edges_leaving(ledger: Ledger, vertex: Vertex) -> list[Edge]:
    entry = vertex.entry
    return edges_of(entry.element.ontology_iri, entry.content, ledger.catalog_of(entry))


def with_waiting_edges(
    ledger: Ledger,
    change: GraphChange,
    *,
    by_commit: int | None = None,
    in_flight: GraphChange | None = None,
) -> GraphChange:
    """Add the edges that the graph has been missing until the change's vertices are created.

    `by_commit` is the one that the graph has reached, if it lags. `in_flight` is the change before
    this one, if the store may not show it yet.
    """
    waiting = dict.fromkeys(_waiting_edges(ledger, change, by_commit, in_flight))
    return change._replace(edges=[*change.edges, *waiting])


def _waiting_edges(
    ledger: Ledger, change: GraphChange, by_commit: int | None, in_flight: GraphChange | None
) -> Iterator[Edge]:
    created = {vertex.entry.element.ontology_iri for vertex in change.created}
    rewritten = {*created, *change.removed, *change.unlinked}
    if in_flight:
        rewritten.update(in_flight.removed, in_flight.unlinked)
        rewritten.update(vertex.entry.element.ontology_iri for vertex in in_flight.created)
        yield from (edge for edge in in_flight.edges if edge.target in created)
    sources = ledger.identities_mentioning(created, by_commit=by_commit)
    for keys in batches(sorted(sources), BATCH_ELEMENTS):
        for history in ledger.histories(keys).values():
            is_rewritten = history[-1].element.ontology_iri in rewritten
            if not is_rewritten and (vertex := vertex_by(history, by_commit)):
                yield from (e for e in edges_leaving(ledger, vertex) if e.target in created)


def _vertex_type(vertex: Vertex) -> tuple[str, str]:
    return vertex.entry.element.kind, vertex.entry.element.object_type

"""`db rebuild`: the live graph, made again from the ledger."""

from collections.abc import Iterator
from contextlib import suppress

from ...ontology.errors import ConflictError, InputError
from ..model.batching import batches
from ..model.commits import Frozen
from ..model.limits import BATCH_ELEMENTS, MAX_COMMIT_BYTES
from ..model.live import GraphChange, Vertex, edges_of
from ..model.timeline import Timeline
from ..ports.backend import Backend, LiveGraph
from ..read.ledger import Ledger
from .verifying import verify

_ATTEMPTS = 3
_BYTES_PER_WRITE = MAX_COMMIT_BYTES // 4


class RebuildResult(Frozen):
    """`commit` is the last one that the graph now reflects."""

    vertices: int
    commit: int | None


def rebuild(ledger: Ledger, backend: Backend) -> RebuildResult:
    if problems := verify(ledger, backend.inspector(), with_graph=False).problems:
        raise InputError(
            f"{problems[0]}. The ledger itself is damaged, so the live graph is left as "
            "evidence. `ontopin verify` lists all the damage.",
            hint="Import a backup into an empty store.",
        )
    for _ in range(_ATTEMPTS):
        # Writers on other machines do not wait for our turn to end.
        with backend.turn(), suppress(ConflictError):
            head = ledger.head()
            count = _remake(ledger, backend.graph)
            if ledger.head() == head:
                return RebuildResult(vertices=count, commit=head and head.commit)
    raise ConflictError(
        "others kept writing, so the live graph may be incomplete.",
        hint="Stop them and run this again.",
    )


def _remake(ledger: Ledger, graph: LiveGraph) -> int:
    count = 0
    graph.clear()
    for vertices in batches(
        _vertices(ledger),
        BATCH_ELEMENTS,
        _BYTES_PER_WRITE,
        lambda vertex: vertex.entry.content.payload.size,
    ):
        graph.change(GraphChange(created=vertices), ledger.catalog)
        count += len(vertices)
    # An edge is made only if both its ends are there, so these need a pass of their own.
    edges = (
        edge
        for _, _, entry in _vertices(ledger)
        for edge in edges_of(entry.element.ontology_iri, entry.content, ledger.catalog_of(entry))
    )
    for load in batches(
        edges, BATCH_ELEMENTS, _BYTES_PER_WRITE, lambda edge: len(edge.source) + len(edge.target)
    ):
        graph.change(GraphChange(edges=load), ledger.catalog)
    return count


def _vertices(ledger: Ledger) -> Iterator[Vertex]:
    return filter(None, (Timeline(h).last_starting_before() for h in ledger.scan()))

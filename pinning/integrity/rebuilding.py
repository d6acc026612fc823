"""`db rebuild`: the live graph, made again from the ledger."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from ...ontology.errors import ConflictError, InputError
from ..model.commits import Frozen
from ..model.limits import MAX_COMMIT_BYTES
from ..model.live import GraphChange, Vertex, edges_of
from ..model.timeline import Timeline
from ..read.ledger import Ledger
from .verifying import verify

_ATTEMPTS = 3
_MOST_PER_WRITE = 1_000

_Item = TypeVar("_Item")


class RebuildResult(Frozen):
    """`commit` is the last one that the graph now reflects."""

    vertices: int
    commit: int | None


def rebuild(ledger: Ledger) -> RebuildResult:
    if problems := verify(ledger, with_graph=False).problems:
        raise InputError(
            f"{problems[0]}. The ledger itself is damaged, so the live graph is left as "
            "evidence. `ontopin verify` lists all the damage.",
            hint="Import a backup into an empty store.",
        )
    backend = ledger.backend
    for _ in range(_ATTEMPTS):
        # Writers on other machines do not wait for our turn to end.
        with backend.turn(), suppress(ConflictError):
            head = backend.head()
            count = _remake(ledger)
            if backend.head() == head:
                return RebuildResult(vertices=count, commit=head and head.commit)
    raise ConflictError(
        "others kept writing, so the live graph may be incomplete.",
        hint="Stop them and run this again.",
    )


def _remake(ledger: Ledger) -> int:
    backend, count = ledger.backend, 0
    backend.clear_graph()
    for vertices in _loads(_vertices(ledger), lambda vertex: len(vertex.entry.content.payload)):
        backend.change_graph(GraphChange(created=vertices), ledger.catalog)
        count += len(vertices)
    # An edge is made only if both its ends are there, so these need a pass of their own.
    edges = (
        edge
        for _, _, entry in _vertices(ledger)
        for edge in edges_of(entry.element.ontology_iri, entry.content, ledger.catalog_of(entry))
    )
    for load in _loads(edges, lambda edge: len(edge.source) + len(edge.target)):
        backend.change_graph(GraphChange(edges=load), ledger.catalog)
    return count


def _vertices(ledger: Ledger) -> Iterator[Vertex]:
    return filter(None, (Timeline(h).last_starting_before() for h in ledger.backend.scan()))


def _loads(items: Iterable[_Item], weigh: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """As many at a time as one write may carry."""
    load: list[_Item] = []
    weight = 0
    for item in items:
        load.append(item)
        weight += weigh(item)
        if len(load) == _MOST_PER_WRITE or weight > MAX_COMMIT_BYTES // 4:
            yield load
            load, weight = [], 0
    if load:
        yield load

"""Taking an unpublished commit out of the live graph, before it is taken out of the ledger."""

from collections.abc import Collection

from ...ontology.catalog import Catalog
from ..ledger.commits import next_number
from ..ledger.live import GraphChange
from ..ports.backend import LiveGraph
from ..read.ledger import Ledger
from .changes import VertexMove, graph_change


def rewind(
    graph: LiveGraph, with_commit: Ledger, without_commit: Ledger, touched: Collection[str]
) -> None:
    """Move the graph back by one commit, if it has reached that commit.

    The two ledgers end with that commit and with the one before it. Both are needed, because an
    erasure changes how earlier versions read. `touched` are the commit's identity hashes.
    """
    previous, start = without_commit.head_of_any_namespace(), graph.position()
    if not start.has_reached(next_number(previous)):
        return
    end = start._replace(commit=next_number(previous) - 1, moves=start.moves + 1)
    earlier = without_commit.histories(touched)
    moves = (
        VertexMove(start.vertex(history), end.vertex(earlier[key]) if key in earlier else None)
        for key, history in with_commit.histories(touched).items()
    )
    catalog = with_commit.catalog
    if previous:
        catalog = with_commit.catalog_version(previous.schema_version)
    graph.change(graph_change(with_commit, moves, start, end), catalog)


def give_up(graph: LiveGraph, catalog: Catalog) -> None:
    """Mark a graph that cannot be rewound as half rebuilt. The next write then makes it again."""
    start = graph.position()
    graph.change(GraphChange(start, start.moved_to(None)), catalog)

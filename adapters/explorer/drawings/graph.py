"""The geometry of an element's neighbourhood: its relators, their participants, and its links."""

from collections import Counter
from collections.abc import Iterator
from heapq import nsmallest
from typing import NamedTuple

from ....pinning.ledger.entries import Entry
from ....pinning.ledger.live import Edge, edges_of
from ....pinning.ledger.timeline import believed
from ....pinning.read.ledger import Ledger, Point
from ..caches.index import SearchIndex
from ..cards import Card, cards_for

_NODE_WIDTH, _NODE_HEIGHT = 220, 46
_COLUMN_STEP, _ROW_STEP, _MARGIN = 390, 58, 4
_MOST_NEIGHBOURS, _MOST_FELLOWS = 10, 4


class PlacedCard(NamedTuple):
    x: float
    y: float
    card: Card


class Arrow(NamedTuple):
    """An arrow from a node's right side to the left side of a node in the next column."""

    start: tuple[float, float]
    end: tuple[float, float]
    label: str
    points_back: bool
    is_role: bool


class NeighbourhoodDrawing(NamedTuple):
    width: float
    height: float
    nodes: list[PlacedCard]
    """The first node is the element itself."""
    arrows: list[Arrow]
    is_partial: bool
    referrers: dict[str, int]
    """How many elements bind or link to the element at the point, by role or property."""
    node_width: int = _NODE_WIDTH
    node_height: int = _NODE_HEIGHT


class _Branch(NamedTuple):
    iri: str
    edge: Edge
    fellows: list[Edge]
    """For a relator that binds the element, its edges to the other participants."""


def neighbourhood_of(
    iri: str,
    centre: Card,
    state: Entry | None,
    point: Point,
    ledger: Ledger,
    index: SearchIndex | None,
) -> NeighbourhoodDrawing:
    """`state` is the element's version at the point, if it has one. Referrers need the index."""
    counts = index.ties_to(centre.identity_hash) if index else {}
    keys = [
        key
        for name in list(counts)[:_MOST_NEIGHBOURS]
        for key in (index.first_tied(centre.identity_hash, name, _MOST_NEIGHBOURS) if index else ())
    ]
    by_key = ledger.histories(keys)
    histories = [by_key[key] for key in dict.fromkeys(keys)]
    referrers = [s.entry for history in histories if (s := believed(history, *point))]
    found = [_Branch(edge.target, edge, []) for edge in (_edges(state, ledger) if state else ())]
    found += (branch for entry in referrers for branch in _branches_from(entry, iri, ledger))
    branches = _fair_share(found)

    named = [b.iri for b in branches] + [
        e.target for b in branches for e in b.fellows[:_MOST_FELLOWS]
    ]
    cards = cards_for(named, point, ledger)
    is_partial = (
        sum(counts.values()) > len(keys)
        or len(found) > len(branches)
        or any(len(branch.fellows) > _MOST_FELLOWS for branch in branches)
    )
    nodes, arrows = _laid_out(centre, [b for b in branches if b.iri in cards], cards)
    width = max(node.x for node in nodes) + _NODE_WIDTH + _MARGIN
    height = max(node.y for node in nodes) + _NODE_HEIGHT + _MARGIN
    return NeighbourhoodDrawing(width, height, nodes, arrows, is_partial, counts)


def _edges(entry: Entry, ledger: Ledger) -> list[Edge]:
    return edges_of(entry.element.ontology_iri, entry.content, ledger.catalog_of(entry))


def _branches_from(referrer: Entry, iri: str, ledger: Ledger) -> Iterator[_Branch]:
    edges = _edges(referrer, ledger)
    fellows = [edge for edge in edges if edge.ordinal is not None and edge.target != iri]
    fellows.sort(key=lambda edge: edge.ordinal or 0)
    for edge in {edge.name: edge for edge in edges if edge.target == iri != edge.source}.values():
        yield _Branch(edge.source, edge, fellows if edge.ordinal is not None else [])


def _fair_share(branches: list[_Branch]) -> list[_Branch]:
    """Take some branches of each name, so that a thousand chunks do not hide the one relator."""
    seen = Counter[str]()
    ranked: list[tuple[int, int]] = []
    for index, branch in enumerate(branches):
        seen[branch.edge.name] += 1
        ranked.append((seen[branch.edge.name], index))
    chosen = [branches[index] for _, index in nsmallest(_MOST_NEIGHBOURS, ranked)]
    return sorted(chosen, key=lambda branch: (branch.edge.ordinal is None, branch.edge.name))


def _laid_out(
    centre: Card, branches: list[_Branch], cards: dict[str, Card]
) -> tuple[list[PlacedCard], list[Arrow]]:
    drawn = ([e for e in b.fellows[:_MOST_FELLOWS] if e.target in cards] for b in branches)
    fellows = [sorted(edges, key=lambda edge: edge.name) for edges in drawn]
    row_count = max(sum(max(len(edges), 1) for edges in fellows), 1)
    root = _node(0, (row_count - 1) / 2, centre)
    nodes = [root]
    arrows: list[Arrow] = []
    row = 0
    for branch, edges in zip(branches, fellows, strict=True):
        rows = max(len(edges), 1)
        near = _node(1, row + (rows - 1) / 2, cards[branch.iri])
        nodes.append(near)
        arrows.append(_arrow(root, near, branch.edge, points_back=branch.edge.target != branch.iri))
        for offset, edge in enumerate(edges):
            nodes.append(_node(2, row + offset, cards[edge.target]))
            arrows.append(_arrow(near, nodes[-1], edge, points_back=False))
        row += rows
    return nodes, arrows


def _node(column: int, row: float, card: Card) -> PlacedCard:
    return PlacedCard(_MARGIN + column * _COLUMN_STEP, _MARGIN + row * _ROW_STEP, card)


def _arrow(left: PlacedCard, right: PlacedCard, edge: Edge, points_back: bool) -> Arrow:
    start, end = (
        (left.x + _NODE_WIDTH, left.y + _NODE_HEIGHT / 2),
        (right.x, right.y + _NODE_HEIGHT / 2),
    )
    return Arrow(start, end, edge.name, points_back, is_role=edge.ordinal is not None)

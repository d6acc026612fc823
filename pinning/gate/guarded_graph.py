"""The live graph, as a writer may use it while other writers' runs come and go."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from ...ontology.catalog import Catalog
from ..ledger.live import GraphChange, Position
from ..ports.backend import LiveGraph

Guard: TypeAlias = Callable[[], AbstractContextManager[object]]


class GuardedGraph:
    """A change is refused unless the graph is still at the position from which it was worked out.

    So it is enough that the position was read in the writer's own turn. It then reflects no other
    writer's unpublished commit, and any writer that has moved the graph since makes the change
    fail. The guards either take the turn, or make sure that the writer still has it.
    """

    def __init__(self, graph: LiveGraph, changing: Guard, reading: Guard = nullcontext) -> None:
        self._graph = graph
        self._changing = changing
        self._reading = reading

    def position(self) -> Position:
        with self._reading():
            return self._graph.position()

    def due(self, valid_at: int, moving_to: int, after: str, limit: int) -> list[str]:
        return self._graph.due(valid_at, moving_to, after, limit)

    def clear(self, at: Position) -> Position:
        with self._changing():
            return self._graph.clear(at)

    def change(self, change: GraphChange, catalog: Catalog) -> None:
        with self._changing():
            self._graph.change(change, catalog)

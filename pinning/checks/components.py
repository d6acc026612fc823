"""The strongly connected components of a graph that is read as it is walked."""

from collections.abc import Callable, Iterable, Iterator


class Components:
    """Each node is walked once, however many are asked about."""

    def __init__(self, successors: Callable[[str], Iterable[str]]) -> None:
        self._successors = successors
        self._found: dict[str, frozenset[str]] = {}

    def of(self, node: str) -> frozenset[str]:
        """The nodes that it leads to and that lead back to it, and itself."""
        if node not in self._found:
            self._walk(node)
        return self._found[node]

    def _walk(self, start: str) -> None:
        """Depth first. A step back to an open node joins all that were opened since."""
        opened: list[str] = []
        places: dict[str, int] = {}
        component_starts: list[int] = []
        path: list[tuple[str, Iterator[str]]] = []

        def enter(node: str) -> None:
            places[node] = len(opened)
            opened.append(node)
            component_starts.append(places[node])
            path.append((node, iter(self._successors(node))))

        enter(start)
        while path:
            node, successors = path[-1]
            following = next((other for other in successors if other not in self._found), None)
            if following is None:
                path.pop()
                if component_starts[-1] == places[node]:
                    members = frozenset(opened[component_starts.pop() :])
                    del opened[places[node] :]
                    self._found |= dict.fromkeys(members, members)
            elif following in places:
                while component_starts[-1] > places[following]:
                    component_starts.pop()
            else:
                enter(following)

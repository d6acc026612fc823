"""The port for a migration's scratch list of the elements that move."""

from collections.abc import Collection, Iterable
from typing import Protocol


class Successors(Protocol):
    def add(self, moves: Iterable[tuple[str, str]]) -> None:
        """Each move is the IRI of an element and the IRI of its successor."""
        ...

    def of(self, iris: Collection[str]) -> dict[str, str]:
        """The successor's IRI for each of these elements that moves."""
        ...

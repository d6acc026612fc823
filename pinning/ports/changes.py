"""The port for a follower's scratch list of the elements that changed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias


class ChangeList(Protocol):
    def add(self, changes: Iterable[tuple[str, int]]) -> None:
        """Each change is an element's identity hash and the number of a commit that changed it."""
        ...

    def __iter__(self) -> Iterator[tuple[str, int]]:
        """Each element once, with its last commit, in order of commit and identity hash."""
        ...


NewChangeList: TypeAlias = Callable[[], AbstractContextManager[ChangeList]]

"""The port for the cache of the Merkle tree's leaves. It holds only hashes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeAlias

from .index import DamagedCacheError

TILE = 1_024
"""The leaves are kept in tiles of so many. As a power of two, it makes each tile a subtree."""


class Reached(NamedTuple):
    """The tree just after a commit."""

    commit: int
    commit_hash: str | None
    seed: str | None
    size: int


EMPTY = Reached(0, None, None, 0)

Step: TypeAlias = tuple[Reached, list[bytes]]
"""The tree after a commit, and the hashes of that commit's leaves."""


class TreeCache(Protocol):
    def catch_up(self, steps: Callable[[Reached, int], Iterable[Step]]) -> None:
        """Take in all that has been published. `steps` leads from a tree to a commit's number."""
        ...

    def reached(self, commit: int) -> Reached: ...

    def tile(self, number: int) -> list[bytes]: ...

    def tile_roots(self, count: int) -> list[bytes]:
        """Those of the first tiles, which are full."""
        ...

    def discard(self, problem: object) -> DamagedCacheError: ...

"""The port for the cache of the Merkle tree's leaves. It holds only hashes."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

TILE = 1_024
"""The leaves are kept in tiles of so many. As a power of two, it makes each tile a subtree."""


class Reached(NamedTuple):
    """The tree just after a commit."""

    commit: int
    commit_hash: str | None
    seed: str | None
    size: int


EMPTY = Reached(0, None, None, 0)


class TreeCache(Protocol):
    def reached(self, commit: int) -> Reached:
        """The last that it has up to this commit."""
        ...

    def extend(self, start: Reached, steps: Sequence[Reached], leaves: Sequence[bytes]) -> bool:
        """Add the commits after `start`. Returns `False` if the cache no longer ends there."""
        ...

    def tile(self, number: int) -> list[bytes]: ...

    def tile_roots(self, count: int) -> list[bytes]:
        """Those of the first tiles, which are full."""
        ...

    def clear(self) -> None: ...


class DamagedCacheError(Exception):
    """The cache does not hold what was put in it."""

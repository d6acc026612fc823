"""The tree over all versions up to one commit, read from a cache that follows the ledger."""

from typing import NamedTuple

import orjson

from ...ontology.errors import InputError
from ..integrity.chain import Chain
from ..ledger.commits import Commit
from ..ports.index import TreeCache
from ..ports.inspection import Inspector
from ..read.ledger import Ledger
from .leaves import Leaves, seed_after
from .merkle import Frontier, inclusion_path

TILE = 1_024
"""The leaves are kept in tiles of so many. As a power of two, it makes each tile a subtree."""
_HASH_BYTES = 32


class Reached(NamedTuple):
    """The tree just after a commit."""

    commit_hash: str | None = None
    seed: str | None = None
    size: int = 0


class Tree:
    def __init__(self, cache: TreeCache, size: int) -> None:
        self.size = size
        self._cache = cache
        full_count, rest = divmod(size, TILE)
        last = [Frontier(self._tile(full_count)).root()] if rest else []
        self._tile_roots = [*(cache.get(f"root {n}") for n in range(full_count)), *last]
        self.root = Frontier(self._tile_roots).root()

    def index_of(self, leaf: bytes, start: int, end: int) -> int | None:
        """Looks in the tiles that hold these places."""
        for number in range(start // TILE, (end - 1) // TILE + 1):
            if leaf in (tile := self._tile(number)):
                return number * TILE + tile.index(leaf)
        return None

    def path(self, index: int) -> list[bytes]:
        number, place = divmod(index, TILE)
        return inclusion_path(self._tile(number), place) + inclusion_path(self._tile_roots, number)

    def _tile(self, number: int) -> list[bytes]:
        """The cache may have gone on past this tree."""
        return _tile(self._cache, number)[: self.size - number * TILE]


def tree_at(head: Commit | None, ledger: Ledger, inspector: Inspector, cache: TreeCache) -> Tree:
    """Only the commits that the cache lacks are read, and their hashes are checked on the way."""

    def take_in(after: int, last: int) -> None:
        hash_before, seed, size = reached_by(cache, after)
        for number, commit, entries, _, problems in Chain(ledger, inspector).commits(after):
            if problems or commit is None or commit.previous_hash != hash_before:
                raise _damaged(str(problems[0]) if problems else f"commit {number} was replaced")
            after, hash_before, seed = number, commit.commit_hash, seed_after(seed, commit)
            leaves = Leaves(commit, seed, ledger.catalog.namespace, ledger.commit)
            size = add_leaves(cache, size, leaves.hashes(entries))
            cache.put(f"commit {number}", orjson.dumps([hash_before, seed, size]))
            if number == last:
                return
        raise _damaged(f"commit {after + 1} is missing")

    cache.catch_up(take_in)
    reached = reached_by(cache, head.commit if head else 0)
    if reached.commit_hash != (head and head.commit_hash):
        raise cache.discard("the store was replaced while it was read")
    return Tree(cache, reached.size)


def reached_by(cache: TreeCache, commit: int) -> Reached:
    return Reached(*orjson.loads(cache.get(f"commit {commit}"))) if commit else Reached()


def add_leaves(cache: TreeCache, size: int, leaves: list[bytes]) -> int:
    """Returns the tree's new size."""
    first, rest = divmod(size, TILE)
    hashes = _tile(cache, first) + leaves if rest else leaves
    for number, at in enumerate(range(0, len(hashes), TILE), first):
        cache.put(f"tile {number}", b"".join(tile := hashes[at : at + TILE]))
        if len(tile) == TILE:
            cache.put(f"root {number}", Frontier(tile).root())
    return size + len(leaves)


def _tile(cache: TreeCache, number: int) -> list[bytes]:
    joined = cache.get(f"tile {number}")
    return [joined[at : at + _HASH_BYTES] for at in range(0, len(joined), _HASH_BYTES)]


def _damaged(problem: str) -> InputError:
    return InputError(
        f"the ledger is damaged, so nothing was signed: {problem}.",
        hint="`ontopin verify` lists every problem.",
        code="damaged",
    )

"""The tree over all versions up to one commit, read from a cache that follows the ledger."""

from collections.abc import Iterator
from functools import partial

from ...ontology.errors import InputError
from ..integrity.chain import Chain
from ..ledger.commits import Commit
from ..ports.inspection import Inspector
from ..ports.tree_cache import TILE, Reached, Step, TreeCache
from ..read.ledger import Ledger
from .leaves import Leaves, seed_after
from .merkle import Frontier, inclusion_path


class Tree:
    def __init__(self, cache: TreeCache, size: int) -> None:
        self.size = size
        self._cache = cache
        full_count, rest = divmod(size, TILE)
        last = [Frontier(self._tile(full_count)).root()] if rest else []
        self._tile_roots = [*cache.tile_roots(full_count), *last]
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
        return self._cache.tile(number)[: self.size - number * TILE]


def tree_at(head: Commit | None, ledger: Ledger, inspector: Inspector, cache: TreeCache) -> Tree:
    """Only the commits that the cache lacks are read, and their hashes are checked on the way."""
    cache.catch_up(partial(_steps, ledger, inspector))
    reached = cache.reached(head.commit if head else 0)
    if reached.commit_hash != (head and head.commit_hash):
        raise cache.discard("the store was replaced while it was read")
    return Tree(cache, reached.size)


def _steps(ledger: Ledger, inspector: Inspector, reached: Reached, last: int) -> Iterator[Step]:
    for number, commit, entries, _, problems in Chain(ledger, inspector).commits(reached.commit):
        if problems or commit is None or commit.previous_hash != reached.commit_hash:
            raise _damaged(str(problems[0]) if problems else f"commit {number} was replaced")
        seed = seed_after(reached.seed, commit)
        reached = Reached(number, commit.commit_hash, seed, reached.size + len(entries))
        yield reached, Leaves(commit, seed, ledger.catalog.namespace, ledger.commit).hashes(entries)
        if number == last:
            return
    raise _damaged(f"commit {reached.commit + 1} is missing")


def _damaged(problem: str) -> InputError:
    return InputError(
        f"the ledger is damaged, so nothing was signed: {problem}.",
        hint="`ontopin verify` lists every problem.",
        code="damaged",
    )

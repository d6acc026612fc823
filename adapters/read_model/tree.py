"""The cache of the Merkle tree's leaves. A million versions take about 33 MB."""

import zlib
from collections.abc import Callable, Iterable, Sequence

import orjson

from ...pinning.ledger.batching import batches
from ...pinning.ports.tree_cache import EMPTY, TILE, Reached, Step
from ...pinning.proofs.merkle import Frontier
from .cache import Cache

_HASH_BYTES = 32
_CHECKSUM_BYTES = 4
_COMMITS_AT_ONCE = 1_000
_LEAVES_AT_ONCE = 50_000


class SqliteTreeCache(Cache):
    """A wrong root would be signed, and could never be verified. So each row has a checksum."""

    SCHEMA = """
    CREATE TABLE IF NOT EXISTS commits (number INTEGER PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS tiles (number INTEGER PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS roots (number INTEGER PRIMARY KEY, data BLOB)"""

    def catch_up(self, steps: Callable[[Reached, int], Iterable[Step]]) -> None:
        def take_in(after: int) -> None:
            found = steps(self.reached(after), self._cursor.number)
            for some in batches(found, _COMMITS_AT_ONCE, _LEAVES_AT_ONCE, lambda s: len(s[1])):
                self._extend(some)

        self._follow(lambda history: history / "tree.sqlite", take_in)

    def reached(self, commit: int) -> Reached:
        return Reached(*orjson.loads(self._get("commits", commit))) if commit else EMPTY

    def tile(self, number: int) -> list[bytes]:
        joined = self._get("tiles", number)
        return [joined[at : at + _HASH_BYTES] for at in range(0, len(joined), _HASH_BYTES)]

    def tile_roots(self, count: int) -> list[bytes]:
        return [self._get("roots", number) for number in range(count)]

    def _extend(self, steps: Sequence[Step]) -> None:
        leaves = [leaf for _, of_commit in steps for leaf in of_commit]
        first, rest = divmod(steps[-1][0].size - len(leaves), TILE)
        hashes = [*self.tile(first), *leaves] if rest else leaves
        for number, at in enumerate(range(0, len(hashes), TILE), first):
            tile = hashes[at : at + TILE]
            self._put("tiles", number, b"".join(tile))
            if len(tile) == TILE:
                self._put("roots", number, Frontier(tile).root())
        for reached, _ in steps:
            self._put("commits", reached.commit, orjson.dumps([*reached]))

    def _put(self, table: str, number: int, data: bytes) -> None:
        self._db.execute(f"REPLACE INTO {table} VALUES (?, ?)", [number, _summed(number, data)])

    def _get(self, table: str, number: int) -> bytes:
        match list(self._rows(f"SELECT data FROM {table} WHERE number = ?", [number])):
            case [(bytes(row),)] if _summed(number, data := row[:-_CHECKSUM_BYTES]) == row:
                return data
            case _:
                raise self.discard("its tree is damaged")


def _summed(number: int, data: bytes) -> bytes:
    return data + zlib.crc32(data, number).to_bytes(_CHECKSUM_BYTES)

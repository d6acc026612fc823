"""The cache of the Merkle tree's leaves, in SQLite. A million versions take about 33 MB."""

import sqlite3
import zlib
from collections.abc import Sequence

import orjson

from ...pinning.ports.tree_cache import EMPTY, TILE, DamagedCacheError, Reached
from ...pinning.proofs.merkle import Frontier

# A wrong root would be signed, and could never be verified. So what is read has a checksum.
SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS commits (number INTEGER PRIMARY KEY, reached BLOB);
CREATE TABLE IF NOT EXISTS tiles (number INTEGER PRIMARY KEY, leaves BLOB);
CREATE TABLE IF NOT EXISTS roots (number INTEGER PRIMARY KEY, root BLOB);
"""
_HASH_BYTES = 32
_CHECKSUM_BYTES = 4
_LAST_COMMIT = 2**63 - 1


class SqliteTreeCache:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def reached(self, commit: int) -> Reached:
        query = "SELECT reached FROM commits WHERE number <= ? ORDER BY number DESC LIMIT 1"
        row = self._db.execute(query, [commit]).fetchone()
        return Reached(*orjson.loads(_unsealed(row))) if row else EMPTY

    def extend(self, start: Reached, steps: Sequence[Reached], leaves: Sequence[bytes]) -> bool:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if self.reached(_LAST_COMMIT) != start:
                return False
            first, rest = divmod(start.size, TILE)
            hashes = [*self.tile(first), *leaves] if rest else leaves
            for number, at in enumerate(range(0, len(hashes), TILE), first):
                tile = hashes[at : at + TILE]
                db.execute("REPLACE INTO tiles VALUES (?, ?)", [number, _sealed(b"".join(tile))])
                if len(tile) == TILE:
                    root = _sealed(Frontier(tile).root())
                    db.execute("REPLACE INTO roots VALUES (?, ?)", [number, root])
            rows = ((step.commit, _sealed(orjson.dumps([*step]))) for step in steps)
            db.executemany("INSERT INTO commits VALUES (?, ?)", rows)
        return True

    def tile(self, number: int) -> list[bytes]:
        query = "SELECT leaves FROM tiles WHERE number = ?"
        joined = _unsealed(self._db.execute(query, [number]).fetchone())
        return [joined[at : at + _HASH_BYTES] for at in range(0, len(joined), _HASH_BYTES)]

    def tile_roots(self, count: int) -> list[bytes]:
        query = "SELECT root FROM roots WHERE number < ? ORDER BY number"
        roots = list(map(_unsealed, self._db.execute(query, [count])))
        if len(roots) != count:
            raise DamagedCacheError
        return roots

    def clear(self) -> None:
        with self._db as db:
            for table in "commits", "tiles", "roots":
                db.execute(f"DELETE FROM {table}")


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def _unsealed(row: tuple[object] | None) -> bytes:
    if row and isinstance(sealed := row[0], bytes):
        data = sealed[:-_CHECKSUM_BYTES]
        if _sealed(data) == sealed:
            return data
    raise DamagedCacheError

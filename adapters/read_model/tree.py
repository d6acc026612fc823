"""The cache of the Merkle tree. A million versions take about 33 MB."""

import zlib
from collections.abc import Callable

from .cache import Cache

_SCHEMA = "CREATE TABLE IF NOT EXISTS tree (name TEXT PRIMARY KEY, data BLOB, checksum INTEGER)"


class SqliteTreeCache(Cache):
    """A wrong root would be signed, and could never be verified. So each row has a checksum."""

    def catch_up(self, take_in: Callable[[int, int], object]) -> None:
        self._follow(
            lambda at: at / "tree.sqlite", _SCHEMA, lambda n: take_in(n, self._cursor.number)
        )

    def put(self, name: str, data: bytes) -> None:
        self._db.execute("REPLACE INTO tree VALUES (?, ?, ?)", [name, data, _checksum(name, data)])

    def get(self, name: str) -> bytes:
        match list(self._rows("SELECT data, checksum FROM tree WHERE name = ?", [name])):
            case [(bytes(data), checksum)] if checksum == _checksum(name, data):
                return data
            case _:
                raise self.discard(f"{name} of its tree is damaged")


def _checksum(name: str, data: bytes) -> int:
    return zlib.crc32(name.encode() + data)

"""The queries that are too long for an address. A page's links name such a query by its hash."""

from hashlib import sha256
from threading import Lock

_MOST_QUERIES = 64
"""Each has at most `MAX_QUERY_BYTES`."""


class LongQueries:
    """Only the latest ones are kept, and only in memory. Nothing lists them, so a query can be read
    only by someone who has been let in and has its address."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._queries: dict[str, bytes] = {}

    def keep(self, text: str) -> str:
        name = sha256(query := text.encode()).hexdigest()
        with self._lock:
            self._queries[name] = self._queries.pop(name, query)
            if len(self._queries) > _MOST_QUERIES:
                del self._queries[next(iter(self._queries))]
        return name

    def get(self, name: str) -> str:
        """Empty if it is no longer kept."""
        with self._lock:
            return self._queries.get(name, b"").decode()

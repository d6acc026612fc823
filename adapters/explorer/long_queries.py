"""The queries that are too long for an address. A page's links name such a query by its hash."""

from hashlib import sha256
from threading import Lock

_MOST_CHARACTERS = 2**25
_MOST_QUERIES = 1_000


class LongQueries:
    """Only the latest ones are kept, and only in memory."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._texts: dict[str, str] = {}

    def keep(self, text: str) -> str:
        name = sha256(text.encode()).hexdigest()
        with self._lock:
            texts = self._texts
            texts[name] = texts.pop(name, text)
            while len(texts) > _MOST_QUERIES or sum(map(len, texts.values())) > _MOST_CHARACTERS:
                del texts[next(iter(texts))]
        return name

    def get(self, name: str) -> str | None:
        return self._texts.get(name)

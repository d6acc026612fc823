"""The writers' turn, for the stores of one process that share a memory backend."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from threading import RLock

from ...ontology.errors import ConflictError
from ...pinning.ports.turns import TurnAnswer, TurnHolder, Writer
from .ledger import MemoryLedger


class MemoryTurns:
    def __init__(self, lock: RLock, ledger: MemoryLedger) -> None:
        self.moves = 0
        self._lock = lock
        self._ledger = ledger
        self._writer: Writer | None = None
        self._taken_at = self._renewed_at = 0.0

    def take(self, writer: Writer, lease_seconds: float, replacing: str | None) -> TurnAnswer:
        with self._lock:
            now, holder = time.monotonic(), self._writer
            has_expired = now - self._renewed_at > lease_seconds
            if holder is None or holder.token == replacing or has_expired:
                self.moves += 1
                holder = self._writer = writer
                self._taken_at = self._renewed_at = now
            held = TurnHolder(holder, now - self._taken_at, "this process", is_dead=False)
            return TurnAnswer(held, self._ledger.last_commit())

    def renew(self, token: str) -> bool:
        with self._lock:
            if has_turn := self._has_turn(token):
                self._renewed_at = time.monotonic()
            return has_turn

    def publish(self, token: str, last_commit: int, erasing_after: int | None) -> bool:
        with self._lock:
            if has_turn := self._has_turn(token):
                self._ledger.publish(last_commit, erasing_after)
                if erasing_after is None:
                    self._writer = None
            return has_turn

    def abandon(self, token: str) -> None:
        with self._lock:
            if self._has_turn(token):
                self._writer = None

    @contextmanager
    def held_by(self, token: str) -> Generator[None]:
        """Within this, nothing else reads or changes the backend."""
        with self._lock:
            if not self._has_turn(token):
                raise ConflictError("another writer has the turn.")
            self.moves += 1
            yield

    def _has_turn(self, token: str) -> bool:
        return self._writer is not None and self._writer.token == token

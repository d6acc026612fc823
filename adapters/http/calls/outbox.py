"""A call's events, on their way from its thread to its client."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from .. import limits

_REPLY_BYTES = 2**19
_WINDOW_BYTES = 2 * _REPLY_BYTES
"""With this much unread, the call waits for its client. So memory stays flat."""
_GATHERING_SECONDS = 0.3
"""How long a reply waits for more events, so that a run is not slowed by a request for each."""


class Outbox:
    """An event is kept until the client asks for those after it, so a lost reply loses nothing."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._changed = threading.Condition()
        self._events = deque[bytes]()
        self._bytes = 0
        self._read_count = 0
        self._is_awaited = False
        self._is_closed = False
        self.has_last = False

    def put(self, event: bytes, *, is_last: bool = False) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._bytes < _WINDOW_BYTES or self._is_closed)
            if self._is_closed or self.has_last:
                return
            self._events.append(event)
            self._bytes += len(event)
            self.has_last = is_last
            is_news = len(self._events) == 1 or self._is_urgent()
        if is_news:
            self._announce()

    def wait_until_read(self) -> None:
        with self._changed:
            self._is_awaited = True
            self._announce()
            self._changed.wait_for(lambda: not self._events)
            self._is_awaited = False

    def close(self) -> None:
        """Nobody will read on. The call's thread no longer waits."""
        with self._changed:
            self._is_closed = True
            self._events.clear()
            self._changed.notify_all()

    async def after(self, count: int) -> tuple[list[bytes], bool]:
        """The next events after the first `count`, and whether they include the last."""
        self._drop_first(count)
        await self._until(lambda: bool(self._events) or self.has_last, limits.POLL_SECONDS)
        if self._events:
            await self._until(self._is_urgent, _GATHERING_SECONDS)
        with self._changed:
            if count != self._read_count:
                raise LookupError(f"the events go on after number {self._read_count}")
            events, size = list[bytes](), 0
            for event in self._events:
                if size >= _REPLY_BYTES:
                    return events, False
                events.append(event)
                size += len(event)
            return events, self.has_last

    def _drop_first(self, count: int) -> None:
        with self._changed:
            if not 0 <= count - self._read_count <= len(self._events):
                raise LookupError(f"the events go on after number {self._read_count}")
            for _ in range(count - self._read_count):
                self._bytes -= len(self._events.popleft())
            self._read_count = count
            self._changed.notify_all()

    def _is_urgent(self) -> bool:
        return self.has_last or self._is_awaited or self._bytes >= _REPLY_BYTES

    def _announce(self) -> None:
        with suppress(RuntimeError):  # The service has stopped.
            self._loop.call_soon_threadsafe(self._news.set)

    async def _until(self, is_ready: Callable[[], bool], seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not is_ready():
                    self._news.clear()
                    await self._news.wait()

"""Slow work that a page starts, and waits for only a little."""

from collections.abc import Callable
from threading import Lock, Thread
from time import monotonic


class Chore:
    """One piece of work at a time, which goes on after the page that asked has been sent."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._thread: Thread | None = None
        self._error: Exception | None = None

    def wait(self, is_done: Callable[[], bool], work: Callable[[], None], seconds: float) -> bool:
        """Whether it was done in time. An error in the work is raised here, once."""
        deadline = monotonic() + seconds
        while not is_done():
            with self._lock:
                error, self._error = self._error, None
                if error:
                    raise error
                if self._thread is None or not self._thread.is_alive():
                    self._thread = Thread(target=self._run, args=[work], daemon=True)
                    self._thread.start()
                thread = self._thread
            thread.join(max(deadline - monotonic(), 0))
            if thread.is_alive():
                return False
        return True

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._error = error

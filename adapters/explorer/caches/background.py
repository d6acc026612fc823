"""A background thread for slow work, and a database that it shares with the pages."""

import sqlite3
import weakref
from collections.abc import Callable, Generator, Hashable
from contextlib import contextmanager
from pathlib import Path
from threading import Lock, Thread
from time import monotonic
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class BackgroundJob:
    """Runs one job at a time in a thread, which continues after the page has been sent."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._thread: Thread | None = None
        self._error: Exception | None = None

    def wait(self, is_done: Callable[[], bool], work: Callable[[], None], seconds: float) -> bool:
        """Run `work` until `is_done`, and return False on timeout. Its error is raised, once."""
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


class BackgroundResults(Generic[_Result]):
    """The last few results of one kind of slow work."""

    def __init__(self, most: int) -> None:
        self._job = BackgroundJob()
        self._most = most
        self.kept: dict[Hashable, _Result] = {}

    def get(self, key: Hashable, work: Callable[[], _Result], seconds: float) -> _Result | None:
        """`None` if the result is not ready within `seconds`."""

        def keep() -> None:
            result = work()
            self.kept = dict([*self.kept.items(), (key, result)][-self._most :])

        self._job.wait(lambda: key in self.kept, keep, seconds)
        return self.kept.get(key)


class SharedDatabase:
    """Without a path, it overflows into an unnamed file, which is deleted with this object."""

    def __init__(self, schema: str, path: Path | None = None) -> None:
        self._lock = Lock()
        self._db = sqlite3.connect(path or "", check_same_thread=False)
        weakref.finalize(self, self._db.close).atexit = False
        # Erased values must not linger in free pages.
        self._db.executescript(f"PRAGMA secure_delete = ON; PRAGMA cache_size = -65536; {schema}")

    def rows(self, sql: str, **parameters: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Generator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

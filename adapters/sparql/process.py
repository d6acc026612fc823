"""Starting a worker, talking to it, and stopping it."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import TIMEOUT_MAX, Event, Timer
from typing import IO, cast

import orjson

from ...ontology.errors import BackendError
from .folders import Scratch
from .views import View, Views


class Worker:
    """It reads its own copy of a view, which no eviction can take away in mid-query."""

    def __init__(self, most_memory: int, most_result: int) -> None:
        self.view: View | None = None
        self._copy: Scratch | None = None
        self._has_started = False
        self._errors = TemporaryFile()  # noqa: SIM115
        script = Path(__file__).with_name("worker.py")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, str(most_memory), str(most_result)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
        except OSError as error:
            self._errors.close()
            raise _not_started(str(error)) from error
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def turn_to(self, view: View, views: Views) -> None:
        if view != self.view:
            self._drop_copy()
            self._copy = Scratch(views.scratch_folder)
            views.copy(view, self._copy.path)
            self.view = view

    def ask(self, request: dict[str, object], timeout: float) -> tuple[str, bytes]:
        expired = Event()

        def expire() -> None:
            expired.set()
            self._process.kill()

        timer = Timer(min(timeout, TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        try:
            # A ValueError is a reply that was cut short, or a pipe that another thread closed.
            with suppress(BrokenPipeError, ValueError):
                self._has_started = self._has_started or self._reply() == ("ready", b"")
                folder = str(self._copy and self._copy.path)
                self._requests.write(orjson.dumps(request | {"folder": folder}) + b"\n")
                self._requests.flush()
                reply = self._reply()
                if not expired.is_set():
                    return reply
        finally:
            timer.cancel()
        last_words = self._last_words()
        self.close()
        if expired.is_set():
            return "timeout", b""
        if not self._has_started and last_words is not None:
            raise _not_started(last_words or f"exit status {self._process.returncode}")
        return "memory", b""

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._errors.close()
        self._drop_copy()

    def _reply(self) -> tuple[str, bytes]:
        kind, length = self._replies.readline().split()
        body = self._replies.read(int(length))
        if len(body) < int(length):
            raise ValueError("the reply was cut short")
        return kind.decode(), body

    def _last_words(self) -> str | None:
        """The last line of its standard error; `None` if it was closed on purpose."""
        with suppress(ValueError):
            self._errors.seek(0)
            return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return None

    def _drop_copy(self) -> None:
        if self._copy:
            self._copy.close()
        self.view = self._copy = None


def _not_started(cause: str) -> BackendError:
    return BackendError(
        f"the process that answers queries did not start: {cause}.",
        hint=f"See that `{sys.executable} -c 'import pyoxigraph'` works.",
        code="worker-not-started",
    )

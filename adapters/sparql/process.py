"""Starting a worker, talking to it, and stopping it."""

import subprocess
import sys
from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from time import monotonic
from typing import IO, NamedTuple, cast

import orjson

from ...ontology.errors import BackendError
from .folders import Scratch
from .progress import OnProgress
from .views import View

_WATCH_SECONDS = 0.05


class Patience(NamedTuple):
    """A query's time limit, cancel event and progress callback. Reading the ledger is untimed."""

    seconds: float
    cancel: Event | None = None
    on_progress: OnProgress = None

    @property
    def is_cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()


class WorkerReply(NamedTuple):
    """Either an answer's form and text, or the kind of failure and its detail."""

    kind: str
    body: bytes = b""


class Worker:
    """A query process. It reads its own copy of a view, so eviction cannot disturb a query."""

    def __init__(self, most_memory: int, most_result: int) -> None:
        self.view: View | None = None
        self._copy: Scratch | None = None
        self._has_started = False
        self._stopped_for: str | None = None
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
        return not self._stopped_for and self._process.poll() is None

    def turn_to(self, view: View, scratch_folder: Path) -> Path:
        if view != self.view or self._copy is None:
            self._drop_copy()
            self._copy = Scratch(scratch_folder)
            view.copy_to(self._copy.path)
            self.view = view
        return self._copy.path

    @contextmanager
    def watched(self, patience: Patience) -> Generator[None]:
        """Kill the process if the block runs out of time or is cancelled."""
        done, deadline = Event(), monotonic() + patience.seconds

        def watch() -> None:
            while not done.wait(min(_WATCH_SECONDS, deadline - monotonic())):
                if patience.is_cancelled or monotonic() >= deadline:
                    self._stopped_for = "cancelled" if patience.is_cancelled else "timeout"
                    self._process.kill()
                    return

        watcher = Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def ask(self, request: Mapping[str, object], folder: Path | None) -> WorkerReply:
        """Without a folder, the query is asked of a new store in memory."""
        # A ValueError is a reply that was cut short, or a pipe that another thread closed.
        with suppress(BrokenPipeError, ValueError):
            self._has_started = self._has_started or self._reply().kind == "ready"
            self._requests.write(orjson.dumps({**request, "folder": folder and str(folder)}))
            self._requests.write(b"\n")
            self._requests.flush()
            return self._reply()
        last_error = self._last_error_line()
        self.close()
        if not (self._stopped_for or self._has_started) and last_error is not None:
            raise _not_started(last_error or f"exit status {self._process.returncode}")
        return WorkerReply(self._stopped_for or "memory")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._errors.close()
        self._drop_copy()

    def _reply(self) -> WorkerReply:
        kind, length = self._replies.readline().split()
        body = self._replies.read(int(length))
        if len(body) < int(length):
            raise ValueError("the reply was cut short")
        return WorkerReply(kind.decode(), body)

    def _last_error_line(self) -> str | None:
        """The last line of the worker's standard error, or `None` if it was closed on purpose."""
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

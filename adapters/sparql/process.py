"""Starting a worker, talking to it, and stopping it."""

import subprocess
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from time import monotonic
from typing import IO, NamedTuple, cast

import orjson

from ...ontology.errors import BackendError
from ...ontology.vocabulary import XSD
from . import limits

_WATCH_SECONDS = 0.05
_MOST_UNANSWERED = 2
_CHARACTERS_TO_MEMORY = 2**18
_CHARACTERS_TO_DISK = 2**24
# What a quad takes in a store in memory, beside its text.
_BYTES_PER_QUAD = 250
_MOST_SHARE_OF_MEMORY = 0.25
_FLOATS = f"^^<{XSD.double}>", f"^^<{XSD.float}>"


class Patience(NamedTuple):
    """A query's time limit, cancel event and progress callback. Reading the ledger is untimed."""

    seconds: float
    cancel: Event | None = None
    on_progress: Callable[[float], object] | None = None

    @property
    def is_cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()


class WorkerReply(NamedTuple):
    """Either an answer's form and text, or the kind of failure and its detail."""

    kind: str
    body: bytes = b""


class Change(NamedTuple):
    """N-Quads for a store to count out and in."""

    own_gone: str
    own_new: str
    shared_gone: str
    shared_new: str


class WorkerFailedError(Exception):
    """The worker is of no more use."""

    def __init__(self, reply: WorkerReply) -> None:
        self.reply = reply


class UnfitForMemoryError(Exception):
    """A store in memory would leave the query too little room, or let order change its sums."""


@dataclass
class _OpenStore:
    room: float
    """How many more bytes it may take."""
    takes_floats: bool


class Worker:
    """A query process. Its open stores form a stack, and each request is about the top one.

    Only `ask` and `wait` wait for the process, so a failure may show at a later request.
    """

    def __init__(self) -> None:
        self._stores: list[_OpenStore] = []
        self._unsent: list[str] = []
        self._unsent_size = self._unanswered = 0
        self._has_started = False
        self._stopped_for: str | None = None
        self._errors = TemporaryFile()  # noqa: SIM115
        script = Path(__file__).with_name("worker.py")
        bounds = limits.MAX_MEMORY_BYTES, limits.MAX_RESULT_BYTES
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, *map(str, bounds)],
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

    def open(
        self, folder: Path | None, *, is_read_only: bool = False, is_exact: bool = False
    ) -> None:
        """Without a folder, it is a new store in memory, which takes no floats if `is_exact`."""
        self._tell({"do": "open", "folder": folder and str(folder), "is_read_only": is_read_only})
        room = inf if folder else limits.MAX_MEMORY_BYTES * _MOST_SHARE_OF_MEMORY
        self._stores.append(_OpenStore(room, bool(folder) or not is_exact))

    def load(self, own: str) -> None:
        """Add own lines to a store that has had no `change` yet."""
        self._take_room(own)
        self._unsent.append(own)
        self._unsent_size += len(own)
        is_on_disk = self._stores[-1].room == inf
        if self._unsent_size > (_CHARACTERS_TO_DISK if is_on_disk else _CHARACTERS_TO_MEMORY):
            self._send_unsent()

    def change(self, change: Change) -> None:
        # A store in memory never frees what is removed from it.
        self._take_room(change.own_new + change.shared_new)
        if any(change):
            self._tell({"do": "change"}, *change)

    def save(self, *, flushes: bool, compacts: bool) -> None:
        self._tell({"do": "save", "flushes": flushes, "compacts": compacts})

    def close_store(self) -> None:
        self._tell({"do": "close"})
        self._stores.pop()

    def wait(self) -> None:
        self._send_unsent()
        self._hear_all_but(0)

    def ask(self, request: Mapping[str, object]) -> WorkerReply:
        self.wait()
        self._send({**request, "do": "ask"})
        reply = self._reply()
        if reply.kind == "damaged":
            raise WorkerFailedError(reply)
        return reply

    @contextmanager
    def stopped_on_failure(self) -> Generator[None]:
        """For a block that writes to a folder, which may then be removed."""
        try:
            yield
        except BaseException:
            self.close()
            raise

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

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        self._errors.close()

    def _take_room(self, lines: str) -> None:
        store = self._stores[-1]
        store.room -= len(lines) + lines.count("\n") * _BYTES_PER_QUAD
        if store.room < 0 or (not store.takes_floats and any(each in lines for each in _FLOATS)):
            raise UnfitForMemoryError

    def _send_unsent(self) -> None:
        text, self._unsent, self._unsent_size = "".join(self._unsent), [], 0
        if text:
            self._tell({"do": "load"}, text)

    def _tell(self, request: Mapping[str, object], *texts: str) -> None:
        if self._unsent:
            self._send_unsent()
        self._send(request, *texts)
        self._unanswered += 1
        self._hear_all_but(_MOST_UNANSWERED)

    def _hear_all_but(self, count: int) -> None:
        while self._unanswered > count:
            self._unanswered -= 1
            if (reply := self._reply()).kind != "done":
                raise WorkerFailedError(reply)

    def _send(self, request: Mapping[str, object], *texts: str) -> None:
        bodies = [text.encode() for text in texts]
        with self._talking():
            self._requests.write(orjson.dumps({**request, "sizes": [*map(len, bodies)]}))
            self._requests.writelines([b"\n", *bodies])
            self._requests.flush()

    def _reply(self) -> WorkerReply:
        with self._talking():
            kind, length = self._replies.readline().split()
            body = self._replies.read(int(length))
            if len(body) < int(length):
                raise ValueError("the reply was cut short")
        self._has_started = True
        return self._reply() if kind == b"ready" else WorkerReply(kind.decode(), body)

    @contextmanager
    def _talking(self) -> Generator[None]:
        try:
            yield
        except (BrokenPipeError, ValueError) as error:
            # A ValueError is a reply that was cut short, or a pipe that another thread closed.
            last_error = self._last_error_line()
            self.close()
            if not (self._stopped_for or self._has_started) and last_error is not None:
                cause = last_error or f"exit status {self._process.returncode}"
                raise _not_started(cause) from error
            raise WorkerFailedError(WorkerReply(self._stopped_for or "memory")) from error

    def _last_error_line(self) -> str | None:
        """The last line of the worker's standard error, or `None` if it was closed on purpose."""
        with suppress(ValueError):
            self._errors.seek(0)
            return self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        return None


def _not_started(cause: str) -> BackendError:
    return BackendError(
        f"the process that answers queries did not start: {cause}.",
        hint=f"See that `{sys.executable} -c 'import pyoxigraph'` works.",
        code="worker-not-started",
    )

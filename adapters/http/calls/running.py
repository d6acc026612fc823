"""One call of a verb. It runs in a thread of its own, and outlasts the requests about it."""

import io
import logging
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Event, Semaphore, Thread
from typing import IO, Any, Literal, cast

from pydantic import BaseModel, ConfigDict, Field

from ....ontology.errors import BackendError, InputError, OntopinError
from ....ontology.names import quoted
from ....pinning.gate.turns import wait_limit
from ....pinning.read.cautions import Cautions, cautions_of_client
from ...api import PinStore
from ...files.frames.snapshot import Snapshot
from ...files.transfers import Download, Upload, UploadedFolder
from ...openlineage.reporting import unreported
from ...options.calls import ArgumentError
from ...options.declaring import Transfer
from ...remote.verbs import Parameter, Verb
from ...remote.wire import Builders, dumps, plain
from ..admission import Admission
from ..problems import for_clients
from .outbox import Outbox
from .spool import Spool, UploadedFrame, UploadedRecords

_PROGRESS = "on_progress"
_SECONDS_BETWEEN_PROGRESS = 0.25
_OUTPUT_BYTES = 2**17
_CLIENTS_FILES: dict[Transfer | None, tuple[type, ...]] = {
    Transfer.UPLOAD: (Upload, UploadedFolder, UploadedFrame, UploadedRecords),
    Transfer.DOWNLOAD: (Download,),
    None: (),
}

_log = logging.getLogger("ontopin.http")
_current = ContextVar["RunningCall | None"]("current_call", default=None)


class Start(BaseModel):
    """What a call is to do."""

    model_config = ConfigDict(extra="forbid")

    arguments: dict[str, Any] = Field(description="By the names that Python's method has.")
    then: tuple[Literal["to_arrow", "_repr_html_"], dict[str, Any]] | None = Field(
        None, description="For a snapshot, a method of it to call, with its arguments."
    )
    user: str | None = Field(None, description="The default agent, unless the token has a name.")
    wait_seconds: float | None = Field(None, ge=0, description="For other writers, at most.")


class _StoppedError(InputError):
    code = "stopped"


class RunningCall:
    def __init__(self, verb: Verb, admission: Admission) -> None:
        self.verb = verb
        self.admission = admission
        self.spool = Spool()
        self.outbox = Outbox()
        self.has_started = False
        self._stop = Event()
        self._is_closed = False
        self._outputs: dict[str, IO[bytes]] = {}
        self._progress = _ProgressReports(self._send)
        self._has_unread_callbacks = False
        self._stops_itself = any(each.takes_event for each in verb.parameters.values())

    def builders(self) -> Builders:
        """For the arguments that stand for something of the client's."""

        def callback(name: str) -> object:
            return partial(self._call_back, name)

        def stream(name: str) -> IO[bytes]:
            if name not in self.verb.parameters:
                raise ValueError(f"{self.verb.name} has no parameter {quoted(name)}.")
            self._outputs[name] = io.BufferedWriter(_Output(callback(name)), _OUTPUT_BYTES)
            return self._outputs[name]

        def download(name: str, file: str) -> Download:
            return Download(str(file), stream(name))

        return {
            **self.spool.builders(),
            "callback": callback,
            "stream": stream,
            "download": download,
        }

    def start(self, store: PinStore, start: Start, queue: Semaphore | None) -> None:
        arguments = dict(start.arguments)
        for name, parameter in self.verb.parameters.items():
            _refuse_paths(name, parameter, arguments.get(name))
            if parameter.takes_event:
                arguments[name] = self._stop
            elif name == _PROGRESS:  # It is also where a run can be stopped.
                arguments[name] = partial(self._report, arguments.get(name) is not None)
            elif name == "agent" and self.admission.caller.name is None:
                arguments[name] = arguments.get(name) or start.user
        try:
            work = self.verb.bound(store, arguments)
        except TypeError as error:
            raise ArgumentError(f"{self.verb.name}: {error}.") from error
        self.has_started = True
        running = partial(self._run, work, start, self._turn_in(queue))
        Thread(target=copy_context().run, args=[running], name="ontopin-call", daemon=True).start()

    def stop(self) -> None:
        """A write that has got as far as its last commit still lands. The last event tells."""
        self._stop.set()

    def close(self) -> None:
        self._is_closed = True
        self.stop()
        self.outbox.close()
        if not self.has_started:
            self.spool.close()

    def warn(self, message: str, code: str) -> None:
        self.outbox.put(dumps({"warning": message, "code": code}))

    def _run(
        self, work: Callable[[], object], start: Start, turn: AbstractContextManager[None]
    ) -> None:
        _current.set(self)
        cautions_of_client.set(Cautions())
        wait_limit.set(start.wait_seconds)
        try:
            with turn, unreported():  # The worker tells OpenLineage itself.
                result = work()
            if start.then and isinstance(result, Snapshot):
                method, arguments = start.then
                result = getattr(result, method)(**arguments)
            last = self._last_event(result)
            for output in self._outputs.values():
                output.close()
        except OntopinError as error:
            last = {"error": plain(for_clients(error))}
        except BaseException:  # Even after a panic in Rust, the client must be given a last event.
            _log.exception("the call of %s failed", self.verb.name)
            failure = BackendError("the service failed.", hint="Its log says why.")
            last = {"error": plain(failure)}
        finally:
            self.spool.close()
        self._progress.send_held()
        self.outbox.put(dumps(last), is_last=True)

    def _last_event(self, result: object) -> dict[str, object]:
        if not isinstance(result, Iterator):
            return {"result": plain(result)}
        self._send({"stream": None})
        for item in cast(Iterator[object], result):
            self._refuse_to_go_on_if_stopped()
            self._send({"item": item})
        return {"end": None}

    @contextmanager
    def _turn_in(self, queue: Semaphore | None) -> Generator[None]:
        while queue and not queue.acquire(timeout=0.2):
            self._refuse_to_go_on_if_stopped()
        try:
            self._check_in()
            yield
        finally:
            if queue:
                queue.release()

    def _call_back(self, name: str, *arguments: object) -> None:
        if not self._is_closed:
            self._progress.send_held()
            self._send({"callback": name, "arguments": [*arguments]})
            self._has_unread_callbacks = True
        if not self.verb.writes:
            self._refuse_to_go_on_if_stopped()

    def _report(self, is_wanted: bool, *arguments: object) -> None:
        if is_wanted:
            self._progress.add(arguments)
        if getattr(getattr(arguments[0], "result", None), "commit", None):
            return  # It is too late to stop, and the client needs the rest of its rejects.
        if self._has_unread_callbacks:
            # As in a local run, `on_reject` can still refuse it by raising an error.
            self._has_unread_callbacks = False
            self.outbox.wait_until_read()
        self._check_in()

    def _check_in(self) -> None:
        if not self.admission.still_holds():
            raise _StoppedError("the token has been revoked.", code="unauthorized")
        self._refuse_to_go_on_if_stopped()

    def _refuse_to_go_on_if_stopped(self) -> None:
        if self._is_closed or (self._stop.is_set() and not self._stops_itself):
            raise _StoppedError("the call was stopped.")

    def _send(self, event: dict[str, object]) -> None:
        self.outbox.put(dumps(plain(event)))


def _refuse_paths(name: str, parameter: Parameter, value: object) -> None:
    """Where a verb takes a path, a client can give only what it has uploaded or will download."""
    if not parameter.takes_path or value is None:
        return
    allowed: tuple[type, ...] = _CLIENTS_FILES[parameter.transfer] + (
        (list,) if parameter.takes_records else ()
    )
    is_list = parameter.is_variadic and isinstance(value, list)
    for each in cast(list[object], value if is_list else [value]):
        if not isinstance(each, allowed):
            raise ArgumentError(
                f"{name} cannot be {quoted(each)}: the service opens no path for a client.",
                hint="Upload the file, as `ontopin.open(url)` does.",
            )


class _ProgressReports:
    """Sends the first and last report of each phase, and a few a second in between."""

    def __init__(self, send: Callable[[dict[str, object]], None]) -> None:
        self._send = send
        self._held: tuple[object, ...] | None = None
        self._phase: object = None
        self._due = 0.0

    def add(self, arguments: tuple[object, ...]) -> None:
        if (phase := getattr(arguments[0], "phase", None)) != self._phase:
            self.send_held()
            self._phase, self._due = phase, 0.0
        self._held = arguments
        if time.monotonic() >= self._due:
            self.send_held()

    def send_held(self) -> None:
        if held := self._held:
            self._held, self._due = None, time.monotonic() + _SECONDS_BETWEEN_PROGRESS
            self._send({"callback": _PROGRESS, "arguments": [*held]})


class _Output(io.RawIOBase):
    def __init__(self, send: Any) -> None:
        self._send = send
        self._size = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, content: Any, /) -> int:
        piece = bytes(content[:_OUTPUT_BYTES])
        self._send(piece)
        self._size += len(piece)
        return len(piece)


def divert_to_client(record: logging.LogRecord) -> bool:
    """A log's filter. A call's warning may quote a record, so only its client is given it."""
    if (call := _current.get()) and record.levelno == logging.WARNING:
        call.warn(record.getMessage(), getattr(record, "code", "warning"))
        return False
    return True

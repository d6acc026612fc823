"""One call of a verb on a service, from the client's side.

A call is opened, given its upload in pieces, and started. Its events are then fetched until the
last one. No request takes long, so a run outlives any proxy's timeout. Each request says where in
the call it stands, so repeating it does nothing twice.
"""

import logging
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

from ...ontology.errors import BackendError, InputError, OntopinError
from ...pinning.read.cautions import Cautions
from .connection import ATTEMPTS_TO_BEGIN, Connection
from .verbs import Verb, release
from .wire import dumps

PIECE_BYTES = 2**20
"""As much as nginx lets through by default."""
HEARTBEAT_SECONDS = 20.0

_WATCH_SECONDS = 0.05
_log = logging.getLogger("ontopin")


class Call:
    def __init__(self, connection: Connection, verb: Verb, cautions: Cautions) -> None:
        """`cautions` are those of the store, which outlasts its calls."""
        self.verb = verb
        self.listeners: dict[str, Callable[..., object]] = {}
        """For a parameter, the function that the service's calls of it are passed to."""
        self.cancel: Event | None = None
        self.uploaded = 0
        """How many bytes `upload` has been given."""
        self._connection = connection
        self._cautions = cautions
        self._path: str | None = None
        self._attendant: Thread | None = None
        self._upload_limit = 0
        self._unsent = bytearray()
        self._events = deque[dict[str, Any]]()
        self._received = 0
        self._has_ended = False
        self._is_out_of_touch = False

    def expect_upload(self, size: int) -> None:
        """Refuse at once what would take the upload past the service's limit."""
        self._open()
        if self.uploaded + size > self._upload_limit:
            raise InputError(
                f"the input is past the service's limit of {self._upload_limit / 2**20:,g} MiB.",
                hint="Compress it, or start `ontopin serve` with a higher --upload-limit.",
                code="too-large",
            )

    def upload(self, content: bytes) -> None:
        self.expect_upload(len(content))
        self._unsent += content
        self.uploaded += len(content)
        while len(self._unsent) >= PIECE_BYTES:
            self._send_piece()

    def run(self, request: dict[str, object]) -> Any:
        """Return the verb's result or an iterator of its items, or raise its error."""
        while self._unsent:
            self._send_piece()
        if self.verb.writes or self._path or self.cancel:
            # A write is opened first, since to repeat its opening would run it twice.
            self._open()
            if self.cancel and self.cancel.is_set():
                self._request("POST", "/stop")
            event = self._outcome(dumps(request))
        else:
            self._open(request)
            event = self._next_event()
        if "stream" in event:
            return self._items()
        self.close()
        return _value_of(event)

    def close(self) -> None:
        """Let the service forget the call, and stop it if it is still running."""
        if self._attendant:
            self._dismiss()
            self._attendant.join()

    def _open(self, request: dict[str, object] | None = None) -> None:
        if self._path:
            return
        opening = dumps({"verb": self.verb.name, "release": release(), **(request or {})})
        reply = self._connection.send("POST", "/calls", opening, ATTEMPTS_TO_BEGIN)
        self._path, self._upload_limit = f"/calls/{reply['call']}", reply["upload_limit"]
        self._take(reply)
        if not self._has_ended:  # The service forgets a read that one reply has answered.
            dismissals = SimpleQueue[None]()
            # It is also dismissed if the caller drops a stream before its end.
            self._dismiss = weakref.finalize(self, dismissals.put, None)
            arguments = self._connection, self._path, dismissals, weakref.ref(self)
            self._attendant = Thread(target=_attend, args=arguments, daemon=True)
            self._attendant.start()

    def _send_piece(self) -> None:
        path = f"{self._path}/upload?at={self.uploaded - len(self._unsent)}"
        self._connection.send("PUT", path, bytes(self._unsent[:PIECE_BYTES]))
        del self._unsent[:PIECE_BYTES]

    def _outcome(self, request: bytes) -> dict[str, Any]:
        try:
            self._take(self._request("PUT", "", request))
            return self._next_event()
        except BaseException as error:
            if self.verb.writes and not self._is_out_of_touch:
                self._stop_write(error)
            raise

    def _stop_write(self, cause: BaseException) -> None:
        """Wait to hear whether it was stopped in time, so that the caller is told the truth."""
        try:
            if not self._request("POST", "/stop")["has_started"]:
                return
            while not _is_last(event := self._raw_event()):
                if event.get("callback") == "on_progress":
                    with suppress(Exception):
                        self._deliver(event)
            if commit := getattr(event.get("result"), "commit", None):
                _log.warning("it was too late to stop the write, which is commit %s.", commit)
        except (OntopinError, KeyboardInterrupt):
            cause.add_note("The service may yet store this write. `ontopin log` will show it.")

    def _items(self) -> Iterator[Any]:
        try:
            while "item" in (event := self._next_event()):
                yield event["item"]
            _value_of(event)
        finally:
            if self._attendant:
                self._dismiss()

    def _next_event(self) -> dict[str, Any]:
        """Pass on callbacks and warnings, up to the next event that is neither."""
        while self._deliver(event := self._raw_event()):
            pass
        return event

    def _deliver(self, event: dict[str, Any]) -> bool:
        if "warning" in event and self.verb.writes:
            _log.warning("%s", event["warning"], extra={"code": event["code"]})
        elif "warning" in event:
            self._cautions.warn(event["warning"], event["code"])
        elif listener := self.listeners.get(event.get("callback", "")):
            listener(*event["arguments"])
        return "warning" in event or "callback" in event

    def _raw_event(self) -> dict[str, Any]:
        while not self._events:
            if self._has_ended:
                return {"end": None}
            self._take(self._request("GET", f"/events?after={self._received}"))
        return self._events.popleft()

    def _take(self, reply: dict[str, Any]) -> None:
        events = reply.get("events", ())
        self._events += events
        self._received += len(events)
        self._has_ended = bool(events) and _is_last(events[-1])

    def _request(self, method: str, path: str, body: bytes | None = None) -> Any:
        try:
            return self._connection.send(method, f"{self._path}{path}", body)
        except OntopinError as error:
            # A request for events is refused only after the start, as for a revoked token.
            if self.verb.writes and (isinstance(error, BackendError) or method == "GET"):
                error.hint = (
                    "The write may or may not have been stored, but not in part. It is safe to "
                    "run it again."
                )
            self._is_out_of_touch = True
            raise


def _is_last(event: dict[str, Any]) -> bool:
    return not event.keys().isdisjoint(("result", "end", "error"))


def _value_of(event: dict[str, Any]) -> Any:
    if "error" in event:
        raise event["error"]
    return event.get("result")


def _attend(
    connection: Connection, path: str, dismissals: SimpleQueue[None], call: "weakref.ref[Call]"
) -> None:
    """Keep a call alive while its caller is busy, pass on its `cancel`, and close it at the end."""

    def tell(method: str, what: str = "") -> None:
        # If this fails, so will the caller's own next request, or the call will be abandoned.
        with suppress(OntopinError, RuntimeError):
            connection.send(method, path + what, attempts=1)

    last_beat, is_stopped = time.monotonic(), False
    while True:
        with suppress(Empty):
            dismissals.get(timeout=_WATCH_SECONDS)
            return tell("DELETE")
        cancel: Event | None = getattr(call(), "cancel", None)
        if cancel and cancel.is_set() and not is_stopped:
            is_stopped = True
            tell("POST", "/stop")
        elif time.monotonic() - last_beat > HEARTBEAT_SECONDS:
            last_beat = time.monotonic()
            tell("GET")

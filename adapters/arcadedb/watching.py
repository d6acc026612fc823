"""Waiting for an outside server's reply only while there is hope of one.

A frozen server takes a request and never answers, and so for minutes does a busy one. No timeout
tells them apart, but the busy one still answers a second, small request.
"""

import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Lock, Thread
from typing import Any
from weakref import WeakSet

import httpx

from ...ontology.errors import BackendError
from ...pinning.ports.backend import ReplyLostError
from .endpoint import Endpoint
from .probing import Report, ServerState, probe
from .refusals import CHECK_THE_NODES, NoQuorumError, SilentError

_SECONDS_BETWEEN_PROBES = 2
_SECONDS_WITHOUT_A_LEADER = 10
_SILENCE_SECONDS = 10
_SILENCE_SECONDS_OF_THE_ONLY_ADDRESS = 60


def seconds_of_silence(has_spares: bool) -> float:
    """With nowhere else to turn, a long pause to collect garbage is worth sitting out."""
    return _SILENCE_SECONDS if has_spares else _SILENCE_SECONDS_OF_THE_ONLY_ADDRESS


class Watch:
    """What the probes during one request add up to."""

    def __init__(self, seconds: float, start: float) -> None:
        self._seconds = seconds
        self.start = start
        self._last_well = start
        self._first_leader: str | None = None

    def judge(self, report: Report, now: float) -> None:
        """Raises a `ReplyLostError` if it is no use waiting longer."""
        url = report.endpoint.url
        self._first_leader = self._first_leader or report.leader
        # A follower waits an hour for a frozen leader to answer a write that it passed on.
        if report.leader and report.leader != self._first_leader:
            raise ReplyLostError(
                f"ArcadeDB at {url} changed its leader during a request.", hint="Run this again."
            )
        if report.state is ServerState.NO_LEADER:
            if now - self._last_well >= _SECONDS_WITHOUT_A_LEADER:
                raise NoQuorumError(f"ArcadeDB at {url} has no leader.", hint=CHECK_THE_NODES)
        # A server that is stopping in order takes no connection, but may still send its reply.
        elif report.state in (ServerState.SILENT, ServerState.DOWN):
            if now - self._last_well >= self._seconds:
                raise SilentError(
                    f"ArcadeDB at {url} has not answered for {self._seconds:g} seconds.",
                    hint="Check that it runs, and run this again.",
                )
        else:
            self._last_well = now


class Watchdog:
    """Cuts the connections to a server that has gone silent or has lost its leader.

    Its thread sleeps between looks, so a quick request pays for no probe and no change of thread.
    """

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._lock = Lock()
        self._thread: Thread | None = None
        self._sockets = WeakSet[socket.socket]()
        self._waiting = set[Watch]()
        self._verdicts: dict[Watch, ReplyLostError] = {}

    def send(self, request: Callable[..., httpx.Response]) -> httpx.Response:
        """`request` takes httpx's `extensions`. Being cut raises a `ReplyLostError`."""
        watch = Watch(self._seconds, time.monotonic())
        with self._lock:
            self._waiting.add(watch)
            if not (self._thread and self._thread.is_alive()):
                self._thread = Thread(target=self._run, name="ontopin-watchdog", daemon=True)
                self._thread.start()
        try:
            return request(extensions={"trace": self._note_socket})
        except httpx.RequestError as error:
            if verdict := self._verdicts.get(watch):
                raise verdict from error
            raise
        finally:
            with self._lock:
                self._waiting.remove(watch)
                self._verdicts.pop(watch, None)

    def _note_socket(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._lock:
                self._sockets.add(details["return_value"].get_extra_info("socket"))

    def _run(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_PROBES)
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                slow_if_before = time.monotonic() - _SECONDS_BETWEEN_PROBES
                slow = {watch for watch in self._waiting if watch.start < slow_if_before}
            if slow:
                # Without its password file there is no probe, and the request keeps its timeout.
                with suppress(BackendError):
                    self._judge(slow, probe(self._endpoint, self._seconds))

    def _judge(self, slow: set[Watch], report: Report) -> None:
        with self._lock:
            for watch in slow & self._waiting:
                try:
                    watch.judge(report, time.monotonic())
                except ReplyLostError as verdict:
                    self._verdicts[watch] = verdict
            if self._verdicts:
                for each in self._sockets:
                    with suppress(OSError):
                        # A TLS socket's own method would change it under the thread that reads.
                        socket.socket.shutdown(each, socket.SHUT_RDWR)

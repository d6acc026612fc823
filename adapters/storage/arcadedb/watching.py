"""Waiting for an outside server's reply only while there is hope of one.

A frozen server takes a request and never answers, and so for minutes does a busy one. No timeout
tells them apart, but the busy one still answers a second, small request.
"""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Thread
from typing import Any, TypeVar

from ....pinning.ports.backend import ReplyLostError
from .endpoint import Endpoint
from .probing import Report, State, probe
from .refusals import CHECK_THE_NODES, NoQuorumError, SilentError

_Result = TypeVar("_Result")

_SECONDS_BETWEEN_PROBES = 2
_SECONDS_WITHOUT_A_LEADER = 10
_SILENCE_SECONDS = 10
_SILENCE_SECONDS_OF_THE_ONLY_ADDRESS = 60


def seconds_of_silence(has_spares: bool) -> float:
    """With nowhere else to turn, a long pause to collect garbage is worth sitting out."""
    return _SILENCE_SECONDS if has_spares else _SILENCE_SECONDS_OF_THE_ONLY_ADDRESS


def in_background(call: Callable[[], _Result]) -> Future[_Result]:
    """Unlike an executor's thread, this one does not hold up the program's exit."""
    future = Future[_Result]()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, name="ontopin-request", daemon=True).start()
    return future


def watched(endpoint: Endpoint, request: Callable[[], _Result], seconds: float) -> _Result:
    """Gives up once the server has been silent for so many seconds, or has lost its leader."""
    reply = in_background(request)
    watch = Watch(seconds, time.monotonic())
    while not wait([reply], _SECONDS_BETWEEN_PROBES).done:
        report = in_background(lambda: probe(endpoint, seconds))
        either: list[Future[Any]] = [reply, report]
        wait(either, return_when=FIRST_COMPLETED)
        if not reply.done():
            watch.judge(report.result(), time.monotonic())
    return reply.result()


class Watch:
    """What the probes during one request add up to."""

    def __init__(self, seconds: float, start: float) -> None:
        self._seconds = seconds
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
        if report.state is State.NO_LEADER:
            if now - self._last_well >= _SECONDS_WITHOUT_A_LEADER:
                raise NoQuorumError(f"ArcadeDB at {url} has no leader.", hint=CHECK_THE_NODES)
        # A server that is stopping in order takes no connection, but may still send its reply.
        elif report.state in (State.SILENT, State.DOWN):
            if now - self._last_well >= self._seconds:
                raise SilentError(
                    f"ArcadeDB at {url} has not answered for {self._seconds:g} seconds.",
                    hint="Check that it runs, and run this again.",
                )
        else:
            self._last_well = now

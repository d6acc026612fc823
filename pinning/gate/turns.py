"""Waiting for the turn to write, and keeping it.

One writer has the turn at a time. It renews its lease from a thread of its own. Another writer
takes the turn from it at once if its process has ended, and otherwise when the lease runs out.
"""

import logging
import os
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from threading import Event, Lock, Thread, get_ident
from typing import NamedTuple
from uuid import uuid4

from ...ontology.errors import BackendError, InputError, OntopinError
from ..ledger.commits import ProvenanceStamp
from ..ports.backend import NoAnswerError
from ..ports.turns import TurnHolder, Turns, Writer

LEASE_SECONDS = 30.0

wait_limit = ContextVar[float | None]("wait_limit", default=None)
"""If it is set, the most seconds that the writes of this context wait, whatever the store's own."""

_RENEWALS_PER_LEASE = 6
_QUIET_SECONDS = 1.0
"""A shorter wait is not worth a message."""
_SHORTEST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.2

_PROGRAM = uuid4().hex
_threads_by_token: dict[str, int] = {}
"""The writers of this process that have the turn or wait for it, in any store."""

_log = logging.getLogger("ontopin")


class BusyError(BackendError):
    """Another writer kept the turn for longer than this one would wait."""

    code = "busy"


class Turn(NamedTuple):
    token: str
    last_commit: int
    """The number of the last stored commit when the turn began. It may be a dead run's."""


class TurnQueue:
    """The threads of one store line up here, so that only one of them asks the backend."""

    def __init__(self, turns: Turns, wait_seconds: float) -> None:
        self._turns = turns
        self._wait_seconds = wait_seconds
        self._first_in_line = Lock()
        self._holder: TurnHolder | None = None
        """As the thread that is first in line last saw it."""

    @contextmanager
    def turn(self, provenance: ProvenanceStamp) -> Generator[Turn]:
        """The caller ends the turn by publishing. If it raises instead, the turn is abandoned."""
        writer = Writer(_token_prefix() + uuid4().hex, provenance.agent, provenance.activity)
        limit = wait_limit.get()
        wait = _Wait(self._wait_seconds if limit is None else min(limit, self._wait_seconds))
        with ExitStack() as held:
            while not self._first_in_line.acquire(timeout=_LONGEST_PAUSE_SECONDS):
                wait.go_on(self._holder)
            held.callback(self._first_in_line.release)
            held.callback(setattr, self, "_holder", None)
            _threads_by_token[writer.token] = get_ident()
            held.callback(_threads_by_token.pop, writer.token)
            try:
                turn = self._take(writer, wait)
                with self._renewing(writer.token):
                    yield turn
            except NoAnswerError:
                raise  # Another request would only make the user wait as long again.
            except BaseException:
                with suppress(OntopinError):
                    self._turns.abandon(writer.token)
                raise

    def _take(self, writer: Writer, wait: "_Wait") -> Turn:
        dead_token = None
        while True:
            holder, last_commit = self._turns.take(writer, LEASE_SECONDS, dead_token)
            self._holder = holder or self._holder
            token = holder and holder.writer.token
            if token == writer.token:
                return Turn(writer.token, last_commit)
            if holder and token != dead_token and _is_gone(holder):
                dead_token = token
                continue
            wait.go_on(self._holder)
            time.sleep(wait.pause_seconds())

    @contextmanager
    def _renewing(self, token: str) -> Generator[None]:
        has_ended = Event()

        def renew() -> None:
            while not has_ended.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
                with suppress(OntopinError):  # The writer's own next request meets the same fault.
                    self._turns.renew(token)

        Thread(target=renew, name="ontopin-lease", daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()


class _Wait:
    def __init__(self, most_seconds: float) -> None:
        self._most_seconds = most_seconds
        self._start = time.monotonic()
        self._announced: str | None = None

    def pause_seconds(self) -> float:
        waited = time.monotonic() - self._start
        return min(max(waited / 4, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)

    def go_on(self, holder: TurnHolder | None) -> None:
        """Say for whom this writer waits, or raise an error if it must not wait any longer."""
        if holder and _threads_by_token.get(holder.writer.token) == get_ident():
            raise InputError(
                f"this write began inside a callback of {_described(holder)}, and would wait "
                "for it for ever.",
                hint="Collect what the callback is given, and write it afterwards.",
                code="write-inside-write",
            )
        waited = time.monotonic() - self._start
        if waited >= self._most_seconds:
            who = _described(holder) if holder else "another writer"
            where = f"It runs in {holder.process}. " if holder else ""
            unit = "second" if self._most_seconds == 1 else "seconds"
            raise BusyError(
                f"gave up after waiting {self._most_seconds:g} {unit} for {who}.",
                hint=f"{where}Run this again, or set ONTOPIN_WAIT_SECONDS to wait longer.",
            )
        if holder and waited >= _QUIET_SECONDS and holder.writer.token != self._announced:
            self._announced = holder.writer.token
            _log.warning(
                "waiting up to %.0f seconds for %s, which has been writing for %.0f seconds in %s.",
                self._most_seconds - waited,
                _described(holder),
                holder.seconds_held,
                holder.process,
            )


def _token_prefix() -> str:
    """It differs in a child that this process forks."""
    return f"{_PROGRAM}-{os.getpid()}-"


def _is_gone(holder: TurnHolder) -> bool:
    """A writer of this very process leaves its token behind if the database was out of reach."""
    token = holder.writer.token
    return holder.is_dead or (token.startswith(_token_prefix()) and token not in _threads_by_token)


def _described(holder: TurnHolder) -> str:
    return f'the run "{holder.writer.activity}" by {holder.writer.agent}'

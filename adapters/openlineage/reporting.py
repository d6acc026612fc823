"""Sends a load's events from a thread of their own, so that no collector can hold the load up."""

import logging
import os
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

from ...pinning.gate.results import PinResult
from .loads import Load, Step

if TYPE_CHECKING:
    from .events import Events

PATIENCE_SECONDS = 3
"""How long a load that has ended waits for its events to be delivered."""

_Result = TypeVar("_Result", bound=PinResult)

_SETTINGS = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__")
_SETTINGS_FILES = ("openlineage.yml", "~/.openlineage/openlineage.yml")

_is_silenced = ContextVar("is_silenced", default=False)
_log = logging.getLogger("ontopin")


def reported(describe: Callable[[], Load], run: Callable[[], _Result]) -> _Result:
    """Call `run`, which does the load here or on a server, and report its start and its end."""
    if _is_silenced.get() or not _is_set_up() or (load := describe()).is_dry_run:
        return run()
    sender = _Sender(load)
    try:
        result = run()
    except BaseException as error:
        sender.finish(Step.now(error))
        raise
    sender.finish(Step.now(result))
    return result


@contextmanager
def unreported() -> Generator[None]:
    """For loads that are only tests, or that a worker reports itself."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def _is_set_up() -> bool:
    """This looks where the client does, since loading the client would slow every load."""
    if os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true":
        return False
    has_variable = any(name.startswith(_SETTINGS) and text for name, text in os.environ.items())
    has_file = any(os.path.isfile(os.path.expanduser(name)) for name in _SETTINGS_FILES)  # noqa: PTH111, PTH113
    is_asked_for = has_variable or has_file
    return bool(is_asked_for and find_spec("openlineage") and find_spec("openlineage.client"))


class _Sender:
    def __init__(self, load: Load) -> None:
        self._end: SimpleQueue[Step] = SimpleQueue()
        self._problem: str | None = None
        self._thread: Thread | None = None
        with self._noting_errors():
            from .events import Events  # It is loaded here, so that it does not use up the wait.

            arguments = Events(load), Step.now(None)
            thread = Thread(target=self._send, args=arguments, name="openlineage", daemon=True)
            thread.start()
            self._thread = thread

    def finish(self, end: Step) -> None:
        self._end.put(end)
        if self._thread:
            self._thread.join(PATIENCE_SECONDS)
            if self._thread.is_alive():
                self._problem = f"its collector did not answer within {PATIENCE_SECONDS} seconds"
        if self._problem:
            message = "this load was not reported to OpenLineage in full: %s."
            _log.warning(message, self._problem, extra={"code": "lineage-not-reported"})

    def _send(self, events: "Events", start: Step) -> None:
        with self._noting_errors(), events.client() as client:
            with self._noting_errors():  # The last event says all that the first did.
                client.emit(events.of(start))
            client.emit(events.of(self._end.get()))

    @contextmanager
    def _noting_errors(self) -> Generator[None]:
        try:
            yield
        except Exception as error:
            # Its text may hold the collector's address with a password, or a setting's value.
            status = getattr(getattr(error, "response", None), "status_code", None)
            self._problem = (
                f"its collector answered {status}"
                if status
                else f"its client raised {type(error).__name__}"
            )

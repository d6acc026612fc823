"""The command line. Commands only parse, call the API and print."""

import gc
import signal
import sys

from .app import app


def main() -> None:
    # A terminal that cannot show a character gets its escape, and not a traceback.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    # httpx takes its own command line as optional, and loading that would slow every command.
    sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType, reportCallIssue]
    # By default the collector looks through each batch of records many times while it is built.
    gc.freeze()
    gc.set_threshold(100_000, 2, 2)
    # An orchestrator stops a step with SIGTERM, and should be told what was stored.
    signal.signal(signal.SIGTERM, _interrupt)
    app(prog_name="ontopin")


def _interrupt(*_: object) -> None:
    """Do what Ctrl-C does now, since a step that must not be cut in two puts that off."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)

"""Progress bars. They appear only on a terminal, never in a log."""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Self

from ...pinning.gate.results import PinResult, Progress

if TYPE_CHECKING:
    import rich.progress


class Follower:
    """An `on_progress` that draws a run's bar, and keeps what was committed in `result`."""

    def __init__(self) -> None:
        self.result = PinResult()
        self._bar = _new_bar() if sys.stderr.isatty() else None
        self._phase = "reading"
        self._phase_began = self._last_report = time.monotonic()

    def __enter__(self) -> Self:
        if self._bar:
            self._task = self._bar.add_task(self._phase, total=None, count="")
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, progress: Progress) -> None:
        phase, done, total, self.result = progress
        if self._bar is None:
            return
        if phase != self._phase:
            self._phase, self._phase_began = phase, self._last_report
            self._bar.reset(self._task, description=phase, total=total)
        self._last_report = time.monotonic()
        rate = done / max(self._last_report - self._phase_began, 0.001)
        out_of = f" of {total:,}" if total else ""
        count = f"{done:,}{out_of} records, {rate:,.0f}/s"
        self._bar.update(self._task, completed=done, count=count)


@contextmanager
def share_shown(description: str) -> Generator[Callable[[float], None] | None]:
    """Yield a function that takes the share done, from 0 to 1. Its first call starts the bar."""
    with ExitStack() as stack:

        @cache
        def started() -> "tuple[rich.progress.Progress, rich.progress.TaskID]":
            bar = stack.enter_context(_new_bar())
            return bar, bar.add_task(description, total=1, count="")

        def show(share: float) -> None:
            bar, task = started()
            bar.update(task, completed=share, count=f"{share:.0%}")

        yield show if sys.stderr.isatty() else None


def _new_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    return Progress(
        "{task.description:<10}",
        BarColumn(),
        "{task.fields[count]}",
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=False,
    )

"""Taking turns to write, between the processes and threads of one project."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_PATIENCE_SECONDS = 60


class Turnstile:
    """Whoever is next waits at the gate, so the last writer cannot step straight back in."""

    def __init__(self, folder: Path) -> None:
        self._gate = FileLock(
            folder / "write-next.lock", timeout=_PATIENCE_SECONDS, poll_interval=0.005
        )
        self._turn = FileLock(folder / "write.lock", timeout=_PATIENCE_SECONDS, poll_interval=0.002)

    @contextmanager
    def turn(self) -> Generator[None]:
        with ExitStack() as held:
            # A stalled holder delays the others but does not stop them: commit numbers keep order.
            with suppress(Timeout):
                if not self._turn.is_locked:
                    with self._gate:
                        held.enter_context(self._turn)
            yield

"""Taking turns to write, between the processes and threads of one project."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import local

from .folder import ensure_state_folder

_PATIENCE_SECONDS = 60


class Turnstile:
    """Whoever is next waits at the gate, so the last writer cannot step straight back in."""

    def __init__(self, folder: Path, name: str = "write") -> None:
        self._folder = folder
        self._name = name
        self._thread = local()

    @contextmanager
    def turn(self) -> Generator[None]:
        """A thread whose turn it is may ask for it again."""
        # Imported late, since a command that only reads should not pay for it.
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            if not getattr(self._thread, "has_turn", False):
                ensure_state_folder(self._folder)
                gate, turn = (
                    FileLock(self._folder / name, timeout=_PATIENCE_SECONDS, poll_interval=0.003)
                    for name in (f"{self._name}-next.lock", f"{self._name}.lock")
                )
                # A stalled holder delays the others but does not stop them: commits are numbered.
                with suppress(Timeout), gate:
                    held.enter_context(turn)
                self._thread.has_turn = True
                held.callback(setattr, self._thread, "has_turn", False)
            yield

"""The lock that a project's processes hold while they make the database's types."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .folder import ensure_state_folder

_PATIENCE_SECONDS = 60


@contextmanager
def set_up_lock(folder: Path) -> Generator[None]:
    """A stalled holder only delays the others, since setting up twice does no harm."""
    # Imported late, since a command that only reads should not pay for it.
    from filelock import FileLock, Timeout

    ensure_state_folder(folder)
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(FileLock(folder / "set-up.lock", timeout=_PATIENCE_SECONDS))
        yield

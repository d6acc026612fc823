"""Runs the local server until nobody has used it for a while, or its files are taken away.

This is a script: it is run by path, and imports nothing of ontopin, so that it stays small.
Its arguments are those of `supervise`, in order.
"""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_POLL_SECONDS = 0.2


def seal_of(file: Path) -> str | None:
    """Changes when the file is deleted, replaced or overwritten, even by an exact copy."""
    try:
        status = file.stat()
    except OSError:
        return None
    return f"{status.st_ino}-{status.st_ctime_ns}"


def supervise(
    pid_file: Path,
    last_used: Path,
    idle_seconds: float,
    seal_file: Path,
    seal: str,
    command: list[str],
) -> None:
    used_at = time.time()
    with subprocess.Popen(command) as server:
        signal.signal(signal.SIGTERM, lambda _signal, _frame: server.terminate())
        with suppress(OSError):
            pid_file.write_text(str(server.pid))
        while server.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_POLL_SECONDS)
            with suppress(OSError):
                used_at = max(used_at, last_used.stat().st_mtime)
            if seal_of(seal_file) != seal:
                # An orderly stop would write the old schema over the files that are there now.
                server.kill()
            elif time.time() - used_at > idle_seconds:
                server.terminate()


if __name__ == "__main__":
    _, pid_file, last_used, idle_seconds, seal_file, seal, *command = sys.argv
    supervise(Path(pid_file), Path(last_used), float(idle_seconds), Path(seal_file), seal, command)

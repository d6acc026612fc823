"""Runs the local server, and stops it once nobody has used it for a while.

This is a script: it is run by path, and imports nothing of ontopin, so that it stays small.
Its arguments are the pid file, the file that users touch, the idle seconds, then the command.
"""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def supervise(pid_file: Path, last_used: Path, idle_seconds: float, command: list[str]) -> None:
    with subprocess.Popen(command) as server:
        signal.signal(signal.SIGTERM, lambda _signal, _frame: server.terminate())
        pid_file.write_text(str(server.pid))
        while server.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                server.wait(min(1.0, idle_seconds))
            if _is_abandoned(last_used, idle_seconds):
                server.terminate()


def _is_abandoned(last_used: Path, idle_seconds: float) -> bool:
    try:
        return time.time() - last_used.stat().st_mtime > idle_seconds
    except OSError:
        return True  # The project has been deleted.


if __name__ == "__main__":
    supervise(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])

"""Runs the local server until nobody has used it for a while, or its files are taken away.

This is a script: it is run by path, and imports nothing of ontopin, so that it stays small.
Its arguments are those of `supervise`, in order.
"""

import signal
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

_POLL_SECONDS = 0.2
_ANSWER_SECONDS = 5


def seal_of(file: Path) -> str | None:
    """Changes when the file is deleted, replaced or overwritten, even by an exact copy."""
    try:
        status = file.stat()
    except OSError:
        return None
    return f"{status.st_ino}-{status.st_ctime_ns}"


def ask_to_stop(port: int, password_file: Path, otherwise: Callable[[], None]) -> bool:
    """Ask through the server's own API, since on Windows any signal is a kill, which leaves the
    write-ahead log. Returns `False` if the server does not listen yet.

    `otherwise` is called if the password has been lost.
    """
    try:
        credentials = b64encode(b"root:" + password_file.read_bytes().strip()).decode()
    except OSError:
        credentials = ""
    headers = {"Authorization": f"Basic {credentials}", "Content-Type": "application/json"}
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=_ANSWER_SECONDS)) as http:
            http.request("POST", "/api/v1/server", '{"command":"shutdown"}', headers)
            status = http.getresponse().status
    except (OSError, HTTPException):
        return False
    if 400 <= status < 500:
        otherwise()
    return status < 500


def supervise(
    pid_file: Path,
    last_used: Path,
    idle_seconds: float,
    seal_file: Path,
    seal: str,
    port: int,
    password_file: Path,
    command: list[str],
) -> None:
    used_at, is_asked = time.time(), False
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
            elif not is_asked and time.time() - used_at > idle_seconds:
                is_asked = ask_to_stop(port, password_file, server.terminate)


if __name__ == "__main__":
    _, pid, last_used, idle, seal_file, seal, port, password, *command = sys.argv
    watched = Path(pid), Path(last_used), float(idle), Path(seal_file), seal
    supervise(*watched, int(port), Path(password), command)

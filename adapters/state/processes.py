"""Naming a process, so that another one on the same machine can tell that it has ended."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


class Process(NamedTuple):
    host: str
    machine: str
    """With the host's name, it is the same only for processes that see each other's ids."""
    pid: int

    def has_ended(self) -> bool:
        """False if that cannot be known from here."""
        if (self.host, self.machine) != _this_machine() or self.pid == os.getpid():
            return False
        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except psutil.Error:
            return not psutil.pid_exists(self.pid)


def this_process() -> Process:
    return Process(*_this_machine(), os.getpid())


@cache
def _this_machine() -> tuple[str, str]:
    """Machines may share a name, and containers may share a machine but not its process ids."""
    machine = str(round(psutil.boot_time()))
    with suppress(OSError):  # Only Linux has these.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        machine = f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname(), machine

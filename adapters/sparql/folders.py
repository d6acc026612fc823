"""Private folders, and cheap copies of an RDF store."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Scratch:
    """A fresh path for a folder. Its lock tells other processes that the folder is in use."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        _sweep(parent)
        self.path = parent / uuid4().hex
        self._lock = _lock_of(self.path)
        self._lock.acquire()

    def close(self) -> None:
        _remove(self.path)
        self._lock.release()


def _sweep(parent: Path) -> None:
    """Remove what processes that were killed have left behind."""
    for path in parent.glob("*/"):
        if path.is_dir():
            with suppress(TimeoutError), _lock_of(path).acquire(blocking=False):
                _remove(path)


def clone(source: Path, names: list[str], target: Path) -> None:
    """RocksDB never changes a table file, so those are shared by hard link."""
    target.mkdir()
    for name in names:
        if name.endswith(".sst"):
            with suppress(OSError):  # Some file systems have no hard links.
                os.link(source / name, target / name)
                continue
        shutil.copyfile(source / name, target / name)


def locked(file: Path) -> "BaseFileLock":
    from filelock import FileLock  # It is slow to import, and a store in memory does not need it.

    return FileLock(file, thread_local=False, poll_interval=0.01)


def _lock_of(path: Path) -> "BaseFileLock":
    return locked(path.with_suffix(".lock"))


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.with_suffix(".lock").unlink()

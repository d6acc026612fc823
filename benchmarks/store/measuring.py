"""The instruments: time, memory and disk."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.1
# Every contender gets its default settings, and cached bytecode as an installed package has.
_SETTINGS = ("ARCADEDB_", "ONTOPIN_", "PIN_BACKEND", "PYTHON")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}


class Finished(NamedTuple):
    output: str
    seconds: float
    memory: int
    """The most bytes that the command and its workers held at once."""
    server_memory: int


def run(
    command: Sequence[object], folder: Path, server: psutil.Process | None = None, **variables: str
) -> Finished:
    """Run a command, which must succeed. Its time includes starting the process."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    process = psutil.Popen(
        words,
        cwd=folder,
        env=ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    memory, server_memory = [0], [0]

    def sample() -> None:
        memory.append(_resident_bytes([process, *process.children(recursive=True)]))
        server_memory.append(_resident_bytes([server] if server else []))

    with process, _repeating(sample):
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise SystemExit(f"{shlex.join(words)} exited with {process.returncode}:\n{errors}")
    return Finished(output, seconds, max(memory), max(server_memory))


@contextmanager
def _repeating(sample: Callable[[], None]) -> Generator[None]:
    done = Event()

    def repeat() -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(_SAMPLE_SECONDS):
                sample()

    sampler = Thread(target=repeat)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


def _resident_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def bytes_in(folder: Path) -> int:
    """A file with several hard links counts once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    total = sum({file.st_ino: file.st_size for file in files}.values())
    if not total:
        raise SystemExit(f"there is nothing to weigh in {folder}")
    return total

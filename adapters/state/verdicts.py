"""Remembers one answer of yes or no between commands, since finding it may read the whole store."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def remembered(file: Path | None, question: str, answer: Callable[[], bool]) -> bool:
    """`question` names all that the answer depends on. The file may be deleted at any time."""
    with suppress(OSError):
        kept = file.read_bytes() if file else b""
        for verdict in True, False:
            if kept == f"{question} {verdict}".encode():
                return verdict
    verdict = answer()
    if file:
        with suppress(OSError):
            file.write_bytes(f"{question} {verdict}".encode())
    return verdict

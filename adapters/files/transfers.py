"""What stands for a client's files in a call that `serve` runs for it.

They pass for paths in a method's checks, but refuse to be turned into one. So code that has not
been told about them fails, and never opens a file of the server's by a name that a client chose.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO, NoReturn


@dataclass(frozen=True)
class _ClientsFile(os.PathLike[str]):
    name: str
    """As the client wrote it, for messages and for telling the format."""

    def __fspath__(self) -> NoReturn:
        raise TypeError(f"{self.name} is a file of the client's, and has no path here")


@dataclass(frozen=True)
class Upload(_ClientsFile):
    iri: str
    open: Callable[[], AbstractContextManager[IO[bytes]]] = field(compare=False)


@dataclass(frozen=True)
class UploadedFolder(_ClientsFile):
    parts: tuple[tuple[Upload, Mapping[str, str | None]], ...] = field(compare=False)
    """Each part file, with the columns that the folders above it hold."""


@dataclass(frozen=True)
class Download(_ClientsFile):
    stream: IO[bytes]


def name_of(file: str | os.PathLike[str]) -> str:
    return file.name if isinstance(file, _ClientsFile) else os.fspath(file)

"""Compressed input. It is unpacked to disk first, so that a broken or huge one is refused early."""

import bz2
import gzip
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from io import BufferedRandom, BufferedReader
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

from ....ontology.errors import InputError
from .extras import as_input_error, library

Peekable: TypeAlias = "BufferedReader[Any] | BufferedRandom"

MAX_EXPANSION = 200
"""How many times its packed size a file may unpack to, once it passes `ALWAYS_ALLOWED` bytes."""
ALWAYS_ALLOWED = 64 * 2**20

ENDINGS = ("gz", "gzip", "bz2", "xz", "zst", "zstd", "zip")

_STARTS = {
    "gz": b"\x1f\x8b",
    "bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    "xz": b"\xfd7zXZ\0",
    "zst": b"\x28\xb5\x2f\xfd",
    "zip": b"PK\x03\x04",
}
_BROKEN = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def compression_of(start: bytes) -> str | None:
    return next((name for name, magic in _STARTS.items() if start.startswith(magic)), None)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MAX_EXPANSION * packed):
        raise InputError(
            f"{name}: this expands past the limit of {MAX_EXPANSION} times its size.",
            hint="If you trust it, unpack it yourself, or save a workbook as CSV.",
            code="too-large",
        )


@contextmanager
def unpacked(stream: Peekable, name: str) -> Generator[Peekable]:
    """Unpack a stream if its bytes are compressed. pandas names plain Parquet `.parquet.gzip`."""
    compression = compression_of(stream.peek(16))
    if compression is None:
        yield stream
        return
    with TemporaryFile() as plain, TemporaryFile() as packed:
        shutil.copyfileobj(stream, packed)
        packed.seek(0)
        with _explained(name), _opened(packed, compression, name) as source:
            while chunk := source.read(2**20):
                plain.write(chunk)
                check_expansion(name, packed.tell(), plain.tell())
        plain.seek(0)
        yield plain


def only_member(archive: Any, name: str) -> str:
    """The name of the one file in a zip archive, which is given as a path or a stream."""
    with _explained(name), zipfile.ZipFile(archive) as opened:
        members = [m for m in opened.namelist() if not m.endswith("/") and "__MACOSX/" not in m]
    if len(members) != 1:
        raise InputError(
            f"{name}: this archive holds {len(members):,} files, and only one can be read.",
            hint="Unpack it, and name the files. If it is a workbook, add --format xlsx.",
            code="bad-archive",
        )
    return members[0]


def _opened(packed: IO[bytes], compression: str, name: str) -> Any:
    if compression == "zip":
        return zipfile.ZipFile(packed).open(only_member(packed, name))
    if compression == "zst":
        return library("pyarrow", f"{name}: Zstandard").CompressedInputStream(packed, "zstd")
    openers: dict[str, Callable[[Any], Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
    return openers[compression](packed)


def _explained(name: str) -> AbstractContextManager[None]:
    problem = f"{name}: this cannot be unpacked"
    return as_input_error(_BROKEN, problem, "Check that the file is whole.", "bad-archive")

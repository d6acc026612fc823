"""One input of a run: its format, its text, and the hash of the bytes that were read."""

import codecs
import errno
import hashlib
import io
import os
import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from ....ontology.errors import InputError, place
from ....ontology.names import quoted, suggestion
from ....pinning.model.commits import Source
from ....pinning.model.limits import MAX_RECORD_BYTES

MAX_RECORD_TEXT = 4 * MAX_RECORD_BYTES
"""Characters of one line, row or array item. It leaves room for escapes and indentation."""
TOO_LONG = f"this record is past the limit of {MAX_RECORD_TEXT:,} characters."

TABLE_FORMATS = ("csv", "tsv", "parquet")
RDF_FORMATS = ("ttl", "nt", "nq", "trig", "jsonld", "rdf", "owl")
FORMATS = ("jsonl", "json", *TABLE_FORMATS, *RDF_FORMATS)
_OTHER_NAMES = {
    "ndjson": "jsonl",
    "tab": "tsv",
    "pq": "parquet",
    "turtle": "ttl",
    "ntriples": "nt",
    "nquads": "nq",
    "rdfxml": "rdf",
    "xml": "rdf",
}


def format_named(name: str) -> str | None:
    """The format that goes by this name or file ending."""
    name = name.lower().lstrip(".").replace("-", "")
    return name if name in FORMATS else _OTHER_NAMES.get(name)


class Input:
    """A file, or `-` for standard input. It is read once, so it may be a pipe."""

    def __init__(self, file: str | os.PathLike[str], format: str | None, encoding: str | None):
        self.path = None if file == "-" else Path(file)
        self.name = "<stdin>" if self.path is None else os.fspath(file)
        self.encoding = encoding or "utf-8"
        self._digest = hashlib.sha256()
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError) as error:
            problem = f"{quoted(encoding)} is not an encoding, like utf-8, utf-16 or cp1252."
            raise InputError(problem) from error
        if self.path and (self.path.is_dir() or not self.path.exists()):
            code = errno.EISDIR if self.path.is_dir() else errno.ENOENT
            raise InputError(f"{self.name}: {os.strerror(code)}.", hint="Check the path.")
        if not (self.path or sys.stdin):
            raise InputError("standard input is closed.", hint="Name a file, or pipe one in.")
        self.format = self._format(format)

    @property
    def source(self) -> Source:
        """For the provenance, once the input has been read."""
        iri = Path(os.path.abspath(self.path)).as_uri() if self.path else "urn:ontopin:stdin"  # noqa: PTH100
        return Source(iri=iri, sha256=self._digest.hexdigest())

    @contextmanager
    def binary(self) -> Generator[io.BufferedReader]:
        try:
            opened = self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}.", hint="Check the path.") from error
        with opened as stream:
            yield io.BufferedReader(_Hashing(stream, self._digest), 2**16)

    @contextmanager
    def seekable(self) -> Generator[IO[bytes]]:
        """A copy can be read from its end even if this is a pipe, and is just what was hashed."""
        with self.binary() as stream, TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy

    @contextmanager
    def text(self, newline: str | None = None) -> Generator["Text"]:
        with self.binary() as stream:
            yield Text(io.TextIOWrapper(stream, self.encoding, newline=newline), self.name)

    def _format(self, given: str | None) -> str:
        if found := format_named(given or (self.path.suffix if self.path else "jsonl")):
            return found
        if given:
            raise InputError(
                f"there is no format {quoted(given)}.", hint=suggestion(given, FORMATS)
            )
        raise InputError(
            f"{self.name}: its name does not tell a format that can be pinned.",
            hint=f"If it is one of {', '.join(FORMATS)}, say which with --format. Save a "
            "workbook as CSV, and unpack an archive.",
        )


class Text:
    """Lines without the byte order mark. One that is too long comes in pieces."""

    def __init__(self, stream: io.TextIOWrapper, name: str) -> None:
        self.name = name
        self.has_mark = False
        self._stream = stream
        self._is_at_start = True
        self._whole_lines = 0

    def __iter__(self) -> Iterator[str]:
        return iter(partial(self.line, MAX_RECORD_TEXT + 1), "")

    def line(self, limit: int) -> str:
        try:
            line = self._stream.readline(limit)
        except UnicodeError as error:
            raise self._undecodable(error) from error
        if self._is_at_start:
            self._is_at_start, self.has_mark = False, line.startswith("\ufeff")
            line = line.removeprefix("\ufeff")
            if "\0" in line[:2]:
                raise self._undecodable(UnicodeError())
        self._whole_lines += line.endswith(("\n", "\r"))
        return line

    def _undecodable(self, error: UnicodeError) -> InputError:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = self._whole_lines + 1 + before.count(b"\n")
        encoding = codecs.lookup(self._stream.encoding).name.upper()
        return InputError(
            f"{place(self.name, line)}: this is not {encoding}.",
            hint="Name its encoding with --encoding, such as cp1252 or utf-16.",
        )


class _Hashing(io.RawIOBase):
    def __init__(self, stream: IO[bytes], digest: "hashlib._Hash") -> None:  # pyright: ignore[reportPrivateUsage]
        self._stream = stream
        self._digest = digest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        data = self._stream.read(len(buffer))
        self._digest.update(data)
        buffer[: len(data)] = data
        return len(data)

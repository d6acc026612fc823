"""One input of a run: its format, its text, and the hash of the bytes that were read."""

import codecs
import errno
import hashlib
import io
import os
import shutil
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.names import quoted, suggestion
from ....pinning.ledger.commits import Source
from ....pinning.ledger.limits import MAX_RECORD_BYTES
from ..transfers import Upload
from .compression import ENDINGS, Peekable, compression_of, only_member, unpacked

MAX_RECORD_TEXT = 4 * MAX_RECORD_BYTES
"""Characters of one line, row or array item. It leaves room for escapes and indentation."""
TOO_LONG = f"this record is past the limit of {MAX_RECORD_TEXT:,} characters."

STDIN_IRI = "urn:ontopin:stdin"

TABLE_FORMATS = ("csv", "tsv", "parquet", "xlsx")
RDF_FORMATS = ("ttl", "nt", "nq", "trig", "jsonld", "rdf", "owl")
FORMATS = ("jsonl", "json", *TABLE_FORMATS, *RDF_FORMATS)
_OTHER_NAMES = {
    "ndjson": "jsonl",
    "tab": "tsv",
    "pq": "parquet",
    "parq": "parquet",
    "xlsm": "xlsx",
    "excel": "xlsx",
    "turtle": "ttl",
    "ntriples": "nt",
    "nquads": "nq",
    "rdfxml": "rdf",
    "xml": "rdf",
}
_NOT_TEXT = {
    b"PAR1\x15": ("Parquet", "Add --format parquet."),
    b"\xd0\xcf\x11\xe0": ("a workbook of the old kind", "Save it as .xlsx."),
    b"SQLite format 3\0": ("a SQLite database", "Export a table with sqlite3 -csv -header."),
    b"ARROW1\0": ("an Arrow file", "Save it as Parquet, or give its table to store.pin."),
}


def format_named(name: str) -> str | None:
    """The format that goes by this name or file ending."""
    name = name.lower().lstrip(".").replace("-", "")
    return name if name in FORMATS else _OTHER_NAMES.get(name)


def unreadable_file(name: object, cause: str | None) -> InputError:
    return InputError(f"{name}: {cause}.", hint="Check the path.", code="unreadable-file")


def stopped_at(where: str, error: BadValueError) -> InputError:
    """The error for a fault after which the rest of the input cannot be read."""
    return InputError(f"{where}: {error.problem}", hint=error.hint, code=error.code)


def as_upload(file: str | os.PathLike[str]) -> Upload:
    """A file of this machine, or `-`, in the form that a client's file has as well."""
    if isinstance(file, Upload):
        return file
    if file == "-":
        if not sys.stdin:
            raise InputError("standard input is closed.", hint="Name a file, or pipe one in.")
        return Upload("<stdin>", STDIN_IRI, partial(nullcontext, sys.stdin.buffer))
    path, name = Path(file), os.fspath(file)
    if path.is_dir() or not path.exists():
        raise unreadable_file(name, os.strerror(errno.EISDIR if path.is_dir() else errno.ENOENT))

    def opened() -> IO[bytes]:
        try:
            return path.open("rb")
        except OSError as error:
            raise unreadable_file(name, error.strerror) from error

    return Upload(name, Path(os.path.abspath(path)).as_uri(), opened)  # noqa: PTH100


class Input:
    """A file, or `-` for standard input. It is read once, so it may be a pipe."""

    def __init__(
        self,
        file: str | os.PathLike[str],
        format: str | None,
        encoding: str | None,
        partition: Mapping[str, str | None] | None = None,
    ) -> None:
        self.partition = partition or {}
        """The columns that the folders above a part file hold for it."""
        self.path = None if file == "-" or isinstance(file, Upload) else Path(file)
        """Only a file of this machine has one."""
        self._file = as_upload(file)
        self.name = self._file.name
        self.encoding = encoding or "utf-8"
        self._digest = hashlib.sha256()
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{quoted(encoding)} is not an encoding.",
                hint="Name one like utf-8, utf-16 or cp1252.",
                code="bad-option",
            ) from error
        own_name = ".jsonl" if self._file.iri == STDIN_IRI else PurePath(self.name).name
        own_ending, self._is_packed = _without_compression(own_name)
        given, is_said_to_be_packed = _without_compression(f".{format}")
        self._is_packed |= is_said_to_be_packed
        self.format = self._format(format and given, own_ending)

    @property
    def source(self) -> Source:
        """The input's IRI and hash, for the provenance. Ask only after the input has been read."""
        return Source(iri=self._file.iri, sha256=self._digest.hexdigest())

    @contextmanager
    def binary(self) -> Generator[Peekable]:
        with self._file.open() as stream:
            hashed = io.BufferedReader(_Hashing(stream, self._digest), 2**16)
            with unpacked(hashed, self.name) if self._is_packed else nullcontext(hashed) as plain:
                yield plain

    @contextmanager
    def seekable(self) -> Generator[IO[bytes]]:
        """A temporary copy of the hashed bytes, which can seek even if the input is a pipe."""
        with self.binary() as stream, TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy

    @contextmanager
    def text(self, newline: str | None = None) -> Generator["Text"]:
        with self.binary() as stream:
            self._check_is_text(stream.peek(16))
            yield Text(io.TextIOWrapper(stream, self.encoding, newline=newline), self.name)

    def _format(self, given: str | None, own_ending: str) -> str:
        can_read_twice = self.path is None or self.path.is_file()
        if not given and self.name.lower().endswith(".zip") and can_read_twice:
            with self._file.open() as archive:
                own_ending = PurePath(only_member(archive, self.name)).suffix or own_ending
        if found := format_named(given or own_ending):
            return found
        if given:
            raise InputError(
                f"there is no format {quoted(given)}.",
                hint=suggestion(given, FORMATS),
                code="unknown-format",
            )
        raise InputError(
            f"{self.name}: its name does not tell a format that can be pinned.",
            hint=f"If it is one of {', '.join(FORMATS)}, say which with --format. Save another "
            "kind of workbook as .xlsx, and unpack a tar archive.",
            code="unknown-format",
        )

    def _check_is_text(self, start: bytes) -> None:
        found = next(
            (description for magic, description in _NOT_TEXT.items() if start.startswith(magic)),
            None,
        )
        if (compression := compression_of(start)) == "zip":
            hint = f"Add --format xlsx or --format {self.format}.zip."
            found = "a workbook or a zip archive", hint
        elif compression:
            found = f"compressed ({compression})", f"Add --format {self.format}.{compression}."
        if found:
            what, hint = found
            raise InputError(
                f"{self.name}: this is {what}, and not text.", hint=hint, code="wrong-format"
            )


def _without_compression(name: str) -> tuple[str, bool]:
    """Split "jobs.csv.gz" into its format's ending, "csv", and whether it is compressed."""
    _, *endings = name.split(".")
    is_packed = bool(endings) and endings[-1].lower() in ENDINGS
    if is_packed:
        endings.pop()
    return endings[-1] if endings else "", is_packed


class Text:
    """An input's lines, without the byte order mark. A line that is too long comes in pieces."""

    def __init__(self, stream: io.TextIOWrapper, name: str) -> None:
        self.name = name
        self.has_bom = False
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
            self._is_at_start, self.has_bom = False, line.startswith("\ufeff")
            line = line.removeprefix("\ufeff")
            if "\0" in line[:2]:
                raise self._undecodable(UnicodeError())
        if line.endswith(("\n", "\r")):
            self._whole_lines += 1
        return line

    def _undecodable(self, error: UnicodeError) -> InputError:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = self._whole_lines + 1 + before.count(b"\n")
        encoding = codecs.lookup(self._stream.encoding).name.upper()
        return InputError(
            f"{place(self.name, line)}: this is not {encoding}.",
            hint="Name its encoding with --encoding, such as cp1252 or utf-16.",
            code="bad-encoding",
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

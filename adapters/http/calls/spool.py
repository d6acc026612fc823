"""A call's upload: the bytes of all its files, frames and records, one after another."""

import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from pydantic import ConfigDict, validate_call

from ....ontology.errors import BadValueError, InputError
from ....pinning.ledger.commits import Source
from ....pinning.ledger.records import Incoming
from ...files.records.data_frames import arrow_for
from ...files.records.inputs import MAX_RECORD_TEXT, STDIN_IRI, TOO_LONG
from ...files.transfers import Upload, UploadedFolder
from ...remote.wire import Builders, request_reader
from ..problems import RefusedRequestError

_LONGEST_LINE = 2 * MAX_RECORD_TEXT

_typed = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))


class Spool:
    """Its file has no name, so nothing is left behind even if the service is killed."""

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def add(self, at: int, piece: bytes) -> None:
        """What was received before, as when a reply was lost, is passed over."""
        with self._lock:
            if at > self.size:
                raise InputError(f"the upload goes on at byte {self.size}, and not at {at}.")
            try:
                self._file = self._file or TemporaryFile()  # noqa: SIM115 (`close` closes it)
                self._file.seek(self.size)
                written = self._file.write(piece[self.size - at :])
                self._file.flush()
            except OSError as error:
                raise RefusedRequestError(
                    507,
                    f"the upload could not be kept in the temporary folder: {error.strerror}.",
                    hint="Free some space on the service's machine, or start it with TMPDIR set.",
                ) from error
            self.size += written

    def read(self, at: int, size: int) -> bytes:
        with self._lock:
            if self._file is None:
                return b""
            self._file.seek(at)
            return self._file.read(size)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()

    def builders(self) -> Builders:
        """For the arguments that say where in the upload their content lies."""

        def opener(start: int, size: int) -> partial[IO[bytes]]:
            if not 0 <= start <= start + size <= self.size:
                raise ValueError(f"the upload has only {self.size} bytes.")
            return partial(_opened, self, start, size)

        @_typed
        def file(name: str, iri: str, start: int, size: int) -> Upload:
            if not (iri.startswith("file:") or iri == STDIN_IRI):
                raise ValueError("a file's IRI starts with file:.")
            return Upload(name, Source(iri=iri).iri, opener(start, size))

        @_typed
        def folder(name: str, parts: list[tuple[Any, Mapping[str, str | None]]]) -> UploadedFolder:
            if not all(isinstance(part, Upload) for part, _ in parts):
                raise ValueError("a folder's parts are uploaded files.")
            return UploadedFolder(name, tuple(parts))

        @_typed
        def frame(count: int | None, start: int, size: int) -> UploadedFrame:
            return UploadedFrame(opener(start, size), (count,))

        @_typed
        def records(start: int, size: int) -> UploadedRecords:
            return UploadedRecords(opener(start, size))

        return {"file": file, "folder": folder, "frame": frame, "records": records}


@dataclass(frozen=True)
class UploadedFrame:
    open: partial[IO[bytes]]
    shape: tuple[int | None]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        arrow, _ = arrow_for("<frame>")
        batches = arrow.ipc.open_stream(self.open())
        reader = arrow.RecordBatchReader.from_batches(batches.schema, map(_validated, batches))
        return reader.__arrow_c_stream__(requested_schema)


def _validated(batch: Any) -> Any:
    """Arrow trusts a stream's offsets, and would read outside a damaged one."""
    batch.validate(full=True)
    return batch


@dataclass(frozen=True)
class UploadedRecords:
    open: partial[IO[bytes]]

    def __iter__(self) -> Iterator[Any]:
        read = request_reader({})
        with self.open() as stream:
            lines = iter(partial(stream.readline, _LONGEST_LINE), b"")
            for number, line in enumerate(lines, 1):
                if len(line) < _LONGEST_LINE:
                    yield read(line)
                    continue
                while not line.endswith(b"\n"):
                    line = next(lines, b"\n")
                too_long = BadValueError(TOO_LONG, hint="Split it.", code="too-long")
                yield Incoming(None, None, number, ((None, too_long),))


def _opened(spool: Spool, start: int, size: int) -> IO[bytes]:
    return io.BufferedReader(_Section(spool, start, size), 2**16)


class _Section(io.RawIOBase):
    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size = spool, start, size
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("there is nothing before the start of a file")
        self._at = origin + offset
        return self._at

    def readinto(self, buffer: Any, /) -> int:
        wanted = max(min(len(buffer), self._size - self._at), 0)
        content = self._spool.read(self._start + self._at, wanted)
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)

"""A call's arguments as the service takes them. The content of files and streams is uploaded."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, cast

from ...ontology.errors import InputError
from ...pinning.ledger.commits import Frozen
from ..options.declaring import Transfer
from ..options.values import DataFrame
from .call import PIECE_BYTES, Call
from .verbs import Parameter, stays_local
from .wire import dumps, plain, tagged

_FRAME_ROWS_AT_ONCE = 10_000
_WHOLE_VALUES = (str, bytes, Mapping, Frozen)


class Sender:
    """`held` is given what must be finished once the call has succeeded, and dropped otherwise."""

    def __init__(self, call: Call, held: ExitStack) -> None:
        self._call = call
        self._held = held
        self._sent_files: dict[object, object] = {}
        self._paths: list[Path] = []

    def arguments(self, given: Mapping[str, Any]) -> dict[str, object]:
        verb = self._call.verb
        uploads, sent = dict[str, list[Any]](), dict[str, object]()
        for name, value in given.items():
            parameter = verb.parameters[name]
            if value is not None and parameter.transfer is Transfer.UPLOAD:
                uploads[name] = list(value) if parameter.is_variadic else [value]
                self._look_at_files(uploads[name], parameter)
            elif value is not None and parameter.takes_path and not parameter.transfer:
                raise stays_local(f"{verb.name} with {name.rstrip('_')}")
        # A file that cannot be written is better found before a long upload.
        for name, value in given.items():
            if value is not None and verb.parameters[name].transfer is Transfer.DOWNLOAD:
                sent[name] = self._download(name, value, bool(given.get("dry_run")))
        if self._paths:
            self._call.expect_upload(sum(path.stat().st_size for path in set(self._paths)))
        for name, values in uploads.items():
            parameter = verb.parameters[name]
            described = [self._upload(value, parameter) for value in values]
            sent[name] = described if parameter.is_variadic else described[0]
        # The rest come last, because the caller may add sources while it yields the records.
        rest = (name for name in given if name not in sent)
        return sent | {name: self._value(name, given[name]) for name in rest}

    def _value(self, name: str, value: Any) -> object:
        parameter = self._call.verb.parameters[name]
        if value is None:
            return None
        if parameter.takes_function:
            self._call.listeners[name] = value
            return tagged("callback", name=name)
        if parameter.takes_event:
            self._call.cancel = value
            return None
        if isinstance(value, tzinfo):
            return _zone_name(value)
        if type(value).__module__ == "numpy" and not isinstance(value, Iterable):
            return plain(value.item())
        is_collection = isinstance(value, Iterable) and not isinstance(value, _WHOLE_VALUES)
        if is_collection and not hasattr(cast(object, value), "to_record"):
            return plain(list(cast(Iterable[object], value)))
        return plain(_as_record(value))

    def _look_at_files(self, values: list[Any], parameter: Parameter) -> None:
        from ..files.records.folders import parts_at
        from ..files.records.inputs import as_upload

        for path in values:
            if parameter.takes_path and isinstance(path, str | os.PathLike) and path != "-":
                path = cast(os.PathLike[str], path)
                parts = parts_at(path)
                for file in [path] if parts is None else (part for part, _ in parts):
                    as_upload(file)  # It raises if the file is not there.
                    self._paths.append(Path(file))

    def _download(self, name: str, target: Any, is_dry_run: bool) -> object:
        if not isinstance(target, str | os.PathLike):
            self._call.listeners[name] = target.write
            return tagged("stream", name=name)
        from ..files.records.rejects import rejects_draft

        if not (path := os.fspath(cast(os.PathLike[str], target))):
            return None
        draft = self._held.enter_context(rejects_draft(Path(path), self._paths, is_dry_run))
        self._call.listeners[name] = draft.write
        return tagged("download", name=name, file=path)

    def _upload(self, value: Any, parameter: Parameter) -> object:
        if parameter.takes_path and isinstance(value, str | os.PathLike):
            path = cast(os.PathLike[str], value)
            if path not in self._sent_files:
                self._sent_files[path] = self._file_or_folder(path)
            return self._sent_files[path]
        if isinstance(value, DataFrame):
            return self._frame(value)
        lines = (dumps(plain(_as_record(record))) + b"\n" for record in value)
        return tagged("records", **self._section(lines))

    def _file_or_folder(self, path: str | os.PathLike[str]) -> object:
        from ..files.records.folders import parts_at

        if (parts := parts_at(path)) is None:
            return self._file(path)
        described = [[self._file(part), plain(partition)] for part, partition in parts]
        return tagged("folder", name=os.fspath(path), parts=described)

    def _file(self, path: str | os.PathLike[str]) -> object:
        from ..files.records.inputs import as_upload

        file = as_upload(path)
        with file.open() as stream:
            section = self._section(iter(lambda: stream.read(PIECE_BYTES), b""))
        return tagged("file", name=file.name, iri=file.iri, **section)

    def _frame(self, frame: DataFrame) -> object:
        from ..files.records.data_frames import arrow_for, indexed_row_count

        arrow, errors = arrow_for("<frame>")
        with errors.explained():
            batches = arrow.RecordBatchReader.from_stream(frame)

        def pieces() -> Iterator[bytes]:
            sink = io.BytesIO()
            with errors.explained(), arrow.ipc.new_stream(sink, batches.schema) as writer:
                for batch in batches:
                    for start in range(0, batch.num_rows, _FRAME_ROWS_AT_ONCE):
                        writer.write_batch(batch.slice(start, _FRAME_ROWS_AT_ONCE))
                        yield sink.getvalue()
                        sink.seek(0)
                        sink.truncate()
            yield sink.getvalue()

        with batches:
            count = indexed_row_count(frame, batches.schema)
            return tagged("frame", count=count, **self._section(pieces()))

    def _section(self, pieces: Iterable[bytes]) -> dict[str, int]:
        """Upload them, and say where they lie in the call's one upload."""
        start = self._call.uploaded
        for piece in pieces:
            self._call.upload(piece)
        return {"start": start, "size": self._call.uploaded - start}


def _as_record(value: Any) -> object:
    """The service has ontopin's own classes, but not a project's generated models."""
    convert = None if isinstance(value, Frozen) else getattr(value, "to_record", None)
    return convert() if convert else value


def _zone_name(zone: tzinfo) -> str:
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return name
    if zone.utcoffset(None) is None:
        raise InputError(
            f"timezone: {zone!r} has no name that the service would know.",
            hint="Give a name like Europe/Paris, or a ZoneInfo.",
            code="bad-argument",
        )
    return datetime(2000, 1, 1, tzinfo=zone).isoformat().removeprefix("2000-01-01T00:00:00")

"""Writes a bundle file. The file appears whole, or not at all."""

import gzip
import os
from collections.abc import Generator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from ....ontology.errors import InputError
from ....pinning.bundles.bundles import Export, ExportResult
from .lines import (
    CatalogLine,
    CommitLine,
    EntryLine,
    HeaderLine,
    Line,
    MarkLine,
    TrailerLine,
)


def write_bundle(export: Export, path: Path) -> ExportResult:
    catalogs: set[str] = set()
    commit_count = entry_count = 0
    with _replacing(path) as file:
        _write(file, HeaderLine(**dict(export.extent)))
        for commit, catalog, entries, marks in export:
            if (version := commit.schema_version) not in catalogs:
                catalogs.add(version)
                _write(file, CatalogLine(schema_version=version, document=catalog.document))
            _write(file, CommitLine(**dict(commit)))
            for entry in entries:
                _write(file, EntryLine.of(entry))
            for mark in marks:
                _write(file, MarkLine.of(mark))
            commit_count += 1
            entry_count += len(entries)
        _write(file, TrailerLine(commits=commit_count, entries=entry_count))
    return ExportResult(**dict(export.extent), commits=commit_count, entries=entry_count)


def _write(file: BufferedIOBase, line: Line) -> None:
    dumped = line.written() if isinstance(line, CommitLine) else line.model_dump(mode="json")
    fields = {"record": line.record, **dumped}
    file.write(orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE))


@contextmanager
def _replacing(path: Path) -> Generator[BufferedIOBase]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file.", hint="Name one, such as backup.jsonl.gz.")
    target = path.resolve()
    try:
        with TemporaryDirectory(prefix=".ontopin-export-", dir=target.parent) as folder:
            draft = Path(folder, "bundle")
            draft.touch(0o600)
            with draft.open("wb") as file:
                if path.suffix.lower() == ".gz":
                    # With no name or time in the header, a history always gives the same bytes.
                    with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                        yield packed
                else:
                    yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from error

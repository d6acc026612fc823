"""A folder of part files, as Spark, DuckDB, polars and pandas write one table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from ....ontology.errors import InputError
from ..transfers import Upload, UploadedFolder, name_of
from .inputs import RDF_FORMATS, Input, unreadable_file

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE_WITH_A_LOG = (
    "a table whose log says which of its files count",
    "Read it with its own library, and give the result to store.pin or save it as Parquet.",
)
_UNREADABLE_LAYOUTS = {
    "_delta_log": _TABLE_WITH_A_LOG,
    ".hoodie": _TABLE_WITH_A_LOG,
    "_spark_metadata": _TABLE_WITH_A_LOG,
    "_temporary": ("the output of a job that has not finished", "Wait for it, or run it again."),
}


def inputs_at(
    path: str | os.PathLike[str], format: str | None, encoding: str | None
) -> list[Input]:
    """The file itself, or the parts in a folder."""
    if (found := parts_at(path)) is None:
        return [Input(path, format, encoding)]
    parts = [Input(part, format, encoding, partition) for part, partition in found]
    formats = sorted({part.format for part in parts})
    if len(formats) != 1 or formats[0] in RDF_FORMATS:
        held = f"files of {' and '.join(formats)}" if formats else "no files"
        raise InputError(
            f"{PurePath(name_of(path))}: a folder is read as the parts of one table, and this "
            f"holds {held}.",
            hint="Name the files to read.",
            code="bad-folder",
        )
    return parts


def parts_at(
    path: str | os.PathLike[str],
) -> Sequence[tuple[os.PathLike[str], Mapping[str, str | None]]] | None:
    """A folder's part files, each with the columns that its path holds. A file gives `None`."""
    if isinstance(path, UploadedFolder):
        return path.parts
    if isinstance(path, Upload) or path == "-" or not (folder := Path(path)).is_dir():
        return None
    return [(part, _partition(part.parent.relative_to(folder))) for part in _parts(folder)]


def _parts(folder: Path) -> Iterator[Path]:
    """The data files, without markers and checksums such as _SUCCESS and .part-0.crc."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise unreadable_file(folder, error.strerror) from error
    for entry in entries:
        if entry.name in _UNREADABLE_LAYOUTS:
            what, hint = _UNREADABLE_LAYOUTS[entry.name]
            raise InputError(f"{folder}: this is {what}.", hint=hint, code="bad-folder")
    for entry in entries:
        if entry.is_dir() and ("=" in entry.name or not entry.name.startswith(("_", "."))):
            yield from _parts(entry)
        elif not entry.name.startswith(("_", ".")):
            yield entry


def _partition(folders: Path) -> dict[str, str | None]:
    """The columns that a path like year=2024/site=Oslo holds in place of its files."""
    pairs = (folder.partition("=") for folder in folders.parts)
    return {
        unquote(column): None if cell == _NO_VALUE else unquote(cell)
        for column, equals, cell in pairs
        if equals
    }

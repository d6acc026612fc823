"""Reading and writing a checkpoint or a proof as a file of JSON."""

import json
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from ...ontology.errors import InputError
from ...ontology.names import quoted
from ..options.values import FilePath

_MOST_BYTES = 64 * 2**20
_PEM_START = b"-----BEGIN"


def json_of(given: FilePath | BaseModel) -> bytes:
    """As UTF-8, though a shell on Windows may have saved it as UTF-16."""
    if isinstance(given, BaseModel):
        return given.model_dump_json().encode()
    text = read_at_most(Path(given), _MOST_BYTES)
    try:
        return json.dumps(json.loads(text, object_pairs_hook=_each_once)).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{given}: it cannot be read as JSON: {error}.",
            hint="Give the file as `checkpoint` or `prove` wrote it.",
            code="bad-json",
        ) from error


def write_document(document: BaseModel, file: Path) -> None:
    try:
        if file.is_file():
            with file.open("rb") as old:
                if old.read(len(_PEM_START)) == _PEM_START:
                    raise InputError(f"output: {file} is a key.", hint="Name another file.")
        file.write_text(document.model_dump_json(indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}.") from error


def read_at_most(file: Path, most: int) -> bytes:
    try:
        with file.open("rb") as stream:
            text = stream.read(most + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from error
    if len(text) > most:
        raise InputError(f"{file}: it has more than {most:,} bytes.", hint="Check the name.")
    return text


def _each_once(fields: list[tuple[str, object]]) -> dict[str, object]:
    """With a field given twice, a person could read one value while the other is checked."""
    for name, count in Counter(name for name, _ in fields).items():
        if count > 1:
            raise ValueError(f"the field {quoted(name)} is given twice")
    return dict(fields)

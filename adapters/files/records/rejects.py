"""The file of rejected records, which can be mended and pinned."""

import codecs
import csv
import json
import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO, cast

from ....ontology.errors import InputError
from ....pinning.ledger.records import REASONS_KEY, Rejection
from ..transfers import Download, name_of
from .compression import ENDINGS
from .delimited import guarded
from .inputs import TABLE_FORMATS, Input, format_named
from .json_records import BrokenJson
from .rows import TableForm
from .table import OriginalRow
from .typed_cells import is_nan, whole_number

_quoted = partial(json.dumps, ensure_ascii=False)


class JsonRejects:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def begin_table(self, name: str, form: TableForm) -> None:
        """Nothing to do: a table's rows are written as records."""

    def write(self, rejection: Rejection) -> None:
        given, reasons = rejection.record, [str(fault) for fault in rejection.faults]
        if isinstance(given, OriginalRow):
            given = given.record
        elif hasattr(given, "to_record"):
            given = given.to_record()
        if isinstance(given, BrokenJson):
            # Keep the broken text, so that it can be mended in place.
            text = given.text.strip().replace("\n", " ")
            opening = f'{{"{REASONS_KEY}": {_quoted(reasons)}'
            line = f"{opening}, {text[1:]}" if text.startswith("{") else f"{opening}}} {text}"
            line = _without_older_reasons(line, len(opening))
        else:
            line = _json({**(given or {}), REASONS_KEY: reasons})
        self._stream.write(line + "\n")


class TableRejects:
    """Writes rejected rows with the input's own columns, so that the same options read them."""

    def __init__(self, stream: TextIO, has_tabs: bool, decimal: str | None) -> None:
        self._stream = stream
        self._has_tabs = has_tabs
        self._decimal = decimal or "."
        self._form: TableForm | None = None
        self._pending: list[Rejection] = []
        self._pending_place: tuple[str | None, int | None] = None, None

    def begin_table(self, name: str, form: TableForm) -> None:
        if self._form is None:
            # Semicolons stay, since they bear on how numbers are read.
            separator = ";" if form.separator == ";" else "\t" if self._has_tabs else ","
            self._form = form._replace(separator=separator)
            if form.has_bom:
                self._stream.write("\ufeff")
            self._write_row(form.header, REASONS_KEY)
        elif form.header != self._form.header:
            raise InputError(
                f"{name}: its columns are not those of the table before it, so their rejects "
                "cannot share a table.",
                hint="Give --rejects a name that ends in .jsonl.",
                code="bad-rejects",
            )

    def write(self, rejection: Rejection) -> None:
        """A row that made several records is written once, with the reasons of them all."""
        first = rejection.faults[0]
        if self._pending and (first.file, first.line) != self._pending_place:
            self.flush()
        self._pending.append(rejection)
        self._pending_place = first.file, first.line

    def flush(self) -> None:
        if self._pending:
            cells = [self._text(cell) for cell in cast(OriginalRow, self._pending[0].record).cells]
            self._write_row(cells, " ".join(str(f) for each in self._pending for f in each.faults))
            self._pending = []

    def _write_row(self, cells: Sequence[str], reasons: str) -> None:
        header, separator, _ = cast(TableForm, self._form)
        row = [*cells, *[""] * (len(header) - len(cells))]
        row.insert(len(header), reasons)
        csv.writer(self._stream, delimiter=separator).writerow(map(guarded, row))

    def _text(self, cell: Any) -> str:
        if isinstance(cell, list | dict):
            return _json(cell if isinstance(cell, list) else [cell])
        if cell is None or is_nan(cell):
            return ""
        if (whole := whole_number(cell)) is not None:
            return str(whole)
        if isinstance(cell, bytes):
            return _bytes_text(cell)
        if isinstance(cell, float | Decimal):
            return str(cell).replace(".", self._decimal)
        return cell.isoformat() if isinstance(cell, date) else str(cell)


@contextmanager
def rejects_file(
    file: str | os.PathLike[str], inputs: Sequence[Input], decimal: str | None, is_dry_run: bool
) -> Generator[JsonRejects | TableRejects]:
    path = Path(name_of(file))
    format = format_named(path.suffix) or "jsonl"
    is_table = format in ("csv", "tsv")
    is_packed = path.suffix.lower().removeprefix(".") in ENDINGS
    if is_packed or str(path) == "-" or not (is_table or format in ("jsonl", "json")):
        raise InputError(
            f"{path}: rejects cannot be written in this format.",
            hint="Give --rejects a name that ends in .jsonl, .csv or .tsv.",
            code="bad-rejects",
        )
    if is_table and any(each.format not in TABLE_FORMATS for each in inputs):
        raise InputError(
            f"{path}: only a table's rejects can be a table, and not those of JSON or RDF.",
            hint="End the name in .jsonl.",
            code="bad-rejects",
        )
    destination = (
        nullcontext(file.stream)
        if isinstance(file, Download)
        else rejects_draft(path, [each.path for each in inputs if each.path], is_dry_run)
    )
    encoding = inputs[0].encoding if is_table and inputs else "utf-8"
    with destination as binary:
        # Half of a surrogate pair comes out as the JSON escape that it came in as.
        stream = cast(TextIO, codecs.getwriter(encoding)(binary, "backslashreplace"))
        if is_table:
            yield (table := TableRejects(stream, format == "tsv", decimal))
            table.flush()
        else:
            yield JsonRejects(stream)


@contextmanager
def rejects_draft(path: Path, inputs: Sequence[Path], is_dry_run: bool) -> Generator[IO[bytes]]:
    """The file gets its name only if the run succeeds, since it may replace an input."""
    if path.exists() and any(map(path.samefile, inputs)):
        _check_replaceable(path, is_dry_run)

    # Never replace a pipe, a device, or a log that /dev/stdout leads to. Append to it.
    is_device = path.parent in (Path("/dev"), Path("/dev/fd"))
    is_special = is_device or (path.exists() and not path.is_file())
    target = path if is_special else path.resolve()
    draft = target if is_special else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        stream = draft.open("ab" if is_special else "wb")
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}.", hint="Give --rejects another path.", code="bad-rejects"
        ) from error
    try:
        with stream:
            if not is_special and target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
        if not is_special:
            draft.replace(target)
    finally:
        if not is_special:
            draft.unlink(missing_ok=True)


def _check_replaceable(path: Path, is_dry_run: bool) -> None:
    """An input may be overwritten only if it is itself a file of rejects."""
    with path.open("rb") as stream:
        start = stream.read(2**20).replace(b"\0", b"")
    if is_dry_run or (start.strip() and REASONS_KEY.encode() not in start):
        raise InputError(
            f"{path} is an input, and would be lost.",
            hint="Give --rejects another name.",
            code="bad-rejects",
        )


def _bytes_text(cell: bytes) -> str:
    """Bytes as text if they are printable UTF-8, and otherwise as PostgreSQL writes them."""
    with suppress(UnicodeError):
        if (text := cell.decode()).isprintable():
            return text
    return f"\\x{cell.hex()}"


def _without_older_reasons(line: str, end_of_newer: int) -> str:
    older = f', "{REASONS_KEY}": '
    if not line.startswith(older, end_of_newer):
        return line
    try:
        _, end = json.JSONDecoder().raw_decode(line, end_of_newer + len(older))
    except (ValueError, RecursionError):
        return line
    return line[:end_of_newer] + line[end:]


def _json(value: Any) -> str:
    """Neither json nor orjson writes both a Decimal and a huge integer with all their digits."""
    match value:
        case Mapping():
            members = cast(Mapping[Any, Any], value).items()
            return "{" + ", ".join(f"{_quoted(str(k))}: {_json(v)}" for k, v in members) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_json, cast(Sequence[Any], value))) + "]"
        case Decimal():
            return str(value)
        case date():
            return _quoted(value.isoformat())
        case _:
            return _quoted(value, default=str)

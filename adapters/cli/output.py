"""Results to standard output and remarks to standard error. Users' text is printed as text."""

import logging
import sys
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from typing import TextIO

import orjson
from pydantic import BaseModel

from ...ontology.errors import Fault
from ...ontology.instants import instant_text, shortest_instant_text
from ...ontology.names import printable
from ...pinning.gate.results import FeedResult, PinResult

_ROWS_TO_SIZE_BY = 500


@dataclass
class Report:
    """What one command has given. `outcome.py` makes one JSON object of it when it ends."""

    result: bytes | None = None
    """A JSON object."""
    warnings: dict[str, Fault] = field(default_factory=dict[str, Fault])


_reports = [Report()]
"""The last is the running command's. Its other threads may warn too."""


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def warn(warning: Fault | str, code: str = "warning") -> None:
    """Print a warning once per command, even if it is both logged and part of a result."""
    warnings = _reports[-1].warnings
    if str(warning) not in warnings:
        say(f"warning: {warning}")
    if isinstance(warning, Fault):
        warnings[str(warning)] = warning
    else:
        warnings.setdefault(warning, Fault(warning, code=code))


def is_our_warning(record: logging.LogRecord) -> bool:
    return record.levelno == logging.WARNING and record.name.partition(".")[0] == "ontopin"


class _WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if is_our_warning(record):
            warn(record.getMessage(), getattr(record, "code", "warning"))


@contextmanager
def collecting() -> Generator[Report]:
    """Collect one command's report, with the warnings that ontopin logs meanwhile."""
    logger, handler = logging.getLogger("ontopin"), _WarningHandler()
    _reports.append(Report())
    logger.addHandler(handler)
    try:
        yield _reports[-1]
    finally:
        logger.removeHandler(handler)
        _reports.pop()


def print_json(result: BaseModel | Mapping[str, object] | bytes) -> None:
    """Give the command's one object. It is printed at the end, with any warnings and failure."""
    _reports[-1].result = result if isinstance(result, bytes) else _json_of(result)


def print_json_lines(items: Iterable[BaseModel | Mapping[str, object]]) -> None:
    """Print a list, or a part of it, at once."""
    write_lines(map(_json_of, items))


def write_lines(lines: Iterable[bytes], stream: TextIO | None = None) -> None:
    sys.stderr.flush()
    sys.stdout.flush()
    output = (stream or sys.stdout).buffer
    for line in lines:
        output.write(line + b"\n")
    output.flush()


def _json_of(item: BaseModel | Mapping[str, object]) -> bytes:
    return item.model_dump_json().encode() if isinstance(item, BaseModel) else orjson.dumps(item)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows as they come. Columns are sized by the first rows, and nothing is cut short."""
    from rich.cells import cell_len

    lines = ([_cell(value) for value in row] for row in chain([header] if header else [], rows))
    first = list(islice(lines, _ROWS_TO_SIZE_BY))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for number, cells in enumerate(chain(first, lines)):
        padded = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
        )
        line = "  ".join(padded).rstrip()
        is_bold = number == 0 and bool(header) and sys.stdout.isatty()
        print(f"\x1b[1m{line}\x1b[0m" if is_bold else line)


def print_result(result: PinResult, as_json: bool, heading: str | None = None) -> None:
    """`heading` says in words what was done, before the counts."""
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json(result)
    else:
        start = f"{printable(heading)}; " if heading else ""
        print(f"{start}elements: {summary(result)}")
    if isinstance(result, FeedResult) and result.as_of:
        say(f"The extract is as of {instant_text(result.as_of)}.")


def summary(result: PinResult) -> str:
    """Such as "2 created, 0 updated, 1 unchanged; commit 7". The caller adds "elements"."""
    counts = (
        f"{result.created:,} created, {result.updated:,} updated, {result.unchanged:,} unchanged"
    )
    if isinstance(result, FeedResult):
        counts += f", {result.ended:,} ended"
        counts += f", {result.matched:,} matched" if result.matched else ""
        counts += f", {result.overruled:,} overruled" if result.overruled else ""
    left_out = {"rejected": result.rejected, "skipped as zero-length": result.skipped}
    if records := ", ".join(f"{count:,} {fate}" for fate, count in left_out.items() if count):
        counts += f"; records: {records}"
    return f"{counts}; {written(result.commit)}"


def written(commit: int | None) -> str:
    return f"commit {commit}" if commit else "nothing written"


def with_remainder(listed: Sequence[str], count: int) -> list[str]:
    """The first few of `count` items, and then how many are left out."""
    unlisted = count - len(listed)
    return [*listed, f"and {unlisted:,} more"] if unlisted else list(listed)


def when(moment: datetime | None) -> str:
    """Midnight in UTC is shown as its date, and an unbounded time as dots."""
    return shortest_instant_text(moment) if moment else "..."


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return when(value)
    return "" if value is None else printable(str(value))

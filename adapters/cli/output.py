"""Results to standard output and remarks to standard error. Users' text is printed as text."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice

import orjson
from pydantic import BaseModel

from ...ontology.instants import instant_text
from ...pinning.write.results import PinResult

_ROWS_TO_SIZE_BY = 500


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_json(*items: BaseModel | Mapping[str, object]) -> None:
    print_json_lines(items)


def print_json_lines(items: Iterable[BaseModel | Mapping[str, object]]) -> None:
    sys.stdout.flush()
    for item in items:
        line = (
            item.model_dump_json().encode() if isinstance(item, BaseModel) else orjson.dumps(item)
        )
        sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Streams. Columns are sized by the first rows, and nothing is cut short."""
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


def print_result(result: PinResult, as_json: bool) -> None:
    for warning in result.warnings:
        say(f"warning: {warning}")
    if as_json:
        print_json(result)
    else:
        print(summary(result))


def summary(result: PinResult) -> str:
    counts = (
        f"{result.created:,} created, {result.updated:,} updated, {result.unchanged:,} unchanged"
    )
    rejected = f", {result.rejected:,} rejected" * bool(result.rejected)
    return f"{counts}{rejected}; " + (
        f"commit {result.commit}" if result.commit else "nothing written"
    )


def when(moment: datetime | None) -> str:
    """Midnight in UTC is shown as its date, and an unbounded time as dots."""
    return instant_text(moment).removesuffix("T00:00:00Z") if moment else "..."


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return when(value)
    return "" if value is None else printable(str(value))

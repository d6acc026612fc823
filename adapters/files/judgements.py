"""A table of judgements for `match --from`, such as a linkage tool's crosswalk."""

import csv
import os
from collections.abc import Iterator

from ...ontology.errors import InputError, place
from ...pinning.ledger.commits import Source
from ...pinning.ledger.records import Incoming
from ...pinning.matching.judging import Judgement
from .records.folders import inputs_at

_COLUMNS = "id", "element"


def read_judgements(path: str | os.PathLike[str]) -> tuple[list[Judgement], list[Source]]:
    """CSV or TSV with the columns `id` and `element`. An empty element stands for `--none`."""
    judgements: list[Judgement] = []
    files = inputs_at(path, None, None)
    for file in files:
        with file.text(newline="") as text:
            judgements += _read(iter(text), file.name)
    return judgements, [file.source for file in files]


def _read(lines: Iterator[str], name: str) -> Iterator[Judgement]:
    first = next(lines, "")
    separator = max(",;\t|", key=first.count)
    header = [cell.strip().casefold() for cell in next(csv.reader([first], delimiter=separator))]
    if not set(_COLUMNS) <= set(header):
        raise InputError(
            f"{place(name, 1)}: a table of judgements starts with the columns id and element.",
            hint="Give the feed's own id, and a reference such as Person/dana or an empty cell.",
        )
    rows = csv.reader(lines, delimiter=separator, strict=True)
    try:
        for cells in filter(lambda cells: any(map(str.strip, cells)), rows):
            id, element = (
                cells[at].strip() if at < len(cells) else "" for at in map(header.index, _COLUMNS)
            )
            if not id:
                raise csv.Error("its id is empty")
            yield Judgement(id, element or None, Incoming(None, name, rows.line_num + 1))
    except csv.Error as error:
        raise InputError(
            f"{place(name, rows.line_num + 1)}: {error}.", hint="Mend that row."
        ) from error

"""A table of judgements for `match --from`, such as a linkage tool's crosswalk."""

import os
from collections.abc import Iterator

from ...ontology.catalog import Catalog
from ...ontology.errors import BadValueError, InputError, place
from ...pinning.intake.vocabulary import Vocabulary
from ...pinning.ledger.commits import Source
from ...pinning.ledger.records import Incoming
from ...pinning.matching.judging import Judgement
from .records.columns import Columns
from .records.delimited import DelimitedFile
from .records.folders import inputs_at
from .records.rows import Dialect, Rows, fits
from .records.skipped import Skipped

_COLUMNS = "id", "element"
_FOUND_FROM_THE_FILE = Dialect(None, None, None, None, None)


def read_judgements(
    path: str | os.PathLike[str], catalog: Catalog
) -> tuple[list[Judgement], list[Source]]:
    """CSV or TSV with the columns `id` and `element`. An empty element stands for `--none`."""
    columns = Columns(Vocabulary(catalog), None, {}, Skipped(), also_known=_COLUMNS)
    judgements: list[Judgement] = []
    files = inputs_at(path, None, None)
    for file in files:
        with file.text(newline="") as text:
            rows = DelimitedFile(text, file.format, columns, _FOUND_FROM_THE_FILE).rows()
            judgements += _read(rows, file.name)
    return judgements, [file.source for file in files]


def _read(rows: Rows, name: str) -> Iterator[Judgement]:
    header = [cell.strip().casefold() for cell in rows.form.header]
    if any(header.count(column) != 1 for column in _COLUMNS):
        raise InputError(
            f"{place(name, rows.header_line or 1)}: a table of judgements has one column id and "
            "one column element.",
            hint="Give the feed's own id, and a reference such as Person/dana or an empty cell.",
        )
    for number, cells, problem in rows.lines:
        by_column = dict(zip(header, map(str.strip, cells), strict=False))
        if not (problem or fits(cells, header)):
            problem = BadValueError("its cells do not fit the header.", hint="Mend that row.")
        elif not (problem or by_column["id"]):
            problem = BadValueError("its id is empty.", hint="Give the feed's own id.")
        if problem:
            raise InputError(f"{place(name, number)}: {problem.problem}", hint=problem.hint)
        yield Judgement(by_column["id"], by_column["element"] or None, Incoming(None, name, number))

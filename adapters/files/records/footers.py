"""The lines that reports and SQL clients put among a table's rows: rulers, counts and totals."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from ....ontology.errors import BadValueError
from ....ontology.names import quoted
from .doubts import Doubts
from .rows import Line
from .typed_cells import is_empty

_LONGEST_FOOTER = 20

_RULE = "-=_\u2500\u2550"
_RULER = re.compile(rf"[{_RULE}+|:,;\s\u2500-\u257f]+")
_LONG_RULE = re.compile(rf"[{_RULE}]{{3}}")
_SHORT_RULE = re.compile(rf"[{_RULE}]{{2}}")
_CLIENTS_LINE = re.compile(
    r"\(\d[\d,]* (rows?|row\(s\)|Zeilen?|lignes?|filas?)( affected)?\)"
    r"|(\d[\d,]*|no) (rows?|records?|record\(s\)) (selected|in set|returned|fetched)\b.*"
    r"|```|COPY \d+|\\\.|\x1a|(Completion time|Time|Elapsed): \d.*",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"((grand|sub|overall)[- ]?)?(totals?|totaal|totale|sum|summe|somme|gesamt(summe|ergebnis)?)"
    r"( général| general| rows| records)?:?( \(.*\)|:? \d[\d,]*( \w+)?)?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"(sources?|notes?|rows|records|count):\s.*|(\*+|#|©)\s.*|page \d+( of \d+)?"
    r"|(report |data )?(generated|exported|printed|created|downloaded|updated)[: ].*"
    r"|\W*end of .*|\d[\d,]* (rows?|records?|items?)\b.*",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\W{0,3}\d[\d.,'\s]*\W{0,3}|-")


def is_ruler(text: str, *, is_under_header: bool = False) -> bool:
    rule = _SHORT_RULE if is_under_header else _LONG_RULE
    return bool(_RULER.fullmatch(text) and rule.search(text))


class Footers:
    """Drops totals and notes cautiously: a firm may be called Total, and `sync` would end it.

    A line is dropped only if no record follows it and it names no stored element. If all its cells
    are filled, one of its figures must also be the sum of its column.
    """

    def __init__(
        self, file: str, width: int, doubts: Doubts, is_stored: Callable[[Line], bool]
    ) -> None:
        self._file = file
        self._width = width
        self._doubts = doubts
        self._is_stored = is_stored
        self._count = 0
        self._sums = dict.fromkeys(range(width), 0.0)
        """The running sum of each column that has had only plain numbers."""

    def removed_from(self, lines: Iterable[Line]) -> Iterator[Line]:
        pending: list[Line] = []
        last_number = 0
        for line in lines:
            is_set_apart = bool(pending) or 0 < last_number < line.number - 1
            last_number = line.number
            if not pending and _starts_like_a_record(line.cells):
                yield self._counted(line)
                continue
            filled = [cell for cell in line.cells if not is_empty(cell)]
            if self._is_decoration(filled):
                self._pass_over(line, filled)
            elif _is_total(filled) or self._is_note(filled, is_set_apart):
                pending.append(line)
                if len(pending) > _LONGEST_FOOTER:
                    yield self._kept(pending.pop(0))
            else:
                yield from map(self._kept, pending)
                pending = []
                yield self._counted(line)
        for line in pending:
            if self._is_record(line):
                yield self._kept(line)
            else:
                self._pass_over(line, [cell for cell in line.cells if not is_empty(cell)])

    def _is_decoration(self, filled: Sequence[Any]) -> bool:
        first = filled[0]
        if not isinstance(first, str):
            return False
        if len(filled) == 1 and _CLIENTS_LINE.fullmatch(first.strip()):
            return True
        return bool(_RULER.fullmatch(first)) and is_ruler(
            " ".join(map(str, filled)), is_under_header=self._count == 0
        )

    def _is_note(self, filled: Sequence[Any], is_set_apart: bool) -> bool:
        if len(filled) > 1 or not isinstance(text := filled[0], str):
            return False
        is_sentence = self._width > 1 and len(text.split()) > 2
        return bool(_NOTE.fullmatch(text.strip())) or (is_set_apart and is_sentence)

    def _is_record(self, line: Line) -> bool:
        cells = line.cells[: self._width]
        is_full = len(cells) == self._width > 1 and not any(map(is_empty, cells))
        return (is_full and not self._may_add_up(cells)) or self._is_stored(line)

    def _may_add_up(self, cells: Sequence[Any]) -> bool:
        return any(
            at not in self._sums
            or (figure := _plain_number(cell)) is None
            or figure == self._count
            or math.isclose(figure, self._sums[at], abs_tol=0.5)
            for at, cell in enumerate(cells)
            if at > 0
        )

    def _counted(self, line: Line) -> Line:
        self._count += 1
        for at in [at for at in self._sums if at < len(line.cells)]:
            if (number := _plain_number(line.cells[at])) is not None:
                self._sums[at] += number
            elif not is_empty(line.cells[at]):
                del self._sums[at]
        return line

    def _kept(self, line: Line) -> Line:
        label = next(cell for cell in line.cells if not is_empty(cell))
        doubt = BadValueError(
            f"{quoted(label.strip())} looks like a total or a note, but is read as a record.",
            hint="If it is none, remove it.",
            code="footer-kept",
        )
        self._doubts.of_row(self._file, line.number, doubt)
        return self._counted(line)

    def _pass_over(self, line: Line, filled: Sequence[Any]) -> None:
        text = " ".join(str(cell).strip() for cell in filled)
        if is_ruler(text, is_under_header=True):
            doubt = BadValueError("this ruler is passed over.", code="ruler")
        else:
            doubt = BadValueError(
                f"{quoted(text)} is taken for a footer, and passed over.",
                hint=f"If line {line.number} is a record, move it above another.",
                code="footer",
            )
        self._doubts.of_row(self._file, line.number, doubt)


def _starts_like_a_record(cells: Sequence[Any]) -> bool:
    """A quick test that most rows pass. A note has one cell, and a total or ruler starts as one."""
    if len(cells) < 2 or type(first := cells[0]) is not str or is_empty(cells[1]):
        return False
    label = first.strip()
    return bool(label) and not (_RULER.fullmatch(label) or _TOTAL.fullmatch(label))


def _is_total(filled: Sequence[Any]) -> bool:
    label, *figures = filled
    return bool(isinstance(label, str) and _TOTAL.fullmatch(label.strip())) and all(
        _plain_number(figure) is not None or _FIGURE.fullmatch(str(figure).strip())
        for figure in figures
    )


def _plain_number(cell: object) -> float | None:
    try:
        return float(cell) if isinstance(cell, str | int | float | Decimal) else None
    except (ValueError, OverflowError):
        return None

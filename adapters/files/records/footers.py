"""The lines that reports and SQL clients put among a table's rows: rulers, counts and totals."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ....ontology.errors import BadValueError, InputError, place
from ....ontology.names import quoted
from ....ontology.vocabulary import XSD
from .notation import Notation
from .number_formats import Formatted
from .rows import Line
from .skipped import Skipped
from .typed_cells import NOT_CALCULATED, is_empty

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
_COULD_BE_A_NAME = re.compile("total|totale|sum|somme", re.IGNORECASE)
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


class _Suspect(NamedTuple):
    """A line that looks like a total or a note."""

    line: Line
    filled: Sequence[Any]
    """Its cells that are not empty. The first is its label."""
    is_set_apart: bool


class Footers:
    """Drops totals and notes cautiously: a firm may be called Total, and `sync` would end it.

    A line that names a stored element is a record. So is one that is labelled just "Total", if it
    fills every column and adds up none. A line at the end that adds up a column is dropped. If the
    line could be either, the table is refused until `--totals` says which.
    """

    def __init__(
        self,
        file: str,
        width: int,
        notation: Notation,
        skipped: Skipped,
        is_stored: Callable[[Line], bool],
        totals: Literal["skip", "keep"] | None,
    ) -> None:
        self._file = file
        self._width = width
        self._spell = notation.speller(XSD.decimal)
        self._has_points = notation.decimal != "," and not notation.has_semicolons
        self._is_sheet = notation.has_formats
        self._skipped = skipped
        self._is_stored = is_stored
        self._totals = totals
        self._count = 0
        self._sums = dict.fromkeys(range(1, width), 0.0)
        """The running sum of each column that has had only numbers."""

    def removed_from(self, lines: Iterable[Line]) -> Iterator[Line]:
        pending: list[_Suspect] = []
        latest: Line | None = None
        for line in lines:
            previous, latest = latest, line
            if not pending and _starts_like_a_record(line.cells):
                yield self._counted(line)
                continue
            filled = [cell for cell in line.cells if not is_empty(cell)]
            is_set_apart = bool(pending) or self._has_gap(previous, line)
            if self._is_decoration(filled):
                self._pass_over(line, filled)
            elif self._totals != "keep" and (
                _is_total(filled) or self._is_note(filled, is_set_apart)
            ):
                pending.append(_Suspect(line, filled, is_set_apart))
                if len(pending) > _LONGEST_FOOTER:
                    yield from self._records_among([pending.pop(0)], are_last=False)
            else:
                yield from self._records_among(pending, are_last=False)
                pending = []
                yield self._counted(line)
        yield from self._records_among(pending, are_last=True)

    def _has_gap(self, previous: Line | None, line: Line) -> bool:
        """True if an empty line comes between. In text, a row may itself take several lines."""
        if previous is None:
            return False
        breaks = 0 if self._is_sheet else sum(cell.count("\n") for cell in previous.cells)
        return previous.number + breaks + 1 < line.number

    def _records_among(self, suspects: Sequence[_Suspect], are_last: bool) -> Iterator[Line]:
        for suspect in suspects:
            line, filled, _ = suspect
            if self._is_stored(line) or (self._totals is None and self._is_record(suspect)):
                yield self._counted(line)
            elif self._totals == "skip" or self._is_footer(suspect, are_last):
                self._pass_over(line, filled)
            else:
                raise InputError(
                    f"{place(self._file, line.number)}: {quoted(filled[0].strip())} could be a "
                    "record, or a total or a note.",
                    hint="If such lines are records, add --totals keep. If not, add --totals skip.",
                    code="total-or-record",
                )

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

    def _is_record(self, suspect: _Suspect) -> bool:
        if not _COULD_BE_A_NAME.fullmatch(suspect.filled[0].strip()):
            return False
        is_full = len(suspect.filled) >= self._width > 1
        return self._count == 0 or (is_full and self._adds_up(suspect.line) is False)

    def _is_footer(self, suspect: _Suspect, is_last: bool) -> bool:
        line, filled, is_set_apart = suspect
        if not is_last:
            return False
        if self._width == 1:
            return is_set_apart
        if adds_up := self._adds_up(line):
            return True
        is_surely_label = is_set_apart or not _COULD_BE_A_NAME.fullmatch(filled[0].strip())
        return len(filled) < self._width and (is_surely_label or adds_up is None)

    def _adds_up(self, line: Line) -> bool | None:
        """Whether a figure is the sum or the count of its column, or `None` if that is unknown."""
        _, *figures = (at for at, cell in enumerate(line.cells) if not is_empty(cell))
        is_known = True
        for at in figures:
            figure, total = self._number(line.cells[at]), self._sums.get(at)
            if line.cells[at] is NOT_CALCULATED or figure == self._count:
                return True
            if figure is None or total is None:
                is_known = False
            elif math.isclose(figure, total, abs_tol=0.5):
                return True
        return False if is_known else None

    def _counted(self, line: Line) -> Line:
        self._count += 1
        for at in [at for at in self._sums if at < len(line.cells)]:
            if (number := self._number(line.cells[at])) is not None:
                self._sums[at] += number
            elif not is_empty(line.cells[at]):
                del self._sums[at]
        return line

    def _number(self, cell: object) -> float | None:
        cell = cell.value if isinstance(cell, Formatted) else cell
        try:
            if isinstance(cell, str):
                is_plain = self._has_points and cell.replace(".", "", 1).isdigit()
                return float(cell if is_plain else self._spell(cell)) if cell else None
            return float(cell) if isinstance(cell, int | float) else None
        except (ValueError, OverflowError):
            return None

    def _pass_over(self, line: Line, filled: Sequence[Any]) -> None:
        text = " ".join(str(cell).strip() for cell in filled)
        if is_ruler(text, is_under_header=True):
            part = BadValueError("this ruler is passed over.", code="ruler")
        else:
            part = BadValueError(
                f"{quoted(text)} is taken for a total or a note, and passed over.",
                hint="If it is a record, add --totals keep.",
                code="footer",
            )
        self._skipped.note(self._file, line.number, part)


def _starts_like_a_record(cells: Sequence[Any]) -> bool:
    """A quick test that most rows pass. A note has one cell, and a total or ruler starts as one."""
    if len(cells) < 2 or type(first := cells[0]) is not str or is_empty(cells[1]):
        return False
    label = first.strip()
    return bool(label) and not (_RULER.fullmatch(label) or _TOTAL.fullmatch(label))


def _is_total(filled: Sequence[Any]) -> bool:
    label, *figures = filled
    return bool(isinstance(label, str) and _TOTAL.fullmatch(label.strip())) and all(
        figure is NOT_CALCULATED or _is_number(figure) or _FIGURE.fullmatch(str(figure).strip())
        for figure in figures
    )


def _is_number(cell: object) -> bool:
    return isinstance(cell, Formatted) and isinstance(cell.value, int | float)

"""Rewrites values, as people write them in a table, in XSD's forms: "1.234,5" as "1234.5".

Text in an unknown form is passed on unchanged, for intake to accept or refuse.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ....ontology.errors import BadValueError, InputError
from ....ontology.literals import DURATIONS, FLOATS, INSTANTS, INTEGER_RANGES, NUMBERS
from ....ontology.names import folded, quoted
from ....ontology.vocabulary import XSD
from .dates import Dates, time_of_day

_TRUTH = {
    **dict.fromkeys(["yes", "y", "t", "1.0"], "true"),
    **dict.fromkeys(["no", "n", "f", "0.0"], "false"),
}
_INFINITIES = {"inf": "INF", "infinity": "INF", "-inf": "-INF", "-infinity": "-INF"}

_SPACING = " '\u00a0\u202f\u2009\u2019"
_NUMBER_WITH = {
    mark: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}([{other}{_SPACING}])(?:\d{{2,3}}\3)*\d{{3}})"
        rf"(?:[{mark}](\d*))?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,][^()]*)\)|([\d.,].*?) ?-")
_CURRENCY_CODE = re.compile(r"[A-Z]{3}\s?[-\d.,\s]+|[-\d.,\s]+[A-Z]{3}")
_SQL_BYTES = re.compile(r"\\x[0-9a-f]+|(\\x[0-9A-F]{2})++|0x[0-9A-Fa-f]+")
_LONGEST = 2_000


@dataclass(frozen=True)
class Notation:
    """How one table writes its values. A `ValueError` names the option that settles a doubt."""

    dates: Dates
    decimal: str | None = None
    nulls: frozenset[str] = frozenset()
    """The texts that stand for no value. If "" is among them, all others are real text."""
    verbatim: frozenset[str] = frozenset()
    """The folded names of the columns whose cells mean just what they say."""
    is_padded: bool = False
    """True if the white space around a cell is no part of it."""
    has_own_null: bool = False
    """True for a format such as JSON or Parquet, in which "NULL" can only be text."""
    has_formats: bool = False
    """True for a workbook, whose numbers and dates come with the formats that show them."""
    has_semicolons: bool = False
    """Spreadsheets separate cells with semicolons where the decimal mark is a comma."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(
                f'--decimal is "." or ",", not {quoted(self.decimal)}.', code="bad-option"
            )

    def is_verbatim(self, *names: str) -> bool:
        return not self.verbatim.isdisjoint(map(folded, names))

    def speller(self, datatype: str | None) -> Callable[[str], str]:
        """Text, and whatever has no datatype, stays exactly as it is written."""
        if datatype in NUMBERS:
            return partial(self._number, datatype)
        if datatype in INSTANTS:
            return self.dates.instant
        if datatype in DURATIONS:
            return self.dates.duration
        others: dict[str | None, Callable[[str], str]] = {
            XSD.date: self.dates.date,
            XSD.time: time_of_day,
            XSD.boolean: lambda cell: _TRUTH.get(cell.strip().lower(), cell),
            XSD.gYear: lambda cell: cell.removesuffix(".0"),
            XSD.hexBinary: _hex,
        }
        return others.get(datatype, str)

    def _number(self, datatype: str | None, cell: str) -> str:
        if cell.isdigit() or len(cell) > _LONGEST:
            return cell
        written = cell.strip()
        text = written.replace("\u2212", "-")
        if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
            text = f"-{negative[1] or negative[2]}"
        point = _number_with(".", text)
        may_be_comma = "," in text or datatype in INTEGER_RANGES or self.has_semicolons
        if point and (self.decimal == "." or not (self.decimal or may_be_comma)):
            return point
        comma = _number_with(",", text)
        if not (number := point or comma):
            _check_has_no_unit(written)
            return _INFINITIES.get(text.lower(), cell) if datatype in FLOATS else cell
        if self.decimal == "," and comma:
            return comma
        if self.decimal:
            raise BadValueError(
                f"{quoted(written)} is not a number with --decimal {self.decimal}",
                code="decimal-mark",
            )
        if point and comma and point != comma:
            raise BadValueError(
                f"{quoted(written)} could be {point} or {comma}.",
                hint='Name the decimal mark with --decimal "." or --decimal ",".',
                code="decimal-mark",
            )
        if not point and not self.has_semicolons:
            raise BadValueError(
                f"{quoted(written)} is a number only if its decimal mark is a comma.",
                hint='If it is, add --decimal ",".',
                code="decimal-mark",
            )
        return number


def _hex(cell: str) -> str:
    """Strip the prefixes with which PostgreSQL, DuckDB and MySQL write bytes."""
    return cell.replace("\\x", "").removeprefix("0x") if _SQL_BYTES.fullmatch(cell) else cell


def _number_with(mark: str, text: str) -> str | None:
    found = _NUMBER_WITH[mark].fullmatch(text)
    if not found or not (found[2] or found[4]):
        return None
    sign, whole, spacer, fraction, exponent = found.groups("")
    digits = whole.replace(spacer, "")
    return f"{sign}{digits}.{fraction}{exponent}" if fraction else f"{sign}{digits}{exponent}"


def _check_has_no_unit(text: str) -> None:
    if _CURRENCY_CODE.fullmatch(text) or any(unicodedata.category(c) == "Sc" for c in text):
        raise BadValueError(
            f"{quoted(text)} has a currency sign, which a number cannot keep.",
            hint="Save the column as plain numbers, with the currency in a column of its own.",
            code="number-with-unit",
        )
    if text.endswith("%"):
        raise BadValueError(
            f"{quoted(text)} has a percent sign, and could mean that number or its hundredth.",
            hint="Save the column as plain numbers.",
            code="number-with-unit",
        )

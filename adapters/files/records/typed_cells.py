"""Cells from typed sources such as Parquet: missing values, bad cells, and times in any year."""

import math
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from ....ontology.errors import BadValueError
from ....ontology.literals import reader
from ....ontology.vocabulary import XSD

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NANOS_IN_DAY = 86_400 * 10**9

_DAYS_IN_400_YEARS = 146_097


class BadCell(NamedTuple):
    """A cell that gives no value. It is a fault of its row, unless its column is dropped."""

    text: str
    error: BadValueError

    def __str__(self) -> str:
        return self.text


NOT_CALCULATED = BadCell(
    "#NOT CALCULATED",
    BadValueError(
        "this cell has a formula whose result was never calculated.",
        hint="Open the workbook in a spreadsheet, recalculate it and save it, or have the program "
        "write values.",
        code="not-calculated",
    ),
)


def is_nan(cell: object) -> bool:
    return isinstance(cell, float) and math.isnan(cell)


def is_empty(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell == [] or is_nan(cell)


def whole_number(cell: object) -> int | None:
    """A data frame turns a column of whole numbers into floats as soon as one is missing."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else None
    if isinstance(cell, Decimal):
        is_whole = cell.is_finite() and cell.adjusted() < 77 and cell == cell.to_integral_value()
        return int(cell) if is_whole else None
    return cell if type(cell) is int else None


def day_text(days_since_1970: int) -> str:
    """A date in any year. The calendar repeats itself every 400 years."""
    cycles, days = divmod(days_since_1970, _DAYS_IN_400_YEARS)
    day = date(1970, 1, 1) + timedelta(days)
    year = day.year + 400 * cycles
    return f"{'-' if year < 0 else ''}{abs(year):04}-{day:%m-%d}"


def moment_text(nanos_since_1970: int) -> str:
    """A date and time in any year, to the nanosecond, and without an offset."""
    days, nanos = divmod(nanos_since_1970, NANOS_IN_DAY)
    return f"{day_text(days)}T{clock_text(nanos)}"


def clock_text(nanos_since_midnight: int) -> str:
    seconds, nanos = divmod(nanos_since_midnight, NANOS["s"])
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{nanos:09}".rstrip("0") if nanos else clock


def duration_text(months: int, nanos: int) -> str:
    if months * nanos < 0:
        raise BadValueError(
            "a duration cannot go forward in months and back in days, or the reverse.",
            hint="Give it in days.",
            code="bad-duration",
        )
    sign = "-" if months < 0 or nanos < 0 else ""
    seconds, fraction = divmod(abs(nanos), NANOS["s"])
    return reader(XSD.duration)(f"{sign}P{abs(months)}MT{seconds}.{fraction:09}S", None)

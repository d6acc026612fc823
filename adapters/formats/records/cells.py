"""Numbers, dates and truth values as people write them in a table, respelled for the pinner.

What is in no form known here is passed on as it is, for the pinner to accept or refuse.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial

from ....ontology.errors import BadValueError, InputError
from ....ontology.literals import INSTANTS, INTEGER_RANGES, NUMBERS, TEXTS
from ....ontology.names import quoted
from ....ontology.vocabulary import XSD

_TRUTH = {"yes": "true", "y": "true", "t": "true", "no": "false", "n": "false", "f": "false"}

_SPACING = " '\u00a0\u202f\u2009\u2019"
_NUMBER_WITH = {
    mark: re.compile(
        rf"([+-]?)(\d*|[1-9]\d{{0,2}}([{other}{_SPACING}])(?:\d{{2,3}}\3)*\d{{3}})"
        rf"(?:[{mark}](\d*))?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_LONGEST = 2_000

_MONTHS = "january february march april may june july august september october november december"
_DATES = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(st|nd|rd|th|\.)?[-/ ](?P<month>[a-z]{3,9})[.,]?[-/ ](?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_DOUBTFUL_DATE = re.compile(r"\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\1(\d\d|\d{4})", re.ASCII)
_CLOCK = re.compile(
    r"(?:^|T|,? +)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\s?(?:([AP])\.?M\.?)?"
    r" ?(?:(Z|UTC|GMT)|([+-]\d\d(?::?\d\d)?))?$",
    re.IGNORECASE,
)
_DIRECTIVES = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "DD": "%d",
    "D": "%d",
}
_TELLS_THE_TIME = re.compile("%[HIXc]")


@dataclass(frozen=True)
class Notation:
    """How one table writes its values. A `ValueError` names the option that settles a doubt."""

    date_format: str | None = None
    decimal: str | None = None
    has_semicolons: bool = False
    """Spreadsheets separate with those where the decimal mark is a comma."""

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'--decimal is "." or ",", not {quoted(self.decimal)}.')
        if self.date_format is None:
            return
        probe = datetime(2003, 11, 25, tzinfo=UTC)
        with suppress(ValueError, re.error):
            if self._by_pattern(probe.strftime(self._pattern)).startswith("2003-11-25"):
                return
        raise InputError(
            f"--date-format {quoted(self.date_format)} does not give a day, a month and a year.",
            hint="Write it like DD/MM/YYYY or %m/%d/%y.",
        )

    def speller(self, datatype: str | None) -> Callable[[str], str]:
        """Text, and whatever has no datatype, stays exactly as it is written."""
        if datatype is None or datatype in TEXTS:
            return str
        if datatype in NUMBERS:
            return partial(self._number, datatype in INTEGER_RANGES)
        if datatype in INSTANTS:
            return self._instant
        return {XSD.date: self._date, XSD.time: _time, XSD.boolean: _truth}.get(datatype, str)

    def _number(self, is_whole: bool, cell: str) -> str:
        if cell.isdigit() or len(cell) > _LONGEST:
            return cell
        text = cell.strip().replace("\u2212", "-")
        readings = {mark: found for mark in ".," if (found := _number_with(mark, text))}
        if not readings:
            return cell
        if self.decimal:
            if self.decimal not in readings:
                raise ValueError(f"{quoted(text)} is not a number with --decimal {self.decimal}")
            return readings[self.decimal]
        point, comma = readings.get("."), readings.get(",")
        # The point is taken for granted only where nothing speaks against it.
        if point and comma and point != comma and ("," in text or is_whole or self.has_semicolons):
            raise BadValueError(
                f"{quoted(text)} could be {point} or {comma}.",
                hint='Name the decimal mark with --decimal "." or --decimal ",".',
            )
        if not point and not self.has_semicolons:
            raise BadValueError(
                f'{quoted(text)} is a number only with --decimal ",".', hint="Add that."
            )
        return point or readings[","]

    def _date(self, cell: str) -> str:
        """Spreadsheets and data frames write a date as its midnight."""
        return re.sub(r"T00:00:00(\.0+)?$", "", self._instant(cell))

    def _instant(self, cell: str) -> str:
        text = cell.strip()
        if len(text) > 100:
            return cell
        if self.date_format:
            with suppress(ValueError):
                return self._by_pattern(text)
        clock = _CLOCK.search(text)
        day = self._day(text[: clock.start()] if clock else text)
        if day is None:
            return cell
        return f"{day}T{_time_of(clock)}" if clock else day

    def _day(self, text: str) -> str | None:
        if self.date_format:
            with suppress(ValueError):
                return self._by_pattern(text)
        for pattern in _DATES:
            if (found := pattern.fullmatch(text)) and (month := _month(found["month"])):
                return f"{found['year']}-{month:0>2}-{found['day']:0>2}"
        if not _DOUBTFUL_DATE.fullmatch(text):
            return None
        if self.date_format:
            raise ValueError(f"{quoted(text)} does not fit --date-format {self.date_format}.")
        raise BadValueError(
            f"{quoted(text)} is a date that countries write in different orders.",
            hint="Name the order with --date-format, like DD/MM/YYYY or MM/DD/YY.",
        )

    def _by_pattern(self, text: str) -> str:
        moment = datetime.strptime(text, self._pattern)  # noqa: DTZ007 (--timezone comes later)
        return (moment if _TELLS_THE_TIME.search(self._pattern) else moment.date()).isoformat()

    @cached_property
    def _pattern(self) -> str:
        written = self.date_format or ""
        if "%" in written:
            return written
        return re.sub("|".join(_DIRECTIVES), lambda found: _DIRECTIVES[found[0]], written.upper())


def _number_with(mark: str, text: str) -> str | None:
    found = _NUMBER_WITH[mark].fullmatch(text)
    if not found or not (found[2] or found[4]):
        return None
    sign, whole, spacer, fraction, exponent = found.groups("")
    return f"{sign}{whole.replace(spacer, '')}{'.' * bool(fraction)}{fraction}{exponent}"


def _month(written: str) -> str | None:
    if written.isdigit():
        return written
    names = enumerate(_MONTHS.split(), 1)
    return next((str(number) for number, name in names if name.startswith(written.lower())), None)


def _time(cell: str) -> str:
    clock = _CLOCK.match(cell.strip())
    return _time_of(clock) if clock else cell


def _time_of(clock: re.Match[str]) -> str:
    written_hour, minute, seconds, half, utc, offset = clock.groups("")
    hour = int(written_hour)
    if half and not 1 <= hour <= 12:
        raise ValueError(f"{quoted(clock[0].strip())} is not a time of day.")
    if half:
        hour = hour % 12 + 12 * (half.upper() == "P")
    return f"{hour:02}:{minute}{seconds.replace(',', '.') or ':00'}{'Z' if utc else offset}"


def _truth(cell: str) -> str:
    return _TRUTH.get(cell.strip().lower(), cell)

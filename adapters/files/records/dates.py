"""Rewrites dates, times and durations, as tables write them, in ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

from ....ontology.errors import BadValueError, InputError
from ....ontology.names import quoted
from .typed_cells import NANOS, NANOS_IN_DAY, duration_text, moment_text

_LONGEST = 100
_NAME_THE_CENTURY = "Name the earliest year with --century-from, like --century-from 1950."

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DATES = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(st|nd|rd|th|\.)?[-/ ](?P<month>[a-z]{3,9})[.,]?[-/ ](?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? +(?P<day>\d\d?)(st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_NEEDS_NO_RESPELLING = re.compile(
    r"(?!0000)\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.IGNORECASE)
_DOUBTFUL_DATE = re.compile(r"\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\1(\d\d|\d{4})", re.ASCII)
_CLOCK = re.compile(
    r"(?:^|T|,? +)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\s?(?:([AP])\.?M\.?)?"
    r" ?(?:(Z|UTC|GMT)|([+-]\d\d)(?::?(\d\d))?)?$",
    re.IGNORECASE,
)
_MIDNIGHT = re.compile(r"T00:00:00(\.0+)?(Z|[+-]00:00)?$")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE]\+?\d\d?)?", re.ASCII)
_ZERO_DATE = re.compile(r"0000-00-00")
_BEFORE_YEAR_1 = re.compile(r"(-\d{4,}|0000)-\d\d-\d\d|\d.*\d \(?BCE?\b")
_AFTER_YEAR_9999 = re.compile(r"\+?[1-9]\d{4,}-\d\d-\d\d")
# The first and the last day of the calendar, as they come out in another zone.
_OPEN_BOUND = {
    "valid_from": re.compile(r"-inf(inity)?$|0000-12-31", re.IGNORECASE),
    "valid_to": re.compile(r"\+?inf(inity)?$|\+?10000-01-01", re.IGNORECASE),
}
_SQL_DURATION = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mon(?:th)?s? ?)?(?:([+-]?\d+) days?,? ?)?"
    r"(?:([+-]?)(\d+):(\d\d):(\d\d(?:\.\d{1,9})?))?",
    re.ASCII,
)
# If one code is a prefix of another, the longer comes first.
_DIRECTIVES = {
    **dict.fromkeys(["YYYY", "RRRR"], "%Y"),
    **dict.fromkeys(["YY", "RR"], "%y"),
    **dict.fromkeys(["MONTH", "MMMM"], "%B"),
    **dict.fromkeys(["MON", "MMM"], "%b"),
    **dict.fromkeys(["DDDD", "DAY", "EEEE"], "%A"),
    **dict.fromkeys(["DDD", "EEE"], "%a"),
    **dict.fromkeys(["HH24", "HH12", "HH", "H"], "%H"),
    **dict.fromkeys(["MI", "NN"], "%M"),
    **dict.fromkeys(["AM/PM", "AM", "PM", "TT", "A"], "%p"),
    **dict.fromkeys(["TZH:TZM", "XXX", "ZZZ", "ZZ", "Z"], "%z"),
    **dict.fromkeys(["MM", "M"], "%m"),
    **dict.fromkeys(["DD", "D"], "%d"),
    **dict.fromkeys(["SS", "S"], "%S"),
}
_LETTERS = re.compile("|".join(_DIRECTIVES))
_FRACTION = re.compile(r"(?<=SS[.,])(S+|F+\d?|0+)")
_QUOTED_T = re.compile("['\"]T['\"]")
_MONTH_THAT_IS_MINUTE = re.compile(r"(?<=%H)([:.]?)%m")
_TIME = re.compile("%[HIXc]")
_TIME_AT_END = re.compile(r"[ ,T]*%[HIX](?!.*%[dmbBYy]).*")
_PROBE = datetime(2003, 11, 25, tzinfo=UTC)


class _DatePattern:
    """`--date-format`, in the letters of spreadsheets, SQL and Java, or those of `strptime`."""

    def __init__(self, written: str) -> None:
        self.written = written
        self._whole = written if "%" in written else _for_strptime(written)
        self._day = _TIME_AT_END.sub("", self._whole)
        self.has_short_year = "%y" in self._whole
        with suppress(ValueError, re.error):
            probed = self.read(_PROBE.strftime(self._whole))
            if probed and probed[0].date() == _PROBE.date():
                return
        raise InputError(
            f"--date-format {quoted(written)} does not give a day, a month and a year.",
            hint="Write it like DD/MM/YYYY, DD-MON-YY HH:mm or %m/%d/%y.",
            code="bad-option",
        )

    def read(self, text: str) -> tuple[datetime, bool] | None:
        """The moment, and whether the text gave a time. The pattern's time is optional."""
        for pattern in dict.fromkeys([self._whole, self._day]):
            # 1022024 has lost a zero, and strptime would make a date of it all the same.
            if text.isdigit() and len(text) != len(_PROBE.strftime(pattern)):
                continue
            with suppress(ValueError):
                moment = datetime.strptime(text, pattern)  # noqa: DTZ007 (--timezone comes later)
                return moment, bool(_TIME.search(pattern))
        return None


def _for_strptime(written: str) -> str:
    letters = _FRACTION.sub("%f", _QUOTED_T.sub("T", written.upper()))
    pattern = _LETTERS.sub(lambda found: _DIRECTIVES[found[0]], letters)
    pattern = _MONTH_THAT_IS_MINUTE.sub(r"\1%M", pattern)
    return pattern.replace("%H", "%I") if "%p" in pattern else pattern


class Dates:
    """Text in an unknown form is passed on unchanged, for intake to accept or refuse."""

    def __init__(self, format: str | None, century_from: int | None, epoch: str | None) -> None:
        self._pattern = None if format is None else _DatePattern(format)
        self._century_from = century_from
        self._epoch = epoch
        if century_from is not None and not 1000 <= century_from <= 9900:
            raise InputError(
                f"--century-from cannot be {century_from}.",
                hint="Give the earliest year that two digits stand for, like 1930.",
                code="bad-option",
            )

    def bound(self, key: str, cell: str) -> str:
        """Read a bound. "infinity" becomes 9999-12-31 or 0001-01-01, which stand for no bound."""
        if key in _OPEN_BOUND and _OPEN_BOUND[key].match(cell.strip()):
            return (date.min if key == "valid_from" else date.max).isoformat()
        return self.instant(cell)

    def date(self, cell: str) -> str:
        """Spreadsheets and data frames write a date as its midnight."""
        return _MIDNIGHT.sub("", self.instant(cell))

    def instant(self, cell: str) -> str:
        if not self._pattern and _NEEDS_NO_RESPELLING.fullmatch(cell):
            return cell
        text = cell.strip()
        if len(text) > _LONGEST:
            return cell
        if whole := self._by_pattern(text):
            return whole
        if self._epoch and _NUMBER.fullmatch(text):
            text = f"{moment_text(self._nanos(text))}Z"
        _check_on_calendar(text)
        clock = _CLOCK.search(text)
        day = self._day(text[: clock.start()] if clock else text)
        if day is None:
            return cell
        return f"{day}T{_time_of(clock)}" if clock else day

    def duration(self, cell: str) -> str:
        """Read a duration as pandas, DuckDB and PostgreSQL write it: `1 day 02:00:00`."""
        text = cell.strip()
        if len(text) > _LONGEST:
            return cell
        if _NUMBER.fullmatch(text):
            return duration_text(0, self._nanos(text))
        if not (found := _SQL_DURATION.fullmatch(text)):
            return cell
        years, months, days, sign, hours, minutes, seconds = found.groups("0")
        clock = int((int(hours) * 3600 + int(minutes) * 60 + Decimal(seconds)) * NANOS["s"])
        nanos = int(days) * NANOS_IN_DAY + (-clock if sign == "-" else clock)
        return duration_text(int(years) * 12 + int(months), nanos)

    def _nanos(self, number: str) -> int:
        if self._epoch is None:
            raise _mere_number(number)
        return round(Decimal(number) * NANOS[self._epoch])

    def _day(self, text: str) -> str | None:
        if day := self._by_pattern(text):
            return day
        text = _WEEKDAY.sub("", text)
        for pattern in _DATES:
            if (found := pattern.fullmatch(text)) and (month := _month(found["month"])):
                return f"{found['year']}-{month:0>2}-{found['day']:0>2}"
        if _NUMBER.fullmatch(text):
            raise _mere_number(text)
        if not (doubtful := _DOUBTFUL_DATE.fullmatch(text)):
            return None
        if self._pattern:
            raise BadValueError(
                f"{quoted(text)} does not fit --date-format {self._pattern.written}.",
                hint="Mend the cell, or the pattern.",
                code="bad-time",
            )
        needs_century = len(doubtful[3]) == 2 and self._century_from is None
        raise BadValueError(
            f"{quoted(text)} is a date that countries write in different orders.",
            hint="Name the order with --date-format, like DD/MM/YYYY, MM/DD/YY or DD-MON-YY. "
            + (_NAME_THE_CENTURY if needs_century else ""),
            code="ambiguous-date",
        )

    def _by_pattern(self, text: str) -> str | None:
        if not (self._pattern and (found := self._pattern.read(text))):
            return None
        moment, tells_the_time = found
        written = (moment if tells_the_time else moment.date()).isoformat()
        if not self._pattern.has_short_year:
            return written
        if (first := self._century_from) is None:
            raise BadValueError(
                f"{quoted(text)} has a year of two digits, which could be in any century.",
                hint=_NAME_THE_CENTURY,
                code="two-digit-year",
            )
        year = first + (moment.year - first) % 100
        return f"{year}-{written.partition('-')[2]}"


def time_of_day(cell: str) -> str:
    clock = _CLOCK.match(cell.strip())
    return _time_of(clock) if clock else cell


def _mere_number(text: str) -> BadValueError:
    return BadValueError(
        f"{quoted(text)} is a number, not a date or a length of time.",
        hint="If it counts seconds or milliseconds, add --epoch s or --epoch ms. If a spreadsheet "
        "wrote it, format its column as dates.",
        code="number-as-time",
    )


def _check_on_calendar(text: str) -> None:
    if _ZERO_DATE.match(text):
        raise BadValueError(
            f"{quoted(text)} is what MySQL writes for no date.",
            hint=f"Add --null {quoted(text)}.",
            code="null-marker",
        )
    if _BEFORE_YEAR_1.match(text):
        cause = "before the year 1"
    elif _AFTER_YEAR_9999.match(text):
        cause = "after the year 9999"
    elif text.lstrip("+-").lower() == "infinity":
        cause = "on no day, and only valid_from and valid_to can be open"
    else:
        return
    raise BadValueError(
        f"{quoted(text)} is {cause}.",
        hint="Times are in the years 1 to 9999. Leave the cell empty, or keep it as text.",
        code="bad-time",
    )


def _month(written: str) -> str | None:
    if written.isdigit():
        return written
    names = enumerate(MONTHS, 1)
    return next((str(number) for number, name in names if name.startswith(written.lower())), None)


def _time_of(clock: re.Match[str]) -> str:
    written_hour, minute, seconds, half, utc, offset_hours, offset_minutes = clock.groups("")
    hour = int(written_hour)
    if half and not 1 <= hour <= 12:
        raise BadValueError(
            f"{quoted(clock[0].strip())} is not a time of day.",
            hint="With AM or PM, the hour is from 1 to 12.",
            code="bad-time",
        )
    if half:
        hour = hour % 12 + (12 if half.upper() == "P" else 0)
    offset = f"{offset_hours}:{offset_minutes or '00'}" if offset_hours else ""
    return f"{hour:02}:{minute}{seconds.replace(',', '.') or ':00'}{'Z' if utc else offset}"

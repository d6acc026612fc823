"""`--date-format`, in the letters of spreadsheets, SQL and Java, or in those of `strptime`."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from ....ontology.errors import InputError
from ....ontology.names import quoted

# Where one starts another, the longer comes first.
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


class DatePattern:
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
        """The moment, and whether it tells the time. A pattern with a time also fits a date."""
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

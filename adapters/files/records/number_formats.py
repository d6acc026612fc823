"""The text that a spreadsheet shows for a value: 21340017 under `00000-0000` is "02134-0017".

Formats are read as in English, which is how a workbook stores them. A date whose look depends on
the reader's machine is given in ISO 8601.
"""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne

from ....ontology.errors import BadValueError
from ....ontology.names import quoted
from .dates import MONTHS
from .typed_cells import NANOS, duration_text

_TOKEN = re.compile(
    r'"[^"]*"|\[[^]]*\]|[\\_*].|general|am/pm|e[+-]|y+|m+|d+|h+|s+|(?<=s)\.0+|.',
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<=": le, ">=": ge, "<>": ne, "<": lt, ">": gt, "=": eq}
_CURRENCY = re.compile(r"\[\$([^]-]*).*\]")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_DIGITS = ("0", "#", "?")
_GROUPED_WHOLE_NUMBER = re.compile(r"(-?[\d,]+|-)(\.0*)?")
_CODE = re.compile(r"0\d+|[\d(][\d() ]*-[\d() -]+")

# The two built-in short dates, the system's own styles, and the styles of other languages.
_FOLLOWS_THE_MACHINE = re.compile(
    r"^(mm-dd-yy|m/d/yy h:mm)$|\[\$-(x-sys|f[48]00\])|\[\$-(?![0-9a-f]{0,2}09\]|en-).*(mmm|ddd)",
    re.IGNORECASE,
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 (a workbook has no time zone)
_SIGNIFICANT_DIGITS = 15
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


class _UnreadableFormatError(Exception):
    """What the cell shows cannot be worked out from its format."""


@dataclass(frozen=True, slots=True)
class Formatted:
    """A workbook's number, truth value, date or time, and its number format."""

    raw: bool | int | float | date | time | timedelta
    format: str

    def __str__(self) -> str:
        return str(self.value)

    @property
    def value(self) -> object:
        """The cell as any other typed source would give it."""
        raw = self.raw
        if isinstance(raw, time):
            return raw.isoformat()
        if isinstance(raw, timedelta):
            return duration_text(0, raw // timedelta(microseconds=1) * NANOS["us"])
        # A spreadsheet keeps such a number only as a float.
        return float(raw) if isinstance(raw, int) and abs(raw) >= 2**53 else raw

    def is_code(self) -> bool:
        """True for a whole number that is shown like 007 or 555-0100, and so is no quantity."""
        try:
            return type(self.raw) is int and bool(_CODE.fullmatch(self.text()))
        except BadValueError:
            return False

    def text(self) -> str:
        raw = self.raw
        if isinstance(raw, bool):
            return str(raw).upper()
        try:
            if isinstance(raw, int | float):
                return _number_text(_exact(raw), self.format)
            if _FOLLOWS_THE_MACHINE.search(self.format) or self.format == "General":
                return raw.isoformat() if isinstance(raw, date) else str(self.value)
            return _time_text(raw, _sections(self.format)[0])
        except (_UnreadableFormatError, OverflowError):
            raise BadValueError(
                f"{self} has the format {quoted(self.format)}, which cannot be read as text.",
                hint="Give the cell a plainer format, or enter it as text.",
                code="number-format",
            ) from None


@lru_cache(maxsize=256)
def _sections(format: str) -> list[list[str]]:
    """The tokens of each part of a format: for positive numbers, negative ones, and zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [tokens for tokens in sections[:3] if "@" not in tokens] or [["General"]]


def _literal(token: str) -> str:
    """What a token that is no code shows. Colours, conditions and padding show nothing."""
    if currency := _CURRENCY.fullmatch(token):
        return currency[1]
    if token.lower().startswith(("[dbnum", "[natnum")):
        raise _UnreadableFormatError
    if len(token) > 1 and token[0] in "[_*":
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


def _exact(raw: int | float) -> Decimal:
    """A spreadsheet keeps 15 digits of a number that is typed, and replaces the rest with zeros."""
    if abs(raw) >= 2**53 or (abs(raw) >= 10**_SIGNIFICANT_DIGITS and raw % 10 == 0):
        raise BadValueError(
            f"{raw} is too large for a spreadsheet to have kept all its digits.",
            hint="Make the column one of text, and enter its values again.",
            code="id-as-float",
        )
    return Decimal(int(raw) if raw % 1 == 0 else f"{raw:.{_SIGNIFICANT_DIGITS}g}")


def _number_text(number: Decimal, format: str) -> str:
    tokens, shows_minus = _section_for(number, _sections(format))
    codes = [token.lower() for token in tokens]
    if "e+" in codes or "e-" in codes:
        return f"{number:f}"  # An exponent would hide digits.
    if "?" in codes and "/" in codes:
        raise _UnreadableFormatError
    if "general" in codes:
        text = "".join(
            f"{abs(number):f}" if t.lower() == "general" else _literal(t) for t in tokens
        )
    else:
        text = _filled(tokens, abs(number))
    text = f"{'-' if shows_minus and re.search('[1-9]', text) else ''}{text.strip()}"
    # Programs such as polars show every number with separators, although 1,234 is the id 1234.
    is_plain = "," in codes or "*" in format
    if is_plain and number % 1 == 0 and _GROUPED_WHOLE_NUMBER.fullmatch(text):
        return f"{number:f}"
    return text or f"{number:f}"  # A value that its format hides is still there.


def _section_for(number: Decimal, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The section that applies, and whether it leaves a minus sign to be added."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, s)), None) for s in sections]
    if any(conditions):
        if number < 0:
            raise _UnreadableFormatError
        for tokens, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](number, Decimal(condition[2])):
                return tokens, False
        return ["General"], False
    if number < 0 and len(sections) > 1:
        return sections[1], False
    return sections[2 if number == 0 and len(sections) > 2 else 0], number < 0


def _filled(tokens: list[str], number: Decimal) -> str:
    """Put a number's digits into the places of a format, outwards from the decimal point."""
    shown = [_literal(token) for token in tokens]
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(shown)
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole_places = [at for at in places if at < point]
    fraction_places = [at for at in places if at > point]
    commas = [at for at, token in enumerate(tokens) if token == "," and at > places[0]]
    # A comma among the digits groups them, and one after the digits stands for a thousand.
    thousands = sum(at > places[-1] and {*tokens[places[-1] + 1 : at]} <= {","} for at in commas)
    is_grouped = any(at < max(whole_places, default=0) for at in commas)
    number = number.scaleb(2 * tokens.count("%") - 3 * thousands)
    rounded = _ROUNDING.quantize(number, Decimal(1).scaleb(-len(fraction_places)))
    whole, _, fraction = f"{rounded:f}".partition(".")

    for at in *places, *commas:
        shown[at] = "0" if tokens[at] == "0" and at > point else ""
    for at, digit in zip(fraction_places, fraction.rstrip("0"), strict=False):
        shown[at] = digit
    digits = whole.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole_places))
    for count, digit in enumerate(reversed(digits)):
        at = whole_places[max(len(whole_places) - 1 - count, 0)] if whole_places else point
        shown[at] = digit + ("," if is_grouped and count and count % 3 == 0 else "") + shown[at]
    return "".join(shown)


def _time_text(raw: date | time | timedelta, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    places = next((len(code) - 1 for code in codes if code.startswith(".0")), 0)
    moment = _as_moment(raw) + timedelta(seconds=0.5 / 10**places)  # To round, not cut short.
    if isinstance(raw, timedelta) and raw < timedelta(0):
        raise _UnreadableFormatError
    hour = (moment.hour % 12 or 12) if "am/pm" in codes else moment.hour
    units = [(at, code.strip("[")[0]) for at, code in enumerate(codes) if _is_unit(code)]
    shown: list[str] = []
    for at, code in enumerate(codes):
        if elapsed := _ELAPSED.fullmatch(code):
            count = (moment - _DAY_ZERO) // timedelta(seconds=_SECONDS_IN[code[1]])
            shown.append(f"{count:0{len(elapsed[1])}}")
        elif code == "am/pm":
            shown.append("AM" if moment.hour < 12 else "PM")
        elif code.startswith(".0"):
            shown.append(f".{moment.microsecond:06}"[: len(code)])
        elif code[0] in "hs" or (code in ("m", "mm") and _is_minute(at, units)):
            number = {"h": hour, "m": moment.minute, "s": moment.second}[code[0]]
            shown.append(f"{number:0{min(len(code), 2)}}")
        elif code[0] in "ymd":
            shown.append(_calendar_part(code, moment))
        elif code in ("a", "b", "e", "g"):  # Eras, and other calendars.
            raise _UnreadableFormatError
        else:
            shown.append(_literal(tokens[at]))
    return "".join(shown).strip()


def _as_moment(raw: date | time | timedelta) -> datetime:
    if isinstance(raw, timedelta):
        return _DAY_ZERO + raw
    if isinstance(raw, time):
        return datetime.combine(_DAY_ZERO, raw)
    return raw if isinstance(raw, datetime) else datetime.combine(raw, time())


def _is_unit(code: str) -> bool:
    return code[0] in "ymdhs" or bool(_ELAPSED.fullmatch(code))


def _is_minute(at: int, units: list[tuple[int, str]]) -> bool:
    """An "m" is the minute after hours or before seconds, and is otherwise the month."""
    before = [unit for place, unit in units if place < at]
    after = [unit for place, unit in units if place > at]
    return before[-1:] == ["h"] or after[:1] == ["s"]


def _calendar_part(code: str, day: date) -> str:
    if code[0] == "y":
        return f"{day.year:04}" if len(code) > 2 else f"{day.year % 100:02}"
    if len(code) <= 2:
        return f"{day.month if code[0] == 'm' else day.day:0{len(code)}}"
    name = MONTHS[day.month - 1].title() if code[0] == "m" else _WEEKDAYS[day.weekday()]
    return name[0] if code == "mmmmm" else name[:3] if len(code) == 3 else name

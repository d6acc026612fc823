"""The canonical form of each typed value. An invalid value raises `BadValueError`."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal, InvalidOperation
from functools import cache, partial
from typing import TypeAlias

from .errors import BadValueError
from .forms import DURATION, FORMS, NAMES, ZONE, form_of, has_form
from .instants import instant_text, read_instant
from .names import local_name, quoted, with_article
from .terms import Literal
from .vocabulary import RDF, XSD

Reader: TypeAlias = Callable[[object, tzinfo | None], str]

MAX_DIGITS = 1_000

INTEGER_RANGES: dict[str, tuple[float, float]] = {
    XSD.integer: (-math.inf, math.inf),
    XSD.nonNegativeInteger: (0, math.inf),
    XSD.positiveInteger: (1, math.inf),
    XSD.nonPositiveInteger: (-math.inf, 0),
    XSD.negativeInteger: (-math.inf, -1),
    **{
        XSD[name]: bounds
        for signed, bits in {"byte": 8, "short": 16, "int": 32, "long": 64}.items()
        for name, bounds in {
            signed: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1),
            f"unsigned{signed.title()}": (0, 2**bits - 1),
        }.items()
    },
}
FLOATS = frozenset({XSD.double, XSD.float})
NUMBERS = frozenset({*INTEGER_RANGES, *FLOATS, XSD.decimal})
INSTANTS = frozenset({XSD.dateTime, XSD.dateTimeStamp})

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NOT_FINITE = {"INF": math.inf, "+INF": math.inf, "-INF": -math.inf, "NaN": math.nan}
_BOOLEANS = {"true": "true", "1": "true", "false": "false", "0": "false"}
_UTC_OFFSET = re.compile(r"[+-]00:00$")
_DATE = re.compile(rf"(\d{{4}}-\d\d-\d\d){ZONE}", re.ASCII)
_REWRITTEN = frozenset(
    XSD[name] for name in ("time", "gYear", "gYearMonth", "duration", "hexBinary", "base64Binary")
)
TEXTS = {XSD[name] for name in ("string", "normalizedString", "token", "anyURI", "language")}

DATATYPES = frozenset({*NUMBERS, *INSTANTS, *_REWRITTEN, *TEXTS, XSD.boolean, XSD.date})
"""A value is converted to its range if that is one of these. Adding one would change payloads."""
FORMED_TEXTS = frozenset(FORMS.keys() - _REWRITTEN)
"""Values of these datatypes are checked against their form, and stored as written."""
DURATIONS = frozenset({XSD.duration, XSD.dayTimeDuration, XSD.yearMonthDuration})

_FAMILIES = (
    frozenset({*INTEGER_RANGES, XSD.decimal}),
    INSTANTS,
    DURATIONS,
    frozenset({XSD.string, XSD.normalizedString, XSD.token, XSD.language, *NAMES}),
)


@cache
def reader(datatype: str) -> Reader:
    """The function from a Python value, or its text, to the datatype's canonical text."""
    if datatype in INTEGER_RANGES:
        return partial(_integer, datatype)
    if datatype in FLOATS:
        return _double
    if datatype in INSTANTS:
        return instant_text
    if datatype in FORMS:
        return partial(_rewritten if datatype in _REWRITTEN else _formed_text, datatype)
    special = {XSD.decimal: _decimal, XSD.boolean: _boolean, XSD.date: _date}
    return special.get(datatype, _untagged if datatype == RDF.langString else _text)


def canonical(literal: Literal, zone: tzinfo | None = None) -> Literal:
    if literal.language:
        return Literal(literal.lexical, RDF.langString, literal.language.lower())
    return Literal(reader(literal.datatype)(literal.lexical, zone), literal.datatype)


def natural(value: object, zone: tzinfo | None = None) -> Literal:
    """A Python value as a literal, where the model names no datatype for it."""
    match value:
        case str():
            return Literal(value)
        case bool():
            datatype = XSD.boolean
        case int():
            datatype = XSD.integer
        case float() | Decimal():
            datatype = XSD.decimal
        case datetime():
            datatype = XSD.dateTime
        case date():
            datatype = XSD.date
        case _:
            raise BadValueError(
                f"{with_article(type(value).__name__)} cannot be stored.",
                hint="Give text or a number.",
            )
    return Literal(reader(datatype)(value, zone), datatype)


def family(datatype: str) -> frozenset[str]:
    """The datatypes that share values with this one."""
    return next((kin for kin in _FAMILIES if datatype in kin), frozenset({datatype}))


def double_text(number: float) -> str:
    """The shortest text that reads back exactly, laid out as RFC 8785 lays out numbers."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "INF" if number > 0 else "-INF"
    shortest = Decimal(repr(number))
    if number == 0 or 1e-6 <= abs(number) < 1e21:
        return _plain(shortest)
    return format(shortest, "e")


def _text(value: object, _zone: tzinfo | None) -> str:
    if not isinstance(value, str):
        raise BadValueError(f"{quoted(value)} is not text.", hint="Put it in quotes.")
    return value


def _untagged(value: object, _zone: tzinfo | None) -> str:
    raise BadValueError(f'{quoted(value)} needs a language: {{"@value": ..., "@language": "en"}}.')


def _formed_text(datatype: str, value: object, zone: tzinfo | None) -> str:
    text = _text(value, zone)
    if not has_form(datatype, text):
        raise BadValueError(f"{quoted(value)} is not {form_of(datatype)}.")
    return text


def _rewritten(datatype: str, value: object, _zone: tzinfo | None) -> str:
    text = value.isoformat() if isinstance(value, time) else str(value).strip()
    if not has_form(datatype, text) or (datatype == XSD.duration and len(text) > MAX_DIGITS):
        raise BadValueError(f"{quoted(value)} is not {form_of(datatype)}.")
    if datatype == XSD.duration and (match := DURATION.fullmatch(text)):
        return _duration(*match.groups(""))
    if datatype == XSD.time:
        # Put the time on an arbitrary day, to normalise it as an instant.
        clock = instant_text(f"2000-01-02T{text}", UTC).partition("T")[2]
        has_zone = any(sign in text for sign in "Z+-")
        return clock if has_zone else clock.removesuffix("Z")
    if datatype == XSD.hexBinary:
        return text.upper()
    return "".join(text.split()) if datatype == XSD.base64Binary else _UTC_OFFSET.sub("Z", text)


def _duration(sign: str, *parts: str) -> str:
    """Months carry into years, and seconds into days."""
    *wholes, fraction = parts
    years, months, days, hours, minutes, seconds = (int(part or 0) for part in wholes)
    years, months = divmod(years * 12 + months, 12)
    minutes, seconds = divmod(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    exact_seconds = f"{seconds}{fraction.rstrip('0').rstrip('.')}"
    day, clock = (
        "".join(f"{amount}{unit}" for amount, unit in pairs if str(amount) != "0")
        for pairs in (
            [(years, "Y"), (months, "M"), (days, "D")],
            [(hours, "H"), (minutes, "M"), (exact_seconds, "S")],
        )
    )
    if clock:
        return f"{sign}P{day}T{clock}"
    return f"{sign}P{day}" if day else "PT0S"


def _number(value: object) -> Decimal:
    text = str(Decimal(value) if type(value) is int else value).strip()
    if len(text) <= MAX_DIGITS and not _NUMBER.fullmatch(text):
        raise BadValueError(f"{quoted(text)} is not a number.", hint="Write it like 1234.5.")
    try:
        if len(text) <= MAX_DIGITS and abs((number := Decimal(text)).adjusted()) < MAX_DIGITS:
            return number
    except InvalidOperation:
        pass  # The exponent is too large even to hold.
    raise BadValueError(f"{quoted(text)} is past the limit of {MAX_DIGITS:,} digits.")


def _plain(number: Decimal) -> str:
    text = format(number, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _decimal(value: object, _zone: tzinfo | None) -> str:
    number = _number(value)
    return _plain(number) if number else "0"


def _integer(datatype: str, value: object, _zone: tzinfo | None) -> str:
    number = value if type(value) is int and value.bit_length() <= 64 else _number(value)
    whole = int(number)
    if whole != number:
        raise BadValueError(f"{quoted(value)} is not a whole number.")
    low, high = INTEGER_RANGES[datatype]
    if not low <= whole <= high:
        raise BadValueError(f"{quoted(value)} is outside the range of xsd:{local_name(datatype)}.")
    return str(whole)


def _double(value: object, _zone: tzinfo | None) -> str:
    if isinstance(value, float):
        return double_text(value)
    if isinstance(value, str) and value.strip() in _NOT_FINITE:
        return double_text(_NOT_FINITE[value.strip()])
    number = float(_number(value))
    if math.isinf(number):
        raise BadValueError(f"{quoted(value)} is too large for a double.")
    return double_text(number)


def _boolean(value: object, _zone: tzinfo | None) -> str:
    if isinstance(value, str | int) and (text := _BOOLEANS.get(str(value).strip().lower())):
        return text
    raise BadValueError(f"{quoted(value)} is not true or false.")


def _date(value: object, _zone: tzinfo | None) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    match = _DATE.fullmatch(str(value).strip())
    if match is None:
        raise BadValueError(f"{quoted(value)} is not a date.", hint="Write it like 2024-03-01.")
    read_instant(match[1])
    return _UTC_OFFSET.sub("Z", match[0])

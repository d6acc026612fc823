"""What the engine cannot compute, computed in Python.

Each function takes and gives the engine's terms. It gives `None` for what SPARQL calls an error,
such as a division by zero or a sum of texts, and raises `PastLimitError` for a limit of its own.
"""

import operator
import re
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Context, Decimal, localcontext
from functools import lru_cache, partial
from typing import Any

import pyoxigraph as ox

from ..errors import BadValueError
from ..forms import DURATION
from ..literals import DURATIONS, FLOATS, INSTANTS, NUMBERS
from ..patterns import regex
from ..terms import Literal
from ..vocabulary import XSD
from .literals import EXACT_NUMBERS, LAST_PLACE, computable

FALLBACK = "urn:ontopin:fallback:"
TOTAL_AGAIN = "urn:ontopin:total-again"

_CALENDAR_PARTS = (XSD.gYear, XSD.gYearMonth, XSD.gMonth, XSD.gMonthDay, XSD.gDay)
TIMES = INSTANTS.union((XSD.date, XSD.time), _CALENDAR_PARTS)
CASTS = (XSD.integer, XSD.decimal, XSD.float, XSD.double)
ROUNDINGS: dict[str, Callable[[Decimal], Decimal]] = {
    "ABS": abs,
    "CEIL": lambda number: number.to_integral_value(ROUND_CEILING),
    "FLOOR": lambda number: number.to_integral_value(ROUND_FLOOR),
    "ROUND": lambda number: (number + Decimal("0.5")).to_integral_value(ROUND_FLOOR),
}
# Wide enough that only a quotient is ever cut, and that is cut as the engine cuts its own.
_EXACT = Context(prec=400, rounding=ROUND_DOWN)
_OPERATORS: dict[str, Callable[[Any, Any], Decimal]] = {
    "+": _EXACT.add,
    "-": _EXACT.subtract,
    "*": _EXACT.multiply,
    "/": lambda dividend, divisor: _EXACT.quantize(_EXACT.divide(dividend, divisor), LAST_PLACE),
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_INTEGER = re.compile(r"[+-]?[0-9]+")
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)")
_DOUBLE = re.compile(rf"{_DECIMAL.pattern}([eE][+-]?[0-9]+)?|[+-]?INF|NaN")
_ZONE = re.compile(r"(Z|[+-]\d\d:\d\d)$")
_HUGE_PART = re.compile(r"\d{12}")
_REPLACEMENT_PART = re.compile(r"\\([\\$])|\$([0-9]+)|([^\\$]+)|.", re.DOTALL)
_NOTHING = ox.Store()


class PastLimitError(BadValueError):
    """The expression has a value, but neither the engine nor a fallback can give it."""


def _datatype(term: object) -> str | None:
    return term.datatype.value if isinstance(term, ox.Literal) else None


def _literal(lexical: str, datatype: str) -> ox.Literal:
    lexical, datatype, _ = computable(Literal(lexical, datatype))
    return ox.Literal(lexical, datatype=_named(datatype))


_named = lru_cache(maxsize=64)(ox.NamedNode)


@lru_cache(maxsize=256)
def _exact(term: Any) -> Decimal | None:
    """The value of a valid integer or decimal."""
    datatype = _datatype(term)
    form = _DECIMAL if datatype == XSD.decimal else _INTEGER
    return Decimal(term.value) if datatype in EXACT_NUMBERS and form.fullmatch(term.value) else None


def _number(value: Decimal, *operands: object) -> ox.Literal:
    """An integer if there are operands and all of them are integers, or else a decimal."""
    is_integer = operands and XSD.decimal not in map(_datatype, operands)
    return _literal(format(value, "f"), XSD.integer if is_integer else XSD.decimal)


@lru_cache(maxsize=4096)
def _by_engine(expression: str) -> Any:
    """One step that the engine gets right, within a calculation on which it failed elsewhere."""
    solutions: Any = _NOTHING.query(f"SELECT ({expression} AS ?value) {{}}")
    return next(solutions)[0]


def _on_times(expression: str, *operands: Any) -> Any:
    value = _by_engine(expression)
    if value is None and any(_HUGE_PART.search(operand.value) for operand in operands):
        raise PastLimitError("a time or a duration in it is too large or too fine.")
    return value


def _arithmetic(sign: str, left: Any, right: Any = None) -> Any:
    if right is None:
        return left if sign == "+" and _datatype(left) in NUMBERS | DURATIONS else _negated(left)
    a, b = _exact(left), _exact(right)
    if a is not None and b is not None:
        if sign == "/" and not b:
            return None
        return _number(_OPERATORS[sign](a, b), *(() if sign == "/" else (left, right)))
    first, second = _datatype(left), _datatype(right)
    if first in NUMBERS and second in NUMBERS:
        return _by_engine(f"{left} {sign} {right}")
    if first in DURATIONS and sign in "*/":
        return _scaled(sign, left, right)
    if second in DURATIONS and sign == "*":
        return _scaled(sign, right, left)
    if sign == "+" and DURATIONS & {first, second} and TIMES & {first, second}:
        time, duration = (left, right) if first in TIMES else (right, left)
        return _on_times(f"{time} - -{duration}", time, duration)
    if sign in "+-" and {first, second} <= TIMES | DURATIONS:
        return _on_times(f"{left} {sign} {right}", left, right)
    return None


def _negated(term: Any) -> Any:
    if (number := _exact(term)) is not None:
        return _number(number.copy_negate(), term)
    return _by_engine(f"-{term}") if _datatype(term) in FLOATS | DURATIONS else None


def _length(term: Any) -> tuple[str, Decimal] | None:
    """The unit and size of a duration that is all months or all seconds. Others have no size."""
    match = DURATION.fullmatch(term.value) if _datatype(term) in DURATIONS else None
    if match is None:
        return None
    years, months, days, hours, minutes, whole, part = (Decimal(p or 0) for p in match.groups()[1:])
    months += years * 12
    seconds = ((days * 24 + hours) * 60 + minutes) * 60 + whole + part
    if months and seconds:
        return None
    is_months = months or _datatype(term) == XSD.yearMonthDuration
    return "M" if is_months else "S", (months or seconds) * (-1 if match[1] else 1)


def _scaled(sign: str, duration: Any, other: Any) -> Any:
    """A duration times or over a number, or over another duration, as XPath defines them."""
    with localcontext(_EXACT):
        if (length := _length(duration)) is None:
            return None
        unit, size = length
        if sign == "/" and (divisor := _length(other)):
            return (
                _number(_OPERATORS[sign](size, divisor[1]))
                if divisor[0] == unit and divisor[1]
                else None
            )
        is_finite_double = _datatype(other) in FLOATS and _DECIMAL.fullmatch(other.value)
        factor = Decimal(other.value) if is_finite_double else _exact(other)
        if factor is None or (sign == "/" and not factor):
            return None
        size = _OPERATORS[sign](size, factor)
        size = ROUNDINGS["ROUND"](size) if unit == "M" else size.quantize(LAST_PLACE)
        text = f"{'-' if size < 0 else ''}{'P' if unit == 'M' else 'PT'}{abs(size):f}{unit}"
    scaled = _literal(text, duration.datatype.value)
    return _on_times(f"-(-{scaled})", scaled)


def _rounded(name: str, term: Any) -> Any:
    if (number := _exact(term)) is None:
        return _by_engine(f"{name}({term})") if _datatype(term) in FLOATS else None
    with localcontext(_EXACT):
        return _number(ROUNDINGS[name](number), term)


def _cast(datatype: str, *terms: Any) -> Any:
    if len(terms) != 1 or not isinstance(term := terms[0], ox.Literal):
        return None
    text, source = term.value.strip(" \t\r\n"), term.datatype.value
    if source == XSD.string:
        # No engine is needed for text that is no number, of which a column may hold much.
        form = {XSD.integer: _INTEGER, XSD.decimal: _DECIMAL}.get(datatype, _DOUBLE)
        return _literal(text, datatype) if form.fullmatch(text) else None
    if source not in NUMBERS and source != XSD.boolean:
        return None
    value = _by_engine(f"<{datatype}>({term})")
    if value is None and _DECIMAL.fullmatch(text):
        return _literal(text.partition(".")[0] if datatype == XSD.integer else text, datatype)
    return value


def _typed(text: Any, datatype: Any) -> Any:
    if _datatype(text) == XSD.string and isinstance(datatype, ox.NamedNode):
        return _literal(text.value, datatype.value)
    return None


def _compared(sign: str, left: Any, right: Any) -> Any:
    """A time with no zone is in UTC, as it is when the engine subtracts times."""
    first, second = _datatype(left), _datatype(right)
    is_equality = sign in ("=", "!=")
    if first is None or second is None:
        return ox.Literal(_COMPARISONS[sign](left, right)) if is_equality else None
    if first == second == XSD.boolean and {left.value, right.value} <= {"true", "false"}:
        return ox.Literal(_COMPARISONS[sign](left.value, right.value))
    if first == second and first in TIMES:
        return _on_times(f"{_zoned(left)} {sign} {_zoned(right)}", left, right)
    if {first, second} <= DURATIONS:
        return _on_times(f"{left} {sign} {right}", left, right)
    if is_equality or first == second or {first, second} <= NUMBERS:
        return _by_engine(f"{left} {sign} {right}")
    return None


def _zoned(time: ox.Literal) -> ox.Literal:
    return (
        time if _ZONE.search(time.value) else ox.Literal(f"{time.value}Z", datatype=time.datatype)
    )


def _matching(name: str, text: Any, *settings: Any) -> Any:
    """REGEX and REPLACE, with the regular expressions of sh:pattern."""
    is_text = isinstance(text, ox.Literal) and (text.language or _datatype(text) == XSD.string)
    if not is_text or any(_datatype(setting) != XSD.string for setting in settings):
        return None
    pattern, *rest = (setting.value for setting in settings)
    replacement = rest.pop(0) if name == "REPLACE" else None
    flags = "".join(rest)
    if (compiled := _compiled(pattern, flags)) is None:
        # The engine knows some syntax that XPath lacks, such as \p{Greek}.
        return _by_engine(f"{name}({', '.join(map(str, (text, *settings)))})")
    if replacement is None:
        return ox.Literal(compiled.search(text.value) is not None)
    template = (
        replacement.replace("\\", r"\\")
        if "q" in flags
        else _template(replacement, compiled.groups)
    )
    if template is None:
        return None
    return ox.Literal(compiled.sub(template, text.value), language=text.language)


@lru_cache(maxsize=1024)
def _compiled(pattern: str, flags: str) -> re.Pattern[str] | None:
    try:
        return regex(pattern, flags)
    except BadValueError as error:
        if isinstance(error.__cause__, OverflowError | RecursionError):
            raise PastLimitError("its regular expression is too large.") from error
        return None


@lru_cache(maxsize=1024)
def _template(replacement: str, groups: int) -> str | None:
    r"""XPath's replacement as Python's. With one group, `$12` is that group and then a 2."""
    parts: list[str] = []
    for escaped, digits, plain in _REPLACEMENT_PART.findall(replacement):
        if digits:
            size = max(
                n for n in range(1, len(digits[:9]) + 1) if n == 1 or int(digits[:n]) <= groups
            )
            number = int(digits[:size])
            parts += rf"\g<{number}>" if number <= groups else "", digits[size:]
        elif escaped or plain:
            parts.append(plain or escaped.replace("\\", r"\\"))
        else:
            return None
    return "".join(parts)


class Total:
    """SUM or AVG of one group, of numbers or of durations. Only the result is rounded."""

    def __init__(self, name: str, is_distinct: bool) -> None:
        self._seen: set[object] | None = set() if is_distinct else None
        self._is_average = name == "AVG"
        self._count = 0
        self._exact: dict[str, Decimal] = {}
        """The sum of the integers and that of the decimals."""
        self._others: list[Any] = []
        """The sum of all other values, if there are any. It is `None` after a type error."""

    def add(self, term: Any) -> None:
        if self._seen is not None:
            if term in self._seen:
                return
            self._seen.add(term)
        self._count += 1
        if (number := _exact(term)) is not None:
            datatype = term.datatype.value
            self._exact[datatype] = _EXACT.add(self._exact.get(datatype, 0), number)
        elif not self._others:
            self._others = [_arithmetic("+", term)]
        elif self._others[0] is not None:
            self._others = [_arithmetic("+", self._others[0], term)]

    def result(self) -> Any:
        with localcontext(_EXACT):
            exact = sum(self._exact.values(), Decimal(0))
            if self._is_average and self._exact and not self._others:
                return _number(_OPERATORS["/"](exact, self._count))
        total = _literal(
            format(exact, "f"), XSD.decimal if XSD.decimal in self._exact else XSD.integer
        )
        for other in self._others:
            total = other and (_arithmetic("+", total, other) if self._exact else other)
        if total is not None and self._is_average and self._count:
            return _arithmetic("/", total, ox.Literal(self._count))
        return total


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{sign: partial(_arithmetic, sign) for sign in _OPERATORS},
    **{sign: partial(_compared, sign) for sign in _COMPARISONS},
    **{name: partial(_rounded, name) for name in ROUNDINGS},
    **{datatype: partial(_cast, datatype) for datatype in CASTS},
    **{name: partial(_matching, name) for name in ("REGEX", "REPLACE")},
    "STRDT": _typed,
}

"""Literals as the engine holds them, and numbers in forms that it can compute with.

Its integers have 64 bits, and its decimals have 18 places and are under 1.7e20. It treats any other
number as an opaque term, which a FILTER drops and which leaves a SUM unbound.
"""

import re
from decimal import Context, Decimal

from ..literals import DURATIONS, INTEGER_RANGES, canonical, double_text
from ..terms import Literal
from ..vocabulary import XSD

EXACT_NUMBERS = frozenset({*INTEGER_RANGES, XSD.decimal})
READ_AS = {
    **{datatype: XSD.integer for datatype in INTEGER_RANGES if datatype != XSD.integer},
    XSD.dateTimeStamp: XSD.dateTime,
}
"""The datatypes that the engine does not tell apart from another."""

_ALWAYS_FITS = 18
"""A number with no more characters than this is always within the limits."""
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)", re.ASCII)
LAST_PLACE = Decimal("1e-18")
_DECIMAL_LIMIT = Decimal("1.7e20")
_LEAST_ROUNDED = Decimal("0.0001")
"""Below this, 18 places keep fewer digits than a double does."""
_WIDE = Context(prec=40)


def computable(literal: Literal) -> Literal:
    """The literal itself, unless it is a number past the engine's limits."""
    text, datatype, _ = literal
    if len(text) <= _ALWAYS_FITS or datatype not in EXACT_NUMBERS or not _PLAIN.fullmatch(text):
        return literal
    number = Decimal(text)
    size = number.copy_abs()
    if datatype != XSD.decimal and size < 2**63:
        return literal
    if size < _DECIMAL_LIMIT:
        rounded = number.quantize(LAST_PLACE, context=_WIDE)
        if rounded == number or size >= _LEAST_ROUNDED:
            return Literal(format(rounded, "f"), XSD.decimal)
    return Literal(double_text(float(number)), XSD.double)


def match_key(literal: Literal) -> Literal:
    """Literals that match in a triple pattern, such as 01 and "1"^^xsd:int, have the same key."""
    if literal.datatype in DURATIONS - {XSD.duration}:
        return Literal("", literal.datatype)  # These have no canonical form here.
    literal = computable(literal)
    plain = literal._replace(datatype=READ_AS.get(literal.datatype, literal.datatype))
    try:
        return canonical(plain)
    except ValueError:
        return plain

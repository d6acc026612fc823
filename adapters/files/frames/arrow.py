"""A query's columns of RDF terms as an Arrow table."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ....ontology.instants import read_instant
from ....ontology.literals import FLOATS, INSTANTS, INTEGER_RANGES
from ....ontology.terms import Literal
from ....ontology.vocabulary import XSD
from ..records.extras import library

_FINER_THAN_MICROSECONDS = re.compile(r"\.\d{6}0*[1-9]")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def table_of(columns: Mapping[str, Sequence[object]], times: Collection[str]) -> Any:
    """Build a table from cells that are each a term, a Python value or `None`.

    The columns in `times` hold timestamps even if they are empty.
    """
    arrow = library("pyarrow", "to_arrow")
    return arrow.table(
        {name: _array(arrow, cells, name in times) for name, cells in columns.items()}
    )


def _array(arrow: Any, terms: Sequence[object], is_time: bool) -> Any:
    """An array of the one type that fits all the values, or else of their text."""
    with suppress(ValueError, ArithmeticError, KeyError, arrow.ArrowException):
        values = [native(term) if isinstance(term, Literal) else term for term in terms]
        kinds = {type(value) for value in values if value is not None}
        if kinds == {datetime} or (is_time and not kinds):
            return arrow.array(values, arrow.timestamp("us", "UTC"))
        if float in kinds and kinds <= {int, float, Decimal}:
            return arrow.array(_as(float, values), arrow.float64())
        if kinds == {int}:
            with suppress(OverflowError):
                return arrow.array(values, arrow.int64())
        if kinds and kinds <= {int, Decimal}:
            return arrow.array(_as(Decimal, values))
        if kinds in ({bool}, {date}):
            return arrow.array(values)
    texts = [term.lexical if isinstance(term, Literal) else term for term in terms]
    return arrow.array(_as(str, texts), arrow.string())


def _as(kind: type, values: list[Any]) -> list[object]:
    return [None if value is None else kind(value) for value in values]


def native(literal: Literal) -> object:
    """The literal as a Python value. A time finer than microseconds stays text."""
    text, datatype, _ = literal
    if datatype in INTEGER_RANGES:
        return int(text)
    if datatype in FLOATS:
        return float(text)
    if datatype == XSD.decimal:
        return Decimal(text)
    if datatype == XSD.boolean:
        return _BOOLEANS[text]
    if datatype == XSD.date:
        return date.fromisoformat(text.removesuffix("Z"))
    if datatype in INSTANTS and not _FINER_THAN_MICROSECONDS.search(text):
        return read_instant(text)
    return text

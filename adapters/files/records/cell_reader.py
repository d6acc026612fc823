"""One column's cells, text or typed, as the values of a record."""

import ast
import base64
import re
import shlex
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, Self, cast

from ....ontology.errors import BadValueError
from ....ontology.fields import Field
from ....ontology.literals import DURATIONS, FLOATS, INSTANTS, TEXTS
from ....ontology.names import quoted
from ....ontology.vocabulary import XSD
from .dates import Doubt
from .json_records import Decoder
from .notation import Notation
from .typed_cells import BadCell, is_nan, whole_number

NULL_MARKERS = frozenset(
    {"NULL", "null", "Null", "(null)", "<null>", "[NULL]", "\\N"}
    | {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None"}
    | {"#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
)

_TIMES = frozenset({*INSTANTS, *DURATIONS, XSD.date})
_PYTHON_TEXT = r"""(?:'(?:[^'\\]|\\[\\'nrt])*+'|"(?:[^"\\]|\\[\\nrt])*+")"""
_PYTHON_LIST = re.compile(rf"\[{_PYTHON_TEXT}(?:,?\s+{_PYTHON_TEXT})*+\]")
_SQL_LIST = re.compile(r"\[[^][]*\]|\{[^{}:]*\}")
_ID_THAT_WAS_A_FLOAT = re.compile(r"\d+\.0|\d(\.\d+)?[eE]\+\d\d", re.ASCII)


@dataclass(frozen=True, slots=True)
class CellReader:
    """Reads one column's cells: in a column of dates, "3 Mar 2024" gives `["2024-03-03"]`."""

    spell: Callable[[str], str]
    doubt: Doubt
    suspects_nulls: bool
    datatype: str | None = None
    is_name: bool = False
    """True for an id or a reference."""
    wants_digits: bool = False
    """True if a whole number from a typed source stands for its digits, as in an id or a year."""
    is_text: bool = False
    may_be_several: bool = False

    @classmethod
    def of_key(cls, key: str, notation: Notation, doubt: Doubt) -> Self:
        suspects_nulls = "" not in notation.nulls
        if key in ("valid_from", "valid_to", "at"):
            spell = partial(notation.dates.bound, key, doubt)
            return cls(spell, doubt, suspects_nulls, XSD.dateTime)
        return cls(
            str.strip if key in ("state", "operation") else str,
            doubt,
            suspects_nulls,
            is_name=key == "id",
            wants_digits=True,
            may_be_several=key == "derived_from",
        )

    @classmethod
    def of_field(cls, field: Field, notation: Notation, doubt: Doubt) -> Self:
        is_text = not field.is_link and field.datatype in (None, *TEXTS)
        return cls(
            notation.speller(field.datatype, doubt),
            doubt,
            "" not in notation.nulls,
            field.datatype,
            is_name=field.is_link,
            wants_digits=field.is_link or field.datatype in (*TEXTS, XSD.gYear, XSD.boolean),
            is_text=is_text,
            may_be_several=not is_text or field.max_count != 1,
        )

    def read(self, cell: Any) -> list[Any]:
        if not isinstance(cell, str):
            return self._typed_items(cell)
        if (trimmed := cell.strip()) in NULL_MARKERS:
            self._check_null_marker(trimmed)
        elif self.may_be_several and cell[0] in "[{" and (items := self._list(cell)) is not None:
            return items
        elif self.is_name and (doubt := doubt_about_name(cell)):
            self.doubt(doubt)
        return [] if cell.isspace() and not self.is_text else [self.spell(cell)]

    def _typed_items(self, cell: Any) -> list[Any]:
        if isinstance(cell, BadCell):
            raise cell.error
        items = cast("list[Any]", cell) if isinstance(cell, list) else [cell]
        return [self._typed(item) for item in items if not self._is_missing(item)]

    def _check_null_marker(self, marker: str) -> None:
        if self.datatype in FLOATS and marker == "NaN":
            return
        if self.datatype not in (None, *TEXTS):
            raise null_marker(marker, "is not a value of this column")
        if self.suspects_nulls:
            self.doubt(null_marker(marker, "is stored as text"))

    def _list(self, cell: str) -> list[Any] | None:
        items = json_array(cell)
        if items is None and _PYTHON_LIST.fullmatch(cell):  # As pandas writes a list of texts.
            with suppress(SyntaxError, ValueError):
                items = [ast.literal_eval(text) for text in re.findall(_PYTHON_TEXT, cell)]
        if not self.is_text:
            return items
        # In a column of text, "[1]" is more likely a footnote than a list.
        if items and all(isinstance(item, str | dict) for item in items):
            return items
        if _SQL_LIST.fullmatch(cell):
            self.doubt(
                BadValueError(
                    f"{quoted(cell)} is stored as one text.",
                    hint='If it is a list, export it as JSON, like ["a", "b"], and an empty one '
                    "as an empty cell.",
                    code="list-as-text",
                )
            )
        return None

    def _is_missing(self, value: object) -> bool:
        return value is None or (is_nan(value) and self.datatype not in FLOATS)

    def _typed(self, value: Any) -> Any:
        if isinstance(value, bytes):
            return self._bytes(value)
        if isinstance(value, str) and self.datatype in _TIMES:
            return self.spell(value)
        if type(value) not in (int, float, Decimal):
            return value
        whole = whole_number(value)
        if self.datatype in _TIMES:
            return self.spell(str(value if whole is None else whole))
        if self.wants_digits and whole is not None:
            return str(whole)
        if self.wants_digits and isinstance(value, float) and value.is_integer():
            raise BadValueError(
                f"{value} is a float too large to have kept all its digits.",
                hint="Make the column one of text or of integers, where it is first read.",
                code="id-as-float",
            )
        return value

    def _bytes(self, value: bytes) -> str:
        """Older writers of Parquet do not mark their text as text."""
        if self.datatype == XSD.hexBinary:
            return value.hex()
        if self.datatype == XSD.base64Binary:
            return base64.b64encode(value).decode()
        try:
            return self.spell(value.decode())
        except UnicodeError:
            raise BadValueError(
                "this cell holds bytes that are not UTF-8 text.",
                hint="Give its property the range xsd:hexBinary or xsd:base64Binary.",
                code="bad-cell",
            ) from None


def null_marker(marker: str, outcome: str) -> BadValueError:
    return BadValueError(
        f"{quoted(marker)} {outcome}.",
        hint=f"If it stands for no value, add --null {shlex.quote(marker)}.",
        code="null-marker",
    )


def doubt_about_name(cell: str) -> BadValueError | None:
    """Warn of an id or reference that an export may have altered. Ids are matched exactly."""
    if _ID_THAT_WAS_A_FLOAT.fullmatch(cell):
        return BadValueError(
            f"{quoted(cell)} is kept as it is written, but looks like a whole number that a data "
            "frame or a spreadsheet has rewritten.",
            hint="If it is, save the column as text or as integers.",
            code="id-as-float",
        )
    is_padded = cell.strip() not in (cell, "")
    if is_padded or not unicodedata.is_normalized("NFC", cell):
        flaw = "space around it" if is_padded else "an accent that is a character of its own"
        return BadValueError(
            f"{quoted(cell)} has {flaw}, and so names another element than it seems to.",
            hint="If that is not meant, trim or normalise the column where it is exported.",
            code="unseen-characters",
        )
    return None


def json_array(cell: str) -> list[Any] | None:
    if cell.startswith("["):
        decoder = Decoder()
        with suppress(ValueError):
            items = decoder.value(cell)
            return None if decoder.problems else items
    return None

"""One column's cells, text or typed, as the values of a record."""

import ast
import base64
import re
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
from ....ontology.terms import Literal
from ....ontology.vocabulary import XSD
from .doubts import NULL_MARKERS, Doubts, null_hint
from .json_records import Decoder
from .notation import Notation
from .number_formats import Formatted
from .typed_cells import BadCell, is_nan, whole_number

_TIMES = frozenset({*INSTANTS, *DURATIONS, XSD.date})
_PYTHON_TEXT = r"""(?:'(?:[^'\\]|\\[\\'nrt])*+'|"(?:[^"\\]|\\[\\nrt])*+")"""
_PYTHON_LIST = re.compile(rf"\[{_PYTHON_TEXT}(?:,?\s+{_PYTHON_TEXT})*+\]")


@dataclass(frozen=True, slots=True)
class CellReader:
    """Reads one column's cells: in a column of dates, "3 Mar 2024" gives `["2024-03-03"]`."""

    spell: Callable[[str], str]
    doubts: Doubts
    datatype: str | None = None
    is_name: bool = False
    """True for an id or a reference."""
    wants_digits: bool = False
    """True if a whole number from a typed source stands for its digits, as in an id or a year."""
    wants_shown_text: bool = False
    """True if a workbook's number or date stands for the text that its format shows."""
    is_text: bool = False
    may_be_several: bool = False
    choices: frozenset[str] = frozenset()
    """The texts that the model lists as values, so that "None" among them is in no doubt."""

    @classmethod
    def of_key(cls, key: str, notation: Notation, doubts: Doubts) -> Self:
        if key in ("valid_from", "valid_to", "at"):
            return cls(partial(notation.dates.bound, key), doubts, XSD.dateTime)
        return cls(
            str.strip if key in ("state", "operation") else str,
            doubts,
            is_name=key == "id",
            wants_digits=True,
            wants_shown_text=True,
            may_be_several=key == "derived_from",
        )

    @classmethod
    def of_field(cls, field: Field, notation: Notation, doubts: Doubts) -> Self:
        is_text = not field.is_link and field.datatype in (None, *TEXTS)
        wants_text = field.is_link or field.datatype in TEXTS
        return cls(
            notation.speller(field.datatype),
            doubts,
            field.datatype,
            is_name=field.is_link,
            wants_digits=wants_text or field.datatype in (XSD.gYear, XSD.boolean),
            wants_shown_text=wants_text,
            is_text=is_text,
            may_be_several=not is_text or (field.max_count != 1 and not doubts.is_verbatim),
            choices=frozenset(c.lexical for c in field.choices() or () if isinstance(c, Literal)),
        )

    def read(self, cell: Any) -> list[Any]:
        if not isinstance(cell, str):
            return self._typed_items(cell)
        if (trimmed := cell.strip()) in NULL_MARKERS:
            self._check_null_marker(trimmed)
        elif self.may_be_several and cell[0] in "[{" and (items := self._list(cell)) is not None:
            return items
        elif self.is_name:
            self.doubts.check_name(cell)
        return [] if cell.isspace() and not self.is_text else [self.spell(cell)]

    def unformatted(self, cell: Any) -> Any:
        """A workbook's cell as its value or, if the column needs text, as what it shows."""
        if not isinstance(cell, Formatted):
            return cell
        is_text = self.wants_shown_text or (self.datatype is None and cell.is_code())
        return cell.text() if is_text else cell.value

    def _typed_items(self, cell: Any) -> list[Any]:
        if isinstance(cell, BadCell):
            raise cell.error
        if isinstance(cell, Formatted):
            return self.read(plain) if (plain := self.unformatted(cell)) != "" else []
        items = cast("list[Any]", cell) if isinstance(cell, list) else [cell]
        return [self._typed(item) for item in items if not self._is_missing(item)]

    def _check_null_marker(self, marker: str) -> None:
        if marker in self.choices or (self.datatype in FLOATS and marker == "NaN"):
            return
        if self.datatype not in (None, *TEXTS):
            raise BadValueError(
                f"{quoted(marker)} is not a value of this column.",
                hint=null_hint(marker),
                code="null-marker",
            )
        self.doubts.check_null_marker(marker)

    def _list(self, cell: str) -> list[Any] | None:
        items = json_array(cell)
        if items is None and _PYTHON_LIST.fullmatch(cell):  # As pandas writes a list of texts.
            with suppress(SyntaxError, ValueError):
                items = [ast.literal_eval(text) for text in re.findall(_PYTHON_TEXT, cell)]
        if not self.is_text:
            return items
        # In a column of text, "[1]" is more likely a footnote than a list.
        if items is not None and all(isinstance(item, str | dict) for item in items):
            return items
        self.doubts.check_is_no_list(cell)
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


def json_array(cell: str) -> list[Any] | None:
    if cell.startswith("["):
        decoder = Decoder()
        with suppress(ValueError):
            items = decoder.value(cell)
            return None if decoder.problems else items
    return None

"""A *doubt* is a cell that can be read in two ways. It is refused until an option settles it."""

import re
import shlex
import unicodedata
from typing import NamedTuple

from ....ontology.errors import BadValueError
from ....ontology.names import quoted
from .notation import Notation

NULL_MARKERS = frozenset(
    {"NULL", "null", "Null", "(null)", "<null>", "[NULL]", "\\N"}
    | {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None"}
    | {"#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
)

_ID_THAT_WAS_A_FLOAT = re.compile(r"\d+\.0+|\d(\.\d+)?[eE]\+\d\d", re.ASCII)
# DuckDB's lists and PostgreSQL's arrays, but not "[draft]" or a GUID as Windows writes it.
_SQL_LIST = re.compile(r"\[[^][,]*,[^][]*\]|\{(?![0-9A-F-]{36}\})[^{}:]*\}")


class DoubtError(BadValueError):
    """A cell that would be accepted as it stands, but may mean something else."""


class Doubts(NamedTuple):
    """Checks the text in one column."""

    column: str
    suspects_nulls: bool
    is_verbatim: bool

    @classmethod
    def about(cls, notation: Notation, column: str, *other_names: str) -> "Doubts":
        is_verbatim = notation.is_verbatim(column, *other_names)
        is_settled = is_verbatim or notation.has_own_null or "" in notation.nulls
        return cls(column, not is_settled, is_verbatim)

    def check_null_marker(self, marker: str) -> None:
        if self.suspects_nulls:
            raise DoubtError(
                f"{quoted(marker)} could be text, or stand for no value.",
                hint=f"{null_hint(marker)} If it is text, add {self._option}.",
                code="null-marker",
            )

    def check_is_no_list(self, cell: str) -> None:
        if _SQL_LIST.fullmatch(cell):
            raise DoubtError(
                f"{quoted(cell)} could be one text, or a list as a database writes it.",
                hint=f"If it is one text, add {self._option}. If it is a list, export it as JSON, "
                'like ["a", "b"].',
                code="list-as-text",
            )

    def check_name(self, cell: str) -> None:
        """Refuse an id or reference that an export may have altered. Ids are matched exactly."""
        if self.is_verbatim:
            return
        if _ID_THAT_WAS_A_FLOAT.fullmatch(cell):
            flaw = "looks like a whole number that a data frame or a spreadsheet wrote as a float"
            mend = 'If it is, save the column as text or integers: in pandas, astype("Int64").'
            code = "id-as-float"
        elif cell.strip() not in (cell, ""):
            flaw = "has space around it, and so names another element than it seems to"
            mend, code = "To remove the space, add --trim.", "unseen-characters"
        elif not unicodedata.is_normalized("NFC", cell):
            flaw = "is not in Unicode's composed form, so names another element than it seems to"
            mend, code = "Normalise the column to NFC where it is exported.", "unseen-characters"
        else:
            return
        hint = f"{mend} If it is meant as written, add {self._option}."
        raise DoubtError(f"{quoted(cell)} {flaw}.", hint=hint, code=code)

    @property
    def _option(self) -> str:
        return f"--verbatim {shlex.quote(self.column)}"


def null_hint(marker: str) -> str:
    return f"If it stands for no value, add --null {shlex.quote(marker)}."

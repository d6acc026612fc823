"""What a check has against a planned entry."""

from typing import NamedTuple

from ...ontology.errors import BadValueError
from ..ledger.entries import Write

ERASED_VALUES = "erased"
ERASED_TARGET = "erased-target"


class Objection(NamedTuple):
    """For example, `code` "not-pinned" for a Job whose employee is unknown. An objection that
    does not block is passed on as a warning."""

    write: Write
    code: str
    problem: str
    hint: str | None = None
    field: str | None = None
    blocks: bool = True
    is_waivable: bool = False
    """True if a lenient write would let it through."""
    is_met_by_cascade: bool = False
    """True if the write takes an element away, and what depends on that could go with it."""

    def as_error(self) -> BadValueError:
        return BadValueError(self.problem, hint=self.hint, code=self.code)

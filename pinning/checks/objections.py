"""What a check has against a planned entry."""

from typing import NamedTuple

from ...ontology.errors import BadValueError
from ..ledger.entries import Write


class Objection(NamedTuple):
    """`code` names the rule. One that does not block is passed on as a warning."""

    write: Write
    code: str
    problem: str
    hint: str | None = None
    field: str | None = None
    blocks: bool = True

    def as_error(self) -> BadValueError:
        return BadValueError(self.problem, hint=self.hint, code=self.code)

"""What a write reports."""

from typing import Literal, NamedTuple, TypeAlias

from pydantic import AwareDatetime, Field

from ...ontology.errors import Fault
from ..ledger.commits import Frozen
from ..ledger.entries import Operation

Phase: TypeAlias = Literal["reading", "checking", "catching up", "committing"]


class Dependent(Frozen):
    ontology_iri: str
    name: str
    operation: Operation


class PinResult(Frozen):
    """Counts of elements, and of rejected records. `commit` is the last one, if any was needed."""

    created: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: int = 0
    skipped: int = Field(default=0, exclude_if=lambda count: not count)
    """Records that held for no time, since another record of their element starts at their end."""
    commit: int | None = None
    warnings: tuple[Fault, ...] = Field(default=(), exclude=True)
    """The first thousand of SHACL's Warning and Info results, and of ontopin's own doubts."""
    dependents: tuple[Dependent, ...] = Field(default=(), exclude=True)
    """The elements that a cascade ended or retracted, or would in a dry run."""


class FeedResult(PinResult):
    """`ended` counts the elements that the feed held and this extract lacks."""

    ended: int = 0
    overruled: int = 0
    """The elements whose rows were stored, but hold at no time because of a later extract."""
    matched: int = 0
    """The rows with ids of their own that are about another source's element."""
    as_of: AwareDatetime | None = None
    """The time that the extract was filed under."""


class Progress(NamedTuple):
    """`done` and `total` count records; the total is not known while they are being read.

    While a live graph that lagged is "catching up", they count the entries that it lacked.
    """

    phase: Phase
    done: int
    total: int | None
    result: PinResult
    """The counts so far. Its `commit` is set only once the whole run is stored."""

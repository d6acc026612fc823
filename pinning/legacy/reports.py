"""What the repair verbs return, and the lines of a plan."""

from typing import Literal, TypeAlias

from ..ledger.canonical import json_hash
from ..ledger.commits import Frozen
from ..ledger.elements import PinnedElement
from .legacy import REPAIR_IRI

PLAN_FORMAT = "ontopin-repair-plan/1"

Verdict: TypeAlias = Literal[
    "unchanged", "recoverable", "possibly_conflated", "conflicting", "unknown"
]


class Listing(Frozen):
    """A count, with the first few of the references that it counts."""

    count: int
    references: tuple[str, ...]


class Audit(Frozen):
    """The groups of each class. A group is the records of one legacy hash."""

    rule: str
    records: int
    unchanged: Listing
    recoverable: Listing
    possibly_conflated: Listing
    conflicting: Listing
    unknown: Listing


class Credit(Frozen):
    """Who wrote an original, where and when, as far as that is known."""

    producer: str | None
    source: str | None
    time: str | None


class PlannedRecord(Frozen):
    iri: str
    text: str | None
    withdrawn: bool | str
    missing_originals: tuple[Credit, ...]


class PlannedText(Frozen):
    iri: str
    text: str
    action: Literal["create", "link", "withdraw", "leave"]
    withdrawn: bool | str
    """Whether, or from when, the text is withdrawn once the plan is applied."""
    originals: tuple[Credit, ...]


class PlannedGroup(Frozen):
    hash: str
    verdict: Verdict
    records: tuple[PlannedRecord, ...]
    successors: tuple[PlannedText, ...]
    unresolved: tuple[str, ...]
    read: dict[str, int]
    """The last version of each element that the plan read, or 0 if the element did not exist."""


class PlanHeader(Frozen):
    format: str
    rule: str
    store: str
    """The hash of commit 1."""
    schema_version: str
    commit: int
    commit_hash: str

    @property
    def iri(self) -> str:
        return REPAIR_IRI + json_hash(self.model_dump())[:32]


class Unresolved(Frozen):
    reference: str
    reasons: tuple[str, ...]


class RepairResult(Frozen):
    """What a plan would do, or what applying it did. `unresolved` lists only the first groups."""

    plan: str
    groups: int
    created: int
    linked: int
    withdrawn: int
    unresolved_count: int
    unresolved: tuple[Unresolved, ...]
    commit: int | None


class UndoResult(Frozen):
    plan: str
    retracted: int
    restored: int
    withdrawn: int
    """How many old records were withdrawn, because somebody had withdrawn their successors."""
    kept: Listing
    commit: int | None


class Match(Frozen):
    """A legacy record or an exact text. `element` is the last version that gave its values."""

    text: str | None
    withdrawn: bool | str
    element: PinnedElement


class Resolution(Frozen):
    reference: str
    ambiguous: bool
    records: tuple[Match, ...]
    successors: tuple[Match, ...]


class PinnedText(Frozen):
    created: bool
    element: PinnedElement
    near_duplicates: tuple[Match, ...]

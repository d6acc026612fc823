"""Counts the stored elements that each change to the model affects."""

from collections import Counter
from collections.abc import Iterable

from ..checks.model_changes import Impact, ModelChange
from ..ledger.commits import Frozen

_LISTED_ELEMENTS = 20
_MOST_SERIOUS_FIRST = ("identity-breaking", "migration", "tightening", "additive")


class SchemaChange(Frozen):
    """One change to the model, and the stored elements that it affects.

    An element is affected if it is still to be migrated, would now fail validation, or would get
    another identity. `elements` lists the first 20 of `element_count`, and says why each one fails.
    """

    impact: Impact
    subject: str
    message: str
    element_count: int = 0
    elements: tuple[str, ...] = ()
    suggestion: str | None = None
    """If the change looks like a rename, the Turtle that would declare the rename."""


class ChangeTally:
    def __init__(self) -> None:
        self._counts = Counter[SchemaChange]()
        self._listed: dict[SchemaChange, list[str]] = {}

    def note(self, change: ModelChange) -> SchemaChange:
        """List a change, even if it affects no element."""
        key = SchemaChange(
            impact=change.impact,
            subject=change.subject,
            message=change.message,
            suggestion=change.suggestion,
        )
        self._listed.setdefault(key, [])
        return key

    def add(self, changes: Iterable[ModelChange], element: str) -> None:
        for key in set(map(self.note, changes)):
            self._counts[key] += 1
            if len(self._listed[key]) < _LISTED_ELEMENTS:
                self._listed[key].append(element)

    def changes(self) -> list[SchemaChange]:
        found = (
            key.model_copy(
                update={"element_count": self._counts[key], "elements": (*sorted(listed),)}
            )
            for key, listed in self._listed.items()
            if not self._has_proved_tightening(key)
        )
        return sorted(
            found, key=lambda c: (_MOST_SERIOUS_FIRST.index(c.impact), c.subject, c.message)
        )

    def _has_proved_tightening(self, change: SchemaChange) -> bool:
        """True for a change that looked additive, and is also listed with elements that fail."""
        twin = change.model_copy(update={"impact": "tightening"})
        return change.impact == "additive" and twin in self._counts

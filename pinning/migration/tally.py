"""Changes of the model, each with the stored elements that it touches."""

from collections import Counter
from collections.abc import Iterable

from ..checks.model_changes import Impact, ModelChange
from ..ledger.commits import Frozen

_LISTED_ELEMENTS = 20
_GRAVEST_FIRST = ("identity-breaking", "migration", "tightening", "additive")


class SchemaChange(Frozen):
    """One change to the model, and the stored elements that it touches.

    Those are the ones that are still to be migrated, that would now fail, each with its reason, or
    whose identity would break. `elements` lists the first of `element_count`.
    """

    impact: Impact
    subject: str
    message: str
    element_count: int = 0
    elements: tuple[str, ...] = ()
    suggestion: str | None = None
    """If it looks like a rename, the Turtle that would declare it."""


class Tally:
    def __init__(self) -> None:
        self._counts = Counter[SchemaChange]()
        self._listed: dict[SchemaChange, list[str]] = {}

    def note(self, change: ModelChange) -> SchemaChange:
        """List it, even if it touches no element."""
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
                update={"element_count": self._counts[key], "elements": (*sorted(some),)}
            )
            for key, some in self._listed.items()
        )
        return sorted(found, key=lambda c: (_GRAVEST_FIRST.index(c.impact), c.subject, c.message))

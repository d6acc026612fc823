"""What was erased is never written again."""

from collections.abc import Iterator

from ...ontology.catalog import Catalog
from ..model.display import display_name
from ..model.entries import Revision
from ..model.erasures import erasure_against
from ..model.marks import erasures
from .objections import Objection

ERASED_VALUES = "erased"
ERASED_TARGET = "erased-target"


def returning_values(revision: Revision, catalog: Catalog) -> Iterator[Objection]:
    erased = [entry for entry in revision.history if entry.content.payload.is_erased]
    if not erased:
        return
    marked = erasures(revision.marks)
    for version, write in enumerate(revision.writes, len(revision.history) + 1):
        entry = erasure_against(erased, write)
        if entry and entry.operation == "retract":
            problem = "it was erased, and cannot be pinned again."
            hint = "Take it out of the input. If it has really come back, give it a new id."
        elif entry:
            problem = f"these are the values of version {entry.version}, which were erased."
            hint = "Take out of the input whatever had to be erased."
        elif write.content.payload.is_erased and version not in marked:
            problem = "this would copy a version whose values were erased."
            hint = "Pin new values for that time, or end it."
        else:
            continue
        name = display_name(write, catalog.namespace)
        yield Objection(write, ERASED_VALUES, f"{name}: {problem}", hint)

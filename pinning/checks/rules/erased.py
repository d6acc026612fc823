"""What was erased is never written again."""

from collections.abc import Iterator

from ...ledger.contents import as_once_written, values_now, values_of
from ...ledger.display import display_name
from ...ledger.entries import Entry, Revision, Write
from ...ledger.erasures import erasure_against
from ...ledger.marks import erasures
from ...read.ledger import Ledger
from ..objections import ERASED_VALUES, Objection
from .rule import Proposal, WriteRule


class ErasedValues(WriteRule):
    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        for revision in proposal.revisions:
            if revision.history:
                yield from _returning_values(revision, proposal.ledger)


def _returning_values(revision: Revision, ledger: Ledger) -> Iterator[Objection]:
    erased = [entry for entry in revision.history if entry.content.payload.is_erased]
    if not erased:
        return
    marked = erasures(revision.marks)
    for version, write in enumerate(revision.writes, len(revision.history) + 1):
        entry = erasure_against(erased, write) or _erased_under_older_model(erased, write, ledger)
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
            yield from _unrecognisable(revision, write, erased, ledger)
            continue
        name = display_name(write, ledger.catalog.namespace)
        yield Objection(write, ERASED_VALUES, f"{name}: {problem}", hint)


def _unrecognisable(
    revision: Revision, write: Write, erased: list[Entry], ledger: Ledger
) -> Iterator[Objection]:
    """Warn of new values. Only one hash of all the erased ones is left, so these may be some."""
    if write.operation != "assert" or write.position is None:
        return
    catalog = ledger.catalog
    kept = [
        values_now(entry.content, ledger.catalog_of(entry), catalog)
        for entry in revision.history
        if not entry.content.payload.is_erased
    ]
    layout = catalog.layout(*write.content.types)
    new = [
        f'"{layout.name_of(iri)}"'
        for iri, values in values_of(write.content, catalog).items()
        if any(all(value not in other.get(iri, ()) for other in kept) for value in values)
    ]
    if new:
        problem = (
            f"{display_name(write, catalog.namespace)}: version {erased[-1].version} was erased, "
            f"and the store cannot tell whether this brings some of it back in {', '.join(new)}."
        )
        hint = "If it does, mend the source, and erase the new version too."
        yield Objection(write, "may-be-erased", problem, hint, blocks=False)


def _erased_under_older_model(erased: list[Entry], write: Write, ledger: Ledger) -> Entry | None:
    """After a rename, or a change of datatype, the same values have another hash."""
    if write.operation != "assert" or write.content.payload.is_erased:
        return None
    for entry in erased:
        if (earlier := ledger.catalog_of(entry)) is not ledger.catalog:
            payload = as_once_written(write.content, ledger.catalog, earlier).payload
            if payload.sha256 == entry.content.payload.sha256:
                return entry
    return None

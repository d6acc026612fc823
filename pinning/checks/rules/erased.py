"""What was erased is never written again."""

from collections.abc import Iterator

from ....ontology.names import quoted
from ...ledger.contents import as_once_written
from ...ledger.display import display_name
from ...ledger.entries import FUTURE, PAST, Content, Entry, Payload, Revision, Write
from ...ledger.erasures import erased_retraction, erasure_against
from ...ledger.marks import FEED, erasures
from ...ledger.secrets import keys_with_secret, secrets_in, values_in
from ...read.ledger import Ledger
from ..objections import ERASED_VALUES, Objection
from .rule import Proposal, WriteRule


class ErasedValues(WriteRule):
    def objections(self, proposal: Proposal) -> Iterator[Objection]:
        revisions = list(filter(_may_return, [*proposal.revisions, *proposal.only_marked]))
        marks = proposal.ledger.marks_as_written([each.identity_hash for each in revisions])
        for revision in revisions:
            secrets = secrets_in(marks.get(revision.identity_hash, ()))
            found = list(_returning_values(revision, secrets, proposal.ledger))
            yield from found or _returning_texts(revision, secrets, proposal.ledger)


def _may_return(revision: Revision) -> bool:
    """A sync has left out the rows with a secret, and a new element has no marks to read."""
    if not (revision.writes or any(mark.text for mark in revision.marks)):
        return False
    if any(entry.content.payload.is_erased for entry in revision.history):
        return True
    is_synced = any(mark.topic.startswith(FEED) for mark in revision.marks)
    return bool(revision.history or revision.marks) and not is_synced


def _returning_values(revision: Revision, secrets: set[str], ledger: Ledger) -> Iterator[Objection]:
    erased = [entry for entry in revision.history if entry.content.payload.is_erased]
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
        elif keys := keys_with_secret(write.content, secrets, ledger.catalog, ledger.catalog):
            problem = f"this value of {quoted(keys[0])} was erased."
            hint = "Take it out of the input."
        else:
            continue
        name = display_name(write, ledger.catalog.namespace)
        yield Objection(write, ERASED_VALUES, f"{name}: {problem}", hint)


def _returning_texts(revision: Revision, secrets: set[str], ledger: Ledger) -> Iterator[Objection]:
    """A row that loses makes no version, but its mark would store its values all the same."""
    is_gone = erased_retraction(revision.history)
    for mark in revision.marks if is_gone or secrets else ():
        values = values_in(Payload.of(mark.text)) if mark.text else ()
        if revision.history and any(is_gone or value.digest in secrets for value in values):
            last = revision.history[-1]
            write = Write("assert", PAST, FUTURE, last.element, Content(last.content.types))
            name = display_name(write, ledger.catalog.namespace)
            problem = f"{name}: this would store a row with values that were erased."
            yield Objection(write, ERASED_VALUES, problem, "Take them out of the input.")
            return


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

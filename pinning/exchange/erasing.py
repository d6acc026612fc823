"""What another store's erasures mean for an element here, where versions have other numbers."""

from collections.abc import Mapping

from ..model.entries import History, Revision
from ..model.erasures import erasure_mark
from ..planning.erasing import final_retraction, with_text


def with_their_erasures(
    revision: Revision, merged: History, theirs: History, reasons: Mapping[int, str], is_due: bool
) -> Revision:
    """`merged` is our history with the revision's writes. `reasons` are by their versions.

    A version that arrives without its text is marked at once. Ours lose theirs when the commit
    that erased is merged, which `is_due` says.
    """
    erased = [(entry, reasons[entry.version]) for entry in theirs if entry.version in reasons]
    by_payload = {(e.operation, e.content.payload.sha256): reason for e, reason in erased}
    marked = {
        entry.version: by_payload[entry.operation, entry.content.payload.sha256]
        for entry in merged[len(revision.history) :]
        if entry.content.payload.is_erased
    }
    for entry in with_text(merged, None) if is_due else ():
        if (reason := by_payload.get(("assert", entry.content.payload.sha256))) is not None:
            marked[entry.version] = reason
    whole = next((reason for entry, reason in erased if entry.operation == "retract"), None)
    if is_due and merged and whole is not None:
        marked = {entry.version: whole for entry in with_text(merged, None)} | marked
        last = final_retraction(merged, whole)
        revision = revision._replace(writes=[*revision.writes, *last.writes], marks=last.marks)
    marks = [erasure_mark(revision.identity_hash, *each) for each in sorted(marked.items())]
    return revision._replace(marks=[*marks, *revision.marks])

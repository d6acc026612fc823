"""What an erasure, made here or in another store, adds to one element: marks and a retraction."""

from collections.abc import Callable, Mapping

from ..ledger.entries import Entry, History, Revision
from ..ledger.erasures import erased_retraction, erasure_mark
from ..pins.withdrawals import retraction


def with_text(history: History) -> list[Entry]:
    """The assertions whose values have not been erased."""
    return [e for e in history if e.operation == "assert" and not e.content.payload.is_erased]


def final_retraction(history: History, reason: str) -> Revision:
    """The erased retraction that keeps an element out for good, unless it has one."""
    if erased_retraction(history):
        return Revision(history, [])
    writes = retraction(history)
    mark = erasure_mark(history[0].identity_hash, len(history) + len(writes), reason)
    return Revision(history, writes, marks=[mark])


def with_their_erasures(
    revision: Revision,
    merged: History,
    theirs: History,
    reasons: Mapping[int, str],
    is_due: bool,
    has_secret: Callable[[Entry], bool],
) -> Revision:
    """`merged` is our history with the revision's writes. `reasons` are by their versions.

    A version that arrives without its text is marked at once. Ours lose theirs when the commit
    that erased is merged, which `is_due` says. So do those that have that commit's secret.
    """
    erased = [(entry, reasons[entry.version]) for entry in theirs if entry.version in reasons]
    by_payload = {(e.operation, e.content.payload.sha256): reason for e, reason in erased}
    marked = {
        entry.version: by_payload[entry.operation, entry.content.payload.sha256]
        for entry in merged[len(revision.history) :]
        if entry.content.payload.is_erased
    }
    for entry in with_text(merged) if is_due else ():
        if (reason := by_payload.get(("assert", entry.content.payload.sha256))) is not None:
            marked[entry.version] = reason
        elif has_secret(entry):
            marked[entry.version] = reasons[max(reasons)]
    whole = next((reason for entry, reason in erased if entry.operation == "retract"), None)
    if is_due and merged and whole is not None:
        marked = {entry.version: whole for entry in with_text(merged)} | marked
        last = final_retraction(merged, whole)
        revision = revision._replace(
            writes=[*revision.writes, *last.writes], marks=[*revision.marks, *last.marks]
        )
    marks = [erasure_mark(revision.identity_hash, *each) for each in sorted(marked.items())]
    return revision._replace(marks=[*marks, *revision.marks])

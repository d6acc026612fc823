"""Carries an end or a retraction between a legacy record and the exact text that equals it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.timeline import Timeline, is_retracted
from ..read.ledger import Ledger
from .legacy import UNDO_IRI, StoredText, repair_of, stored_text


class Withdrawal(NamedTuple):
    """An element holds at no time from `since`, which is `PAST` if it was retracted."""

    since: int
    recorded_at: int


def is_undoing(entry: Entry) -> bool:
    return (repair_of(entry) or "").startswith(UNDO_IRI)


def withdrawal_of(history: History) -> Withdrawal | None:
    """The element's withdrawal, if any. An undo does not judge the text, and so does not count."""
    is_taken_back = is_retracted(history) and is_undoing(history[-1])
    if not history or (is_taken_back and not _was_carried(history[-1])):
        return None
    since = end_of(history)
    return Withdrawal(since, history[-1].recorded_at) if since < FUTURE else None


def withdrawing(
    spans: Sequence[Entry | Write], since: int, derived_from: Sequence[str] = ()
) -> list[Write]:
    """The write, if one is needed, after which the element holds at no time from `since`."""
    if end_of(spans) <= since:
        return []
    stays = Timeline(spans).last_starting_before(since) is not None
    last = spans[-1]
    content, sources = Content(last.content.types), tuple(sorted(derived_from))
    write = Write("end", since, FUTURE, last.element, content, sources)
    return [write if stays else write._replace(operation="retract", valid_from=PAST)]


def reaches(withdrawal: Withdrawal, history: History) -> bool:
    """True unless somebody has asserted the text again since the withdrawal."""
    return not any(
        entry.operation == "assert"
        and entry.recorded_at > withdrawal.recorded_at
        and repair_of(entry) is None
        for entry in history
    )


def carried_over(ledger: Ledger, history: History, writes: Sequence[Write]) -> list[Revision]:
    """What ending or retracting a legacy record does to the exact text that equals it."""
    record = stored_text(ledger, history) if writes else None
    if record is None or not record.is_record or record.values.text is None:
        return []
    since = end_of([*history, *writes])
    key = identity_hash(record.iri_for(record.values.text))
    text = stored_text(ledger, ledger.history(key))
    if text is None or not are_equal(record, text):
        return []
    return [Revision(text.history, withdrawing(text.history, since, [record.version_iri(ledger)]))]


def are_equal(record: StoredText, text: StoredText) -> bool:
    """Compare the texts as well as the IRIs, since a correction changes a text but not its IRI."""
    own = record.values.text
    return own is not None and (own, record.iri_for(own)) == (text.values.text, text.iri)


def _was_carried(entry: Entry) -> bool:
    """A carried withdrawal derives from the version that it came from, as well as from the undo."""
    return len(entry.derived_from) > 1


def end_of(spans: Sequence[Entry | Write]) -> int:
    last = Timeline(spans).last_starting_before()
    return last.end if last else PAST

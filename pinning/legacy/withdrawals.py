"""A withdrawal reaches text that is equal byte for byte, and no other."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Revision, Write
from ..ledger.identity import identity_hash
from ..ledger.timeline import Timeline, is_retracted
from ..read.ledger import Ledger
from .legacy import UNDO_IRI, Held, held, repair_of


class Withdrawal(NamedTuple):
    """An element holds at no time from `since`, which is `PAST` if it was retracted."""

    since: int
    recorded_at: int


def is_undoing(entry: Entry) -> bool:
    return (repair_of(entry) or "").startswith(UNDO_IRI)


def withdrawal_of(history: History) -> Withdrawal | None:
    """That an undo took a successor back is nobody's judgement of its text, so it is not one."""
    is_taken_back = is_retracted(history) and is_undoing(history[-1])
    if not history or (is_taken_back and not _was_carried(history[-1])):
        return None
    since = _end(history)
    return Withdrawal(since, history[-1].recorded_at) if since < FUTURE else None


def withdrawing(
    spans: Sequence[Entry | Write], since: int, derived_from: Sequence[str] = ()
) -> list[Write]:
    """What it takes, if anything, for an element to hold at no time from `since`."""
    if _end(spans) <= since:
        return []
    stays = Timeline(spans).last_starting_before(since) is not None
    last = spans[-1]
    return [
        Write(
            "end" if stays else "retract",
            since if stays else PAST,
            FUTURE,
            last.element,
            Content(last.content.types),
            tuple(sorted(derived_from)),
        )
    ]


def reaches(withdrawal: Withdrawal, history: History) -> bool:
    """Not if somebody has asserted the text again since."""
    return not any(
        entry.operation == "assert"
        and entry.recorded_at > withdrawal.recorded_at
        and repair_of(entry) is None
        for entry in history
    )


def carried_over(ledger: Ledger, history: History, writes: Sequence[Write]) -> list[Revision]:
    """What ending or retracting a legacy record does to the exact text that equals it."""
    record = held(ledger, history) if writes else None
    if record is None or not record.is_record or record.wording.text is None:
        return []
    since = _end([*history, *writes])
    key = identity_hash(record.iri_for(record.wording.text))
    twin = held(ledger, ledger.history(key))
    if twin is None or not are_equal(record, twin):
        return []
    return [Revision(twin.history, withdrawing(twin.history, since, [record.version_iri(ledger)]))]


def are_equal(record: Held, text: Held) -> bool:
    """A text that was corrected no longer says what its IRI was made from."""
    said = record.wording.text
    return said is not None and (said, record.iri_for(said)) == (text.wording.text, text.iri)


def _was_carried(entry: Entry) -> bool:
    """A withdrawal that was carried over names the version that it came from, too."""
    return len(entry.derived_from) > 1


def _end(spans: Sequence[Entry | Write]) -> int:
    last = Timeline(spans).last_starting_before()
    return last.end if last else PAST

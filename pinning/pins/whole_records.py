"""Whole records, each of which says all that is true of an element from a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..ledger.entries import FUTURE, PAST, Content, Fingerprint, Write, time_text
from ..ledger.marks import CONFIRMED
from ..ledger.records import Claim
from ..ledger.timeline import Cover
from .element import ElementPlan, PlanError, asserting, ending

CLASH = "clashing-records"

_OPEN, _CLOSED = "open", "closed"
"""The value of a confirmation: whether its record had no end, or had one."""


def first_write(claim: Claim) -> Write:
    """For the only record of an element that is new."""
    return asserting(claim, bound(claim.valid_from, PAST), bound(claim.valid_to, FUTURE))


def is_repeat(last: Fingerprint, claim: Claim) -> bool:
    """Whether this is the element's one record again, which is the common case of a reload."""
    bounds = bound(claim.valid_from, PAST), bound(claim.valid_to, FUTURE)
    is_at_same_time = last.version == 1 and (last.valid_from, last.valid_to) == bounds
    return (
        is_at_same_time
        and not claim.derived_from
        and last.asserts(claim.identity_hash, claim.content)
    )


def add_whole_records(
    plan: ElementPlan, claims: Sequence[Claim], now: int, is_ended_too: bool = False
) -> None:
    """`is_ended_too` says that the same run has a record that ends the element."""
    has_dated_past = any(c.valid_from is not None and c.valid_from <= now for c in claims)
    undated = next((claim.content for claim in claims if claim.is_undated), None)
    ordered = distinct(claims)
    wanted: list[Write] = []
    for claim in ordered:
        if claim.is_undated:
            start = _undated_start(plan, claim, now, has_dated_past, is_ended_too)
            claim = claim._replace(valid_from=start)
        wanted += _writes_for(plan, claim, undated)
    wanted.sort(key=lambda write: (write.valid_from, write.operation != "end"))

    asserted = Cover((w.valid_from, w.valid_to) for w in wanted if w.operation == "assert")
    backfills = {c.position for c in ordered if c.valid_from is not None and c.valid_to is None}
    wanted = list(_without_repeats(wanted))
    next_starts = [*(write.valid_from for write in wanted[1:]), FUTURE]
    for write, next_start in zip(wanted, next_starts, strict=False):
        if write.operation == "end":
            if not asserted.covers(write.valid_from, write.valid_to):
                plan.add(write)
        elif write.position in backfills and write.valid_to < next_start:
            _add_backfill(plan, write)
        else:
            plan.add(write)
    _confirm_repeats(plan, ordered)


def distinct(claims: Sequence[Claim]) -> list[Claim]:
    """One of each claim, by start. Any two that disagree about a time are refused."""
    merged: dict[object, Claim] = {}
    for claim in claims:
        twin = merged.setdefault(_saying(claim), claim)
        if twin.derived_from != claim.derived_from:
            both = tuple(sorted({*twin.derived_from, *claim.derived_from}))
            merged[_saying(claim)] = twin._replace(derived_from=both)
    ordered = sorted(merged.values(), key=lambda claim: bound(claim.valid_from, PAST))
    clashing: set[object] = set()
    closing, closed_until = ordered[0], PAST
    for claim, later in pairwise(ordered):
        if claim.valid_to is not None and claim.valid_to > closed_until:
            closing, closed_until = claim, claim.valid_to
        start = bound(later.valid_from, PAST)
        if start == bound(claim.valid_from, PAST):
            clashing |= {_saying(claim), _saying(later)}
        elif start < closed_until:
            clashing |= {_saying(closing), _saying(later)}
    if clashing:
        raise clash([claim for claim in claims if _saying(claim) in clashing])
    return ordered


def clash(claims: Sequence[Claim]) -> PlanError:
    return PlanError(
        CLASH,
        "several records give it different values for the same time.",
        "Give each its own valid_from, outside the others' intervals, or keep only one.",
        *claims,
    )


def bound(time: int | None, default: int) -> int:
    return default if time is None else time


def _saying(claim: Claim) -> object:
    """Two claims that agree in all this are one."""
    return claim.element, claim.content, claim.valid_from, claim.valid_to, claim.patched


def _undated_start(
    plan: ElementPlan, claim: Claim, now: int, has_dated_past: bool, is_ended_too: bool
) -> int:
    timeline = plan.stored
    if timeline.last_starting_before(FUTURE) is None:
        return PAST
    # The undated first row of a history file, run again, is still its first row.
    earliest = timeline.at(PAST)
    if has_dated_past and earliest and earliest.entry.content == claim.content:
        return PAST
    if timeline.at(now) is None and (last := timeline.last_starting_before(now)):
        # So is a row that its own file goes on to end.
        if is_ended_too and last.entry.content == claim.content:
            return last.start
        hint = "Give a valid_from to say when it began again, or load whole extracts with `sync`."
        raise PlanError("ended", f"it ended at {time_text(last.end)}.", hint, claim)
    return now


def _writes_for(plan: ElementPlan, claim: Claim, undated: Content | None) -> Iterator[Write]:
    """Given what was believed before the run, and what the run says with no date."""
    timeline, start, end = plan.stored, claim.valid_from, claim.valid_to
    if end is None:
        start = bound(start, PAST)
        yield asserting(
            claim, start, min(timeline.next_change(start), plan.next_confirmation(CONFIRMED, start))
        )
    elif start is None:
        last = timeline.last_starting_before(end)
        if last is None:
            yield asserting(claim, PAST, end)
        elif last.entry.content != claim.content:
            raise PlanError(
                "end-differs",
                "valid_to alone ends what is believed, but these values differ from it.",
                "Add a valid_from to say since when they held.",
                claim,
            )
        elif end < last.end:
            stop = min(last.end, plan.next_confirmation(CONFIRMED, end))
            yield ending(last.entry, end, stop, claim.position)
    else:
        yield asserting(claim, start, end)
        yield from _closing(plan, claim, (start, end), undated)


def _closing(
    plan: ElementPlan, claim: Claim, interval: tuple[int, int], undated: Content | None
) -> Iterator[Write]:
    """A record with both dates ends the rest of a stretch if it is that stretch's row, closed."""
    start, end = interval
    at_start, at_end = plan.stored.at(start), plan.stored.at(end)
    if not (at_start and at_end and at_start.entry is at_end.entry):
        return
    entry = at_start.entry
    confirmed = plan.confirmation(CONFIRMED, start)
    closes_an_open_row = entry.valid_from == start or (confirmed and confirmed.value == _OPEN)
    dates_an_undated_row = entry.valid_from == PAST and entry.content == claim.content
    # A run does not end what its own undated record says, or it would when run again.
    is_kept_open = entry.content == undated
    if closes_an_open_row or (dates_an_undated_row and not is_kept_open):
        stop = min(at_end.end, plan.next_confirmation(CONFIRMED, end - 1))
        if end < stop:
            yield ending(entry, end, stop, claim.position)


def _without_repeats(writes: Sequence[Write]) -> Iterator[Write]:
    """Leaves out each that says again the rest of the one before it."""
    last: Write | None = None
    for write in writes:
        rest = write.operation, write.content, write.valid_to, write.derived_from
        if last is None or rest != (last.operation, last.content, last.valid_to, last.derived_from):
            yield write
        last = write


def _add_backfill(plan: ElementPlan, write: Write) -> None:
    """If it takes in the stretch after it, that one's start and confirmations must not be lost."""
    joined = plan.joined(write)
    plan.add(joined)
    if joined is not write:
        plan.confirm(CONFIRMED, write.valid_to, _OPEN)
        for mark in plan.confirmations:
            if write.valid_to <= mark.at < joined.valid_to and mark.value:
                plan.confirm(mark.topic, mark.at, mark.value)


def _confirm_repeats(plan: ElementPlan, claims: Sequence[Claim]) -> None:
    """A dated record that starts no stretch still has to stop a backfill that comes later."""
    for claim in claims:
        if claim.valid_from is not None:
            held = plan.timeline.at(claim.valid_from)
            if held and held.start < claim.valid_from:
                plan.confirm(
                    CONFIRMED, claim.valid_from, _OPEN if claim.valid_to is None else _CLOSED
                )

"""How what a run says about one element becomes entries. Pure functions of plain values."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...ontology.errors import BadValueError
from ..model.entries import FUTURE, PAST, Content, Entry, History, Write, time_text
from ..model.records import Claim
from ..model.timeline import Cover, Stretch, Timeline, is_retracted

CLASH = "clashing-records"


class PlanError(BadValueError):
    """These claims cannot be applied."""

    def __init__(self, code: str, problem: str, hint: str | None, *claims: Claim) -> None:
        super().__init__(problem, hint=hint, code=code)
        self.claims = claims


def plan(history: History, claims: Sequence[Claim], now: int, revive: bool = False) -> list[Write]:
    """The entries that the claims call for, leaving out any that would change nothing."""
    if not history and len(claims) == 1:
        return [_asserted(claims[0], PAST, FUTURE)]
    if is_retracted(history) and not revive:
        hint = "Pin it with --revive to bring it back."
        raise PlanError("retracted", "it was retracted.", hint, *claims)

    timeline = Timeline[Entry | Write](history)
    has_dated_past = any(c.valid_from is not None and c.valid_from <= now for c in claims)
    undated = next((claim.content for claim in claims if _is_undated(claim)), None)
    wanted: list[Write] = []
    for claim in _distinct(claims):
        if _is_undated(claim):
            claim = claim._replace(valid_from=_undated_start(timeline, claim, now, has_dated_past))
        wanted += _resolve(timeline, claim, undated)
    wanted.sort(key=lambda write: (write.valid_from, write.operation != "end"))

    asserted = Cover((w.valid_from, w.valid_to) for w in wanted if w.operation == "assert")
    writes: list[Write] = []
    for write in wanted:
        is_undone = write.operation == "end" and asserted.covers(write.valid_from, write.valid_to)
        if not is_undone and _changes(timeline, write):
            timeline.lay(write)
            writes.append(write)
    return writes


def plan_end(history: History, at: int) -> list[Write]:
    """End the stretch that holds at this time. A change that is dated later stands."""
    timeline = Timeline(history)
    if is_retracted(history):
        raise PlanError("retracted", "it was retracted, so there is nothing to end.", None)
    if timeline.last_starting_before(at) is None:
        problem = f"it had not begun before {time_text(at)}."
        raise PlanError("not-begun", problem, "If it was never true, retract it.")
    stretch = timeline.at(at)
    return [_ending(stretch, at)] if stretch else []


def plan_retraction(history: History) -> list[Write]:
    last = history[-1]
    withdrawal = Write("retract", PAST, FUTURE, last.element, Content(last.content.types))
    return [] if is_retracted(history) else [withdrawal]


def _is_undated(claim: Claim) -> bool:
    return claim.valid_from is None and claim.valid_to is None


def _statement(claim: Claim) -> object:
    """Two claims with the same statement are one."""
    return claim.element, claim.content, claim.valid_from, claim.valid_to


def _distinct(claims: Sequence[Claim]) -> list[Claim]:
    """One of each claim, by start. Any two that disagree about a time are refused."""
    merged: dict[object, Claim] = {}
    for claim in claims:
        twin = merged.setdefault(_statement(claim), claim)
        if twin.derived_from != claim.derived_from:
            both = tuple(sorted({*twin.derived_from, *claim.derived_from}))
            merged[_statement(claim)] = twin._replace(derived_from=both)
    ordered = sorted(merged.values(), key=lambda claim: _bound(claim.valid_from, PAST))
    clashing: set[object] = set()
    closing, closed_until = ordered[0], PAST
    for claim, later in pairwise(ordered):
        if claim.valid_to is not None and claim.valid_to > closed_until:
            closing, closed_until = claim, claim.valid_to
        if later.valid_from is None or later.valid_from == claim.valid_from:
            clashing |= {_statement(claim), _statement(later)}
        elif later.valid_from < closed_until:
            clashing |= {_statement(closing), _statement(later)}
    if clashing:
        raise PlanError(
            CLASH,
            "several records give it different values for the same time.",
            "Give each its own valid_from, outside the others' intervals, or keep only one.",
            *(claim for claim in claims if _statement(claim) in clashing),
        )
    return ordered


def _undated_start(
    timeline: Timeline[Entry | Write], claim: Claim, now: int, has_dated_past: bool
) -> int:
    if timeline.last_starting_before(FUTURE) is None:
        return PAST
    # The undated first row of a history file, run again, is still its first row.
    earliest = timeline.at(PAST)
    if has_dated_past and earliest and earliest.entry.content == claim.content:
        return PAST
    if timeline.at(now) is None and (last := timeline.last_starting_before(now)):
        hint = "Give a valid_from to say when it began again."
        raise PlanError("ended", f"it ended at {time_text(last.end)}.", hint, claim)
    return now


def _resolve(
    timeline: Timeline[Entry | Write], claim: Claim, undated: Content | None
) -> Iterator[Write]:
    """The claim's entries, given what was believed before the run and what it says with no date."""
    start, end = claim.valid_from, claim.valid_to
    if end is None:
        yield _asserted(claim, PAST, timeline.next_change(_bound(start, PAST)))
    elif start is None:
        last = timeline.last_starting_before(end)
        if last is None:
            yield _asserted(claim, PAST, end)
        elif last.entry.content != claim.content:
            raise PlanError(
                "end-differs",
                "valid_to alone ends what is believed, but these values differ from it.",
                "Add a valid_from to say since when they held.",
                claim,
            )
        elif end < last.end:
            yield _ending(last, end, claim.position)
    else:
        yield _asserted(claim, start, end)
        at_start, at_end = timeline.at(start), timeline.at(end)
        if at_start and at_end and at_start.entry is at_end.entry:
            entry = at_start.entry
            dates_an_undated_entry = entry.valid_from == PAST and entry.content == claim.content
            # A run does not end what its own undated record says, or it would when run again.
            is_kept_open = entry.content == undated
            if entry.valid_from == start or (dates_an_undated_entry and not is_kept_open):
                yield _ending(at_end, end, claim.position)


def _asserted(claim: Claim, default_start: int, default_end: int) -> Write:
    return Write(
        "assert",
        _bound(claim.valid_from, default_start),
        _bound(claim.valid_to, default_end),
        claim.element,
        claim.content,
        claim.derived_from,
        links=claim.links,
        is_validated=True,
        position=claim.position,
    )


def _ending(stretch: Stretch[Entry | Write], at: int, position: int | None = None) -> Write:
    entry = stretch.entry
    content = Content(entry.content.types)
    return Write("end", at, stretch.end, entry.element, content, position=position)


def _bound(time: int | None, default: int) -> int:
    return default if time is None else time


def _changes(timeline: Timeline[Entry | Write], write: Write) -> bool:
    touched = timeline.stretches(write.valid_from, write.valid_to)
    if write.operation != "assert":
        return any(touched)
    reached = write.valid_from
    for stretch in touched:
        if stretch.start > reached or stretch.entry.content != write.content:
            return True
        reached = stretch.end
    return reached < write.valid_to

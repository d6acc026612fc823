"""How what a run says about one element becomes entries. Pure functions of plain values."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...ontology.concepts import Lifecycle
from ...ontology.errors import BadValueError
from ..model.entries import FUTURE, PAST, Content, Element, Entry, History, Write, time_text
from ..model.timeline import Cover, Stretch, Timeline, is_retracted


class Claim(NamedTuple):
    """What one record says. A bound that it does not give is `None`."""

    element: Element
    content: Content
    valid_from: int | None = None
    valid_to: int | None = None
    derived_from: tuple[str, ...] = ()


class Step(NamedTuple):
    write: Write
    claim: int
    """The index of the claim that called for it."""


class PlanError(Exception):
    """These claims, by index, cannot be applied."""

    def __init__(self, problem: str, *claims: int) -> None:
        super().__init__(problem)
        self.claims = claims


def plan(history: History, claims: Sequence[Claim], now: int, revive: bool = False) -> list[Step]:
    """The entries that the claims call for, leaving out any that would change nothing."""
    if not history and len(claims) == 1:
        return [Step(_asserted(claims[0], PAST, FUTURE), 0)]
    if is_retracted(history) and not revive:
        problem = "it was retracted. Pin it with --revive to bring it back."
        raise PlanError(problem, *range(len(claims)))

    timeline = Timeline[Entry | Write](history)
    distinct = _distinct(claims)
    has_dated_past = any(c.valid_from is not None and c.valid_from <= now for c in claims)
    undated = next((c.content for c in claims if c.valid_from is c.valid_to is None), None)
    wanted: list[Step] = []
    for index, claim in distinct:
        try:
            if claim.valid_from is None and claim.valid_to is None:
                start = _undated_start(timeline, claim, now, has_dated_past)
                claim = claim._replace(valid_from=start)
            wanted += (Step(write, index) for write in _resolve(timeline, claim, undated))
        except ValueError as error:
            raise PlanError(str(error), index) from error
    wanted.sort(key=lambda step: (step.write.valid_from, step.write.operation != "end"))

    asserted = Cover((w.valid_from, w.valid_to) for w, _ in wanted if w.operation == "assert")
    steps: list[Step] = []
    for step in wanted:
        write = step.write
        is_undone = write.operation == "end" and asserted.covers(write.valid_from, write.valid_to)
        if not is_undone and _changes(timeline, write):
            timeline.lay(write)
            steps.append(step)
    return steps


def plan_end(history: History, at: int) -> list[Write]:
    """End the stretch that holds at this time. A change that is dated later stands."""
    timeline = Timeline(history)
    if is_retracted(history):
        raise PlanError("it was retracted, so there is nothing to end.")
    if timeline.last_starting_before(at) is None:
        problem = f"it had not begun before {time_text(at)}. If it was never true, retract it."
        raise PlanError(problem)
    stretch = timeline.at(at)
    return [_ending(stretch, at)] if stretch else []


def plan_retraction(history: History) -> list[Write]:
    last = history[-1]
    withdrawal = Write("retract", PAST, FUTURE, last.element, Content(last.content.types))
    return [] if is_retracted(history) else [withdrawal]


def undeclared_transitions(
    history: History, steps: Sequence[Step], lifecycle: Lifecycle
) -> Iterator[PlanError]:
    """Every change of state that the steps make along valid time must be declared."""
    claims = {id(step.write): step.claim for step in steps}
    timeline = Timeline[Entry | Write]([*history, *(step.write for step in steps)])
    for before, after in pairwise(timeline.stretches()):
        claim = claims.get(id(after.entry), claims.get(id(before.entry)))
        old, new = before.entry.content.state, after.entry.content.state
        if (
            claim is None
            or old == new
            or old not in lifecycle.states
            or new not in lifecycle.states
        ):
            continue
        if new not in (allowed := lifecycle.successors(old)):
            way_on = (
                f"it can go to {', '.join(sorted(allowed))}" if allowed else "it goes no further"
            )
            yield PlanError(
                f'no transition is declared from "{old}" to "{new}" (at {time_text(after.start)}). '
                f'From "{old}" {way_on}.',
                claim,
            )


def _distinct(claims: Sequence[Claim]) -> list[tuple[int, Claim]]:
    """One of each claim, by start. Any two that disagree about a time are refused."""
    merged: dict[object, tuple[int, Claim]] = {}
    for index, claim in enumerate(claims):
        first, twin = merged.setdefault(claim[:4], (index, claim))
        if twin.derived_from != claim.derived_from:
            both = tuple(sorted({*twin.derived_from, *claim.derived_from}))
            merged[claim[:4]] = first, twin._replace(derived_from=both)
    ordered = sorted(merged.values(), key=lambda pair: _bound(pair[1].valid_from, PAST))
    clashing: set[int] = set()
    closed_by, closed_until = 0, PAST
    for (index, claim), (next_index, later) in pairwise(ordered):
        if claim.valid_to is not None and claim.valid_to > closed_until:
            closed_by, closed_until = index, claim.valid_to
        if later.valid_from is None or later.valid_from == claim.valid_from:
            clashing |= {index, next_index}
        elif later.valid_from < closed_until:
            clashing |= {closed_by, next_index}
    if clashing:
        clashing_claims = {claims[index][:4] for index in clashing}
        raise PlanError(
            "several records give it different values for the same time. "
            "Give each its own valid_from, outside the others' intervals, or keep only one.",
            *(index for index, claim in enumerate(claims) if claim[:4] in clashing_claims),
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
        raise BadValueError(
            f"it ended at {time_text(last.end)}.",
            hint="Give a valid_from to say when it began again.",
        )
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
            raise BadValueError(
                "valid_to alone ends what is believed, but these values differ from it.",
                hint="Add a valid_from to say since when they held.",
            )
        elif end < last.end:
            yield _ending(last, end)
    else:
        yield _asserted(claim, start, end)
        at_start, at_end = timeline.at(start), timeline.at(end)
        if at_start and at_end and at_start.entry is at_end.entry:
            entry = at_start.entry
            # A run does not end what its own undated record says, or it would when run again.
            is_dated_now = entry.valid_from == PAST and undated != entry.content == claim.content
            if entry.valid_from == start or is_dated_now:
                yield _ending(at_end, end)


def _asserted(claim: Claim, default_start: int, default_end: int) -> Write:
    start, end = _bound(claim.valid_from, default_start), _bound(claim.valid_to, default_end)
    return Write("assert", start, end, claim.element, claim.content, claim.derived_from)


def _ending(stretch: Stretch[Entry | Write], at: int) -> Write:
    return Write(
        "end", at, stretch.end, stretch.entry.element, Content(stretch.entry.content.types)
    )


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

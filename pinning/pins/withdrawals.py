"""Records that end or retract an element."""

from ..ledger.entries import FUTURE, PAST, Content, Entry, History, Write, time_text
from ..ledger.marks import CONFIRMED
from ..ledger.records import Claim
from ..ledger.timeline import is_retracted
from .element import ElementPlan, PlanError, Remark, ending


def add_end(plan: ElementPlan, claim: Claim, at: int, said_again: int) -> None:
    """End the stretch that holds at this time. A record that is dated later stands, even if it
    changed nothing. `said_again` is the start of the next one in the same run, or `FUTURE`."""
    timeline = plan.timeline
    if is_retracted(plan.history) and not plan.writes:
        raise PlanError("retracted", "it was retracted, so there is nothing to end.", None, claim)
    last = timeline.last_starting_before(at)
    if last is None:
        problem = f"it had not begun before {time_text(at)}."
        raise PlanError("not-begun", problem, "If it was never true, retract it.", claim)
    if held := timeline.at(at):
        stop = min(held.end, plan.next_confirmation(CONFIRMED, at), said_again)
        plan.force(ending(held.entry, at, stop, claim.position))
    elif last.end < at:
        plan.remarks.append(_already_ended(plan, claim, last.end))


def remark_on_later_life(plan: ElementPlan, claim: Claim, at: int) -> None:
    if later := next(plan.timeline.stretches(at), None):
        problem = f"it holds again from {time_text(later.start)}."
        plan.remarks.append(Remark("holds-again", problem, claim, "End that too if it should not."))


def retraction(history: History, position: int | None = None) -> list[Write]:
    if is_retracted(history):
        return []
    last = history[-1]
    content = Content(last.content.types)
    return [Write("retract", PAST, FUTURE, last.element, content, position=position)]


def _already_ended(plan: ElementPlan, claim: Claim, ended_at: int) -> Remark:
    problem = f"it had already ended at {time_text(ended_at)}, so nothing changed."
    holder = plan.timeline.holder_at(ended_at)
    if isinstance(holder, Entry) and holder.operation == "end":
        hint = (
            f"If that end was a mistake, take back its run with `ontopin revert {holder.commit}`."
        )
    else:
        hint = "To make it last longer, pin it with the later valid_to."
    return Remark("already-ended", problem, claim, hint)

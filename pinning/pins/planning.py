"""All that one run of `pin` says about one element: its records, and then its ends."""

from ..ledger.records import Claim
from .disagreements import differences_in_time, removed_values
from .element import Catalogs, ElementPlan, PlanError
from .patches import add_patches
from .whole_records import add_statements
from .withdrawals import add_end, remark_on_later_life, retraction


def plan_pins(
    plan: ElementPlan, claims: list[Claim], now: int, catalogs: Catalogs, *, revive: bool
) -> None:
    if retractions := [claim for claim in claims if claim.operation == "retract"]:
        _retract(plan, claims, retractions)
        return
    records = [claim for claim in claims if claim.operation == "assert"]
    ends = sorted((c.valid_from or 0, c.position, c) for c in claims if c.operation == "end")
    is_patch = any(claim.patched is not None for claim in records)
    if records and not revive:
        plan.refuse_if_retracted(records)
    if is_patch:
        add_patches(plan, records, now, catalogs)
    elif records:
        add_statements(plan, records, now, is_ended_too=bool(ends))
    for at, _, claim in ends:
        add_end(plan, claim, at)
    if ends:
        at, _, claim = ends[-1]
        remark_on_later_life(plan, claim, at)
    if plan.history and not is_patch:
        plan.remarks += differences_in_time(plan, claims)
        plan.remarks += removed_values(plan, records, catalogs)


def _retract(plan: ElementPlan, claims: list[Claim], retractions: list[Claim]) -> None:
    if len(retractions) < len(claims):
        problem = "one record retracts it, and another says something of it."
        raise PlanError("clashing-records", problem, "Keep one, or pin them in two runs.", *claims)
    if not plan.history:
        raise PlanError("not-pinned", "it is not pinned.", "Mend the reference.", *claims)
    for write in retraction(plan.history, retractions[0].position):
        plan.force(write)

"""All that one run of `pin` says about one element: its records, and then its ends."""

from ..ledger.records import Claim
from .disagreements import differences_in_time, removed_values
from .element import Catalogs, ElementPlan, PlanError
from .patches import add_patches
from .whole_records import add_whole_records
from .withdrawals import add_end, remark_on_later_life, retraction


def plan_pins(
    plan: ElementPlan, claims: list[Claim], now: int, catalogs: Catalogs, *, revive: bool
) -> None:
    if retractions := [claim for claim in claims if claim.operation == "retract"]:
        _retract(plan, claims, retractions)
        return
    records = [claim for claim in claims if claim.operation == "assert"]
    ends = _ends(claims)
    if records and not revive:
        plan.refuse_if_retracted(records)
    if records and records[0].patched is not None:
        add_patches(plan, records, now, catalogs)
    elif records:
        add_whole_records(plan, records, now, is_ended_too=bool(ends))
    for claim in ends:
        add_end(plan, claim, claim.valid_from or 0)


def remark_on_pins(plan: ElementPlan, claims: list[Claim], catalogs: Catalogs) -> None:
    """Note where the finished plan leaves the store saying more or less than the records do."""
    records = [claim for claim in claims if claim.operation == "assert"]
    for last_end in _ends(claims)[-1:]:
        remark_on_later_life(plan, last_end, last_end.valid_from or 0)
    if plan.history and records and records[0].patched is None:
        plan.remarks += differences_in_time(plan, claims)
        plan.remarks += removed_values(plan, records, catalogs)


def _ends(claims: list[Claim]) -> list[Claim]:
    ends = (claim for claim in claims if claim.operation == "end")
    return sorted(ends, key=lambda claim: (claim.valid_from or 0, claim.position))


def _retract(plan: ElementPlan, claims: list[Claim], retractions: list[Claim]) -> None:
    if len(retractions) < len(claims):
        problem = "one record retracts it, and another says something of it."
        raise PlanError("clashing-records", problem, "Keep one, or pin them in two runs.", *claims)
    if not plan.history:
        raise PlanError("not-pinned", "it is not pinned.", "Mend the reference.", *claims)
    for write in retraction(plan.history, retractions[0].position):
        plan.force(write)

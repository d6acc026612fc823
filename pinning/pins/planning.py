"""All that one run of `pin` says about one element: its records, and then its ends."""

from bisect import bisect_right

from ..ledger.entries import FUTURE, Entry, time_text
from ..ledger.records import Claim
from .disagreements import differences_in_time, refuse_missing_columns, removed_values
from .element import Catalogs, ElementPlan, PlanError
from .patches import add_patches
from .settings import RunSettings
from .whole_records import add_whole_records
from .withdrawals import add_end, remark_on_later_life, retraction


def plan_pins(
    plan: ElementPlan, claims: list[Claim], now: int, catalogs: Catalogs, settings: RunSettings
) -> None:
    if retractions := [claim for claim in claims if claim.operation == "retract"]:
        _retract(plan, claims, retractions)
        return
    records = [claim for claim in claims if claim.operation == "assert"]
    ends = _ends(claims)
    if records and not settings.revive:
        plan.refuse_if_retracted(records)
    if plan.history and plan.history[-1].recorded_at > now:
        _refuse_doubtful_now(plan, records, now)
    if records and records[0].patched is not None:
        add_patches(plan, records, now, catalogs, (ends[0].valid_from or 0) if ends else FUTURE)
    elif records:
        add_whole_records(plan, records, now, is_ended_too=bool(ends))
        if plan.history and settings.lacks_column:
            refuse_missing_columns(plan, records, catalogs, settings.lacks_column)
    starts = _starts_of_whole_records(records) if ends else []
    for claim in ends:
        at = claim.valid_from or 0
        add_end(plan, claim, at, starts[bisect_right(starts, at)])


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


def _starts_of_whole_records(records: list[Claim]) -> list[int]:
    """In order, and then `FUTURE`."""
    starts = (claim.valid_from for claim in records if claim.patched is None)
    return sorted([FUTURE, *(start for start in starts if start is not None)])


def _refuse_doubtful_now(plan: ElementPlan, records: list[Claim], now: int) -> None:
    """A change that was past when it was recorded can be ahead of `now` only if a clock is wrong.
    That change would overrule an undated record, although the record is the newer."""
    undated = [claim for claim in records if claim.is_undated]
    for start, _, holder in plan.stored.pieces() if undated else ():
        if isinstance(holder, Entry) and now < start == holder.valid_from <= holder.recorded_at:
            raise PlanError(
                "clock",
                f"commit {holder.commit} changed it at {time_text(start)}, which this machine's "
                "clock has not reached, so that change would overrule this record.",
                "Set the clock right, or give the record a valid_from.",
                *undated,
            )


def _retract(plan: ElementPlan, claims: list[Claim], retractions: list[Claim]) -> None:
    if len(retractions) < len(claims):
        problem = "one record retracts it, and another says something of it."
        raise PlanError("clashing-records", problem, "Keep one, or pin them in two runs.", *claims)
    if not plan.history:
        raise PlanError("not-pinned", "it is not pinned.", "Mend the reference.", *claims)
    for write in retraction(plan.history, retractions[0].position):
        plan.force(write)

"""From an extract's records of one element to the feed's statement about it."""

from collections.abc import Callable, Sequence

from ..checks.content import Validators, participants_of
from ..ledger.citations import Citation
from ..ledger.entries import FUTURE
from ..ledger.payload import describe
from ..ledger.records import STATE, Claim
from ..ledger.spans import sweep
from ..pins.element import PlanError
from ..pins.patches import refuse_clashes
from ..pins.whole_records import distinct
from .row_times import HeldRow, dated_intervals
from .rows import Row
from .statements import NO_ROWS, Statement


def statement_of(
    claims: Sequence[Claim],
    cite: Callable[[Claim], Citation] | None,
    validators: Validators | None = None,
) -> Statement:
    """With `validators`, a `PlanError` refuses claims that cannot make a sound statement."""
    if not claims:
        return NO_ROWS
    is_patch = claims[0].patched is not None
    if validators:
        claims = _checked(claims, validators)
    rows = [_row(claim, cite(claim) if cite else Citation(), len(claims) > 1) for claim in claims]
    if len(rows) > 1:
        # The order of a file's lines makes no difference, and nor does a line that is repeated.
        distinct_rows = {row.saying: row for row in reversed(rows)}.values()
        rows = sorted(distinct_rows, key=lambda row: (row.interval, repr(row.saying)))
    return Statement(tuple(rows), is_patch, claims[0].own)


def with_earlier_rows(
    statement: Statement, earlier: Statement, held: Sequence[HeldRow]
) -> Statement:
    """Some of the element's rows may have been rejected, so nothing that the feed has said of it
    is ended. The sound rows are laid over that, each until its next change at most."""
    if not statement.rows:
        return earlier
    if not held or all(row.start is None and row.end is None for row in statement.rows):
        return statement
    changes = sorted({time for each in held for time in (each.start, each.end)})
    laid = [(start, end, row) for start, end, row, _ in held]
    for start, end, row in dated_intervals(statement.rows):
        if row.end is None:
            end = min([end, *(time for time in changes if time > start)])
        laid.append((start, end, row))
    rows = [
        laid[max(present)][2]._replace(start=start, end=None if end == FUTURE else end)
        for start, end, present in sweep((start, end, n) for n, (start, end, _) in enumerate(laid))
        if present
    ]
    return statement._replace(rows=tuple(rows))


def _row(claim: Claim, citation: Citation, is_one_of_several: bool) -> Row:
    content, named = claim.content, claim.patched
    if named is not None and STATE not in named:
        content = content._replace(state=None)
    return Row(
        content,
        claim.valid_from,
        claim.valid_to,
        claim.derived_from,
        named if named and is_one_of_several else (),
        claim.via,
        citation,
        position=claim.position,
    )


def _checked(claims: Sequence[Claim], validators: Validators) -> Sequence[Claim]:
    if operations := [claim for claim in claims if claim.operation != "assert"]:
        problem = "an extract holds rows, and this is an operation."
        hint = "Leave the element's row out, or give this record to `pin`."
        raise PlanError("operation-in-extract", problem, hint, *operations)
    if claims[0].patched is None:
        return distinct(claims)
    refuse_clashes(claims, validators.catalog)
    for claim in claims:
        _refuse_bad_values(claim, validators)
    return claims


def _refuse_bad_values(patch: Claim, validators: Validators) -> None:
    """A patch that loses or waits today may win in a run that has no row to blame."""
    given = patch.content.payload.values()
    node = describe(patch.content, validators.catalog)
    for flaw in validators.flaws(node, participants_of(patch.content), [None]):
        if flaw.blocks and flaw.field in given:
            raise PlanError(flaw.code, flaw.message, None, patch, field=flaw.field)

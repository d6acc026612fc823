"""From an extract's records of one element to the feed's statement about it."""

from collections.abc import Callable, Sequence

from ..checks.content import Validators, participants_of
from ..ledger.citations import Citation
from ..ledger.payload import describe
from ..ledger.records import STATE, Claim
from ..pins.element import PlanError
from ..pins.patches import refuse_clashes
from ..pins.whole_records import distinct
from .row_times import HeldRow, laid_over
from .rows import Row
from .statements import NO_ROWS, Statement, Statements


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


def as_partial(
    statement: Statement, statements: Statements, as_of: int, held: Sequence[HeldRow]
) -> Statement:
    """What to store if some of the element's rows may have been rejected.

    It copies nothing from other extracts, which may yet be reverted or replaced. An extract that
    it replaces is as of the same time, so what that one said is kept under the sound rows.
    """
    earlier = statements.at(as_of)
    if statement.rows and not statement.is_dated:
        return statement
    if earlier.rows and statements.is_first_said_at(as_of):
        merged = laid_over(statement, held) if statement.rows else earlier
        return merged._replace(is_partial=earlier.is_partial)
    if not statements.has_rows or statement.says_the_same_as(earlier):
        return statement
    return statement._replace(is_partial=True)


def _row(claim: Claim, citation: Citation, is_one_of_several: bool) -> Row:
    content, named = claim.content, claim.patched
    if named is not None and STATE not in named:
        content = content._replace(state=None)
    if not is_one_of_several:
        named = None
    if claim.patched is None and claim.gives_initial_state:
        named = (STATE,)
    return Row(
        content,
        claim.valid_from,
        claim.valid_to,
        claim.derived_from,
        named or (),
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

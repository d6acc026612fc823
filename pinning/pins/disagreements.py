"""Where a plan leaves the store saying more, or less, than a record's author may expect."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ...ontology.names import local_name
from ..ledger.entries import FUTURE, PAST, Write, time_text
from ..ledger.records import Claim
from ..ledger.timeline import Timeline
from .element import Catalogs, ElementPlan, PlanError, Remark, Span, within
from .settings import LacksColumn
from .whole_records import bound

DIFFERS = "differs-from-record"
REMOVES = "removes-values"


def differences_in_time(plan: ElementPlan, claims: Sequence[Claim]) -> Iterator[Remark]:
    """`pin` only adds, so the same values may hold for longer or shorter than a record says.
    A bound is not remarked on if another record of the run accounts for it."""
    statements = [claim for claim in claims if claim.operation == "assert"]
    earliest = min((bound(claim.valid_from, PAST) for claim in statements), default=PAST)
    latest = max((bound(claim.valid_to, FUTURE) for claim in statements), default=FUTURE)
    own_ends = {c.valid_to if c.operation == "assert" else c.valid_from for c in claims}
    start = end = PAST
    for claim in sorted(statements, key=lambda claim: bound(claim.valid_from, PAST)):
        if claim.valid_from is None:
            continue
        if claim.valid_from >= end:  # Else it has the values of the one before.
            start, end = _extent_of_values(plan.timeline, claim, claim.valid_from)
        if start < claim.valid_from == earliest:
            since = f"from {time_text(start)}" if start > PAST else "since ever"
            yield Remark(DIFFERS, f"it starts earlier than this record says: {since}.", claim)
        elif claim.valid_to is None:
            if end < FUTURE and end not in own_ends and plan.timeline.at(end) is None:
                problem = f"it ended at {time_text(end)}, though this record has no end."
                yield Remark(DIFFERS, problem, claim)
        elif end > claim.valid_to == latest:
            until = f"until {time_text(end)}" if end < FUTURE else "with no end"
            yield Remark(DIFFERS, f"it lasts longer than this record says: {until}.", claim)


def removed_values(
    plan: ElementPlan, claims: Sequence[Claim], catalogs: Catalogs
) -> Iterator[Remark]:
    for claim, lost in islice(_losses(plan, claims, catalogs), 1):
        yield Remark(REMOVES, f"it loses its {_names(lost)}.", claim)


def refuse_missing_columns(
    plan: ElementPlan, claims: Sequence[Claim], catalogs: Catalogs, lacks_column: LacksColumn
) -> None:
    """An empty cell says that there is no value. A table without the column may mean that too, or
    may know nothing of the property."""
    for claim, lost in _losses(plan, claims, catalogs):
        if unsaid := [iri for iri in lost if lacks_column(claim.incoming.file, iri)]:
            raise PlanError(
                REMOVES,
                f"it would lose its {_names(unsaid)}, for which this table has no column.",
                "Add --patch to set only the table's columns, or --no-patch to remove the rest.",
                claim,
            )


def _losses(
    plan: ElementPlan, claims: Sequence[Claim], catalogs: Catalogs
) -> Iterator[tuple[Claim, set[str]]]:
    """Each record that is laid over stored values, with the properties that it drops."""
    by_position = {claim.position: claim for claim in claims}
    for start, end, holder in plan.timeline.pieces():
        if isinstance(holder, Write) and holder.operation == "assert":
            kept = holder.content.payload.values().keys()
            for stretch in within(plan.stored, start, end):
                # The keys settle most cases, with no need to know what they stand for.
                if stretch.entry.content.payload.values().keys() <= kept:
                    continue
                lost = catalogs.values(stretch.entry).keys() - catalogs.values(holder).keys()
                if lost and (claim := by_position.get(holder.position or 0)):
                    yield claim, lost


def _names(iris: Iterable[str]) -> str:
    return ", ".join(sorted(map(local_name, iris)))


def _extent_of_values(timeline: Timeline[Span], claim: Claim, time: int) -> tuple[int, int]:
    """The longest interval around this time in which just the claim's values are believed."""
    start = end = time
    while start > PAST and (held := timeline.at(start - 1)) and held.entry.content == claim.content:
        start = held.start
    while end < FUTURE and (held := timeline.at(end)) and held.entry.content == claim.content:
        end = held.end
    return start, end

"""Patches: records that set only the properties that they name, and keep all else as it is."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from ...ontology.catalog import Catalog
from ...ontology.names import local_name
from ..ledger.contents import values_of, with_values, without
from ..ledger.entries import FUTURE, NO_VALUES, PAST, Write
from ..ledger.identity import identity_hash, version_named
from ..ledger.marks import CONFIRMED
from ..ledger.records import STATE, Claim
from ..ledger.timeline import Cover, Stretch, Timeline
from .element import (
    Catalogs,
    ElementPlan,
    PlanError,
    Span,
    asserting,
    derives_alike,
    within,
)
from .whole_records import bound, clash

_SAID = "said"
_REST = "@rest"
"""Stands for what every patch gives beside its properties: its classes and its derivation."""


def add_patches(
    plan: ElementPlan, claims: Sequence[Claim], now: int, catalogs: Catalogs, ended_at: int
) -> None:
    """With no valid_to, each property is set until it next changes or was said again, just as a
    whole record holds until the next change. An element that has no stretch at all is created.

    `ended_at` is when the same run ends the element, or `FUTURE`.
    """
    refuse_clashes(claims, catalogs.current)
    sketch = plan.timeline.copy()
    is_new = sketch.last_starting_before() is None
    if is_new:
        for claim in claims:
            sketch.lay(_bare(claim, bound(claim.valid_from, PAST), bound(claim.valid_to, FUTURE)))
    said_again: list[tuple[str, int]] = []
    overridden: list[tuple[str, int, int]] = []
    starts = {
        claim.position: _start(plan, claim, claims, now, is_new, catalogs) for claim in claims
    }
    ordered = sorted(claims, key=lambda claim: starts[claim.position])
    for claim, ends in zip(ordered, _ends(plan, ordered, starts, catalogs), strict=True):
        start = starts[claim.position]
        for piece in pairwise(sorted({start, *ends.values()})):
            named = [iri for iri, end in ends.items() if end > piece[0]]
            _patch(plan, sketch, *piece, claim, named, catalogs)
        del ends[_REST]
        if start < ended_at:  # A file that ends what it patches is safe to pin again.
            _refuse_if_absent(sketch, claim, start)
        overridden += ((iri, start, end) for iri, end in ends.items())
        if claim.valid_from is not None:
            said_again += ((iri, start) for iri in ends)
        if claim.valid_to is None:
            said_again += ends.items()
    plan.adopt(sketch)
    keep_confirmations(plan, overridden)
    for iri, time in said_again:
        before, after = (
            plan.timeline.at(t) if PAST < time < FUTURE else None for t in (time - 1, time)
        )
        if before and after and _value(before, iri, catalogs) == _value(after, iri, catalogs):
            plan.confirm(_topic(iri), time, _SAID)


def _patch(
    plan: ElementPlan,
    sketch: Timeline[Span],
    start: int,
    end: int,
    claim: Claim,
    named: Collection[str],
    catalogs: Catalogs,
) -> None:
    """In every stretch of the interval, the named properties become the claim's, or are cleared."""
    catalog = catalogs.current
    said = values_of(claim.content, catalog).items()
    given = {iri: values for iri, values in said if iri in named}
    for stretch in within(sketch, start, end):
        old = stretch.entry
        old_values = catalogs.values(old)
        values = without(old_values, named) | given
        content = with_values(old.content, values, catalog, *claim.content.types)
        _refuse_disjoint(content.types, old, claim, catalogs)
        if STATE in named:
            content = content._replace(state=claim.content.state)
        if claim.content.roles:
            roles = {binding.role_name for binding in claim.content.roles}
            kept = [binding for binding in content.roles if binding.role_name not in roles]
            content = content._replace(roles=tuple(sorted([*kept, *claim.content.roles])))
        sources = _with_sources(plan.used(old), claim.derived_from)
        # Under a newer model the same values may be written otherwise, which is no change.
        is_same = (
            values == old_values and content._replace(payload=old.content.payload) == old.content
        )
        if not (is_same and derives_alike(sources, plan.used(old))):
            element = old.element if content.types == old.content.types else claim.element
            bounds = stretch.start, stretch.end
            sketch.lay(Write("assert", *bounds, element, content, sources, position=claim.position))


def _with_sources(old: Collection[str], given: Collection[str]) -> tuple[str, ...]:
    """A source that the patch names takes the place of any other version of that element."""

    def element(iri: str) -> str:
        return version.identity_hash if (version := version_named(iri)) else identity_hash(iri)

    named = set(map(element, given))
    return tuple(sorted({*given, *(iri for iri in old if element(iri) not in named)}))


def _bare(claim: Claim, start: int, end: int) -> Write:
    """The claim's element with no properties, for patches to fill in."""
    content = claim.content._replace(payload=NO_VALUES)
    return asserting(claim._replace(content=content, links=()), start, end)


def keep_confirmations(plan: ElementPlan, overridden: Sequence[tuple[str, int, int]] = ()) -> None:
    """A patch lays new entries over what others confirmed, which must not make that fall.

    `overridden` gives each property that the patch sets, with the interval.
    """
    insides: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for iri, start, end in overridden:
        insides[_topic(iri)].append((start + 1, end))
    covers = {topic: Cover(intervals) for topic, intervals in insides.items()}
    for mark in plan.confirmations:
        is_overridden = mark.topic in covers and covers[mark.topic].covers(mark.at, mark.at + 1)
        if mark.value and not is_overridden:
            plan.confirm(mark.topic, mark.at, mark.value)


def _refuse_if_absent(sketch: Timeline[Span], claim: Claim, start: int) -> None:
    """A patch that only clears has no value to lose."""
    has_values = claim.content.payload.values() or claim.content.state
    if has_values and not any(sketch.stretches(start, bound(claim.valid_to, FUTURE))):
        raise PlanError(
            "patch-of-absent",
            "it is absent for all of this patch's time, so the values would be lost.",
            "Give dates at which it exists. If it exists again, pin a whole record with a "
            "valid_from, without --patch.",
            claim,
        )


def refuse_clashes(claims: Sequence[Claim], catalog: Catalog) -> None:
    """Patches may overlap, unless they give one property different values for the same time."""
    said: dict[str, list[tuple[Claim, object]]] = {}
    for claim in sorted(claims, key=lambda claim: bound(claim.valid_from, PAST)):
        values = values_of(claim.content, catalog)
        for iri in claim.patched or ():
            value = claim.content.state if iri == STATE else values.get(iri)
            said.setdefault(iri, []).append((claim, value))
    for in_order in said.values():
        closing = in_order[0]
        for earlier, (claim, value) in pairwise(in_order):
            if bound(earlier[0].valid_to, PAST) > bound(closing[0].valid_to, PAST):
                closing = earlier
            start = bound(claim.valid_from, PAST)
            if start == bound(earlier[0].valid_from, PAST) and value != earlier[1]:
                raise clash([earlier[0], claim])
            if start < bound(closing[0].valid_to, PAST) and value != closing[1]:
                raise clash([closing[0], claim])


def _start(
    plan: ElementPlan,
    claim: Claim,
    claims: Sequence[Claim],
    now: int,
    is_new: bool,
    catalogs: Catalogs,
) -> int:
    if is_new or not claim.is_undated:
        return bound(claim.valid_from, PAST)
    # The undated first row of a history file, run again, is still its first row.
    earliest = plan.timeline.at(PAST)
    if earliest and any(not other.is_undated for other in claims):
        given = values_of(claim.content, catalogs.current)
        if all(_value(earliest, iri, catalogs) == given.get(iri) for iri in claim.patched or ()):
            return PAST
    return now


def _ends(
    plan: ElementPlan, ordered: Sequence[Claim], starts: Mapping[int, int], catalogs: Catalogs
) -> list[dict[str, int]]:
    """For each claim, until when it sets each of its properties."""
    found: list[dict[str, int]] = []
    set_again: dict[str, int] = {}
    for claim in reversed(ordered):
        start, ends = starts[claim.position], dict[str, int]()
        for iri in *(claim.patched or ()), _REST:
            if claim.valid_to is None:
                stop = min(set_again.get(iri, FUTURE), plan.next_confirmation(_topic(iri), start))
                ends[iri] = _next_change(plan, iri, start, stop, catalogs)
                set_again[iri] = start
            else:
                ends[iri] = claim.valid_to
        found.append(ends)
    return found[::-1]


def _next_change(plan: ElementPlan, iri: str, start: int, stop: int, catalogs: Catalogs) -> int:
    for before, after in pairwise(plan.timeline.stretches(start, stop)):
        if _value(before, iri, catalogs) != _value(after, iri, catalogs):
            return after.start
    return stop


def _topic(iri: str) -> str:
    return f"{CONFIRMED}:{iri}"


def _value(stretch: Stretch[Span], iri: str, catalogs: Catalogs) -> object:
    entry = stretch.entry
    if iri == _REST:
        return entry.content.types
    return entry.content.state if iri == STATE else catalogs.values(entry).get(iri)


def _refuse_disjoint(types: tuple[str, ...], old: Span, claim: Claim, catalogs: Catalogs) -> None:
    catalog = catalogs.current
    if types != old.content.types and (
        pair := catalog.taxonomy.disjoint_pair(catalog.layout(*types).ancestry)
    ):
        raise PlanError(
            "disjoint-types",
            f"this patch would make it both {' and '.join(map(local_name, pair))}.",
            "Give the patch a more general type, or pin a whole record.",
            claim,
        )

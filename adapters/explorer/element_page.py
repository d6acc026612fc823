"""The explorer's page for one element."""

from functools import partial
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Path, Query
from fastapi.responses import HTMLResponse, RedirectResponse

from ...ontology.errors import NotFoundError
from ...ontology.instants import from_micros, shortest_instant_text
from ...pinning.feeds.facts import EXISTS, TYPES
from ...pinning.feeds.reports import Conflict, conflicts_of
from ...pinning.ledger.elements import PinnedElement
from ...pinning.ledger.entries import PAST, Entry, History
from ...pinning.ledger.points import DAY_MICROS
from ...pinning.ledger.timeline import Stretch, Timeline, believed, known_by
from ...pinning.read.differences import changes_by_version
from ...pinning.read.finding import find
from ...pinning.read.states import why_absent
from ..http.parameters import IdentityHash
from .cards import (
    Card,
    ShownChange,
    card_at,
    cards_for,
    iris_in,
    short_name,
    shown_changes,
)
from .drawings.graph import neighbourhood_of
from .drawings.plane import plane_of
from .pages import At, Standpoint
from .runs import first_showing
from .sayings import ShownMember, conflict_about, members_with_sources
from .traces import Traces, traces_of
from .visit import ROOT

router = APIRouter()

_PAGE_VERSIONS = 25
_VIOLATIONS_SHOWN = 20
_MOST_REFERRERS_TRACED = 2_000
_MOST_NAMES_IN_A_TITLE = 3


class _ShownVersion(NamedTuple):
    element: PinnedElement
    changes: list[ShownChange]


@router.get(f"{ROOT}/elements/{{identity_hash}}")
def element(
    at: At, identity_hash: IdentityHash, last: Annotated[int | None, Query(ge=1)] = None
) -> HTMLResponse:
    ledger = at.ledger
    history = find(ledger, identity_hash)
    iri = history[0].element.ontology_iri
    stretch = believed(history, *at.point)
    state = stretch.entry if stretch else None
    # An element that has ended shows the values that it had last.
    told = stretch or Timeline(known_by(history, at.point.known)).last_starting_before(
        at.point.valid
    )
    shown = ledger.believed_element(told, at.point.known) if told else None
    conflicts = list(conflicts_of(ledger, [identity_hash], at.point))
    members = _members(at, told, conflicts) if told else []
    versions = _versions(at, history[:last])
    card = _titled(at, history)
    report = at.report(patience=0.25)
    violations = report.violations(_VIOLATIONS_SHOWN + 1, element=iri) if report else []

    upstream = downstream = Traces(None, is_partial=False)
    if history[0].commit <= at.number:
        upstream = traces_of(at, shown.iri if shown else identity_hash, "upstream")
        # Where most mentions are mere links, tracing reads them all to find a few steps.
        mentions = ledger.identities_mentioning([iri], _MOST_REFERRERS_TRACED + 1)
        is_hub = len(mentions) > _MOST_REFERRERS_TRACED
        downstream = Traces(None, True) if is_hub else traces_of(at, identity_hash, "downstream")

    linked = [iri for member in members for iri in member.links()]
    linked += iris_in(change for version in versions for change in version.changes)
    taxonomy = at.catalog.taxonomy
    types = taxonomy.most_specific((told.entry if told else history[-1]).content.types)
    return at.page(
        "element.html",
        iri=iri,
        card=card,
        stereotypes=sorted(set(filter(None, map(taxonomy.stereotype, types)))),
        element=shown,
        absence=None if stretch else f"It {why_absent(history, at.point)}.",
        end_by_hand=conflict_about(EXISTS, conflicts, at.catalog),
        type_conflict=conflict_about(TYPES, conflicts, at.catalog),
        members=members,
        cards=cards_for(linked, at.point, ledger),
        plane=plane_of(
            history,
            at.point,
            ledger.point().valid,
            at.last_number,
            partial(first_showing, ledger),
            violations,
        ),
        graph=neighbourhood_of(iri, card, state, at.point, ledger, at.index),
        was_ever_tied=at.index and at.index.was_ever_tied(identity_hash),
        report=report,
        violations=violations[:_VIOLATIONS_SHOWN],
        has_more_violations=len(violations) > _VIOLATIONS_SHOWN,
        versions=versions,
        erased={entry.version for entry in history if entry.content.payload.is_erased},
        upstream=upstream,
        downstream=downstream,
    )


@router.get(f"{ROOT}/elements/{{identity_hash}}/versions/{{version}}")
def version(
    at: At, identity_hash: IdentityHash, version: Annotated[int, Path(ge=1)]
) -> RedirectResponse:
    """Travel to a point at which this version holds, as it was known when it was recorded."""
    history = find(at.ledger, identity_hash)
    if version > len(history):
        raise NotFoundError(f"there is no version {version}. The last is {len(history)}.")
    entry = history[version - 1]
    pieces = Timeline(known_by(history, entry.recorded_at)).pieces()
    held = [(start, end) for start, end, holder in pieces if holder is entry]
    valid = _time_within(held or [(entry.valid_from, entry.valid_to)], at)
    return RedirectResponse(
        at.visit.to(
            f"{ROOT}/elements/{identity_hash}",
            valid_at=shortest_instant_text(from_micros(valid)),
            known_at=first_showing(at.ledger, entry.commit),
        )
    )


def _time_within(intervals: list[tuple[int, int]], at: Standpoint) -> int:
    """The page's valid time if it is in one of the intervals, or else a time in the first."""
    if any(start <= at.point.valid < end for start, end in intervals):
        return at.point.valid
    start, end = intervals[0]
    return start if start > PAST else end - DAY_MICROS


def _members(
    at: Standpoint, stretch: Stretch[Entry], conflicts: list[Conflict]
) -> list[ShownMember]:
    """A stretch that ended before the page's point is read at its last moment."""
    key, point = stretch.entry.identity_hash, at.point
    if stretch.end <= point.valid:
        point = point._replace(valid=stretch.end - 1)
        conflicts = list(conflicts_of(at.ledger, [key], point))
    blames = at.store.blame(key, valid_at=from_micros(point.valid), all=True, **at.known)
    return members_with_sources(stretch.entry, blames, conflicts, at.ledger)


def _titled(at: Standpoint, history: History) -> Card:
    """A relator with no label and few participants is titled with their labels."""
    card = card_at(history, at.point, at.ledger)
    element, roles = history[0].element, history[0].content.roles
    has_own_label = card.label != short_name(history[0], at.catalog.namespace)
    if has_own_label or not 0 < len(roles) <= _MOST_NAMES_IN_A_TITLE:
        return card
    cards = cards_for((role.participant for role in roles), at.point, at.ledger)
    names = (cards[role.participant].label for role in roles if role.participant in cards)
    return card._replace(label=element.object_id or " · ".join(names) or card.label)


def _versions(at: Standpoint, history: History) -> list[_ShownVersion]:
    """The last page of versions, newest first."""
    ledger = at.ledger
    elements = [ledger.element(entry) for entry in history]
    every = list(zip(history, elements, changes_by_version(elements), strict=True))
    versions: list[_ShownVersion] = []
    for entry, version, changes in reversed(every[-_PAGE_VERSIONS:]):
        # An end or a retraction takes every value away, which needs no list.
        told = changes if entry.operation == "assert" else ()
        versions.append(_ShownVersion(version, shown_changes(told, entry, ledger)))
    return versions

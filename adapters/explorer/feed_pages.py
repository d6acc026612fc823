"""The explorer's pages about feeds: their extracts, preferences, conflicts and unmatched rows."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ...ontology.errors import NotFoundError
from ...ontology.instants import from_micros
from ...ontology.names import quoted, suggestion
from ...pinning.feeds.extracts import Extracts
from ...pinning.feeds.folding import Folder
from ...pinning.feeds.past_members import ExtractCounts
from ...pinning.feeds.preferences import read_preference
from ...pinning.feeds.reports import conflicts_of
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import moment
from ...pinning.ledger.identity import identity_hash
from ...pinning.ledger.marks import standing
from ...pinning.matching.keys import feeds_ever_matched
from . import pages
from .caches.feeds import EVERY_FEED, ElementList, Listed, Membership
from .cards import Card, cards_for
from .pages import At, Offset, Standpoint
from .runs import Run, run_around
from .sayings import ShownConflict, fact_label, shown_conflict
from .visit import ROOT

router = APIRouter()

_PAGE_EXTRACTS, _PAGE_ELEMENTS, _FIRST_ELEMENTS = 20, 50, 10


class _ShownExtract(NamedTuple):
    as_of: datetime
    since: datetime | None
    run: Run
    counts: ExtractCounts | None
    """`None` while they are worked out."""
    is_later: bool
    """True if it is as of a time after the page's valid time."""


class ShownFeed(NamedTuple):
    name: str
    extracts: int
    """How many there are up to the page's valid time."""
    latest: _ShownExtract | None
    """The last of those."""


class _ShownPreference(NamedTuple):
    feeds: dict[str, bool]
    """Whether each has ever been synced, which a preference does not need."""
    property: str | None
    commit: Commit


class _Part(NamedTuple):
    """Some consecutive items of a list of elements."""

    total: int
    items: list[Listed]
    cards: dict[str, Card]
    conflicts: dict[str, list[ShownConflict]]
    """In a list of conflicts, those of each element, by its IRI."""


@router.get(f"{ROOT}/feeds")
def feeds(at: At) -> HTMLResponse:
    membership, conflicts = _membership(at), _conflicts(at)
    return at.page(
        "feeds.html",
        feeds=feeds_at(at, membership),
        membership=membership,
        matching=feeds_ever_matched(at.ledger),
        conflicting=conflicts,
        conflicts=conflicts and _conflicts_part(at, conflicts, EVERY_FEED, 0, _FIRST_ELEMENTS),
        preferences=list(_preferences(at)),
    )


@router.get(f"{ROOT}/feed")
def feed(at: At, name: str, offset: Offset = 0) -> HTMLResponse:
    extracts = _extracts_of(at, name)
    membership, conflicts = _membership(at), _conflicts(at)
    counts = membership.counts.get(name, {}) if membership else {}
    if "offset" not in at.visit.parameters:
        # The list opens at the page that has the extract in force.
        later = sum(time > at.point.valid for time in extracts.times[1:])
        offset = later - later % _PAGE_EXTRACTS
    times = extracts.times[::-1][offset : offset + _PAGE_EXTRACTS]
    return at.page(
        "feed.html",
        feed=_feed(at, name, extracts, membership),
        extracts=[_extract(at, extracts, time, counts.get(time)) for time in times],
        extract_count=len(extracts.times),
        most_elements=max((each.elements for each in counts.values()), default=0),
        offset=offset,
        page_size=_PAGE_EXTRACTS,
        preferences=[each for each in _preferences(at) if name in each.feeds],
        conflicts=conflicts and _conflicts_part(at, conflicts, name, 0, _FIRST_ELEMENTS),
        is_counted=membership is not None,
        has_own_ids=name in feeds_ever_matched(at.ledger),
        unmatched=membership and _part(at, membership.unmatched, name, 0, _FIRST_ELEMENTS),
    )


@router.get(f"{ROOT}/conflicts")
def conflicts(at: At, feed: str = EVERY_FEED, offset: Offset = 0) -> HTMLResponse:
    if feed:
        _extracts_of(at, feed)
    found = _conflicts(at)
    part = found and _conflicts_part(at, found, feed, offset, _PAGE_ELEMENTS)
    return _list_page(at, "conflicts", feed, part, offset)


@router.get(f"{ROOT}/unmatched")
def unmatched(at: At, feed: str, offset: Offset = 0) -> HTMLResponse:
    _extracts_of(at, feed)
    found = _membership(at)
    part = found and _part(at, found.unmatched, feed, offset, _PAGE_ELEMENTS)
    return _list_page(at, "unmatched", feed, part, offset)


def feeds_at(at: Standpoint, membership: Membership | None = None) -> list[ShownFeed] | None:
    """Those with an extract that stands at the page's known time, or `None` until they are read."""
    if (names := _names(at)) is None:
        return None
    folder = Folder(at.ledger, at.number)
    return [
        _feed(at, name, extracts, membership)
        for name in names
        if (extracts := folder.extracts(name)).times
    ]


def _list_page(
    at: Standpoint, subject: str, feed: str, part: _Part | None, offset: int
) -> HTMLResponse:
    return at.page(
        "feed_list.html",
        subject=subject,
        feed=feed,
        part=part,
        offset=offset,
        page_size=_PAGE_ELEMENTS,
    )


def _names(at: Standpoint) -> list[str] | None:
    return at.caches.feeds.names(at.head, pages.PATIENCE_SECONDS)


def _membership(at: Standpoint) -> Membership | None:
    return at.caches.feeds.membership(at.ledger, at.commit, pages.PATIENCE_SECONDS / 2)


def _conflicts(at: Standpoint) -> ElementList | None:
    return at.caches.feeds.conflicts(at.ledger, at.commit, pages.PATIENCE_SECONDS / 2)


def _extracts_of(at: Standpoint, feed: str) -> Extracts:
    """A feed that had no extract at the page's known time still has a page, which says so."""
    extracts = Folder(at.ledger, at.number).extracts(feed)
    if not (extracts.marks or Folder(at.ledger).extracts(feed).marks):
        hint = suggestion(feed, _names(at) or ()) or "The page of feeds lists those that have."
        raise NotFoundError(f"no feed named {quoted(feed)} has been synced.", hint=hint)
    return extracts


def _feed(
    at: Standpoint, name: str, extracts: Extracts, membership: Membership | None = None
) -> ShownFeed:
    time = extracts.latest_by(at.point.valid)
    if time is None:
        return ShownFeed(name, 0, None)
    counts = membership.counts[name][time] if membership else None
    return ShownFeed(name, extracts.times.index(time) + 1, _extract(at, extracts, time, counts))


def _extract(
    at: Standpoint, extracts: Extracts, time: int, counts: ExtractCounts | None
) -> _ShownExtract:
    commit, since = extracts.by_time[time]
    run = run_around(at.ledger, commit)
    return _ShownExtract(from_micros(time), moment(since), run, counts, time > at.point.valid)


def _preferences(at: Standpoint) -> Iterator[_ShownPreference]:
    """The latest comes first."""
    today = Folder(at.ledger)
    for mark in reversed(standing(Folder(at.ledger, at.number).preferences.marks)):
        feeds, fact = read_preference(mark, at.catalog)
        label = fact and fact_label(fact, at.catalog)
        synced = {name: bool(today.extracts(name).marks) for name in feeds}
        yield _ShownPreference(synced, label, at.ledger.commit(mark.commit))


def _part(at: Standpoint, elements: ElementList, feed: str, offset: int, most: int) -> _Part:
    items = elements.page(feed, at.point.valid, offset, most)
    cards = cards_for((item.element for item in items), at.point, at.ledger)
    return _Part(elements.count(feed, at.point.valid), items, cards, {})


def _conflicts_part(
    at: Standpoint, elements: ElementList, feed: str, offset: int, most: int
) -> _Part:
    part = _part(at, elements, feed, offset, most)
    keys = [identity_hash(item.element) for item in part.items]
    linked: list[str] = []
    for conflict in conflicts_of(at.ledger, keys, at.point):
        if feed in (EVERY_FEED, conflict.feed, *(other.feed for other in conflict.others)):
            shown = shown_conflict(conflict)
            part.conflicts.setdefault(conflict.element, []).append(shown)
            linked += shown.links()
    return part._replace(cards=part.cards | cards_for(linked, at.point, at.ledger))

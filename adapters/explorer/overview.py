"""The explorer's first page, and its list of violations."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ...ontology.instants import from_micros
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.identity import feed_iri, identity_hash
from ...pinning.ledger.marks import EXTRACT, standing
from .caches.index import Census
from .cards import cards_for
from .pages import At, Offset, Standpoint
from .visit import ROOT

router = APIRouter()

_TYPES_SHOWN, _COMMITS_SHOWN, _PAGE_VIOLATIONS = 15, 5, 50


class _Count(NamedTuple):
    iri: str
    kind: str
    number: int


class _LastExtract(NamedTuple):
    feed: str
    as_of: datetime
    commit: Commit


@router.get("/")
def overview(at: At) -> HTMLResponse:
    census = at.census()
    counts = _counts(at, census) if census else []
    first = max(at.number - _COMMITS_SHOWN, 0)
    return at.page(
        "overview.html",
        census=census,
        counts=counts[:_TYPES_SHOWN],
        types_left_out=len(counts[_TYPES_SHOWN:]),
        report=at.report(patience=0.5),
        extracts=list(_last_extracts(at)),
        commits=[at.ledger.commit(number) for number in range(at.number, first, -1)],
    )


@router.get(f"{ROOT}/violations")
def violations(at: At, rule: str = "", element: str = "", offset: Offset = 0) -> HTMLResponse:
    report = at.report()
    found = (
        report.violations(_PAGE_VIOLATIONS + 1, offset, rule=rule, element=element)
        if report
        else []
    )
    shown = found[:_PAGE_VIOLATIONS]
    iris = (iri for violation in shown for iri in (violation.element, *violation.others))
    return at.page(
        "violations.html",
        report=report,
        rule=rule,
        violations=shown,
        cards=cards_for(iris, at.point, at.ledger),
        offset=offset,
        page_size=_PAGE_VIOLATIONS,
        has_more=len(found) > len(shown),
    )


def _counts(at: Standpoint, census: Census) -> list[_Count]:
    """The count for each class that some element is pinned with, largest first."""
    catalog = at.catalog
    iris = {iri for types in census.by_types for iri in types}
    counts = (_Count(iri, catalog.layout(iri).kind, census.by_class[iri]) for iri in iris)
    return sorted(counts, key=lambda count: (-count.number, count.iri))


def _last_extracts(at: Standpoint) -> Iterator[_LastExtract]:
    """Each feed's extract with the latest `as_of`, which need not be the last one loaded."""
    namespace = at.catalog.namespace
    feeds = {identity_hash(feed_iri(namespace, f)): f for f in at.index.feeds()} if at.index else {}
    marks = at.ledger.marks_of(feeds)
    for key, feed in feeds.items():
        known = (m for m in marks.get(key, ()) if m.topic == EXTRACT and m.commit <= at.number)
        if extracts := standing(known):
            last = extracts[-1]
            yield _LastExtract(feed, from_micros(last.at), at.ledger.commit(last.commit))

"""The explorer's first page, and its list of violations."""

from itertools import islice
from typing import NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from .caches.index import Census
from .cards import cards_for
from .feed_pages import feeds_at
from .pages import At, Offset, Standpoint
from .runs import runs_of
from .visit import ROOT

router = APIRouter()

_TYPES_SHOWN, _RUNS_SHOWN, _PAGE_VIOLATIONS = 15, 5, 50


class _Count(NamedTuple):
    iri: str
    kind: str
    number: int


@router.get("/")
def overview(at: At) -> HTMLResponse:
    census = at.census()
    counts = _counts(at, census) if census else []
    runs = runs_of(at.ledger, range(at.number, 0, -1))
    return at.page(
        "overview.html",
        census=census,
        counts=counts[:_TYPES_SHOWN],
        types_left_out=len(counts[_TYPES_SHOWN:]),
        report=at.report(patience=0.5),
        feeds=feeds_at(at),
        runs=list(islice(runs, _RUNS_SHOWN)),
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

"""The explorer's pages for the model, the elements and the commits."""

from datetime import datetime
from itertools import islice
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from ....ontology.errors import NotFoundError
from ....ontology.names import quoted
from ....ontology.vocabulary import ROLES
from ....pinning.model.entries import moment
from ...store import ledger_of
from ..model import model_of
from .cards import Card, Value, card_at, card_of, cards_for, members_of
from .pages import ROOT, At
from .search import PAGE_ELEMENTS, named_by, search

router = APIRouter()

_MEMBERS_IN_A_ROW = 4
_PAGE_COMMITS = 50


class _ListedElement(NamedTuple):
    card: Card
    members: list[tuple[str, list[Value]]]
    start: datetime | None
    end: datetime | None
    version: int


@router.get("/")
def model(at: At) -> HTMLResponse:
    return at.page("model.html", model=model_of(at.store.catalog))


@router.get(f"{ROOT}/concept")
def concept(at: At, iri: str) -> HTMLResponse:
    catalog = at.store.catalog
    concepts = model_of(catalog).concepts
    found = next((concept for concept in concepts if concept.iri == iri), None)
    if found is None:
        raise NotFoundError(f"the model has no class {quoted(iri, 200)}.")
    bound_by = [(c.iri, role.name) for c in concepts for role in c.roles if iri in role.ranges]
    children = catalog.taxonomy.children(iri)
    return at.page("concept.html", concept=found, children=children, bound_by=bound_by)


@router.get(f"{ROOT}/elements")
def elements(at: At, type: str = "", q: str = "", after: str = "") -> HTMLResponse:
    store, ledger = at.store, ledger_of(at.store)
    found = search(store, at.point, type, q, after)
    rows = [
        _ListedElement(
            card_of(entry, ledger),
            list(islice(members_of(entry, ledger), _MEMBERS_IN_A_ROW)),
            moment(start),
            moment(end),
            entry.version,
        )
        for start, end, entry in found.stretches
    ]
    linked = (iri for row in rows for _, values in row.members if (iri := values[0].iri))
    named = named_by(store, q)
    type_iri = store.catalog.class_named(type) if type else ""
    return at.page(
        "elements.html",
        model=model_of(store.catalog),
        type_iri=type_iri,
        is_role=store.catalog.taxonomy.stereotype(type_iri) in ROLES,
        text=q,
        named=named and card_at(named, at.point, ledger),
        found=found,
        is_full=len(rows) == PAGE_ELEMENTS,
        rows=sorted(rows, key=lambda row: (row.card.type_name, row.card.label.casefold())),
        cards=cards_for(linked, at.point, ledger),
    )


@router.get(f"{ROOT}/commits")
def commits(at: At, last: Annotated[int | None, Query(ge=1)] = None) -> HTMLResponse:
    newest = min(last or at.last_number, at.last_number)
    after = max(newest - _PAGE_COMMITS, 0)
    return at.page("commits.html", commits=list(at.store.log(after, limit=newest - after))[::-1])

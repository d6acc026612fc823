"""The explorer's lists of elements: those that fit a search, and those that refer to one."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from ...ontology.errors import InputError, NotFoundError, explained
from ...pinning.ledger.entries import History, moment
from ...pinning.ledger.identity import version_named
from ...pinning.ledger.timeline import believed, known_by
from ...pinning.read.beliefs import last_believed
from ...pinning.read.finding import find
from ...pinning.read.ledger import bad_argument
from ...pinning.read.states import why_absent
from ..http.model import model_of
from ..http.parameters import IdentityHash
from .caches.index import MOST_COUNTED, SearchHit
from .cards import Card, Value, card_at, cards_for, members_of
from .pages import At, Offset, Standpoint
from .visit import ROOT

router = APIRouter()

PAGE_ELEMENTS = 50
_MEMBERS_IN_A_ROW = 4
_MOST_WORDS = 20
_ELSEWHEN_SHOWN = 10


class _ListRow(NamedTuple):
    card: Card
    id: str | None
    tie: str | None
    absence: str | None
    members: Sequence[tuple[str, list[Value]]]
    members_left_out: int
    start: datetime | None
    end: datetime | None
    version: int


class _Listing(NamedTuple):
    rows: list[_ListRow]
    cards: dict[str, Card]
    total: int
    is_total_exact: bool
    has_more: bool


@router.get(f"{ROOT}/elements")
def elements(
    at: At, type: str = "", q: str = "", elsewhen: bool = False, offset: Offset = 0
) -> HTMLResponse:
    class_iri, words = _class_named(at, type), q.split()
    if len(words) > _MOST_WORDS:
        raise InputError(f"a search has at most {_MOST_WORDS} words.", hint="Leave some out.")
    found = others = None
    if index := at.index:
        found = _listing(at, index.search(class_iri, words, offset, elsewhen=elsewhen), offset)
        if not elsewhen and not offset:
            others = _listing(at, index.search(class_iri, words, elsewhen=True), 0, _ELSEWHEN_SHOWN)
        if not (words or elsewhen) and (census := at.census()):
            total = census.by_class.get(class_iri, 0) if class_iri else census.total
            found = found._replace(total=total, is_total_exact=True)
    named, version = _named_by(at, q.strip()), version_named(q.strip())
    return at.page(
        "elements.html",
        model=model_of(at.catalog),
        type_iri=class_iri,
        text=q,
        named=named and card_at(named, at.point, at.ledger),
        named_version=version and version.version,
        **_paged(found, others, elsewhen, offset),
    )


@router.get(f"{ROOT}/elements/{{identity_hash}}/referrers")
def referrers(
    at: At, identity_hash: IdentityHash, elsewhen: bool = False, offset: Offset = 0
) -> HTMLResponse:
    card = card_at(find(at.ledger, identity_hash), at.point, at.ledger)
    found = others = None
    if index := at.index:
        found = _listing(at, index.referrers(identity_hash, offset, elsewhen=elsewhen), offset)
        if not elsewhen:
            total = sum(index.ties_to(identity_hash).values())
            found = found._replace(total=total, is_total_exact=True)
        if not elsewhen and not offset:
            others = _listing(at, index.referrers(identity_hash, elsewhen=True), 0, _ELSEWHEN_SHOWN)
    return at.page("referrers.html", card=card, **_paged(found, others, elsewhen, offset))


def _paged(
    found: _Listing | None, others: _Listing | None, elsewhen: bool, offset: int
) -> dict[str, Any]:
    """What listing.html needs."""
    place = {"elsewhen": elsewhen, "offset": offset, "page_size": PAGE_ELEMENTS}
    return {"found": found, "others": others, **place}


def _class_named(at: Standpoint, name: str) -> str:
    try:
        return name and at.catalog.class_named(name)
    except ValueError as error:
        raise bad_argument(explained(error)) from error


def _named_by(at: Standpoint, text: str) -> History | None:
    """The history of the element that the text refers to, even if it is absent at this point."""
    with suppress(NotFoundError, InputError):
        return find(at.ledger, text)
    return None


def _listing(
    at: Standpoint, matches: list[SearchHit], offset: int, most: int | None = None
) -> _Listing:
    shown = matches[: most or PAGE_ELEMENTS]
    histories = at.ledger.histories({match.identity_hash for match in shown})
    rows = [_row(at, histories[match.identity_hash], match.tie) for match in shown]
    linked = (iri for row in rows for _, values in row.members if (iri := values[0].iri))
    return _Listing(
        rows,
        cards_for(linked, at.point, at.ledger),
        total=offset + min(len(matches), MOST_COUNTED),
        is_total_exact=len(matches) <= MOST_COUNTED,
        has_more=len(matches) > len(shown),
    )


def _row(at: Standpoint, history: History, tie: str | None) -> _ListRow:
    """An element that is absent shows its last values, since a search may have found it by them."""
    stretch = believed(history, *at.point)
    absence = None if stretch else why_absent(history, at.point)
    stretch = stretch or last_believed(known_by(history, at.point.known))
    assert stretch, "the index lists only what has been believed"
    start, end, entry = stretch
    members = list(members_of(entry, at.ledger))
    properties = len(members) - len({binding.role_name for binding in entry.content.roles})
    roles_first = [*members[properties:], *members[:properties]]
    return _ListRow(
        card=card_at(history, at.point, at.ledger),
        id=entry.element.object_id,
        tie=tie,
        absence=absence,
        members=roles_first[:_MEMBERS_IN_A_ROW],
        members_left_out=len(roles_first[_MEMBERS_IN_A_ROW:]),
        start=moment(start),
        end=moment(end),
        version=entry.version,
    )

"""The explorer's page for one element."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from ....ontology.names import local_name
from ....pinning.model.elements import PinnedElement
from ....pinning.model.entries import History
from ....pinning.model.identity import identity_hash
from ....pinning.model.timeline import believed
from ....pinning.read.differences import ValueChange, changes_by_version
from ....pinning.read.lineage import STATUS_WORDS, Direction, LineageStep
from ....pinning.read.states import why_absent
from ...store import ledger_of
from ..inputs import IdentityHash
from .cards import Card, Value, card_at, cards_for, members_of, short_name, value_of
from .graph import neighbourhood_of
from .pages import ROOT, At, Standpoint
from .plane import plane_of

router = APIRouter()

_PAGE_VERSIONS = 25
_VALUES_SHOWN, _CHANGED_VALUES_SHOWN = 50, 5
_LINEAGE_STEPS, _LINEAGE_DEPTH, _MOST_REFERRERS_TRACED = 40, 3, 2_000
_MOST_NAMES_IN_A_TITLE = 3


class _ShownChange(NamedTuple):
    name: str
    removed: list[Value]
    added: list[Value]


class _ShownVersion(NamedTuple):
    element: PinnedElement
    changes: list[_ShownChange]


class _Trace(NamedTuple):
    step: LineageStep
    identity_hash: str | None
    further: "list[_Trace]"


class _Traces(NamedTuple):
    traces: list[_Trace]
    is_partial: bool


@router.get(f"{ROOT}/elements/{{identity_hash}}")
def element(
    at: At, identity_hash: IdentityHash, last: Annotated[int | None, Query(ge=1)] = None
) -> HTMLResponse:
    ledger = ledger_of(at.store)
    history = ledger.find(identity_hash)
    iri = history[0].element.ontology_iri
    stretch = believed(history, *at.point)
    state = stretch.entry if stretch else None
    shown = ledger.believed_element(stretch, at.point.known) if stretch else None
    members = list(members_of(state, ledger)) if state else []
    versions = _versions(at, history[:last])
    card = _titled(at, history)
    graph = neighbourhood_of(iri, card, state, at.point, ledger)

    upstream = downstream = _Traces([], is_partial=False)
    if history[0].commit <= at.number:
        upstream = _traces(at, shown.iri if shown else identity_hash, "upstream")
        # Where most mentions are mere links, tracing reads them all to find a few steps.
        is_hub = graph.referrer_count > _MOST_REFERRERS_TRACED
        downstream = _Traces([], True) if is_hub else _traces(at, identity_hash, "downstream")

    changes = [change for version in versions for change in version.changes]
    values = [value for _, values in members for value in values[:_VALUES_SHOWN]]
    for change in changes:
        values += change.removed[:_CHANGED_VALUES_SHOWN] + change.added[:_CHANGED_VALUES_SHOWN]
    taxonomy = at.store.catalog.taxonomy
    types = taxonomy.most_specific((state or history[-1]).content.types)
    return at.page(
        "element.html",
        iri=iri,
        card=card,
        stereotypes=sorted(set(filter(None, map(taxonomy.stereotype, types)))),
        element=shown,
        absence=None if shown else f"It {why_absent(history, at.point)}.",
        members=members,
        values_shown=_VALUES_SHOWN,
        changed_values_shown=_CHANGED_VALUES_SHOWN,
        cards=cards_for((value.iri for value in values if value.iri), at.point, ledger),
        plane=plane_of(history, at.point, ledger.point().valid),
        graph=graph,
        versions=versions,
        status_words=STATUS_WORDS,
        upstream=upstream,
        downstream=downstream,
    )


def _titled(at: Standpoint, history: History) -> Card:
    """A relator of a few participants goes by their labels, if it has none of its own."""
    card = card_at(history, at.point, ledger_of(at.store))
    element, roles = history[0].element, history[0].content.roles
    has_own_label = card.label != short_name(history[0], at.store.catalog.namespace)
    if has_own_label or not 0 < len(roles) <= _MOST_NAMES_IN_A_TITLE:
        return card
    cards = cards_for((role.participant for role in roles), at.point, ledger_of(at.store))
    names = (cards[role.participant].label for role in roles if role.participant in cards)
    return card._replace(label=element.object_id or " · ".join(names) or card.label)


def _versions(at: Standpoint, history: History) -> list[_ShownVersion]:
    """The last few, newest first."""
    ledger = ledger_of(at.store)
    elements = [ledger.element(entry) for entry in history]
    every = list(zip(history, elements, changes_by_version(elements), strict=True))
    versions: list[_ShownVersion] = []
    for entry, version, changes in reversed(every[-_PAGE_VERSIONS:]):
        link_keys = ledger.catalog_of(entry).layout(*entry.content.types).link_keys
        # An end or a retraction takes every value away, which needs no list.
        told = [
            c for c in changes if entry.operation == "assert" and (c.part != "type" or c.before)
        ]
        told = [change for change in told if change.part != "erasure"]  # The page says that.
        versions.append(_ShownVersion(version, [_change(c, link_keys) for c in told]))
    return versions


def _change(change: ValueChange, link_keys: frozenset[str]) -> _ShownChange:
    is_link = change.part == "role" or (change.part == "property" and change.name in link_keys)

    def values(encoded: tuple[Any, ...]) -> Iterator[Value]:
        return (value_of(local_name(e) if change.part == "type" else e, is_link) for e in encoded)

    before, after = list(values(change.before)), list(values(change.after))
    kept = set(before) & set(after)
    removed = [value for value in before if value not in kept]
    added = [value for value in after if value not in kept]
    return _ShownChange(change.name, removed, added)


def _traces(at: Standpoint, reference: str, direction: Direction) -> _Traces:
    lineage = at.store.lineage(
        reference,
        direction=direction,
        depth=_LINEAGE_DEPTH,
        known_at=at.number,
        limit=_LINEAGE_STEPS,
    )
    below: defaultdict[str | None, list[_Trace]] = defaultdict(list)
    followed: set[str] = set()
    for step in lineage.steps:
        # Only the first mention of an IRI is followed, which also cuts every cycle.
        further = [] if step.iri in followed else below[step.iri]
        followed.add(step.iri)
        key = step.ontology_iri and identity_hash(step.ontology_iri)
        below[step.parent].append(_Trace(step, key, further))
    return _Traces(below[None][0].further, lineage.truncated)

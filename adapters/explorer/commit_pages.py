"""The explorer's list of commits, and its page for one."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Path, Query
from fastapi.responses import HTMLResponse

from ...ontology.instants import to_micros
from ...pinning.ledger.commits import Commit, is_merge
from ...pinning.ledger.entries import Entry, History
from ...pinning.ledger.identity import version_named
from ...pinning.ledger.marks import ERASED, Mark
from ...pinning.ledger.timeline import believed
from ...pinning.read.commit_cache import COMMITS_PER_READ
from ...pinning.read.differences import Difference, differences_of
from ...pinning.read.models import logged
from .caches.index import SearchIndex
from .caches.words import sort_key
from .cards import Card, ShownChange, card_at, cards_for, iris_in, label_of, shown_changes
from .pages import At, Offset, Standpoint
from .runs import Run, first_showing, run_around, runs_of
from .visit import ROOT

router = APIRouter()

PAGE_RUNS = 50
_NEWER_SHOWN = 5
_PAGE_ELEMENTS, _INTERVALS_SHOWN = 50, 10
_MOST_READ_WHOLE = 2_000
"""A sync is one commit however large it is, and reading all of that would take seconds."""


class _ChangedInterval(NamedTuple):
    difference: Difference
    word: str
    before: int | None
    after: int | None
    changes: list[ShownChange]


class _ChangedElement(NamedTuple):
    card: Card
    entries: list[Entry]
    intervals: list[_ChangedInterval]
    has_more: bool
    erased: set[int]
    """The versions whose values can no longer be shown."""


class _ErasedVersion(NamedTuple):
    card: Card
    version: int
    reason: str | None


@router.get(f"{ROOT}/commits")
def commits(
    at: At,
    agent: str = "",
    feed: str = "",
    last: Annotated[int | None, Query(ge=1, lt=2**62)] = None,
) -> HTMLResponse:
    """The list opens at the page's commit, with a few later runs above it."""
    runs: list[Run] = []
    newer: list[Run] = []
    if index := at.index:

        def beyond(number: int, most: int, *, newer: bool) -> list[Run]:
            numbers = _numbers(index, agent, feed, number, newer=newer)
            return list(islice(runs_of(at.ledger, numbers), most))

        if last is None:
            later = beyond(at.number, _NEWER_SHOWN, newer=True)
            last = later[-1].last.commit if later else at.number
        elif last < at.last_number:
            last = first_showing(at.ledger, last)
        runs = beyond(last, PAGE_RUNS + 1, newer=False)
        newer = beyond(last, PAGE_RUNS, newer=True)
    return at.page(
        "commits.html",
        agent=agent,
        feed=feed,
        runs=runs[:PAGE_RUNS],
        older=runs[-1].last.commit if len(runs) > PAGE_RUNS else None,
        newer=newer[-1].last.commit if newer else None,
    )


def _numbers(
    index: SearchIndex, agent: str, feed: str, start: int, *, newer: bool
) -> Iterator[int]:
    """The commits at or below `start`, or above it with `newer`, nearest first."""
    while numbers := index.commits(agent, feed, start, COMMITS_PER_READ, newer=newer):
        yield from numbers
        start = numbers[-1] if newer else numbers[-1] - 1


@router.get(f"{ROOT}/commits/{{number}}")
def commit(
    at: At, number: Annotated[int, Path(ge=1, lt=2**62)], offset: Offset = 0
) -> HTMLResponse:
    ledger = at.ledger
    found = ledger.commit(number)
    run = run_around(ledger, number)
    logs = islice(logged(ledger, run.first.commit - 1), run.last.commit - run.first.commit + 1)
    log = [each for each in logs if each.run == found.run]
    keys = _elements_in(at, found)
    shown = keys[offset : offset + _PAGE_ELEMENTS]
    histories = ledger.histories(shown)
    changed = [_changed(at, found, histories[key]) for key in shown]
    erasures = _erasures_in(at, found)
    changes = (c for element in changed for each in element.intervals for c in each.changes)
    return at.page(
        "commit.html",
        commit=found,
        run=run,
        earlier_run=ledger.commit(max(run.first.commit - 1, 1)).run,
        changes_model=any(each.changes_model for each in log),
        ontology_versions=log[-1].ontology_versions,
        changed=changed,
        erasures=[_erasure(at, mark) for mark in erasures[:_PAGE_ELEMENTS]],
        erasure_count=len(erasures),
        element_count=len(keys),
        cards=cards_for(iris_in(changes), at.point, ledger),
        offset=offset,
        page_size=_PAGE_ELEMENTS,
    )


def _elements_in(at: Standpoint, commit: Commit) -> list[str]:
    """Their identity hashes, by name."""
    if commit.entry_count > _MOST_READ_WHOLE and at.index:
        return at.index.changed_in(commit.commit)
    namespace = at.catalog.namespace
    entries = sorted(
        at.ledger.entries(commit), key=lambda e: (sort_key(label_of(e, namespace)), e.key)
    )
    return list(dict.fromkeys(entry.identity_hash for entry in entries))


def _erasures_in(at: Standpoint, commit: Commit) -> list[Mark]:
    if commit.extract and not is_merge(commit):
        return []  # A sync erases nothing, and has a mark for each row.
    return [mark for mark in at.ledger.marks_in([commit]) if mark.topic.startswith(ERASED)]


def _changed(at: Standpoint, commit: Commit, history: History) -> _ChangedElement:
    known = to_micros(commit.recorded_at)
    entries = [entry for entry in history if entry.commit == commit.commit]
    differences = differences_of(at.ledger, history, known - 1, known)
    intervals = [
        _ChangedInterval(
            difference,
            _word_for(difference, history, entries[-1]),
            _version_in(difference.before),
            _version_in(difference.after),
            shown_changes(difference.changes, entries[-1], at.ledger),
        )
        for difference in islice(differences, _INTERVALS_SHOWN + 1)
    ]
    card = card_at(history, at.point._replace(known=known), at.ledger)._replace(holds=True)
    has_more = len(intervals) > _INTERVALS_SHOWN
    erased = {entry.version for entry in history if entry.content.payload.is_erased}
    return _ChangedElement(card, entries, intervals[:_INTERVALS_SHOWN], has_more, erased)


def _word_for(difference: Difference, history: History, last: Entry) -> str:
    """What the commit did over one interval. `last` is the last version that it recorded."""
    if last.operation == "retract":
        return "retracted"
    if difference.change == "removed" and (start := difference.valid_from):
        held_until_then = believed(history, to_micros(start) - 1, last.recorded_at)
        if held_until_then:
            return "ended"
    return difference.interval or difference.change


def _erasure(at: Standpoint, mark: Mark) -> _ErasedVersion:
    card = card_at(at.ledger.history(mark.identity_hash), at.point, at.ledger)
    return _ErasedVersion(card, int(mark.topic.removeprefix(ERASED)), mark.value)


def _version_in(iri: str | None) -> int | None:
    name = version_named(iri) if iri else None
    return name and name.version

"""What the pages about feeds need a pass over the store for, worked out once for each commit.

Nothing here is a value, only names of feeds, ids, times and counts. A page reads the values of its
own few rows from the ledger, so an erasure leaves nothing here to remove.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from ....pinning.feeds.folding import Folder
from ....pinning.feeds.past_members import Change, ExtractCounts, extract_counts, past_members
from ....pinning.feeds.reports import disputes_during
from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ....pinning.ledger.entries import FUTURE, PAST
from ....pinning.ledger.identity import source_id
from ....pinning.ports.members import Members
from ....pinning.read.ledger import Ledger
from ...api import PinStore, read_model_of
from .background import BackgroundResults, SharedDatabase
from .words import sort_key

_Result = TypeVar("_Result")

_SCHEMA = """
CREATE TABLE listed (
    feed TEXT, sort TEXT, element TEXT, valid_from INT, valid_to INT, id TEXT, is_judged INT,
    PRIMARY KEY (feed, sort, element, valid_from)
) WITHOUT ROWID;
"""
_HOLDING = "feed = :feed AND valid_from <= :valid AND :valid < valid_to"
_RESULTS_KEPT = 4
_ROWS_AT_ONCE = 500

EVERY_FEED = ""


class Listed(NamedTuple):
    element: str
    """Its IRI."""
    id: str
    """What the list is sorted by. For an unmatched row, it is the id that its feed gives it."""
    is_judged: bool = False


class ElementList:
    """Elements that are listed under a feed, each for some intervals of valid time."""

    def __init__(self, rows: Iterable[tuple[str, int, int, Listed]]) -> None:
        self._db = SharedDatabase(_SCHEMA)
        for batch in batches(rows, _ROWS_AT_ONCE):
            cells = (
                (feed, sort_key(id), element, start, end, id, is_judged)
                for feed, start, end, (element, id, is_judged) in batch
            )
            with self._db.transaction() as db:
                db.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?, ?, ?, ?, ?, ?)", cells)

    def count(self, feed: str, valid: int) -> int:
        sql = f"SELECT count(*) FROM listed WHERE {_HOLDING}"
        return self._db.rows(sql, feed=feed, valid=valid)[0][0]

    def page(self, feed: str, valid: int, offset: int, most: int) -> list[Listed]:
        sql = f"""SELECT element, id, is_judged FROM listed WHERE {_HOLDING}
            ORDER BY sort, element LIMIT :most OFFSET :offset"""
        rows = self._db.rows(sql, feed=feed, valid=valid, most=most, offset=offset)
        return [Listed(*row) for row in rows]


class Membership(NamedTuple):
    counts: dict[str, dict[int, ExtractCounts]]
    """By feed, and then by the time of the extract."""
    unmatched: ElementList


class FeedCaches:
    """Each method gives `None` if its result is not ready within `seconds`."""

    def __init__(self, store: PinStore) -> None:
        self._store = store
        self._names = BackgroundResults[list[str]](1)
        self._memberships = BackgroundResults[Membership](_RESULTS_KEPT)
        self._conflicts = BackgroundResults[ElementList](_RESULTS_KEPT)

    def names(self, head: Commit | None, seconds: float) -> list[str] | None:
        """Of all the feeds that have ever had an extract."""
        work = partial(self._with_members, lambda members: members.feeds())
        return self._names.get(head and head.commit_hash, work, seconds)

    def membership(self, ledger: Ledger, at: Commit | None, seconds: float) -> Membership | None:
        work = partial(self._with_members, partial(_membership, ledger, _number(at)))
        return self._memberships.get(at and at.commit_hash, work, seconds)

    def conflicts(self, ledger: Ledger, at: Commit | None, seconds: float) -> ElementList | None:
        """The elements that have any, under each feed that takes part and under `EVERY_FEED`."""
        work = partial(self._with_members, partial(_conflicting, ledger, _number(at)))
        key = at and at.commit_hash, ledger.catalog.schema_version
        return self._conflicts.get(key, work, seconds)

    def _with_members(self, read: Callable[[Members], _Result]) -> _Result:
        with read_model_of(self._store).open_members() as members:
            members.catch_up()
            return read(members)


def _number(commit: Commit | None) -> int:
    return commit.commit if commit else 0


def _membership(ledger: Ledger, commit: int, members: Members) -> Membership:
    folder, counts = Folder(ledger, commit), dict[str, dict[int, ExtractCounts]]()

    def count_and_yield_unmatched(feed: str) -> Iterator[tuple[str, int, int, Listed]]:
        changes = Counter[tuple[int, Change]]()
        for member in past_members(ledger, members, feed, commit):
            changes.update(member.changes())
            if own := member.own_element:
                row = Listed(own.iri, source_id(own.object_id or ""), member.is_judged)
                yield from ((feed, start, end, row) for start, end in member.listed())
        counts[feed] = extract_counts(folder.extracts(feed), changes)

    feeds = [feed for feed in members.feeds() if folder.extracts(feed).times]
    unmatched = ElementList(row for feed in feeds for row in count_and_yield_unmatched(feed))
    return Membership(counts, unmatched)


def _conflicting(ledger: Ledger, commit: int, members: Members) -> ElementList:
    found = disputes_during(Folder(ledger, commit), members.contested(), PAST, FUTURE)
    return ElementList(
        (feed, each.piece.start, each.piece.end, Listed(each.element, each.element))
        for each in found
        for feed in (EVERY_FEED, each.winner.feed, *(loser.feed for loser in each.losers))
        if feed is not None
    )

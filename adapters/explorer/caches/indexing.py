"""Builds the explorer's index from the read model, and keeps it up to date."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple, TypeAlias

import orjson
from filelock import FileLock

from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ....pinning.ledger.contents import in_names_of
from ....pinning.ledger.entries import Entry, History
from ....pinning.ledger.identity import identity_hash
from ....pinning.ledger.live import edges_of
from ....pinning.read.beliefs import Belief, beliefs_in
from ....pinning.read.differences import in_batches
from ....pinning.read.ledger import Ledger
from ...read_model.model import ReadModel
from ...read_model.reading import Reading
from ..cards import label_of
from .background import BackgroundJob, SharedDatabase
from .situations import Stands, situation_facts
from .words import sort_key, words_of

_WHEN = "valid_from INT, valid_to INT, known_from INT, known_to INT"
# A belief is a version over an interval of both times, and a tie is a role binding or a link.
# `types` and `role` are numbers from `Indexed`. `n` numbers one element's beliefs.
# The highest number in `commits` says how far the index has got.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 0;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS beliefs (
    sort TEXT, key TEXT, n INT, types INT, {_WHEN}, names TEXT, text TEXT,
    PRIMARY KEY (sort, key, n)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS beliefs_by_key ON beliefs (key);
CREATE TABLE IF NOT EXISTS ties (
    target TEXT, name TEXT, sort TEXT, key TEXT, n INT, role INT, {_WHEN},
    PRIMARY KEY (target, name, sort, key, n)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ties_by_key ON ties (key);
CREATE TABLE IF NOT EXISTS stands (endurant TEXT, situation TEXT, {_WHEN}, key TEXT);
CREATE INDEX IF NOT EXISTS stands_by_endurant ON stands (endurant);
CREATE INDEX IF NOT EXISTS stands_by_key ON stands (key);
CREATE TABLE IF NOT EXISTS means (situation TEXT, class TEXT, {_WHEN}, key TEXT);
CREATE INDEX IF NOT EXISTS means_by_situation ON means (situation, class);
CREATE INDEX IF NOT EXISTS means_by_key ON means (key);
CREATE TABLE IF NOT EXISTS cuts (time INT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS commits (number INTEGER PRIMARY KEY, agent TEXT, feed TEXT);
CREATE INDEX IF NOT EXISTS commits_by_agent ON commits (agent);
CREATE INDEX IF NOT EXISTS commits_by_feed ON commits (feed);
CREATE TABLE IF NOT EXISTS numbering (id INTEGER PRIMARY KEY, class_lists BLOB, roles BLOB);
"""
_ROWS_AT_ONCE = 500

_Row: TypeAlias = tuple[object, ...]


class Indexed(NamedTuple):
    """The index of one ledger. It answers for every point up to the last commit indexed."""

    db: SharedDatabase
    class_lists: dict[tuple[str, ...], int]
    roles: dict[tuple[tuple[str, ...], str], int]
    """A number for each pair of a relator's classes and a role's name, in today's names."""


class Indexer:
    """The index is a file of the read model, so it outlasts the server and may be shared."""

    def __init__(self, ledger: Ledger, read_model: ReadModel) -> None:
        self._ledger = ledger
        self._read_model = read_model
        self._job = BackgroundJob()
        self._indexed: Indexed | None = None
        self._reached: Commit | None = None
        self.elements_read = 0

    def up_to(self, head: Commit | None, seconds: float) -> Indexed | None:
        """The index, or `None` if it has not reached `head` within `seconds`."""
        is_ready = self._job.wait(lambda: self._has_reached(head), self._catch_up, seconds)
        return self._indexed if is_ready else None

    def _has_reached(self, head: Commit | None) -> bool:
        reached = self._reached
        if reached is None:
            return head is None and self._indexed is not None
        if head is None or reached.commit > head.commit:
            return self._ledger.has(reached.commit, reached.commit_hash)
        return reached.commit_hash == head.commit_hash

    def _catch_up(self) -> None:
        self._ledger.head()
        self._indexed, self._reached = self._read_model.read(self._ledger, self._extend)

    def _extend(self, reading: Reading) -> tuple[Indexed, Commit | None]:
        """In one transaction, which is also far quicker than many."""
        self.elements_read = 0
        with FileLock(reading.folder / "search.lock"):
            indexed = _opened(SharedDatabase(_SCHEMA, reading.folder / "search.sqlite"))
            ((reached,),) = indexed.db.rows("SELECT coalesce(max(number), 0) FROM commits")
            if reached < reading.last_commit:
                with indexed.db.transaction() as db:
                    writer = _Writer(reading.ledger, indexed, db)
                    for batch in batches(_changed_since(reading, reached), _ROWS_AT_ONCE):
                        writer.replace(batch)
                        self.elements_read += len(batch)
                    writer.finish(reached, reading.last_commit)
                    reading.require_same_history()
        return indexed, reading.ledger.head_last_seen()


def _changed_since(reading: Reading, commit: int) -> Iterator[History]:
    if commit == 0:
        return reading.ledger.scan()
    touched = reading.entries.touched_between(commit, reading.last_commit)
    return chain.from_iterable(in_batches(reading.ledger, touched))


def _opened(db: SharedDatabase) -> Indexed:
    """The numbers are kept as lists, in which each item's number is its place."""
    kept = db.rows("SELECT class_lists, roles FROM numbering") or [(b"[]", b"[]")]
    class_lists, roles = map(orjson.loads, kept[0])
    return Indexed(
        db,
        {tuple(classes): n for n, classes in enumerate(class_lists)},
        {(tuple(classes), name): n for n, (classes, name) in enumerate(roles)},
    )


class _Writer:
    def __init__(self, ledger: Ledger, indexed: Indexed, db: sqlite3.Connection) -> None:
        self._db = db
        self._ledger = ledger
        self._indexed = indexed

    def replace(self, histories: Sequence[History]) -> None:
        keys = [(history[0].identity_hash,) for history in histories]
        beliefs = [list(beliefs_in(history)) for history in histories]
        rows = [found for of_one in beliefs for found in self._rows_of(of_one)]
        cuts = {(t,) for history in histories for e in history for t in (e.valid_from, e.valid_to)}
        stands: list[_Row] = []
        means: list[_Row] = []
        for stretch, known_from, known_to in chain.from_iterable(beliefs):
            written_under = self._ledger.catalog_of(stretch.entry)
            for fact in situation_facts(stretch, written_under, self._ledger.catalog):
                row = *fact, known_from, known_to, stretch.entry.identity_hash
                (stands if isinstance(fact, Stands) else means).append(row)
                cuts.update([(fact.start,), (fact.end,)])
        db = self._db
        for table in "beliefs", "ties", "stands", "means":
            db.executemany(f"DELETE FROM {table} WHERE key = ?", keys)
        db.executemany("INSERT INTO stands VALUES (?, ?, ?, ?, ?, ?, ?)", stands)
        db.executemany("INSERT INTO means VALUES (?, ?, ?, ?, ?, ?, ?)", means)
        db.executemany(
            "INSERT INTO beliefs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (row for row, _ in rows)
        )
        db.executemany(
            "INSERT OR IGNORE INTO ties VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (tie for _, ties in rows for tie in ties),
        )
        db.executemany("INSERT OR IGNORE INTO cuts VALUES (?)", cuts)

    def finish(self, after: int, last: int) -> None:
        commits = takewhile(lambda each: each.commit <= last, self._ledger.commits(after))
        rows = ((c.commit, c.provenance.agent, c.extract and c.extract.feed) for c in commits)
        self._db.executemany("INSERT INTO commits VALUES (?, ?, ?)", rows)
        numbered = [*self._indexed.class_lists], [*self._indexed.roles]
        self._db.execute("REPLACE INTO numbering VALUES (1, ?, ?)", [*map(orjson.dumps, numbered)])

    def _rows_of(self, beliefs: Sequence[Belief]) -> Iterator[tuple[_Row, list[_Row]]]:
        """For each belief, its row in `beliefs` and its rows in `ties`."""
        for n, (stretch, known_from, known_to) in enumerate(beliefs):
            entry, catalog = stretch.entry, self._ledger.catalog_of(stretch.entry)
            iri, types = entry.element.ontology_iri, entry.content.types
            which = sort_key(label_of(entry, catalog.namespace)), entry.identity_hash, n
            when = stretch.start, stretch.end, known_from, known_to
            roles = self._role_numbers(entry)
            ties: list[_Row] = []
            for edge in edges_of(iri, entry.content, catalog):
                role = None if edge.ordinal is None else roles.get(edge.name)
                ties.append((identity_hash(edge.target), edge.name, *which, role, *when))
            yield (*which, self._number_of(types), *when, *words_of(entry, catalog)), ties

    def _role_numbers(self, entry: Entry) -> dict[str, int]:
        """The number of each of the entry's roles, by the name under which the role is stored."""
        ledger, numbers, found = self._ledger, self._indexed.roles, dict[str, int]()
        for binding in {each.role_name: each for each in entry.content.roles}.values():
            content = entry.content._replace(roles=(binding,))
            if ledger.catalog.renames:
                content = in_names_of(ledger.catalog, content, ledger.catalog_of(entry))
            role = content.types, content.roles[0].role_name
            found[binding.role_name] = numbers.setdefault(role, len(numbers))
        return found

    def _number_of(self, classes: tuple[str, ...]) -> int:
        """The number of a list of classes. A renamed class counts under today's name."""
        class_lists = self._indexed.class_lists
        current = tuple(map(self._ledger.catalog.taxonomy.current, classes))
        return class_lists.setdefault(current, len(class_lists))

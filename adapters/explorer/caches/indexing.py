"""Builds the explorer's index from the ledger, and keeps it up to date."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from ....pinning.ledger.batching import batches
from ....pinning.ledger.commits import Commit
from ....pinning.ledger.contents import in_names_of
from ....pinning.ledger.entries import Entry, History
from ....pinning.ledger.identity import identity_hash
from ....pinning.ledger.live import edges_of
from ....pinning.read.beliefs import Belief, beliefs_in
from ....pinning.read.differences import in_batches
from ....pinning.read.ledger import Ledger
from ..cards import label_of
from .background import BackgroundJob, SharedScratch
from .situations import Stands, situation_facts
from .words import sort_key, text_of

_WHEN = "valid_from INT, valid_to INT, known_from INT, known_to INT"
# A belief is a version over an interval of both times, and a tie is a role binding or a link.
# `types` and `role` are numbers from `Indexed`. `n` numbers one element's beliefs.
_SCHEMA = f"""
CREATE TABLE beliefs (
    sort TEXT, key TEXT, n INT, types INT, {_WHEN}, text TEXT, PRIMARY KEY (sort, key, n)
) WITHOUT ROWID;
CREATE INDEX beliefs_by_key ON beliefs (key);
CREATE TABLE ties (
    target TEXT, name TEXT, sort TEXT, key TEXT, n INT, role INT, {_WHEN},
    PRIMARY KEY (target, name, sort, key, n)
) WITHOUT ROWID;
CREATE INDEX ties_by_key ON ties (key);
CREATE TABLE stands (endurant TEXT, situation TEXT, {_WHEN}, key TEXT);
CREATE INDEX stands_by_endurant ON stands (endurant);
CREATE INDEX stands_by_key ON stands (key);
CREATE TABLE means (situation TEXT, class TEXT, {_WHEN}, key TEXT);
CREATE INDEX means_by_situation ON means (situation, class);
CREATE INDEX means_by_key ON means (key);
CREATE TABLE cuts (time INT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE commits (number INTEGER PRIMARY KEY, agent TEXT, feed TEXT);
CREATE INDEX commits_by_agent ON commits (agent);
CREATE INDEX commits_by_feed ON commits (feed);
"""
_ROWS_AT_ONCE = 500

_Row: TypeAlias = tuple[object, ...]


class Indexed(NamedTuple):
    """The index of one ledger. It answers for every point up to the last commit indexed."""

    db: SharedScratch
    class_lists: dict[tuple[str, ...], int]
    roles: dict[tuple[tuple[str, ...], str], int]
    """A number for each pair of a relator's classes and a role's name, in today's names."""


class Indexer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._job = BackgroundJob()
        self._indexed = Indexed(SharedScratch(_SCHEMA), {}, {})
        self._reached: Commit | None = None
        self.elements_read = 0

    def up_to(self, head: Commit | None, seconds: float) -> Indexed | None:
        """The index, or `None` if it has not reached `head` within `seconds`."""
        is_ready = self._job.wait(lambda: self._has_reached(head), self._catch_up, seconds)
        return self._indexed if is_ready else None

    def _has_reached(self, head: Commit | None) -> bool:
        reached = self._reached
        if reached is None:
            return head is None
        if head is None or reached.commit > head.commit:
            return self._ledger.has(reached.commit, reached.commit_hash)
        return reached.commit_hash == head.commit_hash

    def _catch_up(self) -> None:
        ledger, reached = self._ledger, self._reached
        head = ledger.head()
        self.elements_read = 0
        if reached and ledger.has(reached.commit, reached.commit_hash):
            commits = list(ledger.commits(reached.commit))
            touched = {key for commit in commits for key in ledger.touched_by(commit)}
            histories = chain.from_iterable(in_batches(ledger, touched))
        else:
            self._reached, self._indexed = None, Indexed(SharedScratch(_SCHEMA), {}, {})
            commits, histories = ledger.commits(), ledger.scan()
        for batch in batches(histories, _ROWS_AT_ONCE):
            self._replace(batch)
            self.elements_read += len(batch)
        for batch in batches(commits, _ROWS_AT_ONCE):
            rows = [(c.commit, c.provenance.agent, c.extract and c.extract.feed) for c in batch]
            with self._indexed.db.transaction() as db:
                db.executemany("REPLACE INTO commits VALUES (?, ?, ?)", rows)
        self._reached = head

    def _replace(self, histories: Sequence[History]) -> None:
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
        with self._indexed.db.transaction() as db:
            for table in "beliefs", "ties", "stands", "means":
                db.executemany(f"DELETE FROM {table} WHERE key = ?", keys)
            db.executemany("INSERT INTO stands VALUES (?, ?, ?, ?, ?, ?, ?)", stands)
            db.executemany("INSERT INTO means VALUES (?, ?, ?, ?, ?, ?, ?)", means)
            db.executemany(
                "INSERT INTO beliefs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (row for row, _ in rows)
            )
            db.executemany(
                "INSERT OR IGNORE INTO ties VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (tie for _, ties in rows for tie in ties),
            )
            db.executemany("INSERT OR IGNORE INTO cuts VALUES (?)", cuts)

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
            yield (*which, self._number_of(types), *when, text_of(entry, catalog)), ties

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

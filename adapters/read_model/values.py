"""An index of elements by their values.

Nothing is ever taken out of it, and its answers are only candidates. So a writer can add what it
has planned, and offer that as the filings of a commit which may never be published.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from ...pinning.ledger.canonical import sha256
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import History
from ...pinning.ports.index import Filed, Filing
from ...pinning.read.ledger import Ledger
from ..spools.scratch import ANY_OF, listed
from .cache import Cache
from .database import FAILURES
from .home import Cursor, Home, folder_of_model

_COLUMNS = "(key INTEGER, element TEXT, PRIMARY KEY (key, element)) WITHOUT ROWID"
_SCHEMA = f"""CREATE TABLE IF NOT EXISTS filings {_COLUMNS};
              CREATE TABLE IF NOT EXISTS offer (number INTEGER, commit_hash TEXT)"""
_ELEMENTS = f"""SELECT element FROM filings WHERE key {ANY_OF}
                UNION ALL SELECT element FROM in_hand WHERE key {ANY_OF}"""


class SqliteIndex(Cache):
    def __init__(
        self,
        homes: Callable[[], Iterable[Home]],
        ledger: Ledger,
        filing: Filing,
        scan: Callable[[Collection[str] | None], Iterable[History]],
    ) -> None:
        super().__init__(homes, ledger)
        self._filing = filing
        self._scan = scan
        self._follow(self._file_in, _SCHEMA, self._take_in)
        self._db.execute(f"CREATE TEMP TABLE in_hand {_COLUMNS}")
        self._kept = self._reached = self._offer_past(self._cursor.number) or self._cursor
        self.callback(self._offer)
        self.catch_up()

    def get(self, terms: Collection[str]) -> set[str]:
        keys = listed([*map(_digest, terms)])
        return {element for (element,) in self._rows(_ELEMENTS, [keys, keys])}

    def add(self, filed: Iterable[Filed]) -> None:
        try:
            with self._db as db:
                db.execute("BEGIN")
                self._insert("in_hand", filed)
        except FAILURES as error:
            raise self.discard(error) from error

    def catch_up(self) -> None:
        after = self._reached.number
        last = self._ledger.viewpoint.visible.last_commit
        for commit in islice(self._ledger.commits(after), max(last - after, 0)):
            self.add(self._filed_in(commit))
            self.committed(commit)

    def committed(self, commit: Commit) -> None:
        if commit.previous_hash == self._reached.commit_hash:
            self._reached = Cursor(self._cursor.folder, commit.commit, commit.commit_hash)

    def _offer(self) -> None:
        """Keep what is in hand. If that fails, the next process reads those commits."""
        with suppress(*FAILURES):
            if self._reached != self._kept:
                with self._db.writing():
                    self._db.execute("INSERT OR IGNORE INTO filings SELECT * FROM in_hand")
                    self._db.execute("DELETE FROM offer")
                    self._db.execute("INSERT INTO offer VALUES (?, ?)", self._reached[1:])

    def _file_in(self, history: Path) -> Path:
        folder = folder_of_model(history / "values", self._ledger.catalog.schema_version)
        return folder / f"{sha256(self._filing.name)[:32]}.sqlite"

    def _offer_past(self, number: int) -> Cursor | None:
        rows = list(self._rows("SELECT * FROM offer WHERE number > ?", [number]))
        offers = (Cursor(self._cursor.folder, *row) for row in rows)
        return next((offer for offer in offers if offer.is_in(self._ledger)), None)

    def _take_in(self, after: int) -> None:
        filing, ledger = self._filing, self._ledger
        if offer := self._offer_past(after):
            after = offer.number
        commits = self._cursor.commits(ledger, after)
        if after:
            self._insert("filings", chain.from_iterable(map(self._filed_in, commits)))
        else:
            entries = chain.from_iterable(self._scan(filing.object_types))
            self._insert("filings", chain.from_iterable(map(filing.of_entry, entries)))
            for commit in commits if filing.of_mark else ():
                self._insert("filings", self._filed_in_marks(commit))

    def _filed_in(self, commit: Commit) -> Iterator[Filed]:
        for entry in self._ledger.entries(commit):
            yield from self._filing.of_entry(entry)
        yield from self._filed_in_marks(commit)

    def _filed_in_marks(self, commit: Commit) -> Iterator[Filed]:
        if of_mark := self._filing.of_mark:
            for mark in self._ledger.marks_in([commit]):
                yield from of_mark(mark)

    def _insert(self, table: str, filed: Iterable[Filed]) -> None:
        rows = ((_digest(term), element) for term, element in filed)
        self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)


def _digest(term: str) -> int:
    """Too short to give away a value that is erased later. A collision only costs a lookup."""
    return int.from_bytes(hashlib.sha256(term.encode(errors="replace")).digest()[:3])

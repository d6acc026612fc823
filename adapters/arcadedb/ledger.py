"""Reading the ledger in ArcadeDB."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from ...pinning.ledger.commits import MIGRATE, Commit
from ...pinning.ledger.entries import FUTURE, Entry, Fingerprint, History
from ...pinning.ledger.marks import ERASED, Mark
from ...pinning.ports.retrying import attempts
from .client import Client, Row
from .rows import FINGERPRINT_COLUMNS, read_commit, read_entry, read_fingerprint, read_mark
from .schema import Schema
from .tables import COMMITS, ENTRIES, MARKS, Cells, Table, key_of

COMMITS_AFTER = COMMITS.where("commit_number > :number ORDER BY commit_number LIMIT :most")

_HEAD_AND_HISTORY = f"""SELECT expand(unionAll($head, $history)) LET
    $head = ({COMMITS.select}, true AS is_head FROM {COMMITS.name}
        WHERE commit_number <= :most ORDER BY commit_number DESC LIMIT 1),
    $history = ({ENTRIES.where("identity_hash = :key")})"""

_FINGERPRINTS = f"""SELECT [{", ".join(FINGERPRINT_COLUMNS)}] AS r FROM PinLedgerEntry
    WHERE identity_hash IN :keys"""

_Item = TypeVar("_Item")

# A scan starts small, since its caller may want only the first few.
_FIRST_PAGE_ROWS = 100
_MOST_PAGE_ROWS = 5_000


class _PartlyVisibleError(Exception):
    """A reader can see a commit an instant before it sees each of its rows."""


class ArcadeLedger:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def head(self, recorded_by: int | None = None) -> Commit | None:
        # With a condition, the planner reads the index backwards and nothing else.
        column = "commit_number" if recorded_by is None else "recorded_at"
        sql = COMMITS.where(f"{column} <= :most ORDER BY {column} DESC LIMIT 1")
        rows = self._cells(COMMITS, sql, most=FUTURE if recorded_by is None else recorded_by)
        return read_commit(rows[0]) if rows else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        rows = self._cells(COMMITS, COMMITS_AFTER, number=max(0, min(after, 2**62)), most=limit)
        # A user's resultSetLimit takes the place of the query's own.
        return [read_commit(row) for row in rows[:limit]]

    def model_turns(self) -> list[int]:
        # Most stores have one catalog, and are spared the reading of every commit.
        if (count := len(self._query("SELECT schema_version FROM PinCatalog LIMIT 2"))) < 2:
            return [1] if count else []
        firsts = """SELECT schema_version, min(commit_number) AS turn FROM ProvenanceVertex
                    GROUP BY schema_version"""
        last = "SELECT max(commit_number) AS turn FROM ProvenanceVertex WHERE activity = :activity"
        rows = [*self._query(firsts), *self._query(last, activity=MIGRATE)]
        return sorted({row["turn"] for row in rows if row.get("turn")})

    def catalog_document(self, schema_version: str) -> str | None:
        rows = self._query(
            "SELECT FROM PinCatalog WHERE schema_version = :hash", hash=schema_version
        )
        return rows[0].get("catalog_json") if rows else None

    def entries(self, commit: Commit) -> list[Entry]:
        sql = ENTRIES.where("commit_number = :number")
        rows = _all(commit.entry_count, lambda: self._cells(ENTRIES, sql, number=commit.commit))
        return sorted(map(read_entry, rows), key=attrgetter("identity_hash", "version"))

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        sql = MARKS.where("commit_number IN :keys")
        numbers = [commit.commit for commit in commits]
        count = sum(commit.mark_count for commit in commits)
        return self._marks(_all(count, lambda: self._query_keys(sql, numbers)))

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        def read() -> list[Row]:
            sql = MARKS.where("identity_hash IN :keys")
            return self._client.query_keys(sql, identity_hashes) if self._schema.has_marks() else []

        return self._marks(self._schema.read(read))

    def erasures(self, after: int) -> list[Mark]:
        def read() -> list[Row]:
            sql = MARKS.where(f"commit_number > :number AND topic LIKE '{ERASED}%'")
            return self._client.query(sql, number=after) if self._schema.has_marks() else []

        return self._marks(self._schema.read(read))

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        def read() -> dict[str, History]:
            rows = self._client.query_keys(ENTRIES.where("identity_hash IN :keys"), identity_hashes)
            histories = self._histories_in(sorted(rows, key=key_of))
            return {history[0].identity_hash: history for history in histories}

        return self._schema.read(read)

    def head_and_history(self, identity_hash: str) -> tuple[Commit | None, History]:
        def read() -> tuple[Commit | None, History]:
            rows = self._client.query(_HEAD_AND_HISTORY, most=FUTURE, key=identity_hash)
            heads = COMMITS.whole(self._client, [row for row in rows if "is_head" in row])
            histories = self._histories_in([row for row in rows if "is_head" not in row])
            return next(map(read_commit, heads), None), next(histories, list[Entry]())

        return self._schema.read(read)

    def fingerprints(self, identity_hashes: Collection[str]) -> dict[str, Fingerprint]:
        last: dict[str, Fingerprint] = {}
        for row in self._query_keys(_FINGERPRINTS, identity_hashes):
            key, found = read_fingerprint(row["r"])
            if key not in last or last[key].version < found.version:
                last[key] = found
        return last

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        of_types = "" if object_types is None else "AND object_type IN :types"
        # Only in this form, and with this ORDER BY, does the planner walk an index and not sort.
        which = f"identity_hash > :last {of_types} ORDER BY identity_hash LIMIT :most"
        sql = f"{ENTRIES.select} FROM (SELECT FROM PinLedgerEntry WHERE {which})"
        types = list(object_types or ())

        def page(last: str, most: int) -> tuple[list[Row], str | None]:
            """The rows of whole histories, and the last one's key if more may follow."""
            rows = self._query(sql, types=types, last=last, most=most)
            if len(rows) < most:
                return rows, None
            # The page may have ended inside its last history.
            last = key_of(rows[-1])
            rest = self._query(ENTRIES.where("identity_hash = :key"), key=last)
            return [row for row in rows if key_of(row) != last] + rest, last

        most = _FIRST_PAGE_ROWS
        rows, last = page(after, most)
        # The server reads each page while the caller works through the one before.
        with ThreadPoolExecutor(1, "ontopin-scan") as ahead:
            while last is not None:
                most = min(most * 10, _MOST_PAGE_ROWS)
                following = ahead.submit(page, last, most)
                yield from self._histories_in(rows)
                rows, last = following.result()
        yield from self._histories_in(rows)

    def mentioning(
        self, keys: Collection[str], enough: int | None = None, by_commit: int | None = None
    ) -> set[str]:
        entries = "PinLedgerEntry WHERE mentions CONTAINSANY :keys"
        if by_commit is not None:
            # As a subquery, so that the planner cannot choose the index of commit numbers.
            entries = f"(SELECT FROM {entries}) WHERE commit_number <= {by_commit:d}"
        sql = f"SELECT DISTINCT identity_hash FROM {entries}"
        rows = self._schema.read(lambda: self._client.query_keys(sql, keys, enough))
        return {row["identity_hash"] for row in rows}

    def _histories_in(self, rows: Sequence[Row]) -> Iterator[History]:
        """Each element's rows must be next to each other."""
        entries = map(read_entry, ENTRIES.whole(self._client, rows))
        by_version = attrgetter("version")
        for _, history in groupby(entries, attrgetter("identity_hash")):
            yield sorted(history, key=by_version)

    def _marks(self, rows: Sequence[Row]) -> list[Mark]:
        marks = map(read_mark, MARKS.whole(self._client, rows))
        return sorted(marks, key=attrgetter("commit", "key"))

    def _cells(self, table: Table, sql: str, **parameters: object) -> list[Cells]:
        client = self._client
        return self._schema.read(lambda: list(table.whole(client, client.query(sql, **parameters))))

    def _query(self, sql: str, **parameters: object) -> list[Row]:
        return self._schema.read(lambda: self._client.query(sql, **parameters))

    def _query_keys(self, sql: str, keys: Collection[str] | Collection[int]) -> list[Row]:
        return self._schema.read(lambda: self._client.query_keys(sql, keys))


def _all(count: int, read: Callable[[], list[_Item]]) -> list[_Item]:
    """The rows of a commit, once they can all be seen; in the end, as many as can be."""
    rows = read()
    if len(rows) < count:
        with suppress(_PartlyVisibleError):
            for attempt in attempts(5, _PartlyVisibleError):
                with attempt:
                    if len(rows := read()) < count:
                        raise _PartlyVisibleError
    return rows

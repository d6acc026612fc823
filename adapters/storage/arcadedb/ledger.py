"""Reading the ledger in ArcadeDB."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import Any

from ....codegen.schema import MARK_PROPERTIES
from ....pinning.model.commits import Commit
from ....pinning.model.entries import FUTURE, Entry, History
from ....pinning.model.marks import Mark
from ....pinning.ports.retrying import attempts
from .client import Client
from .rows import ENTRY_COLUMNS, read_commit, read_entry, read_mark
from .schema import Schema

_ENTRY = f"[{', '.join(ENTRY_COLUMNS)}] AS r"
_SELECT_ENTRIES = f"SELECT {_ENTRY} FROM PinLedgerEntry"
SELECT_MARKS = f"SELECT [{', '.join(MARK_PROPERTIES)}] AS r FROM PinLedgerMark"
_PAGE_BYTES = 8 * 2**20
_FIRST_PAGE_ROWS = 100
_MOST_PAGE_ROWS = 10_000
_LARGEST_LIMIT = 2**31 - 1


class _PartlyVisibleError(Exception):
    """A reader can see a commit an instant before it sees each of its rows."""


class ArcadeLedger:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def head(self, recorded_by: int | None = None) -> Commit | None:
        # With a condition, the planner reads the index backwards and nothing else.
        sql = "SELECT FROM ProvenanceVertex WHERE {0} <= :most ORDER BY {0} DESC LIMIT 1"
        column = "commit_number" if recorded_by is None else "recorded_at"
        rows = self._query(sql.format(column), most=FUTURE if recorded_by is None else recorded_by)
        return read_commit(rows[0]) if rows else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        sql = """SELECT FROM ProvenanceVertex WHERE commit_number > :number
                 ORDER BY commit_number LIMIT :most"""
        return [
            read_commit(row)
            for row in self._query(sql, number=max(0, min(after, 2**62)), most=limit)
        ]

    def catalog_document(self, schema_version: str) -> str | None:
        rows = self._query(
            "SELECT FROM PinCatalog WHERE schema_version = :hash", hash=schema_version
        )
        return rows[0].get("catalog_json") if rows else None

    def entries(self, commit: Commit) -> list[Entry]:
        sql = f"{_SELECT_ENTRIES} WHERE commit_number = :number"
        return _in_order(_all(commit.entry_count, lambda: self._query(sql, number=commit.commit)))

    def marks_in(self, commits: Sequence[Commit]) -> list[Mark]:
        sql = f"{SELECT_MARKS} WHERE commit_number IN :keys"
        numbers = [commit.commit for commit in commits]
        count = sum(commit.mark_count for commit in commits)
        return _marks(_all(count, lambda: self._query(sql, keys=numbers)))

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        if not self._schema.has_marks():
            return []
        sql = f"{SELECT_MARKS} WHERE identity_hash IN :keys"
        return _marks(self._query_keys(sql, identity_hashes))

    def histories(self, identity_hashes: Collection[str]) -> dict[str, History]:
        rows = self._query_keys(f"{_SELECT_ENTRIES} WHERE identity_hash IN :keys", identity_hashes)
        return {history[0].identity_hash: history for history in _grouped(_in_order(rows))}

    def scan(
        self, after: str = "", object_types: Collection[str] | None = None
    ) -> Iterator[History]:
        of_types = "" if object_types is None else "AND object_type IN :types"
        # Only in this form, and with this ORDER BY, does the planner walk an index and not sort.
        which = f"identity_hash > :last {of_types} ORDER BY identity_hash LIMIT :most"
        sql = f"SELECT {_ENTRY} FROM (SELECT FROM PinLedgerEntry WHERE {which})"
        wanted = {"types": list(object_types or ())}

        def page(last: str, most: int) -> tuple[list[History], int]:
            """Its histories, and the rows to ask for next; 0 after the last page."""
            rows, size = self._client.query_sized(sql, wanted | {"last": last, "most": most})
            histories = _grouped(_in_order(rows))
            if len(rows) < most:
                return histories, 0
            # The page may have ended inside its last history.
            histories += self.histories([histories.pop()[0].identity_hash]).values()
            return histories, max(1, min(most * _PAGE_BYTES // size, most * 10, _MOST_PAGE_ROWS))

        self._schema.ensure()
        histories, most = page(after, _FIRST_PAGE_ROWS)
        # The server reads each page while the caller works through the one before.
        with ThreadPoolExecutor(1, "ontopin-scan") as ahead:
            while most:
                following = ahead.submit(page, histories[-1][0].identity_hash, most)
                yield from histories
                histories, most = following.result()
        yield from histories

    def mentioning(self, keys: Collection[str], enough: int | None = None) -> set[str]:
        sql = "SELECT DISTINCT identity_hash FROM PinLedgerEntry WHERE mentions CONTAINSANY :keys"
        if enough is not None:
            sql += f" LIMIT {min(enough, _LARGEST_LIMIT):d}"
        return {row["identity_hash"] for row in self._query_keys(sql, keys)}

    def _query(self, sql: str, **parameters: object) -> list[dict[str, Any]]:
        self._schema.ensure()
        return self._client.query(sql, **parameters)

    def _query_keys(self, sql: str, keys: Collection[str]) -> list[dict[str, Any]]:
        self._schema.ensure()
        return self._client.query_keys(sql, keys)


def _all(count: int, read: Callable[[], list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The rows of a commit, once they can all be seen; in the end, as many as can be."""
    rows = read()
    with suppress(_PartlyVisibleError):
        for attempt in attempts(5, _PartlyVisibleError) if len(rows) < count else ():
            with attempt:
                if len(rows := read()) < count:
                    raise _PartlyVisibleError
    return rows


def _marks(rows: Sequence[dict[str, Any]]) -> list[Mark]:
    return sorted((read_mark(row["r"]) for row in rows), key=attrgetter("commit", "key"))


def _in_order(rows: Sequence[dict[str, Any]]) -> list[Entry]:
    return sorted(
        (read_entry(row["r"]) for row in rows), key=attrgetter("identity_hash", "version")
    )


def _grouped(entries: Sequence[Entry]) -> list[History]:
    return [list(history) for _, history in groupby(entries, attrgetter("identity_hash"))]

"""Reading the ledger in ArcadeDB."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from ...ontology.errors import BackendError
from ...pinning.ledger.commits import MIGRATE, Commit
from ...pinning.ledger.entries import Entry, Fingerprint, History
from ...pinning.ledger.marks import ERASED, ERASED_TEXT, Mark
from ...pinning.ports.backend import EVERY_COMMIT, Horizon
from ...pinning.ports.retrying import attempts
from .client import Client, Row
from .rows import FINGERPRINT_COLUMNS, read_commit, read_entry, read_fingerprint, read_mark
from .run_row import FIRST_FORMAT_WITH_RUN_ROW
from .schema import Schema
from .tables import COMMITS, ENTRIES, MARKS, Cells, Table, key_of

COMMITS_AFTER = COMMITS.where("commit_number > :number ORDER BY commit_number LIMIT :most")

# With `+ 0`, the planner cannot prefer the index of commit numbers to that of the other condition.
_BY_COMMIT = "commit_number + 0 <= :by_commit"
_HISTORIES = ENTRIES.where(f"identity_hash IN :keys AND {_BY_COMMIT}")
_FINGERPRINTS = f"""SELECT [{", ".join(FINGERPRINT_COLUMNS)}] AS r FROM PinLedgerEntry
    WHERE identity_hash IN :keys AND {_BY_COMMIT}"""

# The subqueries run in this order, so the rows of a commit are read after it was published.
_HORIZON_PARTS = f"""
    $run = (SELECT published, erasing_after FROM PinRun),
    $head = ({COMMITS.select}, $run[0].erasing_after AS erasing_after, true AS is_head
        FROM {COMMITS.name}
        WHERE commit_number <= $run[0].published ORDER BY commit_number DESC LIMIT 1)"""
_HORIZON = f"SELECT expand($head) LET {_HORIZON_PARTS}"
_HORIZON_AND_HISTORY = f"""SELECT expand(unionAll($head, $history)) LET {_HORIZON_PARTS},
    $history = ({ENTRIES.where("identity_hash = :key")})"""

_Item = TypeVar("_Item")

# A scan starts small, since its caller may want only the first few.
_FIRST_PAGE_ROWS = 100
_MOST_PAGE_ROWS = 5_000


class _PartlyVisibleError(Exception):
    """While an erasure replaces a row, a reader may see neither the old one nor the new one."""


class ArcadeLedger:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def horizon(self) -> Horizon:
        return self._horizon_of_old_format() or self._schema.read(
            lambda: self._horizon_in(self._client.query(_HORIZON))
        )

    def horizon_and_history(self, identity_hash: str) -> tuple[Horizon, History]:
        def read() -> tuple[Horizon, History]:
            rows = self._client.query(_HORIZON_AND_HISTORY, key=identity_hash)
            histories = self._histories_in([row for row in rows if "is_head" not in row])
            return self._horizon_in(rows), next(histories, list[Entry]())

        if horizon := self._horizon_of_old_format():
            return horizon, self.histories([identity_hash]).get(identity_hash, [])
        return self._schema.read(read)

    def _horizon_of_old_format(self) -> Horizon | None:
        """Such a store shows every commit. Its format is read last, since a writer upgrades it
        before it stores a commit that must not be seen."""
        if self._schema.known_format() >= FIRST_FORMAT_WITH_RUN_ROW:
            return None
        head = self._last_commit_by("commit_number", EVERY_COMMIT)
        return None if self._schema.has_format(FIRST_FORMAT_WITH_RUN_ROW) else Horizon(head)

    def _horizon_in(self, rows: Sequence[Row]) -> Horizon:
        if heads := [row for row in rows if "is_head" in row]:
            (cells,) = COMMITS.whole(self._client, heads)
            return Horizon(read_commit(cells), heads[0].get("erasing_after"))
        if not self._client.query("SELECT published FROM PinRun"):
            raise BackendError(
                "the row of PinRun, which says which commits are published, is missing.",
                hint="Run `ontopin db rebuild`, which publishes every stored commit.",
                code="damaged",
            )
        return Horizon(None)

    def head_at(self, time: int) -> Commit | None:
        return self._last_commit_by("recorded_at", time)

    def _last_commit_by(self, column: str, most: int) -> Commit | None:
        # With a condition, the planner reads the index backwards and nothing else.
        sql = COMMITS.where(f"{column} <= :most ORDER BY {column} DESC LIMIT 1")
        rows = self._cells(COMMITS, sql, most=most)
        return read_commit(rows[0]) if rows else None

    def commits(self, after: int, limit: int) -> list[Commit]:
        rows = self._cells(COMMITS, COMMITS_AFTER, number=max(0, min(after, 2**62)), most=limit)
        # A user's resultSetLimit takes the place of the query's own.
        return [read_commit(row) for row in rows[:limit]]

    def model_turns(self, by_commit: int = EVERY_COMMIT) -> list[int]:
        # Most stores have one catalog, and are spared the reading of every commit.
        if (count := len(self._query("SELECT schema_version FROM PinCatalog LIMIT 2"))) < 2:
            return [1] if count and by_commit else []
        commits = f"FROM ProvenanceVertex WHERE {_BY_COMMIT}"
        sql = f"SELECT schema_version, min(commit_number) AS turn {commits} GROUP BY schema_version"
        rows = self._query(sql, by_commit=by_commit)
        if len(rows) > 1:
            sql = f"SELECT max(commit_number) AS turn {commits} AND activity = :activity"
            rows += self._query(sql, by_commit=by_commit, activity=MIGRATE)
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
        return _all(count, lambda: self._marks(lambda: self._client.query_keys(sql, numbers)))

    def marks_of(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> list[Mark]:
        sql = MARKS.where(f"identity_hash IN :keys AND {_BY_COMMIT}")
        return self._marks(
            lambda: self._client.query_keys(sql, identity_hashes, by_commit=by_commit)
        )

    def erasures(self, after: int, by_commit: int = EVERY_COMMIT) -> list[Mark]:
        topics = f"topic LIKE '{ERASED}%' OR topic LIKE '{ERASED_TEXT}%'"
        sql = MARKS.where(f"commit_number > :number AND {_BY_COMMIT} AND ({topics})")
        return self._marks(lambda: self._client.query(sql, number=after, by_commit=by_commit))

    def histories(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, History]:
        def read() -> dict[str, History]:
            rows = self._client.query_keys(_HISTORIES, identity_hashes, by_commit=by_commit)
            histories = self._histories_in(sorted(rows, key=key_of))
            return {history[0].identity_hash: history for history in histories}

        return self._schema.read(read)

    def fingerprints(
        self, identity_hashes: Collection[str], by_commit: int = EVERY_COMMIT
    ) -> dict[str, Fingerprint]:
        last: dict[str, Fingerprint] = {}
        for row in self._query_keys(_FINGERPRINTS, identity_hashes, by_commit=by_commit):
            key, found = read_fingerprint(row["r"])
            if key not in last or last[key].version < found.version:
                last[key] = found
        return last

    def scan(
        self,
        after: str = "",
        object_types: Collection[str] | None = None,
        by_commit: int = EVERY_COMMIT,
    ) -> Iterator[History]:
        of_types = "" if object_types is None else "AND object_type IN :types"
        # Only in this form, and with this ORDER BY, does the planner walk an index and not sort.
        which = (
            f"identity_hash > :last AND {_BY_COMMIT} {of_types} ORDER BY identity_hash LIMIT :most"
        )
        sql = f"{ENTRIES.select} FROM (SELECT FROM PinLedgerEntry WHERE {which})"
        types = list(object_types or ())

        def page(last: str, most: int) -> tuple[list[Row], str | None]:
            """The rows of whole histories, and the last one's key if more may follow."""
            rows = self._query(sql, types=types, last=last, most=most, by_commit=by_commit)
            if len(rows) < most:
                return rows, None
            # The page may have ended inside its last history.
            last = key_of(rows[-1])
            rest = self._query_keys(_HISTORIES, [last], by_commit=by_commit)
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
        self, keys: Collection[str], enough: int | None = None, by_commit: int = EVERY_COMMIT
    ) -> set[str]:
        sql = f"""SELECT DISTINCT identity_hash FROM PinLedgerEntry
                  WHERE mentions CONTAINSANY :keys AND {_BY_COMMIT}"""
        rows = self._query_keys(sql, keys, enough, by_commit=by_commit)
        return {row["identity_hash"] for row in rows}

    def _histories_in(self, rows: Sequence[Row]) -> Iterator[History]:
        """Each element's rows must be next to each other."""
        entries = map(read_entry, ENTRIES.whole(self._client, rows))
        by_version = attrgetter("version")
        for _, history in groupby(entries, attrgetter("identity_hash")):
            yield sorted(history, key=by_version)

    def _marks(self, query: Callable[[], list[Row]]) -> list[Mark]:
        def read() -> list[Mark]:
            rows = query() if self._schema.has_marks() else []
            return list(map(read_mark, MARKS.whole(self._client, rows)))

        return sorted(self._schema.read(read), key=attrgetter("commit", "key"))

    def _cells(self, table: Table, sql: str, **parameters: object) -> list[Cells]:
        client = self._client
        return self._schema.read(lambda: list(table.whole(client, client.query(sql, **parameters))))

    def _query(self, sql: str, **parameters: object) -> list[Row]:
        return self._schema.read(lambda: self._client.query(sql, **parameters))

    def _query_keys(
        self,
        sql: str,
        keys: Collection[str] | Collection[int],
        enough: int | None = None,
        **parameters: object,
    ) -> list[Row]:
        return self._schema.read(lambda: self._client.query_keys(sql, keys, enough, **parameters))


def _all(count: int, read: Callable[[], list[_Item]]) -> list[_Item]:
    """Read a commit's rows again while some are missing. In the end, return those there are."""
    rows = read()
    if len(rows) < count:
        with suppress(_PartlyVisibleError):
            for attempt in attempts(5, _PartlyVisibleError):
                with attempt:
                    if len(rows := read()) < count:
                        raise _PartlyVisibleError
    return rows

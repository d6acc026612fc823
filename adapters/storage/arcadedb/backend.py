"""The backend port on ArcadeDB."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ....ontology.catalog import Catalog
from ....pinning.model.commits import Commit
from ....pinning.model.entries import FUTURE, Entry, History
from ....pinning.model.live import GraphChange
from ....pinning.ports.backend import Change
from .client import Client
from .endpoint import Server
from .rows import ENTRY_COLUMNS, read_commit, read_entry
from .schema import Schema
from .statement import Statement

if TYPE_CHECKING:
    from ....pinning.ports.inspection import Inspector

_ENTRY = f"[{', '.join(ENTRY_COLUMNS)}] AS r"
_SELECT_ENTRIES = f"SELECT {_ENTRY} FROM PinLedgerEntry"
_PAGE_BYTES = 8 * 2**20
_FIRST_PAGE_ROWS = 100
_MOST_PAGE_ROWS = 10_000


class ArcadeBackend:
    """Connects, and makes the database if there is none, at its first use."""

    def __init__(
        self, server: Server, turn: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        self.client = Client(server)
        self._turn = turn
        self._schema = Schema(self.client, turn)

    def appender(self, change: Change) -> Callable[[], None]:
        statement = Statement(self._schema.subtypes(change.catalog))
        statement.add_commit(change)
        return self._prepared(statement)

    def turn(self) -> AbstractContextManager[object]:
        return self._turn()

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

    def entries(self, commit: int) -> list[Entry]:
        return _in_order(
            self._query(f"{_SELECT_ENTRIES} WHERE commit_number = :number", number=commit)
        )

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
            rows, size = self.client.query_sized(sql, wanted | {"last": last, "most": most})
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

    def mentioning(self, keys: Collection[str]) -> set[str]:
        sql = "SELECT identity_hash FROM PinLedgerEntry WHERE mentions CONTAINSANY :keys"
        return {row["identity_hash"] for row in self._query_keys(sql, keys)}

    def inspector(self) -> "Inspector":
        from .inspection import ArcadeInspector

        self._schema.ensure()
        return ArcadeInspector(self.client)

    def clear_graph(self) -> None:
        while self._query("SELECT @rid FROM OntologyElement LIMIT 1"):
            self.client.command(
                "opencypher", "MATCH (v:OntologyElement) WITH v LIMIT 2000 DETACH DELETE v"
            )

    def change_graph(self, change: GraphChange, catalog: Catalog) -> None:
        statement = Statement(self._schema.subtypes(catalog))
        statement.add_graph(change)
        self._prepared(statement)()

    def close(self) -> None:
        self.client.close()

    def _prepared(self, statement: Statement) -> Callable[[], None]:
        self._schema.ensure()
        return self.client.prepared("opencypher", statement.text, statement.parameters)

    def _query(self, sql: str, **parameters: object) -> list[dict[str, Any]]:
        self._schema.ensure()
        return self.client.query(sql, **parameters)

    def _query_keys(self, sql: str, keys: Collection[str]) -> list[dict[str, Any]]:
        self._schema.ensure()
        return self.client.query_keys(sql, keys)


def _in_order(rows: Sequence[dict[str, Any]]) -> list[Entry]:
    return sorted(
        (read_entry(row["r"]) for row in rows), key=attrgetter("identity_hash", "version")
    )


def _grouped(entries: Sequence[Entry]) -> list[History]:
    return [list(history) for _, history in groupby(entries, attrgetter("identity_hash"))]

"""The inspection port on ArcadeDB, where anyone with the password may have edited any row."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import groupby, product
from operator import itemgetter
from typing import Any

import orjson

from ...codegen.schema import VERSION_PROPERTIES, Column, VertexType, vertex_type
from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError
from ...pinning.integrity.chain import UNREADABLE
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.entries import Entry
from ...pinning.ledger.live import Edge, Position, StoredVertex
from ...pinning.ledger.marks import Mark
from ...pinning.ports.backend import EVERY_COMMIT
from ...pinning.ports.inspection import Damage, StoredEntry
from ...pinning.ports.retrying import retried
from ..erasure.remnants import Remnants
from .client import Client, Row
from .ledger import COMMITS_AFTER, ArcadeLedger
from .position import last_commit, read_position
from .refusals import MissingError
from .rows import ENTRY_COLUMNS, column_values, read_commit, read_entry, read_mark
from .run_row import FIRST_FORMAT_WITH_RUN_ROW
from .schema import Schema
from .tables import COMMITS, ENTRIES, ENTRIES_WITH_MENTIONS, MARKS, Cells, Table

_SELECT_EDGES = """
    SELECT @type AS edge_type, role_name, ordinal, `property`, @out.ontology_iri AS source_iri,
        @in.ontology_iri AS target_iri, @in.@type AS target_type, @in.commit_number AS number
    FROM (
        SELECT expand(outE('BINDS_ROLE', 'RELATES_TO', 'WAS_GENERATED_BY'))
        FROM OntologyElement WHERE ontology_iri IN :keys
    )"""
_NUMBERLESS = "commit_number IS NULL OR commit_number < 1"
_UNFILED = (
    ("commit", "ProvenanceVertex", _NUMBERLESS, "commit_number"),
    ("entry", "PinLedgerEntry", _NUMBERLESS, "commit_number"),
    ("entry", "PinLedgerEntry", "identity_hash IS NULL OR identity_hash = ''", "identity_hash"),
    ("vertex", "OntologyElement", "ontology_iri IS NULL OR ontology_iri = ''", "ontology_iri"),
)
_ITEM_TYPES = "STRING", "BOOLEAN", "LONG", "DECIMAL", "DOUBLE", "DATE", "DATETIME_MICROS"
_MOST_LISTED = 1_000
_ROWS_PER_PAGE = 5_000
_ATTEMPTS = 5
_SETTLING_SECONDS = 0.1
"""A reader can see a part of a commit an instant before it sees the rest."""


class ArcadeInspector:
    def __init__(
        self,
        client: Client,
        schema: Schema,
        ledger: ArcadeLedger,
        remnants: Remnants,
    ) -> None:
        self.has_remnants = remnants.are_expected
        self._client = client
        self._schema = schema
        self.catalog_document = ledger.catalog_document
        self._subtype = lru_cache(maxsize=4096)(vertex_type)

    def pause(self) -> None:
        time.sleep(_SETTLING_SECONDS)

    def moves(self) -> object:
        return (self._run_row() or {}).get("moves")

    def last_commit(self) -> int:
        return retried(lambda: last_commit(self._client), _ATTEMPTS, MissingError)

    def published(self) -> tuple[int, int | None]:
        last = self.last_commit()
        run = self._run_row()
        if run is None:
            return last, None
        sql = """SELECT commit_number FROM ProvenanceVertex WHERE commit_number <= :most
                 ORDER BY commit_number DESC LIMIT 1"""
        rows = self._query(sql, most=run["published"])
        return max(rows[0]["commit_number"], 0) if rows else 0, run.get("erasing_after")

    def graph_position(self) -> Position:
        return read_position(self._client)

    def commits(self, after: int, limit: int) -> list[tuple[int, Commit | None]]:
        rows = self._cells(COMMITS, COMMITS_AFTER, number=after, most=limit)
        number = COMMITS.columns.index("commit_number")
        return [(cells[number], _commit(cells)) for cells in rows[:limit]]

    def entries(self, commit: int) -> list[StoredEntry]:
        table = ENTRIES_WITH_MENTIONS
        rows = self._cells(table, table.where("commit_number = :number"), number=commit)
        return [StoredEntry(_entry(cells), mentions or []) for *cells, mentions in rows]

    def entries_of(self, identity_hashes: Collection[str]) -> list[Entry]:
        return list(map(_entry, self._cells_of(ENTRIES, identity_hashes)))

    def marks(self, commit: int) -> list[Mark]:
        sql = MARKS.where("commit_number = :number")
        rows = self._cells(MARKS, sql, number=commit) if self._schema.has_marks() else []
        return list(map(read_mark, rows))

    def marks_of(self, identity_hashes: Collection[str]) -> list[Mark]:
        rows = self._cells_of(MARKS, identity_hashes) if self._schema.has_marks() else []
        return list(map(read_mark, rows))

    def identities(self) -> Iterator[tuple[str, int]]:
        rows = self._walk("PinLedgerEntry", "identity_hash", f"{ENTRIES.size} AS bytes")
        for key, entries in groupby(rows, itemgetter("identity_hash")):
            yield key, sum(entry["bytes"] for entry in entries)

    def in_ledger(self, identity_hashes: Collection[str]) -> set[str]:
        sql = "SELECT DISTINCT identity_hash FROM PinLedgerEntry WHERE identity_hash IN :keys"
        return {row["identity_hash"] for row in self._client.query_keys(sql, identity_hashes)}

    def vertex_iris(self) -> Iterator[str]:
        return (row["ontology_iri"] for row in self._walk("OntologyElement", "ontology_iri"))

    def in_graph(self, iris: Collection[str]) -> set[str]:
        sql = "SELECT ontology_iri FROM OntologyElement WHERE ontology_iri IN :keys"
        return {row["ontology_iri"] for row in self._client.query_keys(sql, iris)}

    def vertices(
        self, catalogs_by_iri: Mapping[str, Sequence[Catalog]]
    ) -> dict[str, tuple[StoredVertex, list[Edge]]]:
        edges: defaultdict[str, list[Edge]] = defaultdict(list)
        commits: defaultdict[str, list[int]] = defaultdict(list)
        for row in self._client.query_keys(_SELECT_EDGES, catalogs_by_iri):
            if (row["edge_type"], row.get("target_type")) == (
                "WAS_GENERATED_BY",
                "ProvenanceVertex",
            ):
                commits[row["source_iri"]].append(row["number"])
            else:
                edges[row["source_iri"]].append(_edge(row))
        found: dict[str, tuple[StoredVertex, list[Edge]]] = {}
        sql = "SELECT FROM OntologyElement WHERE ontology_iri IN :keys"
        for row in self._client.query_keys(sql, catalogs_by_iri):
            iri = row["ontology_iri"]
            properties = {name: row.get(name) for name in VERSION_PROPERTIES}
            strays = self._stray_columns(row, catalogs_by_iri[iri])
            found[iri] = StoredVertex(iri, properties, tuple(commits[iri]), strays), edges[iri]
        return found

    def unfiled(self) -> Iterator[Damage]:
        yield from self._commits_of_no_run()
        yield from self._marks_of_no_commit()
        for check, type_name, condition, key in _UNFILED:
            sql = f"SELECT @rid, commit_number, ontology_iri FROM {type_name} WHERE {condition}"
            for row in self._query(f"{sql} LIMIT {_MOST_LISTED}"):
                number, iri = row.get("commit_number"), row.get("ontology_iri")
                yield Damage(
                    check,
                    f"the {type_name} {row['@rid']} has no valid {key}",
                    number if type(number) is int else None,
                    str(iri) if iri else None,
                )

    def _run_row(self) -> Row | None:
        has_row = self._schema.has_format(FIRST_FORMAT_WITH_RUN_ROW)
        return next(iter(self._query("SELECT FROM PinRun")), None) if has_row else None

    def _commits_of_no_run(self) -> Iterator[Damage]:
        """Readers do not see an unpublished commit, so only a run under way may have any."""
        run, last = self._run_row(), self.last_commit()
        if run and not run.get("token") and last > run["published"] and self._run_row() == run:
            fault = "it is stored, but readers do not see it, and no run is writing it"
            yield Damage("commit", fault, run["published"] + 1)

    def _marks_of_no_commit(self) -> Iterator[Damage]:
        run = self._run_row()
        sql = f"""SELECT @rid, commit_number FROM PinLedgerMark
                  WHERE {_NUMBERLESS} OR commit_number > :last LIMIT {_MOST_LISTED}"""
        rows = self._query(sql, last=self.last_commit()) if self._schema.has_marks() else []
        # Others may have committed since, or have removed a commit together with its marks.
        last = self.last_commit() if self._run_row() == run else EVERY_COMMIT
        for row in rows:
            if type(number := row.get("commit_number")) is not int or not 0 < number <= last:
                yield Damage("mark", f"the PinLedgerMark {row['@rid']} is of no commit")

    def _query(self, sql: str, **parameters: object) -> list[Row]:
        """A query fails if a commit deletes a vertex or an edge that it was about to read."""
        return retried(lambda: self._client.query(sql, **parameters), _ATTEMPTS, MissingError)

    def _cells(self, table: Table, sql: str, **parameters: object) -> list[Cells]:
        return self._whole(table, lambda: self._client.query(sql, **parameters))

    def _cells_of(self, table: Table, identity_hashes: Collection[str]) -> list[Cells]:
        sql = table.where("identity_hash IN :keys")
        return self._whole(table, lambda: self._client.query_keys(sql, identity_hashes))

    def _whole(self, table: Table, query: Callable[[], list[Row]]) -> list[Cells]:
        """A heavy row takes a second request, and its run may be removed between the two."""
        return retried(lambda: list(table.whole(self._client, query())), _ATTEMPTS, MissingError)

    def _walk(self, type_name: str, key: str, *columns: str) -> Iterator[Row]:
        """The rows in order of the key. Every key comes, but a page's last may lack some rows."""
        sql = f"""SELECT {", ".join([key, *columns])} FROM {type_name} WHERE {key} > :last
                  ORDER BY {key} LIMIT {_ROWS_PER_PAGE}"""
        last = ""
        while rows := self._query(sql, last=last):
            yield from rows
            last = rows[-1][key]

    def _stray_columns(
        self, row: Mapping[str, Any], catalogs: Sequence[Catalog]
    ) -> tuple[str, ...]:
        """A column may be absent if some catalog would not fill it, and have any catalog's type."""
        stored = {
            name: value
            for name, value in row.items()
            if name not in VERSION_PROPERTIES and not name.startswith("@") and value is not None
        }
        try:
            payload = row["canonical_payload"]
            subtypes = [self._subtype(c, row["object_type"], row["kind"]) for c in catalogs]
            expected = [_cells(subtype, payload) for subtype in subtypes]
        except UNREADABLE:
            return ()  # What the columns come from is itself wrong, and is reported as such.
        if not subtypes:
            return ()
        keys = {column.name: key for s in subtypes for key, column in s.columns.items()}
        strays = {name for name in expected[0] if all(name in cells for cells in expected)}
        strays -= stored.keys()
        for name, value in stored.items():
            if not any(_is_same(value, cells.get(name)) for cells in expected):
                forms = _forms(keys.get(name) or name.removesuffix("_value"), payload)
                if not any(_is_same(value, form) for form in forms):
                    strays.add(name)
        if row["@type"].casefold() not in (subtype.name.casefold() for subtype in subtypes):
            strays.add("@type")
        return tuple(sorted(strays))


def _commit(cells: Cells) -> Commit | None:
    try:
        return read_commit(cells)
    except BackendError:
        return None


def _entry(row: Sequence[Any]) -> Entry:
    """A list that cannot be read is given as a list of one null, which no check lets pass."""
    cells = dict(zip(ENTRY_COLUMNS, row, strict=True))
    for name in "types", "derived_from":
        if not isinstance(cells[name], list | None):
            cells[name] = [None]
    with suppress(BackendError):
        return read_entry(list(cells.values()))
    entry = read_entry(list((cells | {"roles": None}).values()))
    return entry._replace(content=entry.content._replace(roles=(None,)))


def _edge(row: Mapping[str, Any]) -> Edge:
    """An edge with the wrong type, fields or target comes out unlike any in the ledger."""
    kind, target, ordinal = row["edge_type"], str(row.get("target_iri")), row.get("ordinal")
    if row.get("target_type") in (
        "PinLedgerEntry",
        "PinLedgerMark",
        "ProvenanceVertex",
        "PinCatalog",
    ):
        target = f"a {row['target_type']}"
    if kind == "BINDS_ROLE" and type(ordinal) is int:
        return Edge(row["source_iri"], target, str(row.get("role_name")), ordinal)
    return Edge(
        row["source_iri"], target, str(row.get("property")) if kind == "RELATES_TO" else kind
    )


def _cells(subtype: VertexType, payload: str) -> dict[str, object]:
    cells = zip(subtype.columns.values(), column_values(subtype, payload), strict=True)
    return {column.name: cell for column, cell in cells if cell is not None}


def _forms(key: str, payload: str) -> Iterator[object]:
    """What a column of each type would hold of one property."""
    if key in orjson.loads(payload):
        for item_type, is_list in product(_ITEM_TYPES, (False, True)):
            column = Column(key, item_type, is_list)
            yield from column_values(VertexType("", "", {key: column}), payload)


def _is_same(stored: Any, cell: Any) -> bool:
    """The server answers with a decimal as a number, and writes times in a way of its own."""
    types = type(stored).__name__, type(cell).__name__
    if types == ("list", "list"):
        return len(stored) == len(cell) and all(map(_is_same, stored, cell))
    if stored == cell:
        return isinstance(stored, bool) == isinstance(cell, bool)
    with suppress(ValueError):
        if types in (("int", "str"), ("float", "str")):
            return stored == (int(cell) if isinstance(stored, int) else float(cell))
        if types == ("str", "str") and cell[10:11] in ("T", " "):
            return datetime.fromisoformat(stored) == datetime.fromisoformat(cell)
    return False

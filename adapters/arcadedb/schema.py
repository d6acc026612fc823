"""Making the database and its types when they are first needed, from the generated DDL.

What is remembered here is true of one database, and another may take its place at any time.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import TypeAlias, TypeVar

from ...codegen.schema import VertexType, schema_ddl, subtype_ddl, vertex_type
from ...ontology.catalog import Catalog
from ...ontology.errors import BackendError, ConflictError
from ...pinning.ledger.commits import Commit
from ...pinning.ports.backend import FORMAT_VERSION, NoStoreError, ReplyLostError
from ...pinning.ports.retrying import retried
from .client import Client, Row
from .position import store_position
from .refusals import MissingError
from .run_row import store_run_rows
from .statement import SubtypeOf

Lock: TypeAlias = Callable[[], AbstractContextManager[object]]

_Result = TypeVar("_Result")

_ATTEMPTS = 8
_FIRST_FORMAT_WITH_MARKS = 2
_SINGLE_ROW_TYPES = {"PinLiveGraph", "PinRun", "PinLease"}


class Schema:
    def __init__(self, client: Client, set_up_lock: Lock) -> None:
        """`set_up_lock` keeps a project's processes from making the same types at once."""
        self._client = client
        self._set_up_lock = set_up_lock
        self._version: int | None = None
        self._last_prepared: str | None = None
        self.subtypes = lru_cache(maxsize=1)(self._subtypes)
        self.stored_types = cache(self._stored_types)

    def forget(self) -> None:
        self._version = None
        self.subtypes.cache_clear()
        self.stored_types.cache_clear()

    def ensure(self) -> None:
        """A reader sets up only the local database, whose name cannot have been mistyped."""
        if self._version or self._read_version():
            return
        if not self._client.server.is_local:
            endpoint = self._client.endpoint
            raise NoStoreError(
                f"ArcadeDB at {endpoint.url} has no store in a database named {endpoint.database}.",
                hint="Check ARCADEDB_DATABASE. To make a new store there, run `ontopin db start`, "
                "or pin or import into it.",
            )
        self.create()

    def create(self) -> None:
        """Make the database and the store, if they are not there."""
        with self._set_up_lock():
            if not self._read_version():
                self._set_up()

    def mend(self) -> None:
        """Make whatever is missing, such as an index whose rebuilding was cut short."""
        with self._set_up_lock():
            self._set_up()

    def read(self, query: Callable[[], _Result]) -> _Result:
        """Ask again if the database was replaced, or if a writer removed a row that the query
        was about to read."""

        def attempt() -> _Result:
            self.ensure()
            try:
                return query()
            except MissingError:
                self.forget()
                raise

        return retried(attempt, _ATTEMPTS, MissingError)

    def known_format(self) -> int:
        """The store's format when it was last read. A writer may have upgraded it since."""
        self.ensure()
        return self._version or 0

    def has_format(self, version: int) -> bool:
        """Whether the store has this format or a later one now."""
        return self.known_format() >= version or (self._read_version() or 0) >= version

    def has_marks(self) -> bool:
        """A store of format 1 has none, until a writer upgrades it, which may be at any moment."""
        return self.has_format(_FIRST_FORMAT_WITH_MARKS)

    def prepare_for(self, commit: Commit) -> None:
        # A commit lands only on the one before it. If that was ours, so are the types it made.
        if commit.previous_hash is None or commit.previous_hash != self._last_prepared:
            self.forget()
        self._last_prepared = commit.commit_hash
        self.upgrade()

    def upgrade(self) -> None:
        """Bring the store to this format. Every write does so first, even one to the graph."""
        if not (self.has_format(FORMAT_VERSION) and self._has_single_rows()):
            # Each format only adds types and properties, so to upgrade is to set up again.
            with self._set_up_lock():
                self._set_up()

    def _has_single_rows(self) -> bool:
        return {row["name"] for row in self.stored_types() if row["records"]} >= _SINGLE_ROW_TYPES

    def _read_version(self) -> int | None:
        try:
            rows = self._client.query("SELECT format_version FROM PinFormat")
        except MissingError:
            rows = []
        version = max((row["format_version"] for row in rows), default=None)
        if version and version > FORMAT_VERSION:
            raise BackendError(
                f"this store has format {version}, and this ontopin reads up to format "
                f"{FORMAT_VERSION}.",
                hint="Upgrade ontopin.",
                code="newer-format",
            )
        self._version = version
        return version

    def _set_up(self) -> None:
        """The format is marked after the types, so the next set-up finishes one that was killed.

        The graph's position comes later still, once no writer of format 1 can leave it behind.
        """
        try:
            self._client.query("SELECT 1")
        except MissingError:
            with suppress(ConflictError):
                self._client.create_database()
        self._alter("sqlscript", schema_ddl([]))
        retried(partial(store_run_rows, self._client), _ATTEMPTS, ConflictError, ReplyLostError)
        mark = (
            "UPDATE PinFormat SET format_version = :version UPSERT WHERE format_version = :version"
        )
        self._alter("sql", mark, version=FORMAT_VERSION)
        self._version = FORMAT_VERSION
        retried(partial(store_position, self._client), _ATTEMPTS, ConflictError, ReplyLostError)
        self.stored_types.cache_clear()

    def _stored_types(self) -> list[Row]:
        sql = "SELECT name, type, parentTypes, records, properties FROM schema:types"
        return self._client.query(sql)

    def _subtypes(self, catalog: Catalog) -> SubtypeOf:
        return cache(partial(self._declared, catalog))

    def _declared(self, catalog: Catalog, object_type: str, kind: str) -> VertexType:
        """Each subtype slows every insert, so one is made only when its first element is pinned."""
        subtype = vertex_type(catalog, object_type, kind)
        name = subtype.name.casefold()
        stored = next((row for row in self.stored_types() if row["name"].casefold() == name), None)
        if stored is None:
            self._alter("sqlscript", subtype_ddl(subtype))
            return subtype
        subtype = replace(subtype, name=stored["name"])
        if not stored["parentTypes"]:
            self._give_supertype(subtype, stored["records"])
        declared = {column["name"]: _sql_type(column) for column in stored["properties"]}
        for key, column in subtype.columns.items():
            if declared.get(column.name) != column.sql_type:
                # IF NOT EXISTS would leave it with the type that an earlier catalog gave it.
                # If stored values do not fit the new type, it stays undeclared until a rebuild.
                with suppress(BackendError):
                    alone = replace(subtype, columns={key: column})
                    self._alter("sqlscript", subtype_ddl(alone, afresh=True))
        return subtype

    def _give_supertype(self, subtype: VertexType, vertex_count: int) -> None:
        """Cypher makes a type that it does not find, with no supertype and so with no index."""
        if vertex_count:
            raise BackendError(
                f"the database's type {subtype.name} is not a kind of {subtype.parent}, and holds "
                "records.",
                hint="Run `ontopin db rebuild`. If they are your own, rename that type first.",
                code="stray-type",
            )
        self._alter("sql", f"ALTER TYPE `{subtype.name}` SUPERTYPE +{subtype.parent}")

    def _alter(self, language: str, text: str, **parameters: object) -> None:
        """`text` must do no harm when it runs twice."""
        send = partial(self._client.command, language, text, parameters)
        try:
            retried(send, _ATTEMPTS, ConflictError, ReplyLostError)
        finally:
            self.stored_types.cache_clear()


def _sql_type(declared: dict[str, str]) -> str:
    item_type = declared.get("ofType")
    return f"{declared['type']} OF {item_type}" if item_type else declared["type"]

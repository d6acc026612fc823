"""Making the database and its types when they are first needed, from the generated DDL."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial

from ....codegen.schema import VertexType, schema_ddl, subtype_ddl, vertex_type
from ....ontology.catalog import Catalog
from ....ontology.errors import BackendError, ConflictError
from ....pinning.ports.backend import FORMAT_VERSION, ReplyLostError
from .client import Client, MissingError
from .statement import SubtypeOf


class Schema:
    def __init__(self, client: Client, turn: Callable[[], AbstractContextManager[object]]) -> None:
        self._client = client
        self._turn = turn
        self._is_ready = False
        self._is_upgraded = False
        self.subtypes = lru_cache(maxsize=1)(self._subtypes)

    def ensure(self) -> None:
        if self._is_ready:
            return
        if (version := self._format_version()) is None:
            with self._turn():
                version = self._format_version() or self._create()
        if version > FORMAT_VERSION:
            raise BackendError(
                f"this store has format {version}, and this ontopin reads up to format "
                f"{FORMAT_VERSION}.",
                hint="Upgrade ontopin.",
            )
        self._is_ready = True

    def has_marks(self) -> bool:
        """A store of format 1 has none, until a writer upgrades it, which may be at any moment."""
        self.ensure()
        self._is_upgraded = self._is_upgraded or self._format_version() == FORMAT_VERSION
        return self._is_upgraded

    def upgrade(self) -> None:
        """Format 2 only adds types and properties, so this is the set-up of a new store again."""
        if not self.has_marks():
            with self._turn():
                self._create()

    def _format_version(self) -> int | None:
        try:
            rows = self._client.query("SELECT format_version FROM PinFormat")
        except MissingError:
            return None
        return max((row["format_version"] for row in rows), default=None)

    def _create(self) -> int:
        """The format is marked last, so a set-up that was cut short is finished by the next one."""
        try:
            self._client.query("SELECT 1")
        except MissingError:
            with suppress(ConflictError):
                self._client.create_database()
        self._repeatable("sqlscript", schema_ddl([]))
        mark = (
            "UPDATE PinFormat SET format_version = :version UPSERT WHERE format_version = :version"
        )
        self._repeatable("sql", mark, version=FORMAT_VERSION)
        return FORMAT_VERSION

    def _subtypes(self, catalog: Catalog) -> SubtypeOf:
        return cache(partial(self._declared, catalog))

    def _declared(self, catalog: Catalog, object_type: str, kind: str) -> VertexType:
        """Each subtype slows every insert, so one is made only when its first element is pinned."""
        self.ensure()
        subtype = vertex_type(catalog, object_type, kind)
        rows = self._client.query("SELECT name, properties FROM schema:types")
        twins = [row for row in rows if row["name"].casefold() == subtype.name.casefold()]
        if not twins:
            self._repeatable("sqlscript", subtype_ddl(subtype))
            return subtype
        subtype = replace(subtype, name=twins[0]["name"])
        declared = {column["name"]: _sql_type(column) for column in twins[0]["properties"]}
        for key, column in subtype.columns.items():
            if declared.get(column.name) != column.sql_type:
                # IF NOT EXISTS would leave it with the type that an earlier catalog gave it.
                # If stored values do not fit the new type, it stays undeclared until a rebuild.
                with suppress(BackendError):
                    alone = replace(subtype, columns={key: column})
                    self._repeatable("sqlscript", subtype_ddl(alone, afresh=True))
        return subtype

    def _repeatable(self, language: str, text: str, **parameters: object) -> None:
        import stamina

        for attempt in stamina.retry_context(
            on=(ConflictError, ReplyLostError), attempts=5, timeout=None
        ):
            with attempt:
                self._client.command(language, text, parameters)


def _sql_type(declared: dict[str, str]) -> str:
    return " OF ".join(filter(None, [declared["type"], declared.get("ofType")]))

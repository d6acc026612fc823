"""The live graph in ArcadeDB, changed with no commit."""

from operator import itemgetter

from ....ontology.catalog import Catalog
from ....pinning.model.batching import batches
from ....pinning.model.live import GraphChange
from .client import Client
from .schema import Schema
from .statement import Statement
from .tables import REPLY_BYTES

_VERTICES_PER_DELETE = 2_000
_WAS_PINNED = "identity_hash IS NOT NULL AND outE('WAS_GENERATED_BY').size() > 0"


class ArcadeGraph:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def clear(self) -> None:
        self._schema.forget()
        self._schema.ensure()
        self._delete("OntologyElement")
        # A live vertex can also be in a type that lacks its supertypes, which a write then mends.
        for stored in self._schema.stored_types():
            name = stored["name"]
            is_root = stored["type"] == "vertex" and not stored["parentTypes"]
            if is_root and name not in ("PinLedgerEntry", "PinLedgerMark") and "`" not in name:
                self._delete(f"`{name}`", f"WHERE {_WAS_PINNED}")
        self._schema.forget()

    def change(self, change: GraphChange, catalog: Catalog) -> None:
        self._schema.ensure()
        statement = Statement(self._schema.subtypes(catalog))
        statement.add_graph(change)
        self._client.command("opencypher", statement.text, statement.parameters)

    def _delete(self, type_name: str, where: str = "") -> None:
        """A transaction holds all that it deletes in memory."""
        sql = f"""SELECT @rid, canonical_payload.length() AS bytes FROM {type_name} {where}
                  LIMIT {_VERTICES_PER_DELETE}"""
        while rows := self._client.query(sql):
            for batch in batches(rows, None, REPLY_BYTES, itemgetter("bytes")):
                self._client.command(
                    "sql",
                    f"DELETE FROM {type_name} WHERE @rid IN :rids",
                    {"rids": [row["@rid"] for row in batch]},
                )

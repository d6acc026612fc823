"""The live graph in ArcadeDB, changed with no commit."""

from operator import itemgetter

from ...ontology.catalog import Catalog
from ...pinning.ledger.batching import batches
from ...pinning.ledger.live import GraphChange, Position
from ...pinning.ports.retrying import retried
from .client import Client, Row
from .position import read_position
from .refusals import MissingError
from .schema import Schema
from .statement import Statement
from .tables import REPLY_BYTES

_VERTICES_PER_DELETE = 2_000
_ATTEMPTS = 5
_WAS_PINNED = "identity_hash IS NOT NULL AND outE('WAS_GENERATED_BY').size() > 0"
# As in a `Statement`, the row is written first, and a division by zero rolls everything back.
_MOVE_TO_NO_COMMIT = """
    UPDATE PinLiveGraph SET moves = moves + 1, commit_number = null;
    LET is_due = SELECT 1 / (CASE WHEN max(moves) = :moves THEN 1 ELSE 0 END) FROM PinLiveGraph"""


class ArcadeGraph:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema
        self._last_written: Position | None = None

    def position(self) -> Position:
        return self._schema.read(lambda: read_position(self._client))

    def clear(self, at: Position) -> Position:
        self._schema.forget()
        self._schema.upgrade()
        at = self._delete("OntologyElement", self._move_to_no_commit(at))
        # A live vertex can also be in a type that lacks its supertypes, which a write then mends.
        for stored in self._schema.stored_types():
            name = stored["name"]
            is_root = stored["type"] == "vertex" and not stored["parentTypes"]
            if is_root and name not in ("PinLedgerEntry", "PinLedgerMark") and "`" not in name:
                at = self._delete(f"`{name}`", at, f"WHERE {_WAS_PINNED}")
        self._schema.forget()
        return at

    def change(
        self, change: GraphChange, catalog: Catalog, at: Position, reached: int | None
    ) -> Position:
        # If the write before this was ours, so are the types that it made.
        if at is not self._last_written:
            self._schema.forget()
        self._schema.upgrade()
        statement = Statement(self._schema.subtypes(catalog))
        statement.add_graph_alone(change, at, reached)
        self._client.command("opencypher", statement.text, statement.parameters)
        moved = self._last_written = at.moved_to(reached)
        return moved

    def _delete(self, type_name: str, at: Position, where: str = "") -> Position:
        """A transaction holds all that it deletes in memory."""
        sql = f"""SELECT @rid, canonical_payload.length() AS bytes FROM {type_name} {where}
                  LIMIT {_VERTICES_PER_DELETE}"""
        while rows := self._query(sql):
            for batch in batches(rows, None, REPLY_BYTES, itemgetter("bytes")):
                delete = f"DELETE FROM {type_name} WHERE @rid IN :rids"
                at = self._move_to_no_commit(at, delete, rids=[row["@rid"] for row in batch])
        return at

    def _move_to_no_commit(self, at: Position, *statements: str, **parameters: object) -> Position:
        moved = at.moved_to(None)
        script = ";".join([_MOVE_TO_NO_COMMIT, *statements])
        self._client.command("sqlscript", script, {"moves": moved.moves, **parameters})
        return moved

    def _query(self, sql: str) -> list[Row]:
        """It fails if a rival deletes a vertex that it was about to read."""
        return retried(lambda: self._client.query(sql), _ATTEMPTS, MissingError)

"""The live graph in ArcadeDB: the changes that are no part of a commit, and what is due."""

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
_ENDING_BETWEEN = """SELECT identity_hash FROM OntologyElement
    WHERE valid_to > :valid_at AND valid_to <= :moving_to"""
_BEGINNING_AFTER = "SELECT identity_hash FROM OntologyElement WHERE valid_from > :moving_to"
# As in a `Statement`, the row is written first, and a division by zero rolls everything back.
_MOVE_TO_NO_COMMIT = """
    UPDATE PinLiveGraph SET moves = moves + 1,
        commit_number = null, valid_at = null, moving_to = null, moved_through = null;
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

    def change(self, change: GraphChange, catalog: Catalog) -> None:
        # If the write before this was ours, the types that we remember are still right.
        if change.start is not self._last_written:
            self._schema.forget()
        self._schema.upgrade()
        statement = Statement(self._schema.subtypes(catalog))
        statement.add_graph_alone(change)
        self._client.command("opencypher", statement.text, statement.parameters)
        self._last_written = change.end

    def due(self, valid_at: int, moving_to: int, after: str, limit: int) -> list[str]:
        vertices = _ENDING_BETWEEN if valid_at < moving_to else _BEGINNING_AFTER
        sql = f"""SELECT identity_hash FROM ({vertices}) WHERE identity_hash > :last
                  ORDER BY identity_hash LIMIT {limit:d}"""
        rows = self._query(sql, valid_at=valid_at, moving_to=moving_to, last=after)
        return [row["identity_hash"] for row in rows]

    def _delete(self, type_name: str, at: Position, where: str = "") -> Position:
        """Delete in batches, because a transaction holds all that it deletes in memory."""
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

    def _query(self, sql: str, **parameters: object) -> list[Row]:
        """A query fails if a rival deletes a vertex that it was about to read, so it is retried."""
        return retried(lambda: self._client.query(sql, **parameters), _ATTEMPTS, MissingError)

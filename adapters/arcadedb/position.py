"""The one row that says which commit and which valid time the live graph has reached."""

from contextlib import suppress

from ...ontology.errors import ConflictError
from ...pinning.ledger.entries import FUTURE, bounded
from ...pinning.ledger.live import Position
from .client import Client
from .refusals import MissingError

_LAST_COMMIT = """SELECT commit_number FROM ProvenanceVertex WHERE commit_number > 0
                  ORDER BY commit_number DESC LIMIT 1"""


def last_commit(client: Client) -> int:
    rows = client.query(_LAST_COMMIT)
    return rows[0]["commit_number"] if rows else 0


def read_position(client: Client) -> Position:
    """No commit can be deferred until the row is there, so a store without one is level."""
    if stored := _stored_position(client):
        return stored
    level = Position(last_commit(client), moves=0)
    return _stored_position(client) or level  # A writer may have made it meanwhile.


def store_position(client: Client) -> None:
    """Make the row, unless it is there. Its unique name keeps a rival from making a second."""
    if _stored_position(client) is None:
        sql = "INSERT INTO PinLiveGraph SET name = 'live', commit_number = :commit, moves = 0"
        try:
            client.command("sql", sql, {"commit": last_commit(client)})
        except ConflictError:
            if _stored_position(client) is None:
                raise


def position_row(position: Position) -> dict[str, object]:
    """The columns that a change sets. The statement itself counts `moves`."""
    return {
        "commit_number": position.commit,
        "valid_at": bounded(position.valid_at),
        "moving_to": position.moving_to,
        "moved_through": position.moved_through or None,
    }


def _stored_position(client: Client) -> Position | None:
    with suppress(MissingError):
        for row in client.query("SELECT FROM PinLiveGraph"):
            return Position(
                row.get("commit_number"),
                row["moves"],
                FUTURE if row.get("valid_at") is None else row["valid_at"],
                row.get("moving_to"),
                row.get("moved_through") or "",
            )
    return None

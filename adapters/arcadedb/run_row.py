"""The one row of PinRun, which says which commits are published and whose token may add more."""

from contextlib import suppress

from ...ontology.errors import ConflictError
from .client import Client
from .position import last_commit

FIRST_FORMAT_WITH_RUN_ROW = 3

# As in a `Statement`, the row is written first, and a division by zero rolls everything back.
REQUIRE_TURN = """
    UPDATE PinRun SET moves = moves + 1;
    LET has_turn = SELECT 1 / (CASE WHEN max(token) = :token THEN 1 ELSE 0 END) FROM PinRun"""


def store_run_rows(client: Client) -> None:
    """Make that row and the lease's, unless they are there. All that is stored is published."""
    for type_name, fields in ("PinRun", ", published = :last"), ("PinLease", ""):
        while not client.query(f"SELECT name FROM {type_name}"):
            # The unique name keeps a rival from making a second row.
            with suppress(ConflictError):
                sql = f"INSERT INTO {type_name} SET name = 'writer', moves = 0{fields}"
                client.command("sql", sql, {"last": last_commit(client)})

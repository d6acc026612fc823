"""The writers' turn in ArcadeDB. Each step is one script, timed by the server's clock alone.

The server lets a script overwrite what it has only read. So each script writes a row before it
tests that row, and then a rival's write makes one of the two fail.
"""

from functools import partial

import orjson

from ...ontology.errors import ConflictError
from ...pinning.ports.retrying import retried
from ...pinning.ports.turns import TurnAnswer, TurnHolder, Writer
from ..state.processes import Process, this_process
from .client import Client, Row
from .refusals import MissingError
from .schema import Schema

_ATTEMPTS = 50
# A waiting writer keeps its place by asking again within this time. Without a place, one that
# writes without a pause would never let it in.
_PLACE_MILLIS = 1_000

_TAKE = f"""
    LET clock = SELECT sysdate().asLong() AS now;
    UPDATE PinLease SET moves = moves + 1;
    UPDATE PinLease SET next_token = :token, next_asked_at = $clock[0].now
        WHERE next_token IS NULL OR next_token = :token
            OR next_asked_at < $clock[0].now - {_PLACE_MILLIS};
    LET taken = UPDATE PinLease SET token = :token, writer = :writer, next_token = null,
            taken_at = $clock[0].now, renewed_at = $clock[0].now
        WHERE token = :token OR next_token = :token
            AND (token IS NULL OR token = :replacing OR renewed_at < $clock[0].now - :lease);
    IF ($taken[0].count > 0) {{
        UPDATE PinRun SET moves = moves + 1;
        LET last = SELECT commit_number FROM ProvenanceVertex WHERE commit_number > 0
            ORDER BY commit_number DESC LIMIT 1;
        UPDATE PinRun SET
            published =
                CASE WHEN token IS NULL THEN ifnull($last[0].commit_number, 0) ELSE published END,
            token = :token;
    }}
    SELECT token, writer, $clock[0].now - taken_at AS millis, $last[0].commit_number AS last
        FROM PinLease"""
"""If no run was left open, every stored commit is published, even one by an earlier release."""

_RENEW = """
    UPDATE PinLease SET moves = moves + 1 WHERE token = :token;
    UPDATE PinLease SET renewed_at = sysdate().asLong() WHERE token = :token"""
_RELEASE = """
    UPDATE PinLease SET moves = moves + 1 WHERE token = :token;
    UPDATE PinLease SET token = null WHERE token = :token"""
_LEAVE_LINE = """
    UPDATE PinLease SET moves = moves + 1 WHERE next_token = :token;
    UPDATE PinLease SET next_token = null WHERE next_token = :token"""
_PUBLISH = """
    UPDATE PinRun SET moves = moves + 1 WHERE token = :token;
    UPDATE PinRun SET published = :last, erasing_after = :erasing_after, token = :token_afterwards
        WHERE token = :token"""


class ArcadeTurns:
    def __init__(self, client: Client, schema: Schema) -> None:
        self._client = client
        self._schema = schema

    def take(self, writer: Writer, lease_seconds: float, replacing: str | None) -> TurnAnswer:
        def send() -> Row:
            self._schema.upgrade()
            rows = self._run(
                _TAKE,
                token=writer.token,
                writer=orjson.dumps([writer.agent, writer.activity, *this_process()]).decode(),
                replacing=replacing or writer.token,
                lease=round(lease_seconds * 1_000),
            )
            if not rows:
                raise MissingError("the row of PinLease is missing.")
            return rows[0]

        row = self._schema.read(send)
        return TurnAnswer(_holder(row) if row.get("token") else None, row.get("last") or 0)

    def renew(self, token: str) -> bool:
        return self._updates(_RENEW, token=token)

    def publish(self, token: str, last_commit: int, erasing_after: int | None) -> bool:
        ends_turn = erasing_after is None
        return self._updates(
            f"{_RELEASE}; {_PUBLISH}" if ends_turn else _PUBLISH,
            token=token,
            last=last_commit,
            erasing_after=erasing_after,
            token_afterwards=None if ends_turn else token,
        )

    def abandon(self, token: str) -> None:
        self._run(f"{_RELEASE}; {_LEAVE_LINE}", token=token)

    def _updates(self, script: str, **parameters: object) -> bool:
        return any(row["count"] for row in self._run(script, **parameters))

    def _run(self, script: str, **parameters: object) -> list[Row]:
        send = partial(self._client.repeatable_script, script, **parameters)
        return retried(send, _ATTEMPTS, ConflictError)


def _holder(row: Row) -> TurnHolder:
    agent, activity, *place = orjson.loads(row["writer"])
    process = Process(*place)
    return TurnHolder(
        Writer(row["token"], agent, activity),
        seconds_held=row["millis"] / 1_000,
        process=f"process {process.pid} on {process.host}",
        is_dead=process.has_ended(),
    )

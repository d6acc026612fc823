"""ArcadeDB's refusals as ontopin's errors. The kind of error says whether anything was done."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

import httpx

from ...ontology.errors import BackendError, ConflictError, OntopinError
from ...pinning.ports.backend import NoAnswerError, ReplyLostError, TooLargeError
from .endpoint import Endpoint

CHECK_THE_NODES = (
    "A cluster needs more than half of its nodes. See `ontopin db status`, and run this again."
)


_LONGEST_DETAIL = 300
_CONFLICTS = (
    # A commit divides by zero unless its writer has the turn and it follows the head.
    "ArithmeticErrorException",
    "ConcurrentModificationException",
    "ReplicatedPageConflictException",
    "ReplicatedSchemaConflictException",
)
_BUSY = (
    "DatabaseIsReopeningException",
    "LockTimeoutException",
    "NeedRetryException",
    "QueryAdmissionException",
    "ReplicationQueueFullException",
    "RetryLaterException",
)
_NO_QUORUM = (
    "QuorumNotReachedException",
    "ReplicationDispatchedTimeoutException",
    "ReplicationException",
)
_MISSING = "SchemaException", "DatabaseOperationException"
_INDEX_REBUILT = "was dropped or rebuilt while it was being read"
_INSTALLING_SNAPSHOT = "Server is installing a snapshot"
_COMMITTED_ELSEWHERE = "Transaction committed cluster-wide"
_RELAYED = re.compile(r"Leader returned HTTP (\d{3}) for forwarded command: ")


class MissingError(BackendError):
    """The database, or a type or record in it, does not exist."""

    code = "missing"


class RebuildingError(BackendError):
    """The query was reading an index that is being made again, and can be sent once more."""

    code = "rebuilding"


class UnreachableError(NoAnswerError):
    """Nothing has changed, so the request can be sent again."""

    code = "unreachable"


class NotNowError(NoAnswerError):
    """Nothing has changed, and the cause should pass, as an election does."""

    code = "unavailable"


class NoQuorumError(ReplyLostError):
    """Too few nodes answered in time. A write may be in their logs, and may still take effect."""

    code = "no-quorum"


class SilentError(ReplyLostError):
    """The server has had long enough. It may yet wake up, and do what it was asked."""

    code = "timeout"


class _Reply(NamedTuple):
    status: int
    exception: str
    """Its class, with no package."""
    summary: str
    detail: str
    """A server in production mode gives none, and then this is the summary."""


def refusal(endpoint: Endpoint, response: httpx.Response) -> OntopinError:
    reply = _read(response.status_code, response.text, response.reason_phrase)
    detail = " ".join(reply.detail.split())[:_LONGEST_DETAIL].rstrip(".")
    message = f"ArcadeDB at {endpoint.url} answered {reply.status}: {detail}."
    return (
        _for_the_operator(endpoint, reply, detail)
        or _of_a_cluster(endpoint, reply, message)
        or _of_any_server(reply, message)
    )


def not_arcadedb(endpoint: Endpoint) -> BackendError:
    return BackendError(
        f"{endpoint.url} does not answer as ArcadeDB does.",
        hint="Check ARCADEDB_URL.",
        code="not-arcadedb",
    )


def _read(status: int, body: str, reason: str) -> _Reply:
    said: dict[str, object] = {}
    with suppress(ValueError, TypeError):
        # Other text may follow a reply that a follower quotes.
        value, _ = json.JSONDecoder().raw_decode(body.lstrip())
        said = dict(value)
    _, _, exception = str(said.get("exception", "")).rpartition(".")
    summary = str(said.get("error") or reason)
    detail = str(said.get("detail") or summary)
    # A follower passes on only some of the leader's exceptions. It quotes the others.
    if exception == "TransactionException" and (relayed := _RELAYED.match(detail)):
        leaders = _read(int(relayed[1]), detail[relayed.end() :], reason)
        if leaders.exception:
            return leaders
    return _Reply(status, exception, summary, detail)


def _for_the_operator(endpoint: Endpoint, reply: _Reply, detail: str) -> BackendError | None:
    if reply.status == 403 and reply.exception == "SecurityException":
        return BackendError(
            f"ArcadeDB at {endpoint.url} says that the user {endpoint.user} lacks a right: "
            f"{detail}.",
            hint=f"Check that ARCADEDB_DATABASE is meant to be {endpoint.database}, and grant the "
            "right there. The first pin of each type needs updateSchema.",
            code="missing-right",
        )
    if reply.status in (401, 403):
        return BackendError(
            f"ArcadeDB at {endpoint.url} turned down the user {endpoint.user}.",
            hint=f"Check the password in {endpoint.password_file}.",
            code="wrong-password",
        )
    if "OutOfMemoryError" in reply.exception or "Java heap space" in detail:
        return BackendError(
            f"ArcadeDB at {endpoint.url} ran out of memory.",
            hint="Give it a larger heap. ONTOPIN_DB_MEMORY does that for the local server only.",
            code="out-of-memory",
        )
    return None


def _of_a_cluster(endpoint: Endpoint, reply: _Reply, message: str) -> BackendError | None:
    if reply.exception == "ReplicatedEntryTooLargeException":
        return TooLargeError(
            f"ArcadeDB at {endpoint.url} cannot replicate a transaction this large.",
            hint="Store less of one element at once. No setting raises the limit of 64 MiB.",
            code="too-large-to-replicate",
        )
    if reply.exception == "ServerIsNotTheLeaderException":
        return NotNowError(
            f"ArcadeDB at {endpoint.url} cannot reach a leader.", hint=CHECK_THE_NODES
        )
    if reply.exception in _NO_QUORUM:
        return NoQuorumError(f"ArcadeDB at {endpoint.url} has no quorum.", hint=CHECK_THE_NODES)
    # The first has status 409, but is no conflict. The second is all that a follower says of a
    # leader that died over its request.
    if reply.summary.startswith(_COMMITTED_ELSEWHERE) or reply.exception == "TransactionException":
        return ReplyLostError(message)
    return None


def _of_any_server(reply: _Reply, message: str) -> OntopinError:
    if _INDEX_REBUILT in reply.detail:
        return RebuildingError(message, hint="An erasure is being finished. Run this again.")
    if reply.exception in _BUSY or reply.summary.startswith(_INSTALLING_SNAPSHOT):
        return NotNowError(message, hint="Run this again.")
    if reply.status == 413:
        hint = "Raise the size of request that the server, and any proxy before it, accepts."
        return TooLargeError(message, hint=hint)
    if reply.status == 409 or reply.exception in _CONFLICTS:
        return ConflictError(message)
    if reply.status in (502, 503, 504):
        return ReplyLostError(message)
    if reply.status == 404 or reply.exception in _MISSING:
        return MissingError(message)
    return BackendError(message, code="database-error")

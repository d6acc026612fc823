"""ArcadeDB's refusals as ontopin's errors."""

import httpx

from ....ontology.errors import BackendError, ConflictError, OntopinError
from ....pinning.ports.backend import ReplyLostError
from .endpoint import Endpoint

_LONGEST_DETAIL = 300
# A commit's statement divides by zero unless it follows the stored head.
_CONFLICTS = "ConcurrentModificationException", "NeedRetryException", "ArithmeticErrorException"
_MISSING = "SchemaException", "DatabaseOperationException"
_INDEX_REBUILT = "was dropped or rebuilt while it was being read"


class MissingError(BackendError):
    """The database, or a type or record in it, does not exist."""

    code = "missing"


class RebuildingError(BackendError):
    """The query was reading an index that is being made again, and can be sent once more."""

    code = "rebuilding"


def refusal(endpoint: Endpoint, response: httpx.Response) -> OntopinError:
    try:
        said = dict(response.json())
    except (ValueError, TypeError):
        said = {}
    status = response.status_code
    _, _, exception = str(said.get("exception", "")).rpartition(".")
    detail = str(said.get("detail") or said.get("error") or response.reason_phrase)
    detail = " ".join(detail.split())[:_LONGEST_DETAIL].rstrip(".")
    message = f"ArcadeDB at {endpoint.url} answered {status}: {detail}."
    if status == 403 and exception == "SecurityException":
        return BackendError(
            f"ArcadeDB at {endpoint.url} says that the user {endpoint.user} lacks a right: "
            f"{detail}.",
            hint=f"Check that ARCADEDB_DATABASE is meant to be {endpoint.database}, and grant the "
            "right there. The first pin of each type needs updateSchema.",
            code="missing-right",
        )
    if status in (401, 403):
        return BackendError(
            f"ArcadeDB at {endpoint.url} turned down the user {endpoint.user}.",
            hint=f"Check the password in {endpoint.password_file}.",
            code="wrong-password",
        )
    if "OutOfMemoryError" in exception or "Java heap space" in detail:
        return BackendError(
            f"ArcadeDB at {endpoint.url} ran out of memory.",
            hint="Give it a larger heap. ONTOPIN_DB_MEMORY does that for the local server only.",
            code="out-of-memory",
        )
    if _INDEX_REBUILT in detail:
        return RebuildingError(message, hint="An erasure is being finished. Run this again.")
    if status == 409 or exception in _CONFLICTS:
        return ConflictError(message)
    if status in (502, 503, 504):
        return ReplyLostError(message)
    if status == 404 or exception in _MISSING:
        return MissingError(message)
    return BackendError(message, code="database-error")

"""Errors as HTTP answers. Every status is chosen here or where the request is read."""

import logging
from typing import Annotated, Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from ...ontology.errors import (
    BackendError,
    ConflictError,
    Fault,
    InputError,
    ModelError,
    NotFoundError,
    OntopinError,
    RefusedError,
)
from ...ontology.names import counted
from ...pinning.gate.turns import BusyError
from ..sparql.results import QueryTimeoutError
from .limits import WAIT_SECONDS

EXPECTED = (OntopinError, HTTPException, RequestValidationError)

_STATUS = {
    NotFoundError: 404,
    ConflictError: 409,
    ModelError: 409,
    BackendError: 503,
    QueryTimeoutError: 504,
}
_CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: NotFoundError.code,
    405: "method-not-allowed",
    406: "not-acceptable",
    409: "other-release",
    410: "call-lost",
    413: "too-large",
    415: "unsupported-media-type",
    429: "too-many-calls",
    503: "stopping",
    507: "no-scratch-space",
}
"""For the refusals that only HTTP has."""
_log = logging.getLogger("ontopin.http")


def _encodable(text: str | None) -> str | None:
    """A message may quote input that holds half of a surrogate pair."""
    return text and text.encode(errors="backslashreplace").decode()


class RefusedRequestError(HTTPException):
    """A refusal that only HTTP has, with a status of its own."""

    def __init__(
        self, status: int, problem: str, *, hint: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(status, f"{problem} {hint}", headers)
        self.hint = hint


_Text = Annotated[str, BeforeValidator(_encodable)]
_Code = Annotated[str, Field(description="The kind of problem, for programs to tell it by.")]
_Hint = Annotated[_Text | None, Field(description="How to mend it, if that is known.")]


class RecordFault(BaseModel):
    record: int | None = Field(description="The record's position in the list, from 1.")
    field: _Text | None
    message: _Text
    code: _Code
    hint: _Hint

    @classmethod
    def of(cls, fault: Fault) -> "RecordFault":
        return cls(
            record=fault.line,
            field=fault.field,
            message=fault.message,
            code=fault.code,
            hint=fault.hint,
        )


class Problem(BaseModel):
    detail: _Text = Field(description="What is wrong, and how to mend it.")
    code: _Code
    hint: _Hint
    faults: list[RecordFault] = Field(default=[], exclude_if=lambda faults: not faults)

    @classmethod
    def of(cls, error: OntopinError) -> "Problem":
        return cls(detail=str(error), code=error.code, hint=error.hint)


PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused, and nothing was stored."},
    503: {
        "model": Problem,
        "description": "The database is unavailable, or busy with another writer.",
    },
}


def explain(error: Exception) -> tuple[int, Problem]:
    """The status and message for one of the `EXPECTED` errors."""
    if isinstance(error, HTTPException):
        hint = error.hint if isinstance(error, RefusedRequestError) else None
        code = _CODES.get(error.status_code, InputError.code)
        return error.status_code, Problem(detail=error.detail, code=code, hint=hint)
    if isinstance(error, RequestValidationError):
        faults = " ".join(map(_bad_parameter, error.errors()[:10]))
        hint = "/openapi.json describes the parameters."
        return 400, Problem.of(InputError(faults, hint=hint, code="bad-parameter"))
    if isinstance(error, RefusedError):
        return 422, Problem(
            detail=f"nothing was stored, because of {counted(error.count, 'fault')}.",
            code=error.code,
            hint=error.hint,
            faults=list(map(RecordFault.of, error.faults)),
        )
    assert isinstance(error, OntopinError)
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)
    return status, Problem.of(for_clients(error))


def for_clients(error: OntopinError) -> OntopinError:
    """The error, without what only the service's operator should know."""
    if isinstance(error, BusyError):
        # The hint names the other writer's machine, and a setting that only the operator has.
        return BusyError(error.problem, hint="Send this again later.")
    if isinstance(error, BackendError):
        # The message names the database's address, user and password file: not a client's business.
        _log.error("%s", error)
        return BackendError("the database is unavailable.", hint="The service's log says why.")
    return error


def problem_response(error: Exception) -> Response:
    status, problem = explain(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if isinstance(error, BusyError):
        headers = {"Retry-After": str(WAIT_SECONDS)}
    return Response(problem.model_dump_json(), status, headers, "application/json")


def _bad_parameter(error: dict[str, Any]) -> str:
    name = next(part for part in reversed(error["loc"]) if isinstance(part, str))[:80]
    if error["type"] == "extra_forbidden":
        return f"{name}: there is no such parameter."
    return f"{name}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."

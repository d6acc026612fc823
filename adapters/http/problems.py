"""Errors as HTTP answers. Every status is chosen here or where the request is read."""

import logging
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, field_validator
from starlette.exceptions import HTTPException

from ...ontology.errors import (
    BackendError,
    ConflictError,
    Fault,
    ModelError,
    NotFoundError,
    OntopinError,
    RefusedError,
)
from ..sparql.results import QueryTimeoutError

EXPECTED = (OntopinError, HTTPException, RequestValidationError)

_STATUS = {NotFoundError: 404, ConflictError: 409, ModelError: 409, QueryTimeoutError: 504}
_log = logging.getLogger("ontopin.http")


def _encodable(text: str | None) -> str | None:
    """A message may quote input that holds half of a surrogate pair."""
    return text and text.encode(errors="backslashreplace").decode()


class RecordFault(BaseModel):
    record: int | None = Field(description="The record's position in the list, from 1.")
    field: str | None
    message: str

    @classmethod
    def of(cls, fault: Fault) -> "RecordFault":
        message = _encodable(fault.message) or ""
        return cls(record=fault.line, field=_encodable(fault.field), message=message)


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, and how to mend it.")
    faults: list[RecordFault] = Field(default=[], exclude_if=lambda faults: not faults)

    _encodable_detail = field_validator("detail", mode="before")(_encodable)


PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request was refused, and nothing was stored."},
    503: {"model": Problem, "description": "The database is unavailable."},
}


def explain(error: Exception) -> tuple[int, Problem]:
    """The status and message for one of the `EXPECTED` errors."""
    if isinstance(error, HTTPException):
        return error.status_code, Problem(detail=error.detail)
    if isinstance(error, RequestValidationError):
        return 400, Problem(detail=" ".join(map(_bad_parameter, error.errors()[:10])))
    if isinstance(error, RefusedError):
        faults = list(map(RecordFault.of, error.faults))
        detail = f"nothing was stored, because of {error.count:,} fault{'s' * (error.count != 1)}."
        return 422, Problem(detail=detail, faults=faults)
    if isinstance(error, BackendError):
        # The message names the database's address, user and password file: not a client's business.
        _log.error("%s", error)
        return 503, Problem(detail="the database is unavailable. The service's log says why.")
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 400)
    return status, Problem(detail=str(error))


def problem_response(error: Exception) -> Response:
    status, problem = explain(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    return Response(problem.model_dump_json(), status, headers, "application/json")


def _bad_parameter(error: dict[str, Any]) -> str:
    name = next(part for part in reversed(error["loc"]) if isinstance(part, str))[:80]
    if error["type"] == "extra_forbidden":
        return f"{name}: there is no such parameter. /openapi.json lists them."
    return f"{name}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."

"""What can go wrong with Hindsight. Its replies become errors here and nowhere else."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, TypeAlias

import httpx

from ...ontology.errors import BackendError, NotFoundError, OntopinError

Fate: TypeAlias = Literal["not done", "timed out", "unknown"]
"""What became of a failed request. This decides whether it is safe to send again."""


class UnauthorizedError(BackendError):
    """Hindsight turned down the token, or needs one."""

    code = "hindsight-unauthorized"


class UnavailableError(BackendError):
    """Hindsight is unreachable or busy. `retry_after` is the seconds that it asked for, if any."""

    code = "hindsight-unavailable"

    def __init__(
        self,
        message: str,
        retry_after: float | None = None,
        *,
        hint: str | None = None,
        fate: Fate = "unknown",
    ) -> None:
        super().__init__(message, hint=hint)
        self.fate = fate
        self.retry_after = retry_after


class RejectedError(BackendError):
    """Hindsight could not, or would not, do what this request asked."""

    code = "hindsight-rejected"


def error_for(response: httpx.Response, server: str, detail: str) -> OntopinError:
    status = response.status_code
    answered = f"{server} answered {status}"
    if status in (401, 403):
        return UnauthorizedError(
            f"{answered}: unauthorized.",
            hint="Point HINDSIGHT_TOKEN_FILE at a token that it accepts.",
        )
    if status == 404:
        return NotFoundError(f"{answered}: {detail}.")
    if status in (429, 502, 503, 504):
        wait = _seconds(response.headers.get("Retry-After", ""))
        when = "later" if wait is None else f"in {wait:,.0f} s"
        # A gateway's 502 or 504 does not say whether the server behind it did the work.
        fate = "not done" if status in (429, 503) else "unknown"
        return UnavailableError(
            f"{answered}: {detail}.", wait, hint=f"Try again {when}.", fate=fate
        )
    if status < 400:
        return BackendError(
            f"{answered}: {detail}.", hint="Set HINDSIGHT_URL to the API's own address."
        )
    return RejectedError(f"{answered}: {detail}.")


def detail_of(response: httpx.Response) -> str:
    """The server's explanation. A 422 quotes the input with each fault, which is left out."""
    with suppress(ValueError, LookupError, TypeError):
        detail = response.json()["detail"]
        return detail if isinstance(detail, str) else "; ".join(fault["msg"] for fault in detail)
    return response.reason_phrase


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None

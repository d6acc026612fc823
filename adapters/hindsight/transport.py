"""Requests to a Hindsight server: when one is tried again, and how the token stays out of sight."""

from functools import partial
from typing import TypeVar

import httpx
from pydantic import BaseModel, SecretStr, ValidationError

from ...ontology.errors import BackendError, InputError
from ...pinning.ports.retrying import attempts_while
from ..connections import connections_to
from . import wire
from .errors import Fate, UnavailableError, detail_of, error_for

_Reply = TypeVar("_Reply", bound=wire.Reply)

_ATTEMPTS = 3
_LONGEST_PAUSE_SECONDS = 10


class Transport:
    def __init__(self, address: httpx.URL, token: SecretStr | None, timeout: float) -> None:
        self.url = str(address)
        self.server = f"Hindsight at {self.url}"
        self.has_token = token is not None
        self._token = token
        self._http = connections_to(address, httpx.Timeout(timeout, connect=min(timeout, 5)))

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        reply: type[_Reply],
        method: str,
        path: str,
        body: BaseModel | None = None,
        is_repeatable: bool = True,
    ) -> _Reply:
        try:
            content = body and body.model_dump_json(by_alias=True, exclude_none=True)
        except ValueError as error:
            raise InputError(
                "the text holds half of a surrogate pair.", hint="Mend its encoding."
            ) from error
        response = self.send(method, path, content, is_repeatable=is_repeatable)
        try:
            return reply.model_validate_json(response.content)
        except ValidationError:
            raise self.not_hindsight() from None

    def send(
        self,
        method: str,
        path: str,
        content: str | None = None,
        *,
        is_repeatable: bool = True,
        is_anonymous: bool = False,
    ) -> httpx.Response:
        headers = {"Content-Type": "application/json"} if content else {}
        if self._token and not is_anonymous:
            headers["Authorization"] = f"Bearer {self._token.get_secret_value()}"
        pause_for = partial(_pause_before_retry, is_repeatable=is_repeatable)
        for attempt in attempts_while(_ATTEMPTS, pause_for, longest_pause=1):
            with attempt:
                return self._send_once(method, path, content, headers)
        raise AssertionError("the last attempt lets its error through")

    def _send_once(
        self, method: str, path: str, content: str | None, headers: dict[str, str]
    ) -> httpx.Response:
        try:
            response = self._http.request(method, path, content=content, headers=headers)
        except httpx.RequestError as error:
            reason = self.redacted(str(error) or type(error).__name__)
            failure = UnavailableError(
                f"cannot reach {self.server} ({reason}).",
                hint="Check that it runs, and HINDSIGHT_URL.",
                fate=_fate_of(error),
            )
        else:
            if response.status_code in (200, 202):
                return response
            failure = error_for(response, self.server, self.redacted(detail_of(response)))
        # Raised out here, so that httpx's error, which may quote the token, is not chained to it.
        raise failure

    def redacted(self, said: str) -> str:
        """Text from the server, made short and one line long, with any echo of the token hidden."""
        if self._token:
            said = said.replace(self._token.get_secret_value(), "[token]")
        return " ".join(said.split())[:300].rstrip(".")

    def not_hindsight(self) -> BackendError:
        return BackendError(
            f"{self.url} does not answer as Hindsight does.", hint="Check HINDSIGHT_URL."
        )


def _fate_of(error: httpx.RequestError) -> Fate:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return "not done"
    return "timed out" if isinstance(error, httpx.TimeoutException) else "unknown"


def _pause_before_retry(error: BaseException, is_repeatable: bool) -> bool | float:
    """The seconds that the server asked for, `True` for the usual pause, or `False` to give up."""
    if not isinstance(error, UnavailableError):
        return False
    if not (error.fate == "not done" or (is_repeatable and error.fate == "unknown")):
        return False
    if error.retry_after is None:
        return True
    return error.retry_after if error.retry_after <= _LONGEST_PAUSE_SECONDS else False

"""Requests to a service. Each is safe to repeat, and is repeated if its reply is lost."""

import re
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, cast

import httpx

from ...ontology.errors import BackendError, InputError, OntopinError
from ...pinning.ports.retrying import attempts_while
from ..connections import connections_to
from .wire import read_reply

ATTEMPTS_TO_BEGIN = 4
ATTEMPTS_TO_GO_ON = 30
"""With their pauses, these last about as long as the service keeps a silent client's call."""
LONGEST_PAUSE_SECONDS = 4.0

_TIMEOUT = httpx.Timeout(60, connect=10)
_TOKEN = re.compile(r"[!-~]{1,1024}")
_OF_A_GATEWAY = (502, 503, 504)


class UnreachableError(BackendError):
    """No answer came from the service itself."""

    code = "unreachable"


class Connection:
    def __init__(self, url: str, token: str | None) -> None:
        address = _address(url)
        self.url = str(address).rstrip("/")
        self._http = connections_to(address, _TIMEOUT)
        if token := (token or "").strip():
            if not _TOKEN.fullmatch(token):
                raise InputError(
                    "a token is one word of ASCII characters.",
                    hint="Give what `ontopin token add` printed.",
                    code="unauthorized",
                )
            self._http.headers["Authorization"] = f"Bearer {token}"

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, body: bytes | None = None, attempts: int | None = None
    ) -> Any:
        """Return the reply's value. By default, keep trying for as long as a call is kept."""
        attempts = attempts or ATTEMPTS_TO_GO_ON
        if attempts > 1:
            with suppress(UnreachableError):  # Only a request that fails pays for the retrying.
                return self._send_once(method, path, body)
        for attempt in attempts_while(max(attempts - 1, 1), _is_lost, LONGEST_PAUSE_SECONDS):
            with attempt:
                return self._send_once(method, path, body)
        raise AssertionError("the last attempt lets its error through")

    def _send_once(self, method: str, path: str, body: bytes | None) -> Any:
        if self._http.is_closed:
            raise InputError("this store has been closed.", hint="Open it again.", code="closed")
        try:
            response = self._http.request(method, path, content=body)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise self._unreachable(cause) from error
        with suppress(ValueError, KeyError, TypeError, AttributeError, ImportError):
            reply = read_reply(response.content)
            if response.is_success and isinstance(reply["call"], str):
                return reply
            raise self._refusal(response.status_code, cast(Mapping[str, str], reply))
        if response.status_code in _OF_A_GATEWAY:
            raise self._unreachable(f"a proxy answered with status {response.status_code}")
        raise BackendError(
            f"{self.url} answered with status {response.status_code}, and not as ontopin does.",
            hint="Give the address that `ontopin serve` printed, or that of its proxy. A proxy "
            "must let bodies of 1 MiB through.",
            code="not-a-service",
        )

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(
            f"{self.url} cannot be reached: {cause}.",
            hint="Check the address, and that `ontopin serve` is running there.",
        )

    def _refusal(self, status: int, reply: Mapping[str, str]) -> OntopinError:
        code, hint = reply["code"], reply["hint"]
        problem = reply["detail"].removesuffix(hint or "").rstrip()
        if status == HTTPStatus.UNAUTHORIZED:
            hint = "Set ONTOPIN_TOKEN, or give `token`, to what `ontopin token add` printed."
        if code == "stopping":
            return self._unreachable("it is stopping")
        may_pass = status in (HTTPStatus.GONE, HTTPStatus.TOO_MANY_REQUESTS) or status >= 500
        kind = BackendError if may_pass else InputError
        return kind(f"{self.url}: {problem}", hint=hint, code=code)


def _is_lost(error: BaseException) -> bool:
    return isinstance(error, UnreachableError)


def _address(url: str) -> httpx.URL:
    """A bad address may hold a token, so the error does not show it."""
    with suppress(httpx.InvalidURL, ValueError):
        address = httpx.URL(url.strip())
        is_bare = not (address.userinfo or address.query or address.fragment)
        has_port = (address.port or 0) < 2**16
        if address.scheme in ("http", "https") and address.host and is_bare and has_port:
            return address
    raise InputError(
        "a service's address is like https://pins.example.org, with no user, token or query in it.",
        hint="Give the token separately, as ONTOPIN_TOKEN or `token`.",
        code="bad-setting",
    )

"""Who may talk to the service: the token, and the checks that keep other sites' pages out."""

import hmac
import re
from base64 import b64decode
from collections.abc import Callable
from hashlib import sha256

from fastapi import Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..http.problems import RefusedRequestError
from ..http.routes.reading import HEALTH_PATH

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="ontopin", charset="UTF-8", Bearer realm="ontopin"'}
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, the explorer's own forms would be sent with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache, private",
}


class Guard:
    """Turns a request away before any route, or any of its body, is read."""

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        error_response: Callable[[Request, Exception], Response],
    ) -> None:
        self._app = app
        self._error_response = error_response
        self._token_hash = None if token is None else sha256(token.encode()).digest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        request = Request(scope)
        refusal = self._refusal(request)
        answer = self._error_response(request, refusal) if refusal else self._app
        return await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> RefusedRequestError | None:
        headers = request.headers
        # A page that points its own name at 127.0.0.1 is same-origin, but still sends that name.
        if self._token_hash is None and not _LOCAL_HOST.fullmatch(headers.get("host", "")):
            return RefusedRequestError(
                403,
                "without a token, the service answers only as 127.0.0.1 or localhost.",
                hint="Use one of those names, or start it with --token-file.",
            )
        # This applies with a token too: a browser adds a remembered password to any page's request.
        if _is_from_another_origin(headers) and not _is_a_followed_link(request):
            return RefusedRequestError(
                403,
                "a page on another origin may not use this service.",
                hint="Send the request from a program, or from the explorer.",
            )
        if self._token_hash is None or request.scope["path"] == HEALTH_PATH:
            return None
        if hmac.compare_digest(sha256(_offered_token(headers)).digest(), self._token_hash):
            return None
        return RefusedRequestError(
            401,
            "the token is missing or wrong.",
            hint="Send it as `Authorization: Bearer TOKEN`, or as the password in a browser.",
            headers=_CHALLENGE,
        )


def _is_from_another_origin(headers: Headers) -> bool:
    """Browsers set these headers and pages cannot. Other programs send neither."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site == "same-origin":
        return False  # Even if a proxy has rewritten Host.
    if site not in (None, "none"):
        return True
    return origin is not None and origin.partition("://")[2] != headers.get("host", "").lower()


def _is_a_followed_link(request: Request) -> bool:
    """True if a person clicked a link. The page that held the link cannot read the answer."""
    fetch = [request.headers.get(f"sec-fetch-{name}") for name in ("mode", "dest", "user")]
    return request.method == "GET" and fetch == ["navigate", "document", "?1"]


def _offered_token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    offered = credentials.strip().encode("latin-1")
    if scheme.lower() == "bearer":
        return offered
    try:
        return b64decode(offered).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""

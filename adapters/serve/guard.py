"""Who may talk to the service: the token, and the checks that keep other sites' pages out."""

import re
from base64 import b64decode
from urllib.parse import quote

from fastapi import Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...ontology.errors import BackendError
from ..api.caller import current_caller
from ..explorer.pages import is_page
from ..explorer.query_page import QUERY_PATH
from ..http.admission import Admission, may_not_write, not_admitted
from ..http.problems import RefusedRequestError, problem_response
from ..http.routes.calls import CALLS_PATH
from ..http.routes.reading import HEALTH_PATH
from ..http.routes.sparql import SPARQL_PATH
from .access import Access
from .signing_in import (
    BEARER_CHALLENGE,
    CHALLENGE,
    SIGN_IN_PATH,
    refusal_page,
    session_of,
    sign_in_page,
)

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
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

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if message["status"] >= 400:  # It may be refused for a token in its address.
                    headers["Referrer-Policy"] = "strict-origin"
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, answer = Request(scope), self._app
        try:
            self._refuse_other_sites(request)
            if scope["path"] not in (HEALTH_PATH, SIGN_IN_PATH):
                request.state.admission = admission = self._admission(request)
                current_caller.set(admission.caller)
        except (RefusedRequestError, BackendError) as refusal:
            answer = self._answer_to(request, refusal)
        return await answer(scope, receive, send_with_headers)

    def _refuse_other_sites(self, request: Request) -> None:
        headers = request.headers
        # A page that points its own name at 127.0.0.1 is same-origin, but still sends that name.
        if self._access.is_open and not _LOCAL_HOST.fullmatch(headers.get("host", "")):
            raise RefusedRequestError(
                403,
                "with --no-token, the service answers only as 127.0.0.1 or localhost.",
                hint="Use one of those names, or start it without --no-token.",
            )
        # This applies with a token too: a browser adds a remembered password to any page's request.
        if _is_from_another_origin(headers) and not _is_a_followed_link(request):
            raise RefusedRequestError(
                403,
                "a page on another origin may not use this service.",
                hint="Send the request from a program, or from the explorer.",
            )

    def _admission(self, request: Request) -> Admission:
        admission = self._access.of_token(_offered_token(request.headers)) or session_of(request)
        if admission is None:
            raise not_admitted({"WWW-Authenticate": CHALLENGE})
        if _is_a_write(request) and not admission.caller.may_write_anything:
            raise may_not_write(admission.caller)
        return admission

    def _answer_to(self, request: Request, refusal: Exception) -> Response:
        if not is_page(request):
            return problem_response(refusal)
        if getattr(refusal, "status_code", None) != 401:
            return refusal_page(refusal)
        is_wrong = "authorization" in request.headers
        query = request.scope["query_string"].decode("latin-1")
        return sign_in_page(
            request,
            "That token is wrong, or has been revoked." if is_wrong else None,
            f"{quote(request.scope['path'])}?{query}".removesuffix("?"),
            CHALLENGE if self._access.is_password else BEARER_CHALLENGE,
        )


def _is_a_write(request: Request) -> bool:
    """A new route counts as a write unless it is a GET. A call is judged by its verb."""
    path: str = request.scope["path"]
    is_call = path == CALLS_PATH or path.startswith(f"{CALLS_PATH}/")
    return not (request.method in ("GET", "HEAD") or path in (SPARQL_PATH, QUERY_PATH) or is_call)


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

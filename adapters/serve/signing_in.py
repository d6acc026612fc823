"""How a browser gets its session: by the link that `serve` prints, or by a token in a form."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ..explorer.pages import rendered
from ..explorer.visit import ROOT
from ..http.admission import Admission
from ..http.inputs import QueryBody, form_of
from ..http.problems import explain
from .access import Access

SIGN_IN_PATH = "/sign-in"
STATIC_FOLDER = Path(__file__).parents[1] / "explorer" / "static"
BEARER_CHALLENGE = 'Bearer realm="ontopin"'
CHALLENGE = f'Basic realm="ontopin", charset="UTF-8", {BEARER_CHALLENGE}'

router = APIRouter(prefix=SIGN_IN_PATH)


def access_of(request: Request) -> Access:
    return request.app.state.access


def session_of(request: Request) -> Admission | None:
    cookie = request.cookies.get(_cookie_name(request))
    return access_of(request).of_session(cookie) if cookie else None


@router.get("")
def sign_in_by_link(request: Request, code: str = "") -> Response:
    if admission := access_of(request).of_link_code(code):
        return _signed_in(request, admission, "/")
    if session_of(request):
        return RedirectResponse("/", 303)
    return sign_in_page(request, "This link has been used, or is too old." if code else None, "/")


@router.post("")
def sign_in_by_token(request: Request, body: QueryBody) -> Response:
    form = dict(form_of(body))
    target = form.get("next", "/")
    if admission := access_of(request).of_token(form.get("token", "").strip().encode()):
        return _signed_in(request, admission, target)
    return sign_in_page(request, "That token is wrong, or has been revoked.", target)


def sign_in_page(
    request: Request, problem: str | None, target: str, challenge: str = BEARER_CHALLENGE
) -> Response:
    target = _own_page(access_of(request), target)
    page = _self_styled_page(401, problem, target)
    page.headers["WWW-Authenticate"] = challenge
    return page


def refusal_page(refusal: Exception) -> Response:
    """For a refusal that no token would mend, such as of a request from another site."""
    status, problem = explain(refusal)
    return _self_styled_page(status, problem.detail, None)


def _self_styled_page(status: int, problem: str | None, target: str | None) -> Response:
    """The page has its styles in it, since the stylesheet would be refused too."""
    styles, digest = _styles()
    page = rendered("sign_in.html", status, problem=problem, next=target, styles=styles)
    page.headers["Content-Security-Policy"] = (
        f"default-src 'none'; style-src 'sha256-{digest}'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    return page


def _signed_in(request: Request, admission: Admission, target: str) -> Response:
    access = access_of(request)
    response = RedirectResponse(_own_page(access, target), 303)
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    # Lax, so that a permalink in a mail opens its page.
    response.set_cookie(
        _cookie_name(request),
        access.session_for(admission),
        secure=is_secure,
        httponly=True,
        samesite="lax",
    )
    return response


def _own_page(access: Access, target: str) -> str:
    """The target, if it is one of the explorer's pages and holds no secret."""
    is_page = target.startswith((f"{ROOT}/", "/?")) and target.isprintable()
    return target if is_page and access.without_secrets(target) == target else "/"


def _cookie_name(request: Request) -> str:
    """Two services on one machine must not replace each other's cookie."""
    _, port = request.scope.get("server") or (None, None)
    return f"ontopin-session-{port}"


@cache
def _styles() -> tuple[str, str]:
    styles = (STATIC_FOLDER / "explorer.css").read_text(encoding="utf-8")
    return styles, b64encode(sha256(styles.encode()).digest()).decode()

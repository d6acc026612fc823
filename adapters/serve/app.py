"""The service, put together."""

from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from ..api import PinStore
from ..explorer import (
    commit_pages,
    element_page,
    feed_pages,
    list_pages,
    model_pages,
    overview,
    query_page,
)
from ..explorer.long_queries import LongQueries
from ..explorer.pages import is_page, problem_page
from ..http.calls.registry import Calls
from ..http.following import FollowedProject, FollowModel
from ..http.inputs import Service
from ..http.limits import UPLOAD_MIB
from ..http.problems import EXPECTED, PROBLEM_RESPONSES, problem_response
from ..http.routes import calls, reading, sparql, validating, writing
from ..options.reads import QUERY_SECONDS
from . import signing_in
from .access import Access
from .guard import Guard


def create_app(
    served: PinStore | FollowedProject,
    access: Access | None = None,
    *,
    query_seconds: float = QUERY_SECONDS,
    upload_limit: int = UPLOAD_MIB * 2**20,
) -> FastAPI:
    access = access or Access()
    app = FastAPI(
        title="ontopin",
        summary="A bitemporal, provenance-stamped graph.",
        version=version("ontopin"),
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    if isinstance(served, FollowedProject):
        app.add_middleware(FollowModel, served)
        served = served.store
    app.state.service = Service(served, query_seconds)
    app.state.access, app.state.calls = access, Calls(upload_limit)
    app.state.long_queries = LongQueries()
    for api in writing, reading, validating, sparql, calls:
        app.include_router(api.router, responses=PROBLEM_RESPONSES)
    for pages in (
        overview,
        model_pages,
        list_pages,
        element_page,
        feed_pages,
        commit_pages,
        query_page,
    ):
        app.include_router(pages.router, include_in_schema=False)
    app.include_router(signing_in.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=signing_in.STATIC_FOLDER))
    for kind in EXPECTED:
        app.add_exception_handler(kind, _answer_error)
    app.add_middleware(Guard, access)
    if not access.is_open:
        app.openapi = partial(_described_with_token, app)
    return app


def _described_with_token(app: FastAPI) -> dict[str, Any]:
    """It is made when it is first asked for, since that would take a sixth of the time to start."""
    described = FastAPI.openapi(app)
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    described["security"] = [{"token": []}]
    return described


async def _answer_error(request: Request, error: Exception) -> Response:
    return problem_page(request, error) if is_page(request) else problem_response(error)

"""Renders the explorer's pages. Each shows the store at one point in both times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, cast

from fastapi import Depends, Query, Request
from fastapi.dependencies.models import Dependant
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.exceptions import HTTPException

from ...ontology.catalog import Catalog
from ...ontology.errors import InputError
from ...ontology.instants import from_micros, shortest_instant_text
from ...ontology.names import counted, local_name, quoted
from ...pinning.ledger.commits import Commit
from ...pinning.ledger.identity import identity_hash
from ...pinning.read.ledger import Ledger, ModelChoice, Point
from ..api import PinStore, models_of
from ..http.inputs import Store, service_of
from ..http.problems import explain
from ..options.reads import KnownOptions
from .caches.conformance import ViolationReport
from .caches.index import Census, SearchIndex
from .caches.indexing import Indexer
from .caches.store_caches import Caches
from .cards import VALUES_SHOWN
from .visit import ROOT, STANDPOINT, Visit, refuse_unknown
from .wording import abridged, curie, file_name, shorten, when

PATIENCE_SECONDS = 2.0
"""How long a page waits for a cache before it is rendered without that cache."""

Offset = Annotated[int, Query(ge=0, lt=2**62)]

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
cast(dict[str, Any], _templates.filters).update(  # pyright: ignore[reportUnknownMemberType]
    count=counted,
    curie=curie,
    cut=abridged,
    exact=shortest_instant_text,
    file_name=file_name,
    identity_hash=identity_hash,
    local_name=local_name,
    number="{:,}".format,
    shorten=shorten,
    when=when,
)
cast(dict[str, Any], _templates.globals).update(changed_values_shown=VALUES_SHOWN)  # pyright: ignore[reportUnknownMemberType]
_HEADINGS = {
    400: "That cannot be read",
    404: "Nothing is here",
    503: "The database is unavailable",
}
_caches_lock = Lock()


@dataclass(frozen=True)
class Standpoint:
    """The point that a page shows, resolved once so that the whole page describes one state.

    `?valid_at=2024-03-01&known_at=7` gives a `point` at that date, and commit 7 as `commit`. `head`
    is the store's last commit, whatever the address says.
    """

    store: PinStore
    ledger: Ledger
    """Under the model that the page shows."""
    visit: Visit
    point: Point
    commit: Commit | None
    """The last commit that is known at `point`."""
    head: Commit | None
    caches: Caches
    model_problem: str | None

    @property
    def catalog(self) -> Catalog:
        return self.ledger.catalog

    @cached_property
    def has_model_of_commit(self) -> bool:
        return self.ledger is models_of(self.store).of(self.commit)

    @cached_property
    def has_model_of_today(self) -> bool:
        return _is_same_model(self.catalog, models_of(self.store).today().catalog)

    @property
    def has_model_of_files(self) -> bool:
        return _is_same_model(self.catalog, self.store.catalog)

    @property
    def known(self) -> KnownOptions:
        """The options with which the store's methods read what the page shows."""
        return {"known_at": self.number, "model": None if self.has_model_of_commit else "today"}

    @property
    def number(self) -> int:
        return self.commit.commit if self.commit else 0

    @property
    def last_number(self) -> int:
        return self.head.commit if self.head else 0

    @cached_property
    def fixed(self) -> Visit:
        """The visit with both times made explicit, so that its links always show this state."""
        valid_at = shortest_instant_text(from_micros(self.point.valid))
        return replace(
            self.visit, valid_at=valid_at, known_at=str(self.number), model=self.known.get("model")
        )

    @cached_property
    def indexer(self) -> Indexer:
        return self.caches.indexer(self.ledger, self.last_number)

    @cached_property
    def index(self) -> SearchIndex | None:
        """The search index, or `None` while it is being built."""
        indexed = self.indexer.up_to(self.head, PATIENCE_SECONDS)
        return indexed and SearchIndex(indexed, self.catalog, self.point.valid, self.number)

    def census(self) -> Census | None:
        return self.index and self.caches.census(self.index, self.catalog, self.commit)

    def report(self, patience: float = 1) -> ViolationReport | None:
        """The violations, or `None` while they are computed. `patience` scales the usual wait."""
        self.caches.notice_erasures(self.last_number)
        seconds = PATIENCE_SECONDS * patience
        return self.caches.conformance.at(self.commit, self.ledger, self.known, seconds)

    def page(self, template: str, status: int = 200, **values: object) -> HTMLResponse:
        return rendered(template, status, visit=self.visit, at=self, catalog=self.catalog, **values)


def standpoint(request: Request, store: Store) -> Standpoint:
    refuse_unknown(request, [*STANDPOINT, *_parameters_of(request.scope["route"].dependant)])
    visit = Visit.of(request)
    ledger, point = models_of(store).point(visit.valid_at, visit.known_at, _choice_in(visit))
    commit = ledger.head_at(point.known)
    head = ledger.head() if visit.known_at else commit
    problem = service_of(request).model_problem
    caches = _caches_of(request, store)
    return Standpoint(store, ledger, visit, point, commit, head, caches, problem)


def _choice_in(visit: Visit) -> ModelChoice | None:
    if visit.model in (None, "then", "today"):
        return visit.model
    problem = f"model cannot be {quoted(visit.model)}."
    raise InputError(problem, hint="Give then or today.", code="bad-parameter")


def _is_same_model(one: Catalog, other: Catalog) -> bool:
    return (one.schema_version, one.source_hash) == (other.schema_version, other.source_hash)


def _parameters_of(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _parameters_of(dependency)


def _caches_of(request: Request, store: PinStore) -> Caches:
    with _caches_lock:
        caches: Caches | None = getattr(request.app.state, "caches", None)
        if caches is None or caches.store is not store:
            caches = request.app.state.caches = Caches(store)
        return caches


At = Annotated[Standpoint, Depends(standpoint)]


def is_page(request: Request) -> bool:
    path: str = request.scope["path"]
    return path == "/" or path.startswith(ROOT)


def problem_page(request: Request, error: Exception) -> HTMLResponse:
    status, problem = explain(error)
    visit = Visit.of(request)
    if problem.code == "bad-parameter":  # Otherwise the page's Travel form would send it again.
        visit = replace(visit, parameters={}, model=None)
    heading = _HEADINGS.get(status, "That was refused")
    page = rendered("problem.html", status, visit=visit, at=None, heading=heading, problem=problem)
    if isinstance(error, HTTPException):
        page.headers.update(error.headers or {})
    return page


def rendered(template: str, status: int, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)

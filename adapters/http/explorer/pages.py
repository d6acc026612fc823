"""Rendering the explorer's pages, all of which stand at one point in both times."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, cast
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ....ontology.instants import shortest_instant_text
from ....ontology.names import counted, local_name
from ....pinning.model.commits import Commit
from ....pinning.read.ledger import Point
from ...store import PinStore, ledger_of
from ..inputs import Store, typed_time
from ..problems import explain
from .wording import abridged, shorten, when

ROOT = "/explore"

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
    cut=abridged,
    exact=shortest_instant_text,
    local_name=local_name,
    shorten=shorten,
    when=when,
)
_HEADINGS = {400: "That cannot be read", 404: "Nothing is here", 503: "The database is unavailable"}


@dataclass(frozen=True)
class Visit:
    """A page's address, with the two times as they were typed. Every link is made here."""

    path: str
    parameters: Mapping[str, str]
    valid_at: str | None
    known_at: str | None

    @classmethod
    def of(cls, request: Request) -> "Visit":
        given = dict(request.query_params)
        valid_at, known_at = (typed_time(given.pop(name, "")) for name in ("valid_at", "known_at"))
        # The path of a page that does not exist could read as another site's address.
        path = request.scope["path"] if "route" in request.scope else "/"
        return cls(path, given, valid_at, known_at)

    def to(self, path: str, **parameters: object) -> str:
        every = {"valid_at": self.valid_at, "known_at": self.known_at} | parameters
        query = urlencode({k: v for k, v in every.items() if v not in (None, "")}, safe=":/")
        return f"{path}?{query}" if query else path

    def again(self, **changes: object) -> str:
        return self.to(self.path, **{**self.parameters, **changes})

    def element(self, identity_hash: str) -> str:
        return self.to(f"{ROOT}/elements/{identity_hash}")


@dataclass(frozen=True)
class Standpoint:
    """A visit's times, resolved once, so that all of a page is about one state."""

    store: PinStore
    visit: Visit
    point: Point
    commit: Commit | None
    """The last one that is known."""
    last_number: int

    @classmethod
    def of(cls, store: PinStore, visit: Visit) -> "Standpoint":
        point = ledger_of(store).point(visit.valid_at, visit.known_at)
        commit = ledger_of(store).head_at(point.known)
        last = ledger_of(store).head() if visit.known_at else commit
        return cls(store, visit, point, commit, last.commit if last else 0)

    @property
    def number(self) -> int:
        return self.commit.commit if self.commit else 0

    def page(self, template: str, status: int = 200, **values: object) -> HTMLResponse:
        return _rendered(
            template, status, visit=self.visit, at=self, catalog=self.store.catalog, **values
        )


def _standpoint(request: Request, store: Store) -> Standpoint:
    return Standpoint.of(store, Visit.of(request))


At = Annotated[Standpoint, Depends(_standpoint)]


def is_page(request: Request) -> bool:
    path: str = request.scope["path"]
    return path == "/" or path.startswith(ROOT)


def problem_page(request: Request, error: Exception) -> HTMLResponse:
    status, problem = explain(error)
    heading = _HEADINGS.get(status, "That was refused")
    return _rendered(
        "problem.html", status, visit=Visit.of(request), at=None, heading=heading, problem=problem
    )


def _rendered(template: str, status: int, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)

"""The explorer's SPARQL page, and the downloads of its results.

A downloaded CSV starts with a byte order mark, so that Excel reads its accents.
"""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Annotated, NamedTuple
from typing import Literal as OneOf

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from ...ontology.errors import InputError, NotFoundError
from ...ontology.names import quoted
from ...ontology.terms import Literal, Term, is_blank
from ...pinning.ledger.display import display_name
from ...pinning.ledger.entries import time_text
from ...pinning.ledger.identity import identity_hash, version_named
from ...pinning.read.ledger import Every
from ..http.inputs import ClientGone, QueryingStore, service_of
from ..http.problems import Problem, explain
from ..sparql import results
from ..sparql.named import NamedQuery
from ..sparql.preparing import prefixes_of
from ..sparql.results import QueryResult, QueryTimeoutError
from ..sparql.span import Span, span_of
from .drawings.chart import chart_of
from .pages import At, Standpoint
from .visit import ROOT, read_time
from .wording import curie

router = APIRouter()

_ROWS_SHOWN = 500
_FIRST_QUERY = """SELECT ?type (COUNT(?thing) AS ?count)
WHERE { ?thing a ?type }
GROUP BY ?type
ORDER BY DESC(?count)
"""
_DOWNLOADS = {
    "csv": results.CSV,
    "json": results.JSON,
    "ttl": results.TURTLE,
    "jsonld": results.JSON_LD,
}
_POSITION = re.compile(r"line (\d+), column (\d+) of the query")


class _Cell(NamedTuple):
    text: str
    full: str = ""
    """The IRI, or a literal's datatype or language."""
    link: str | None = None


class _ShownResult(NamedTuple):
    header: Sequence[str]
    rows: list[list[_Cell]]
    row_count: int
    downloads: dict[str, str]
    """The address of each download, by file extension."""


class _Excerpt(NamedTuple):
    """The line of a query that has a syntax error, split at the error's column."""

    number: int
    line_before: str | None
    start: str
    rest: str


@dataclass(frozen=True)
class _Asked:
    text: str
    chosen: NamedQuery | None
    """The named query, unless its text has been edited."""
    arguments: Mapping[str, str]
    is_complete: bool
    lost_arguments: Sequence[str]
    """The arguments that no longer apply, because the named query's text was edited."""
    over: str
    start: str
    end: str

    def span(self, at: Standpoint) -> Span | None:
        if not self.over:
            return None
        return span_of(
            True, read_time(self.start), read_time(self.end), self._every, at.point.valid
        )

    def answer(self, at: Standpoint, seconds: float, gone: Event) -> QueryResult:
        span = self.span(at)
        return at.store.sparql(
            self.chosen.name if self.chosen else self.text,
            parameters={name: value for name, value in self.arguments.items() if value},
            valid_at=None if span else time_text(at.point.valid),
            all_time=span is not None,
            from_=span and time_text(span.start),
            to=span and time_text(span.end),
            every=self._every,
            timeout=seconds,
            cancel=gone,
            **at.known,
        )

    @property
    def _every(self) -> Every | None:
        return self.over if self.over in ("year", "month", "day") else None


def _asked(
    at: At,
    named: str = "",
    query: str = "",
    over: OneOf["", "all", "year", "month", "day"] = "",
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
) -> _Asked:
    chosen = at.store.named_queries.get(named)
    if named and chosen is None:
        raise NotFoundError(f"there is no named query {quoted(named)}.")
    if not over and (read_time(start) or read_time(end)):
        over = "all"
    names = [parameter.name for parameter in chosen.parameters] if chosen else []
    arguments = {name: at.visit.parameters.get(f"${name}", "").strip() for name in names}
    # A browser sends a text area's lines with carriage returns.
    text = query.replace("\r\n", "\n") or (chosen.text if chosen else _FIRST_QUERY)
    lost: list[str] = []
    if chosen and text.split() != chosen.text.split():
        lost = [name for name, value in arguments.items() if value and f"?{name}" in text]
        chosen, arguments = None, {}
    is_complete = all(arguments.values()) if chosen else bool(query)
    return _Asked(text, chosen, arguments, is_complete, lost, over, start, end)


Asked = Annotated[_Asked, Depends(_asked)]


@router.get(f"{ROOT}/sparql")
def query_page(
    request: Request, at: At, asked: Asked, gone: ClientGone, _turn: QueryingStore
) -> HTMLResponse:
    status, problem, table, chart, labels = 200, None, None, None, []
    if asked.is_complete:
        try:
            result = asked.answer(at, service_of(request).query_seconds, gone)
            table = _table(at, result)
            if (span := asked.span(at)) and result.form == "rows":
                chart = chart_of(result.variables, result.rows, span, at.point.valid)
                labels = _cells(at, [lane.values for lane in chart.lanes] if chart else [])
        except (InputError, NotFoundError, QueryTimeoutError) as error:
            status, problem = explain(error)
    return at.page(
        "query.html",
        status,
        queries=at.store.named_queries.values(),
        asked=asked,
        prefixes=prefixes_of(at.catalog),
        problem=problem,
        excerpt=problem and _excerpt(asked.text, problem),
        table=table,
        chart=chart,
        labels=labels,
    )


@router.get(f"{ROOT}/sparql/result.{{extension}}")
def download(
    request: Request, at: At, asked: Asked, gone: ClientGone, _turn: QueryingStore, extension: str
) -> Response:
    if extension not in _DOWNLOADS:
        raise NotFoundError(f"a result cannot be had as {quoted(extension)}.")
    media_type = _DOWNLOADS[extension]
    body = asked.answer(at, service_of(request).query_seconds, gone).serialize(media_type)
    if media_type == results.CSV:
        body = codecs.BOM_UTF8 + body  # Without it, Excel reads a local code page.
    name = f"{asked.chosen.name if asked.chosen else 'result'}-commit-{at.number}.{extension}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(body, media_type=media_type, headers=headers)


def _excerpt(text: str, problem: Problem) -> _Excerpt | None:
    position = _POSITION.search(problem.detail) if problem.code == "query-syntax" else None
    lines = text.split("\n")
    if position is None or int(position[1]) > len(lines):
        return None
    number, column = int(position[1]), int(position[2]) - 1
    line = lines[number - 1]
    return _Excerpt(number, lines[number - 2] if number > 1 else None, line[:column], line[column:])


def _table(at: Standpoint, result: QueryResult) -> _ShownResult:
    rows: Sequence[Sequence[Term | None]]
    if result.form == "boolean":
        header, rows, count = ["answer"], [[Literal(str(result.boolean).lower())]], 1
    elif result.form == "triples":
        header, count = ["subject", "predicate", "object"], len(result.triples)
        rows = result.triples[:_ROWS_SHOWN]
    else:
        header, count = result.variables, len(result.rows)
        rows = [[row.get(name) for name in header] for row in result.rows[:_ROWS_SHOWN]]
    downloads = {
        extension: at.fixed.to(f"{ROOT}/sparql/result.{extension}", **at.visit.question)
        for extension, media_type in _DOWNLOADS.items()
        if media_type in result.media_types
    }
    return _ShownResult(header, _cells(at, rows), count, downloads)


def _cells(at: Standpoint, rows: Sequence[Sequence[Term | None]]) -> list[list[_Cell]]:
    iris = {term for row in rows for term in row if isinstance(term, str)}
    keys = {
        iri: v.identity_hash if (v := version_named(iri)) else identity_hash(iri) for iri in iris
    }
    pinned = at.ledger.histories(set(keys.values()))
    prefixes, namespace = prefixes_of(at.catalog), at.catalog.namespace

    def cell(term: Term | None) -> _Cell:
        if not isinstance(term, str):
            return _Cell(term.lexical, term.language or term.datatype) if term else _Cell("")
        if (key := keys[term]) not in pinned:
            return _Cell(term if is_blank(term) else curie(term, prefixes), term)
        name = display_name(pinned[key][0], namespace)
        if version := version_named(term):
            return _Cell(f"{name} v{version.version}", term, at.visit.version(key, version.version))
        return _Cell(name, term, at.visit.element(key))

    return [list(map(cell, row)) for row in rows]

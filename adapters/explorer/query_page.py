"""The explorer's SPARQL page, and the downloads of its results.

A downloaded CSV starts with a byte order mark, so that Excel reads its accents.
"""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ...ontology.errors import NotFoundError, OntopinError
from ...ontology.names import quoted
from ...ontology.sparql.parsing import parse
from ...ontology.sparql.syntax import Assignment, Variable
from ...ontology.terms import Literal, Term, is_blank
from ...pinning.ledger.display import display_name
from ...pinning.ledger.identity import identity_hash, version_named
from ..http.inputs import ClientGone, QueryBody, QueryingStore, form_of, service_of
from ..http.problems import Problem, explain
from ..sparql import results
from ..sparql.preparing import prefixes_of
from ..sparql.results import QueryResult
from .drawings.chart import NAMED_LINES, Chart, chart_of
from .pages import At, Standpoint, rendered, standpoint
from .query_form import Asked, QueryForm, long_queries_of
from .visit import ROOT, Visit
from .wording import abridged, curie

router = APIRouter()

QUERY_PATH = f"{ROOT}/sparql"

_ROWS_SHOWN = 500
_CELL_LENGTH = 500
_EXCERPT_LENGTH = 160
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

    @property
    def has_long_values(self) -> bool:
        return any(len(cell.text) > _CELL_LENGTH for row in self.rows for cell in row)


class _Excerpt(NamedTuple):
    """The line of a query that has a syntax error, split at the error's column."""

    number: int
    line_before: str | None
    start: str
    rest: str


@router.get(QUERY_PATH)
def query_page(
    request: Request, asked: Asked, gone: ClientGone, store: QueryingStore
) -> HTMLResponse:
    at, status, problem, table, chart, labels = None, 200, None, None, None, []
    try:
        at = standpoint(request, store)
        if asked.should_run:
            result = asked.answer(at, service_of(request).query_seconds, gone)
            table, chart = _table(at, result), _chart(at, asked, result)
            labels = _cells(at, chart.groups if chart else [])
    except OntopinError as error:
        status, problem = explain(error)
    return rendered(
        "query.html",
        status,
        at=at,
        visit=Visit.of(request),
        queries=store.named_queries.values(),
        asked=asked,
        prefixes=prefixes_of(at.catalog if at else store.catalog),
        problem=problem,
        excerpt=problem and _excerpt(asked.text, problem),
        table=table,
        cell_length=_CELL_LENGTH,
        chart=chart,
        labels=labels,
        named_lines=NAMED_LINES,
    )


@router.post(QUERY_PATH)
def keep_long_query(request: Request, body: QueryBody) -> RedirectResponse:
    """The form comes here when it is too long for an address, and is sent on with a short one."""
    fields = dict(form_of(body))
    if text := fields.pop("query", None):
        fields["kept"] = long_queries_of(request).keep(text)
    return RedirectResponse(f"{QUERY_PATH}?{urlencode(fields)}", 303)


@router.get(f"{QUERY_PATH}/result.{{extension}}")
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
    before = abridged(lines[number - 2], _EXCERPT_LENGTH) if number > 1 else None
    start = abridged(line[:column][::-1], _EXCERPT_LENGTH // 2)[::-1]
    return _Excerpt(number, before, start, abridged(line[column:], _EXCERPT_LENGTH))


def _chart(at: Standpoint, asked: QueryForm, result: QueryResult) -> Chart | None:
    span = asked.span(at)
    if span is None or result.form != "rows":
        return None
    return chart_of(
        result.variables, result.rows, _grouped_by(at, asked), span, at.ledger.point().valid
    )


def _grouped_by(at: Standpoint, asked: QueryForm) -> set[str]:
    """The variables in the query's GROUP BY. It has been run, so it is known to parse."""
    prefixes = {**at.catalog.later_prefixes, **prefixes_of(at.catalog)}
    grouping = parse(asked.text.removeprefix("\ufeff"), prefixes).grouping
    keys = (key.variable if isinstance(key, Assignment) else key for key in grouping)
    return {key.name for key in keys if isinstance(key, Variable)}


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
        extension: at.fixed.to(f"{QUERY_PATH}/result.{extension}", **at.visit.question)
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

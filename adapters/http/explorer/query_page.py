"""The explorer's SPARQL page."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from ....ontology.errors import InputError, NotFoundError
from ....ontology.terms import Literal, Term
from ....pinning.model.display import display_name
from ....pinning.model.entries import time_text
from ....pinning.model.identity import identity_hash, version_named
from ...sparql.results import QueryResult, QueryTimeoutError
from ...store import ledger_of
from ..inputs import ClientGone, QueryingStore, service_of
from ..problems import explain
from .pages import ROOT, At, Standpoint

router = APIRouter()

_ROWS_SHOWN = 500
_FIRST_QUERY = """SELECT ?type (COUNT(?thing) AS ?count)
WHERE { ?thing a ?type }
GROUP BY ?type
ORDER BY DESC(?count)
"""


class _Cell(NamedTuple):
    text: str
    full: str = ""
    """The IRI, or a literal's datatype or language."""
    identity_hash: str | None = None


class _ShownResult(NamedTuple):
    header: Sequence[str]
    rows: list[list[_Cell]]
    row_count: int
    media_types: Sequence[str]


@router.get(f"{ROOT}/sparql")
def query_page(
    request: Request,
    at: At,
    gone: ClientGone,
    store: QueryingStore,
    named: str = "",
    query: str = "",
) -> HTMLResponse:
    chosen = store.named_queries.get(named)
    names = [parameter.name for parameter in chosen.parameters] if chosen else []
    arguments = {name: at.visit.parameters.get(f"${name}", "").strip() for name in names}
    # A browser sends a text area's lines with carriage returns.
    text = query.replace("\r\n", "\n") or (chosen.text if chosen else _FIRST_QUERY)
    status, problem, table = 200, None, None
    if query or (chosen and all(arguments.values())):
        try:
            result = store.sparql(
                text,
                parameters={name: value for name, value in arguments.items() if value},
                valid_at=at.visit.valid_at and time_text(at.point.valid),
                known_at=at.visit.known_at and at.number,
                timeout=service_of(request).query_seconds,
                cancel=gone,
            )
            table = _table(at, result)
        except (InputError, NotFoundError, QueryTimeoutError) as error:
            status, problem = explain(error)
    return at.page(
        "query.html",
        status,
        queries=store.named_queries.values(),
        chosen=chosen,
        arguments=arguments,
        bound={f"${name}": value for name, value in arguments.items()},
        text=text,
        problem=problem,
        table=table,
    )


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

    iris = {term for row in rows for term in row if isinstance(term, str)}
    keys = {
        iri: v.identity_hash if (v := version_named(iri)) else identity_hash(iri) for iri in iris
    }
    pinned = ledger_of(at.store).histories(set(keys.values()))
    catalog = at.store.catalog

    def cell(term: Term | None) -> _Cell:
        if not isinstance(term, str):
            return _Cell(term.lexical, term.language or term.datatype) if term else _Cell("")
        if (key := keys[term]) not in pinned:
            return _Cell(_curie(term, catalog.prefixes), term)
        name = display_name(pinned[key][0], catalog.namespace)
        version = version_named(term)
        return _Cell(f"{name} v{version.version}" if version else name, term, key)

    return _ShownResult(header, [list(map(cell, row)) for row in rows], count, result.media_types)


def _curie(iri: str, prefixes: Mapping[str, str]) -> str:
    fits = (f"{name}:{iri[len(base) :]}" for name, base in prefixes.items() if iri.startswith(base))
    return min(fits, key=len, default=iri)

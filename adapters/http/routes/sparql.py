"""The SPARQL 1.1 Protocol's query operation."""

import re
from collections.abc import Sequence
from threading import Event
from typing import Any, cast

from fastapi import APIRouter, HTTPException, Request, Response

from ....ontology.errors import InputError
from ....ontology.names import folded, quoted
from ....pinning.read.ledger import Every, ModelChoice
from ...api import PinStore
from ...sparql import results
from ..inputs import ClientGone, QueryBody, QueryingStore, form_of, media_type, service_of, text_of
from ..parameters import typed_time
from ..problems import Problem

SPARQL_PATH = "/sparql"

router = APIRouter(tags=["sparql"])

_FORM = "application/x-www-form-urlencoded"
_QUERY = "application/sparql-query"
_READ_ONLY = "this endpoint only reads. Write with POST /pins."
_ONE_GRAPH = "there is one graph, which valid_at and known_at choose. Leave this parameter out."
_REFUSED = {"update": _READ_ONLY, "default-graph-uri": _ONE_GRAPH, "named-graph-uri": _ONE_GRAPH}
_OTHER_NAMES = {
    results.JSON: ("application/json",),
    results.XML: ("application/xml", "text/xml"),
    results.TURTLE: ("application/x-turtle", "application/turtle", "text/n3"),
    results.N_TRIPLES: ("text/plain",),
    results.RDF_XML: ("application/xml", "text/xml"),
    results.JSON_LD: ("application/json",),
}
_QUALITY = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")
_PARAMETERS = {
    "query": "SPARQL, or the name of a named query, whose parameters are given as `$name`.",
    "valid_at": "A date or time in the world. By default, now.",
    "known_at": "A time or commit number: leave out what was recorded later.",
    "model": "`today` asks about the past with today's model, and `then` with the commit's.",
    "all_time": "`true` gives each row the intervals over which it holds.",
    "from": "Over time, from this time on.",
    "to": "Over time, up to but not at this time.",
    "every": "Over time, ask only at the start of each `year`, `month` or `day`.",
    "accept": "Stands in for the Accept header.",
}
_EXAMPLE = "SELECT * { ?s ?p ?o } LIMIT 10"
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The result, in the format that the Accept header prefers.",
        "content": {name: {} for name in (*_OTHER_NAMES, results.CSV, results.TSV)},
    },
    504: {"model": Problem, "description": "The query ran past its time limit, and was stopped."},
}


def _described(query_is_required: bool) -> list[dict[str, Any]]:
    query = {"required": True, "example": _EXAMPLE} if query_is_required else {}
    return [
        {"name": name, "in": "query", "description": text, "schema": {"type": "string"}}
        | (query if name == "query" else {})
        for name, text in _PARAMETERS.items()
    ]


_BODY = {
    "required": True,
    "content": {
        _QUERY: {"schema": {"type": "string"}},
        _FORM: {
            "schema": {
                "type": "object",
                "required": ["query"],
                "properties": {name: {"type": "string"} for name in _PARAMETERS},
            },
            "example": {"query": _EXAMPLE},
        },
    },
}


@router.get(
    SPARQL_PATH,
    response_class=Response,
    responses=_RESPONSES,
    openapi_extra={"parameters": _described(True)},
)
def sparql_by_get(request: Request, gone: ClientGone, store: QueryingStore) -> Response:
    """Query the state and provenance at a point in both times, or over valid time."""
    return _answer(request, store, [], gone)


@router.post(
    SPARQL_PATH,
    response_class=Response,
    responses=_RESPONSES,
    openapi_extra={"parameters": _described(False), "requestBody": _BODY},
)
def sparql_by_post(
    request: Request, body: QueryBody, gone: ClientGone, store: QueryingStore
) -> Response:
    """The same, with the query in a form or as the body."""
    content_type = media_type(request)
    if content_type == "application/sparql-update":
        raise InputError(_READ_ONLY)
    if content_type not in (_FORM, _QUERY):
        raise HTTPException(415, f"set Content-Type to {_QUERY} or {_FORM}.")
    posted = form_of(body) if content_type == _FORM else [("query", text_of(body))]
    return _answer(request, store, posted, gone)


def _answer(
    request: Request, store: PinStore, posted: list[tuple[str, str]], gone: Event
) -> Response:
    given = _checked([*form_of(request.scope["query_string"]), *posted])
    result = store.sparql(
        given["query"],
        parameters={name[1:]: value for name, value in given.items() if name.startswith("$")},
        valid_at=typed_time(given.get("valid_at")),
        known_at=typed_time(given.get("known_at")),
        model=cast("ModelChoice | None", given.get("model") or None),
        all_time=_flag("all_time", given.get("all_time", "false")),
        from_=typed_time(given.get("from")),
        to=typed_time(given.get("to")),
        every=cast("Every | None", given.get("every")),
        timeout=service_of(request).query_seconds,
        cancel=gone,
    )
    accept = given.get("accept") or ",".join(request.headers.getlist("accept")) or "*/*"
    chosen = _negotiated(accept, result.media_types)
    return Response(result.serialize(chosen), media_type=chosen, headers={"Vary": "Accept"})


def _flag(name: str, text: str) -> bool:
    if text.lower() not in ("true", "1", "false", "0"):
        raise InputError(f"{name} cannot be {quoted(text)}.", hint="Give true or false.")
    return text.lower() in ("true", "1")


def _checked(parameters: list[tuple[str, str]]) -> dict[str, str]:
    """Clients add parameters of their own, such as `format`, so unknown ones are passed over."""
    given: dict[str, str] = {}
    for name, value in parameters:
        if name in _REFUSED:
            raise InputError(f"{name}: {_REFUSED[name]}")
        meant = next((known for known in _PARAMETERS if folded(known) == folded(name)), None)
        if meant not in (None, name) and not name.startswith("$"):
            raise InputError(f'there is no parameter {quoted(name)}. Did you mean "{meant}"?')
        if meant and name in given:
            raise InputError(f"{name} is given twice.", hint="Keep one.")
        given[name] = value
    if "query" not in given:
        raise InputError("send a query, as in /sparql?query=ASK{}. People use /explore/sparql.")
    return given


def _negotiated(accept: str, offered: Sequence[str]) -> str:
    """Choose a media type by its quality, then by how exactly it is named, then by our order."""
    qualities: dict[str, float] = {}
    for item in accept.lower().split(","):
        quality = _QUALITY.search(item)
        qualities[item.partition(";")[0].strip()] = float(quality[1]) if quality else 1

    def preference(name: str) -> tuple[float, int]:
        ranges = (name, *_OTHER_NAMES.get(name, ()), f"{name.partition('/')[0]}/*", "*/*")
        rank = next((n for n, wanted in enumerate(ranges) if wanted in qualities), None)
        return (0, 0) if rank is None else (qualities[ranges[rank]], -ranges[rank].count("*"))

    best = max(offered, key=preference)
    if not preference(best)[0]:
        raise HTTPException(406, f"this result can be had as: {', '.join(offered)}.")
    return best

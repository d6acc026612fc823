"""The `sparql` command."""

import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Unpack

import typer

from ...ontology.errors import InputError
from ...ontology.instants import read_instant
from ...ontology.names import local_name
from ...ontology.terms import Term
from ..options.reads import SparqlOptions
from ..sparql import results
from ..sparql.limits import MAX_QUERY_BYTES
from ..sparql.named import named_queries
from .options import ProjectOption, open_store, with_options
from .output import print_json, print_json_lines, print_table, when
from .progress import share_shown

app = typer.Typer()

_INTERVAL = ("valid_from", "valid_to")
_MEDIA_TYPES = {
    "json": results.JSON,
    "xml": results.XML,
    "csv": results.CSV,
    "tsv": results.TSV,
    "turtle": results.TURTLE,
    "ntriples": results.N_TRIPLES,
    "rdfxml": results.RDF_XML,
    "jsonld": results.JSON_LD,
}


@app.command(
    epilog="Example: ontopin sparql 'SELECT * { ?who a :Employee ; :name ?name }' --known-at 3"
)
@with_options
def sparql(
    query: Annotated[
        str | None,
        typer.Argument(
            metavar="QUERY", help="SPARQL, a file of it, - for standard input, or a named query."
        ),
    ] = None,
    form: Annotated[
        Literal["table", "json", "xml", "csv", "tsv", "turtle", "ntriples", "rdfxml", "jsonld"]
        | None,
        typer.Option("--format", help="By default, a table, or Turtle for a graph."),
    ] = None,
    list_named: Annotated[bool, typer.Option("--list", help="List the named queries.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print SPARQL results JSON, or JSON-LD for a graph.")
    ] = False,
    project: ProjectOption = None,
    **options: Unpack[SparqlOptions],
) -> None:
    """Query the state and its provenance at a time or over time, as they were known at a time."""
    if list_named:
        queries = named_queries().values()
        if as_json:
            return print_json_lines(queries)
        rows = ((q.name, " ".join(p.name for p in q.parameters), q.description) for q in queries)
        return print_table(("name", "parameters", "answers"), rows)
    if query is None:
        raise typer.BadParameter("give a QUERY, or --list to see the named ones.")
    if as_json and form not in (None, "json"):
        raise typer.BadParameter("--json means --format json. Give only one of them.")
    text = _query_text(query)
    with open_store(project) as store, share_shown("preparing the query") as on_progress:
        options["on_progress"] = on_progress
        result = store.sparql(text, **options)
    every = options.get("every")
    is_over_time = every or options.get("all_time") or options.get("from_") or options.get("to")
    if is_over_time and not as_json and form in (None, "table"):
        return _print_periods(result, ("valid_at",) if every else _INTERVAL, result.prefixes)
    if as_json and result.form != "triples":
        return print_json(result.serialize(results.JSON).rstrip())
    return _print_answer(result, "json" if as_json else form, result.prefixes)


def _query_text(argument: str) -> str:
    """The query in standard input or in the file that the argument names, or else the argument."""
    # Path.exists would raise for a query that is too long to be a file's name.
    is_path = "{" not in argument and bool(argument) and os.path.exists(argument)  # noqa: PTH110
    is_named = argument in named_queries()
    if is_named or not (argument == "-" or is_path or argument.endswith((".rq", ".sparql"))):
        return argument
    with nullcontext(sys.stdin.buffer) if argument == "-" else Path(argument).open("rb") as file:
        content = file.read(MAX_QUERY_BYTES + 1)
    try:
        return content.decode(errors="replace" if len(content) > MAX_QUERY_BYTES else "strict")
    except UnicodeError as error:
        raise InputError(
            f"{argument}: this is not UTF-8.", hint="Save it as UTF-8.", code="bad-encoding"
        ) from error


def _cell(prefixes: Mapping[str, str], term: Term) -> str:
    if not isinstance(term, str):
        return term.lexical
    name = local_name(term)
    return next((f"{p}:{name}" for p, iri in prefixes.items() if iri + name == term), term)


def _print_periods(
    result: results.QueryResult, times: tuple[str, ...], prefixes: Mapping[str, str]
) -> None:
    """Times are shown as the other commands show them."""

    def cell(name: str, term: Term | None) -> str:
        text = "" if term is None else _cell(prefixes, term)
        return when(read_instant(text) if text else None) if name in times else text

    rows = ([cell(name, row.get(name)) for name in result.variables] for row in result.rows)
    print_table(result.variables, rows)


def _print_answer(
    result: results.QueryResult, form: str | None, prefixes: Mapping[str, str]
) -> None:
    cell = partial(_cell, prefixes)
    if result.form == "triples":
        if form == "table":
            rows = ([*map(cell, triple)] for triple in result.triples)
            return print_table(("subject", "predicate", "object"), rows)
        form = {None: "turtle", "json": "jsonld"}.get(form, form)
    if form is None or form == "table":
        if result.form == "boolean":
            return print(str(result.boolean).lower())
        rows = ([cell(row[v]) if v in row else "" for v in result.variables] for row in result.rows)
        return print_table(result.variables, rows)
    if _MEDIA_TYPES[form] not in result.media_types:
        fitting = (name for name, media in _MEDIA_TYPES.items() if media in result.media_types)
        raise InputError(
            f"this query gives {result.form}, which cannot be written as {form}.",
            hint=f"Choose from: table, {', '.join(fitting)}.",
            code="unfit-format",
        )
    body = result.serialize(_MEDIA_TYPES[form])
    sys.stdout.buffer.write(body if body.endswith(b"\n") or not body else body + b"\n")
    return sys.stdout.buffer.flush()

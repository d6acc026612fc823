"""Commands that ask across elements: `sparql`, `lineage` and `diff`."""

import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...ontology.errors import InputError
from ...ontology.names import local_name
from ...ontology.terms import Term
from ...pinning.model.identity import short_reference
from ...pinning.read.lineage import MAX_STEPS
from ..sparql import results
from ..sparql.named import named_queries
from .changes import print_changes
from .drawing import mermaid, tree
from .options import JsonOption, KnownAtOption, ProjectOption, ValidAtOption, open_store
from .output import print_json_lines, print_table, say, when

app = typer.Typer()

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
_ONLY_ONE_FORMAT = "--json means --format json. Give only one of them."


@app.command(
    epilog="Example: ontopin sparql 'SELECT * { ?who a :Employee ; :name ?name }' --known-at 3"
)
def sparql(
    query: Annotated[
        str | None,
        typer.Argument(
            metavar="QUERY", help="SPARQL, a file of it, - for standard input, or a named query."
        ),
    ] = None,
    valid_at: ValidAtOption = None,
    known_at: KnownAtOption = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--param", metavar="NAME=VALUE", help="A parameter of a named query."),
    ] = None,
    form: Annotated[
        Literal["table", "json", "xml", "csv", "tsv", "turtle", "ntriples", "rdfxml", "jsonld"]
        | None,
        typer.Option("--format", help="By default, a table, or Turtle for a graph."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Stop the query after this long.")
    ] = 30,
    list_named: Annotated[bool, typer.Option("--list", help="List the named queries.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print SPARQL results JSON, or JSON-LD for a graph.")
    ] = False,
    project: ProjectOption = None,
) -> None:
    """Query the state and its provenance at a time, as they were known at a time."""
    if list_named:
        queries = named_queries().values()
        if as_json:
            return print_json_lines(queries)
        rows = ((q.name, " ".join(p.name for p in q.parameters), q.description) for q in queries)
        return print_table(("name", "parameters", "answers"), rows)
    if query is None:
        raise typer.BadParameter("give a QUERY, or --list to see the named ones.")
    if as_json and form not in (None, "json"):
        raise typer.BadParameter(_ONLY_ONE_FORMAT)
    if not all("=" in parameter for parameter in parameters or ()):
        raise typer.BadParameter("--param is NAME=VALUE, like element=Person/dana.")
    arguments = dict(parameter.split("=", 1) for parameter in parameters or ())
    text = _query_text(query)
    with open_store(project) as store:
        result = store.sparql(
            text, parameters=arguments, valid_at=valid_at, known_at=known_at, timeout=timeout
        )
    return _print_answer(result, "json" if as_json else form, store.catalog.prefixes)


@app.command(epilog="Example: ontopin lineage Report/r1 --direction upstream --format mermaid")
def lineage(
    reference: Annotated[
        str,
        typer.Argument(
            metavar="REF", help="An element, or the IRI of a version, a source or an agent."
        ),
    ],
    direction: Annotated[
        Literal["upstream", "downstream", "both"], typer.Option(help="Which way to look.")
    ] = "both",
    depth: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most this many steps away.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="At most this many steps in all.")
    ] = MAX_STEPS,
    known_at: KnownAtOption = None,
    form: Annotated[
        Literal["tree", "json", "mermaid"] | None,
        typer.Option("--format", help="By default, a tree."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show what something rests on, and what was built on it."""
    if as_json and form not in (None, "json"):
        raise typer.BadParameter(_ONLY_ONE_FORMAT)
    with open_store(project) as store:
        found = store.lineage(
            reference, direction=direction, depth=depth, known_at=known_at, limit=limit
        )
    if as_json or form == "json":
        print_json_lines(found.steps)
    else:
        print(*(mermaid if form == "mermaid" else tree)(found), sep="\n")
    if found.truncated:
        say(f"warning: these are only the nearest {limit:,} steps. Raise --limit to see more.")


@app.command(epilog="Example: ontopin diff 3 2024-03-15")
def diff(
    start: Annotated[str, typer.Argument(metavar="FROM", help="A commit's number, or a time.")],
    end: Annotated[str, typer.Argument(metavar="TO", help="A commit's number, or a time.")],
    axis: Annotated[
        Literal["known", "valid"],
        typer.Option(help="Compare what was known at two times, or the world at two times."),
    ] = "known",
    valid_at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Only this time in the world. By default, all times."),
    ] = None,
    known_at: Annotated[
        str | None,
        typer.Option(metavar="TIME|COMMIT", help="With --axis valid, as it was known then."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List what changed between two commits or times, down to the property and role."""
    with open_store(project) as store:
        differences = store.diff(start, end, axis=axis, valid_at=valid_at, known_at=known_at)
        if as_json:
            return print_json_lines(differences)
        namespace = store.catalog.namespace
        groups = (
            (
                (
                    short_reference(d.ontology_iri, namespace),
                    *(d.change, when(d.valid_from), when(d.valid_to)),
                ),
                d.changes,
            )
            for d in differences
        )
        return print_changes(("element", "change", "valid from", "valid to"), groups, namespace)


def _query_text(argument: str) -> str:
    """The argument itself, unless it names a file."""
    from ..sparql.engine import MAX_QUERY_BYTES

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
        raise InputError(f"{argument}: this is not UTF-8.", hint="Save it as UTF-8.") from error


def _print_answer(
    result: results.QueryResult, form: str | None, prefixes: Mapping[str, str]
) -> None:
    def cell(term: Term) -> str:
        if not isinstance(term, str):
            return term.lexical
        name = local_name(term)
        return next((f"{p}:{name}" for p, iri in prefixes.items() if iri + name == term), term)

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
        )
    body = result.serialize(_MEDIA_TYPES[form])
    sys.stdout.buffer.write(body if body.endswith(b"\n") or not body else body + b"\n")
    return sys.stdout.buffer.flush()

"""Commands that ask across elements: `lineage` and `diff`."""

from typing import Annotated, Literal, Unpack

import typer

from ..options.reads import DiffOptions, LineageOptions
from .changes import print_differences
from .drawing import mermaid, tree
from .options import JsonOption, ProjectOption, display_names, open_store, with_options
from .output import print_json_lines, warn

app = typer.Typer()


@app.command(epilog="Example: ontopin lineage Report/r1 --direction upstream --format mermaid")
@with_options
def lineage(
    reference: Annotated[
        str,
        typer.Argument(
            metavar="REF", help="An element, or the IRI of a version, a source or an agent."
        ),
    ],
    form: Annotated[
        Literal["tree", "json", "mermaid"] | None,
        typer.Option("--format", help="By default, a tree."),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[LineageOptions],
) -> None:
    """Show what something rests on, and what was built on it."""
    if as_json and form not in (None, "json"):
        raise typer.BadParameter("--json means --format json. Give only one of them.")
    with open_store(project) as store:
        found = store.lineage(reference, **options)
    if as_json or form == "json":
        print_json_lines(found.steps)
    else:
        print(*(mermaid if form == "mermaid" else tree)(found), sep="\n")
    if found.truncated:
        limit = options.get("limit")
        warn(f"these are only the nearest {limit:,} steps. Raise --limit to see more.")


@app.command(epilog="Example: ontopin diff 3 2024-03-15")
@with_options
def diff(
    start: Annotated[str, typer.Argument(metavar="FROM", help="A commit's number, or a time.")],
    end: Annotated[str, typer.Argument(metavar="TO", help="A commit's number, or a time.")],
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[DiffOptions],
) -> None:
    """List what changed between two commits or times, down to the property and role."""
    with open_store(project) as store:
        differences = store.diff(start, end, **options)
        if as_json:
            return print_json_lines(differences)
        return print_differences(differences, display_names(store))

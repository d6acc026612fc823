"""Commands that ask across elements: `lineage` and `diff`."""

from typing import Annotated, Literal

import typer

from ...pinning.read.lineage import MAX_STEPS
from .changes import print_differences
from .drawing import mermaid, tree
from .options import JsonOption, KnownAtOption, ProjectOption, TypeOption, display_names, open_store
from .output import print_json_lines, warn

app = typer.Typer()

_ONLY_ONE_FORMAT = "--json means --format json. Give only one of them."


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
        warn(f"these are only the nearest {limit:,} steps. Raise --limit to see more.")


@app.command(epilog="Example: ontopin diff 3 2024-03-15")
def diff(
    start: Annotated[str, typer.Argument(metavar="FROM", help="A commit's number, or a time.")],
    end: Annotated[str, typer.Argument(metavar="TO", help="A commit's number, or a time.")],
    type_name: TypeOption = None,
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
        differences = store.diff(
            start, end, type=type_name, axis=axis, valid_at=valid_at, known_at=known_at
        )
        if as_json:
            return print_json_lines(differences)
        return print_differences(differences, display_names(store))

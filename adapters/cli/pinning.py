"""Commands that write: `pin`, `end` and `retract`."""

from typing import Annotated

import typer

from .options import (
    AgentOption,
    JsonOption,
    ProjectOption,
    ReferenceArgument,
    SourceOption,
    open_store,
)
from .output import print_result

app = typer.Typer()


@app.command(epilog="Example: ontopin end Person/dana --at 2024-07-01")
def end(
    reference: ReferenceArgument,
    at: Annotated[
        str, typer.Option(metavar="TIME", help="The first moment when it no longer held.")
    ],
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that an element stopped being true at a time."""
    with open_store(project) as store:
        print_result(store.end(reference, at, agent=agent, sources=source or ()), as_json)


@app.command(epilog="Example: ontopin retract Person/dana")
def retract(
    reference: ReferenceArgument,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that an element was never true. Its history stays."""
    with open_store(project) as store:
        print_result(store.retract(reference, agent=agent, sources=source or ()), as_json)

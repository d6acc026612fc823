"""Commands that take something back: `end`, `retract` and `revert`."""

from typing import Annotated

import typer

from ...pinning.gate.results import PinResult
from .options import (
    AgentOption,
    DryRunOption,
    JsonOption,
    ProjectOption,
    ReferenceArgument,
    SourceOption,
    StrictOption,
    open_store,
)
from .output import print_result, printable, say

app = typer.Typer()

CascadeOption = Annotated[
    bool, typer.Option("--cascade", help="Take along the relators and aspects that depend on it.")
]
_DONE = {"end": "ended", "retract": "retracted"}


@app.command(epilog="Example: ontopin end Person/dana --at 2024-07-01")
def end(
    reference: ReferenceArgument,
    at: Annotated[
        str, typer.Option(metavar="TIME", help="The first moment when it no longer held.")
    ],
    cascade: CascadeOption = False,
    strict: StrictOption = None,
    dry_run: DryRunOption = False,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that an element stopped being true at a time."""
    with open_store(project) as store:
        result = store.end(
            reference,
            at,
            cascade=cascade,
            strict=strict,
            dry_run=dry_run,
            agent=agent,
            sources=source or (),
        )
    _list_dependents(result, as_json, dry_run)
    done = f"{'Would end' if dry_run else 'Ended'} {reference} at {at}"
    _report(result, as_json, done, f"{reference} had already ended")


@app.command(epilog="Example: ontopin retract Person/dana")
def retract(
    reference: ReferenceArgument,
    cascade: CascadeOption = False,
    strict: StrictOption = None,
    dry_run: DryRunOption = False,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say that an element was never true. Its history stays."""
    with open_store(project) as store:
        result = store.retract(
            reference,
            cascade=cascade,
            strict=strict,
            dry_run=dry_run,
            agent=agent,
            sources=source or (),
        )
    _list_dependents(result, as_json, dry_run)
    done = f"{'Would retract' if dry_run else 'Retracted'} {reference}"
    _report(result, as_json, done, f"{reference} was already retracted")


@app.command(epilog="Example: ontopin revert 42 --dry-run")
def revert(
    commit: Annotated[int, typer.Argument(metavar="COMMIT", help="Any commit of the run.")],
    force: Annotated[
        bool, typer.Option("--force", help="Restore even over what later commits have said.")
    ] = False,
    strict: StrictOption = None,
    dry_run: DryRunOption = False,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Restore what was believed before a commit's run, with a new commit. Its history stays."""
    with open_store(project) as store:
        result = store.revert(
            commit, force=force, strict=strict, dry_run=dry_run, agent=agent, sources=source or ()
        )
    run = f"the run of commit {commit}"
    done = f"{'Would revert' if dry_run else 'Reverted'} {run}"
    _report(result, as_json, done, f"Nothing is left to revert of {run}")


def _list_dependents(result: PinResult, as_json: bool, dry_run: bool) -> None:
    show = say if as_json else print
    for dependent in result.dependents:
        verb = f"would {dependent.operation}" if dry_run else _DONE[dependent.operation]
        show(f"{verb} {printable(dependent.name)}")


def _report(result: PinResult, as_json: bool, done: str, needless: str) -> None:
    print_result(result, as_json, heading=done if result.updated or result.commit else needless)

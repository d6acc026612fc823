"""Commands that take something back: `end`, `retract` and `revert`."""

from typing import Annotated, Unpack

import typer

from ...pinning.gate.results import PinResult
from ..options.writes import RevertOptions, WithdrawOptions
from .options import JsonOption, ProjectOption, ReferenceArgument, open_store, with_options
from .output import print_result, printable, say

app = typer.Typer()

_DONE = {"end": "ended", "retract": "retracted"}


@app.command(epilog="Example: ontopin end Person/dana --at 2024-07-01")
@with_options
def end(
    reference: ReferenceArgument,
    at: Annotated[
        str, typer.Option(metavar="TIME", help="The first moment when it no longer held.")
    ],
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[WithdrawOptions],
) -> None:
    """Say that an element stopped being true at a time."""
    with open_store(project) as store:
        result = store.end(reference, at, **options)
    dry_run = bool(options.get("dry_run"))
    list_dependents(result, as_json, dry_run)
    done = f"{'Would end' if dry_run else 'Ended'} {reference} at {at}"
    _report(result, as_json, done, f"{reference} had already ended")


@app.command(epilog="Example: ontopin retract Person/dana")
@with_options
def retract(
    reference: ReferenceArgument,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[WithdrawOptions],
) -> None:
    """Say that an element was never true. Its history stays."""
    with open_store(project) as store:
        result = store.retract(reference, **options)
    dry_run = bool(options.get("dry_run"))
    list_dependents(result, as_json, dry_run)
    done = f"{'Would retract' if dry_run else 'Retracted'} {reference}"
    _report(result, as_json, done, f"{reference} was already retracted")


@app.command(epilog="Example: ontopin revert 42 --dry-run")
@with_options
def revert(
    commit: Annotated[
        int | None, typer.Argument(metavar="[COMMIT]", help="Any commit of the run.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[RevertOptions],
) -> None:
    """Take back a commit's run, or all that a feed said, with a new commit. History stays."""
    with open_store(project) as store:
        result = store.revert(commit, **options)
    dry_run = bool(options.get("dry_run"))
    run = f"the feed {options.get('feed')}" if commit is None else f"the run of commit {commit}"
    done = f"{'Would revert' if dry_run else 'Reverted'} {run}"
    _report(result, as_json, done, f"Nothing is left to revert of {run}")


def list_dependents(result: PinResult, as_json: bool, dry_run: bool) -> None:
    show = say if as_json else print
    for dependent in result.dependents:
        verb = f"would {dependent.operation}" if dry_run else _DONE[dependent.operation]
        show(f"{verb} {printable(dependent.name)}")


def _report(result: PinResult, as_json: bool, done: str, no_change: str) -> None:
    print_result(result, as_json, heading=done if result.updated or result.commit else no_change)

"""The command that cannot be undone: `erase`."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from ...ontology.errors import InputError
from ...ontology.names import counted, printable, quoted
from ...pinning.read.display_names import DisplayNames
from ..options.writes import EraseOptions
from .options import (
    JsonOption,
    ProjectOption,
    ReferenceArgument,
    display_names,
    open_store,
    with_options,
)
from .output import print_json, warn, with_remainder, written

if TYPE_CHECKING:
    from ...pinning.erasure.erasing import EraseResult

app = typer.Typer()

_MOST_LISTED = 20


@app.command(epilog='Example: ontopin erase Person/dana --reason "Request 2025-114"')
@with_options
def erase(
    reference: ReferenceArgument,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. It is kept for ever, so name no secret.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[EraseOptions],
) -> None:
    """Remove for good the values of an element, or of one version. Every hash stays."""
    dry_run = options.get("dry_run")
    with open_store(project) as store:
        names = display_names(store)
        preview: EraseOptions = {**options, "dry_run": True}
        result = store.erase(reference, reason, **preview)
        must_ask = not (yes or dry_run)
        if must_ask or not as_json:
            for line in _plan(result, names, shows_values=bool(must_ask or dry_run)):
                print(printable(line), file=sys.stderr if must_ask else sys.stdout, flush=True)
        if must_ask:
            _confirm()
        if not dry_run:
            result = store.erase(reference, reason, **options)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json(result)
    else:
        verb = "Would erase" if dry_run else "Erased"
        print(f"{verb} {counted(result.erased, 'version')}; {written(result.commit)}.")


def _confirm() -> None:
    print("This cannot be undone. Erase? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError(
            "nothing was erased.", hint="Answer y, or add --yes.", code="not-confirmed"
        )


def _plan(result: "EraseResult", names: DisplayNames, shows_values: bool) -> Iterator[str]:
    shown = result.derived[:_MOST_LISTED], result.referring[:_MOST_LISTED]
    names.load([result.element, *result.also, *result.copies, *shown[0], *shown[1]])
    name = names(result.element)
    if result.retracted:
        yield f"To retract: {name}"
    if result.versions:
        yield f"To erase: the values of {name} in {_versions(result.versions)}"
    elif not result.secret:
        yield f"No values of {name} are left to erase there."
    for key, values in result.secret.items():
        # With --yes, the output may well go to a log.
        said = f" = {', '.join(map(quoted, values))}" if shows_values else ""
        yield f"The secret, which can never be stored again: {key}{said}"
    yield from (f"To erase there too: {names(iri)}, which is the same thing" for iri in result.also)
    for other in map(names, result.copies):
        yield f"To erase there too: the versions of {other} that were given its values by mistake"
    if result.still_believed:
        yield f"Still believed, with no values: {_versions(result.still_believed)}"
    if result.sharing_values:
        yield f"Kept, with some values that are no secret: {_versions(result.sharing_values)}"
    for relation, iris in ("derives from", result.derived), ("refers to", result.referring):
        listed = with_remainder([names(iri) for iri in iris[:_MOST_LISTED]], len(iris))
        yield from (f"Kept, and {relation} it: {other}" for other in listed)


def _versions(numbers: Sequence[int]) -> str:
    listed = with_remainder([str(number) for number in numbers[:_MOST_LISTED]], len(numbers))
    return f"{'version' if len(numbers) == 1 else 'versions'} {', '.join(listed)}"

"""The `follow` command."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from ...pinning.read.display_names import DisplayNames
from ..options.reads import FollowOptions
from .options import JsonOption, ProjectOption, display_names, open_store, with_options
from .output import print_json_lines, print_table, when
from .reading import targets_of, values

if TYPE_CHECKING:
    from ...pinning.read.following import ChangedElement

app = typer.Typer()


@app.command(epilog="Example: ontopin follow --after 41 --type Person --json")
@with_options
def follow(
    after: Annotated[
        int, typer.Option(ge=0, metavar="COMMIT", help="The cursor that you saved last.")
    ] = 0,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[FollowOptions],
) -> None:
    """List each element that changed after a commit, with all that is now believed of it."""
    with open_store(project) as store:
        # Each round is printed in full before the next is waited for.
        for this_round in _rounds(store.follow(after, **options)):
            if as_json:
                print_json_lines(this_round)
            else:
                rows = _rows(this_round, display_names(store))
                print_table(("commit", "element", "from", "to", "version", "values"), rows)
                sys.stdout.flush()


def _rounds(changes: "Iterator[ChangedElement]") -> "Iterator[Iterator[ChangedElement]]":
    """Cut the stream after each change whose cursor has reached its commit."""

    def round_from(first: "ChangedElement") -> "Iterator[ChangedElement]":
        for change in chain([first], changes):
            yield change
            if change.cursor >= change.commit:
                return

    return map(round_from, changes)


def _rows(changes: "Iterator[ChangedElement]", names: DisplayNames) -> Iterator[tuple[object, ...]]:
    def iris(change: "ChangedElement") -> list[str]:
        return [change.element, *(iri for each in change.timeline for iri in targets_of(each))]

    for change in names.loading(changes, iris):
        start = change.commit, names(change.element)
        for each in change.timeline:
            interval = when(each.believed_from), when(each.believed_to)
            yield *start, *interval, each.version, values(each, names)
        if not change.timeline:
            yield *start, "", "", "", "(nothing holds)"

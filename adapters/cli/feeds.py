"""Commands about feeds: `prefer`, `feeds`, `conflicts`, `match` and `unmatched`."""

from typing import Annotated, Unpack

import typer

from ...pinning.ledger.identity import short_reference
from ..options.reads import PointOptions
from ..options.writes import MatchOptions, PreferOptions
from .changes import value_text
from .options import JsonOption, ProjectOption, display_names, open_store, with_options
from .output import print_json_lines, print_result, print_table

app = typer.Typer()

_BY_HAND = "(by hand)"


@app.command(epilog="Example: ontopin prefer crm payroll --property email")
@with_options
def prefer(
    feeds: Annotated[
        list[str], typer.Argument(metavar="FEED FEED...", help="The most trusted comes first.")
    ],
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[PreferOptions],
) -> None:
    """Say which feed to trust where feeds give different values."""
    with open_store(project) as store:
        result = store.prefer(*feeds, **options)
    done = (
        "Would prefer"
        if options.get("dry_run")
        else "Preferred"
        if result.commit
        else "Already prefers"
    )
    print_result(result, as_json, heading=f"{done} {' to '.join(feeds)}")


@app.command(epilog="Example: ontopin feeds --json")
def feeds(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """List the feeds, each with its number of extracts, the latest, and how many it holds."""
    with open_store(project) as store:
        found = store.feeds()
    if as_json:
        return print_json_lines(found)
    rows = ((each.name, each.extracts, each.as_of, each.elements) for each in found)
    return print_table(("name", "extracts", "as of", "elements"), rows)


@app.command(epilog="Example: ontopin conflicts --valid-at 2024-07-01")
@with_options
def conflicts(
    as_json: JsonOption = False, project: ProjectOption = None, **options: Unpack[PointOptions]
) -> None:
    """List the values that hold against another feed's, and the corrections by hand."""
    with open_store(project) as store:
        found = store.conflicts(**options)
        if as_json:
            return print_json_lines(found)
        names = display_names(store)
        rows = (
            (
                names(each.element),
                each.name,
                value_text(each.value, names),
                each.feed or _BY_HAND,
                "; ".join(f"{o.feed}: {value_text(o.value, names)}" for o in each.others),
            )
            for each in names.loading(found, lambda each: [each.element])
        )
        return print_table(("element", "name", "value", "feed", "others"), rows)


FeedArgument = Annotated[str, typer.Argument(metavar="FEED", help="A feed with ids of its own.")]


@app.command(epilog="Example: ontopin match crm c17 Person/dana")
@with_options
def match(
    feed: FeedArgument,
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The row's own id.")] = None,
    reference: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="The element that the row is about.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[MatchOptions],
) -> None:
    """Say which element a feed's row is about. This outranks the row's values."""
    with open_store(project) as store:
        result = store.match(feed, id, reference, **options)
    print_result(result, as_json, heading="Would judge" if options.get("dry_run") else "Judged")


@app.command(epilog="Example: ontopin unmatched crm")
def unmatched(
    feed: FeedArgument, as_json: JsonOption = False, project: ProjectOption = None
) -> None:
    """List the rows of a feed's latest extract that are no other source's element."""
    with open_store(project) as store:
        found = store.unmatched(feed)
        namespace = store.catalog.namespace
    if as_json:
        return print_json_lines(found)
    rows = ((r.id, short_reference(r.element, namespace), "yes" * r.is_judged) for r in found)
    return print_table(("id", "element", "judged"), rows)

"""The `repair` commands, for records from a store that deduplicated on a normalised hash."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from ...ontology.names import printable, quoted
from ..options.writes import AgentOptions, Attribution
from .options import JsonOption, ProjectOption, open_store, with_options
from .output import print_json, print_json_lines, print_result, print_table, with_remainder, written

if TYPE_CHECKING:
    from ...pinning.legacy.reports import Listing, Match, RepairResult

app = typer.Typer()
repair = typer.Typer(
    help="Adopt records that a normalised hash collapsed, and split them again.",
    epilog="Example: ontopin repair audit",
    no_args_is_help=True,
)
app.add_typer(repair, name="repair")

LimitOption = Annotated[
    int, typer.Option(ge=0, metavar="N", help="List at most this many. Counts are always whole.")
]
TextArgument = Annotated[
    str, typer.Argument(metavar="TEXT", help="Put -- before one that starts with a hyphen.")
]
FieldOption = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="An identity field. Give each, in the order hashed."),
]

_CLASSES = {
    "unchanged": "unchanged",
    "recoverable": "distinct and recoverable",
    "possibly_conflated": "possibly conflated",
    "conflicting": "conflicting",
    "unknown": "unknown",
}


@repair.command(epilog="Example: ontopin repair adopt legacy.jsonl")
@with_options
def adopt(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    file_format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="jsonl or json.")
    ] = "jsonl",
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="By default, UTF-8.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="For times of day that have no offset.")
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[Attribution],
) -> None:
    """Pin legacy records, so that their old ids and hashes resolve."""
    with open_store(project) as store:
        result = store.repair.adopt(
            file, format=file_format, encoding=encoding, timezone=timezone, **options
        )
    print_result(result, as_json)


@repair.command(epilog="Example: ontopin repair audit --limit 100")
def audit(
    limit: LimitOption = 20, as_json: JsonOption = False, project: ProjectOption = None
) -> None:
    """Class each group of legacy records by what its originals prove."""
    with open_store(project) as store:
        found = store.repair.audit(limit=limit)
    if as_json:
        return print_json(found)
    listings = ((label, getattr(found, name)) for name, label in _CLASSES.items())
    rows = ((label, f"{listing.count:,}", _listed(listing)) for label, listing in listings)
    return print_table(("class", "groups", "references"), rows)


@repair.command(epilog="Example: ontopin repair plan plan.jsonl")
def plan(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write the plan.")],
    limit: LimitOption = 20,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Write a plan of the splits to review. It changes nothing in the store."""
    with open_store(project) as store:
        result = store.repair.plan(file, limit=limit)
    done = (
        f"{result.created:,} to create, {result.linked:,} to link, {result.withdrawn:,} to withdraw"
    )
    _print_repair(result, f"{done}; review {file}", as_json)


@repair.command(epilog="Example: ontopin repair apply plan.jsonl")
@with_options
def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The plan that you reviewed.")],
    limit: LimitOption = 20,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[Attribution],
) -> None:
    """Add the successors that a plan proposes, or finish adding them."""
    with open_store(project) as store:
        result = store.repair.apply(file, limit=limit, **options)
    done = f"{result.created:,} created, {result.linked:,} linked, {result.withdrawn:,} withdrawn"
    _print_repair(result, f"{done}; {written(result.commit)}", as_json)


@repair.command(epilog="Example: ontopin repair undo plan.jsonl")
@with_options
def undo(
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="Its file, or its IRI in the log.")],
    limit: LimitOption = 20,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[Attribution],
) -> None:
    """Take back an applied plan. Later writes and withdrawals stay."""
    with open_store(project) as store:
        result = store.repair.undo(plan, limit=limit, **options)
    if as_json:
        return print_json(result)
    if result.kept.references:
        print(printable(f"kept: {_listed(result.kept)}"))
    return print(
        f"{result.retracted:,} retracted, {result.restored:,} restored, "
        f"{result.kept.count:,} kept, {result.withdrawn:,} withdrawn; {written(result.commit)}"
    )


@repair.command(epilog="Example: ontopin repair resolve m1")
def resolve(
    reference: Annotated[str, typer.Argument(metavar="REF", help="An old id or hash.")],
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Show the records that an old reference stands for, and their successors."""
    with open_store(project) as store:
        found = store.repair.resolve(reference)
    if as_json:
        return print_json(found)
    if found.ambiguous:
        print(f"{quoted(reference, 200)} is ambiguous.")
    return _print_matches([*found.records, *found.successors])


@repair.command("pin-text", epilog="Example: ontopin repair pin-text 'git branch -D' --field ops")
@with_options
def pin_text(
    text: TextArgument,
    field: FieldOption = None,
    producer: Annotated[str | None, typer.Option(metavar="NAME", help="Who wrote it.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Where it is from.")] = None,
    time: Annotated[
        str | None, typer.Option("--time", metavar="TIME", help="When it was written.")
    ] = None,
    revive: Annotated[bool, typer.Option("--revive", help="Even if it was withdrawn.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[AgentOptions],
) -> None:
    """Pin new text exactly as it is written, unless the very same is there already."""
    with open_store(project) as store:
        pinned = store.repair.pin_text(
            text,
            fields=field or (),
            producer=producer,
            source=source,
            time=time,
            revive=revive,
            **options,
        )
    if as_json:
        return print_json(pinned)
    for match in pinned.near_duplicates:
        print(f"near-duplicate: {match.element.ontology_iri} {quoted(match.text)}")
    return print(f"{'created' if pinned.created else 'unchanged'} {pinned.element.ontology_iri}")


@repair.command(
    "near-duplicates", epilog="Example: ontopin repair near-duplicates 'git branch -D' --field ops"
)
def near_duplicates(
    text: TextArgument,
    field: FieldOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """List the records and texts that equal this one but for case and spacing."""
    with open_store(project) as store:
        matches = store.repair.near_duplicates(text, fields=field or ())
    return print_json_lines(matches) if as_json else _print_matches(matches)


def _print_repair(result: "RepairResult", summary: str, as_json: bool) -> None:
    if as_json:
        return print_json(result)
    for group in result.unresolved:
        for reason in group.reasons:
            print(printable(f"unresolved: {reason}"))
    return print(
        printable(f"{result.groups:,} groups, {result.unresolved_count:,} unresolved: {summary}")
    )


def _print_matches(matches: Iterable["Match"]) -> None:
    rows = ((quoted(m.text), _standing(m.withdrawn), m.element.ontology_iri) for m in matches)
    print_table(("text", "withdrawn", "element"), rows)


def _standing(withdrawn: bool | str) -> str:
    if isinstance(withdrawn, str):
        return withdrawn
    return "yes" if withdrawn else "no"


def _listed(listing: "Listing") -> str:
    return ", ".join(with_remainder(listing.references, listing.count))

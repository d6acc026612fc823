"""Commands that load records: `pin` and `sync`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ...ontology.errors import Fault, OntopinError, RefusedError
from ...pinning.gate.results import PinResult
from ...pinning.ledger.limits import BATCH_ELEMENTS
from ...pinning.ledger.records import Rejection
from ..api import PinStore
from .options import (
    AgentOption,
    DryRunOption,
    JsonOption,
    ProjectOption,
    SourceOption,
    StrictOption,
    open_store,
)
from .output import print_json, print_result, say, summary
from .progress import Follower

app = typer.Typer()

_FAULTS_SHOWN_BESIDE_REJECTS = 20

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="JSON Lines, JSON, CSV, TSV, Parquet, Excel or RDF, perhaps compressed, or a folder "
        "of parts. Give - for standard input.",
    ),
]
TypeOption = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="Of a table's rows, and of JSON records without one."),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="jsonl, json, csv, tsv, parquet, xlsx, ttl, nt, nq, trig, jsonld or rdf; csv.gz if "
        "compressed. "
        "By default, as the file's name ends; jsonl for standard input.",
    ),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=NAME", help="Rename a column; COLUMN= drops it. May be given again."
    ),
]
ColumnsOption = Annotated[
    str | None, typer.Option(metavar="NAME,...", help="The names for a table with no header.")
]
SheetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet of a workbook that has several.")
]
NullOption = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="A cell that stands for no value. May be given again."),
]
BackslashEscapesOption = Annotated[
    bool, typer.Option("--backslash-escapes", help="Read \\t, \\n and \\N as psql and MySQL do.")
]
InclusiveEndOption = Annotated[
    bool, typer.Option("--inclusive-end", help="valid_to is the last day on which a record holds.")
]
CenturyFromOption = Annotated[
    int | None,
    typer.Option(metavar="YEAR", help="The earliest year of two digits. By default, 1969."),
]
EpochOption = Annotated[
    str | None, typer.Option(metavar="s|ms|us|ns", help="The unit of times that are numbers.")
]
DateFormatOption = Annotated[
    str | None,
    typer.Option(metavar="PATTERN", help="A table's dates, like DD/MM/YYYY HH:mm or %m/%d/%y."),
]
DecimalOption = Annotated[str | None, typer.Option(metavar=".|,", help="A table's decimal mark.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Like cp1252. By default, UTF-8.")
]
TimezoneOption = Annotated[
    str | None, typer.Option(metavar="ZONE", help="For times without an offset, like Europe/Paris.")
]
RejectsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Store the sound records, and write the others here with reasons."
    ),
]
ReviveOption = Annotated[
    bool, typer.Option("--revive", help="Allow records of elements that were retracted.")
]
PatchOption = Annotated[
    bool, typer.Option("--patch", help="Set only the properties that a record names.")
]
DeferGraphOption = Annotated[
    bool,
    typer.Option(
        "--defer-graph",
        help="Write only the ledger. Leave the live graph to `db catch-up` or a later write.",
    ),
]
BatchSizeOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="The most elements in a commit.")
]


@app.command(epilog="Example: ontopin pin people.csv --type Person --map 'Full name=name'")
def pin(
    files: Files,
    type: TypeOption = None,
    format: FormatOption = None,
    map: MapOption = None,
    columns: ColumnsOption = None,
    sheet: SheetOption = None,
    null: NullOption = None,
    backslash_escapes: BackslashEscapesOption = False,
    inclusive_end: InclusiveEndOption = False,
    date_format: DateFormatOption = None,
    century_from: CenturyFromOption = None,
    epoch: EpochOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    timezone: TimezoneOption = None,
    rejects: RejectsOption = None,
    dry_run: DryRunOption = False,
    revive: ReviveOption = False,
    patch: PatchOption = False,
    strict: StrictOption = None,
    defer_graph: DeferGraphOption = False,
    batch_size: BatchSizeOption = BATCH_ELEMENTS,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Validate records and store them. If one is bad, none is stored. Safe to run again."""
    _load(
        lambda store, options: store.pin(*files, **options),
        _store_options(locals()),
        f"Mend and pin {rejects}, which says why.",
        project,
        as_json,
    )


@app.command(epilog="Example: ontopin sync staff staff.csv --type Person --as-of 2024-07-01")
def sync(
    feed: Annotated[str, typer.Argument(metavar="FEED", help="The name of the files' source.")],
    files: Files,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the extract was taken. By default, now."),
    ] = None,
    max_ended: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="The most elements that it may end. By default, half."
        ),
    ] = None,
    type: TypeOption = None,
    format: FormatOption = None,
    map: MapOption = None,
    columns: ColumnsOption = None,
    sheet: SheetOption = None,
    null: NullOption = None,
    backslash_escapes: BackslashEscapesOption = False,
    inclusive_end: InclusiveEndOption = False,
    date_format: DateFormatOption = None,
    century_from: CenturyFromOption = None,
    epoch: EpochOption = None,
    decimal: DecimalOption = None,
    encoding: EncodingOption = None,
    timezone: TimezoneOption = None,
    rejects: RejectsOption = None,
    dry_run: DryRunOption = False,
    revive: ReviveOption = False,
    patch: PatchOption = False,
    strict: StrictOption = None,
    defer_graph: DeferGraphOption = False,
    batch_size: BatchSizeOption = None,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Load all that a feed knows as of a time. What it held before and now lacks is ended."""
    _load(
        lambda store, options: store.sync(feed, *files, **options),
        _store_options(locals()),
        f"{rejects} says why. Mend the extract, and sync all of it again with the same --as-of.",
        project,
        as_json,
    )


def _store_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's options go by the names of the store's keywords, but for these few."""
    options = {
        k: v for k, v in arguments.items() if k not in ("feed", "files", "project", "as_json")
    }
    options["sources"] = options.pop("source") or ()
    options["map"] = _renamings(options["map"] or [])
    for name in "map", "null", "patch", "inclusive_end", "backslash_escapes":
        options[name] = options[name] or None  # So that a feed's own setting can apply.
    return options


def _load(
    load: Callable[[PinStore, dict[str, Any]], PinResult],
    options: dict[str, Any],
    advice_on_rejects: str,
    project: Path | None,
    as_json: bool,
) -> None:
    follower = Follower()
    first_faults: list[Fault] = []

    def note(rejection: Rejection) -> None:
        first_faults.extend(rejection.faults[: _FAULTS_SHOWN_BESIDE_REJECTS - len(first_faults)])

    callbacks = {"on_reject": note if options["rejects"] else None, "on_progress": follower}
    try:
        with open_store(project) as store, follower:
            result = load(store, options | callbacks)
    except RefusedError as error:
        say(str(error))
        _report_refusal(follower.result, as_json)
        raise typer.Exit(1) from error
    except KeyboardInterrupt:
        say(f"Interrupted. {_committed(follower.result)} Run it again to finish.")
        raise
    except (OntopinError, OSError):
        if follower.result.commit:
            say(f"Stopped. {_committed(follower.result)} Run it again to finish.")
        raise

    for fault in first_faults:
        say(str(fault))
    if options["dry_run"]:
        say("This is a dry run: the counts are what would be stored.")
    print_result(result, as_json)
    if result.rejected:
        say(f"{_records(result.rejected)} rejected. {advice_on_rejects}")
        raise typer.Exit(1)


def _renamings(pairs: list[str]) -> dict[str, list[str]]:
    renamings: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, name = pair.rpartition("=")
        if not equals:
            problem = "write COLUMN=NAME, or COLUMN= to drop it."
            raise typer.BadParameter(problem, param_hint="--map")
        renamings.setdefault(column, []).append(name)
    return renamings


def _report_refusal(result: PinResult, as_json: bool) -> None:
    if result.rejected:
        say(
            f"{_records(result.rejected)} refused. {_committed(result)} "
            "To store the others, add --rejects FILE."
        )
    if as_json:
        print_json(result)


def _committed(result: PinResult) -> str:
    return (
        f"Elements committed so far: {summary(result)}."
        if result.commit
        else "Nothing was committed."
    )


def _records(count: int) -> str:
    return f"{count:,} record{' was' if count == 1 else 's were'}"

"""Commands that write: `pin`, `end` and `retract`."""

from pathlib import Path
from typing import Annotated

import typer

from ...ontology.errors import Fault, OntopinError, RefusedError
from ...pinning.model.records import Rejection
from ...pinning.write.results import PinResult
from ...pinning.write.settings import RunSettings
from .options import (
    AgentOption,
    JsonOption,
    ProjectOption,
    ReferenceArgument,
    SourceOption,
    open_store,
)
from .output import print_json, print_result, say, summary
from .progress import Follower

app = typer.Typer()

_FAULTS_SHOWN_BESIDE_REJECTS = 20


@app.command(epilog="Example: ontopin pin people.csv --type Person --map 'Full name=name'")
def pin(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="JSON Lines, JSON, CSV, TSV, Parquet or RDF. Give - for standard input.",
        ),
    ],
    type: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Of a table's rows, and of JSON records without one."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="jsonl, json, csv, tsv, parquet, ttl, nt, nq, trig, jsonld or rdf. "
            "By default, as the file's name ends; jsonl for standard input.",
        ),
    ] = None,
    map: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=NAME", help="Rename a column; COLUMN= drops it. May be given again."
        ),
    ] = None,
    date_format: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="A table's dates, like DD/MM/YYYY or %m/%d/%y."),
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar=".|,", help="A table's decimal mark.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Like cp1252. By default, UTF-8.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="For times without an offset, like Europe/Paris."),
    ] = None,
    rejects: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Pin the sound records, and write the others here with reasons."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, but store nothing.")
    ] = False,
    revive: Annotated[
        bool, typer.Option("--revive", help="Allow records of elements that were retracted.")
    ] = False,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Elements in each commit.")
    ] = RunSettings.batch_size,
    agent: AgentOption = None,
    source: SourceOption = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Validate records and store them. If one is bad, none is stored. Safe to run again."""
    renamed = dict(_renaming(pair) for pair in map or ())
    follower = Follower()
    first_faults: list[Fault] = []

    def note(rejection: Rejection) -> None:
        first_faults.extend(rejection.faults[: _FAULTS_SHOWN_BESIDE_REJECTS - len(first_faults)])

    try:
        with open_store(project) as store, follower:
            result = store.pin(
                *files,
                type=type,
                format=format,
                map=renamed,
                date_format=date_format,
                decimal=decimal,
                encoding=encoding,
                timezone=timezone,
                rejects=rejects,
                dry_run=dry_run,
                revive=revive,
                batch_size=batch_size,
                agent=agent,
                sources=source or (),
                on_reject=note if rejects else None,
                on_progress=follower,
            )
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
    if dry_run:
        say("This is a dry run: the counts are what would be stored.")
    print_result(result, as_json)
    if result.rejected:
        say(f"{_records(result.rejected)} rejected. Mend and pin {rejects}, which says why.")
        raise typer.Exit(1)


def _renaming(pair: str) -> tuple[str, str | None]:
    column, equals, name = pair.rpartition("=")
    if not equals:
        raise typer.BadParameter("write COLUMN=NAME, or COLUMN= to drop it.", param_hint="--map")
    return column, name or None


def _report_refusal(result: PinResult, as_json: bool) -> None:
    if result.rejected:
        say(
            f"{_records(result.rejected)} refused. {_committed(result)} "
            "To pin the others, add --rejects FILE."
        )
    if as_json:
        print_json(result)


def _committed(result: PinResult) -> str:
    return f"Committed so far: {summary(result)}." if result.commit else "Nothing was committed."


def _records(count: int) -> str:
    return f"{count:,} record{' was' if count == 1 else 's were'}"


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

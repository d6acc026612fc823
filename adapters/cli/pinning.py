"""Commands that load records: `pin` and `sync`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer

from ...ontology.errors import Fault, OntopinError, RefusedError
from ...pinning.gate.results import PinResult
from ...pinning.ledger.records import Rejection
from ..api import PinStore
from ..options.writes import FileOptions, SyncOptions
from .amending import list_dependents
from .options import JsonOption, ProjectOption, open_store, with_options
from .outcome import FailedError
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


@app.command(epilog="Example: ontopin pin people.csv --type Person --map 'Full name=name'")
@with_options
def pin(
    files: Files,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[FileOptions],
) -> None:
    """Validate records and store them. If one is bad, none is stored. Safe to run again."""
    _load(
        lambda store, options: store.pin(*files, **options),
        {**options},
        f"Mend and pin {options.get('rejects')}, which says why.",
        project,
        as_json,
    )


@app.command(epilog="Example: ontopin sync staff staff.csv --type Person --as-of 2024-07-01")
@with_options
def sync(
    feed: Annotated[str, typer.Argument(metavar="FEED", help="The name of the files' source.")],
    files: Files,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[SyncOptions],
) -> None:
    """Load all that a feed knows as of a time. What it held before and now lacks is ended."""
    _load(
        lambda store, options: store.sync(feed, *files, **options),
        {**options},
        f"{options.get('rejects')} says why. Mend the extract, and sync all of it again with the "
        "same --as-of.",
        project,
        as_json,
    )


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

    callbacks = {"on_reject": note if options.get("rejects") else None, "on_progress": follower}
    try:
        with open_store(project) as store, follower:
            result = load(store, options | callbacks)
    except (OntopinError, OSError, KeyboardInterrupt) as error:
        _tell_what_is_stored(error, follower.result, as_json)
        raise

    for fault in first_faults:
        say(str(fault))
    if options.get("dry_run"):
        say("This is a dry run: the counts are what would be stored.")
    list_dependents(result, as_json, bool(options.get("dry_run")))
    print_result(result, as_json)
    if result.rejected:
        problem = f"{_records(result.rejected)} rejected."
        raise FailedError(problem, hint=advice_on_rejects, code="partial", faults=first_faults)


def _tell_what_is_stored(error: BaseException, result: PinResult, as_json: bool) -> None:
    """The counts of a run that stored nothing would only mislead, so they are left out."""
    if isinstance(error, RefusedError) and result.rejected:
        # A fault that is no record's, as when an extract drops a row, cannot be set aside.
        are_all_of_records = all(fault.file or fault.line for fault in error.faults)
        advice = " To store the others, add --rejects FILE." if are_all_of_records else ""
        error.add_note(f"{_records(result.rejected)} refused. Nothing was committed.{advice}")
        error.hint = error.hint or advice.strip() or None
    elif result.commit:
        error.add_note(f"The whole run was stored: {summary(result)}.")
    elif isinstance(error, KeyboardInterrupt) and not hasattr(error, "__notes__"):
        error.add_note("Nothing was committed.")  # Or a remote store has noted that it cannot tell.
    if as_json and result.commit:
        print_json(result)
    elif as_json and isinstance(error, RefusedError):
        print_json({"rejected": result.rejected, "commit": None})


def _records(count: int) -> str:
    return f"{count:,} record{' was' if count == 1 else 's were'}"

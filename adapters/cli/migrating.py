"""The command that brings stored elements up to the model: `migrate`."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ..options.writes import MigrateOptions
from .modeling import change_rows
from .options import (
    JsonOption,
    ProjectOption,
    open_store,
    with_options,
)
from .output import print_result, print_table

app = typer.Typer()

_EXAMPLES = 3


@app.command(epilog="Example: ontopin migrate --with split.py --dry-run")
@with_options
def migrate(
    script: Annotated[
        Path | None,
        typer.Option(
            "--with", metavar="FILE.py", help="Its migrate(record) gives each record's new ones."
        ),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
    **options: Unpack[MigrateOptions],
) -> None:
    """Rewrite, as new versions, all that the model now reads differently. The history stays."""
    with open_store(project) as store:
        result = store.migrate(script, **options)
    if result.steps and not as_json:
        rows = (row for step in result.steps for row in change_rows(step, _EXAMPLES))
        print_table(("subject", "step, and the elements that it touches"), rows)
    heading = "Would migrate" if options.get("dry_run") else "Migrated"
    has_work = result.created or result.updated or result.commit
    print_result(result, as_json, heading if has_work else "Nothing to migrate")

"""The `test` command."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ...ontology.names import counted, printable
from ..api import PinStore
from ..openlineage.reporting import unreported
from ..project.project import Project
from .options import JsonOption, ProjectOption, mention_errors
from .output import print_json_lines

app = typer.Typer()


@app.command("test", epilog="Example: ontopin test --strict")
def run_model_tests(
    strict: Annotated[
        bool, typer.Option("--strict", help="Also refuse data that is only incomplete.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Run the project's tests in memory, with no database. A failure exits 1.

    The files in tests/valid must load together, and each in tests/invalid must be refused on top of
    them. Each tests/questions/NAME.rq must be true, or give the rows of NAME.csv.
    """
    from ..model_tests.suite import run_tests

    found = Project.find(project)
    found.model_files()  # It raises if there are none.
    catalog, error_count = found.model
    mention_errors(error_count)
    folder = Path(os.path.relpath(found.root / "tests"))
    count = failures = 0
    # `strict = false` is not followed, since a test could then tell nothing from a contradiction.
    with PinStore(catalog, strict=strict or found.config.strict or None) as store, unreported():
        for outcome in run_tests(folder, store):
            count += 1
            failures += not outcome.ok
            if as_json:
                print_json_lines([outcome._asdict()])
            else:
                lines = f"{outcome.name}: {outcome.message}".split("\n")
                print("ok  " if outcome.ok else "FAIL", "\n       ".join(map(printable, lines)))
    if not as_json:
        print(f"Ran {counted(count, 'test')}: {failures:,} failed.")
    if failures:
        raise typer.Exit(1)

"""Commands for the modeler: `init`, `generate`, `schema diff` and `migrate`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from ...ontology.errors import InputError, ModelError
from ...ontology.names import counted, local_name, printable
from ..options.writes import MigrateOptions
from ..project.project import Project, service_address
from .checking import EncodingOption
from .options import JsonOption, ProjectOption, mention_errors, open_store, with_options
from .outcome import FailedError
from .output import print_json, print_json_lines, print_result, print_table, say, with_remainder

if TYPE_CHECKING:
    from ...pinning.migration.tally import SchemaChange

app = typer.Typer()
schema = typer.Typer(help="The model and the store.", no_args_is_help=True)
app.add_typer(schema, name="schema")

_DIFF_LINES = 40
_ELEMENTS_SHOWN_PER_STEP = 3


@app.command(epilog="Example: ontopin init staff --ontology staff.ttl --shapes staff.shapes.ttl")
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")],
    ontology: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A gUFO ontology or an OntoUML export. May be given again."
        ),
    ] = None,
    shapes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="SHACL shapes to copy in. May be given again."),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            metavar="IRI", help="Starts every element's IRI. By default, from the ontology's."
        ),
    ] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a project. With no ontology, it starts from the bundled model."""
    from ..project.scaffold import create_project

    project = create_project(folder, ontology or (), shapes or (), namespace, encoding)
    if as_json:
        print_json({"project": str(folder), "namespace": project.config.namespace})
        return
    print(
        f"Made the project {printable(str(folder))}, with the namespace {project.config.namespace}."
    )
    print("In it, run `ontopin check`, `ontopin test`, `ontopin generate` and `ontopin pin FILE`.")


@app.command(epilog="Example: ontopin generate --check")
def generate(
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; show what has drifted, and exit 1.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Write generated/: the stereotype map, DDL, pydantic models, JSON Schema and reference.

    For an OntoUML model, also write it as gUFO, in Turtle.
    """
    from ..project.scaffold import drifted, write_files

    found = Project.find(project)
    catalog, graph = found.read_model()
    mention_errors(found.error_count(catalog, graph))
    files = drifted(found, catalog, graph)
    if not check:
        write_files(files)
    names = [os.path.relpath(path, found.root) for path in files]
    if as_json:
        print_json({"drifted" if check else "written": names})
    elif not files:
        print("generated/ is up to date.")
    for name, (path, text) in () if as_json else zip(names, files.items(), strict=True):
        if not check:
            print(f"wrote {name}")
        elif path.is_file():
            print(f"{name} has drifted")
            _print_drift(path.read_text(encoding="utf-8", errors="replace"), text)
        else:
            print(f"{name} is missing")
    if files and check:
        hint = "Run `ontopin generate` to bring it up to date."
        raise FailedError("generated/ has drifted.", hint=hint, code="drifted")


def _print_drift(stored: str, wanted: str) -> None:
    from difflib import unified_diff
    from itertools import islice

    lines = unified_diff(stored.split("\n"), wanted.split("\n"), n=0, lineterm="")
    header_lines = 2
    for line in islice(lines, header_lines, header_lines + _DIFF_LINES):
        print(f"  {printable(line)}")


def _refuse_inside_a_project() -> None:
    """A service compares its own files, and so would pass whatever has been edited here."""
    with suppress(ModelError):
        raise InputError(
            f"the service at ONTOPIN_URL cannot compare the files of {Project.find().root}.",
            hint="Add --project DIR for those, or leave that folder to compare the service's own.",
            code="local-only",
        )


@schema.command("diff", epilog="Example: ontopin schema diff --check")
def schema_diff(
    start: Annotated[
        str | None,
        typer.Argument(metavar="[FROM]", help="Compare the model of this commit or time."),
    ] = None,
    end: Annotated[
        str | None,
        typer.Argument(metavar="[TO]", help="With that of this one. By default, with the files."),
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1 if a stored element is unmigrated or would fail."),
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Compare the model's files with the catalogs that the stored elements were written under.

    Exits 1 if the store would refuse them, because they change the identity of what it holds.
    With FROM, it compares two models and lists no elements.
    """
    if check and start is not None:
        raise typer.BadParameter("--check looks at the stored elements. Leave out FROM and TO.")
    if end is None and project is None and service_address():
        _refuse_inside_a_project()
    with open_store(project) as store:
        changes = store.schema_diff(start, end)
    if as_json:
        print_json_lines(changes)
    elif not changes:
        print("No change: the store agrees with the model." if start is None else "No change.")
    else:
        rows = (
            ("" if number else change.impact, *row)
            for change in changes
            for number, row in enumerate(_change_rows(change))
        )
        about = "change, and the stored elements that it touches" if start is None else "change"
        print_table(("impact", "subject", about), rows)
    impacts = {change.impact for change in changes if change.element_count}
    if "migration" in impacts:
        say("Run `ontopin migrate` to rewrite the stored elements.")
    if "identity-breaking" in impacts or (check and impacts):
        raise typer.Exit(1)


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
        rows = (
            row for step in result.steps for row in _change_rows(step, _ELEMENTS_SHOWN_PER_STEP)
        )
        print_table(("subject", "step, and the elements that it touches"), rows)
    heading = "Would migrate" if options.get("dry_run") else "Migrated"
    has_work = result.created or result.updated or result.commit
    print_result(result, as_json, heading if has_work else "Nothing to migrate")


def _change_rows(change: "SchemaChange", most_elements: int | None = None) -> list[tuple[str, str]]:
    count = f" ({counted(change.element_count, 'element')})" if change.element_count else ""
    details = with_remainder(change.elements[:most_elements], change.element_count)
    if change.suggestion:
        details = [f"If that is a rename, declare: {change.suggestion}", *details]
    return [
        (local_name(change.subject), change.message + count),
        *(("", f"  {detail}") for detail in details),
    ]

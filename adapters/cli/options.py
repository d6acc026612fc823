"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ...ontology.names import counted
from ...pinning.read.display_names import DisplayNames
from ..api import PinStore, ledger_of
from ..project.project import Project
from .output import warn

ProjectOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The project's folder. By default, the working folder or one above."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON; for a list, JSON Lines.")]
ReferenceArgument = Annotated[
    str, typer.Argument(metavar="REF", help="Type/id, an IRI or an identity hash.")
]
ValidAtOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="The time in the world. By default, now.")
]
KnownAtOption = Annotated[
    str | None,
    typer.Option(metavar="TIME|COMMIT", help="Leave out what was recorded later. By default, now."),
]
TypeOption = Annotated[
    str | None, typer.Option("--type", metavar="TYPE", help="Only this type and its subtypes.")
]
AgentOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who says so. By default, your user name.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Check and count, but store nothing.")
]
StrictOption = Annotated[
    bool | None,
    typer.Option(
        "--strict/--no-strict",
        help="Refuse what makes the graph break its model. By default, as ontopin.toml says.",
        show_default=False,
    ),
]
SourceOption = Annotated[
    list[str] | None, typer.Option(metavar="IRI", help="What it rests on. May be given again.")
]


def open_store(project: Path | None) -> PinStore:
    return Project.find(project).open()


def display_names(store: PinStore) -> DisplayNames:
    return DisplayNames(ledger_of(store))


def mention_errors(error_count: int) -> None:
    """Half of real ontologies break a rule, so a command that needs the model goes on."""
    if error_count:
        errors = counted(error_count, "error")
        warn(f"the model has {errors}; going on anyway. `ontopin check` lists them.")

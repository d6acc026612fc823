"""The `ontopin` command: its subcommands, and the exit status of each kind of error."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ...ontology.errors import BackendError, OntopinError
from . import (
    amending,
    checking,
    database,
    demo,
    erasing,
    feeds,
    memory,
    modeling,
    pinning,
    questions,
    reading,
    repairing,
    serving,
    sparql,
    testing,
    trust,
    validating,
)
from .options import ProjectOption
from .output import printing_logged_warnings, say

REFUSED = 1
BACKEND_UNAVAILABLE = 3
INTERRUPTED = 130


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            with printing_logged_warnings():
                return super().invoke(ctx)
        except OntopinError as error:
            say(str(error))
            raise typer.Exit(
                BACKEND_UNAVAILABLE if isinstance(error, BackendError) else REFUSED
            ) from error
        except BrokenPipeError:
            raise  # The program that reads our output has stopped. Typer then exits quietly.
        except OSError as error:
            say(f"{error.filename}: {error.strerror}." if error.filename else str(error))
            raise typer.Exit(REFUSED) from error
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None


app = typer.Typer(
    cls=_Commands,
    help="From a gUFO ontology to a validated, bitemporal, provenance-stamped graph.",
    epilog="Example: ontopin demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    demo,
    modeling,
    checking,
    testing,
    pinning,
    amending,
    erasing,
    feeds,
    reading,
    sparql,
    questions,
    validating,
    trust,
    repairing,
    serving,
    memory,
    database,
):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ontopin {version('ontopin')}")
        raise typer.Exit


@app.callback()
def _shared_options(
    context: typer.Context,
    project: ProjectOption = None,
    _version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    # So that --project means the same before a subcommand as after it.
    def defaults(command: object) -> dict[str, Any]:
        below: dict[str, object] = getattr(command, "commands", {})
        return {"project": project, **{name: defaults(sub) for name, sub in below.items()}}

    context.default_map = defaults(context.command)

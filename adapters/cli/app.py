"""The `ontopin` command: its subcommands, and the options that they share."""

from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from . import (
    amending,
    checking,
    database,
    demo,
    erasing,
    feeds,
    following,
    memory,
    modeling,
    pinning,
    proving,
    questions,
    reading,
    repairing,
    serving,
    sparql,
    testing,
    tokens,
    trust,
    validating,
)
from .options import ProjectOption
from .outcome import reporting


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Wrong usage must be reported as JSON too, so this cannot wait for the parser.
        ctx.meta["wants_json"] = "--json" in takewhile("--".__ne__, args)
        with reporting(ctx.meta["wants_json"]):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with reporting(ctx.meta["wants_json"]):
            return super().invoke(ctx)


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
    following,
    sparql,
    questions,
    validating,
    trust,
    proving,
    repairing,
    serving,
    tokens,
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

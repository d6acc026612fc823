"""Commands for agent memory: `hindsight sync` and `hindsight recall`."""

import sys
from typing import Annotated

import typer

from ...ontology.errors import Fault
from .options import JsonOption, ProjectOption, display_names, local_project
from .outcome import FailedError
from .output import print_json, print_json_lines, print_table, say, warn

app = typer.Typer()
hindsight = typer.Typer(
    help="Pinned context as agent memory, in the Hindsight server that HINDSIGHT_URL, "
    "HINDSIGHT_BANK and HINDSIGHT_TOKEN_FILE name.",
    no_args_is_help=True,
)
app.add_typer(hindsight, name="hindsight")


@hindsight.command(epilog="Example: ontopin hindsight sync")
def sync(
    full: Annotated[
        bool, typer.Option("--full", help="Send everything again, as after restoring a backup.")
    ] = False,
    timeout: Annotated[
        int, typer.Option(ge=0, metavar="SECONDS", help="How long to wait for each batch.")
    ] = 600,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Send the text that has changed since the last sync, and delete what is no longer live."""
    from ..hindsight import open

    def show_progress(sent: int) -> None:
        if sys.stderr.isatty():
            print(f"{sent:,} sent", end="\r", file=sys.stderr)

    with open(local_project(project, "hindsight").root, on_warning=warn) as memory:
        result = memory.sync(full=full, timeout=timeout, on_progress=show_progress)
        names = display_names(memory.store)
        faults = [
            Fault(f"{names(each.ontology_iri)}: {each.reason}", code="refused")
            for each in result.refused
        ]
    for fault in faults:
        say(str(fault))
    if as_json:
        print_json(result)
    else:
        counts = f"{result.sent:,} sent, {result.deleted:,} deleted"
        if result.refused:
            counts += f", {len(result.refused):,} refused (to be tried again)"
        print(f"{counts}; commit {result.commit}")
    if faults:
        hint = "The next sync tries them again."
        raise FailedError("Hindsight refused some texts.", hint=hint, code="partial", faults=faults)


@hindsight.command(
    epilog='Example: ontopin hindsight recall "why keep drafts?" --about DecisionRecord/keep-drafts'
)
def recall(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="A question, or some words.")],
    about: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REF",
            help="The item. May be given again. By default, every item that has been synced.",
        ),
    ] = None,
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="A tag, like life-context. May be given again."),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only memories with this metadata."),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="At most this many memories.")] = 10,
    max_tokens: Annotated[
        int, typer.Option(metavar="N", help="How much text to ask Hindsight for.")
    ] = 4096,
    stale: Annotated[
        bool, typer.Option("--stale", help="Also show memories that the ledger has overtaken.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Find memories by meaning, and check each against the ledger."""
    from ..hindsight import open

    details = dict(pair.split("=", 1) for pair in where or () if "=" in pair)
    if len(details) < len(where or ()):
        raise typer.BadParameter("write KEY=VALUE, and each key once.", param_hint="--where")
    with open(local_project(project, "hindsight").root, on_warning=warn) as memory:
        result = memory.recall(
            query,
            about=about or (),
            tags=tags or (),
            where=details,
            limit=limit,
            max_tokens=max_tokens,
            stale=stale,
        )
        names = display_names(memory.store)
        rows = [(m.status, " ".join(map(names, m.elements)), m.text) for m in result.memories]
    if result.dropped:
        warn(f"{result.dropped:,} stale left out. See them with --stale, or sync to clear them.")
    if as_json:
        return print_json_lines(result.memories)
    return print_table(("status", "element", "memory"), rows)

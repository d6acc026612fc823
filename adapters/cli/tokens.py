"""Commands for the named tokens of `serve`: `token add`, `token list` and `token revoke`."""

from typing import Annotated

import typer

from ...ontology.names import printable
from ..serve.tokens import NamedToken, Tokens
from .options import JsonOption, ProjectOption, local_project
from .output import print_json, print_json_lines, print_table, say

app = typer.Typer()
token = typer.Typer(help="Who may use `serve`.", no_args_is_help=True)
app.add_typer(token, name="token")

NameArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="The token's name, which is the agent of its writes.")
]


@token.command(epilog="Example: ontopin token add nightly --feed payroll")
def add(
    name: NameArgument,
    read_only: Annotated[bool, typer.Option("--read-only", help="It may only read.")] = False,
    feeds: Annotated[
        list[str] | None,
        typer.Option(
            "--feed", metavar="NAME", help="It may write only to this feed. May be given again."
        ),
    ] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Make a token and print it. Only its hash is kept, so it cannot be shown again."""
    from ..options.feeds import check_feed_name

    found = local_project(project, "token")
    for feed in feeds or ():
        check_feed_name(feed, found.config.feeds)
    made = Tokens(found.state_folder).add(name, read_only, feeds or ())
    if as_json:
        return print_json({"name": name, "token": made})
    print(made, flush=True)
    return say("Give this to its user as ONTOPIN_TOKEN. It cannot be shown again.")


@token.command("list", epilog="Example: ontopin token list --json")
def list_(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """List the named tokens, with what each may do."""
    tokens = Tokens(local_project(project, "token").state_folder).all()
    if as_json:
        return print_json_lines(each.model_dump(mode="json", exclude={"sha256"}) for each in tokens)
    rows = ((each.name, _writes(each), each.created_at) for each in tokens)
    return print_table(("name", "may write", "created"), rows)


@token.command(epilog="Example: ontopin token revoke nightly")
def revoke(name: NameArgument, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Take a token away. A running service refuses it from its next request on."""
    Tokens(local_project(project, "token").state_folder).revoke(name)
    if as_json:
        return print_json({"name": name})
    return print(f"Revoked the token {printable(name)}.")


def _writes(token: NamedToken) -> str:
    if token.feeds:
        return f"to {', '.join(token.feeds)}"
    return "nothing" if token.read_only else "anything"

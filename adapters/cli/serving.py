"""The `serve` command."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..http.limits import UPLOAD_MIB
from ..options.reads import QUERY_SECONDS
from ..project.project import Project
from .options import ProjectOption, mention_errors
from .output import is_our_warning, say

app = typer.Typer()


@app.command(epilog="Example: ontopin serve --port 8000")
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(ge=0, le=65535, metavar="N", help="0 takes a free port.")
    ] = 8000,
    token_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Holds the token that allows all. By default, one is made in .ontopin/token.",
        ),
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let in every user of this machine, on 127.0.0.1.")
    ] = False,
    query_timeout: Annotated[
        float, typer.Option(ge=0.1, le=86_400, metavar="SECONDS", help="For a SPARQL query.")
    ] = QUERY_SECONDS,
    upload_limit: Annotated[
        int, typer.Option(ge=1, metavar="MIB", help="For all the input of one remote write.")
    ] = UPLOAD_MIB,
    project: ProjectOption = None,
) -> None:
    """Serve the HTTP API, the SPARQL endpoint and the explorer, until interrupted."""
    from ..http.following import FollowedProject
    from ..serve.access import Access
    from ..serve.app import create_app
    from ..serve.server import LOOPBACK, address_of, listen, server_for
    from ..serve.signing_in import SIGN_IN_PATH
    from ..serve.tokens import Tokens, own_token_file, read_token

    if no_token and token_file:
        raise typer.BadParameter("give either --token-file or --no-token.")
    found = Project.find(project)
    own_file = None if no_token or token_file else own_token_file(found.state_folder)
    token = read_token(file) if (file := token_file or own_file) else None
    access = Access(token, Tokens(found.state_folder), is_password=bool(token_file))
    # A client that names no agent must not be recorded as the user who runs the service.
    with (
        listen(host, port, has_token=not no_token) as listener,
        FollowedProject(found, "http-client") as followed,
    ):
        mention_errors(found.model.error_count)
        server = server_for(
            create_app(
                followed, access, query_seconds=query_timeout, upload_limit=upload_limit * 2**20
            )
        )
        log = logging.StreamHandler()
        log.addFilter(lambda record: not is_our_warning(record))  # Those are printed already.
        logging.basicConfig(format="%(asctime)s %(message)s", handlers=[log])
        logging.getLogger("uvicorn.access").setLevel(logging.INFO)
        # So that a service manager's stop also closes the store and its query workers.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(address := address_of(listener), flush=True)
        if own_file:
            here = address.replace("//0.0.0.0:", f"//{LOOPBACK}:").replace("//[::]:", "//[::1]:")
            link = f"{here}{SIGN_IN_PATH}?code={access.new_link_code()}"
            print(f"This link signs one browser in: {link}", flush=True)
            say(f"Programs need the token in {own_file}, or one from `ontopin token add`.")
        with suppress(KeyboardInterrupt):
            server.run([listener])

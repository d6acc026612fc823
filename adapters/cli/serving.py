"""The `serve` command."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..options.reads import QUERY_SECONDS
from ..project.project import Project
from .options import ProjectOption, mention_errors
from .output import is_our_warning

app = typer.Typer()


@app.command(epilog="Example: ontopin serve --port 8000")
def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other address needs --token-file.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free port.")
    ] = 8000,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Holds the bearer token that every request must send."),
    ] = None,
    query_timeout: Annotated[
        float, typer.Option(min=0.1, max=86_400, metavar="SECONDS", help="For a SPARQL query.")
    ] = QUERY_SECONDS,
    project: ProjectOption = None,
) -> None:
    """Serve the HTTP API, the SPARQL endpoint and the explorer, until interrupted."""
    from ..http.following import FollowedProject
    from ..serve.app import create_app
    from ..serve.server import address_of, listen, read_token, server_for

    token = read_token(token_file) if token_file else None
    found = Project.find(project)
    # A client that names no agent must not be recorded as the user who runs the service.
    with listen(host, port, token) as listener, FollowedProject(found, "http-client") as followed:
        mention_errors(found.model.error_count)
        server = server_for(create_app(followed, token=token, query_seconds=query_timeout))
        log = logging.StreamHandler()
        log.addFilter(lambda record: not is_our_warning(record))  # Those are printed already.
        logging.basicConfig(format="%(asctime)s %(message)s", handlers=[log])
        logging.getLogger("uvicorn.access").setLevel(logging.INFO)
        # So that a service manager's stop also closes the store and its query workers.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(address_of(listener), flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])

"""Commands for the database: `db status`, `db start`, `db stop` and `db rebuild`."""

from contextlib import closing

import typer

from ..project import Project
from .options import JsonOption, ProjectOption, open_store
from .output import print_json, print_table

app = typer.Typer()
db = typer.Typer(help="The project's ArcadeDB.", no_args_is_help=True)
app.add_typer(db, name="db")


@db.command(epilog="Example: ontopin db status --json")
def status(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Say whether the database is running, and how to reach it."""
    _print_status(Project.find(project), as_json)


@db.command(epilog="Example: ontopin db start")
def start(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Start the local database, as any command does; on an outside server, make the store."""
    found = Project.find(project)
    with closing(found.database()) as backend:
        backend.create()
    _print_status(found, as_json)


@db.command(epilog="Example: ontopin db stop")
def stop(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Stop the local database. It also stops by itself when nothing has used it for a while."""
    was_running = Project.find(project).local_server().stop()
    if as_json:
        print_json({"running": False, "stopped": was_running})
    else:
        print(
            "Stopped the local database." if was_running else "The local database was not running."
        )


@db.command(epilog="Example: ontopin db rebuild")
def rebuild(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Make the live graph again from the ledger, which stays as it is."""
    with open_store(project) as store:
        result = store.rebuild()
    if as_json:
        print_json(result)
    else:
        print(f"Rebuilt the live graph. Vertices: {result.vertices:,}.")


def _print_status(project: Project, as_json: bool) -> None:
    from ..storage.arcadedb.client import Client

    pid = None
    if endpoint := project.settings.outside_server():
        with closing(Client(endpoint)) as client:
            is_running = client.is_ready()
    else:
        server = project.local_server()
        process, endpoint = server.process(), server.endpoint()
        pid, is_running = process and process.pid, endpoint is not None
    fields = {
        "running": is_running,
        "url": endpoint and endpoint.url,
        "database": endpoint and endpoint.database,
        "user": endpoint and endpoint.user,
        "password_file": endpoint and str(endpoint.password_file),
        "pid": pid,
    }
    if as_json:
        print_json(fields)
    else:
        shown = fields | {"running": "yes" if is_running else "no"}
        print_table((), ((name, value) for name, value in shown.items() if value is not None))

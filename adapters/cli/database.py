"""Commands for the database: `db status`, `db start`, `db stop`, `db catch-up` and `db rebuild`."""

from contextlib import closing
from typing import TYPE_CHECKING

import typer

from ...ontology.errors import BackendError
from ...ontology.instants import instant_text
from ...ontology.names import counted
from ...pinning.gate.results import PinResult, Progress
from ..project.project import Project
from .options import JsonOption, ProjectOption, local_project
from .output import print_json, print_table
from .progress import Follower

if TYPE_CHECKING:
    from ..arcadedb.endpoint import Endpoint

app = typer.Typer()
db = typer.Typer(help="The project's ArcadeDB.", no_args_is_help=True)
app.add_typer(db, name="db")


@db.command(epilog="Example: ontopin db status --json")
def status(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Say whether the database is running, how to reach it, and how far its live graph lags."""
    _print_status(local_project(project, "db"), as_json)


@db.command(epilog="Example: ontopin db start")
def start(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Start the local database, as any command does; on an outside server, make the store."""
    found = local_project(project, "db")
    with closing(found.database()) as backend:
        backend.create()
    _print_status(found, as_json)


@db.command(epilog="Example: ontopin db stop")
def stop(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Stop the local database. It also stops by itself when nothing has used it for a while."""
    was_running = local_project(project, "db").local_server().stop()
    if as_json:
        print_json({"running": False, "stopped": was_running})
    else:
        print(
            "Stopped the local database." if was_running else "The local database was not running."
        )


@db.command("catch-up", epilog="Example: ontopin db catch-up")
def catch_up(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Bring the live graph up to the present time, and level with writes that deferred it."""
    with local_project(project, "db").open() as store, Follower() as follower:
        result = store.catch_up(
            on_progress=lambda done, total: follower(
                Progress("catching up", done, total, PinResult())
            )
        )
    if as_json:
        print_json(result)
    elif result.commits:
        commits = counted(result.commits, "commit")
        print(f"The live graph took in {commits}, and is level at commit {result.commit}.")
    else:
        print("The live graph is level.")


@db.command(epilog="Example: ontopin db rebuild")
def rebuild(as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Make the live graph again from the ledger, which stays as it is."""
    with local_project(project, "db").open() as store:
        result = store.rebuild()
    if as_json:
        print_json(result)
    else:
        print(f"Rebuilt the live graph. Vertices: {result.vertices:,}.")


def describe_lag(reached: int | None, lag: int) -> str | None:
    """The end of the sentence "The live graph ...", or `None` if the graph is up to date."""
    if reached is None:
        return "is half rebuilt"
    return f"lags by {counted(lag, 'commit')}, at commit {reached}" if lag else None


def _print_status(project: Project, as_json: bool) -> None:
    from ..arcadedb.status import outside_status

    pid = outside = None
    if endpoints := project.settings.outside_endpoints():
        outside = outside_status(endpoints, project.state_folder)
        endpoint, is_running = outside.chosen or endpoints[0], outside.is_running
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
        "problem": outside and outside.problem,
    }
    addresses = [
        {"url": report.endpoint.url, "state": report.state.value, "detail": report.detail}
        for report in (outside.reports if outside else ())
    ]
    is_usable = is_running and not (outside and outside.problem)
    graph = _graph_status(endpoint) if endpoint and is_usable else None
    reached, lag, valid_at = graph or (None, 0, None)
    if as_json:
        print_json(
            fields
            | {
                "graph_commit": reached,
                "graph_lag": graph and lag,
                "graph_valid_at": valid_at,
                "addresses": addresses,
            }
        )
    else:
        shown = fields | {
            "running": "yes" if is_running else "no",
            "live_graph": graph and (describe_lag(reached, lag) or "level"),
            "graph_valid_at": valid_at,
        }
        print_table((), ((name, value) for name, value in shown.items() if value is not None))
        if addresses:
            print()
            print_table(("address", "state", "detail"), (list(each.values()) for each in addresses))


def _graph_status(endpoint: "Endpoint") -> tuple[int | None, int, str | None] | None:
    """The live graph's commit, its lag and its valid time; `None` if no store can be read.

    Asking the endpoint itself neither starts a local server nor keeps it from going idle.
    """
    from ..arcadedb.backend import ArcadeBackend

    with closing(ArcadeBackend(endpoint)) as backend:
        try:
            last = backend.ledger.horizon().last_commit
            position = backend.graph.position()
        except BackendError:
            return None
    valid_at = position.moment()
    # The graph may also hold a part of a run that is not published yet.
    return (
        position.commit and min(position.commit, last),
        position.lag(last),
        valid_at and instant_text(valid_at),
    )

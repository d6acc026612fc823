"""ontopin on its local ArcadeDB, and the ceiling: the same requests with no Python in between."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx

import ontopin
from ontopin.adapters.project import Project
from ontopin.adapters.scaffold import create_project
from workload import (
    BATCH,
    ONTOLOGY,
    REVIEWS,
    SHAPES,
    Figures,
    bytes_in,
    changed,
    expect,
    mixed,
    people,
    report,
    sampled,
)

_COMMAND_RUNS = 15


@contextmanager
def _fresh_store() -> Generator[tuple[Project, ontopin.PinStore]]:
    """On a server of its own that has just started, so every run pays for warming the JVM."""
    with TemporaryDirectory() as folder:
        project = create_project(Path(folder), [ONTOLOGY, REVIEWS], [SHAPES])
        try:
            with project.open() as store:
                store.pin_graph(people())
                yield project, store
        finally:
            project.local_server().stop()


def run(size: int) -> Figures:
    figures = Figures()
    drafts = [report(n) for n in range(size)]
    changes = [report(n, "active") for n in changed(size)]
    requests: list[bytes] = []
    with _fresh_store() as (project, store):
        expect(store.pin_graph([report(0, "unknown")], on_reject=bool).rejected, 1)
        with _recording(requests), figures.timing("record", size):
            recorded = store.pin_graph(drafts, batch_size=BATCH)
        expect(recorded.created, size)
        with figures.timing("again", size):
            again = store.pin_graph(drafts, batch_size=BATCH)
        expect((again.unchanged, again.commit), (size, None))
        with figures.timing("change", len(changes)):
            expect(store.pin_graph(changes, batch_size=BATCH).updated, len(changes))
        expect(_statuses(store, None)["active"], len(changes))

        with figures.timing("past graph"):
            expect(_statuses(store, recorded.commit), {"draft": size})
        with figures.timing("past element", len(sampled(size))):
            for number in sampled(size):
                past = store.get(f"Report/d{number}", known_at=recorded.commit).properties
                expect((past["size"], past["status"]), (number, "draft"))
        _time_commands(project, figures)
        project.local_server().stop()
        figures.disk = bytes_in(project.state_folder)

    _replay(requests, size, figures)
    records = mixed(size)
    with _fresh_store() as (_, store), figures.timing("mixed", size):
        expect(store.pin_graph(records, batch_size=BATCH).created, size)
    return figures


def _statuses(store: ontopin.PinStore, known_at: int | None) -> Counter[str]:
    reports = store.snapshot("Report", known_at=known_at)
    return Counter(element.properties["status"] for element in reports if element.provenance.agent)


@contextmanager
def _recording(requests: list[bytes]) -> Generator[None]:
    post = httpx.Client.post

    def noting(client: httpx.Client, url: str, *, content: bytes) -> httpx.Response:
        if "/command/" in url:
            requests.append(content)
        return post(client, url, content=content)

    with patch.object(httpx.Client, "post", noting):
        yield


def _replay(requests: list[bytes], size: int, figures: Figures) -> None:
    with _fresh_store() as (project, store):
        server = project.local_server().reach()
        url = f"{server.url}/api/v1/command/{server.database}"
        http = httpx.Client(auth=(server.user, server.password()), timeout=300, trust_env=False)
        with http, figures.timing("ceiling", size):
            for request in requests:
                http.post(url, content=request).raise_for_status()
        expect(_statuses(store, None), {"draft": size})


def _time_commands(project: Project, figures: Figures) -> None:
    """Medians of runs taken in turn, so that both meet the same machine."""
    get = [Path(sys.executable).with_name("ontopin"), "get", "Report/d10", "--json"]
    commands = {"get": get, "imports": [sys.executable, "-c", "import httpx, pydantic"]}
    times: dict[str, list[float]] = {name: [] for name in commands}
    # Both get cached bytecode, as an installed package has, whatever this shell's settings are.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(project.root)}
    for _ in range(_COMMAND_RUNS):
        for name, command in commands.items():
            start = time.perf_counter()
            printed = subprocess.run(
                command, cwd=project.root, env=env, capture_output=True, check=True
            ).stdout
            times[name].append(time.perf_counter() - start)
            if name == "get":
                expect(json.loads(printed)["version"], 2)
    figures.seconds.update({name: statistics.median(runs) for name, runs in times.items()})

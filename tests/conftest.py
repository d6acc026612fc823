"""Fixtures. Every ArcadeDB test uses one real server, which is stopped at the end."""

import json
import os
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import count

import hypothesis
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.server import LocalServer
from ontopin.adapters.cli import app
from ontopin.adapters.memory.backend import MemoryBackend
from support import NAMESPACE, STAFF, Clock, empty_database, staff_catalog
from support.serving import running

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=6, help="How many kills test_kills.py makes.")
    parser.addoption("--seeds", type=int, help="How many seeds test_whole_store.py plays.")


@pytest.fixture(scope="session", autouse=True)
def no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("ARCADEDB_", "PIN_BACKEND", "ONTOPIN_")):
                patch.delenv(name)
        patch.setenv("OPENLINEAGE_DISABLED", "true")
        yield


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer's runner would build every command again for each one that it runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("typer.testing._get_command", cache(get_command))
        yield


class Databases:
    """Empty databases on the one server. Emptying one is quicker than making another."""

    def __init__(self, server):
        self._server = server
        self._numbers = count(1)
        self._idle = []

    def take(self):
        # Tests reach it as an outside server, so it would not see their use, and would stop.
        self._server.note_use()
        if self._idle:
            return self._idle.pop()
        endpoint = replace(self._server.reach(), database=f"test{next(self._numbers)}")
        with closing(ArcadeBackend(endpoint)) as backend:
            backend.create()
        return endpoint

    def give_back(self, endpoint):
        empty_database(endpoint)
        self._idle.append(endpoint)


@pytest.fixture(scope="session")
def databases(tmp_path_factory):
    server = LocalServer(tmp_path_factory.mktemp("server"), idle_seconds=900, memory="1g")
    yield Databases(server)
    server.stop()


@pytest.fixture
def new_database(databases):
    """Makes the endpoint of an empty database, which may hold subtypes from earlier tests."""
    taken = []

    def take():
        taken.append(databases.take())
        return taken[-1]

    yield take
    for endpoint in taken:
        databases.give_back(endpoint)


@pytest.fixture(params=["memory", "arcadedb"])
def new_backend(request):
    """Makes empty backends. A test that uses it runs on both kinds."""
    if request.param == "memory":
        return MemoryBackend
    new_database = request.getfixturevalue("new_database")
    return lambda: ArcadeBackend(new_database())


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(new_backend, clock):
    """An empty store of the staff model, on each backend in turn."""
    with ontopin.PinStore(
        staff_catalog(), backend=new_backend(), clock=clock, agent="tester"
    ) as made:
        yield made


@pytest.fixture
def memory_store(clock):
    return ontopin.PinStore(staff_catalog(), clock=clock, agent="tester")


@pytest.fixture
def arcade_store(new_database, clock):
    """`arcade_store._backend.client` runs plain SQL."""
    backend = ArcadeBackend(new_database())
    with ontopin.PinStore(staff_catalog(), backend=backend, clock=clock, agent="tester") as made:
        yield made


class Cli:
    """Runs the command line in this process. Calling it expects success, unless told `status`."""

    def __call__(self, *arguments, status=0, input=None):
        result = CliRunner().invoke(
            app, [str(a) for a in arguments], input=input, catch_exceptions=False
        )
        assert status in (None, result.exit_code), result.output
        return result

    def json(self, *arguments, **options):
        (only,) = self.lines(*arguments, **options)
        return only

    def lines(self, *arguments, **options):
        printed = self(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.split("\n") if line]


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def outside_database(new_database, monkeypatch):
    """Points every project, in this process and its children, at an empty database."""
    endpoint = new_database()
    monkeypatch.setenv("ARCADEDB_URL", endpoint.url)
    monkeypatch.setenv("ARCADEDB_DATABASE", endpoint.database)
    monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", str(endpoint.password_file))
    return endpoint


@pytest.fixture
def staff_folder(tmp_path, cli, monkeypatch):
    """A project of the staff model, which is also the working folder. It has no database yet."""
    folder = tmp_path / "staff"
    model = "--ontology", STAFF / "staff.ttl", "--shapes", STAFF / "staff.shapes.ttl"
    cli("init", folder, *model, "--namespace", NAMESPACE)
    monkeypatch.chdir(folder)
    yield folder
    LocalServer(folder / ".ontopin", 1, "1g").stop()


@pytest.fixture
def project(staff_folder, outside_database):
    """The staff project, on the shared server."""
    return staff_folder


@pytest.fixture(scope="module")
def serve():
    with running() as served:
        yield served

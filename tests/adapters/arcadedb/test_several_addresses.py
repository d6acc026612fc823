"""Several addresses in ARCADEDB_URL, and lines that fail.

Behind them are real single servers. These tests show the client's part, and none is of a cluster.
"""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from threading import Barrier, Timer

import httpx
import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.nodes import Nodes
from ontopin.adapters.arcadedb.server import LocalServer
from support import catalog_from, person, staff_catalog
from support.relay import Relay, dead_address, is_commit, shorten_waits


@pytest.fixture
def new_relay(outside_database):
    with ExitStack() as stack:
        yield lambda target=outside_database.url: stack.enter_context(Relay(target))


@pytest.fixture
def use(project, monkeypatch):
    return lambda *urls: monkeypatch.setenv("ARCADEDB_URL", ",".join(urls))


def assert_everyone_once(store, people):
    assert sorted((int(e.object_id), e.version) for e in store.snapshot()) == [
        (n, 1) for n in range(people)
    ]
    assert store.verify().ok


def test_a_dead_address_that_never_answered_is_refused_beside_a_single_server(
    use, outside_database, cli
):
    with dead_address() as dead:
        use(dead, outside_database.url)
        assert f"never been an answer from {dead}" in cli("log", status=3).stderr
    use(outside_database.url)
    with ontopin.open() as store:
        assert store.pin_object(person()).version == 1


def test_with_every_address_dead_one_line_names_them(use, cli):
    with dead_address() as first, dead_address() as second:
        use(first, second)
        (line,) = cli("log", status=3).stderr.splitlines()
    assert f"cannot reach ArcadeDB at any address ({first}: down; {second}: down)." in line


def test_db_status_gives_the_state_of_each_address(use, outside_database, cli):
    with dead_address() as dead:
        use(dead, outside_database.url)
        status = cli.json("db", "status")
        shown = cli("db", "status").stdout
    assert (status["running"], status["url"], status["problem"]) == (
        True,
        outside_database.url,
        None,
    )
    assert [(each["url"], each["state"]) for each in status["addresses"]] == [
        (dead, "down"),
        (outside_database.url, "single"),
    ]
    assert "Connection refused" in shown


def test_a_wrong_password_is_not_taken_for_a_dead_address(
    use, new_relay, cli, monkeypatch, project
):
    use(new_relay().url, new_relay().url)
    (project / "password").write_text("not-the-password")
    monkeypatch.setenv("ARCADEDB_USER", "nobody")
    monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", str(project / "password"))
    (line,) = cli("log", status=3).stderr.splitlines()
    assert "turned down the user nobody" in line
    assert "not-the-password" not in line


def test_every_read_asks_for_all_that_was_committed_and_addresses_are_checked_once(use, new_relay):
    first, second = new_relay(), new_relay()
    use(first.url, second.url)
    with ontopin.open() as store:
        store.pin_object(person())
        store.get("Person/dana")
    reads = [headers for path, headers in first.requests if "/query/" in path]
    assert {headers["X-ArcadeDB-Read-Consistency"] for headers in reads} == {"linearizable"}
    assert [path for path, _ in second.requests] == ["/api/v1/server?mode=cluster", "/api/v1/ready"]


@pytest.mark.parametrize("fault", ["cut", "frozen"])
@pytest.mark.parametrize("lost", ["request", "reply"])
@pytest.mark.slow
def test_a_run_goes_on_at_the_next_address(use, new_relay, monkeypatch, fault, lost):
    shorten_waits(monkeypatch, 2)
    first, second = new_relay(), new_relay()
    commits = count(1)

    def fail_at_the_second_commit(body, pass_on):
        if not is_commit(body) or next(commits) != 2:
            return pass_on()
        if lost == "reply":
            pass_on()
        if fault == "cut":
            first.cut()
        first.is_frozen = True
        first.closed.wait()
        return None

    first.intercept = fail_at_the_second_commit
    use(first.url, second.url)
    with ontopin.open() as store:
        result = store.pin_graph(map(person, range(6)), batch_size=2)
        assert (result.created, result.commit, first.is_frozen) == (6, 3, True)
        assert_everyone_once(store, 6)


def test_a_commit_that_a_proxy_refuses_for_its_size_is_split(use, new_relay):
    relay = new_relay()
    use(relay.url)
    with ontopin.open() as store:
        store.pin_object(person(0, "x" * 1_000))  # This commit also holds the model.
        relay.intercept = lambda body, send: httpx.Response(413) if len(body) > 30_000 else send()
        assert store.pin_graph(person(n, "x" * 1_000) for n in range(20)).commit > 2
        assert_everyone_once(store, 20)


def test_the_only_address_is_given_up_when_it_freezes(use, new_relay, cli, monkeypatch):
    shorten_waits(monkeypatch, 0.3)
    relay = new_relay()
    relay.is_frozen = True
    use(relay.url)
    (line,) = cli("log", status=3).stderr.splitlines()
    assert f"ArcadeDB at {relay.url} has not answered for 0.3 seconds." in line


@pytest.mark.slow
def test_a_slow_request_is_not_cut_while_its_server_shows_signs_of_life(
    use, new_relay, outside_database, monkeypatch
):
    shorten_waits(monkeypatch, 2)
    slow = new_relay()
    commits = []

    def dawdle(body, pass_on):
        if is_commit(body):
            commits.append(body)
            time.sleep(3)
        return pass_on()

    slow.intercept = dawdle
    use(slow.url, outside_database.url)
    with ontopin.open() as store:
        assert store.pin_graph([person()]).created == 1
    assert len(commits) == 1


def test_writers_that_come_at_the_same_moment_cannot_together_break_a_constraint(
    outside_database, new_relay
):
    catalog = catalog_from(
        """:Seat a gufo:Kind .
        :code a owl:FunctionalProperty, owl:InverseFunctionalProperty ;
            rdfs:domain :Seat ; rdfs:range xsd:string ."""
    )
    both_ask_for_the_turn = Barrier(2, timeout=60)

    def wait_for_the_other(body, pass_on):
        if b"UPDATE PinLease" in body and next(arrivals) <= 2:
            both_ask_for_the_turn.wait()
        return pass_on()

    def claim(name):
        relay = new_relay()
        relay.intercept = wait_for_the_other
        backend = ArcadeBackend(replace(outside_database, url=relay.url))
        with ontopin.PinStore(catalog, backend=backend, strict=True) as store:
            try:
                store.pin_object({"type": "Seat", "id": name, "properties": {"code": "1A"}})
            except ontopin.RefusedError:
                return "refused"
        return "pinned"

    arrivals = count(1)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(claim, "ab")) == ["pinned", "refused"]
    with ontopin.PinStore(catalog, backend=ArcadeBackend(outside_database)) as store:
        assert len(list(store.snapshot())) == 1
        assert store.verify().ok


@pytest.fixture
def new_server(tmp_path, outside_database):
    """Starts servers of the test's own, with the shared one's password."""
    started = []

    def new_server(name="other"):
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(outside_database.password_file, tmp_path / name / "password")
        started.append(LocalServer(tmp_path / name, idle_seconds=300, memory="256m"))
        started[-1].reach()
        return started[-1]

    yield new_server
    for server in started:
        server.stop()


@pytest.mark.slow
def test_unrelated_servers_are_refused_even_when_one_of_them_is_down(
    use, new_relay, new_server, cli, project
):
    (project / "people.jsonl").write_text(json.dumps(person()))
    ours, theirs = new_relay(), new_relay(new_server().reach().url)
    use(ours.url, theirs.url)
    for command in "log", "pin people.jsonl":
        (line,) = cli(*command.split(), status=3).stderr.splitlines()
        assert f"not one cluster: {ours.url} is the single server adb-" in line
    assert "not one cluster" in cli.json("db", "status")["problem"]
    ours.cut()
    assert f"{ours.url} was last the single" in cli("pin", "people.jsonl", status=3).stderr
    assert not [path for path, _ in ours.requests + theirs.requests if "/command/" in path]


@pytest.mark.slow
def test_a_copy_of_a_servers_folder_is_not_taken_for_that_server(use, new_server, cli, tmp_path):
    original = new_server()
    original.stop()
    shutil.copytree(tmp_path / "other", tmp_path / "copy")
    use(original.reach().url, new_server("copy").reach().url)
    assert "but not the same process" in cli("log", status=3).stderr


@pytest.mark.slow
def test_a_frozen_server_ends_a_command_with_one_line_and_a_second_run_finishes(
    use, new_relay, new_server, cli, project, monkeypatch
):
    server = new_server()
    relay = new_relay(server.reach().url)
    use(relay.url, server.reach().url)
    monkeypatch.setenv("ARCADEDB_DATABASE", "ontopin")
    cli("db", "start")
    (project / "people.jsonl").write_text("\n".join(json.dumps(person(n)) for n in range(6)))
    commits = count(1)

    def freeze_at_the_second_commit(body, pass_on):
        if is_commit(body) and next(commits) == 2:
            server.process().suspend()
        return pass_on()

    relay.intercept = freeze_at_the_second_commit
    with monkeypatch.context() as patch:
        shorten_waits(patch, 3)
        try:
            said = cli("pin", "people.jsonl", "--batch-size", 2, status=3).stderr
        finally:
            server.process().resume()
    assert f"cannot reach ArcadeDB at any address ({relay.url}: silent;" in said
    cli("pin", "people.jsonl")
    with ontopin.open() as store:
        assert_everyone_once(store, 6)


@pytest.mark.slow
def test_killing_the_server_during_writes_loses_no_acknowledged_commit(new_server, new_relay):
    server = new_server()
    endpoint = server.reach()
    acknowledged = []
    for delay in 0, 0.02:
        relay = new_relay(endpoint.url)
        addresses = Nodes([replace(endpoint, url=relay.url), endpoint])
        relay.intercept = killing(server.process(), delay)
        with (
            ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(addresses)) as store,
            pytest.raises(ontopin.BackendError, match="at any address"),
        ):
            acknowledged.extend(store.pin_object(person(f"{delay}-{n}")) for n in count())
        endpoint = server.reach(after_failure=True)
    with ontopin.PinStore(staff_catalog(), backend=ArcadeBackend(endpoint)) as store:
        stored = {element.content_hash for element in store.snapshot()}
        assert len(acknowledged) >= 6
        assert {element.content_hash for element in acknowledged} <= stored
        assert store.verify().ok


def killing(process, delay):
    """Kills it so many seconds into the fourth commit."""
    commits = count(1)

    def intercept(body, pass_on):
        if is_commit(body) and next(commits) == 4:
            Timer(delay, process.kill).start()
        return pass_on()

    return intercept

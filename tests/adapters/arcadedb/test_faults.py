"""Real processes and a real server, killed, crowded and cut off."""

import json
import signal
import socket
import stat
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import psutil
import pytest

import ontopin
from ontopin.adapters.project.project import Project
from ontopin.pinning.gate import turns
from support import live_graph, person
from support.waiting import wait_until

pytestmark = pytest.mark.slow

PEOPLE = 600
CROWDED = 120


def write_people(path, name="P", count=PEOPLE, **more):
    path.write_text(
        "".join(json.dumps(person(n, f"{name}{n}", **more)) + "\n" for n in range(count))
    )
    return path


@pytest.fixture
def start():
    """Starts commands, and leaves none running."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "ontopin", *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process):
    printed, complaints = process.communicate(timeout=240)
    assert process.returncode == 0, complaints
    return json.loads(printed)


def wait_for_commits(store, count):
    """They need not be published. Returns those that are."""
    wait_until(lambda: store._backend.ledger.commits(count - 1, 1))
    return list(store.log())


def assert_everyone_once(store):
    assert sorted((int(e.object_id), e.version) for e in store.snapshot()) == [
        (n, 1) for n in range(PEOPLE)
    ]
    assert sum(commit.entry_count for commit in store.log()) == PEOPLE
    assert store.verify().ok


def test_after_kill_9_of_the_client_a_second_run_starts_at_once(project, start, cli, monkeypatch):
    people = write_people(project / "people.jsonl")
    with ontopin.open(project) as store:
        client = start("pin", people, "--batch-size", 2)
        monkeypatch.setenv("ONTOPIN_WAIT_SECONDS", "0")
        assert wait_for_commits(store, 3) == []
        client.kill()
        client.wait()
        again = cli.json("pin", people)
        assert (again["created"], again["commit"]) == (PEOPLE, 1)
        assert_everyone_once(store)


def test_ctrl_c_takes_the_run_back(project, start):
    with ontopin.open(project) as store:
        client = start("pin", write_people(project / "people.jsonl"), "--batch-size", 1)
        wait_for_commits(store, 3)
        client.send_signal(signal.SIGINT)
        _, said = client.communicate(timeout=120)
        assert client.returncode == 130
        assert said.endswith("Interrupted. Nothing was committed.\n")
        assert "Traceback" not in said
        assert (store._backend.ledger.commits(0, 1), live_graph(store)) == ([], [])


def test_one_project_survives_a_crowd_a_killed_server_and_stale_files(staff_folder, start, cli):
    """One story, because each start of a server takes seconds."""
    server = Project(staff_folder).local_server()
    state = staff_folder / ".ontopin"
    assert stat.S_IMODE(state.stat().st_mode) == 0o700

    # Four start at once on a new project, and pin the same identities.
    files = [
        write_people(staff_folder / f"{n}.jsonl", f"W{n}-", CROWDED, valid_from=f"202{n}-01-01")
        for n in range(4)
    ]
    results = list(
        map(
            finish,
            [
                start("pin", file, "--batch-size", 10, "--json", "--agent", file.stem)
                for file in files
            ],
        )
    )
    java = [
        p
        for p in psutil.process_iter(["name", "cmdline"])
        if p.info["name"] == "java" and str(state) in " ".join(p.info["cmdline"])
    ]
    assert [process.pid for process in java] == [cli.json("db", "status")["pid"]]
    assert {
        c.laddr.ip.removeprefix("::ffff:")
        for c in java[0].net_connections()
        if c.status == "LISTEN"
    } == {"127.0.0.1"}
    assert "-Darcadedb.txWalFlush=1" in java[0].cmdline()
    assert (sum(r["created"] for r in results), sum(r["updated"] for r in results)) == (
        CROWDED,
        3 * CROWDED,
    )

    with ontopin.open(staff_folder) as store:
        for number in range(4):
            held = {
                element.properties["name"]
                for element in store.snapshot(valid_at=f"202{number}-06-01")
            }
            assert held == {f"W{number}-{n}" for n in range(CROWDED)}

        # The server is killed in the middle of a run, which starts another and goes on.
        commits = len(list(store.log()))
        client = start(
            "pin",
            write_people(staff_folder / "5.jsonl", "Last", CROWDED),
            "--batch-size",
            2,
            "--json",
        )
        acknowledged = wait_for_commits(store, commits + 3)
        java[0].kill()
        assert finish(client)["updated"] == CROWDED
        assert server.process().pid != java[0].pid
        assert list(store.log(limit=len(acknowledged))) == acknowledged
        assert {element.version for element in store.snapshot()} == {5}
        assert store.verify().ok

    # A damaged pid file does not start a second server.
    running = server.process().pid
    (state / "server.pid").write_text("not a number")
    assert cli.json("db", "start")["pid"] == running

    # Files left by a crash, naming a process that is not ours, are passed over.
    cli("db", "stop")
    assert not psutil.pid_exists(running)
    for name in "server.pid", "start.lock", "set-up.lock":
        (state / name).write_text(str(psutil.Process().pid))
    (state / "password").unlink()
    assert cli.json("db", "status")["running"] is False
    assert cli.json("get", "Person/7")["version"] == 5


def test_the_server_stops_by_itself_when_nobody_uses_it(staff_folder, monkeypatch):
    monkeypatch.setenv("ONTOPIN_DB_IDLE_SECONDS", "1")
    server = Project(staff_folder).local_server()
    server.reach()
    assert server.process()
    wait_until(lambda: server.process() is None)


def test_a_process_that_is_frozen_past_its_lease_and_resumed_harms_nothing(
    project, start, monkeypatch
):
    with ontopin.open(project) as store:
        frozen = start("pin", write_people(project / "people.jsonl", "Frozen"), "--batch-size", 2)
        wait_for_commits(store, 3)
        frozen.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(turns, "LEASE_SECONDS", 0.5)
        assert store.pin(write_people(project / "others.jsonl")).created == PEOPLE
        frozen.send_signal(signal.SIGCONT)
        _, said = frozen.communicate(timeout=120)
        assert (frozen.returncode, "another writer took its turn" in said) == (3, True)
        assert_everyone_once(store)


class LossyProxy(BaseHTTPRequestHandler):
    """Drops the connection on the first commit, before or after it reaches the server."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        loses = (
            b"CREATE (:ProvenanceVertex" in body and self.server.losses and self.server.losses.pop()
        )
        if loses != "request":
            headers = {"Authorization": self.headers["Authorization"]}
            reply = httpx.post(
                self.server.target + self.path,
                content=body,
                headers=headers,
                timeout=60,
                trust_env=False,
                verify=False,
            )
        if not loses:
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("lost", ["reply", "request"])
def test_a_commit_lands_once_though_its_connection_drops(
    project, outside_database, monkeypatch, lost
):
    with ThreadingHTTPServer(("127.0.0.1", 0), LossyProxy) as proxy:
        proxy.target, proxy.losses = outside_database.url, [lost]
        Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("ARCADEDB_URL", f"http://127.0.0.1:{proxy.server_port}")
        with ontopin.open(project) as store:
            result = store.pin_graph([person()])
            assert (result.created, result.commit, proxy.losses) == (1, 1, [])
            assert len(list(store.log())) == 1
        proxy.shutdown()


def test_a_wrong_password_is_one_line_that_does_not_show_it(project, cli, monkeypatch, tmp_path):
    (tmp_path / "password").write_text("not-the-password\n")
    monkeypatch.setenv("ARCADEDB_PASSWORD_FILE", str(tmp_path / "password"))
    (line,) = cli("log", status=3).stderr.splitlines()
    assert "turned down the user root. Check the password in" in line
    assert "not-the-password" not in line


def test_an_unreachable_server_is_one_line(project, cli, monkeypatch):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ARCADEDB_URL", f"http://127.0.0.1:{never_listening.getsockname()[1]}")
        (line,) = cli("log", status=3).stderr.splitlines()
        assert line.startswith("cannot reach ArcadeDB at http://127.0.0.1:")
        assert cli.json("db", "status")["running"] is False


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PIN_BACKEND", "postgres"),
        ("ARCADEDB_URL", "http://root:secret@127.0.0.1:1"),
        ("ARCADEDB_URL", "http://127.0.0.1:port"),
        ("ARCADEDB_PASSWORD_FILE", ""),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(project, cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    (line,) = cli("log", status=3).stderr.splitlines()
    assert name in line
    assert "secret" not in line

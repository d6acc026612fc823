"""What only a remote store meets: a line that fails, limits, and clients that go away."""

import re
import time
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from threading import Event

import httpx
import pytest

import ontopin
from ontopin.adapters.http import limits
from ontopin.adapters.http.calls import outbox
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.adapters.remote import call, connection
from ontopin.adapters.remote.verbs import VERBS
from ontopin.adapters.remote.wire import tagged
from support import ROOT, catalog_from, person
from support.relay import dead_address
from support.serving import remote, url_of
from support.waiting import wait_until


@pytest.fixture
def api(serve, memory_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(connection, "LONGEST_PAUSE_SECONDS", 0.01)
    return serve(memory_store)


@pytest.fixture
def far(api):
    with remote(api) as store:
        yield store


@pytest.fixture
def calls(serve, api):
    return serve.app.state.calls


def people(size):
    return (person(f"p{number}") for number in range(size))


def meddle(store, intercept):
    """`intercept` takes a request, and a function that sends it and gives the service's reply."""
    client = store._connection._http
    real = client._transport
    client._transport = httpx.MockTransport(
        lambda request: intercept(request, lambda: real.handle_request(request))
    )


def hold_up_commits(store, monkeypatch):
    """A write then sets the first event when it has been read, and waits for the second."""
    has_arrived, may_go_on = Event(), Event()
    write = store._pinner.gate.write

    def held_up(*arguments):
        has_arrived.set()
        assert may_go_on.wait(30)
        return write(*arguments)

    monkeypatch.setattr(store._pinner.gate, "write", held_up)
    return has_arrived, may_go_on


@pytest.mark.parametrize("failure", ["dropped", "gateway timeout"])
def test_nothing_is_lost_or_done_twice_if_every_other_reply_is(
    far, memory_store, monkeypatch, failure
):
    monkeypatch.setattr(call, "PIECE_BYTES", 1000)
    monkeypatch.setattr(outbox, "_REPLY_BYTES", 2000)
    numbers = count()

    def lose_reply(_, send):
        (reply := send()).read()
        if next(numbers) % 2:
            return httpx.Response(reply.status_code, content=reply.content)
        if failure == "dropped":
            raise httpx.ReadError("")
        return httpx.Response(504, text="<h1>Gateway Time-out</h1>")

    meddle(far, lose_reply)
    rejected, nameless = [], [{"type": "Person", "id": f"n{number}"} for number in range(20)]
    result = far.sync("hr", people(50), nameless, on_reject=rejected.append)
    assert (result.created, result.commit, len(list(memory_store.log()))) == (50, 1, 1)
    assert [each.record for each in rejected] == nameless
    assert list(far.snapshot()) == list(memory_store.snapshot())


def test_run_outlasts_any_one_request(far, memory_store, monkeypatch):
    monkeypatch.setattr(limits, "POLL_SECONDS", 0.01)
    _, may_go_on = hold_up_commits(memory_store, monkeypatch)
    polls = count()

    def let_go_at_last(request, send):
        if request.url.path.endswith("/events") and next(polls) == 5:
            may_go_on.set()
        return send()

    meddle(far, let_go_at_last)
    assert far.pin_graph(people(3)).created == 3


def test_write_is_not_run_again_by_a_service_that_has_lost_it(far, memory_store, api):
    def forget_after_running(request, send):
        (reply := send()).read()
        if request.method == "PUT" and "upload" not in request.url.path and reply.is_success:
            wait_until(lambda: list(memory_store.log()))
            api.delete(request.url.path)
            raise httpx.ReadError("")
        return httpx.Response(reply.status_code, content=reply.content)

    meddle(far, forget_after_running)
    with pytest.raises(ontopin.BackendError, match="may or may not have been stored") as raised:
        far.sync("hr", people(1))
    assert (raised.value.code, len(list(memory_store.log()))) == ("call-lost", 1)


def test_writer_whose_token_goes_during_its_run_is_not_told_that_nothing_was_stored(
    far, memory_store, monkeypatch
):
    monkeypatch.setattr(limits, "POLL_SECONDS", 0.01)
    _, may_go_on = hold_up_commits(memory_store, monkeypatch)
    revoked = httpx.Response(401, json={"detail": "revoked.", "code": "unauthorized", "hint": ""})
    meddle(far, lambda request, send: revoked if request.method == "GET" else send())
    with pytest.raises(ontopin.InputError, match="may or may not have been stored"):
        far.sync("hr", people(1))
    may_go_on.set()


def test_interrupt_stops_the_write_before_it_is_passed_on(far, memory_store, monkeypatch):
    _, may_go_on = hold_up_commits(memory_store, monkeypatch)

    def go_on_once_stopped(request, send):
        reply = send()
        if request.url.path.endswith("/stop"):
            may_go_on.set()
        return reply

    def interrupt(progress):
        if not may_go_on.is_set():
            raise KeyboardInterrupt

    meddle(far, go_on_once_stopped)
    with pytest.raises(KeyboardInterrupt):
        far.pin_graph(people(3), on_progress=interrupt)
    assert far.pin_object(person()).commit == 1


def test_load_that_is_interrupted_twice_does_not_say_that_nothing_was_stored(api, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setenv("ONTOPIN_URL", url_of(api))
    monkeypatch.setattr(call.Call, "_request", interrupt)
    detail = cli.json("pin", "-", input="", status=130)["detail"]
    assert detail.endswith("may yet store this write. `ontopin log` will show it.")


def test_upload_past_the_limit_is_refused_before_it_is_sent(far, api, calls, monkeypatch):
    monkeypatch.setattr(calls, "upload_limit", 2**20)
    Path("big.csv").write_bytes(b"x" * (2**20 + 1))
    sent = []
    meddle(far, lambda request, send: sent.append(request.method) or send())
    with pytest.raises(ontopin.InputError, match="past the service's limit of 1 MiB"):
        far.pin("big.csv")
    assert sent == ["POST", "DELETE"]
    with pytest.raises(ontopin.InputError, match="limit of 1 MiB"):
        far.pin_graph(person(f"p{number}") for number in count())

    path = "/calls/" + api.post("/calls", json={"verb": "pin"}).json()["call"]
    assert api.put(f"{path}/upload?at={2**20}", content=b"x").status_code == 413
    assert api.put(f"{path}/upload?at=5", content=b"x").status_code == 400


def test_service_with_no_room_for_an_upload_says_so(far, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "no-such-folder")
    with pytest.raises(ontopin.BackendError, match="could not be kept") as raised:
        far.pin_graph(people(1))
    assert raised.value.code == "no-scratch-space"


def test_abandoned_upload_is_deleted_but_a_slow_one_is_kept(far, api, calls, monkeypatch):
    monkeypatch.setattr(limits, "ABANDONED_SECONDS", 2)
    monkeypatch.setattr(call, "HEARTBEAT_SECONDS", 0.05)
    name = api.post("/calls", json={"verb": "pin"}).json()["call"]
    api.put(f"/calls/{name}/upload?at=0", content=b"id,name\n").raise_for_status()
    file = calls._calls[name].spool._file

    def slowly():
        yield person()
        wait_until(lambda: file.closed)
        time.sleep(0.3)

    assert far.pin_graph(slowly()).created == 1
    assert api.get(f"/calls/{name}").status_code == 410


def test_stream_waits_for_its_reader_and_ends_when_it_is_dropped(far, memory_store, calls):
    memory_store.pin_graph(person(f"p{number}", "x" * 50_000) for number in range(100))
    elements = far.snapshot()
    next(elements)
    (name,) = calls._calls
    waiting = calls._calls[name].outbox
    wait_until(lambda: waiting._bytes >= outbox._WINDOW_BYTES)
    assert not waiting.has_last
    del elements
    wait_until(lambda: name not in calls._calls)


def test_one_token_has_only_so_many_calls(api, calls, monkeypatch):
    monkeypatch.setattr(limits, "CALLS_PER_TOKEN", 1)
    first, second = (api.post("/calls", json={"verb": "pin"}) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 429)


PATH_PARAMETERS = [
    (verb.name, name)
    for verb in VERBS.values()
    for name, parameter in verb.parameters.items()
    if parameter.takes_path
]


@pytest.mark.parametrize(("verb", "name"), PATH_PARAMETERS)
def test_no_text_is_taken_as_a_path_on_the_server(api, verb, name):
    Path("own.jsonl").write_text("the server's own")
    for path in "own.jsonl", ["own.jsonl"], tagged("tuple", items=["own.jsonl"]):
        reply = api.post("/calls", json={"verb": verb, "arguments": {name: path}})
        assert "the service opens no path" in reply.json()["detail"]


def test_names_of_a_clients_files_and_feeds_lead_to_none_of_the_servers(api, memory_store):
    Path("own.jsonl").write_text("the server's own")
    arguments = {
        "feed": "own.jsonl",
        "inputs": [tagged("file", name="own.jsonl", iri="file:///own.jsonl", start=0, size=0)],
        "rejects": tagged("download", name="rejects", file="own.jsonl"),
    }
    events = api.post("/calls", json={"verb": "sync", "arguments": arguments}).json()["events"]
    assert events[-1]["result"]["rejected"] == 0
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("own.jsonl", "the server's own")
    ]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"[" * 10_000,
        {"verb": "gett"},
        {"verb": "_stamp"},
        {"verb": "erase", "arguments": {"reference": "Person/dana", "reason": "none"}},
        {"verb": "get", "release": "0.0"},
        {"verb": "get", "arguments": {}},
        {"verb": "get", "arguments": {"self": 1, "reference": "Person/dana"}},
        {"verb": "get", "arguments": {"reference": tagged("adapters.project.project.Project")}},
        {"verb": "get", "arguments": {"reference": tagged("decimal", text="x")}},
        {"verb": "snapshot", "arguments": {}, "then": ["__init__", {}]},
        {"verb": "pin", "arguments": {"files": 7}},
        {"verb": "pin_graph", "arguments": {"records": tagged("records", start=0, size=9)}},
    ],
    ids=lambda body: str(body)[:60],
)
def test_bad_call_is_refused_and_forgotten(api, calls, body):
    reply = api.post("/calls", **{"content" if isinstance(body, bytes) else "json": body})
    assert reply.status_code in (400, 409)
    assert not calls._calls


def test_verbs_that_look_after_the_store_say_that_they_stay_local(far, cli, api, monkeypatch):
    verbs = (
        lambda: far.erase("Person/dana", "asked"),
        lambda: far.import_bundle("bundle"),
        lambda: far.export_bundle("bundle"),
        lambda: far.repair,
        *(far.migrate, far.rebuild, far.catch_up),
    )
    for verb in verbs:
        with pytest.raises(ontopin.InputError, match="only on the machine that has the project"):
            verb()
    monkeypatch.setenv("ONTOPIN_URL", url_of(api))
    for command in (
        *("erase Person/dana --reason asked --yes", "migrate", "import a", "repair audit"),
        *("db status", "db stop", "db rebuild", "token list", "hindsight sync", "export a"),
        *("checkpoint --key a", "prove Person/dana --key a", "verify --checkpoint a"),
    ):
        said = cli(*command.split(), status=1).stderr
        assert re.search(rf"\b{command.split()[0]}\b.* works only on the machine", said)
    assert "no ontopin.toml" in cli("log", "--project", ".", status=1).stderr


def test_commands_print_what_they_print_locally(api, cli, memory_store, monkeypatch):
    lines = (ROOT / "examples/staff/tests/valid/staff.jsonl").read_text()
    monkeypatch.setenv("ONTOPIN_URL", url_of(api))
    assert "; commit 3" in cli("pin", "-", "--batch-size", 1, input=lines).stdout
    commands = "log", "log --changes", "snapshot", "follow", "diff 0 3", "validate", "sparql ASK{}"
    printed = [cli(*command.split()).output for command in commands]
    monkeypatch.setattr(
        "ontopin.adapters.cli.options.open_project_or_service", lambda _: nullcontext(memory_store)
    )
    assert printed == [cli(*command.split()).output for command in commands]
    assert "employment/e1" in printed[2]


def test_worker_is_told_if_the_services_model_is_stale(far, serve, caplog):
    serve.app.state.service.model_problem = "staff.ttl is broken."
    far.pin_object(person())
    assert "its last good model" in caplog.text
    with pytest.raises(ontopin.InputError, match="nothing to compare"):
        far.schema_diff()
    assert far.schema_diff(1, 1) == []


def test_schema_diff_does_not_pass_a_projects_files_by_comparing_the_services(
    api, cli, monkeypatch
):
    monkeypatch.setenv("ONTOPIN_URL", url_of(api))
    assert "No change" in cli("schema", "diff", "--check").stdout
    Path("ontopin.toml").write_text('namespace = "urn:test"')
    assert cli.json("schema", "diff", "--check", status=1)["code"] == "local-only"


def test_each_worker_is_told_once_that_the_model_is_not_in_force(serve, caplog):
    backend, model = MemoryBackend(), ":Person a gufo:Kind . :age rdfs:range xsd:{} ."
    first = ontopin.PinStore(catalog_from(model.format("string")), backend=backend)
    first.pin_object({"type": "Person", "id": "dana", "properties": {"age": "40"}})
    api = serve(ontopin.PinStore(catalog_from(model.format("integer")), backend=backend))
    for _ in range(2):
        caplog.clear()
        with remote(api) as far:
            assert far.get("Person/dana").properties == next(far.snapshot()).properties
        assert [each.code for each in caplog.records] == ["model-not-in-force"]


def test_wrong_address_is_explained_without_showing_a_token(api, cli, monkeypatch):
    for url in "http://a:secret@127.0.0.1", "http://127.0.0.1/?token=secret", "127.0.0.1:1/secret":
        monkeypatch.setenv("ONTOPIN_URL", url)
        message = cli("log", status=1).stderr
        assert "address is like" in message
        assert "secret" not in message
    with dead_address() as url:
        monkeypatch.setenv("ONTOPIN_URL", url)
        assert f"{url} cannot be reached" in cli("log", status=3).stderr
    monkeypatch.setenv("ONTOPIN_URL", url_of(api) + "/explore")
    assert "not as ontopin does" in cli("log", status=3).stderr

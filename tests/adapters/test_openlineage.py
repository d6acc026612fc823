"""`pin` and `sync` report to a collector, through OpenLineage's real client."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pytest

import ontopin
from ontopin.adapters.openlineage import reporting
from support import ontopin_process, person
from support.serving import remote

PARENT = "01936f5e-1111-7000-8000-000000000001"


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiving)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.events, self.keys, self.status = [], [], 200
        self.may_answer = threading.Event()
        self.may_answer.set()

    def states(self):
        return [event["eventType"] for event in self.events]


class Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.keys.append(self.headers["Authorization"])
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(staff_folder):
    # The client adds variables of its own, so the whole environment is put back.
    with Collector() as server, mock.patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith("OPENLINEAGE")]:
            del os.environ[name]
        os.environ.update(OPENLINEAGE_URL=server.url, PIN_BACKEND="memory", NO_PROXY="127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        Path("people.csv").write_text("id,name\np-one,Zelda\np-two,Yusuf\n")
        yield server
        server.may_answer.set()
        server.shutdown()


def names(datasets):
    return [(each["namespace"], each["name"]) for each in datasets]


def test_a_remote_load_is_reported_once_and_by_its_worker(collector, serve, memory_store):
    with remote(serve(memory_store)) as store:
        store.sync("hr", "people.csv", type="Person", sources=iter(["urn:hr"]))
    assert collector.states() == ["START", "COMPLETE"]
    own_file = "file", Path("people.csv").absolute().as_posix()
    assert names(collector.events[1]["inputs"]) == [own_file, ("urn", "hr")]
    assert memory_store.get("Person/p-one").provenance.sources[-1].iri == "urn:hr"


def test_a_sync_reports_its_run_inputs_output_and_counts(collector, cli):
    os.environ.update(
        OPENLINEAGE_API_KEY="k3y",
        OPENLINEAGE_NAMESPACE="nightly",
        OPENLINEAGE_PARENT_ID=f"airflow://prod/hr.load/{PARENT}",
    )
    assert "warnings" not in cli.json("sync", "hr", "people.csv", "--type", "Person")
    assert (collector.states(), collector.keys) == (["START", "COMPLETE"], ["Bearer k3y"] * 2)
    start, end = collector.events
    assert start["run"]["runId"] == end["run"]["runId"]
    assert names([end["job"]]) == [("nightly", "urn:test.sync.hr")]
    assert names(end["inputs"]) == [("file", Path("people.csv").absolute().as_posix())]
    (output,), facets = end["outputs"], end["run"]["facets"]
    assert names([output]) == [("ontopin", "urn:test")]
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert output["facets"]["version"]["datasetVersion"] == "1"
    assert facets["ontopin_result"].items() >= {"created": 2, "ended": 0, "commit": 1}.items()
    assert facets["parent"]["run"]["runId"] == PARENT
    assert names([facets["parent"]["job"]]) == [("airflow://prod", "hr.load")]


def test_a_settings_file_is_enough(collector, memory_store):
    del os.environ["OPENLINEAGE_URL"]
    memory_store.pin("people.csv", type="Person")
    Path("openlineage.yml").write_text(f"transport:\n  type: http\n  url: {collector.url}\n")
    memory_store.pin("people.csv", type="Person")
    assert collector.states() == ["START", "COMPLETE"]


def test_no_value_and_no_password_goes_out(collector, memory_store):
    sources = [
        "postgres://hunter2@db.example:5432/hr.staff?sslkey=hunter2",
        "jdbc:oracle:thin:ann/hunter2@db.example",
        "jdbc:sqlserver://db.example;token=hunter2",
        "https://ann:hunter2?x@files.example/staff",
        "s3://lake/staff/2024",
        "urn:hr",
    ]
    records = [person("p-one", ["Zelda", "Yusuf"]), {"type": "Zelda", "id": "p-two"}]
    memory_store.pin("people.csv", type="Person", sources=sources)
    with pytest.raises(ontopin.RefusedError, match="Zelda"):
        memory_store.sync("hr", records)
    assert collector.states() == ["START", "COMPLETE", "START", "FAIL"]
    assert names(collector.events[1]["inputs"])[1:] == [
        ("postgres://db.example:5432", "hr.staff"),
        ("jdbc", "db.example"),
        ("jdbc://db.example", "/"),
        ("s3://lake", "staff/2024"),
        ("urn", "hr"),
    ]
    assert "1 unknown-type" in collector.events[3]["run"]["facets"]["errorMessage"]["message"]
    sent = json.dumps(collector.events)
    assert [word for word in ("hunter2", "Zelda", "Yusuf", "p-one", "p-two") if word in sent] == []


def test_an_interrupted_load_is_aborted(collector, memory_store):
    with pytest.raises(KeyboardInterrupt):
        memory_store.sync("hr", [person()], on_progress=mock.Mock(side_effect=KeyboardInterrupt))
    assert collector.states() == ["START", "ABORT"]


def test_a_dry_run_and_the_models_tests_are_no_loads(collector, cli):
    cli("pin", "people.csv", "--type", "Person", "--dry-run")
    cli("test")
    assert collector.events == []


@pytest.mark.parametrize("trouble", ["refusal", "bad setting"])
def test_trouble_there_is_only_a_warning_that_names_no_secret(collector, cli, trouble):
    collector.status = 401
    os.environ["OPENLINEAGE_URL"] = collector.url.replace("//", "//ann:hunter2@")
    if trouble == "bad setting":
        os.environ["OPENLINEAGE__TRANSPORT"] = '{"type": "hunter2"}'
    done = cli("pin", "people.csv", "--type", "Person", "--json")
    result = json.loads(done.stdout)
    assert (result["commit"], result["warnings"][0]["code"]) == (1, "lineage-not-reported")
    assert "hunter2" not in done.output


@pytest.mark.parametrize("transport", ["http", "async_http"])
@pytest.mark.slow
def test_a_process_ends_though_the_collector_never_answers(collector, transport):
    collector.may_answer.clear()
    settings = {"type": transport, "url": collector.url, "timeout": 3600}
    os.environ["OPENLINEAGE__TRANSPORT"] = json.dumps(settings)
    del os.environ["OPENLINEAGE_URL"]
    done = ontopin_process("pin", "people.csv", "--type", "Person")
    assert (done.returncode, collector.states()) == (0, ["START"])
    assert f"did not answer within {reporting.PATIENCE_SECONDS} seconds" in done.stderr

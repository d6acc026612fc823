"""A query cannot reach out, write, run for ever, or outlive its caller."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import psutil
import pyoxigraph
import pytest

import ontopin
from ontopin.adapters.sparql import limits
from support import catalog_from, person
from support.questions import MODEL, new_store

PRODUCT = " ".join(f"VALUES ?v{n} {{ 0 1 2 3 4 5 6 7 8 9 }}" for n in range(12))
ENDLESS = f"SELECT (COUNT(*) AS ?n) {{ {PRODUCT} }}"


@pytest.fixture(scope="module")
def one_person():
    with new_store() as store:
        store.pin_object(person())
        yield store


@pytest.fixture(scope="module")
def mock():
    """A server of our own that notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(self.path)
            self.send_error(500)

        do_GET = do_POST  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def workers_of(process):
    return {child for child in process.children() if "worker.py" in " ".join(child.cmdline())}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_the_mock_notices_an_unguarded_service(mock):
    pyoxigraph.Store().query(f"ASK {{ SERVICE SILENT <{mock.url}> {{ ?s ?p ?o }} }}")
    assert mock.requests
    mock.requests.clear()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "ASK{sErViCe<URL>{?s ?p ?o}}",
        "ASK { SERVICE # why\n SILENT <URL> { ?s ?p ?o } }",
        "ASK { SERVICESILENT<URL> { ?s ?p ?o } }",
        "ASK { ?s ?p 1SERVICE<URL>{ ?s ?p ?o } }",
        "ASK { ?s ?p 'service'.SERVICE<URL>{ ?s ?p ?o } }",
        "ASK { VALUES ?at { <URL> } SERVICE ?at { ?s ?p ?o } }",
        "ASK { FILTER EXISTS { SERVICE <URL> { ?s ?p ?o } } }",
        "ASK { FILTER(1<2)SERVICE#>\n<URL> { ?s ?p ?o } }",
    ],
)
def test_service_is_refused(one_person, mock, query):
    with pytest.raises(ontopin.InputError, match="SERVICE is refused"):
        one_person.sparql(query.replace("URL", mock.url))
    assert mock.requests == []


@pytest.mark.parametrize(
    "pattern",
    [
        r"\u0053ERVICE <URL> { ?s ?p ?o }",
        r"SER\u0056ICE <URL> { ?s ?p ?o }",
        r"servic\U00000065 <URL> { ?s ?p ?o }",
        "SERVICE:x { ?s ?p ?o }",
        "?s ?p trueSERVICE:x { ?s ?p ?o }",
        r"?s ?p <urn:x\u003e.SERVICE\u003cURL> { ?s ?p ?o }",
    ],
)
def test_what_only_the_engine_might_read_as_service_is_a_syntax_error(one_person, mock, pattern):
    query = f"PREFIX : <URL> PREFIX trueSERAICE: <urn:x> ASK {{ {pattern} }}"
    with pytest.raises(ontopin.InputError, match="syntax error"):
        one_person.sparql(query.replace("URL", mock.url))
    assert mock.requests == []


def test_a_shape_cannot_use_service(mock):
    select = f"SELECT $this {{ FILTER EXISTS {{ SERVICE SILENT <{mock.url}> {{ ?s ?p ?o }} }} }}"
    shape = f':S sh:targetClass :Person ; sh:sparql [ sh:select "{select}" ] .'
    with pytest.raises(ontopin.ModelError, match="cannot use SERVICE"):
        ontopin.PinStore(catalog_from(MODEL + shape)).pin_object(person())
    assert mock.requests == []


def test_the_word_service_is_fine_wherever_it_is_no_keyword(one_person):
    query = """PREFIX service: <urn:service#>  # SERVICE <urn:x> {}
        SELECT ?service { BIND("SERVICE <urn:x> {}"@en-service AS ?service)
            OPTIONAL { $SERVICE service:service :Service, <urn:SERVICE>, _:service } }"""
    assert one_person.sparql(query).rows[0]["service"].lexical == "SERVICE <urn:x> {}"


def test_from_fetches_nothing(one_person, mock):
    assert one_person.sparql(f"ASK FROM <{mock.url}> {{ ?s ?p ?o }}").boolean is False
    assert mock.requests == []


@pytest.mark.parametrize(
    "update", ["LOAD <URL>", "# tidy\nPREFIX a: <urn:a#> delete where { ?s ?p ?o }", "DROP ALL"]
)
def test_updates_are_refused(one_person, mock, update):
    with pytest.raises(ontopin.InputError, match="only reads"):
        one_person.sparql(update.replace("URL", mock.url))
    assert mock.requests == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT ?service {\n ?s ?p }", "syntax error near line 2"),
        ("ASK { ?s nope:name ?o }", "prefix is not declared"),
        ("ASK { '\ud800' }", "not valid Unicode"),
        ("ASK {}" + " " * 2**20, "at most 1 MiB"),
        ("ASK " + "{" * 200_000 + "}" * 200_000, "nests too deeply"),
    ],
    ids=["syntax", "prefix", "surrogate", "long", "deep"],
)
def test_a_faulty_query_is_explained_and_harms_no_other(one_person, query, message):
    with pytest.raises(ontopin.InputError, match=message):
        one_person.sparql(query)
    assert one_person.sparql("ASK { [] a :Person }").boolean


@pytest.mark.parametrize(
    ("limit", "value", "query", "message"),
    [
        ("MAX_RESULT_BYTES", 2**20, f"SELECT * {{ {PRODUCT} }}", "limit of 1 MiB"),
        ("MAX_MEMORY_BYTES", 2**28, f"SELECT * {{ {PRODUCT} }} ORDER BY ?v3", "GiB of memory"),
    ],
    ids=["result", "memory"],
)
def test_a_query_past_a_limit_is_stopped(monkeypatch, limit, value, query, message):
    monkeypatch.setattr(limits, limit, value)
    with new_store() as store:
        assert store.sparql("ASK {}").boolean
        with pytest.raises(ontopin.InputError, match=message):
            store.sparql(query)


@pytest.mark.parametrize(
    ("fault", "cause"), [("library", "no pyoxigraph here"), ("interpreter", "No such file")]
)
def test_a_worker_that_cannot_start_says_why(tmp_path, monkeypatch, fault, cause):
    if fault == "library":
        (tmp_path / "pyoxigraph.py").write_text("raise ImportError('no pyoxigraph here')")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with new_store() as store, pytest.raises(ontopin.BackendError, match=cause) as raised:
        store.sparql("ASK {}")
    assert raised.value.code == "worker-not-started"


def test_the_time_limit_ends_the_worker():
    before = workers_of(psutil.Process())
    with new_store() as store:
        with pytest.raises(ontopin.QueryTimeoutError, match=r"after 0\.3 seconds"):
            store.sparql(ENDLESS, timeout=0.3)
        assert workers_of(psutil.Process()) == before


def test_a_slow_query_blocks_no_other_and_ends_when_the_store_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = workers_of(psutil.Process())
    with ThreadPoolExecutor() as pool, new_store() as store:
        slow = pool.submit(store.sparql, ENDLESS, timeout=600)
        wait_for(lambda: workers_of(psutil.Process()) - before)
        store.pin_object(person())
        assert store.sparql("ASK { [] a :Person }").boolean
        assert not slow.done()
    assert "closed" in str(slow.exception())
    assert workers_of(psutil.Process()) == before
    assert list(tmp_path.iterdir()) == []


def test_a_busy_worker_exits_when_its_parent_is_killed(tmp_path):
    script = (
        "import ontopin, pathlib, sys; store = ontopin.PinStore(cache_folder=pathlib.Path('.'));"
        "store.sparql('ASK {}'); print(flush=True); store.sparql(sys.argv[1], timeout=600)"
    )
    command = [sys.executable, "-c", script, ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as parent:
        try:
            parent.stdout.readline()
            (worker,) = workers_of(psutil.Process(parent.pid))
            idle = worker.cpu_times().user
            wait_for(lambda: worker.cpu_times().user > idle + 0.1)
        finally:
            parent.kill()

    def is_gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(is_gone)

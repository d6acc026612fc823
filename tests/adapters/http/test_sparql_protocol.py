"""The SPARQL 1.1 Protocol, with the clients that people use."""

from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event, Semaphore

import httpx
import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import JSON, POST, POSTDIRECTLY, URLENCODED, SPARQLWrapper

import ontopin
from ontopin.adapters.http import limits
from support import NAMESPACE, Clock, person, staff_catalog
from support.serving import tell_danas_story, url_of

DANA = f"{NAMESPACE}:Person/person/dana"
NAME = "https://example.org/staff#name"
SELECT = f"SELECT ?name {{ <{DANA}> <{NAME}> ?name }}"
CONSTRUCT = f"CONSTRUCT WHERE {{ <{DANA}> <{NAME}> ?name }}"
ENDLESS = f"SELECT (COUNT(*) AS ?n) {{ {' '.join(f'?s{n} ?p{n} ?o{n} .' for n in range(8))} }}"


@pytest.fixture(scope="module")
def story():
    clock = Clock()
    with ontopin.PinStore(staff_catalog(), clock=clock) as store:
        tell_danas_story(store, clock)
        yield store


@pytest.fixture
def api(serve, story):
    return serve(story)


def names(answer):
    return [row["name"]["value"] for row in answer["results"]["bindings"]]


@pytest.mark.parametrize("posted", [None, URLENCODED, POSTDIRECTLY])
@pytest.mark.parametrize(
    ("times", "name"),
    [({}, "Dana Reyes"), ({"known_at": "2"}, "Dana Rayes"), ({"valid_at": "2021-01-01"}, "Dana")],
)
def test_sparqlwrapper_travels_by_get_and_both_posts(api, posted, times, name):
    client = SPARQLWrapper(f"{url_of(api)}/sparql", returnFormat=JSON)
    client.setQuery(SELECT)
    if posted:
        client.setMethod(POST)
        client.setRequestMethod(posted)
    for parameter in times.items():
        client.addParameter(*parameter)
    assert names(client.queryAndConvert()) == [name]


@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
def test_rdflib_reads_it_as_a_graph(api, method):
    store = SPARQLStore(f"{url_of(api)}/sparql", method=method, params={"known_at": "2"})
    graph = rdflib.Graph(store)
    triple = rdflib.URIRef(DANA), rdflib.URIRef(NAME), rdflib.Literal("Dana Rayes")

    assert graph.value(*triple[:2]) == triple[2]
    assert triple in graph
    assert list(graph.query(CONSTRUCT)) == [triple]


def test_query_sees_what_was_just_posted(serve, store):
    api = serve(store)
    for name in "Zoë", "李":
        api.post("/pins", json=[person(name=name)]).raise_for_status()
        assert names(api.post("/sparql", data={"query": SELECT}).json()) == [name]


@pytest.mark.parametrize(
    ("query", "accept", "chosen"),
    [
        (SELECT, "*/*", "application/sparql-results+json"),
        (SELECT, "application/json", "application/sparql-results+json"),
        (SELECT, "text/csv;q=0.5, application/xml;q=0.9", "application/sparql-results+xml"),
        (SELECT, "*/*, TEXT/CSV; charset=utf-8", "text/csv"),
        (SELECT, "text/*, text/csv;q=0", "text/tab-separated-values"),
        (CONSTRUCT, "", "text/turtle"),
        (CONSTRUCT, "application/n-triples", "application/n-triples"),
        (CONSTRUCT, "application/ld+json", "application/ld+json"),
    ],
)
def test_format_is_negotiated(api, query, accept, chosen):
    response = api.get("/sparql", params={"query": query}, headers={"Accept": accept})
    assert response.headers["Content-Type"].partition(";")[0] == chosen
    assert "Dana Reyes" in response.text


def test_named_query_takes_its_parameters(api):
    asked = {"query": "who-changed", "$element": "Person/dana", "accept": "text/csv"}
    assert "auditor" in api.get("/sparql", params=asked).text


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"data": {"valid_at": "2021-01-01"}}, 400, "send a query"),
        ({"data": {"query": [SELECT, SELECT]}}, 400, "twice"),
        ({"data": {"query": SELECT, "known-at": "1"}}, 400, "known_at"),
        ({"data": {"query": SELECT, "default-graph-uri": "urn:a"}}, 400, "one graph"),
        ({"data": {"query": SELECT, "accept": "text/turtle"}}, 406, "text/csv"),
        ({"data": {"query": "SELECT {"}}, 400, "line 1"),
        ({"data": {"update": "CLEAR ALL"}}, 400, "only reads"),
        ({"data": {"query": "CLEAR ALL"}}, 400, "only reads"),
        ({"json": {"query": SELECT}}, 415, "application/sparql-query"),
        ({"data": {"query": " " * limits.MAX_QUERY_BYTES}}, 413, "1 MiB"),
    ],
)
def test_bad_request_is_explained(api, request_, status, words):
    response = api.post("/sparql", **request_)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_federation_is_refused(api):
    query = f"ASK {{ SERVICE <{url_of(api)}/sparql> {{ ?s ?p ?o }} }}"
    response = api.get("/sparql", params={"query": query})
    assert (response.status_code, "SERVICE" in response.text) == (400, True)


def test_endless_query_is_stopped_and_the_next_one_runs(serve, story):
    assert serve(story, 0.3).get("/sparql", params={"query": ENDLESS}).status_code == 504
    assert names(serve(story).get("/sparql", params={"query": SELECT}).json()) == ["Dana Reyes"]


def test_a_query_ranges_over_time(api):
    def times(**given):
        answer = api.post("/sparql", data={"query": SELECT, **given}).json()
        rows = answer["results"]["bindings"]
        return [tuple(term["value"].partition("T")[0] for term in row.values()) for row in rows]

    assert times(all_time="true") == [
        ("Dana", "2020-01-06", "2023-06-01"),
        ("Dana Reyes", "2023-06-01"),
    ]
    assert times(every="year", to="2024-06-01", **{"from": "2023-01-01"}) == [
        ("Dana", "2023-01-01"),
        ("Dana Reyes", "2024-01-01"),
    ]
    for wrong in {"all_time": "maybe"}, {"every": "week"}, {"all-time": "true"}:
        assert api.post("/sparql", data={"query": SELECT, **wrong}).status_code == 400


@pytest.mark.parametrize(
    ("method", "path", "more"),
    [
        ("GET", "/sparql", {}),
        ("POST", "/sparql", {"all_time": "true"}),
        ("GET", "/explore/sparql", {}),
    ],
)
def test_a_query_is_stopped_when_its_client_hangs_up(serve, story, monkeypatch, method, path, more):
    sparql, outcomes = story.sparql, SimpleQueue()

    def noted(*arguments, **options):
        try:
            return sparql(*arguments, **options)
        except ontopin.OntopinError as error:
            outcomes.put(error.code)
            raise

    monkeypatch.setattr(story, "sparql", noted)
    given = {"params" if method == "GET" else "data": {"query": ENDLESS, **more}}
    with pytest.raises(httpx.ReadTimeout):
        serve(story, 600).request(method, path, timeout=0.7, **given)
    assert outcomes.get(timeout=60) == "query-cancelled"


def test_more_slow_queries_than_threads_block_no_read_or_write(serve, memory_store, monkeypatch):
    started, may_finish = Semaphore(0), Event()

    def stall(*_, **__):
        started.release()
        may_finish.wait()
        raise ontopin.InputError("let go")

    monkeypatch.setattr(memory_store, "sparql", stall)
    api = serve(memory_store)
    with ThreadPoolExecutor(50) as pool:
        try:
            slow = [pool.submit(api.get, "/sparql?query=slow") for _ in range(50)]
            assert all(started.acquire(timeout=60) for _ in range(limits.QUERIES_AT_ONCE))
            assert api.post("/pins", json=[person()]).json()["created"] == 1
            assert len(api.get("/pins").json()) == 1
            assert not started.acquire(blocking=False)
        finally:
            may_finish.set()
    assert {query.result().json()["detail"] for query in slow} == {"let go"}

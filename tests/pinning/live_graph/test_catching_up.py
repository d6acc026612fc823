"""Writes that defer the live graph, and all that brings it level."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.arcadedb.client import Client
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.ontology.instants import to_micros
from ontopin.pinning.ledger.entries import moment
from ontopin.pinning.ledger.live import GraphChange
from ontopin.pinning.live_graph import catching_up
from support import (
    Clock,
    catalog_from,
    employment,
    live_graph,
    organization,
    person,
    report,
    staff_catalog,
)

DANA = "urn:test:Person/person/dana"
LINKED = """
:Agent a gufo:Category . :Person a gufo:Kind ; rdfs:subClassOf :Agent .
:knows a owl:ObjectProperty . :name a owl:DatatypeProperty .
"""
WIDER = LINKED + ":likes a owl:ObjectProperty . :age a owl:DatatypeProperty ."
DATES = ["2020-01-01", "2021-01-01", *(f"2026-{month:02}-01" for month in range(2, 13))]


class KilledError(Exception):
    pass


def graph_of(store):
    return {vertex.ontology_iri: (vertex, sorted(edges)) for vertex, edges in live_graph(store)}


def lag(store):
    """The commit that the graph has reached, and how many it lacks. It must have no damage."""
    result = store.verify()
    assert result.problems == ()
    return result.graph_commit, result.graph_lag


def assert_holds_the_present(store):
    """Judged by `timeline` and `get_live`, which know nothing of the live graph."""
    now = store._ledger.point().valid
    for iri, (vertex, _) in graph_of(store).items():
        stretches = store.timeline(iri)
        to_come = [s for s in stretches if not s.believed_to or to_micros(s.believed_to) > now]
        expected = store.get_live(iri) or (to_come[0] if to_come else stretches[-1])
        found = vertex.properties
        assert (found["version"], moment(found["valid_from"]), moment(found["valid_to"])) == (
            expected.version,
            expected.believed_from,
            expected.believed_to,
        )


def fall_behind(store):
    store.pin_graph([person(), organization()])
    store.pin_graph([person(name="Dana B"), person("lee"), employment()], defer_graph=True)
    store.sync("reports", [report(owner="lee")], defer_graph=True)


@contextmanager
def killed_after(store, count):
    """After so many writes to the graph alone."""
    change, calls = store._backend.graph.change, iter(range(count))

    def dying(*arguments, **keywords):
        if next(calls, None) is None:
            raise KilledError
        return change(*arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store._backend.graph, "change", dying)
        with pytest.raises(KilledError):
            yield


@pytest.fixture
def a_step_for_each_commit(monkeypatch):
    monkeypatch.setattr(catching_up, "BYTES_PER_STEP", 1)


@pytest.fixture
def requests(monkeypatch):
    """The text of each that is sent to a server."""
    sent, post = [], Client._post

    def noting(client, connection, route, body, *arguments, **keywords):
        sent.append(json.loads(body)["command"])
        return post(client, connection, route, body, *arguments, **keywords)

    monkeypatch.setattr(Client, "_post", noting)
    return sent


def test_deferred_writes_are_read_at_once_and_reach_the_graph_by_catching_up(store):
    fall_behind(store)
    assert store.get("Person/dana").properties["name"] == "Dana B"
    assert len(list(store.snapshot())) == 5
    assert len(store.lineage("Person/lee", direction="downstream").steps) > 0
    assert (len(graph_of(store)), lag(store)) == (2, (1, 2))

    told = []
    result = store.catch_up(on_progress=lambda *counts: told.append(counts))
    assert (result.commits, result.commit, told) == (2, 3, [(4, 4)])
    assert (len(graph_of(store)), lag(store)) == (5, (3, 0))
    assert store.catch_up().commits == 0


def test_a_deferred_write_sends_nothing_about_the_graph(arcade_store, requests):
    records = [person(), organization(), employment(), report()]
    arcade_store.pin_graph(records, defer_graph=True, batch_size=2)
    words = "OntologyElement", "PinLiveGraph", "WAS_GENERATED_BY", "TYPE", "commit_number <= 0"
    assert [text for text in requests if any(word in text for word in words)] == []
    assert lag(arcade_store) == (0, 2)


def test_an_ordinary_commit_moves_the_position_in_its_own_statement(arcade_store, clock, requests):
    arcade_store.pin_object(person())
    clock.advance(days=1)
    requests.clear()
    arcade_store.pin_object(person(name="Dana B"))
    read, write = [text for text in requests if "PinLiveGraph" in text]
    assert "SELECT FROM PinLiveGraph" in read
    assert "CREATE (:ProvenanceVertex" in write
    assert arcade_store.verify().graph_valid_at == clock.now


def import_again(store, folder):
    store.export_bundle(folder / "own")
    store.import_bundle(folder / "own")


def restore_more(store, folder):
    other = ontopin.PinStore(store.catalog)
    store.export_bundle(folder / "own")
    other.import_bundle(folder / "own")
    other.pin_object(person("kim"))
    other.export_bundle(folder / "more")
    assert store.import_bundle(folder / "more").mode == "restore"


def merge(store, folder):
    other = ontopin.PinStore(store.catalog)
    other.pin_object(person("kim"))
    other.export_bundle(folder / "theirs")
    assert store.import_bundle(folder / "theirs").mode == "merge"


WRITES = {
    "pin": lambda store, _: store.pin_object(person("kim")),
    "pin again": lambda store, _: store.pin_object(person("lee")),
    "pin nothing": lambda store, _: store.pin_graph([]),
    "sync": lambda store, _: store.sync("reports", [report(owner="lee")]),
    "end": lambda store, _: store.end("Report/r1", "2030-01-01"),
    "retract": lambda store, _: store.retract("Person/lee", strict=False),
    "revert": lambda store, _: store.revert(4),
    "migrate": lambda store, _: store.migrate(),
    "erase": lambda store, _: store.erase("Report/r1", "asked"),
    "import again": import_again,
    "restore": restore_more,
    "merge": merge,
    "rebuild": lambda store, _: store.rebuild(),
}


@pytest.mark.parametrize("verb", WRITES)
def test_any_ordinary_write_leaves_the_graph_level_and_in_the_present(store, clock, verb, tmp_path):
    store.pin_graph([person("ann", "Ann"), person("ann", "Ann B", valid_from="2026-06-01")])
    fall_behind(store)
    clock.advance(days=200)
    WRITES[verb](store, tmp_path)
    assert lag(store) == (len(list(store.log())), 0)
    assert_holds_the_present(store)


def test_a_dry_run_a_refusal_and_a_deferred_repeat_leave_the_graph_alone(store):
    fall_behind(store)
    store.pin_graph([person("kim")], dry_run=True)
    store.erase("Person/dana", "asked", dry_run=True)
    store.pin_object(person("lee"), defer_graph=True)
    with pytest.raises(ontopin.RefusedError):
        store.pin_object({"type": "Nothing", "id": "x"})
    assert lag(store) == (1, 2)


def steps_of_catching_up(store):
    told = []
    store.catch_up(on_progress=lambda done, _: told.append(done))
    assert lag(store)[1] == 0
    return told


@pytest.mark.parametrize("verb", ["shrink", "retract"])
def test_a_step_counts_the_large_vertices_that_it_replaces(memory_store, verb):
    ids = "abcd"
    memory_store.pin_graph([person(id, "x" * 1_500_000) for id in ids])
    retractions = [{"operation": "retract", "reference": f"Person/{id}"} for id in ids]
    records = [person(id) for id in ids] if verb == "shrink" else retractions
    memory_store.pin_graph(records, batch_size=1, defer_graph=True)
    assert steps_of_catching_up(memory_store) == [2, 4]


@pytest.mark.parametrize(("type", "key"), [("Team", "roles"), ("Person", "properties")])
def test_a_step_counts_the_edges_that_it_makes(type, key, monkeypatch):
    monkeypatch.setattr(catching_up, "BYTES_PER_STEP", 50_000)
    teams = """:Team a gufo:Kind ; rdfs:subClassOf gufo:Relator .
        :member rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Team ; rdfs:range :Person ."""
    store = ontopin.PinStore(catalog_from(LINKED + teams), agent="tester")
    store.pin_graph([{"type": "Person", "id": f"p{n}"} for n in range(100)])
    edges = {"member" if type == "Team" else "knows": [f"Person/p{n}" for n in range(100)]}
    records = [{"type": type, "id": id, key: edges} for id in "abcd"]
    store.pin_graph(records, batch_size=1, defer_graph=True)
    assert steps_of_catching_up(store) == [2, 4]


def test_a_pin_reports_its_catching_up(memory_store):
    fall_behind(memory_store)
    told = []
    memory_store.pin_graph([person("kim")], on_progress=told.append)
    assert [(p.done, p.total) for p in told if p.phase == "catching up"] == [(4, 4)]


def test_an_erased_value_does_not_stay_in_a_vertex_that_lagged(store):
    store.pin_object(person(name="SECRET"))
    store.pin_object(person(name="Dana"), defer_graph=True)
    assert "SECRET" in str(graph_of(store))
    store.erase("Person/dana", "asked", version=1)
    assert "SECRET" not in str(graph_of(store))


def test_the_lag_is_in_no_hash_and_no_bundle(tmp_path):
    for defer_graph in False, True:
        store = ontopin.PinStore(staff_catalog(), clock=Clock(), agent="tester")
        store.pin_graph([person(), report()], defer_graph=defer_graph)
        store.export_bundle(tmp_path / str(defer_graph))
    assert (tmp_path / "True").read_bytes() == (tmp_path / "False").read_bytes()


def test_verify_finds_damage_in_a_graph_that_lags(arcade_store):
    fall_behind(arcade_store)
    client = arcade_store._backend.client
    client.command("sql", "UPDATE Person SET name = 'Dana B'")
    (problem,) = arcade_store.verify().problems
    assert (problem.element, problem.commit) == (DANA, 1)
    assert "differs from version 1 in name" in problem.message


@pytest.mark.parametrize(("claimed", "said"), [(3, "no live vertex"), (0, "at no"), (9, "lacks")])
def test_verify_finds_a_false_position_and_a_rebuild_mends_it(arcade_store, claimed, said):
    fall_behind(arcade_store)
    arcade_store._backend.client.command(
        "sql", f"UPDATE PinLiveGraph SET commit_number = {claimed}"
    )
    assert any(said in problem.message for problem in arcade_store.verify().problems)
    arcade_store.rebuild()
    assert lag(arcade_store) == (3, 0)


def test_a_damaged_graph_that_cannot_catch_up_says_how_to_mend_it(arcade_store, monkeypatch):
    monkeypatch.setattr(catching_up, "_ATTEMPTS_WITHOUT_PROGRESS", 2)
    fall_behind(arcade_store)
    arcade_store._backend.client.command("sql", "UPDATE PinLiveGraph SET commit_number = 0")
    with pytest.raises(ontopin.ConflictError, match="db rebuild"):
        arcade_store.pin_object(person("kim"))


@pytest.mark.usefixtures("a_step_for_each_commit")
def test_a_catch_up_that_is_cut_short_keeps_its_steps(store):
    fall_behind(store)
    with killed_after(store, 1):
        store.catch_up()
    assert lag(store) == (2, 1)
    assert store.catch_up().commits == 1
    assert lag(store) == (3, 0)


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_rebuild_that_is_cut_short_says_so_and_the_next_write_finishes_it(store, writes):
    fall_behind(store)
    with killed_after(store, writes):
        store.rebuild()
    assert lag(store) == (None, 3)
    store.pin_object(person("kim"))
    assert (len(graph_of(store)), lag(store)) == (6, (4, 0))


def test_a_write_from_a_position_that_has_passed_changes_nothing(store):
    store.pin_object(person())
    graph = store._backend.graph
    stale = graph.position()
    store.rebuild()
    assert graph.position().commit == stale.commit
    with pytest.raises(ontopin.ConflictError):
        graph.change(GraphChange(stale, stale.moved_to(0), removed=[DANA]), store.catalog)
    with pytest.raises(ontopin.ConflictError):
        graph.clear(stale)
    assert (list(graph_of(store)), lag(store)) == ([DANA], (1, 0))


@pytest.mark.usefixtures("a_step_for_each_commit")
def test_writers_and_catch_ups_side_by_side_leave_each_vertex_and_edge_once(new_backend):
    first = new_backend()

    def connect():
        is_remote = isinstance(first, ArcadeBackend)
        backend = ArcadeBackend(first.client.server) if is_remote else first
        return ontopin.PinStore(staff_catalog(), backend=backend)

    def write(name, defer_graph):
        with connect() as store:
            for n in range(5):
                records = [person(f"{name}{n}"), report(owner=f"{name}{n}"), report(f"{name}{n}")]
                store.pin_graph(records, defer_graph=defer_graph)

    def repeat(method):
        with connect() as store:
            while not all(writer.done() for writer in writers):
                getattr(store, method)()

    with connect() as store, ThreadPoolExecutor(5) as pool:
        store.pin_graph([person(), report()])
        writers = [pool.submit(write, *each) for each in [("a", True), ("b", True), ("c", False)]]
        others = [pool.submit(repeat, "catch_up") for _ in range(2)]
        store.rebuild()
        for task in *writers, *others:
            task.result()
        store.catch_up()
        assert (len(graph_of(store)), lag(store)) == (32, (16, 0))


def story(seed):
    """Runs of records, each with its model. Links come before their targets, elements gain a Kind,
    and some are ended, retracted and revived. Many dates lie ahead of the clock."""
    chance = random.Random(seed)
    iris = [f"https://example.org/{n}" for n in range(5)]

    def record(iri, model):
        start, end = sorted(chance.sample(DATES, 2))
        start, end = chance.choice([(None, None), (start, None), (start, end), (start, end)])
        if (roll := chance.random()) < 0.15:
            return {"operation": "retract", "reference": iri}
        if roll < 0.25:
            return {"operation": "end", "reference": iri, "at": start or "2019-01-01"}
        link = chance.choice(["knows", "likes"]) if model == WIDER else "knows"
        properties = {link: chance.sample(iris, chance.randrange(3)), "name": chance.choice("ab")}
        type = chance.choice(["Agent", "Person"])
        times = {"valid_from": start, "valid_to": end}
        return {"type": type, "@id": iri, "properties": properties, **times}

    for step in range(24):
        model = LINKED if step < 12 else WIDER
        yield model, [record(iri, model) for iri in chance.sample(iris, chance.randint(1, 2))]


def play(seed, backend, defers, after_each=lambda store: None):
    """The clock mostly goes on by weeks, and now and then goes back."""
    clock, pace = Clock(), random.Random(seed)
    for model, records in story(seed):
        clock.advance(days=pace.choice([0, 1, 10, 20, 31, 45, -40]))
        store = ontopin.PinStore(catalog_from(model), backend=backend, clock=clock, agent="tester")
        with suppress(ontopin.RefusedError):
            store.pin_graph(records, revive=True, defer_graph=defers(), strict=False)
            after_each(store)
    return store, clock


def check_against_ordinary_writes(seed, backend, monkeypatch):
    ordinary, its_clock = play(seed, MemoryBackend(), lambda: False, assert_holds_the_present)
    chance = random.Random(seed)
    monkeypatch.setattr(catching_up, "BYTES_PER_STEP", chance.choice([1, 20_000, 10**6]))
    monkeypatch.setattr(catching_up, "_DUE_PER_READ", chance.choice([2, 100]))
    store, clock = play(seed, backend, lambda: chance.random() < 0.85)
    with store:
        assert list(store.log()) == list(ordinary.log())
        assert len(list(store.log())) > 8
        lag(store)
        for days in 0, 60, -200, 400:
            for each, its in (store, clock), (ordinary, its_clock):
                its.advance(days=days)
                each.catch_up()
                assert lag(each)[1] == 0
            assert_holds_the_present(store)
            assert graph_of(store) == graph_of(ordinary)
        clock.advance(days=-350)
        store.rebuild()
        its_clock.advance(days=-350)
        ordinary.catch_up()
        assert graph_of(store) == graph_of(ordinary)


@pytest.mark.parametrize("seed", range(20))
def test_catching_up_gives_the_graph_of_ordinary_writes_and_of_a_rebuild(seed, monkeypatch):
    backend = MemoryBackend()
    check_against_ordinary_writes(seed, backend, monkeypatch)


@pytest.mark.slow
def test_catching_up_gives_that_graph_in_arcadedb_too(new_database, monkeypatch):
    check_against_ordinary_writes(0, ArcadeBackend(new_database()), monkeypatch)


def test_the_commands_say_how_far_the_graph_lags(project, cli):
    def said():
        status, verified = cli.json("db", "status"), cli.json("verify")
        assert (status["graph_commit"], status["graph_lag"]) == (
            verified["graph_commit"],
            verified["graph_lag"],
        )
        return status["graph_commit"], status["graph_lag"]

    cli("pin", "-", "--defer-graph", input=json.dumps(person()))
    cli("sync", "staff", "-", "--defer-graph", input=json.dumps(person("lee")))
    assert said() == (0, 2)
    assert "lags by 2 commits" in cli("db", "status").stdout
    assert "lags by 2 commits, at commit 0. `ontopin db catch-up`" in cli("verify").stdout
    assert cli.json("db", "catch-up") == {"commits": 2, "commit": 2}
    assert said() == (2, 0)
    assert cli("db", "catch-up").stdout == "The live graph is level.\n"

"""A live vertex holds its element's present interval, and moves on with the clock."""

import json
import re
from datetime import UTC, datetime

import pytest

import ontopin
from ontopin.adapters.arcadedb import graph as arcade_graph
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.ontology.instants import to_micros
from ontopin.pinning.ledger.entries import moment
from ontopin.pinning.live_graph import catching_up
from ontopin.pinning.live_graph.changes import graph_change, vertex_moves
from support import (
    ROOT,
    Clock,
    catalog_from,
    day,
    employment,
    live_graph,
    organization,
    person,
    report,
)
from support.frozen import frozen_project
from support.runs import after_commits, rival

(MANUAL_SQL,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/storage.md").read_text(), re.DOTALL)


def held(store, name="name"):
    """One property of each vertex that has it, by id. The store must verify."""
    assert store.verify().problems == ()
    vertices = (vertex.properties for vertex, _ in live_graph(store))
    values = {v["object_id"]: json.loads(v["canonical_payload"] or "{}") for v in vertices}
    return {id: found[name] for id, found in values.items() if name in found}


def renamed_in_june(*ids):
    for id in ids:
        yield person(id, "old", valid_from="2020-01-01")
        yield person(id, "new", valid_from="2026-06-01")


def test_the_manuals_sql_finds_a_job_before_and_after_its_raise(arcade_store, clock):
    def jobs():
        rows = arcade_store._backend.client.query(MANUAL_SQL, now=to_micros(clock.now))
        return [(row["salary"], sorted(row["parties"])) for row in rows]

    arcade_store.pin_graph([person(), organization(), employment(salary=100)])
    arcade_store.pin_graph([employment(salary=120, valid_from="2027-01-01")])
    assert jobs() == [(100, ["Dana", "Globex"])]
    clock.now = day("2027-01-01")
    assert arcade_store.pin_graph([person()]).commit is None
    assert jobs() == [(120, ["Dana", "Globex"])]
    assert arcade_store.verify().problems == ()


def test_an_absent_element_has_its_next_interval_or_else_its_last(store, clock):
    store.pin_graph(
        [
            person(name="first", valid_from="2027-01-01", valid_to="2028-01-01"),
            person(name="second", valid_from="2029-01-01", valid_to="2030-01-01"),
        ]
    )
    for year, in_graph, is_present in [
        (2026, "first", False),
        (2027, "first", True),
        (2028, "second", False),
        (2029, "second", True),
        (2030, "second", False),
    ]:
        clock.now = day(f"{year}-01-01")
        store.catch_up()
        assert held(store) == {"dana": in_graph}
        assert bool(store.get_live("Person/dana")) == is_present


@pytest.mark.parametrize(
    "write",
    [
        lambda store: store.end("Person/lee", "2026-02-01"),
        lambda store: store.retract("Person/lee"),
        lambda store: store.erase("Person/lee", "asked"),
    ],
    ids=["end", "retract", "erase"],
)
def test_a_repeated_write_commits_nothing_and_still_moves_the_graph(memory_store, clock, write):
    memory_store.pin_graph([*renamed_in_june("dana"), person("lee", "Lee")])
    write(memory_store)
    clock.advance(days=200)
    write(memory_store)
    assert (held(memory_store)["dana"], len(list(memory_store.log()))) == ("new", 2)


def test_a_vertex_that_moved_under_one_model_verifies_under_the_next(new_database, clock):
    database = new_database()

    def opened(*names):
        properties = "".join(
            f":{name} a owl:DatatypeProperty ; rdfs:domain :Person ." for name in names
        )
        catalog = catalog_from(f":Person a gufo:Kind . {properties}")
        return ontopin.PinStore(catalog, backend=ArcadeBackend(database), clock=clock)

    with opened("name") as store:
        store.pin_graph(renamed_in_june("dana"))
    with opened("title") as store:
        store.pin_object({"type": "Person", "id": "lee"})
        clock.advance(days=200)
        store.catch_up()
    with opened("name") as store:
        assert held(store) == {"dana": "new"}


def test_edges_move_with_their_vertex(store, clock):
    def owners():
        return [edge.target[-3:] for _, edges in live_graph(store) for edge in edges]

    later = report(owner="lee") | {"valid_from": "2026-06-01"}
    store.pin_graph([person("ann"), person("lee"), report(owner="ann"), later])
    assert owners() == ["ann"]
    clock.advance(days=200)
    store.catch_up()
    assert owners() == ["lee"]


def test_verify_judges_the_graph_at_its_own_time_and_reads_do_not_wait_for_it(store, clock):
    store.pin_graph(renamed_in_june("dana"))
    written = clock.now
    clock.advance(days=200)
    store.pin_graph([person("lee", "Lee")], defer_graph=True)
    store.pin_graph([person("kim")], dry_run=True)
    assert (held(store), store.verify().graph_valid_at) == ({"dana": "old"}, written)
    assert store.get_live("Person/dana").properties["name"] == "new"
    store.catch_up()
    assert held(store) == {"dana": "new", "lee": "Lee"}
    assert store.verify().graph_valid_at == clock.now


@pytest.mark.parametrize("valid_at", [to_micros(day("2027-01-01")), 2**62, "null"])
def test_verify_finds_a_false_time(arcade_store, valid_at):
    arcade_store.pin_graph(renamed_in_june("dana"))
    arcade_store._backend.client.command("sql", f"UPDATE PinLiveGraph SET valid_at = {valid_at}")
    (problem,) = arcade_store.verify().problems
    assert "differs from version 2" in problem.message


def test_the_graph_follows_a_clock_that_is_put_right_but_not_one_that_is_a_little_slow(
    store, clock
):
    store.pin_graph(renamed_in_june("dana"))
    clock.now = day("2026-06-01")
    store.pin_object(person("lee", "Lee", valid_from="2020-01-01"))
    clock.advance(minutes=-1)
    store.catch_up()
    assert held(store)["dana"] == store.get_live("Person/dana").properties["name"] == "new"
    clock.advance(days=-30)
    store.pin_object(person("kim", "Kim"))
    assert held(store)["dana"] == store.get_live("Person/dana").properties["name"] == "old"


def test_a_move_that_is_cut_short_verifies_and_the_next_write_finishes_it(
    store, clock, monkeypatch
):
    store.pin_graph(renamed_in_june(*"abc"))
    clock.advance(days=200)
    change = store._backend.graph.change

    def change_and_die(*arguments):
        change(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(catching_up, "BYTES_PER_STEP", 1)
        patch.setattr(store._backend.graph, "change", change_and_die)
        with pytest.raises(KeyboardInterrupt):
            store.catch_up()
    assert sorted(held(store).values()) == ["new", "old", "old"]
    store.pin_graph([person(id, "newest") for id in "ab"])
    assert held(store) == {"a": "newest", "b": "newest", "c": "new"}


def test_a_catch_up_waits_for_a_commit_that_was_planned_before_midnight(store, clock):
    store.pin_graph(renamed_in_june("dana"))
    clock.now = datetime(2026, 5, 31, 23, 59, tzinfo=UTC)

    def catch_up_at_midnight():
        clock.now = day("2026-06-01")
        store.catch_up()

    with rival(catch_up_at_midnight) as start, after_commits(1, start):
        store.pin_object(person(name="mended", valid_from="2020-01-01", valid_to="2026-06-01"))
    assert held(store) == {"dana": "new"}


@pytest.mark.parametrize(("version", "now", "later"), [(1, {}, "new"), (2, {"dana": "old"}, None)])
def test_an_erased_interval_is_in_no_vertex_at_any_time(store, clock, version, now, later):
    store.pin_graph(renamed_in_june("dana"))
    store.erase("Person/dana", "asked", version=version)
    assert held(store) == now
    clock.advance(days=200)
    store.catch_up()
    assert held(store).get("dana") == later


def test_a_restored_graph_holds_the_time_of_the_import(store, clock, tmp_path):
    source = ontopin.PinStore(store.catalog, clock=Clock(), agent="tester")
    source.pin_graph([*renamed_in_june("dana"), person(name="last", valid_from="2030-01-01")])
    source.export_bundle(tmp_path / "bundle")
    clock.advance(days=200)
    store.import_bundle(tmp_path / "bundle")
    assert held(store) == {"dana": "new"}


def test_vertices_can_be_taken_back_to_an_earlier_commit(store):
    store.pin_graph([person(), report()])
    store.pin_graph([person("lee", "Lee"), report(owner="lee"), person(name="Dana B")])
    ledger, graph = store._ledger, store._backend.graph
    start = graph.position()
    end = start.moved_to(1, start.valid_at)
    moves = vertex_moves(ledger, ledger.touched_by(ledger.commit(2)), start, end)
    graph.change(graph_change(ledger, (move for _, move in moves), start, end), store.catalog)
    assert (held(store), store.verify().graph_commit) == ({"dana": "Dana"}, 1)


def test_an_index_finds_the_vertices_that_are_due(arcade_store, clock, monkeypatch):
    arcade_store.pin_graph(renamed_in_june("dana"))
    clock.advance(days=200)
    plans, query = [], arcade_graph.ArcadeGraph._query

    def explaining(graph, sql, **parameters):
        body = {"language": "sql", "command": f"EXPLAIN {sql}", "params": parameters}
        plans.append(json.loads(arcade_store._backend.client._repeat("query", body))["explain"])
        return query(graph, sql, **parameters)

    monkeypatch.setattr(arcade_graph.ArcadeGraph, "_query", explaining)
    arcade_store.pin_object(person("lee"))
    (plan,) = plans
    assert "FETCH FROM INDEX OntologyElement[valid_to,object_id,commit_number]" in plan


@pytest.mark.parametrize(
    ("format", "now"), [pytest.param(1, "2020-06-01", marks=pytest.mark.slow), (2, "2023-06-01")]
)
@pytest.mark.slow
def test_an_older_store_verifies_as_it_is_and_comes_to_the_present(format, now, tmp_path):
    def intervals(store):
        found = (vertex.properties for vertex, _ in live_graph(store))
        return {v["ontology_iri"]: (moment(v["valid_from"]), moment(v["valid_to"])) for v in found}

    clock = Clock()
    clock.now = day(now)  # At this time, an element of the frozen store has a change ahead.
    with frozen_project(tmp_path, format=format) as folder, ontopin.open(folder) as store:
        store._ledger._clock = clock
        assert (store.verify().problems, store.verify().graph_valid_at) == ((), None)
        stored = intervals(store)
        store.catch_up()
        assert (store.verify().problems, store.verify().graph_valid_at) == ((), clock.now)
        present = {e.ontology_iri: (e.believed_from, e.believed_to) for e in store.snapshot()}
        assert present.items() <= intervals(store).items()
        assert not present.items() <= stored.items()


def test_the_status_gives_the_time_that_the_graph_holds(project, cli):
    cli("pin", "-", input=json.dumps(person()))
    valid_at = cli.json("db", "status")["graph_valid_at"]
    assert datetime.fromisoformat(valid_at) == datetime.fromisoformat(
        cli.json("verify")["graph_valid_at"]
    )
    assert valid_at in cli("db", "status").stdout

"""The views on disk are right wherever they were moved from, and whatever befalls them."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from random import Random

import pyoxigraph
import pytest

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.memory.backend import MemoryBackend
from ontopin.adapters.read_model.entries import Entries
from ontopin.adapters.sparql import views
from ontopin.adapters.sparql.engine import Engine
from support import catalog_from, employment, ontopin_process, organization, person
from support.questions import EX, column, new_store, short, table
from support.writes import PEOPLE, random_write

NAMES = "SELECT ?name { [] :name ?name } LIMIT 999"
"""With its LIMIT, it needs a view."""
EVERYTHING = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } UNION { GRAPH ?g {} } }"
STATE = """SELECT ?s ?p ?o { ?s ?p ?o FILTER(?p IN (:name, :salary, :worksFor, pin:believedVersion)
    || ?p = rdf:type && ?o IN (:Employee, :Employer)) }"""
SEED = 1


def brute_force(versions, valid, commit):
    """The version that holds for each element: the last that is known and covers the time."""
    last = {}
    for v in versions:
        if v.commit <= commit and (v.valid_from or valid) <= valid < (
            v.valid_to or valid.max.replace(tzinfo=valid.tzinfo)
        ):
            last[v.ontology_iri] = v
    return {iri: v for iri, v in last.items() if v.operation == "assert"}


def expected_state(held):
    facts = set()
    for iri, v in held.items():
        facts.add((iri, "believedVersion", v.iri))
        for key, value in v.properties.items():
            if key == EX + "home":
                facts.add(("_:", "name", value["name"]))
            else:
                facts.add((iri, key.replace("works_for", "worksFor"), value))
        if EX + "Employee" in v.types:
            facts.add((iri, "type", EX + "Employee"))
        bound = {r.role_name: r.participant for r in v.roles if r.participant in held}
        facts |= {(who, "type", EX + role.title()) for role, who in bound.items()}
        if len(bound) == 2:
            facts.add((bound["employee"], "worksFor", bound["employer"]))
    return facts


def every_quad(store, **point):
    return {frozenset(row.items()) for row in store.sparql(EVERYTHING, **point).rows}


def test_get_snapshot_and_sparql_agree_with_brute_force(new_backend, clock, monkeypatch):
    monkeypatch.setattr(views, "_MOST_UNFLUSHED", 3)
    random = Random(SEED)
    days = [clock.now + timedelta(days=n) for n in range(-4, 12, 2)]
    with new_store(backend=new_backend(), clock=clock) as store:
        store.pin_graph([*map(person, PEOPLE), organization()])
        for _ in range(8):
            for _ in range(4):
                clock.advance(hours=8)
                random_write(store, random, days)
            commits = list(store.log())
            versions = [version for c in commits for version in store.changes(c.commit)]
            known = random.choice(commits)
            past = {
                "valid_at": random.choice(days) - timedelta(microseconds=random.randint(0, 1)),
                "known_at": random.choice([known.commit, known.recorded_at]),
            }
            now = max(clock.now, commits[-1].recorded_at)
            for point, valid, commit in (
                ({}, now, len(commits)),
                (past, past["valid_at"], known.commit),
            ):
                held = brute_force(versions, valid, commit)
                assert {e.iri for e in store.snapshot(**point)} == {v.iri for v in held.values()}
                for iri in {version.ontology_iri for version in versions}:
                    found = None
                    with suppress(ontopin.NotFoundError):
                        found = store.get(iri, **point).iri
                    assert found == (held[iri].iri if iri in held else None)
                assert expected_state(held) == {
                    ("_:" if s[0] == "_" else s, short(p), getattr(o, "lexical", o))
                    for s, p, o in (
                        (r["s"], r["p"], r["o"]) for r in store.sparql(STATE, **point).rows
                    )
                }
        with new_store(backend=store._backend, clock=clock) as fresh:
            moved = every_quad(store, **past)
            assert moved == every_quad(fresh, **past)


@pytest.fixture
def cached(tmp_path, clock):
    with new_store(cache_folder=tmp_path, clock=clock) as store:
        store.pin_graph([person(), person("eve", "Eve")])
        yield store


def view_folders(tmp_path):
    return list(tmp_path.rglob("view-*"))


def test_a_scheduled_change_shows_when_it_comes_due(cached, clock):
    cached.pin_object(person(name="Dana Lee", valid_from=clock.now + timedelta(days=1)))
    assert column(cached, NAMES) == ["Dana", "Eve"]
    clock.advance(days=1)
    assert column(cached, NAMES) == ["Dana Lee", "Eve"]


def test_a_query_after_a_small_commit_reads_only_what_it_touched(cached, tmp_path, monkeypatch):
    ids = [f"p{n}" for n in range(50)]
    cached.pin_graph([organization(), *map(person, ids), *map(employment, ids)])
    cached.sparql(NAMES)
    cached.pin_graph([employment(), organization(name="Globex Inc")])
    backend, read, histories = cached._backend, set(), Entries.histories
    monkeypatch.setattr(
        Entries, "histories", lambda self, keys, n: read.update(keys) or histories(self, keys, n)
    )
    with new_store(backend=backend, cache_folder=tmp_path) as reopened:
        assert "dana" in column(reopened, "SELECT ?who { ?who :worksFor [ :name 'Globex Inc' ] }")
    assert len(read) == 3


def test_going_back_leaves_no_trace_of_later_commits(cached):
    cached.pin_graph([organization(), *(person(f"p{n}") for n in range(9))])
    before = every_quad(cached)
    cached.pin_graph([employment(), person(name="D")], agent="latecomer", sources=["urn:x:late"])
    with new_store(backend=cached._backend) as other:
        assert every_quad(other) != before
        assert every_quad(other, known_at=2) == before


def test_a_query_about_the_state_builds_no_provenance_and_a_later_one_does(cached, tmp_path):
    assert column(cached, NAMES) == ["Dana", "Eve"]
    (view,) = view_folders(tmp_path)
    stored = pyoxigraph.Store.read_only(str(view))
    assert not stored.query("ASK { [] <urn:ontopin:vocabulary#contentHash> [] }")
    assert [graph.value for graph in stored.named_graphs()] == ["urn:ontopin:vocabulary#model"]
    assert column(cached, "SELECT ?n { [] pin:version ?n }") == ["1", "1"]
    assert column(cached, "SELECT ?name { GRAPH ?g { [] :name ?name } }") == ["Dana", "Eve"]


def test_only_a_few_views_are_kept(cached, tmp_path, monkeypatch):
    monkeypatch.setattr(views, "MAX_VIEWS", 2)
    for name in "ABC":
        cached.pin_object(person(name=name))
        assert column(cached, NAMES) == [name, "Eve"]
    assert len(view_folders(tmp_path)) == 2


def test_the_views_of_another_ledger_are_not_used(cached, tmp_path, clock):
    cached.sparql(NAMES)
    with new_store(backend=MemoryBackend(), cache_folder=tmp_path, clock=clock) as other:
        other.pin_object(person("zoe", "Zoe"))
        other.pin_object(person("yan", "Yan"))
        assert column(other, NAMES) == ["Yan", "Zoe"]


def test_an_open_store_notices_that_its_history_was_replaced(new_database, databases, clock):
    query = "SELECT ?name ?agent { [] :name ?name ; pin:believedVersion/prov:wasAttributedTo ?by . "
    query += "?by rdfs:label ?agent }"
    endpoint = new_database()
    with new_store(backend=ArcadeBackend(endpoint), clock=clock) as store:
        store.pin_object(person(), agent="ann")
        assert table(store, query) == [("Dana", "ann")]
        databases.give_back(endpoint)
        with new_store(backend=ArcadeBackend(databases.take()), clock=clock) as other:
            other.pin_object(person(name="Dee"), agent="bob")
        assert table(store, query) == [("Dee", "bob")]


def test_a_changed_model_changes_the_ancestors(cached, tmp_path):
    cached.sparql(NAMES)
    catalog = catalog_from(":Person a gufo:Kind ; rdfs:subClassOf :Being .")
    with ontopin.PinStore(catalog, backend=cached._backend, cache_folder=tmp_path) as later:
        assert column(later, "SELECT ?name { [] a :Being ; :name ?name }") == ["Dana", "Eve"]


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.sst", lambda path: path.write_bytes(bytes(path.stat().st_size))),
        ("*.log", lambda path: path.write_bytes(b"")),
        ("MANIFEST*", lambda path: path.unlink()),
        ("repeats.json", lambda path: path.write_text("{{")),
        ("view.json", lambda path: path.write_text("{")),
        ("CURRENT", lambda path: shutil.rmtree(path.parents[1], ignore_errors=True)),
    ],
)
def test_damaged_views_are_made_again(cached, tmp_path, clock, files, damage):
    cached.sparql(NAMES)
    cached.pin_object(person(name="D"))
    cached.sparql(NAMES)
    for path in [path for folder in view_folders(tmp_path) for path in folder.glob(files)]:
        damage(path)
    with new_store(backend=cached._backend, cache_folder=tmp_path) as reopened:
        assert column(reopened, NAMES) == ["D", "Eve"]


def test_a_process_killed_in_mid_update_leaves_the_answers_right(project):
    with ontopin.open() as store:
        store.pin_object(person())
        store.sparql(NAMES)
        store.pin_object(person(name="D"))
        script = (
            "import os, ontopin; from ontopin.adapters.sparql.process import Worker;"
            "Worker.close_store = lambda self: self.wait() or os.kill(os.getpid(), 9);"
            "ontopin.open().sparql('ASK {}')"
        )
        assert subprocess.run([sys.executable, "-c", script]).returncode == -9
        assert column(store, NAMES) == ["D"]
    assert list(project.glob(".ontopin/read-model/**/scratch/*")) == []


def test_two_processes_query_at_once(project):
    with ontopin.open() as store:
        store.pin_object(person())
        store.pin_object(person(name="D"))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda n: ontopin_process("sparql", NAMES, "--known-at", n), "12"))
    assert [run.stdout.split() for run in runs] == [["name", "Dana"], ["name", "D"]]


@pytest.mark.parametrize("few_entries", [999, 0], ids=["on disk", "in memory"])
def test_a_query_that_another_overtakes_sees_no_later_commit(cached, monkeypatch, few_entries):
    monkeypatch.setattr(views, "_FEW_ENTRIES", few_entries)
    count, answer = "SELECT (COUNT(*) AS ?n) { [] a :Person }", Engine._answer

    def overtaken(*arguments):
        monkeypatch.setattr(Engine, "_answer", answer)
        cached.pin_object(person("fay", "Fay"))
        assert column(cached, count) == ["3"]
        return answer(*arguments)

    monkeypatch.setattr(Engine, "_answer", overtaken)
    assert column(cached, count, known_at=1) == ["2"]
    assert column(cached, count, known_at=1) == ["2"]
    assert column(cached, count) == ["3"]


def test_threads_query_while_commits_land_and_views_are_evicted(cached, monkeypatch):
    monkeypatch.setattr(views, "MAX_VIEWS", 3)

    def pin_and_count(n):
        commit = cached.pin_object(person(f"p{n}")).commit
        return commit + 1, table(
            cached, "SELECT (COUNT(*) AS ?n) { [] a :Person }", known_at=commit
        )

    with ThreadPoolExecutor(4) as pool:
        for expected, counted in pool.map(pin_and_count, range(8)):
            assert counted == [(str(expected),)]

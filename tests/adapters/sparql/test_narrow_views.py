"""A large store's first view holds only what its query names, and answers as a whole one does."""

from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from random import Random

import pyoxigraph
import pytest

from ontopin.adapters.sparql import loading, progress, views
from support import employment, organization, person
from support.questions import EX, column, new_store
from support.writes import PEOPLE, random_write

NAMES = "SELECT ?name { [] :name ?name }"
QUERIES = [
    "SELECT * { ?who a :Employee GRAPH pin:model { :Person rdfs:subClassOf ?above } }",
    "SELECT * { ?who :name ?name OPTIONAL { ?who :worksFor ?employer } }",
    "SELECT * { ?agent rdfs:label ?name }",
    "SELECT * { ?new prov:wasRevisionOf ?old GRAPH ?old { ?s ?p ?o } ?s :name ?name }",
]


@pytest.fixture(autouse=True)
def every_store_is_large(monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)


def answer(store, query, **point):
    return Counter(frozenset(row.items()) for row in store.sparql(query, **point).rows)


def views_with_salaries(folder):
    stores = (pyoxigraph.Store.read_only(str(path)) for path in folder.rglob("view-*"))
    return sorted(bool(store.query(f"ASK {{ [] <{EX}salary> [] }}")) for store in stores)


def test_narrow_views_answer_as_whole_ones_wherever_they_are_moved(clock, monkeypatch):
    monkeypatch.setattr(views, "_MOST_UNFLUSHED", 3)
    random = Random(1)
    days = [clock.now + timedelta(days=n) for n in range(-4, 12, 2)]
    with new_store(clock=clock) as whole, ExitStack() as stack:
        whole.pin_graph([*map(person, PEOPLE), organization(), *map(employment, PEOPLE)])
        whole.sparql("ASK { ?s ?p ?o }")
        narrow = {
            query: stack.enter_context(new_store(backend=whole._backend, clock=clock))
            for query in QUERIES
        }
        for _ in range(3):
            for _ in range(5):
                clock.advance(hours=8)
                random_write(whole, random, days)
            last = [*whole.log()][-1].commit
            for point in {}, {"valid_at": random.choice(days), "known_at": max(1, last - 2)}:
                for query, store in narrow.items():
                    assert answer(store, query, **point) == answer(whole, query, **point), query


def test_queries_of_several_kinds_have_a_whole_view_made_once(tmp_path, monkeypatch):
    monkeypatch.setattr(views, "_MOST_NARROW_SCOPES", 1)
    with new_store(cache_folder=tmp_path) as store:
        store.pin_graph([person(), organization(), employment(salary=7)])
        assert column(store, NAMES) == ["Dana", "Globex"]
        assert column(store, "SELECT ?who { ?who :name 'Dana' }") == ["dana"]
        assert views_with_salaries(tmp_path) == [False]
        assert column(store, "SELECT ?who { ?who a :Employee }") == ["dana"]
        assert column(store, "SELECT ?pay { [] :salary ?pay }") == ["7"]
        assert views_with_salaries(tmp_path) == [False, True]


@pytest.mark.parametrize(
    "pattern",
    ["[] ?p ?pay", "[] !:name ?pay", "GRAPH ?g { [] :salary ?pay }", "[] :name|:salary ?pay"],
)
def test_a_narrow_view_is_not_moved_on_for_a_query_that_sees_more(tmp_path, pattern):
    with new_store(cache_folder=tmp_path) as store:
        store.pin_graph([person(), organization(), employment(salary=77)])
        store.sparql(NAMES)
        store.pin_object(person(name="D"))
        with new_store(backend=store._backend, cache_folder=tmp_path) as other:
            assert column(other, f"SELECT ?pay {{ {pattern} FILTER(?pay = 77) }}") == ["77"]


def test_nested_values_can_be_changed_after_a_load_in_the_background(monkeypatch):
    monkeypatch.setattr(loading, "_BULK_CHARACTERS", 0)
    monkeypatch.setattr(loading, "_MOST_PENDING_CHARACTERS", 50_000)

    def at_home(name):
        return {"type": "Person", "id": "ann", "properties": {"name": "Ann", EX + "home": name}}

    with new_store() as store:
        store.pin_graph([person(), at_home({"name": "Old"})])
        assert column(store, NAMES) == ["Ann", "Dana", "Old"]
        store.pin_graph([person(name="D"), at_home({"name": "New"})])
        assert column(store, NAMES) == ["Ann", "D", "New"]


@pytest.mark.parametrize("options", [{}, {"all_time": True}])
def test_progress_is_told_while_the_ledger_is_read(monkeypatch, options):
    monkeypatch.setattr(progress, "_ELEMENTS_PER_REPORT", 50)
    shares = []
    with new_store() as store:
        store.pin_graph(person(f"p{n}") for n in range(200))
        store.sparql(NAMES, on_progress=shares.append, **options)
    assert shares == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.1)

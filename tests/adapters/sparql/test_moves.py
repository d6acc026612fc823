"""A store holds only what its queries name, and is right wherever it has been moved from."""

from collections import Counter
from contextlib import ExitStack
from random import Random

import pyoxigraph
import pytest

from ontopin.adapters.api import ledger_of
from ontopin.adapters.read_model.home import Cursor
from ontopin.adapters.sparql import filling, moving, process, projection, views
from ontopin.adapters.sparql.preparing import prepared
from support import employment, organization, person
from support.plain_graph import answer_from, whole_graph
from support.questions import EX, column, new_store, rich_store
from support.rich_histories import DAYS, random_history, write_at_random

NAMES = "SELECT ?name { [] :name ?name }"
ON_DISK = " LIMIT 9999"
QUERIES = [
    """SELECT * { { ?a a :Employee } UNION { ?b a :Ill } UNION { ?c :knows ?d }
        UNION { ?e :employs ?f } UNION { ?g gufo:isProperPartOf ?h } }""",
    "SELECT * { { ?a gufo:hasQualityValue ?b } UNION { ?c :salary ?d } }",
    """SELECT * { { ?a rdfs:label ?b } UNION { ?c pin:supersededBy ?d }
        UNION { ?e pin:believedVersion/prov:wasAttributedTo ?f } }""",
]


@pytest.fixture(autouse=True)
def every_store_is_large(monkeypatch):
    monkeypatch.setattr(views, "_FEW_ENTRIES", 0)


def answer(store, query, **point):
    def text(term):
        return term.removeprefix("_:") if isinstance(term, str) else term.lexical

    rows = store.sparql(query, **point).rows
    return Counter(frozenset((name, text(term)) for name, term in row.items()) for row in rows)


@pytest.mark.parametrize("seed", [1])
def test_a_moved_store_answers_as_the_rules_do(clock, monkeypatch, seed):
    monkeypatch.setattr(views, "_MOST_UNFLUSHED", 3)
    monkeypatch.setattr(moving, "_ALWAYS_WORTHWHILE", 999)
    monkeypatch.delattr(Cursor, "discard")  # A wrong count must not pass for damage.
    random = Random(seed)
    with rich_store(clock=clock) as writer, ExitStack() as stack:
        random_history(writer, seed)
        in_memory, on_disk = (
            stack.enter_context(rich_store(backend=writer._backend, clock=clock)) for _ in "12"
        )
        for turn in range(8):
            write_at_random(writer, random, 2)
            writer.pin_object(person(f"p{turn}"), agent=f"agent {turn}")
            ledger = ledger_of(writer)
            known_at = ledger.head().commit - random.choice([0, 0, 1, 9])
            point = {"valid_at": random.choice(DAYS), "known_at": known_at}
            triples = whole_graph(ledger, *ledger.point(**point))
            for query in QUERIES:
                wanted = answer_from(triples, prepared(ledger, query, {}, ledger.point()))
                assert answer(in_memory, query, **point) == wanted, (query, point)
                assert answer(on_disk, query + ON_DISK, **point) == wanted, (query, point)


@pytest.mark.parametrize("ending", ["", ON_DISK])
def test_a_value_stays_while_any_spelling_of_it_is_given(ending):
    one = {"@value": "1", "@type": "xsd:int"}
    query = "SELECT ?kg { [] :kg ?kg }" + ending
    with new_store() as store:
        for values, wanted in ([one, 1], ["1"]), ([one], ["1"]), ([2], ["2"]):
            properties = {"name": "Ann", EX + "kg": values}
            store.pin_object({"type": "Person", "id": "ann", "properties": properties})
            assert column(store, query) == wanted


def test_a_query_after_a_small_commit_moves_the_store_in_memory(tmp_path, monkeypatch):
    with new_store(cache_folder=tmp_path) as store:
        store.pin_graph([person(), organization(), employment(salary=7)])
        assert column(store, NAMES) == ["Dana", "Globex"]
        assert column(store, "SELECT ?pay { [] :salary ?pay }") == ["7"]
        monkeypatch.delattr(projection.Projection, "of_all_elements")
        store.pin_object(person(name="D"))
        assert column(store, NAMES) == ["D", "Globex"]
        assert list(tmp_path.rglob("view-*")) == []


@pytest.mark.parametrize("options", [{}, {"all_time": True}])
def test_what_does_not_fit_in_memory_is_asked_on_disk(tmp_path, monkeypatch, options):
    monkeypatch.setattr(process, "_BYTES_PER_QUAD", 2**28)
    with new_store(cache_folder=tmp_path) as store:
        store.pin_graph([person(), organization()])
        names = {row["name"].lexical for row in store.sparql(NAMES, **options).rows}
        assert names == {"Dana", "Globex"}
        assert len(list(tmp_path.rglob("view-*"))) == (not options)


@pytest.mark.parametrize(
    ("value", "total", "is_on_disk"),
    [
        ({"@value": "1.5", "@type": "xsd:decimal"}, "SUM(?kg)", False),
        ({"@value": "1.5", "@type": "xsd:double"}, "SUM(?kg)", True),
        ({"@value": "1.5", "@type": "xsd:decimal"}, "SUM(?kg * 1e0)", True),
        ({"@value": "1.5", "@type": "xsd:decimal"}, "SUM(?float)", True),
    ],
)
def test_only_a_sum_that_order_cannot_change_is_made_in_memory(tmp_path, value, total, is_on_disk):
    with new_store(cache_folder=tmp_path) as store:
        properties = {"name": "N", EX + "kg": value}
        store.pin_graph({"type": "Person", "id": id, "properties": properties} for id in "ab")
        assert column(store, "SELECT ?kg { [] :kg ?kg }") == ["1.5", "1.5"]
        query = f"SELECT ({total} AS ?all) {{ [] :kg ?kg BIND(?kg * 1e0 AS ?float) }}"
        assert column(store, query) == ["3"]
        assert bool(list(tmp_path.rglob("view-*"))) == is_on_disk


def test_a_new_view_holds_what_its_query_names_and_what_the_last_held(tmp_path):
    def held():
        stores = (pyoxigraph.Store.read_only(str(path)) for path in tmp_path.rglob("view-*"))
        return sorted(
            [name for name in ("name", "salary") if store.query(f"ASK {{ [] <{EX}{name}> [] }}")]
            for store in stores
        )

    with new_store(cache_folder=tmp_path) as store:
        store.pin_graph([person(), organization(), employment(salary=7)])
        assert column(store, NAMES + ON_DISK) == ["Dana", "Globex"]
        assert column(store, "SELECT ?pay { [] :salary ?pay }" + ON_DISK) == ["7"]
        assert held() == [["name"], ["name", "salary"]]


@pytest.mark.parametrize(
    "pattern",
    ["[] ?p ?pay", "[] !:name ?pay", "GRAPH ?g { [] :salary ?pay }", "[] :name|:salary ?pay"],
)
def test_a_narrow_store_is_not_moved_on_for_a_query_that_sees_more(pattern):
    with new_store() as store:
        store.pin_graph([person(), organization(), employment(salary=77)])
        store.sparql(NAMES)
        store.sparql(NAMES + ON_DISK)
        store.pin_object(person(name="D"))
        assert column(store, f"SELECT ?pay {{ {pattern} FILTER(?pay = 77) }}") == ["77"]


@pytest.mark.parametrize("query", [NAMES, NAMES + ON_DISK])
def test_nested_values_can_be_changed_after_a_load(query):
    def at_home(name):
        return {"type": "Person", "id": "ann", "properties": {"name": "Ann", EX + "home": name}}

    with new_store() as store:
        store.pin_graph([person(), at_home({"name": "Old"})])
        assert column(store, query) == ["Ann", "Dana", "Old"]
        store.pin_graph([person(name="D"), at_home({"name": "New"})])
        assert column(store, query) == ["Ann", "D", "New"]


@pytest.mark.parametrize("options", [{}, {"all_time": True}])
def test_progress_is_told_while_the_ledger_is_read(monkeypatch, options):
    monkeypatch.setattr(filling, "_ELEMENTS_AT_ONCE", 5)
    monkeypatch.setattr(projection, "_AT_ONCE", 5)
    shares = []
    with new_store() as store:
        for first in range(0, 20, 5):
            store.pin_graph(person(f"p{n}") for n in range(first, first + 5))
        store.sparql(NAMES, on_progress=shares.append, **options)
    assert shares == [0.25, 0.5, 0.75, 1]

"""The explorer's index agrees with the store at every point, however it was filled."""

import hypothesis
import pytest
from hypothesis import strategies

import ontopin
from ontopin.adapters.api import ledger_of, read_model_of
from ontopin.adapters.explorer.caches import index as index_module
from ontopin.adapters.explorer.caches.index import SearchIndex
from ontopin.adapters.explorer.caches.indexing import Indexer
from support import Clock, catalog_from, employment, organization, person, report, staff_catalog
from support.serving import DANA

YEARS = ["2020-01-01", "2021-01-01", "2022-01-01", "2023-01-01"]
STEPS = strategies.tuples(
    strategies.sampled_from(["rename", "employ", "end"]),
    strategies.sets(strategies.sampled_from(YEARS), min_size=1, max_size=2).map(sorted),
)


def index_at(indexer, store, valid_at, commit):
    ledger = ledger_of(store)
    indexed = indexer.up_to(ledger.head(), 60)
    return SearchIndex(indexed, store.catalog, ledger.point(valid_at).valid, commit)


@hypothesis.settings(max_examples=15)
@hypothesis.given(strategies.lists(STEPS, min_size=1, max_size=6))
def test_counts_lists_and_referrers_are_those_of_a_snapshot(steps):
    store = ontopin.PinStore(staff_catalog(), clock=Clock())
    store.pin_graph([person(), organization(), employment(id="job", valid_from="2019-01-01")])
    kept_up = Indexer(ledger_of(store), read_model_of(store))
    for number, (verb, bounds) in enumerate(steps):
        index_at(kept_up, store, None, 0)
        dates = dict(zip(("valid_from", "valid_to"), bounds, strict=False))
        if verb == "rename":
            store.pin_object(person(name=f"Dana née{number}", **dates))
        elif verb == "employ":
            store.pin_object(employment(id="job", salary=str(number + 1), **dates))
        else:
            store.end("Employment/job", bounds[0])

    for indexer in kept_up, Indexer(ledger_of(store), read_model_of(store)):
        for commit in store.log():
            for valid_at in "2018-01-01", *YEARS:
                index = index_at(indexer, store, valid_at, commit.commit)
                for name in "Person", "Employee", "Employment":
                    iri = store.catalog.class_named(name)
                    there = store.snapshot(name, valid_at=valid_at, known_at=commit.commit)
                    keys = [element.identity_hash for element in there]
                    assert [match.identity_hash for match in index.search(iri, [])] == keys
                    assert len(index.search(iri, [], elsewhen=True)) <= 1 - len(keys)
                    assert index.census().by_class[iri] == len(keys)
                assert [match.identity_hash for match in index.referrers(DANA)] == keys

                (dana,) = store.snapshot("Person", valid_at=valid_at, known_at=commit.commit)
                for word in map(str, range(len(steps))):
                    named = [DANA, *keys] if word in dana.properties["name"] else []
                    assert [hit.identity_hash for hit in index.search("", [f"née{word}"])] == named


@pytest.mark.parametrize("most_listed", [1, 100])
def test_names_come_before_relators_on_every_page_however_common_the_word(most_listed, monkeypatch):
    monkeypatch.setattr(index_module, "_MOST_RELATORS_LISTED", most_listed)
    store = ontopin.PinStore(staff_catalog())
    people = [person(f"p{n}", f"Zoe {name}") for n, name in enumerate(["Ek", "Ek", "Ek", "Li"])]
    jobs = [employment(f"p{n}") for n in range(4)]
    store.pin_graph([organization(), *people, *jobs, report(owner="p0")])
    store.pin_object(person("p2", "Zoe Wu"))
    index = index_at(Indexer(ledger_of(store), read_model_of(store)), store, None, 2)

    def types(*arguments, **options):
        hits = index.search("", *arguments, **options)
        return [store.get(hit.identity_hash).object_type for hit in hits]

    for offset in range(6):
        assert types(["ek", "zoe"], offset) == (["person"] * 2 + ["employment"] * 2)[offset:]
    assert types(["ek", "zoe"], elsewhen=True) == ["employment", "person"]


def test_index_follows_a_store_on_either_backend(store):
    indexer = Indexer(ledger_of(store), read_model_of(store))
    for name in "Dana", "Zoë":
        commit = store.pin_object(person(name=name, valid_from="2020-01-01")).commit
        assert index_at(indexer, store, None, commit).search("", [name]) == [(DANA, None)]
    assert index_at(indexer, store, None, 1).search("", ["zoe"]) == []


SALES = """
:Person a gufo:Kind .
:Buyer a gufo:Role ; rdfs:subClassOf :Person . :Seller a gufo:Role ; rdfs:subClassOf :Person .
:Agent a gufo:Role ; rdfs:subClassOf :Person .
:Sale a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:party rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Sale ;
    rdfs:range [ owl:unionOf ( :Buyer :Seller ) ] .
:agent rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Sale ; rdfs:range :Agent .
:S sh:targetClass :Sale ; sh:property [ sh:path :agent ; sh:class :Person ] .
"""


def test_roles_are_played_by_the_rule_that_queries_use():
    store = ontopin.PinStore(catalog_from(SALES))
    people = [{"type": "Person", "id": id} for id in ("a", "b")]
    store.pin_graph([*people, {"type": "Sale", "roles": {"party": "a", "agent": "b"}}])
    index = index_at(Indexer(ledger_of(store), read_model_of(store)), store, None, 1)
    for name, count in ("Buyer", 0), ("Agent", 1):
        iri = store.catalog.class_named(name)
        assert len(list(store.snapshot(name))) == count
        assert (index.census().by_class[iri], len(index.search(iri, []))) == (count, count)

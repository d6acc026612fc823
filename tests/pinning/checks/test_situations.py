"""A type that is held through a situation counts in checks and lists, as it does in queries."""

import pytest

import ontopin
from ontopin.adapters.api import ledger_of, read_model_of
from ontopin.adapters.explorer.caches.index import SearchIndex
from ontopin.adapters.explorer.caches.indexing import Indexer
from support import catalog_from
from support.family import element, faults, relator, year

MODEL = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Well a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Ill .
:Ill a gufo:Phase ; rdfs:subClassOf :Person .
:Spell rdfs:subClassOf gufo:TemporaryInstantiationSituation .
:subject a owl:ObjectProperty ; rdfs:domain :Spell ;
    owl:inverseOf gufo:standsInQualifiedInstantiation .
:ward a owl:DatatypeProperty ; rdfs:domain :Person .
:nurses a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Ill .
:Care a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:patient rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Care ; rdfs:range :Ill .
:carer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Care ; rdfs:range :Person .
"""
NEEDS_A_WARD = ":S sh:targetClass :Ill ; sh:property [ sh:path :ward ; sh:minCount 1 ] ."
BY_PYSHACL = ":S sh:targetClass :Ill ; sh:or ( [ sh:path :ward ; sh:minCount 1 ] ) ."
ONLY_THE_ILL = ":S sh:targetClass :Person ; sh:property [ sh:path :nurses ; sh:class :Ill ] ."


@pytest.fixture(params=["linked", "inverse", "nested"])
def illness(request):
    """Makes the records by which Ann is ill between two years."""

    def records(since, until, type="Person"):
        spell = {
            "concerns_non_rigid_type": {"@id": ":Ill"},
            "has_begin_point_in_xsd_date": year(since),
            "has_end_point_in_xsd_date": year(until),
        }
        if request.param == "inverse":
            return [element(type, "ann"), element("Spell", "s", subject="Person/ann", **spell)]
        if request.param == "nested":
            nested = {"@type": "Spell", **spell}
            return [element(type, "ann", stands_in_qualified_instantiation=nested)]
        ann = element(type, "ann", stands_in_qualified_instantiation="Spell/s")
        return [ann, element("Spell", "s", **spell)]

    return lambda *args: [record | {"valid_from": year(2000)} for record in records(*args)]


def store_of(more=""):
    return ontopin.PinStore(catalog_from(MODEL + more))


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize("shape", [NEEDS_A_WARD, BY_PYSHACL])
def test_the_shapes_of_the_type_hold_for_as_long_as_the_situation_does(illness, shape):
    store = store_of(shape)
    assert "shape" in codes(store.pin_graph(illness(2010, 2012), strict=False))
    assert faults(store) == [("shape", "ann", 2010, 2012)]
    assert "shape" in codes(store.pin_graph(illness(2010, 2014), strict=False))
    assert faults(store) == [("shape", "ann", 2010, 2014)]


def test_a_situation_cannot_give_a_type_that_is_disjoint_with_a_pinned_one(illness):
    store = store_of()
    with pytest.raises(ontopin.RefusedError, match="a situation makes it both an Ill and a Well"):
        store.pin_graph(illness(2010, 2012, "Well"), strict=True)


@pytest.mark.parametrize(("more", "rule"), [("", "range"), (ONLY_THE_ILL, "shape")])
def test_what_asks_for_the_type_is_content_until_the_situation_is_shortened(illness, more, rule):
    store = store_of(more)
    store.pin_graph(illness(2010, 2014))
    bob = element("Person", "bob", 2011, 2013, nurses="Person/ann")
    care = relator("Care", "c", 2011, 2013, patient="Person/ann", carer="Person/bob")
    assert store.pin_graph([bob, care]).warnings == ()
    assert faults(store) == []
    assert {rule, "range"} <= {*codes(store.pin_graph(illness(2010, 2012), strict=False))}
    assert {*faults(store)} == {("range", "c", 2012, 2013), (rule, "bob", 2012, 2013)}


def test_the_explorer_lists_and_counts_what_a_snapshot_finds(illness):
    store = store_of()
    ledger, ill = ledger_of(store), store.catalog.class_named("Ill")
    indexer = Indexer(ledger, read_model_of(store))
    for until in 2014, 2012:
        store.pin_graph(illness(2010, until))
        indexed = indexer.up_to(ledger.head(), 60)
    for commit, when, count in (1, 2009, 0), (1, 2013, 1), (2, 2011, 1), (2, 2013, 0):
        index = SearchIndex(indexed, store.catalog, ledger.point(year(when)).valid, commit)
        assert len([*store.snapshot("Ill", valid_at=year(when), known_at=commit)]) == count
        assert len(index.search(ill, [])) == index.census().by_class[ill] == count
        assert len(index.search(ill, [], elsewhen=True)) == 1 - count

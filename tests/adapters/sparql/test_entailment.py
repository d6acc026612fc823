"""The state holds what the ontology entails, and every number in it can be computed with."""

from decimal import Decimal

import owlrl
import pytest
import rdflib
from rdflib.namespace import OWL, RDF, RDFS

import ontopin
from support import NAMESPACE, PREFIXES, Clock, catalog_from, employment, organization, person
from support.corpus import CORPUS, files, needs_corpus
from support.questions import EX, column, new_store, rich_store, table

CLAIMED = (
    RDFS.subClassOf,
    RDFS.subPropertyOf,
    OWL.equivalentClass,
    OWL.equivalentProperty,
    OWL.inverseOf,
)
DANA = "<urn:test:Person/person/dana>"


def graph_of(store, pattern):
    result = store.sparql(f"CONSTRUCT {{ ?s ?p ?o }} {{ {pattern} }}")
    return rdflib.Graph().parse(data=result.serialize("application/n-triples"), format="nt")


def assert_agrees_with_owlrl(store, axioms):
    """From what versions say and relators give, owlrl derives the state, and nothing more."""
    given = graph_of(store, "?element pin:believedVersion ?v GRAPH ?v { ?s ?p ?o }")
    state = graph_of(store, "?s pin:believedVersion [] ; ?p ?o FILTER(?p != pin:believedVersion)")
    elements = set(state.subjects())
    given += graph_of(
        store,
        """?relator a gufo:Relator GRAPH ?relator { ?s ?p ?o } GRAPH pin:model {
            { ?p gufo:isDerivedFrom [] }
            UNION { ?o a ?kind FILTER(?kind IN (gufo:Role, gufo:RoleMixin)) } }""",
    )
    closed = given + rdflib.Graph()
    for s, p, o in axioms:
        is_named = isinstance(s, rdflib.URIRef) and isinstance(o, rdflib.URIRef)
        if is_named and (p in CLAIMED or (p, o) == (RDF.type, OWL.SymmetricProperty)):
            closed.add((s, p, o))
    owlrl.DeductiveClosure(owlrl.OWLRL_Semantics).expand(closed)

    def facts(graph):
        return {
            (s, p, "_" if isinstance(o, rdflib.BNode) else o)
            for s, p, o in graph
            if s in elements and not p.startswith(str(OWL)) and not o.startswith(str(OWL))
        }

    assert facts(state) == facts(closed)
    assert facts(state) > facts(given)


@needs_corpus
@pytest.mark.parametrize(
    "slug",
    [
        "gufo-01-endurant-types",
        "gufo-03-qualities",
        "gufo-04-relators",
        "gufo-05-events",
        "gufo-07-higher-order-types",
        "doce",
    ],
)
@pytest.mark.slow
def test_the_state_of_a_public_ontology_agrees_with_owlrl(slug):
    axioms = rdflib.Graph()
    for file in CORPUS / "_gufo" / "gufo.ttl", *files(slug, "ontology"):
        axioms.parse(file)
    with ontopin.PinStore(ontopin.load_catalog(*files(slug), namespace=NAMESPACE)) as store:
        store.pin(*files(slug, "ontology", "data"))
        assert_agrees_with_owlrl(store, axioms)


def test_inverse_symmetric_and_equivalent_terms_agree_with_owlrl():
    with rich_store() as store:
        eve = person("eve") | {"properties": {"called": "Eve", "likes": "Person/dana", "age": 3}}
        store.pin_graph([person(), eve, organization(), employment()])
        assert_agrees_with_owlrl(store, graph_of(store, "GRAPH pin:model { ?s ?p ?o }"))
        assert table(store, f"SELECT ?a ?b {{ {DANA} a :Human ; :knows ?a ; ^:employs ?b }}") == [
            ("eve", "globex")
        ]
        assert len(list(store.snapshot("Human"))) == 2


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    ("stands_in", "concerns", "pattern"),
    [
        ("Instantiation", {"concernsNonRigidType": {"@id": EX + "Ill"}}, "a :Ill"),
        ("Parthood", {"concernsTemporaryWhole": "Person/eve"}, "gufo:isProperPartOf []"),
        ("Constitution", {"concernsConstitutedEndurant": "Person/eve"}, "gufo:constitutes []"),
        (
            "Relationship",
            {
                "concernsRelatedEndurant": "Person/eve",
                "concernsRelationshipType": {"@id": EX + "likes"},
            },
            ":likes [] ; ^:knows []",
        ),
    ],
)
def test_a_situation_stands_for_a_fact_between_its_points(stands_in, concerns, pattern, is_nested):
    since = {"valid_from": "2000-01-01"}
    points = {
        "hasBeginPointInXSDDate": "2020-01-01",
        "hasEndPointInXSDDateTimeStamp": "2021-01-01T12:00:00Z",
    }
    link = {f"standsInQualified{stands_in}": concerns | points if is_nested else "Spell/s"}
    spell = {"type": "Spell", "id": "s", "properties": concerns | points}
    with rich_store() as store:
        store.pin_graph([person(**since) | {"properties": link}, person("eve", **since), spell])
        assert table(store, f"ASK {{ {DANA} {pattern} }}", all_time=True) == [
            ("2020-01-01T00:00:00Z", "2021-01-01T12:00:00Z")
        ]


def test_a_changed_situation_changes_what_the_cache_holds():
    def spell(**points):
        values = {
            "concernsNonRigidType": {"@id": EX + "Ill"},
            "hasBeginPointInXSDDate": "2020-01-01",
        }
        return {"type": "Spell", "id": "s", "properties": values | points}

    ill, clock = "SELECT ?who { ?who a :Ill }", Clock()
    with rich_store(clock=clock) as store:
        store.pin_graph(
            [person() | {"properties": {"standsInQualifiedInstantiation": "Spell/s"}}, spell()]
        )
        assert column(store, ill) == ["dana"]
        store.pin_object(spell(hasEndPointInXSDDate="2026-01-03"))
        assert column(store, ill) == ["dana"]
        clock.advance(days=2)
        assert column(store, ill) == []
        assert column(store, "SELECT ?s { ?s a :Spell }") == ["s"]
        store.pin_object(spell(hasEndPointInXSDDate="2027-01-01"))
        assert column(store, ill) == ["dana"]


def test_the_model_graph_follows_a_change_that_the_catalog_does_not_see(tmp_path):
    for word in "one", "two":
        catalog = catalog_from(f':Person a gufo:Kind ; :note "{word}" .')
        with ontopin.PinStore(catalog, cache_folder=tmp_path) as store:
            assert column(store, "SELECT ?x { GRAPH pin:model { :Person :note ?x } }") == [word]


NUMBERS = [
    "-1e400",
    "-9223372036854775809",
    "1e-30",
    "0.0012345678901234567",
    "2.5",
    "1e19",
    "1.23456789e25",
]


def test_every_stored_number_compares_and_adds():
    with new_store() as store:
        jobs = [
            employment(id=f"j{n}") | {"properties": {"salary": number, "name": str(n)}}
            for n, number in enumerate(NUMBERS)
        ]
        big = {"type": "Note", "id": "n", "properties": {EX + "count": 2**64 + 1}}
        store.pin_graph([person(), organization(), big, *jobs])

        def ids(condition):
            query = f"SELECT ?n {{ [] :name ?n ; :salary ?v FILTER({condition}) }} ORDER BY ?v"
            return "".join(name for (name,) in table(store, query))

        def total(condition):
            query = f"SELECT (SUM(?v) AS ?sum) {{ [] :salary ?v FILTER({condition}) }}"
            return Decimal(column(store, query)[0])

        assert (ids("?v < 1"), ids("?v > 0")) == ("0123", "23456")
        assert ids("?v = 0.0012345678901234567 || ?v = -9223372036854775809") == "13"
        assert ids('?v = "0.000000000000000000000000000001"^^xsd:decimal') == "2"
        assert total("?v > 0.001 && ?v < 3") == Decimal("2.501234567890123457")
        assert float(total("?v > 0")) == pytest.approx(1.23456889e25)
        assert column(store, "SELECT (?n + 1 AS ?x) { [] :count ?n }") == [str(2**64 + 2)]
        assert store.sparql("ASK { [] :salary 0.0012345678901234567 }").boolean
        store.retract("Employment/j3")
        assert ids("?v < 1") == "012"


def test_a_situation_holds_between_its_instants_or_on_its_one_day(tmp_path):
    file = tmp_path / "ill.ttl"
    file.write_text(
        PREFIXES
        + """@prefix time: <http://www.w3.org/2006/time#> .
        :ann a :Person ; gufo:standsInQualifiedInstantiation
            [ gufo:concernsNonRigidType :Ill ;
              gufo:hasBeginPoint [ time:inXSDDate "2001-01-01"^^xsd:date ] ;
              gufo:hasEndPoint [ time:inXSDDate "2002-01-01"^^xsd:date ] ] ,
            [ gufo:concernsNonRigidType :Ill ;
              gufo:hasBeginPointInXSDDate "2010-01-01"^^xsd:date ;
              gufo:hasEndPointInXSDDate "2010-01-01"^^xsd:date ] ."""
    )
    model = ":Person a gufo:Kind . :Ill a gufo:Phase ; rdfs:subClassOf :Person ."
    with ontopin.PinStore(catalog_from(model)) as store:
        store.pin(file)
        rows = store.sparql("ASK { :ann a :Ill }", all_time=True).rows
    days = [
        [row[end].lexical.partition("T")[0] for end in ("valid_from", "valid_to")] for row in rows
    ]
    assert days == [["2001-01-01", "2002-01-01"], ["2010-01-01", "2010-01-02"]]


def test_a_long_number_compares_in_a_query_that_has_a_base():
    with ontopin.PinStore(catalog_from(":Person a gufo:Kind .")) as store:
        assert store.sparql("BASE <urn:x> ASK { FILTER(1 < 1.5000000000000000000001) }").boolean

"""A model with an axiom or a shape of every kind that the graph as a whole must keep to."""

import ontopin
from support import NAMESPACE, catalog_from

T = "https://example.org/test#"

FAMILY = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:FunctionalComplex .
:Child a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Adult .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Spouse a gufo:Role ; rdfs:subClassOf :Adult, [ owl:onProperty [ owl:inverseOf :spouse ] ;
    owl:onClass :Marriage ; owl:qualifiedCardinality 1 ] .
:Marriage a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:spouse rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Marriage ; rdfs:range :Spouse .
:ssn a owl:DatatypeProperty, owl:InverseFunctionalProperty ;
    rdfs:domain :Person ; rdfs:range xsd:string .
:parent a owl:ObjectProperty, owl:AsymmetricProperty ; rdfs:domain :Person .
:twin a owl:ObjectProperty, owl:SymmetricProperty, owl:FunctionalProperty,
    owl:IrreflexiveProperty ; rdfs:domain :Person .
:age a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range [ owl:onDatatype xsd:integer ;
    owl:withRestrictions ( [ xsd:maxInclusive 150 ] ) ] .

:Dog a gufo:Kind ; rdfs:subClassOf gufo:FunctionalComplex ; owl:hasKey ( :chip ) .
:Poodle a gufo:SubKind ; rdfs:subClassOf :Dog . :Husky a gufo:SubKind ; rdfs:subClassOf :Dog .
:chip a owl:DatatypeProperty ; rdfs:domain :Dog ; rdfs:range xsd:string .
:keeper a owl:ObjectProperty ; rdfs:domain :Dog ; rdfs:range :Person .
:Poodle rdfs:subClassOf [ owl:onProperty :keeper ; owl:allValuesFrom :Adult ] .

:House a gufo:Kind ; rdfs:subClassOf gufo:FunctionalComplex .
:Collateral a gufo:Role ; rdfs:subClassOf :House .
:Mortgage a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:collateral rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Mortgage ; rdfs:range :Collateral .
:value a owl:DatatypeProperty ; rdfs:domain :House ; rdfs:range xsd:integer .
:colour a owl:DatatypeProperty ; rdfs:domain :House ; rdfs:range [ owl:oneOf ( "red" "white" ) ] .
:CollateralShape sh:targetClass :Collateral ; sh:property [ sh:path :value ; sh:minCount 1 ] .
:Lien a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:secured rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Lien ; rdfs:range :Mortgage .

:Headache a gufo:Kind ; rdfs:subClassOf gufo:IntrinsicMode .
:Activity a gufo:EventType ; rdfs:subClassOf gufo:Event .
:Sampling rdfs:subClassOf :Activity ; owl:disjointWith :Measurement .
:Measurement rdfs:subClassOf :Activity .
:Duel rdfs:subClassOf :Activity, [ owl:onProperty [ owl:inverseOf gufo:participatedIn ] ;
    owl:onClass :Person ; owl:qualifiedCardinality 2 ] .
:witness a owl:ObjectProperty ; rdfs:domain :Activity ; rdfs:range :Child .
:Weekday a gufo:Kind ; owl:oneOf ( :monday :tuesday ) .
"""


def family_store(more="", **options):
    return ontopin.PinStore(catalog_from(FAMILY + more), **options)


def year(number):
    return number and f"{number}-01-01"


def element(type, id, since=None, until=None, **properties):
    """An `id` that starts with a colon is an IRI."""
    name = "@id" if id.startswith(":") else "id"
    dates = {"valid_from": year(since), "valid_to": year(until)}
    return {"type": type, name: id, "properties": properties, **dates}


def relator(type, id, since=None, until=None, **roles):
    return element(type, id, since, until) | {"roles": roles}


def marriage(id, one, other, since=None, until=None):
    return relator("Marriage", id, since, until, spouse=[one, other])


def faults(store, **options):
    """Each error as its rule, its element's id, and its first and last year."""
    found = [v for v in store.validate(**options) if v.severity == "error"]
    rows = [
        (v.rule, name_of(store, v.element), *(t and t.year for t in (v.valid_from, v.valid_to)))
        for v in found
    ]
    return sorted(rows, key=str)


def name_of(store, iri):
    is_ours = iri.startswith(NAMESPACE)
    return store.history(iri)[0].object_id if is_ours else iri.replace(T, ":")

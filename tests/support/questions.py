"""A model with material relations, an ordered role and a lifecycle, for the tests of queries."""

import ontopin
from support import catalog_from

EX = "https://example.org/test#"
MODEL = """
:Party a gufo:Category ; rdfs:subClassOf gufo:Object .
:Person a gufo:Kind ; rdfs:subClassOf :Party .
:Organization a gufo:Kind ; rdfs:subClassOf :Party .
:Employee a gufo:Role ; rdfs:subClassOf :Person .
:Employer a gufo:Role ; rdfs:subClassOf :Organization .
:Spouse a gufo:Role ; rdfs:subClassOf :Person .
:Mentor a gufo:Role ; rdfs:subClassOf :Person .
:Pupil a gufo:Role ; rdfs:subClassOf :Person .
:Employment a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Mentoring a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Queue a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:Marriage a gufo:Kind ; rdfs:subClassOf gufo:Relator,
    [ a owl:Restriction ; owl:onProperty gufo:mediates ; owl:someValuesFrom :Spouse ] .
:Note a gufo:Kind ; rdfs:subClassOf gufo:Object ; pin:initialState "draft" ;
    pin:transition [ pin:trigger "send" ; pin:fromState "draft" ; pin:toState "sent" ] .

:employee rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Employment ; rdfs:range :Employee .
:employer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Employment ; rdfs:range :Employer .
:mentor rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Mentoring ; rdfs:range :Mentor .
:pupil rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Mentoring ; rdfs:range :Pupil .
:waiting rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Queue ; rdfs:range :Person ;
    pin:ordered true .

:worksFor a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Organization ;
    gufo:isDerivedFrom :Employment .
:marriedTo a owl:ObjectProperty ; rdfs:domain :Spouse ; rdfs:range :Spouse ;
    gufo:isDerivedFrom :Marriage .
:teaches a owl:ObjectProperty ; rdfs:domain :Mentor ; rdfs:range :Pupil ;
    gufo:isDerivedFrom :Mentoring .
:advises a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Person ;
    gufo:isDerivedFrom :Mentoring .

:name a owl:DatatypeProperty ; rdfs:range xsd:string .
:salary a owl:DatatypeProperty ; rdfs:domain :Employment ; rdfs:range xsd:decimal .
:weight a owl:DatatypeProperty ; rdfs:domain :Note ; rdfs:range xsd:double .
"""
RICH_MODEL = f"""{MODEL}
:Human a owl:Class ; owl:equivalentClass :Person .
:Ill a gufo:Phase ; rdfs:subClassOf :Person .
:Spell a gufo:SituationType ; rdfs:subClassOf gufo:Situation .
:employs a owl:ObjectProperty ; owl:inverseOf :worksFor .
:knows a owl:ObjectProperty, owl:SymmetricProperty .
:likes a owl:ObjectProperty ; rdfs:subPropertyOf :knows .
:spellOf a owl:ObjectProperty ; owl:inverseOf gufo:standsInQualifiedInstantiation .
:called a owl:DatatypeProperty ; owl:equivalentProperty :name .
:age a owl:DatatypeProperty ; rdfs:subPropertyOf gufo:hasQualityValue ; rdfs:range xsd:int .
:rank a owl:DatatypeProperty ; rdfs:subPropertyOf gufo:hasQualityValue ; rdfs:range xsd:integer .
"""


def rich_store(**options):
    """Its model also has inverse, symmetric and equivalent terms, and situations."""
    return ontopin.PinStore(catalog_from(RICH_MODEL), agent="tester", **options)


def new_store(**options):
    return ontopin.PinStore(catalog_from(MODEL), agent="tester", **options)


def short(term):
    """A literal's text, or the last part of an IRI."""
    return term.lexical if isinstance(term, tuple) else term.replace("#", "/").rpartition("/")[2]


def table(store, query, **options):
    """The rows, each a tuple of short terms."""
    result = store.sparql(query, **options)
    return [tuple(short(row.get(v, "")) for v in result.variables) for row in result.rows]


def column(store, query, **options):
    return sorted(only for (only,) in table(store, query, **options))

"""`check` names each axiom that is ignored, and none that the manual calls enforced or entailed."""

import re

import pytest

from ontopin.shapes.check.not_enforced import IGNORED
from ontopin.shapes.check.rules import check
from support import ROOT
from support.made_up import loaded

BASE = """:A a gufo:Kind . :B a gufo:Kind . :C a owl:Class .
:p a owl:ObjectProperty . :q a owl:ObjectProperty . """
RANGE = ":d rdfs:range [ owl:onDatatype xsd:decimal ; owl:withRestrictions ( [ {} 2 ] ) ] ."


def restricted(condition, on=":p"):
    return f":A rdfs:subClassOf [ owl:onProperty {on} ; {condition} ] ."


# How each axiom's description starts, and a model that states it.
EXAMPLES = {
    "rdfs:domain": ":p rdfs:domain [ owl:unionOf ( :A :B ) ] ; rdfs:range :B .",
    "Disjoint classes": ":A owl:disjointWith :B .",
    "owl:Functional": ":p a owl:FunctionalProperty . " + restricted("owl:maxCardinality 1"),
    "A minimum cardinality on a role": restricted("owl:minCardinality 2", "gufo:mediates"),
    "The opposite end": restricted("owl:cardinality 1", "[ owl:inverseOf :p ]"),
    "owl:InverseFunctional": ":p a owl:InverseFunctionalProperty . :A owl:hasKey ( :p ), ( :q ) .",
    "owl:Irreflexive": ":p a owl:IrreflexiveProperty, owl:AsymmetricProperty .",
    "owl:allValuesFrom": restricted("owl:allValuesFrom [ owl:unionOf ( :A :B ) ]"),
    "owl:oneOf": ":C owl:equivalentClass [ owl:oneOf ( :x :y ) ] .",
    "A complete set": ":C owl:equivalentClass [ owl:unionOf ( :A :B ) ] .",
    "The bounds": RANGE.format("xsd:minInclusive"),
    "rdfs:subClassOf": ":A rdfs:subClassOf :C ; owl:equivalentClass :B .",
    "rdfs:subPropertyOf": ":p rdfs:subPropertyOf gufo:isProperPartOf ; owl:equivalentProperty :q .",
    "owl:inverseOf": ":p a owl:SymmetricProperty ; owl:inverseOf :q .",
    "A minimum cardinality or": restricted("owl:someValuesFrom :B"),
    "That a class is covered": ":C owl:unionOf ( :A [ owl:oneOf ( :x ) ] ) .",
    "That whatever": ":C owl:equivalentClass [ owl:intersectionOf ( :A :B ) ] .",
    "An intersection": ":p rdfs:range [ owl:intersectionOf ( :A :C ) ] .",
    "That several": ":p rdfs:domain :A, :C .",
    "owl:hasValue": restricted("owl:hasValue :x") + restricted("owl:hasValue :y", ":q"),
    "owl:complementOf": ":A rdfs:subClassOf [ owl:complementOf :B ] .",
    "A facet": RANGE.format("xsd:fractionDigits"),
    "owl:Transitive": ":p a owl:TransitiveProperty . :q a owl:TransitiveProperty .",
    "owl:propertyChain": ":p owl:propertyChainAxiom ( :q :q ) .",
    "owl:propertyDisjoint": ":p owl:propertyDisjointWith :q .",
    "owl:Reflexive": ":p a owl:ReflexiveProperty .",
    "owl:sameAs": ":x owl:sameAs :y .",
    "owl:Negative": "[] a owl:NegativePropertyAssertion .",
    "A SWRL": ":r a <http://www.w3.org/2003/11/swrl#Imp> .",
}
PAGE = (ROOT / "docs" / "modeling.md").read_text(encoding="utf-8").replace("`", "")
ROWS = [
    *re.findall(r"^\| (.+) \| (enforced|entailed) \|$", PAGE, re.MULTILINE),
    *((ignored.axiom, "ignored") for ignored in IGNORED),
]


def test_each_axiom_is_in_the_table_or_is_one_that_check_calls_ignored():
    assert len(ROWS) == len(EXAMPLES)


@pytest.mark.parametrize(("axiom", "treatment"), ROWS)
def test_check_names_an_axiom_once_if_it_is_ignored_and_else_never(tmp_path, axiom, treatment):
    (example,) = [
        turtle for start, turtle in EXAMPLES.items() if axiom.lower().startswith(start.lower())
    ]
    findings = check(*loaded(tmp_path, BASE + example), {})
    named = [axiom.lower() in f.message.lower() for f in findings if f.rule == "not-enforced"]
    assert named == ([True] if treatment == "ignored" else [])

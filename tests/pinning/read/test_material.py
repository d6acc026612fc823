"""A material relation links the roles that the model names, and never guesses."""

import pytest

import ontopin
from support import PREFIXES, catalog_from
from support.family import element, name_of, relator

PARENTHOOD = """
:Person a gufo:Kind ; rdfs:subClassOf gufo:Object .
:Mother a gufo:Role ; rdfs:subClassOf :Person . :Father a gufo:Role ; rdfs:subClassOf :Person .
:Child a gufo:Role ; rdfs:subClassOf :Person .
:Parenthood a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:kin gufo:isDerivedFrom :Parenthood . :kinOf owl:inverseOf :kin ; a owl:ObjectProperty .
:kin a owl:ObjectProperty .
"""
ROLES = """
:mother rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Parenthood ; rdfs:range :Mother .
:father rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Parenthood ; rdfs:range :Father .
:child rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Parenthood ; rdfs:range :Child .
"""
UNNAMED_ROLES = """:Parenthood rdfs:subClassOf
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Mother ],
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Father ],
    [ owl:onProperty gufo:mediates ; owl:someValuesFrom :Child ] ."""
MOTHER_OF = ":kin rdfs:domain :Mother ; rdfs:range :Person"


def family(axioms):
    store = ontopin.PinStore(catalog_from(PARENTHOOD + axioms))
    people = [element("Person", id) for id in ("mum", "dad", "kid")]
    store.pin_graph([*people, relator("Parenthood", "p", mother="mum", father="dad", child="kid")])
    return store


@pytest.mark.parametrize(
    ("axioms", "pairs"),
    [
        (ROLES + MOTHER_OF + "; pin:toRole :child .", {"mum kid"}),
        (UNNAMED_ROLES + MOTHER_OF + "; pin:toRole :Child .", {"mum kid"}),
        (ROLES + ":kin rdfs:domain :Mother ; rdfs:range :Child .", {"mum kid"}),
        (
            ROLES + ":kin pin:fromRole :mother, :father ; pin:toRole :child .",
            {"mum kid", "dad kid"},
        ),
        (
            ROLES + ":kin pin:fromRole :mother, :father ; pin:toRole :mother, :father .",
            {"mum dad", "dad mum"},
        ),
    ],
)
def test_a_relation_links_the_roles_that_are_named_or_that_alone_fit(axioms, pairs):
    with family(axioms) as store:
        rows = store.sparql("SELECT ?a ?b { ?a :kin ?b }").rows
        assert {f"{name_of(store, r['a'])} {name_of(store, r['b'])}" for r in rows} == pairs


def test_a_query_that_names_an_ambiguous_relation_is_refused():
    with family(ROLES + MOTHER_OF + ".") as store:
        for pattern in "?a :kin ?b", "?a :kinOf+ ?b":
            with pytest.raises(ontopin.InputError, match="range fits the roles child, father"):
                store.sparql(f"ASK {{ {pattern} }}")
        assert not store.sparql("ASK { [] :mother ?a ; :father ?b . ?a ?p ?b }").boolean
        assert store.sparql("ASK { [] pin:omits :kin }").boolean


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        (".", "its range fits the roles child, father, mother of Parenthood"),
        ("; pin:toRole :chlid .", "its pin:toRole names no role of Parenthood"),
        ("; pin:toRole :child .", None),
    ],
)
def test_check_reports_an_end_whose_role_is_in_doubt(cli, tmp_path, more, complaint):
    file = tmp_path / "kin.ttl"
    file.write_text(PREFIXES + PARENTHOOD + ROLES + MOTHER_OF + more)
    result = cli("check", file, status=1 if complaint else 0)
    assert (complaint or "") in result.output
    assert ("[ambiguous-derivation]" in result.output) == bool(complaint)

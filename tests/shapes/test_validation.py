"""Shapes at pin time: what is compiled, what goes to pySHACL, and that the two agree."""

import pyshacl
import pytest
import rdflib
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import ontopin
from ontopin.ontology.vocabulary import XSD
from support import PREFIXES, ROOT, catalog_from, refusal
from support.speed import examples

ONTOLOGY = """
:Thing a gufo:Kind . :Part a gufo:SubKind ; rdfs:subClassOf :Thing . :Other a gufo:Kind .
:Holder a gufo:Role ; rdfs:subClassOf :Thing .
:Hold rdfs:subClassOf gufo:Relator .
:holder rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Hold ; rdfs:range :Holder .
:p a rdf:Property . :q a rdf:Property . :next a owl:ObjectProperty ; rdfs:range :Thing .
"""
T = "https://example.org/test#"

COMPILED = {
    "minCount": "sh:minCount 2",
    "maxCount": "sh:maxCount 1",
    "datatype": "sh:datatype xsd:integer",
    "class": "sh:class :Thing",
    "nodeKind": "sh:nodeKind sh:Literal",
    "in": 'sh:in ( "ab" 5 1.50 :a true )',
    "hasValue": "sh:hasValue 5",
    "pattern": 'sh:pattern "^a.$" ; sh:flags "i"',
    "minLength": "sh:minLength 2",
    "maxLength": "sh:maxLength 2",
    "minInclusive": "sh:minInclusive 1.5",
    "minExclusive": 'sh:minExclusive "2020-01-01"^^xsd:date',
    "maxInclusive": 'sh:maxInclusive "2020-01-01T00:00:00Z"^^xsd:dateTime',
    "maxExclusive": "sh:maxExclusive 5",
}
DELEGATED = {
    "languageIn": 'sh:languageIn ( "en" )',
    "uniqueLang": "sh:uniqueLang true",
    "equals": "sh:equals :q",
    "disjoint": "sh:disjoint :q",
    "lessThan": "sh:lessThan :q",
    "not": "sh:not [ sh:datatype xsd:string ]",
    "or": "sh:or ( [ sh:datatype xsd:integer ] [ sh:class :Part ] )",
    "node": "sh:node [ sh:property [ sh:path :q ; sh:minCount 1 ] ]",
    "qualifiedValueShape": "sh:qualifiedValueShape [ sh:class :Thing ] ; sh:qualifiedMinCount 1",
}


def typed(text, datatype):
    return {"@value": text, "@type": XSD[datatype]}


VALUES = {
    '"ab"': {"@value": "ab"},
    '"AB"': {"@value": "AB"},
    '"a"': {"@value": "a"},
    '"abc"@en': {"@value": "abc", "@language": "en"},
    '"ab"@en': {"@value": "ab", "@language": "en"},
    "5": typed("5", "integer"),
    "-10": typed("-10", "integer"),
    "1.5": typed("1.5", "decimal"),
    '"2.5"^^xsd:double': typed("2.5", "double"),
    '"2020-01-01"^^xsd:date': typed("2020-01-01", "date"),
    '"2021-01-01"^^xsd:date': typed("2021-01-01", "date"),
    '"2020-01-01T00:00:00Z"^^xsd:dateTime': typed("2020-01-01T00:00:00Z", "dateTime"),
    '"2020-01-01T00:00:01Z"^^xsd:dateTime': typed("2020-01-01T00:00:01Z", "dateTime"),
    ":a": {"@id": f"{T}a"},
    ":o": {"@id": f"{T}o"},
    ":absent": {"@id": f"{T}absent"},
    "[ a :Other ; :q 1 ]": {"@type": "Other", "q": 1},
}


def shape(constraints, target=":Thing"):
    return f":Shape sh:targetClass {target} ; {constraints} ."


def store_with(shapes, **options):
    return ontopin.PinStore(catalog_from(ONTOLOGY + shapes), **options)


def thing(id="x", type="Thing", valid_from=None, **properties):
    return {"type": type, "id": id, "properties": properties, "valid_from": valid_from}


@pytest.mark.parametrize(("name", "constraint"), (COMPILED | DELEGATED).items())
def test_the_docs_say_what_is_compiled(name, constraint):
    catalog = catalog_from(ONTOLOGY + shape(f"sh:property [ sh:path :p ; {constraint} ]"))
    assert bool(catalog.delegated_shapes) == (name in DELEGATED)
    rows = (ROOT / "docs" / "modeling.md").read_text(encoding="utf-8").splitlines()
    (compiled,) = [row for row in rows if row.startswith("| Compiled")]
    assert (f"`sh:{name}`" in compiled) == (name in COMPILED)


def pyshacl_errs(constraint, value):
    """It orders dates against numbers and instants, and raises if asked to order a blank node."""
    is_date, is_number = value.endswith("xsd:date"), value[0] in "-15" or "double" in value
    return {
        COMPILED["minExclusive"]: is_number,
        COMPILED["maxExclusive"]: is_date,
        COMPILED["maxInclusive"]: is_date,
        DELEGATED["lessThan"]: value[0] in "[:",
    }.get(constraint)


@pytest.mark.parametrize("name", ["maxExclusive", "maxInclusive"])
def test_a_value_that_cannot_be_compared_is_out_of_range_as_shacl_says(name):
    store = store_with(shape(f"sh:property [ sh:path :p ; {COMPILED[name]} ]"))
    assert "must be" in refusal(store, thing(p=typed("2000-01-01", "date")))


@settings(max_examples=examples(150))
@given(
    st.lists(
        st.sampled_from(sorted((COMPILED | DELEGATED).values())),
        min_size=1,
        max_size=2,
        unique=True,
    ),
    st.lists(st.sampled_from(sorted(VALUES)), max_size=2, unique=True),
    st.lists(st.sampled_from(["5", "-10"]), max_size=1),
)
def test_a_pin_gets_the_verdict_of_pyshacl(constraints, p, q):
    assume(not any(pyshacl_errs(constraint, value) for constraint in constraints for value in p))
    shapes = ":Focus a gufo:Kind . " + shape(
        f"sh:property [ sh:path :p ; {' ; '.join(constraints)} ]", ":Focus"
    )
    data = ":a a :Part . :o a :Other . :x a :Focus ." + "".join(
        f" :x :{name} {value} ." for name, values in (("p", p), ("q", q)) for value in values
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rdflib, "NORMALIZE_LITERALS", False)
        graph = rdflib.Graph().parse(
            data=PREFIXES + ONTOLOGY + shapes.replace("1.50", "1.5") + data
        )
    conforms = pyshacl.validate(graph, shacl_graph=graph)[0]

    records = [{"@id": f"{T}a", "type": "Part"}, {"@id": f"{T}o", "type": "Other"}]
    values = {"p": [VALUES[value] for value in p], "q": [VALUES[value] for value in q]}
    result = store_with(shapes).pin_graph(
        [*records, {"@id": f"{T}x", "type": "Focus", "properties": values}], on_reject=bool
    )
    assert result.rejected == (not conforms)


@pytest.mark.parametrize("constraint", ["sh:minLength 3", 'sh:not [ sh:hasValue "ab" ]'])
def test_the_shapes_of_a_parent_apply_to_its_subclasses(constraint):
    store = store_with(
        shape(f'sh:property [ sh:path :p ; {constraint} ; sh:message "Think again." ]')
    )
    assert "Think again." in refusal(store, thing(type="Part", p="ab"))


@pytest.mark.parametrize("severity", ["Warning", "Info"])
@pytest.mark.parametrize(
    "constraint", ["sh:datatype xsd:integer", "sh:class :Other", "sh:languageIn ( 'en' )"]
)
def test_warnings_are_reported_and_do_not_block(severity, constraint):
    store = store_with(
        shape(f"sh:property [ sh:path :p ; {constraint} ; sh:severity sh:{severity} ]")
    )
    result = store.pin_graph([thing(p="ab")])
    assert (result.created, [warning.field for warning in result.warnings]) == (1, ["p"])


def test_a_closed_shape_refuses_what_it_does_not_list():
    store = store_with(
        shape("sh:closed true ; sh:ignoredProperties ( rdf:type ) ; sh:property [ sh:path :p ]")
    )
    assert store.pin_graph([thing(p=1)]).created == 1
    assert 'is closed, and has no "urn:extra"' in refusal(store, thing(**{"urn:extra": 1}))


@pytest.mark.parametrize(
    "constraint",
    ["sh:property [ sh:path :q ; sh:maxLength 1 ]", "sh:not [ sh:path :q ; sh:hasValue 'ab' ]"],
)
def test_a_nested_value_is_held_to_the_shapes_of_its_type(constraint):
    store = store_with(shape(constraint, ":Other"))
    assert store.pin_graph([thing(p={"@type": "Other", "q": "a"})]).created == 1
    assert "record 1" in refusal(store, thing(p={"@type": "Other", "q": "ab"}))


def test_a_path_is_followed_through_the_store_and_the_run(new_backend):
    shapes = shape("sh:not [ sh:path ( :next [ sh:oneOrMorePath :next ] :p ) ; sh:hasValue 'far' ]")
    with store_with(shapes, backend=new_backend()) as store:
        store.pin_graph([thing("c", p="far"), thing("b", next="c")])
        refused = refusal(store, thing("a", next="b"), thing("z", next="a"))
    assert [line.partition(":")[0] for line in refused.splitlines()] == ["record 1", "record 2"]


def test_an_inverse_path_sees_what_refers_to_the_record_at_its_time(new_backend):
    shapes = shape(
        "sh:property [ sh:path ( :holder [ sh:inversePath :holder ] ) ; sh:maxCount 1 ]", ":Hold"
    )

    def hold(id, valid_from, valid_to=None):
        return {
            "type": "Hold",
            "id": id,
            "roles": {"holder": "x"},
            "valid_from": valid_from,
            "valid_to": valid_to,
        }

    with store_with(shapes, backend=new_backend()) as store:
        store.pin_graph([thing(), hold("old", "2010-01-01", "2020-01-01")])
        assert store.pin_graph([hold("new", "2020-01-01")]).created == 1
        assert "takes one value" in refusal(store, hold("rival", "2021-01-01"))
        assert "takes one value" in refusal(store, hold("rival", "2011-01-01", "2012-01-01"))


def test_a_query_can_search_the_whole_store():
    query = "SELECT $this { $this :p ?code . ?other :p ?code FILTER (?other != $this) }"
    store = store_with(
        shape(f'sh:sparql [ sh:select "{query}" ; sh:message "The code is taken." ]')
    )
    store.pin_graph([thing("a", p="A"), thing("b", p="B")])
    assert "Shape: The code is taken." in refusal(store, thing("c", p="A"))


def test_a_query_that_follows_links_does_not_read_the_whole_store(monkeypatch):
    query = "SELECT $this { ?far a :Part . ?near :next ?far . $this :next ?near }"
    store = store_with(shape(f'sh:sparql [ sh:select "{query}" ]'))
    store.pin_graph([thing("c", "Part"), thing("b", next="c")])
    monkeypatch.delattr(type(store._backend.ledger), "scan")
    assert "record 1" in refusal(store, thing("a", next="b"))


@pytest.mark.parametrize("constraint", ["sh:class :Holder", "sh:or ( [ sh:class :Holder ] )"])
def test_being_bound_makes_an_element_play_its_role(constraint):
    store = store_with(shape(f"sh:property [ sh:path :next ; {constraint} ]"))
    store.pin_object(thing("a"))
    assert "record 1" in refusal(store, thing(next="a"))
    assert (
        store.pin_graph([thing(next="a"), {"type": "Hold", "roles": {"holder": "a"}}]).created == 2
    )


def test_a_role_that_was_played_in_the_past_meets_a_class_constraint():
    store = store_with(shape("sh:property [ sh:path :next ; sh:class :Holder ]"))
    hold = {"type": "Hold", "roles": {"holder": "a"}, "valid_to": "2021-01-01"}
    assert store.pin_graph([thing("a"), hold, thing(next="a")], strict=False).created == 3


def test_a_number_matches_its_entry_in_a_list_of_mixed_datatypes():
    store = store_with(
        ":p rdfs:range xsd:decimal ." + shape("sh:property [ sh:path :p ; sh:in ( 100 200.5 ) ]")
    )
    assert store.pin_graph([thing(p=[100, 200.5])]).created == 1


@pytest.mark.parametrize(
    "target",
    [
        "sh:targetSubjectsOf :q",
        "sh:targetNode <urn:test:Thing/thing/x>",
        'sh:target [ a sh:SPARQLTarget ; sh:select "SELECT ?this { ?this :q ?any }" ]',
    ],
)
def test_other_kinds_of_target_apply(target):
    store = store_with(f":Shape {target} ; sh:property [ sh:path :p ; sh:minCount 1 ] .")
    assert store.pin_graph([thing("y")]).created == 1
    assert 'Thing needs a value for "p", and has none.' in refusal(store, thing(q=1))


def test_a_constraint_component_of_the_modelers_own_is_run():
    component = """:Forbids a sh:ConstraintComponent ; sh:parameter [ sh:path :forbidden ] ;
        sh:validator [ a sh:SPARQLAskValidator ;
            sh:ask "ASK { FILTER ($value != $forbidden) }" ] ."""
    store = store_with(component + shape("sh:property [ sh:path :p ; :forbidden 13 ]"))
    assert store.pin_graph([thing(p=12)]).created == 1
    assert "record 1" in refusal(store, thing(p=13))


@pytest.mark.parametrize(
    "select",
    [
        "SELECT $this {",
        "SELECT ?this { SERVICE <urn:elsewhere> { ?this ?p ?o } }",
        "SELECT ?this FROM <urn:elsewhere> { ?this ?p ?o }",
    ],
)
@pytest.mark.parametrize(
    "use", [":Shape sh:targetClass :Thing ; sh:sparql", ":Shape sh:class :Thing ; sh:target"]
)
def test_a_query_that_cannot_be_run_is_an_error_and_never_a_pass(use, select):
    with pytest.raises(ontopin.ModelError, match="cannot be run"):
        store_with(f'{use} [ sh:select "{select}" ] .').pin_object(thing())


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("sh:minCount 'one'", "whole number"),
        ("sh:pattern '('", "sh:pattern of p"),
        ("sh:datatype 'xsd:string'", "must not be in quotes"),
    ],
)
def test_a_malformed_constraint_is_an_error_with_its_place(constraint, message):
    with pytest.raises(ontopin.ModelError, match=rf"model\.ttl:\d+: .*{message}"):
        store_with(shape(f"sh:property [ sh:path :p ; {constraint} ]"))

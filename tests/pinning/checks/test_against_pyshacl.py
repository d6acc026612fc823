"""`validate` covers all time at once. pySHACL, run on each year's snapshot, must say the same."""

import pyshacl
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import RDF, SH

import ontopin
from support import PREFIXES, catalog_from
from support.family import T, element, relator, year
from support.speed import examples

ONTOLOGY = """
:Thing a gufo:Kind . :Big a gufo:Phase ; rdfs:subClassOf :Thing .
:Holder a gufo:Role ; rdfs:subClassOf :Thing . :Hold rdfs:subClassOf gufo:Relator .
:holder rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Hold ; rdfs:range :Holder .
:next a owl:ObjectProperty . :code a owl:DatatypeProperty .
"""
QUERIES = [
    "{ $this :code ?c . ?other :code ?c FILTER (?other != $this) }",
    "{ $this :code 1 FILTER NOT EXISTS { ?x :next $this } }",
    "{ $this :code 2 . ?any a :Big }",
    "{ { $this :next/:code 1 } UNION { ?x :next+ $this ; a :Big } }",
    "{ ?x :next $this OPTIONAL { ?x :code ?c } } GROUP BY $this HAVING (COUNT(?c) > 0)",
]
CONSTRAINTS = [
    "sh:property [ sh:path :next ; sh:class :Big ]",
    "sh:property [ sh:path :next ; sh:class :Holder ]",
    "sh:property [ sh:path :code ; sh:minCount 1 ]",
    "sh:property [ sh:path [ sh:inversePath :next ] ; sh:minCount 1 ]",
    "sh:property [ sh:path [ sh:inversePath :holder ] ; sh:maxCount 1 ]",
    "sh:property [ sh:path [ sh:inversePath :next ] ; sh:class :Big ]",
    "sh:property [ sh:path ( :next :code ) ; sh:hasValue 1 ]",
    "sh:property [ sh:path ( [ sh:oneOrMorePath :next ] :code ) ; sh:maxCount 1 ]",
    "sh:property [ sh:path :next ; sh:not [ sh:class :Holder ] ]",
    "sh:property [ sh:path :next ; sh:node [ sh:property [ sh:path :next ; sh:minCount 1 ] ] ]",
    *(f'sh:sparql [ sh:select "PREFIX : <{T}> SELECT $this {query}" ]' for query in QUERIES),
]
TARGETS = [
    *(f"sh:targetClass :{name}" for name in ("Thing", "Big", "Holder")),
    "sh:targetSubjectsOf :code",
]
YEARS = range(2000, 2006)

shapes = st.lists(
    st.tuples(st.sampled_from(TARGETS), st.sampled_from(CONSTRAINTS)), min_size=1, max_size=2
).map(lambda pairs: "".join(f":Shape{n} {t} ; {c} ." for n, (t, c) in enumerate(pairs)))
ids = st.sampled_from([":a", ":b", ":c"])
intervals = st.tuples(st.sampled_from(YEARS[:-1]), st.sampled_from([None, 1, 2])).map(
    lambda pair: (pair[0], pair[1] and min(sum(pair), YEARS[-1]))
)
things = st.builds(
    lambda type, id, when, code, next: element(type, id, *when, code=code, next=next),
    st.sampled_from(["Thing", "Big"]),
    ids,
    intervals,
    st.sampled_from([None, 1, 2]),
    st.none() | ids,
)
holds = st.builds(
    lambda id, when, holder: relator("Hold", id, *when, holder=holder),
    st.sampled_from("xy"),
    intervals,
    ids,
)


def stored_regardless(model, records):
    """They are pinned under the ontology alone, and read under the model with its shapes."""
    lax = ontopin.PinStore(catalog_from(ONTOLOGY))
    for record in records:
        lax.pin_graph([record], on_reject=bool, strict=False)
    return ontopin.PinStore(catalog_from(model), backend=lax._backend)


def pyshacl_at(store, model, time):
    data = rdflib.Graph().parse(data=PREFIXES + ONTOLOGY)
    present = {e.ontology_iri: e for e in store.snapshot(valid_at=time)}
    for iri, found in present.items():
        node = rdflib.URIRef(iri)
        for type in found.types:
            data.add((node, RDF.type, rdflib.URIRef(type)))
        for name, value in found.properties.items():
            term = rdflib.URIRef(value) if name == "next" else rdflib.Literal(value)
            data.add((node, rdflib.URIRef(T + name), term))
        for role in found.roles:
            data.add((node, rdflib.URIRef(T + "holder"), rdflib.URIRef(role.participant)))
            if role.participant in present:
                data.add((rdflib.URIRef(role.participant), RDF.type, rdflib.URIRef(T + "Holder")))
    report = pyshacl.validate(data, shacl_graph=rdflib.Graph().parse(data=PREFIXES + model))[1]
    return {
        (str(report.value(result, SH.focusNode)), str(component).removeprefix(str(SH)))
        for result, component in report.subject_objects(SH.sourceConstraintComponent)
        if (None, SH.result, result) in report
    }


@settings(max_examples=examples(40))
@given(shapes, st.lists(things, min_size=3, max_size=7), st.lists(holds, max_size=3))
def test_validate_agrees_with_pyshacl_at_every_change_point(shapes, things, holds):
    store = stored_regardless(ONTOLOGY + shapes, [*things, *holds])
    violations = [v for v in store.validate() if v.rule == "shape"]
    for number in YEARS:
        ours = {
            (v.element, f"{v.component}ConstraintComponent")
            for v in violations
            if v.valid_from.year <= number and (not v.valid_to or number < v.valid_to.year)
        }
        assert ours == pyshacl_at(store, shapes, year(number)), number


def errors(store):
    return {
        (v.rule, v.element, v.component, number)
        for v in store.validate()
        for number in YEARS
        if v.valid_from.year <= number and (not v.valid_to or number < v.valid_to.year)
    }


@settings(max_examples=examples(60))
@given(
    shapes, st.lists(things, min_size=3, max_size=6), st.lists(holds, max_size=2), things | holds
)
def test_a_write_notices_whatever_it_breaks_in_any_element(shapes, things, holds, record):
    store = stored_regardless(ONTOLOGY + shapes, [*things, *holds])
    before = errors(store)
    store.pin_graph([record], strict=True, on_reject=bool)
    assert errors(store) <= before

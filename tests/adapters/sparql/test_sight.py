"""What a query is taken to see is enough to answer it."""

from collections import Counter

import pyoxigraph as ox
import pytest

from ontopin.adapters.sparql.sight import Parts, Pattern, sight_of
from ontopin.ontology.vocabulary import PREFIXES, RDF
from support.questions import EX, column, new_store

NAMES = PREFIXES | {"": "urn:x#", "GRAPH": "urn:x#"}
DATA = """
    :a a :A ; :p :b ; :q 1 ; :list (:b) ; :dotted.name :c ; <urn:x#odd~> :c .
    :b a :B ; :p :c ; :q 2 . :c :r :a . :lone :s "x" ."""


def rows(store, query):
    result = store.query(query, prefixes=NAMES)
    return Counter(map(str, result)) if not isinstance(result, ox.QueryBoolean) else bool(result)


@pytest.mark.parametrize(
    ("query", "is_narrowed"),
    [
        ("SELECT*{?x a:A;:p?y,:b;;.}", False),
        ("SELECT * { ?x a :A ; :p ?y, :b ;; . }", True),
        ("SELECT * { [ :p [ :q ?n ] ] :list (?item) }", True),
        ("SELECT * { :a :dotted.name ?c. :a :odd\\~ ?c.}", True),
        ("SELECT * { :a ?p ?o }", True),
        ("SELECT * { :a (:p/:p|^:r)+ ?o }", True),
        ("SELECT * { :a (:p) ?o . ?o ^:p :a }", True),
        ("SELECT * { ?x :p* ?y }", False),
        ("SELECT * { :lone :p? ?y }", False),
        ("SELECT * { :a !:p ?y }", False),
        ("SELECT * { ?x :q ?n FILTER(?n<3).?x:p?y.FILTER(?n>0) }", True),
        ("SELECT * { ?x :q ?n FILTER(?n<3&&'>'!='') ?x :p ?y # '\n }", True),
        ("SELECT * { ?x :q ?n FILTER(?x IN (<urn:x#a>, <urn:x#b>) && EXISTS { ?x a :B }) }", True),
        ("SELECT * { VALUES (?x ?y) { (<urn:x#a> <urn:x#b>) } ?x :p ?y }", True),
        ('SELECT * { BIND("""} "" #""" AS ?t) ?x :s "x"^^xsd:string }', True),
        ("SELECT ?x (EXISTS { ?x a :A } AS ?is) { ?x :q [] } ORDER BY (EXISTS { ?x :p :c })", True),
        ("SELECT * { ?x :q ?n { SELECT ?x { ?x :p [] FILTER NOT EXISTS { ?x a :B } } } }", True),
        ("SELECT * { ?x :q ?n OPTIONAL { ?x a :A } MINUS { ?x :p :c } }", True),
        ("PREFIX prov: <urn:x#> SELECT * { ?x prov:p ?y . GRAPH:a :q ?n }", True),
        ("BASE <urn:x> SELECT * { ?x <#p> ?y }", False),
        ("SELECT * { ?x <urn:x#\\u0070> ?y }", False),
        ("DESCRIBE :a", False),
    ],
)
def test_a_query_answers_the_same_on_only_what_it_sees(query, is_narrowed):
    header = "".join(f"@prefix {name}: <{iri}> ." for name, iri in NAMES.items())
    quads = list(ox.parse(header + DATA, ox.RdfFormat.TURTLE))
    sight, whole, seen = sight_of(query, NAMES), ox.Store(), ox.Store()
    whole.extend(quads)
    seen.extend(q for q in quads if sight.sees(tuple(term.value for term in q.triple)))
    assert rows(whole, query)
    assert rows(seen, query) == rows(whole, query)
    assert (len(seen) < len(whole)) == is_narrowed


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("?x a :A ; pin:believedVersion ?v", Parts.NONE),
        ("GRAPH pin:model { ?s rdfs:subClassOf* ?o }", Parts.NONE),
        ("?x a ?type", Parts.PROVENANCE),
        ("?x a prov:Entity", Parts.PROVENANCE),
        ("?x rdfs:label ?label", Parts.PROVENANCE),
        ("?x :p/pin:version ?n", Parts.PROVENANCE),
        ("GRAPH ?g { ?s ?p ?o }", Parts.VERSION_GRAPHS),
    ],
)
def test_a_query_needs_only_the_parts_that_it_names(pattern, parts):
    assert sight_of(f"ASK {{ {pattern} }}", NAMES).parts == parts


@pytest.mark.parametrize("local", ["v1.2.3", "a.b.c.d", "a..b.c", "a\\.b.c.d", "a.b:c.d:e"])
def test_a_name_with_several_dots_is_one_term(local):
    iri = EX + local.replace("\\", "")
    with new_store() as store:
        store.pin_graph([{"type": "Person", "id": "ann", "properties": {iri: {"@id": iri}}}])
        assert store.sparql(f"SELECT ?x {{ VALUES ?x {{ :{local} }} }}").rows == [{"x": iri}]
        query = f"SELECT ?who {{ ?who :{local} :{local}. }}"
        assert column(store, query) == ["ann"]
        assert len(store.sparql(query, all_time=True).rows) == 1


@pytest.mark.parametrize(
    "unusual", ["OPTIONAL { << ?s ?p ?o >> ?q ?v }", "FILTER (?x != <urn:a.b.c\\u0064>)"]
)
def test_it_is_one_term_beside_syntax_that_is_not_followed(unusual):
    with new_store() as store:
        rows = store.sparql(f"SELECT ?x {{ {unusual} VALUES ?x {{ :v1.2.3 }} }}").rows
    assert rows == [{"x": EX + "v1.2.3"}]


def test_what_only_looks_like_a_name_may_open_a_graph():
    """The engine needs no space after a keyword, so to it this is GRAPH :g."""
    assert sight_of("ASK { GRAPH:g { ?x :p ?y } }", NAMES).sees_named_graphs


def test_from_may_bring_any_graph_into_view():
    sight = sight_of("SELECT * FROM <urn:x#g> { ?x a :A }", NAMES)
    assert sight.parts == Parts.VERSION_GRAPHS
    assert sight.patterns == {Pattern(None, RDF.type, "urn:x#A")}

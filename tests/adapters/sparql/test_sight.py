"""What a query is taken to see is enough to answer it."""

from collections import Counter

import pyoxigraph as ox
import pytest

from ontopin.adapters.sparql.scope import Scope
from ontopin.adapters.sparql.sight import Parts, Pattern, sight_of
from ontopin.ontology.sparql.mending import mended
from ontopin.ontology.sparql.parsing import parse
from ontopin.ontology.sparql.running import run
from ontopin.ontology.vocabulary import PREFIXES, RDF
from support.questions import EX, column, new_store

NAMES = PREFIXES | {"": "urn:x#", "GRAPH": "urn:x#"}
DATA = """
    :a a :A ; :p :b ; :q 1 ; :list (:b) ; :dotted.name :c ; <urn:x#odd~> :c .
    :b a :B ; :p :c ; :q 2 . :c :r :a . :lone :s "x" ."""


def rows(store, query):
    def read(result):
        return bool(result) if isinstance(result, ox.QueryBoolean) else Counter(map(str, result))

    return run(store, mended(parse(query, NAMES)), read)


def sight(query):
    return sight_of(parse(query, NAMES))


@pytest.mark.parametrize(
    ("query", "is_narrowed"),
    [
        ("SELECT*{?x a :A;:p?y,:b;;.}", True),
        ("SELECT * { ?x a :A ; :p ?y, :b ;; . }", True),
        ("SELECT * { [ :p [ :q ?n ] ] :list (?item) }", True),
        ("SELECT * { :a :dotted.name ?c. :a :odd\\~ ?c.}", True),
        ("SELECT * { :a ?p ?o }", False),
        ("SELECT * { :a (:p/:p|^:r)+ ?o }", True),
        ("SELECT * { :a (:p) ?o . ?o ^:p :a }", True),
        ("SELECT * { ?x :p* ?y }", False),
        ("SELECT * { :lone :p? ?y }", True),
        ("SELECT * { :lone :p*/:q* ?y }", False),
        ("SELECT * { ?x a/:p* :B }", True),
        ("SELECT * { :a !:p ?y }", False),
        ("SELECT * { ?x :q ?n FILTER(?n<3).?x :p?y.FILTER(?n>0) }", True),
        ("SELECT * { ?x :q ?n FILTER(?n<3&&'>'!='') ?x :p ?y # '\n }", True),
        ("SELECT * { ?x :q ?n FILTER(?x IN (<urn:x#a>, <urn:x#b>) && EXISTS { ?x a :B }) }", True),
        ("SELECT * { VALUES (?x ?y) { (<urn:x#a> <urn:x#b>) } ?x :p ?y }", True),
        ('SELECT * { BIND("""} "" #""" AS ?t) ?x :s "x"^^xsd:string }', True),
        ("SELECT ?x (EXISTS { ?x a :A } AS ?is) { ?x :q [] } ORDER BY (EXISTS { ?x :p :c })", True),
        ("SELECT * { ?x :q ?n { SELECT ?x { ?x :p [] FILTER NOT EXISTS { ?x a :B } } } }", True),
        ("SELECT * { ?x :q ?n OPTIONAL { ?x a :A } MINUS { ?x :p :c } }", True),
        ("PREFIX prov: <urn:x#> SELECT * { ?x prov:p ?y . GRAPH:a :q ?n }", True),
        ("BASE <urn:x> SELECT * { ?x <#p> ?y }", True),
        ("SELECT * { ?x <urn:x#\\u0070> ?y }", True),
        ("DESCRIBE :a", False),
    ],
)
def test_a_query_answers_the_same_on_only_what_it_sees(query, is_narrowed):
    header = "".join(f"@prefix {name}: <{iri}> ." for name, iri in NAMES.items())
    quads = list(ox.parse(header + DATA, ox.RdfFormat.TURTLE))
    held, whole, seen = Scope.needed_by(sight(query)).held, ox.Store(), ox.Store()
    whole.extend(quads)
    seen.extend(q for q in quads if held([tuple(term.value for term in q.triple)]))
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
    assert sight(f"ASK {{ {pattern} }}").parts == parts


@pytest.mark.parametrize("local", ["v1.2.3", "a.b.c.d", "a..b.c", "a\\.b.c.d", "a.b:c.d:e"])
def test_a_name_with_several_dots_is_one_term(local):
    iri = EX + local.replace("\\", "")
    with new_store() as store:
        store.pin_graph([{"type": "Person", "id": "ann", "properties": {iri: {"@id": iri}}}])
        assert store.sparql(f"SELECT ?x {{ VALUES ?x {{ :{local} }} }}").rows == [{"x": iri}]
        query = f"SELECT ?who {{ ?who :{local} :{local}. }}"
        assert column(store, query) == ["ann"]
        assert len(store.sparql(query, all_time=True).rows) == 1


def test_from_may_bring_any_graph_into_view():
    seen = sight("SELECT * FROM <urn:x#g> { ?x a :A }")
    assert seen.parts == Parts.VERSION_GRAPHS
    assert seen.patterns == {Pattern(None, RDF.type, "urn:x#A")}

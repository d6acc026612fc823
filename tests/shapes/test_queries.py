"""The SPARQL in shapes runs on the engine of queries, and sees all that it would in the store."""

import random
import subprocess
import sys

import pyoxigraph as ox
import pytest

import ontopin
from ontopin.ontology.graph import Graph
from ontopin.ontology.sparql.mending import BINDINGS, binding_property, mended
from ontopin.ontology.sparql.running import run
from ontopin.ontology.terms import Literal, Node
from ontopin.ontology.vocabulary import SH, XSD
from ontopin.shapes.delegated import DelegatedValidator
from ontopin.shapes.queries import ShapeQueries
from ontopin.shapes.view import LazyGraph, rdflib_graph
from support import PREFIXES, catalog_from, refusal
from support.speed import examples

ONTOLOGY = """
:Item a gufo:Kind . :Box a gufo:Kind . :Shelf a gufo:Kind .
:box a owl:ObjectProperty ; rdfs:range :Box . :shelf a owl:ObjectProperty ; rdfs:range :Shelf .
:first a owl:DatatypeProperty ; rdfs:range xsd:date .
:last a owl:DatatypeProperty ; rdfs:range xsd:date .
:price a owl:DatatypeProperty ; rdfs:range xsd:decimal .
:count a owl:DatatypeProperty ; rdfs:range xsd:int .
:size a owl:DatatypeProperty ; rdfs:range xsd:integer .
:name a owl:DatatypeProperty ; rdfs:range xsd:string .
:p a rdf:Property . :q a rdf:Property .
"""
T = "https://example.org/test#"


def store_with(shapes):
    return ontopin.PinStore(catalog_from(ONTOLOGY + shapes))


def constraint(where, more=""):
    return (
        f":S sh:targetClass :Item ; sh:sparql [ sh:select '''SELECT * {{ {where} }}''' {more} ] ."
    )


def item(id="x", type="Item", **properties):
    return {"type": type, "id": id, "properties": properties}


@pytest.mark.parametrize(
    ("where", "bad", "good"),
    [
        (
            '$this :first ?a ; :last ?b FILTER(?b - ?a > "P30D"^^xsd:dayTimeDuration)',
            {"first": "2024-01-01", "last": "2024-03-05"},
            {"first": "2024-01-01", "last": "2024-01-31"},
        ),
        (
            '$this :first ?a ; :last ?b FILTER(?a + "P30D"^^xsd:dayTimeDuration < ?b)',
            {"first": "2024-01-01", "last": "2024-02-01"},
            {"first": "2024-01-01", "last": "2024-01-31"},
        ),
        ("$this :price ?p FILTER(?p IN (0, 999))", {"price": 999}, {"price": 998}),
        ("$this :price ?p FILTER(?p / 12 * 1.03 > 4000)", {"price": 50000}, {"price": 5000}),
        ("$this :price 1.50", {"price": 1.5}, {"price": 15}),
        (r'$this :name ?n FILTER REGEX(?n, "^\\w{1,20}$")', {"name": "abc"}, {"name": "a c"}),
        ("$this :p ?p FILTER(BOUND($this) && ?p != $this) BIND($this AS ?it)", {"p": 1}, {}),
    ],
)
def test_a_shape_refuses_what_the_same_query_finds(where, bad, good):
    checked = store_with(constraint(where.replace("\\", "\\\\")))
    assert "breaks S" in refusal(checked, item(**bad))
    assert checked.pin_graph([item(**good)]).created == 1
    with store_with("") as plain:
        plain.pin_graph([item("bad", **bad), item("good", **good)])
        (row,) = plain.sparql(f"SELECT $this {{ {where} }}").rows
    assert row["this"].endswith("/bad")


def test_a_value_is_found_under_another_datatype_as_it_is_in_a_query():
    store = store_with(constraint("$this :size ?n . ?box :count ?n"))
    store.pin_object(item("b", "Box", count=7))
    assert "breaks S" in refusal(store, item(size=7))
    store.pin_object(item(size=8))
    with pytest.raises(ontopin.RefusedError, match="breaks S"):
        store.pin_object(item("c", "Box", count=8), strict=True)


@pytest.mark.parametrize(
    "where",
    [
        "$this :name ?n BIND(LCASE(?n) AS ?key) ?other :q ?key",
        "{ $this :name ?key } UNION { $this :p ?key } ?other :q ?key",
        "$this :p ?p OPTIONAL { $this :name ?key } FILTER EXISTS { ?other :q ?key }",
        "$this :name ?key { SELECT ?key (COUNT(*) AS ?n) { [] :q ?key } GROUP BY ?key }",
    ],
)
def test_a_value_that_the_query_works_out_is_looked_up(where, monkeypatch):
    store = store_with(constraint(where))
    store.pin_graph([item(str(n), "Box", q=f"key{n}") for n in range(30)])
    described, check = [], DelegatedValidator.check

    def counting(self, iri, node, view):
        found = check(self, iri, node, view)
        described.append(len(view._described))
        return found

    monkeypatch.setattr(DelegatedValidator, "check", counting)
    assert "breaks S" in refusal(store, item(name="key7", p=1))
    assert max(described) == 2


def test_what_cannot_be_computed_stops_the_write_and_names_the_expression():
    store = store_with(constraint('$this :first ?a FILTER(?a + "P1D"^^xsd:duration * 1e30 > ?a)'))
    with pytest.raises(ontopin.ModelError, match=r"S cannot be run: .*\* 1e30 cannot be computed"):
        store.pin_object(item(first="2024-01-01"))


def test_a_syntax_error_is_placed_in_the_query_as_it_was_written():
    with pytest.raises(ontopin.ModelError, match=r"S cannot be run: .* line 2, column 14"):
        store_with(constraint("\n$this :p ?a, ,")).pin_object(item())


def test_a_message_is_filled_in_with_the_values_as_they_are():
    store = store_with(constraint("$this :name ?n", '; sh:message "No {?n}."'))
    assert r"No a\1." in refusal(store, item(name=r"a\1"))


def test_a_row_is_a_violation_whatever_it_selects():
    shape = ':S sh:targetClass :Item ; sh:sparql [ sh:select "SELECT ?n { $this :name ?n }" ] .'
    assert "breaks S" in refusal(store_with(shape), item(name="a"))


@pytest.mark.parametrize(
    "use",
    [
        'sh:targetClass :Item ; sh:sparql [ sh:prefixes :all ; sh:select "QUERY" ]',
        'sh:class :Box ; sh:target [ sh:prefixes :all ; sh:select "QUERY" ]',
    ],
)
def test_prefixes_are_followed_through_imports(use):
    store = store_with(f"""
        :all owl:imports :some . :some owl:imports :base, :all .
        :base sh:declare [ sh:prefix "my" ; sh:namespace "{T}"^^xsd:anyURI ] .
        :unrelated sh:declare [ sh:prefix "my" ; sh:namespace "urn:other#"^^xsd:anyURI ] .
        :S {use.replace("QUERY", "SELECT $this { $this my:name ?n }")} .""")
    assert store.pin_graph([item()]).created == 1
    assert "record 1" in refusal(store, item(name="a"))


@pytest.mark.parametrize(
    "validator",
    [
        'sh:validator [ sh:ask "ASK { FILTER(?value NOT IN ($forbidden)) }" ]',
        'sh:propertyValidator [ sh:select "SELECT * { $this $PATH ?value '
        'FILTER(?value=$forbidden) }" ]',
    ],
)
def test_a_component_is_run_for_each_value_of_its_parameter(validator):
    store = store_with(f"""
        :Forbids a sh:ConstraintComponent ; sh:parameter [ sh:path :forbidden ] ; {validator} ;
            sh:message "Not {{$forbidden}}." .
        :S sh:targetClass :Item ; sh:property [ sh:path :price ; :forbidden 0, 13 ] .""")
    assert store.pin_graph([item(price=12)]).created == 1
    assert refusal(store, item(price=0)).endswith("Not 0.")
    assert refusal(store, item(price=13)).endswith("Not 13.")


def test_a_parameter_cannot_ask_for_a_datatype_that_the_engine_does_not_keep():
    store = store_with("""
        :Typed a sh:ConstraintComponent ; sh:parameter [ sh:path :typed ] ;
            sh:validator [ sh:ask "ASK { FILTER(DATATYPE($value) != $typed) }" ] .
        :S sh:targetClass :Item ; sh:property [ sh:path :count ; :typed xsd:int ] .""")
    with pytest.raises(ontopin.ModelError, match="use sh:datatype"):
        store.pin_object(item(count=1))


def test_a_type_of_target_and_a_function_take_their_parameters():
    store = store_with("""
        :monthly a sh:SPARQLFunction ; sh:select "SELECT (?z / ?a * 1.03 AS ?v) {}" ;
            sh:parameter [ sh:path :z ; sh:order 1 ], [ sh:path :a ; sh:order 2 ] .
        :Over a sh:SPARQLTargetType ; rdfs:subClassOf sh:Target ; sh:parameter [ sh:path :least ] ;
            sh:select "SELECT ?this { ?this :price ?p FILTER(:monthly(?p, 12) > $least) }" .
        :S sh:target [ a :Over ; :least 4000 ] ; sh:property [ sh:path :name ; sh:minCount 1 ] .""")
    assert store.pin_graph([item(price=5000)]).created == 1
    assert 'needs a value for "name"' in refusal(store, item(price=50000))


@pytest.mark.parametrize(
    "path",
    [
        "[ sh:inversePath (:box :shelf) ]",
        "[ sh:inversePath [ sh:oneOrMorePath (:box :shelf) ] ]",
        "[ sh:inversePath [ sh:alternativePath (:p (:box :shelf)) ] ]",
        "[ sh:inversePath [ sh:inversePath ([ sh:inversePath :shelf ] [ sh:inversePath :box ]) ] ]",
    ],
)
def test_an_inverted_sequence_is_followed_from_its_end(path):
    store = store_with(
        f":S sh:targetClass :Shelf ; sh:property [ sh:path {path} ; sh:maxCount 1 ] ."
    )
    rest = [item("b", "Box", shelf="s"), item("1", box="b"), item("2", box="b")]
    assert "takes one value" in refusal(store, item("s", "Shelf"), *rest)
    assert store.pin_graph([item("s", "Shelf"), *rest[:2]]).created == 3


@pytest.mark.parametrize(
    ("less", "more", "datatype"),
    [
        ("PT9H", "PT10H", "duration"),
        ("PT9H", "PT10H", "dayTimeDuration"),
        ("P9M", "P1Y", "yearMonthDuration"),
        ("9999", "10000", "gYear"),
        ("9", "10", "decimal"),
        ("false", "true", "boolean"),
        ("10", "9", "string"),
    ],
)
@pytest.mark.parametrize("order", ["lessThan", "lessThanOrEquals"])
def test_two_properties_are_compared_by_value(order, less, more, datatype):
    store = store_with(f":S sh:targetClass :Item ; sh:property [ sh:path :p ; sh:{order} :q ] .")
    less, more = ({"@value": text, "@type": XSD[datatype]} for text in (less, more))
    assert store.pin_graph([item(p=less, q=more)]).created == 1
    assert "must be" in refusal(store, item(p=more, q=less))
    equal = store.pin_graph([item("same", p=less, q=less)], on_reject=bool)
    assert equal.rejected == (order == "lessThan")


def test_threads_may_first_use_a_shapes_query_at_once(tmp_path):
    (tmp_path / "model.ttl").write_text(
        PREFIXES + ONTOLOGY + constraint("$this :p ?p FILTER(?p>1)")
    )
    script = """
import sys, threading, ontopin
from concurrent.futures import ThreadPoolExecutor
import ontopin.shapes.delegated
catalog, start = ontopin.load_catalog("model.ttl"), threading.Barrier(6)
def rejected(number):
    store = ontopin.PinStore(catalog)
    record = {"type": "Item", "id": "x", "properties": {"p": number}}
    start.wait()
    return store.pin_graph([record], on_reject=bool).rejected
sys.setswitchinterval(1e-5)
print(*ThreadPoolExecutor(6).map(rejected, range(6)))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"0", b"0", b"1", b"1", b"1", b"1"], done.stderr


class RandomGraph:
    def __init__(self, rng):
        self.nodes = {
            f"{T}n{n}": Node(
                (),
                {T + p: [f"{T}n{rng.randrange(7)}" for _ in range(rng.randrange(3))] for p in "pq"},
            )
            for n in range(6)
        }
        self.describe = self.nodes.get

    def roles(self, _):
        return ()

    def holders(self, *_):
        return self.nodes

    def lines(self):
        for iri, node in self.nodes.items():
            yield from (f"<{iri}> <{p}> <{o}> .\n" for p in node.values for o in node.values[p])


def random_group(rng, depth):
    def node():
        return rng.choice(["$this", "$this", "?a", "?a", "?b", "?b", "?c", ":n1"])

    def triple():
        paths = [":p", ":q", ":p", ":q", "^:p", ":p/:q", ":p|^:q", ":p*", ":q+", ":p?/:q?", "!:p"]
        return f"{node()} {rng.choice(paths)} {node()} ."

    def nested():
        inner = random_group(rng, depth - 1)
        return rng.choice(
            [
                f"OPTIONAL {inner}",
                f"FILTER NOT EXISTS {inner}",
                f"FILTER EXISTS {inner}",
                f"MINUS {inner}",
                f"{inner} UNION {random_group(rng, depth - 1)}",
                inner,
                f"{{ SELECT ?a (COUNT(*) AS ?n{rng.randrange(10**6)}) {inner} GROUP BY ?a }}",
                f"{{ SELECT DISTINCT ?a {inner} ORDER BY ?a LIMIT 1 }}",
                f"{{ {triple()} BIND({node()} AS ?d) ?d :p ?c }}",
            ]
        )

    parts = (
        nested() if depth and rng.random() < 0.5 else triple() for _ in range(rng.randint(1, 3))
    )
    return f"{{ {' '.join(parts)} }}"


def test_a_random_query_finds_in_its_excerpt_what_it_finds_in_the_whole_graph():
    rng, catalog, with_rows = random.Random(29), catalog_from(""), 0
    this = f"{T}n0"
    binding = f"<{BINDINGS}> <{binding_property('this')}> <{this}> <{BINDINGS}> .\n"
    for _ in range(examples(600)):
        text = f"PREFIX : <{T}> SELECT DISTINCT ?a ?b {random_group(rng, 2)}"
        queries = ShapeQueries(catalog, Graph([("urn:query", SH.select, Literal(text))]))
        graph, whole = RandomGraph(rng), ox.Store()
        whole.load("".join(graph.lines()) + binding, ox.RdfFormat.N_QUADS)
        expected = run(
            whole,
            mended(queries.tree("urn:query"), ["this"]),
            lambda rows: {tuple(term and term.value for term in row) for row in rows},
        )
        view = LazyGraph(rdflib_graph([]), graph)
        found = queries.rows("urn:query", view, {"this": this})
        assert {tuple(row.values()) for row in found} == expected, text
        with_rows += bool(expected)
    assert with_rows > 50


def test_a_constraint_in_javascript_stops_the_write_unless_it_is_deactivated():
    shape = ':S sh:targetClass :Item ; sh:js [ sh:jsFunctionName "f" ; sh:deactivated {} ] .'
    with pytest.raises(ontopin.ModelError, match="does not run sh:js"):
        store_with(shape.format("false")).pin_object(item())
    assert store_with(shape.format("true")).pin_graph([item()]).created == 1

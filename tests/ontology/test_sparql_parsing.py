"""A query that was parsed and written again means what it meant, and a fault is explained."""

from collections import Counter

import pyoxigraph as ox
import pytest

from ontopin import InputError
from ontopin.ontology.sparql.mending import mended
from ontopin.ontology.sparql.parsing import parse
from ontopin.ontology.sparql.running import run
from ontopin.ontology.vocabulary import PREFIXES

NAMES = PREFIXES | {"": "urn:x#"}
DATA = """@prefix : <urn:x#> . :a a :A ; :p :b ; :n 1, -2.5, 1e3 ; :list (:b 1) ; :t "é\\n"@en .
    :b :p :c ; :n 2 ; :e () ; :f true . :g { :a :p :z }"""


def answer(result):
    if isinstance(result, ox.QueryBoolean):
        return bool(result)
    return getattr(result, "variables", None), Counter(map(str, result))


@pytest.mark.parametrize(
    "query",
    [
        "select*{?s :n +1.?s :n -2.5,1E3;;a?c;}",
        "SELECT $s { $s :list (:b [])}",
        "SELECT * { [ :p _:x ] :n ?n . _:x :e ( ) ; :f true }",
        r"""SELECT * { ?s :t '''\u00e9\n'''@EN BIND("\\u0022\"" AS ?q) }""",
        "SELECT ?s ?n { ?s :n ?n FILTER(?n<3&&?n>STRLEN('a')-1||?n-1*-2=3-1-1) }",
        "SELECT * { ?s :n ?n FILTER(!(?n NOT IN (1, ?s))) FILTER BOUND(?n) ?s :p ?o }",
        "SELECT * { ?s !(:p|^:n|a) ?o . ?s ^:p?/:p+ ?z }",
        "SELECT DISTINCT ?s (COUNT(*) AS ?c) (GROUP_CONCAT(DISTINCT 'a'; separator='|') AS ?t) "
        "{ ?s :n ?n } GROUP BY ?s STR(?s) HAVING (SUM(?n) > 0) (COUNT(?n) > 0) "
        "ORDER BY DESC(MAX(?n)) ASC(?s) OFFSET 1 LIMIT 1",
        "SELECT ?k { ?s :n ?n } GROUP BY (?n * 2 AS ?k)",
        "SELECT * { ?s :n ?n OPTIONAL { { ?s :p ?o FILTER(?n = 1) } } MINUS { ?s :f ?f } }",
        "SELECT * { { ?s :p ?o } UNION { GRAPH ?g { ?s :p ?o } } UNION {} } VALUES ?s { :a }",
        "SELECT * { VALUES (?s ?n) { (:a UNDEF) (UNDEF 2) } ?s :n ?n VALUES () { () } }",
        "SELECT * { ?s :p ?o LATERAL { SELECT * { ?s :n ?n } ORDER BY ?n LIMIT 1 } }",
        "SELECT * FROM :g FROM NAMED <urn:x#g> WHERE { ?s ?p ?o GRAPH ?g {} } # the end",
        "BASE <http://e.org/a/b> PREFIX x: <../c#> SELECT (x:y AS ?s) (IRI('z') AS ?t) {}",
        "SELECT (IF(EXISTS { _:x :p :c }, 1, 0) + 1 AS ?n) {}",
        "ASK { :a :p :b FILTER NOT EXISTS { :b :p :a } }",
        "CONSTRUCT WHERE { ?s :p ?o . }",
        "CONSTRUCT { ?o :back ?s ; :n 1 } { ?s :p ?o }",
        "DESCRIBE :b ?s { ?s :f true }",
    ],
)
def test_a_query_within_the_engines_limits_gets_the_engines_answer(query):
    store = ox.Store()
    store.load(DATA, ox.RdfFormat.TRIG)
    expected = answer(store.query(query, prefixes=NAMES))
    assert expected is True or expected[1]
    assert run(store, mended(parse(query, NAMES)), answer) == expected


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ASK {\n ?s ?p ?o ?s ?p ?o }", "line 2, column 11 .* missing dot"),
        ("ASK { ?s ?p", "line 1, column 10"),
        ("# nothing", "line 1, column 1"),
        ("ASK { FILTER(STRLEN(1, 2)) }", "column 14 .* STRLEN does not take these"),
        (r"ASK { FILTER REGEX('a', '\w') }", r"column 25 .* write \\\\"),
        ("ASK { <relative> ?p ?o }", "not an absolute IRI"),
        ("ASK { VALUES (?a ?b) { (1) } }", "one value for each variable"),
        ("ASK { << ?s ?p ?o >> ?q ?v }", "SPARQL 1.2"),
        ("ASK { ?s ?p ?o {| ?q ?v |} }", "SPARQL 1.2"),
        ("SELECT ?o { ?s ?p ?o } GROUP BY ?s", "variable that is unbound"),
        ("ASK { FILTER(" + "+".join("1" * 2000) + ") }", "nests too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_a_query_that_cannot_be_read_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        run(ox.Store(), mended(parse(query, NAMES)), answer)

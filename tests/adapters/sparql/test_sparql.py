"""What the graph holds, and the forms in which answers are written."""

import csv
import io
import json

import pyoxigraph
import pytest
import rdflib
from prov.model import ProvActivity, ProvAgent, ProvDerivation, ProvDocument, ProvEntity, ProvUsage
from rdflib.compare import isomorphic
from rdflib.namespace import OWL, PROV, RDF, RDFS

import ontopin
from support import SHARED, Clock, employment, needs_shared, organization, person
from support.manual import run_page
from support.questions import column, new_store, short, table

HR = ontopin.Source(iri="file:///hr.csv", sha256="a" * 64)
AWKWARD = 'a "b" <c> & \\ \t\r\n\u2028 \U0001f600'
DANA = "<urn:test:Person/person/dana>"


@pytest.fixture(scope="module")
def office():
    """Dana's salary is corrected in commit 3, after a note was derived from it in commit 2."""
    with new_store(clock=Clock()) as store:
        job = employment(salary="50000", valid_from="2024-01-01", id="job")
        store.pin_graph([person(), person("eve", AWKWARD), organization(), job], sources=[HR])
        note = {"type": "Note", "id": "n1", "derived_from": ["Employment/job", "urn:x:survey"]}
        store.pin_object(note | {"properties": {"name": "=1+1"}}, agent="Ann Lee")
        store.pin_object(job | {"properties": {"salary": "52000.5"}}, agent="payroll")
        yield store


@pytest.fixture
def empty():
    with new_store(clock=Clock()) as store:
        yield store


def test_an_element_has_its_ancestors_and_the_roles_that_it_plays(office):
    types = set(column(office, f"SELECT ?type {{ {DANA} a ?type }}"))
    assert {"Person", "Party", "Object", "Endurant", "Employee"} <= types
    assert "Employee" not in column(office, f"SELECT ?t {{ {DANA} a ?t }}", valid_at="2023-01-01")


def test_a_relator_has_its_role_properties_and_mediates(office):
    assert table(office, "SELECT ?a ?b { [] :employee ?a ; :employer ?b }") == [("dana", "globex")]
    assert column(office, "SELECT ?party { [] gufo:mediates ?party }") == ["dana", "globex"]


def test_a_plain_pattern_finds_no_old_version(office):
    assert column(office, "SELECT ?pay { ?job :salary ?pay }") == ["52000.5"]
    assert column(office, "SELECT ?pay { ?job :salary ?pay }", known_at=2) == ["50000"]


def test_one_query_compares_the_values_of_versions(office):
    query = """SELECT (?new - ?old AS ?rise) ?agent {
        ?later prov:wasRevisionOf ?earlier ; prov:wasAttributedTo/rdfs:label ?agent .
        GRAPH ?earlier { ?job :salary ?old } GRAPH ?later { ?job :salary ?new } }"""
    assert table(office, query) == [("2000.5", "payroll")]


def test_a_version_carries_its_hashes_payload_and_times(office):
    first = office.history("Employment/job")[0]
    query = f"""SELECT ?hash ?payload ?from {{ <{first.iri}> pin:contentHash ?hash ;
        pin:payload ?payload ; pin:validFrom ?from ; pin:supersededAt [] }}"""
    assert table(office, query) == [
        (first.content_hash, first.canonical_payload, "2024-01-01T00:00:00Z")
    ]
    assert table(office, query, known_at=2) == []


def test_nothing_is_known_at_commit_zero(office):
    query = "SELECT ?g { { ?s ?p ?o } UNION { GRAPH ?g {} } }"
    assert column(office, query, known_at=0) == ["model"]


def test_material_relations_follow_the_roles_of_their_relators(empty):
    both = {"type": ["Mentor", "Pupil"]}
    empty.pin_graph(
        [
            *(person() | both, person("eve") | both, organization(), employment()),
            {"type": "Marriage", "roles": {"spouse": ["dana", "eve"]}},
            {"type": "Mentoring", "roles": {"mentor": "eve", "pupil": "dana"}},
        ]
    )
    query = "SELECT ?a ?p ?b { VALUES ?p { :worksFor :marriedTo :teaches :advises } ?a ?p ?b }"
    assert sorted(table(empty, query)) == [
        ("dana", "marriedTo", "eve"),
        ("dana", "worksFor", "globex"),
        ("eve", "marriedTo", "dana"),
        ("eve", "teaches", "dana"),
    ]
    why = "SELECT ?kind { GRAPH ?relator { [] :teaches [] } ?relator a ?kind, :Mentoring }"
    assert "Relator" in column(empty, why)


def test_a_relator_with_too_many_pairs_says_what_it_omits(empty):
    ids = [f"p{n}" for n in range(320)]
    empty.pin_graph([*map(person, ids), {"type": "Marriage", "roles": {"spouse": ids}}])
    query = "SELECT ?x { { [] pin:omits ?x } UNION { [] :marriedTo ?x } }"
    assert column(empty, query) == ["marriedTo"]
    for options in {}, {"all_time": True}:
        with pytest.raises(ontopin.InputError, match=r"incomplete: .*marriedTo"):
            empty.sparql("SELECT * { ?one :marriedTo+ ?other }", **options)
    assert empty.sparql("SELECT * { ?one :worksFor ?other }").rows == []


def test_the_worker_mends_a_calculation_and_names_one_that_it_cannot(empty):
    empty.pin_object(person())
    query = "SELECT (SUM(?p) / 12 * 1.03 AS ?v) { [] a :Person . :loose :p* ?o BIND(50000 AS ?p) }"
    for options in {}, {"all_time": True}:
        assert empty.sparql(query, **options).rows[-1]["v"].lexical == "4291.666666666666666666"
    with pytest.raises(ontopin.InputError, match=r"^\?day \* 1e30 cannot be computed") as raised:
        empty.sparql('ASK { BIND("P1D"^^xsd:duration AS ?day) FILTER(?day * 1e30 > ?day) }')
    assert raised.value.code == "query-limit"


def test_iris_that_pyoxigraph_would_refuse_are_still_queried(empty):
    odd = "https://example.org/caf\ufffd/100%"
    empty.pin_object({"type": "Person", "@id": odd})
    assert empty.sparql("SELECT ?s { ?s a :Person }").rows == [{"s": odd}]
    assert len(empty.sparql("who-changed", parameters={"element": odd}).rows) == 1
    result = empty.sparql("SELECT ?s { ?s a :Person }")
    assert result.serialize("text/tab-separated-values").decode() == f"?s\n<{odd}>\n"
    assert f"<uri>{odd}</uri>" in result.serialize("application/sparql-results+xml").decode()
    empty.retract(odd)
    assert empty.sparql("SELECT ?s { ?s a :Person }").rows == []


def test_who_changed_lists_agents_and_sources(office):
    rows = table(office, "who-changed", parameters={"element": "Employment/job"})
    assert [(row[1], *row[4:]) for row in rows] == [
        ("1", "tester", "pin", "hr.csv", HR.sha256),
        ("2", "payroll", "pin", "", ""),
    ]


def test_from_source_follows_derivations(office):
    def elements(source):
        return [row[1] for row in table(office, "from-source", parameters={"source": source})]

    assert len(elements(HR.iri)) == 5
    assert elements(HR.iri)[-1] == "n1"
    assert elements("urn:x:survey") == ["n1"]


def test_from_source_takes_the_path_of_a_file_even_once_it_is_gone(empty, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "the staff.jsonl"
    file.write_text(json.dumps(person()))
    empty.pin(file)
    file.unlink()
    for source in file, str(file), "the staff.jsonl", "./the staff.jsonl":
        assert [row[1] for row in table(empty, "from-source", parameters={"source": source})] == [
            "dana"
        ]
    with pytest.raises(ontopin.InputError, match="the path of a file that was pinned"):
        empty.sparql("from-source", parameters={"source": "staf.jsonl"})


def test_the_provenance_shows_which_extract_said_what_and_that_each_was_seen(empty):
    for as_of, records in {
        "2024-01-01": [person(), person("eve", "Eve")],
        "2024-02-01": [person(), person("eve", "Eve")],
        "2024-03-01": [person(name="Dana Lee")],
    }.items():
        empty.sync("hr", records, as_of=as_of)
        # Asked each time, so that the cache has to move over a commit with no versions.
        seen = [(row[0], row[1][:10], row[2], row[5]) for row in table(empty, "extracts")]
    assert seen == [
        ("hr", "2024-01-01", "1", "2"),
        ("hr", "2024-02-01", "2", "0"),
        ("hr", "2024-03-01", "3", "2"),
    ]
    said = """SELECT ?element ?operation (MONTH(?as_of) AS ?month) {
        [] prov:specializationOf ?element ; pin:operation ?operation ;
           prov:wasGeneratedBy [ pin:feed "hr" ; pin:asOf ?as_of ] }"""
    assert sorted(table(empty, said)) == [
        ("dana", "assert", "1"),
        ("dana", "assert", "3"),
        ("eve", "assert", "1"),
        ("eve", "end", "3"),
    ]
    assert len(table(empty, "extracts", known_at=2)) == 2


def test_a_confirmation_is_a_commit_but_in_no_elements_provenance(empty):
    empty.pin_object(person(valid_from="2020-01-01"))
    before = table(empty, "who-changed", parameters={"element": "Person/dana"})
    empty.pin_graph([person(valid_from="2021-01-01")], agent="repeater")
    assert table(empty, "who-changed", parameters={"element": "Person/dana"}) == before
    query = "SELECT ?agent { [] pin:versionCount 0 ; prov:wasAssociatedWith/rdfs:label ?agent }"
    assert column(empty, query) == ["repeater"]


def test_the_provenance_shows_runs_and_what_reverts_them(empty):
    empty.pin_graph([person(), person("eve")], batch_size=1)
    empty.revert(2)
    query = """SELECT ?n ?run ?finishes ?reverts {
        ?commit pin:commit ?n ; pin:run/pin:commit ?run ; pin:finishesRun ?finishes
        OPTIONAL { ?commit pin:reverts/pin:commit ?reverts } } ORDER BY ?n"""
    assert table(empty, query) == [
        ("1", "1", "false", ""),
        ("2", "1", "true", ""),
        ("3", "3", "true", "1"),
    ]


def test_corrections_leaves_out_what_changed_from_then_on(empty):
    empty.pin_graph([person(), person("eve")])
    empty.pin_object(person(name="Dana Lee"))
    empty.pin_object(person("eve", "Eve", valid_from="2020-01-01"))
    assert [row[:2] for row in table(empty, "corrections")] == [("eve", "2")]


def test_stale_derivations_appear_once_the_source_is_corrected(office):
    assert [(row[0], *row[2:5]) for row in table(office, "stale-derivations")] == [
        ("n1", "1", "2", "assert")
    ]
    assert table(office, "stale-derivations", known_at=2) == []


@pytest.mark.parametrize(
    ("query", "parameters", "message"),
    [
        ("who-changed", {}, "needs element"),
        ("who-changed", {"elemnt": "x"}, 'Did you mean "element"'),
        ("from-source", {"source": "urn:a> } #"}, "is not an IRI"),
        ("who-change", {}, 'Did you mean "who-changed"'),
        ("ASK {}", {"s": "urn:a"}, "only a named query"),
    ],
)
def test_a_named_query_checks_its_parameters(office, query, parameters, message):
    with pytest.raises(ontopin.InputError, match=message):
        office.sparql(query, parameters=parameters)


@pytest.mark.parametrize("syntax", ["json", "xml", "values"])
def test_rows_are_read_back_unchanged(office, syntax):
    result = office.sparql("SELECT ?n ?unbound { [] a :Person ; :name ?n } ORDER BY ?n")
    media_type = next(m for m in result.media_types if m.endswith(syntax))
    form = pyoxigraph.QueryResultsFormat.from_media_type(media_type)
    rows = pyoxigraph.parse_query_results(result.serialize(media_type), form)
    assert [(name.value, unbound) for name, unbound in rows] == [("Dana", None), (AWKWARD, None)]


@pytest.mark.parametrize("syntax", ["turtle", "n-triples", "rdf+xml", "ld+json"])
def test_a_graph_is_the_same_in_every_syntax(office, syntax):
    result = office.sparql("CONSTRUCT { ?s :name ?n ; :has [ :size 1 ] } { ?s :name ?n }")
    media_type = next(m for m in result.media_types if m.endswith(syntax))
    read = rdflib.Graph().parse(data=result.serialize(media_type), format=media_type)
    assert isomorphic(read, rdflib.Graph().parse(data=result.serialize("application/n-triples")))
    assert rdflib.Literal(AWKWARD) in set(read.objects())
    assert len(read) == len(result.triples) == 12


def test_rdf_xml_writes_any_class_and_refuses_a_property_that_it_cannot_name(office):
    def written(triples):
        return office.sparql(f"CONSTRUCT {{ {triples} }} {{}}").serialize("application/rdf+xml")

    read = rdflib.Graph().parse(data=written("<urn:a> a <http://e.org/c/1>"), format="xml")
    assert [tuple(map(str, t)) for t in read] == [("urn:a", str(RDF.type), "http://e.org/c/1")]
    for unfit in "http://e.org/p/1", "http://e.org/p/", RDF["_1"].replace("_1", "li"):
        with pytest.raises(ontopin.InputError, match="RDF/XML cannot"):
            written(f"<urn:a> <{unfit}> 1")


def test_describe_gives_the_state_of_an_element(office):
    triples = office.sparql(f"DESCRIBE {DANA}").triples
    assert ("dana", "name", "Dana") in {tuple(map(short, triple)) for triple in triples}


def test_a_formula_stays_text_in_csv_and_a_number_a_number(office):
    written = office.sparql("SELECT ?n (-5 AS ?x) { [] a :Note ; :name ?n }").serialize("text/csv")
    assert list(csv.reader(io.StringIO(written.decode()))) == [["n", "x"], ["'=1+1", "-5"]]


def test_a_character_that_xml_cannot_hold_is_refused(office):
    result = office.sparql(r'SELECT ("\u0001" AS ?x) {}')
    with pytest.raises(ontopin.InputError, match="XML cannot"):
        result.serialize("application/sparql-results+xml")


def test_a_result_says_which_form_and_formats_it_has(office):
    result = office.sparql("ASK {}")
    with pytest.raises(ontopin.InputError, match="gives boolean, not rows"):
        result.rows  # noqa: B018
    with pytest.raises(ontopin.InputError, match="Choose from"):
        result.serialize("text/turtle")


@pytest.fixture(scope="module")
def merged(office, tmp_path_factory):
    """The office, imported into a store with a history of its own."""
    bundle = tmp_path_factory.mktemp("bundle") / "office.jsonl"
    office.export_bundle(bundle)
    with new_store() as store:
        store.pin_object(person("zoe"), sources=[HR])
        store.import_bundle(bundle, agent="importer")
        store.end("Person/zoe", "2030-01-01")
        store.revert(store.sync("hr", [person("yan")], as_of="2024-01-01").commit)
        yield store


def test_an_imported_version_leads_to_where_it_was_first_recorded(merged):
    query = """SELECT ?agent ?commit { [ a :Note ] pin:believedVersion/prov:hadPrimarySource [
        prov:wasAttributedTo/rdfs:label ?agent ;
        prov:wasGeneratedBy/pin:originalCommit ?commit ] }"""
    assert table(merged, query) == [("Ann Lee", "2")]


def test_the_prov_package_reads_the_provenance(office):
    turtle = office.sparql("provenance").serialize().decode()
    document = ProvDocument.deserialize(content=turtle, format="rdf", rdf_format="turtle")

    def found(kind):
        return {record.identifier.uri for record in document.get_records(kind)}

    versions = {version.iri for number in (1, 2, 3) for version in office.changes(number)}
    assert found(ProvEntity) > versions | {HR.iri}
    assert found(ProvActivity) == {f"urn:test:commit:{number}" for number in (1, 2, 3)}
    assert "urn:test:agent:Ann%20Lee" in found(ProvAgent)
    assert {usage.args[1].uri for usage in document.get_records(ProvUsage)} == {HR.iri}
    used = office.history("Employment/job")[0].iri
    assert used in {derivation.args[1].uri for derivation in document.get_records(ProvDerivation)}


@needs_shared
def test_every_prov_term_exists_and_fits_its_domain_and_range(merged):
    prov_o = rdflib.Graph().parse(SHARED / "suites" / "prov-o" / "prov-o.ttl")
    graph = rdflib.Graph().parse(data=merged.sparql("provenance").serialize())

    def classes(node):
        if isinstance(node, rdflib.Literal):
            return {node.datatype}
        types = graph.objects(node, RDF.type)
        return {above for t in types for above in prov_o.transitive_objects(t, RDFS.subClassOf)}

    for subject, predicate, value in graph:
        if predicate == RDF.type and value.startswith(str(PROV)):
            assert (value, RDF.type, OWL.Class) in prov_o
        if predicate.startswith(str(PROV)):
            assert (predicate, RDF.type, None) in prov_o
            for parent in prov_o.transitive_objects(predicate, RDFS.subPropertyOf):
                for side, node in (RDFS.domain, subject), (RDFS.range, value):
                    for wanted in prov_o.objects(parent, side):
                        union = prov_o.value(wanted, OWL.unionOf)
                        allowed = set(prov_o.items(union)) if union else {wanted}
                        assert allowed & {OWL.Thing, *classes(node)}, (subject, predicate, value)
    assert {PROV.hadPrimarySource, PROV.wasRevisionOf, PROV.entity} < set(graph.predicates())


def test_every_term_of_ours_is_declared_with_a_comment(merged):
    query = """SELECT DISTINCT ?term { { [] ?term [] } UNION { [] a ?term }
        FILTER(STRSTARTS(STR(?term), STR(pin:))) }"""
    used = set(column(merged, query))
    assert len(used) > 14
    declared = column(merged, "SELECT ?term { GRAPH pin:model { ?term rdfs:comment [] } }")
    assert used <= set(declared)


def test_the_command_takes_a_query_from_anywhere_and_writes_each_format(project, cli):
    with ontopin.open() as store:
        store.pin_object(person(valid_from="2020-01-01"))
    query = "SELECT ?name { # who?\r\n [] :name ?name }"
    (project / "names.rq").write_text(query, encoding="utf-8-sig")

    assert cli("sparql", "names.rq").stdout == "name\nDana\n"
    assert cli("sparql", "-", "--format", "csv", input=query).stdout.split() == ["name", "Dana"]
    assert cli.json("sparql", query, "--valid-at", "2019-01-01")["results"]["bindings"] == []
    assert cli("sparql", "ASK { [] a :Person }", "--known-at", "0").stdout == "false\n"
    assert ':name "Dana"' in cli("sparql", f"DESCRIBE {DANA}").stdout
    assert json.loads(cli("sparql", f"DESCRIBE {DANA}", "--json").stdout)
    assert (
        "cannot be written as turtle" in cli("sparql", query, "--format", "turtle", status=1).stderr
    )
    assert "neither SPARQL nor" in cli("sparql", "", status=1).stderr
    assert "missing.rq: No such file" in cli("sparql", "missing.rq", status=1).stderr
    assert "assert" in cli("sparql", "who-changed", "--param", "element=Person/dana").stdout
    assert "who-changed" in cli("sparql", "--list").stdout


def test_the_manual_prints_what_it_shows(project, cli):
    assert run_page("docs/queries.md", cli) == 15

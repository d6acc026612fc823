"""The individuals of RDF files as records."""

import json

import pyshacl
import pytest
import rdflib

import ontopin
from ontopin.adapters.arcadedb.backend import ArcadeBackend
from ontopin.adapters.files.records import rdf_records
from support import NAMESPACE, PREFIXES, catalog_from, day
from support.corpus import CORPUS, files, needs_corpus

BASE = "https://example.org/test#"
MODEL = """
<https://example.org/test> a owl:Ontology ; rdfs:seeAlso [ a :Runner ] .
:Runner a gufo:Kind ; rdfs:subClassOf gufo:Object ;
    pin:initialState "fit" ;
    pin:transition [ pin:trigger "fall" ; pin:fromState "fit" ; pin:toState "hurt" ] .
:Relay a gufo:Kind ; rdfs:subClassOf gufo:Relator .
:leg a owl:ObjectProperty ; rdfs:subPropertyOf gufo:mediates ; pin:ordered true ;
    rdfs:domain :Relay ; rdfs:range :Runner .
[] a owl:AllDisjointClasses ; owl:members ( :Runner :Relay ) .
:Shape a sh:NodeShape ; sh:targetClass :Runner ;
    sh:property [ sh:path :age ; sh:datatype xsd:integer ] .
"""
RUNNERS = ":a a :Runner . :b a :Runner . :c a :Runner ."


@pytest.fixture
def club():
    return ontopin.PinStore(catalog_from(MODEL))


@pytest.fixture
def pin(club, tmp_path):
    def pin(*documents, **options):
        paths = [tmp_path / f"{number}.ttl" for number in range(len(documents))]
        for path, turtle in zip(paths, documents, strict=True):
            path.write_text(PREFIXES.replace("\n", " ") + turtle, encoding="utf-8")
        return club.pin(*paths, **options)

    return pin


def payload(store, name):
    return json.loads(store.get(BASE + name).canonical_payload)


def test_the_model_is_passed_over_with_a_count(pin):
    result = pin(MODEL + RUNNERS + ":Undeclared rdfs:subClassOf :Runner . [ owl:cardinality 1 ] .")
    assert result.created == 3
    assert str(result.warnings[0]).startswith("passed over 8 of the RDF subjects")


def test_an_individual_with_an_axiom_is_still_a_record(pin):
    assert pin(":a a :Runner ; :age 3 ; owl:priorVersion :b .").created == 1


def test_literals_links_blank_nodes_and_lists_are_all_kept(pin, club):
    pin(""":a a :Runner ; <urn:said> "hi"@EN ; <urn:year> "2024"^^xsd:gYear ; <urn:knows> :b ;
           <urn:twin> [ a :Runner ; :age 3 ] ; <urn:laps> ( 2 1 [ <urn:n> "x" ] ) .""")
    assert payload(club, "a") == {
        "urn:said": {"@value": "hi", "@language": "en"},
        "urn:year": {"@value": "2024", "@type": "http://www.w3.org/2001/XMLSchema#gYear"},
        "urn:knows": {"@id": BASE + "b"},
        "urn:twin": {"@type": [BASE + "Runner"], "age": 3},
        "urn:laps": {"@list": [2, 1, {"urn:n": "x"}]},
    }


def test_a_shape_judges_a_plain_strings_datatype_at_the_subjects_line(pin):
    with pytest.raises(ontopin.RefusedError, match=r"0\.ttl:3: .*integer"):
        pin(':a a :Runner .\n\n:b a :Runner ;\n :age "3" .')


def test_triples_about_one_subject_in_several_files_make_one_record(pin, club):
    result = pin(":a :age 3 . :b a :Runner . :a <urn:x> 1 .", ":a a :Runner ; :age 3 .")
    assert result.created == 2
    assert payload(club, "a") == {"age": 3, "urn:x": 1}


def test_a_subject_with_no_type_takes_it_from_the_store_or_is_refused_by_name(pin):
    pin(RUNNERS)
    assert pin(":a :age 4 .").updated == 1
    with pytest.raises(ontopin.RefusedError, match="test#z has no type"):
        pin(":z :age 4 .")


def test_valid_time_and_state_come_from_ontopins_own_predicates(pin, club):
    pin(""":a a :Runner ; pin:state "hurt" ; pin:validFrom "2020-01-01"^^xsd:date ;
           pin:validTo "2021-01-01T00:00:00Z"^^xsd:dateTime .""")
    (entry,) = club.history(BASE + "a")
    assert (entry.valid_from, entry.valid_to) == (day("2020-01-01"), day("2021-01-01"))
    assert (entry.state, entry.canonical_payload) == ("hurt", "{}")


def test_a_blank_relator_is_named_by_its_participants_in_list_order(pin, club):
    pin(RUNNERS + "[] a :Relay ; :leg ( :c :a :b ) .")
    (relay,) = club.snapshot("Relay")
    assert relay.ontology_iri.startswith(f"{NAMESPACE}:relator:relay/")
    assert [role.participant.removeprefix(BASE) for role in relay.roles] == ["c", "a", "b"]


@pytest.mark.parametrize("predicate", [":leg", "gufo:mediates"])
def test_several_unlisted_participants_of_an_ordered_role_are_refused(pin, predicate):
    with pytest.raises(ontopin.RefusedError, match="triples have no order"):
        pin(RUNNERS + f":r a :Relay ; {predicate} :a, :b .")


def test_a_rejected_role_stays_refused_until_it_is_given_an_order(pin, club, tmp_path):
    rejects = tmp_path / "rejects.jsonl"
    pin(RUNNERS + ":r a :Relay ; :leg :a, :b .", rejects=rejects)
    assert club.pin(rejects, dry_run=True, on_reject=repr).rejected == 1
    rejects.write_text(rejects.read_text().replace("@set", "@list"))
    assert club.pin(rejects).created == 1


def test_bare_mediation_may_repeat_the_participants_of_a_list(pin):
    assert pin(RUNNERS + ":r a :Relay ; :leg ( :b :a ) ; gufo:mediates :a, :b .").created == 4


DOUBLING = "".join(f"_:n{n} <urn:l> _:n{n + 1} ; <urn:r> _:n{n + 1} ." for n in range(30))


@pytest.mark.parametrize(
    ("turtle", "message"),
    [
        (":a a :Runner ; <urn:p> _:x . _:x <urn:p> _:x .", "form a cycle"),
        ("_:x a :Runner ; <urn:p> _:y . _:y <urn:p> _:x .", "form a cycle"),
        (":a a :Runner ; <urn:p> " + "[ <urn:p> " * 40 + "1" + " ]" * 40 + ".", "at most 32 deep"),
        (":a a :Runner ; <urn:p> _:n0 ." + DOUBLING, "at most 1,000 values"),
        (":a a :Runner ; <urn:p> _:x . _:x rdf:first 1 ; rdf:rest _:x .", "at most 1,000 values"),
    ],
    ids=["cycle", "cycle with no owner", "deep", "doubling", "endless list"],
)
def test_blank_nodes_that_cannot_nest_are_refused(pin, monkeypatch, turtle, message):
    monkeypatch.setattr(rdf_records, "MAX_VALUES", 1_000)
    with pytest.raises(ontopin.RefusedError, match=message):
        pin(turtle)


def test_a_syntax_that_is_read_whole_has_a_limit(club, tmp_path, monkeypatch):
    monkeypatch.setattr(rdf_records, "MAX_WHOLE_DOCUMENT", 10)
    (tmp_path / "a.jsonld").write_text('{"@graph": []}')
    with pytest.raises(ontopin.InputError, match="Convert the file to Turtle"):
        club.pin(tmp_path / "a.jsonld")


def test_a_rejected_individual_can_be_mended_as_json(pin, club, tmp_path):
    rejects = tmp_path / "rejects.jsonl"
    assert pin(':a a :Runner ; :age "3" .', rejects=rejects).rejected == 1
    rejects.write_text(rejects.read_text().replace('{"@value": "3"}', "3"))
    club.pin(rejects)
    assert payload(club, "a") == {"age": 3}


@needs_corpus
def test_gufos_relators_become_hyperedges_that_plain_sql_traverses(new_database):
    (example,) = files("gufo-04-relators")
    backend = ArcadeBackend(new_database())
    catalog = ontopin.load_catalog(example, namespace=NAMESPACE)
    with ontopin.PinStore(catalog, backend=backend) as store:
        assert store.pin(example).created == 10
        sql = "SELECT object_type, out('BINDS_ROLE').ontology_iri AS bound FROM HyperEdge"
        rows = backend.client.query(sql)
        assert sorted((row["object_type"], len(row["bound"])) for row in rows) == [
            ("employment", 2),
            ("marriage", 2),
        ]
        again = store.pin(example)
        assert (again.unchanged, again.commit) == (10, None)


@needs_corpus
@pytest.mark.parametrize(
    ("slug", "count"),
    [
        ("gufo-01-endurant-types", 6),
        ("gufo-03-qualities", 10),
        ("gufo-04-relators", 10),
        ("gufo-05-events", 12),
        ("gufo-07-higher-order-types", 6),
        ("doce", 24),
    ],
)
def test_the_individuals_of_public_ontologies_pin(slug, count):
    store = ontopin.PinStore(ontopin.load_catalog(*files(slug), namespace=NAMESPACE))
    assert store.pin(*files(slug, "ontology", "data")).created == count
    assert store.pin(*files(slug, "ontology", "data")).commit is None


@needs_corpus
@pytest.mark.parametrize("shapes", ["shapes.ttl", "mortgage-shapes.ttl"])
@pytest.mark.parametrize("data", ["data.ttl", "data_mortgage.ttl"])
def test_mortgage_data_gets_pyshacls_verdict(data, shapes):
    model, shapes, data = (CORPUS / "mortgage" / name for name in ("Mortgage.ttl", shapes, data))
    merged = rdflib.Graph().parse(model).parse(data)
    conforms, report, _ = pyshacl.validate(merged, shacl_graph=rdflib.Graph().parse(shapes))
    store = ontopin.PinStore(ontopin.load_catalog(model, shapes, namespace=NAMESPACE))
    try:
        store.pin(data)
        faults = ()
    except ontopin.RefusedError as refused:
        faults = refused.faults
    assert (not faults) == conforms
    assert len(faults) == len(list(report.objects(None, rdflib.SH.result)))

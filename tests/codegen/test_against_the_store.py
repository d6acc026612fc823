"""The generated models, JSON Schema and DDL agree with the store."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal

import jsonschema_rs
import pydantic
import pytest

import ontopin
from ontopin.adapters.arcadedb.client import Client
from ontopin.codegen.files import generate
from ontopin.shapes.loading import bundled_catalog
from support import employment, organization, person
from support.made_up import EX, HOSTILE, NASTY_TEXT, STAFF, imported, loaded

# A Deal's parties may all be given under its narrower role.
DEAL = """
:Deal a gufo:Kind ; rdfs:subClassOf gufo:Relator,
    [ owl:onProperty gufo:mediates ; owl:onClass :Person ; owl:minQualifiedCardinality 1 ] .
:signer rdfs:subPropertyOf gufo:mediates ; rdfs:domain :Deal ; rdfs:range :Employee .
"""


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("model"), STAFF + DEAL)[0]


@pytest.fixture(scope="module")
def models(catalog):
    return imported(generate(catalog)["models.py"])


@pytest.fixture(scope="module")
def schema(catalog):
    return jsonschema_rs.validator_for(json.loads(generate(catalog)["records.schema.json"]))


def hashes(catalog, records):
    store = ontopin.PinStore(catalog)
    store.pin_graph(records)
    return sorted((element.identity_hash, element.content_hash) for element in store.snapshot())


def store_accepts(catalog, record):
    try:
        ontopin.PinStore(catalog).pin_graph([person("ann"), person("bo"), organization(), record])
    except ontopin.RefusedError:
        return False
    return True


def report(**properties):
    return {"type": "Report", "id": "r", "properties": properties}


def test_a_stored_element_reads_back_as_its_model_and_pins_again_unchanged(catalog, models):
    moment = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    undeclared = {EX + "rate": Decimal("0.1"), EX + "seen": date(2024, 3, 1), EX + "big": 2**70}
    store = ontopin.PinStore(catalog)
    store.pin_graph(
        [
            person(type="Employee", valid_from="2020-01-06"),
            organization(),
            employment(salary="52000.50"),
            employment(salary=1, id="second"),
            report(created=moment, tag=["a", "b"], owner="dana", **undeclared) | {"state": "filed"},
            {"type": "Page", "properties": {"number": 3}, "derived_from": ["Organization/globex"]},
        ]
    )
    store.end("Person/dana", "2999-01-01", strict=False)
    dana = models.Person.from_element(store.get("Person/dana"))
    assert (type(dana), dana.id, dana.name) == (models.Employee, "dana", "Dana")
    assert (dana.valid_from.year, dana.valid_to.year) == (2020, 2999)
    jobs = [models.Employment.from_element(job) for job in store.snapshot("Employment")]
    assert {(job.id, job.salary) for job in jobs} == {(None, Decimal("52000.5")), ("second", 1)}
    read = models.Report.from_element(store.get("Report/r"))
    assert (read.created, read.state, read.other_properties) == (moment, "filed", undeclared)
    (page,) = map(models.Page.from_element, store.snapshot("Page"))
    assert store.pin_graph([dana, *jobs, read, page]).unchanged == 5
    with pytest.raises(ValueError, match=r"pinned as .*Organization, not as Person"):
        models.Person.from_element(store.get("Organization/globex"))
    with pytest.raises(ValueError, match="pinned as absent"):
        models.Person.from_element(store.history("Person/dana")[-1])


def test_models_pin_with_the_same_hashes_as_dicts(catalog, models):
    globex = models.Organization(id="globex", name="Globex")
    moment = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    as_models = [
        models.Person(id="dana", name="Dana", valid_from=date(2020, 1, 6)),
        globex,
        models.Employment(employee="dana", employer=globex, salary=Decimal("52000.50")),
        models.Report(
            id="r", state="filed", created=moment, score=0.1, tag=("b", "a"), owner="dana"
        ),
        models.Page(number=3, derived_from=globex),
    ]
    as_dicts = [
        person(valid_from="2020-01-06"),
        organization(),
        employment(salary="52000.5"),
        report(created="2024-03-01T10:30:00+01:00", score="0.1", tag=["a", "b"], owner="dana")
        | {"state": "filed"},
        {"type": "Page", "properties": {"number": 3}},
    ]
    assert len(hashes(catalog, as_models)) == 5
    assert hashes(catalog, as_models) == hashes(catalog, as_dicts)


def test_pinned_element_serves_as_a_participant_and_a_source(catalog, models):
    store = ontopin.PinStore(catalog)
    dana, globex = store.pin_object(person()), store.pin_object(organization())
    job = models.Employment(id=1, employee=dana, employer=globex, derived_from=dana)
    assert job.to_record()["derived_from"] == [dana.iri]
    assert store.pin_relator(job).identity_hash == store.get(job.to_reference()).identity_hash


def test_bundled_models_pin_keys_and_transitions():
    models = imported(generate(bundled_catalog())["models.py"])
    store = ontopin.PinStore(bundled_catalog())
    source = models.KnowledgeSource(id="s", title="Notes")
    chunk = models.KnowledgeChunk(chunk_of=source, text="One.")
    step = models.StateTransition(subject=source, trigger="ingest")
    assert store.pin_graph([source, chunk, step]).created == 3


def test_models_with_hostile_names_pin(tmp_path):
    catalog, _ = loaded(tmp_path, HOSTILE)
    output = generate(catalog)
    models, entries = imported(output["models.py"]), json.loads(output["stereotypes.json"])
    thing = models.M_Thing(id="t", state=NASTY_TEXT, id_=7, yield_="x", m_date=date(2020, 1, 6))
    others = [getattr(models, entry["model"]) for entry in entries.values()]
    others = [model(iri=f"urn:x:{n}") for n, model in enumerate(others) if not model._roles]
    bond = models.Bond(yield_=models.Yield(id="y"), thing=thing, other_thing="other-thing/o")
    records = [thing, bond, models.Yield(id="y"), models.Other_Thing(id="o"), *others]
    assert ontopin.PinStore(catalog).pin_graph(records).created == len(records)


VALUES = [
    ("code", ["AB-1"], ["AB-", "xAB-1", 5, ["AB-1", "AB-2"]]),
    ("status", ["open", None], ["lost"]),
    ("title", ["ab", "😀😀😀😀", ["ab", "cd"], []], ["a", "abcde", ["ab", "c"]]),
    ("page_count", [1, 8, "3", [1, 2]], [0, 9, 1.5, "many"]),
    ("score", [1, -2.5, "1e-3", "-INF"], [1.01, "high"]),
    ("tag", [["a", "b"], ["a", "b", "a"]], [["a", "b", "c"]]),
    ("created", ["2024-03-01T09:30:00Z", "2024-03-01"], ["2024", 2024]),
    ("due", ["2024-03-01"], ["01/03/2024"]),
    ("public", [True, "false", 1], ["perhaps"]),
    ("owner", ["ann", "Person/ann"], [1.5]),
    ("advice", [1, "not a number", None], []),
    ("word", ["Aé"], []),
]


@pytest.mark.parametrize(("name", "good", "bad"), VALUES, ids=[row[0] for row in VALUES])
def test_model_schema_and_store_agree_on_a_value(catalog, models, schema, name, good, bad):
    def model_accepts(value):
        try:
            return store_accepts(catalog, models.Report(id="r", **{name: value})) or "unpinnable"
        except pydantic.ValidationError:
            return False

    for value in *good, *bad:
        record = report(**{name: value})
        verdicts = store_accepts(catalog, record), model_accepts(value), schema.is_valid(record)
        assert verdicts == (value in good,) * 3, value


@pytest.mark.parametrize(
    ("is_valid", "record"),
    [
        (True, person(7)),
        (True, person() | {"type": "person"}),
        (True, person() | {"type": EX + "Employee"}),
        (True, person() | {"type": ["Person", "Employee"]}),
        (True, person() | {"properties": {EX + "name": "Dana"}}),
        (True, person() | {"properties": {":name": "Dana", "rdfs:label": {"@id": "urn:a"}}}),
        (True, person() | {"properties": {"name": "D", "hasBeginPointInXSDDate": "2020-01-06"}}),
        (True, report(pageCount=2) | {"state": "filed"}),
        (True, employment("ann", valid_from="2020-01-06", derived_from=["urn:a"])),
        (True, {"type": "Agent", "@id": "urn:a"}),
        (True, {"type": "Page", "properties": {"number": 1}}),
        (True, {"type": "Deal", "roles": {"signer": ["ann", "bo"]}}),
        (False, person() | {"type": "Persn"}),
        (False, person() | {"name": "Dana"}),
        (False, person() | {"@id": "urn:a"}),
        (False, person() | {"state": "draft"}),
        (False, person() | {"roles": {"employee": "ann"}}),
        (False, person() | {"properties": {"name": "Dana", "nmae": "Dana"}}),
        (False, person() | {"type": "Employee", "properties": {}}),
        (False, person(id=None)),
        (False, person(name=None)),
        (False, person(valid_from="yesterday")),
        (False, report() | {"state": "lost"}),
        (False, employment("ann", salary=-1)),
        (False, {"type": "Employment", "roles": {"employee": "ann"}}),
        (False, {"type": "Agent", "id": "a"}),
        (False, {"type": "Page", "id": "p", "properties": {"number": 1}}),
        (False, {"type": "Page", "properties": {"number": 0}}),
    ],
)
def test_schema_and_store_agree_on_a_record(catalog, schema, is_valid, record):
    assert (store_accepts(catalog, record), schema.is_valid(record)) == (is_valid, is_valid)


def test_model_needs_no_participant_where_a_narrower_role_has_one(catalog, models):
    assert store_accepts(catalog, models.Deal(signer=["ann", "bo"]))


def test_schema_of_hostile_names_resolves_every_reference(tmp_path):
    output = generate(loaded(tmp_path, HOSTILE)[0])
    schema = jsonschema_rs.validator_for(json.loads(output["records.schema.json"]))
    for iri in json.loads(output["stereotypes.json"]):
        assert not schema.is_valid({"type": iri, "@id": "urn:a", "properties": {"typo": 1}})
    assert schema.is_valid({"type": "Both", "id": "a", "properties": {"naïve": 1.5}})


def test_arcadedb_accepts_the_ddl_twice_whatever_the_names(tmp_path, new_database):
    output = generate(loaded(tmp_path, HOSTILE + STAFF)[0])
    # A database of its own, since each subtype would slow the tests that share the others.
    with closing(Client(replace(new_database(), database="generated_ddl"))) as client:
        client.create_database()
        for _ in range(2):
            client.command("sqlscript", output["schema.sql"])
        types = {row["name"]: row for row in client.query("SELECT FROM schema:types")}
    entries = json.loads(output["stereotypes.json"]).values()
    assert {entry["vertex_type"] for entry in entries} <= types.keys()
    assert types["Employment"]["parentTypes"] == ["HyperEdge"]
    columns = {column["name"]: column["type"] for column in types["Report"]["properties"]}
    assert {"due": "DATE", "public": "BOOLEAN", "tag": "LIST"}.items() <= columns.items()

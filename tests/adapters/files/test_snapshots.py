import csv
import io
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ontopin
from support import PREFIXES, employment, organization, person
from support.questions import new_store

DATA = r"""
:dana a :Employee ; :name "Dana \"D\"\r\n\u2028\u0000" ; :nick "Dani"@pt-BR, "D" ;
    :home [ a :Note ; :name "flat" ; :rooms ( 1 "two" [ :name "three" ] ) ] ; :knows :stranger .
:eve a :Person ; :count "007"^^xsd:int, 7, 123456789012345678901234567890 ; :odd "x"^^:custom ;
    :born "1990-01-01T00:00:00.123456789+02:00"^^xsd:dateTime ; :flag true ; :nothing () .
:globex a :Organization ; pin:validFrom "2020-01-01T00:00:00.000001Z"^^xsd:dateTime ;
    pin:validTo "2999-01-01T00:00:00Z"^^xsd:dateTime .
:job a :Employment ; :employee :dana ; :employer :globex ; :salary 52000.50 ;
    gufo:hasBeginPointInXSDDate "2021-01-01"^^xsd:date .
:wedding a :Marriage ; gufo:mediates :dana, :eve .
:queue a :Queue ; :waiting ( :eve :dana :eve ) .
:note a :Note ; pin:state "sent" ; :small "0.1"^^xsd:float ;
    :weight 0.12345678901234567e0, 1e300, "-0.0"^^xsd:double, "INF"^^xsd:double, "NaN"^^xsd:double .
"""


def written(store, form, *type, **point):
    output = io.BytesIO()
    store.write_snapshot(output, form, *type, **point)
    return output.getvalue().decode()


def hashes(store):
    return {element.ontology_iri: element.content_hash for element in store.snapshot()}


@pytest.mark.parametrize(("form", "name"), [("turtle", "out.ttl"), ("ntriples", "out.nt")])
def test_rdf_that_is_pinned_exported_and_pinned_again_keeps_its_hashes(tmp_path, form, name):
    first, second = new_store(), new_store()
    (tmp_path / "in.ttl").write_text(PREFIXES + DATA)
    assert first.pin(tmp_path / "in.ttl", strict=False).created == 7
    (tmp_path / name).write_bytes(written(first, form).encode())
    second.pin(tmp_path / name, strict=False)
    assert hashes(second) == hashes(first)
    assert first.pin(tmp_path / name).unchanged == 7


@settings(max_examples=25)
@given(st.lists(st.floats(), max_size=20), st.text())
def test_any_double_and_any_text_keep_their_hashes(tmp_path_factory, doubles, text):
    first, second = new_store(), new_store()
    values = {
        "weight": [repr(double).replace("inf", "INF").replace("nan", "NaN") for double in doubles],
        "name": text,
    }
    first.pin_object({"type": "Note", "@id": "urn:x:note", "properties": values})
    path = tmp_path_factory.mktemp("rdf") / "out.ttl"
    path.write_bytes(written(first, "turtle").encode())
    second.pin(path)
    assert hashes(second) == hashes(first)


def test_rdf_of_minted_elements_is_unchanged_when_pinned_again(memory_store, tmp_path):
    memory_store.pin_graph([person(), organization(), employment(valid_from="2024-01-01", id="j")])
    (tmp_path / "out.ttl").write_text(written(memory_store, "turtle"))
    assert memory_store.pin(tmp_path / "out.ttl").unchanged == 3


def test_a_type_includes_its_subtypes():
    store = new_store()
    store.pin_graph([person(type="Employee"), organization(), employment()])
    lines = written(store, "jsonl", "Party").splitlines()
    assert sorted(json.loads(line)["object_id"] for line in lines) == ["dana", "globex"]


@pytest.mark.parametrize("name", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1"])
def test_a_formula_stays_text_in_csv(memory_store, name):
    memory_store.pin_object(person(name=name))
    (row,) = csv.DictReader(io.StringIO(written(memory_store, "csv"), newline=""))
    assert row["name"] == f"'{name}"


def test_csv_has_a_column_for_every_property_and_role():
    store = new_store()
    dana = store.pin_object(person(name=["D", "Dana"]))
    store.pin_graph([organization(), employment(salary="-5", valid_from="2024-01-01")])
    rows = {row["type"]: row for row in csv.DictReader(io.StringIO(written(store, "csv")))}
    job = rows["Employment"]
    assert (job["employee"], job["salary"], job["name"]) == (dana.ontology_iri, "-5", "")
    assert job["valid_from"] == "2024-01-01T00:00:00Z"
    assert json.loads(rows["Person"]["name"]) == ["D", "Dana"]


def test_the_command_writes_each_format(project, cli):
    with ontopin.open() as store:
        store.pin_object(person())
    assert cli("snapshot", "--format", "jsonl").stdout == cli("snapshot", "--json").stdout
    assert ",Dana," in cli("snapshot", "--format", "csv").stdout
    assert ':name "Dana"' in cli("snapshot", "--format", "turtle").stdout
    assert cli("snapshot", "--format", "ntriples", "--known-at", 0).stdout == ""
    parquet = cli("snapshot", "--format", "parquet", "--as-text", "version").stdout_bytes
    (row,) = pq.read_table(io.BytesIO(parquet)).to_pylist()
    assert (row["id"], row["name"], row["version"]) == ("dana", "Dana", "1")
    cli("snapshot", "--as-text", "name", status=2)
    cli("snapshot", "--format", "csv", "--json", status=2)

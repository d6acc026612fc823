"""A snapshot as CSV, Parquet or Arrow: the model gives its columns and their types."""

import csv
import io
import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ontopin
from ontopin.adapters.memory.backend import MemoryBackend
from support import catalog_from, day, employment, organization, person, report
from support.questions import EX

MODEL = """
:Named a gufo:Category . :name rdfs:domain :Named ; rdfs:range xsd:string .
:Person a gufo:Kind ; rdfs:subClassOf :Named .
:S sh:targetClass :Person ; sh:property [ sh:path :name ; sh:maxCount 1 ] .
:Student a gufo:Role ; rdfs:subClassOf :Person . :school rdfs:domain :Student .
:Child a gufo:Phase ; rdfs:subClassOf :Person ; owl:disjointWith :Adult . :toy rdfs:domain :Child .
:Adult a gufo:Phase ; rdfs:subClassOf :Person .
:Visit a gufo:EventType ; rdfs:subClassOf gufo:Event .
:Probe a gufo:Kind .
:id a owl:FunctionalProperty ; rdfs:domain :Probe ; rdfs:range xsd:string .
:count a owl:FunctionalProperty ; rdfs:domain :Probe ; rdfs:range xsd:integer .
:price a owl:FunctionalProperty ; rdfs:domain :Probe ; rdfs:range xsd:decimal .
:at a owl:FunctionalProperty ; rdfs:domain :Probe ; rdfs:range xsd:dateTime .
:on a owl:FunctionalProperty ; rdfs:domain :Probe ; rdfs:range xsd:date .
:readings rdfs:domain :Probe ; rdfs:range xsd:double .
"""


def new_store(model=MODEL, **options):
    return ontopin.PinStore(catalog_from(model), **options)


def probe(id="p", **values):
    return {"type": "Probe", "id": id, "properties": values}


def written(store, form, *type, **options):
    store.write_snapshot(output := io.BytesIO(), form, *type, **options)
    return output.getvalue()


def parquet(store, *type, **options):
    return pq.read_table(io.BytesIO(written(store, "parquet", *type, **options)))


def members(store, type):
    return store.snapshot(type).to_arrow().column_names[7:-6]


def test_each_row_holds_from_its_valid_from_to_its_valid_to(memory_store):
    for month, name in ("01", "A"), ("03", "C"), ("02", "B"):
        memory_store.sync("hr", [person("007", name)], as_of=f"2024-{month}-01")
    memory_store.sync("hr", [], as_of="2024-04-01", max_ended=1)
    text = written(memory_store, "csv", all_time=True).decode()
    assert [
        (row["id"], row["name"], row["valid_from"][5:7], row["valid_to"][5:7])
        for row in csv.DictReader(io.StringIO(text))
    ] == [("007", "A", "01", "02"), ("007", "B", "02", "03"), ("007", "C", "03", "04")]
    (row,) = parquet(memory_store, valid_at="2024-01-15").to_pylist()
    assert (row["valid_from"], row["valid_to"]) == (day("2024-01-01"), day("2024-02-01"))


def test_a_row_of_a_role_holds_only_while_its_element_plays_it(memory_store):
    spells = ("a", "2019", "2020"), ("b", "2021", "2023"), ("c", "2023", "2024")
    jobs = (
        employment(id=id, valid_from=f"{start}-01-01", valid_to=f"{end}-01-01")
        for id, start, end in spells
    )
    memory_store.pin_graph([person(), organization(), *jobs])
    employees = memory_store.snapshot("Employee", valid_at="2022-06-01")
    (row,) = employees.to_arrow().to_pylist()
    assert (row["valid_from"], row["valid_to"]) == (day("2021-01-01"), day("2024-01-01"))
    assert parquet(memory_store, "Employee", valid_at="2022-06-01").to_pylist() == [row]
    memory_store.write_snapshot(text := io.BytesIO(), "csv", "Employee", valid_at="2022-06-01")
    assert b",2021-01-01T00:00:00Z,2024-01-01T00:00:00Z," in text.getvalue()
    assert parquet(memory_store, "Employee", valid_at="2020-06-01").num_rows == 0
    assert next(employees).believed_to is None


def test_the_columns_and_their_types_are_the_same_for_any_data(memory_store):
    store, empty = memory_store, memory_store.snapshot().to_arrow()
    home = {"name": "Eve", EX + "home": {EX + "street": "Elm"}}
    records = [person(type="Employee"), organization(), employment(salary="0.1"), report()]
    store.pin_graph([*records, person("eve") | {"properties": home}, person("x")], strict=False)
    store.erase("Person/x", "asked", version=1)
    table = store.snapshot().to_arrow()
    assert table.schema == empty.schema
    assert parquet(store).to_pylist() == table.to_pylist()
    assert written(store, "csv").decode().splitlines()[0].split(",") == empty.column_names
    rows = {row["id"]: row for row in table.to_pylist()}
    assert (rows["dana"]["type"], rows["dana"]["types"]) == ("Person", ["Employee", "Person"])
    job, r1 = rows[None], rows["r1"]
    assert (job["salary"], job["employee"]) == (Decimal("0.1"), rows["dana"]["ontology_iri"])
    assert (r1["size"], r1["public"], r1["created"]) == (3, True, day("2024-01-01"))
    assert json.loads(rows["eve"]["pin:other"]) == {EX + "home": {EX + "street": "Elm"}}
    assert (rows["x"]["name"], rows["x"]["pin:erasure"].endswith("asked")) == (None, True)


def test_a_type_has_the_columns_that_its_instances_can_fill():
    store = new_store()
    assert members(store, "Person") == members(store, "Named") == ["name", "school", "toy"]
    assert members(store, "Adult") == ["name", "school"]
    assert "has_begin_point_in_xsd_date" in members(store, "Visit")
    schema = store.snapshot().to_arrow().schema
    assert schema.field("name").type == pa.string()
    assert schema.field("readings").type == pa.list_(pa.float64())


def test_values_keep_their_meaning():
    store = new_store()
    values = {"count": 2**60, "price": "-12345678901234567890.123456789012345678"}
    record = probe(**values, on="2024-03-01", readings="-INF")
    record["properties"]["id"] = "own"
    store.pin_object(record)
    (row,) = parquet(store, "Probe").to_pylist()
    assert (row["id"], row["properties.id"], row["count"]) == ("p", "own", 2**60)
    assert (row["price"], row["on"]) == (Decimal(values["price"]), date(2024, 3, 1))
    assert row["readings"] == [float("-inf")]


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        ("price", "0.0012345678901234567890123", None),
        ("price", "123456789012345678901", None),
        ("price", "1" + "0" * 60, None),
        ("count", str(2**63), None),
        ("count", [1, 2], "[1,2]"),
        ("at", "2024-01-01T00:00:00.000000001Z", None),
        ("on", "2024-01-01+02:00", None),
    ],
)
def test_a_value_that_does_not_fit_is_refused_and_no_file_is_begun(column, value, text):
    backend, output = MemoryBackend(), io.BytesIO()
    looser = new_store(MODEL.replace("a owl:FunctionalProperty ;", ""), backend=backend)
    looser.pin_graph([probe("a"), probe("odd", **{column: value}), probe("z")])
    store = new_store(backend=backend)
    with pytest.raises(ontopin.InputError, match=f"probe/odd: its {column}.* --as-text {column}"):
        store.write_snapshot(output, "parquet")
    assert output.getvalue() == b""
    assert parquet(store, as_text=column)[column].drop_null().to_pylist() == [text or value]


def test_an_unknown_column_cannot_be_text():
    with pytest.raises(ontopin.InputError, match='Did you mean "price"'):
        new_store().snapshot().to_arrow(as_text="prise")


def test_a_version_goes_in_the_columns_of_the_model_that_it_is_read_under():
    backend = MemoryBackend()
    first = new_store(backend=backend)
    first.pin_object(probe(count=3))
    then = parquet(first, "Probe")
    renamed = MODEL.replace(":count ", ":total ") + ":total pin:formerly :count ."
    store = new_store(renamed, backend=backend)
    (row,) = parquet(store, "Probe").to_pylist()
    assert (row["total"], "count" in row, row["pin:other"]) == (3, False, None)
    store.migrate()
    assert parquet(store, "Probe", known_at=1) == then
